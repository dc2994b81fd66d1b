"""Nextflow's trace, readable or raw, as a list of the tasks that completed."""

import collections
import datetime
import re

import numpy as np

from jaxsched._io.problems import task_list, traces
from jaxsched._io.problems.workflow import Hints, Run, Workflow
from jaxsched._io.text import decimals, quantities
from jaxsched._io.text.sheet import Row, Table
from jaxsched._io.text.values import counted
from jaxsched._model.byte_sizes import memory_in
from jaxsched._model.errors import InputError

# `duration` includes the wait in the queue.
_FIELDS = {
    "task": ("name", "task_id", "hash", "process"),
    "time": ("realtime", "duration"),
    "cores": ("cpus",),
    "memory": ("memory", "peak_rss"),
}
_SIGNS = {"status", "duration", "hash", "nativeid", "peakrss", "%cpu", "process"}
_SIZES = ("memory", "peakrss", "peakvmem", "rss", "vmem", "wchar")


def is_trace(table: Table) -> bool:
    fields = set(traces.fields_of(table))
    if "realtime" in fields:
        return bool(fields & _SIGNS)
    return "duration" in fields and len(fields & {"hash", "nativeid", "peakrss", "%cpu"}) > 1


def without_scripts(content: bytes) -> bytes:
    """A trace's fields `script` and `env` hold bare newlines and quotes, so only its tabs can be trusted."""
    header, _, rest = content.partition(b"\n")
    fields = header.strip().lower().split(b"\t")
    if (
        not {b"script", b"env"} & {*fields}
        or not {b"realtime", b"native_id"} & {*fields}
        or b"\t" not in rest
    ):
        return content
    cells, width = rest.rstrip(b"\r\n").split(b"\t"), len(fields) - 1
    if (len(cells) - 1) % width:
        raise InputError(
            "a script in the trace holds tabs, or a line is cut short: leave the field 'script' out"
        )
    for at, cell in enumerate(cells):
        # Every so often a cell holds one row's last field, a newline, and the next row's first.
        is_last = at > 0 and at % width == 0
        own, gap, first = cell.rpartition(b"\n") if is_last and at < len(cells) - 1 else (cell, b"", b"")
        if fields[width if is_last else at % width] in (b"script", b"env"):
            cells[at] = b'"' + b"\n" * own.count(b"\n") + b'"' + gap + first
    return header + b"\n" + b"\t".join(cells)


def parse(table: Table, hints: Hints) -> Workflow:
    """The trace does not say which task waits for which: `nextflow_edges` infers that."""
    table, failed = _completed(table)
    _spell_out_units(table)
    is_measured = _fill_in_memory(table)
    chosen = traces.laid_out(table, _FIELDS, hints)
    if (timed := chosen.first("time")) is None:
        raise InputError("the trace has no run times: they belong in its field 'realtime'")
    chosen.headers[timed] = chosen.headers[timed]._replace(unit=chosen.headers[timed].unit or "s")
    names = dict(zip((row.line for row in table.rows), traces.texts(table, "name"), strict=True))
    if (label := chosen.first("task")) is not None:
        traces.number_repeats(table, label)
    workflow = task_list.parse(chosen, hints)
    workflow.reading[0] = f"a Nextflow trace: {workflow.reading[0]}"
    workflow.counts_bytes = True
    workflow.memory_measured = is_measured
    if (peak := traces.field(table, "peak_rss")) is not None:
        workflow.used_memory = quantities.sizes(table.cells([peak]), "", memory_in)[0]
    gpus = traces.field(table, "accelerator")
    if gpus is not None and "accelerator" not in traces.named_by_user(hints):
        workflow.amounts["gpus"] = np.nan_to_num(table.numbers([gpus])[:, 0])
    _add_run(workflow, table, [names[row.line] for row in table.rows])
    _add_cores(workflow, table, hints)
    if failed:
        workflow.warnings.append(f"{counted(failed, 'row')} of tasks that did not complete left out")
    if timed == traces.field(table, "duration") and "time" not in hints.columns:
        raise InputError(
            "the trace has no 'realtime', and 'duration' includes the wait in the queue: add that field, or "
            "say --column time=duration"
        )
    return workflow


def _completed(table: Table) -> tuple[Table, int]:
    """The rows of those tasks, and how many others there are. A retry has a row of its own."""
    rows = [Row(row.line, ["" if cell == "-" else cell for cell in row.cells]) for row in table.rows]
    outcome = "status" if traces.field(table, "status") is not None else "exit"
    ends = zip(rows, traces.texts(table, outcome), strict=True)
    kept = [row for row, end in ends if end.upper() in ("COMPLETED", "CACHED", "0", "")]
    if not kept:
        raise InputError("no task of the trace has completed")
    # A run goes on after a failure that it retries or ignores.
    names, done = traces.texts(table, "name"), {row.line for row in kept}
    completed = {name for name, row in zip(names, rows, strict=True) if row.line in done}
    for row, name, end in zip(rows, names, traces.texts(table, outcome), strict=True):
        is_last = row is rows[-1] and row.line not in done and name not in completed
        if is_last or end.upper() == "ABORTED":
            raise InputError(
                f"the run stopped at line {row.line}, so the trace lacks its later tasks: give the trace of "
                "a whole run, or delete the lines of the tasks that did not complete"
            )
    return Table(table.header, kept, table.usual_mark), len(rows) - len(kept)


