"""Snakemake's benchmark files, plain or extended, joined into one table."""

from jaxsched._io.problems import task_list, traces
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text.sheet import Table

# `h:m:s` has lost the fractions of `s`.
_FIELDS = {
    "task": ("jobid", "name", "task", "rule_name", "rule"),
    "time": ("s",),
    "cores": ("threads",),
    "memory": ("max_rss",),
}


def is_benchmark(table: Table) -> bool:
    return {"s", "h:m:s"} <= {*traces.fields_of(table)}


def parse(table: Table, hints: Hints) -> Workflow:
    chosen = traces.laid_out(table, _FIELDS, hints)
    for name, unit in ("s", "s"), ("max_rss", "MiB"):
        if (at := traces.field(table, name)) is not None:
            chosen.headers[at] = chosen.headers[at]._replace(unit=unit)
    rules = traces.texts(table, "rule_name", "rule")
    if (label := chosen.first("task")) is not None:
        traces.number_repeats(table, label)
    workflow = task_list.parse(chosen, hints)
    workflow.reading[0] = f"Snakemake's benchmarks: {workflow.reading[0]}"
    workflow.counts_bytes, workflow.expects_edges = True, False
    workflow.memory_measured = "memory" not in hints.columns
    workflow.kinds += [rules] if all(rules) else []
    return workflow
