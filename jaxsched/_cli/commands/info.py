"""`jaxsched info`."""

import pathlib
from typing import Annotated, Any

import numpy as np
import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal
from jaxsched._cli.delivery import try_each
from jaxsched._io.reading import Loaded
from jaxsched._io.text import json_text
from jaxsched._io.text.values import counted
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.display import figure_text
from jaxsched._model.resources import has_resources, resources_of
from jaxsched._model.shape import depths
from jaxsched._plot import canvas


@options.reads_problems
def info(
    file: options.ProblemFile,
    reader: options.Reader,
    as_json: options.AsJson = False,
    graph: Annotated[
        pathlib.Path | None, typer.Option(metavar="FILE", help="Draw it: .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Describe a problem."""
    if graph:
        canvas.format_of(graph)
    options.check_outputs([graph], [file, *reader.files])
    loaded = reader.read(file, processors_needed=False)
    facts = _facts(loaded)

    def show() -> None:
        if as_json:
            terminal.show_json(json_text.dump(facts))
        else:
            terminal.show_table(_lines(loaded, facts))

    try_each(show, lambda: graph and js.plot_graph(loaded.problem, graph))


def _facts(loaded: Loaded) -> dict[str, Any]:
    problem = loaded.problem
    tasks, processors = problem.times.shape
    widths = np.bincount(depths(problem))
    bound = float(js.lower_bound(problem)) if loaded.has_processors else np.inf
    return {
        "format": loaded.format,
        "read": loaded.workflow.reading,
        "tasks": tasks,
        "edges": len(problem.edges),
        "processors": processors if loaded.has_processors else None,
        "entry_tasks": tasks - len(np.unique(problem.edges[:, 1])),
        "exit_tasks": tasks - len(np.unique(problem.edges[:, 0])),
        "depth": len(widths),
        "width": int(widths.max()),
        "work": float(problem.times.min(axis=1).sum()),
        "data": float(problem.data.sum()),
        "lower_bound": bound if np.isfinite(bound) else None,
        "recorded_makespan": loaded.workflow.recorded_makespan,
    } | _resources(loaded)


def _resources(loaded: Loaded) -> dict[str, Any]:
    """For each that tasks need, the largest need and the most that a machine or the pool has."""
    rows = [
        {
            "name": one.name,
            "need": one.need.max(),
            "capacity": has if (has := one.capacity.max()) < np.inf else None,
        }
        for one in resources_of(loaded.problem)
        if one.need.any()
    ]
    return {"resources": rows} if has_resources(loaded.problem) else {}


def _lines(loaded: Loaded, facts: dict[str, Any]) -> list[summary.Line]:
    problem = loaded.problem
    fastest = problem.times.min(axis=1)
    least, median, most = (summary.time_text(loaded, time) for time in np.quantile(fastest, [0, 0.5, 1]))
    data = in_bytes(facts["data"]) if loaded.workflow.counts_bytes else figure_text(facts["data"])
    ends = f"{counted(facts['entry_tasks'], 'entry task')}, {counted(facts['exit_tasks'], 'exit task')}"
    lines = [
        summary.size_line(loaded),
        ("format", loaded.format),
        ("shape", f"{counted(facts['depth'], 'layer')} of up to {counted(facts['width'], 'task')}; {ends}"),
        ("work", f"{summary.time_text(loaded, facts['work'])}, with each task on its fastest processor"),
        ("a task", f"{least} to {most}, median {median}"),
        ("data", f"{data} on all edges"),
    ]
    if restricted := int(np.isinf(problem.times).any(axis=1).sum()):
        lines.append(("restricted", f"{counted(restricted, 'task')} cannot run on every processor"))
    if missing := int((problem.bandwidth[~np.eye(len(problem.bandwidth), dtype=bool)] == 0).sum()):
        lines.append(("no link", f"{counted(missing, 'ordered pair')} of processors"))
    for row in facts.get("resources", ()):
        need, has = (summary.amount_text(loaded, row["name"], row[key] or 0) for key in ("need", "capacity"))
        lines.append((row["name"], f"a task holds up to {need}" + f" of {has}" * bool(row["capacity"])))
    if loaded.has_processors:
        bound = facts["lower_bound"]
        lines.append(
            ("lower bound", "no schedule exists" if bound is None else summary.time_text(loaded, bound))
        )
    return [*lines, *summary.recorded_lines(loaded), *summary.assumed_lines(loaded)]