def _spell_out_units(table: Table) -> None:
    """With `trace.raw` a time is bare milliseconds. Nextflow's GB is a GiB."""
    for at, name in enumerate(traces.fields_of(table)):
        for row in (row for row in table.rows if row.cell(at)):
            if name in _FIELDS["time"] and decimals.is_number(row.cells[at]):
                row.cells[at] += " ms"
            elif name in _SIZES:
                row.cells[at] = re.sub(r"(?<=[KMGTP])B$", "iB", row.cells[at])


def _fill_in_memory(table: Table) -> bool:
    """A task that asked for no memory needs what it used. Returns whether there is such a task."""
    asked, used = traces.field(table, "memory"), traces.field(table, "peak_rss")
    if asked is None or used is None:
        return asked is None
    rows = [row for row in table.rows if not row.cell(asked) and row.cell(used)]
    for row in rows:
        row.cells[asked] = row.cells[used]
    return bool(rows)


def _add_cores(workflow: Workflow, table: Table, hints: Hints) -> None:
    if (column := traces.field(table, "%cpu")) is None or "%cpu" in traces.named_by_user(hints):
        workflow.assumptions += ["each task holds one core, as the trace has no 'cpus'"] * (
            workflow.cores is None
        )
        return
    cells = table.cells([column])
    percent = cells._replace(texts=[text.removesuffix("%") for text in cells.texts]).numbers()
    if workflow.cores is not None:
        workflow.busy_cores = np.nan_to_num(percent) / 100
        return
    workflow.cores, workflow.cores_measured = np.maximum(np.rint(np.nan_to_num(percent) / 100), 1), True
    workflow.assumptions.append("cores are the measured '%cpu', rounded, as the trace has no 'cpus'")


def _add_run(workflow: Workflow, table: Table, names: list[str]) -> None:
    """A task's name is that of its process, and then a tag in brackets."""
    parts = [" ".join(name.split()).partition(" (") for name in names]
    process = [own or part[0] for own, part in zip(traces.texts(table, "process"), parts, strict=True)]
    tags = [own or tag for own, tag in zip(traces.texts(table, "tag"), _tags_in(process, parts), strict=True)]
    submit, start, complete = (_moments(table, name) for name in ("submit", "start", "complete"))
    duration, realtime = (_seconds(table, name) for name in ("duration", "realtime"))
    began = _first_known(submit, complete - _least(duration), start, complete - _least(realtime))
    ended = _first_known(complete, submit + _least(duration), began + _least(realtime))
    workflow.run = Run(process, tags, began, ended)
    if all(process):
        workflow.kinds += [process, [name.rpartition(":")[2] for name in process]]
    # A cached task has the times of an earlier run.
    span = _first_known(complete, submit + duration).max() - began.min()
    if np.isfinite(span) and "CACHED" not in map(str.upper, traces.texts(table, "status")):
        workflow.recorded_makespan = round(float(span), 3)


def _tags_in(process: list[str], parts: list[tuple[str, str, str]]) -> list[str]:
    """Without a tag, a process numbers its tasks from 1, and those numbers follow no sample."""
    tags, sizes = [part[2][:-1] for part in parts], collections.Counter(process)
    # A failed task that was ignored leaves a gap in the numbers.
    tagged = {
        own
        for own, tag in zip(process, tags, strict=True)
        if tag.isdecimal() and (tag[0] == "0" or len(tag) > 9 or int(tag) > 2 * sizes[own] + 2)
    }
    return [
        "" if tag.isdecimal() and own not in tagged else tag for own, tag in zip(process, tags, strict=True)
    ]


def _moments(table: Table, name: str) -> np.ndarray:
    """`[n]` seconds since 1970; NaN where there is no such moment, or a spreadsheet has reworded it."""

    def moment(text: str) -> float:
        try:
            if text.isdecimal():
                return int(text) / 1000 or np.nan
            return datetime.datetime.fromisoformat(text).replace(tzinfo=datetime.UTC).timestamp()
        except (ValueError, OverflowError):
            return np.nan

    return np.array([*map(moment, traces.texts(table, name))])


def _seconds(table: Table, name: str) -> np.ndarray:
    column = traces.field(table, name)
    return (
        np.full(len(table.rows), np.nan)
        if column is None
        else quantities.times(table.cells([column]), [1.0]).values
    )


def _least(seconds: np.ndarray) -> np.ndarray:
    """What these times were at least. Nextflow rounds to 0.1 s, and from a minute on to 1 s."""
    return seconds - np.where(seconds < 60, 0.1, 1)


def _first_known(*options: np.ndarray) -> np.ndarray:
    return np.select([~np.isnan(option) for option in options], options, np.nan)
