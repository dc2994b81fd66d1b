"""`jaxsched compare`."""

import functools
import pathlib
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import typer

import jaxsched as js
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._io.reading import Loaded
from jaxsched._io.text import json_text
from jaxsched._solve.methods import METHODS

_Row = dict[str, Any]
_MEASURES = ("makespan", "lower_bound", "seconds")


@options.reads_problems
def compare(
    files: Annotated[list[pathlib.Path], typer.Argument(metavar="FILE...", help="One problem or many.")],
    reader: options.Reader,
    seconds: options.Seconds = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this method. May be repeated.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Set the methods side by side. Each search gets the same time on each file."""
    methods = list(dict.fromkeys(map(searching.check_method, method or METHODS)))
    # A bad file is reported before any time is spent.
    inputs = {str(file): reader.read(file) for file in files}
    rows: list[_Row] = []
    try:
        for file, loaded in inputs.items():
            for row in _runs(loaded.problem, methods, seconds=seconds, generations=generations, seed=seed):
                rows.append({"file": file} | row)
    except KeyboardInterrupt:
        terminal.complain("warning", "stopped by Ctrl-C or SIGTERM; these are the runs that had finished")
    if as_json:
        terminal.show_json(json_text.dump({"results": rows}))
    else:
        _show(rows, inputs)


def _runs(problem: js.Problem, methods: list[str], **settings: Any) -> Iterator[_Row]:
    """A row for each method that applies. If all refuse, the fault is the user's, and is raised."""
    refusals = []
    for method in methods:
        try:
            solution = searching.search(problem, method, method=method, **settings)
        except js.InputError as error:
            refusals.append(error)
        except js.NoScheduleError:
            yield {"method": method} | dict.fromkeys(_MEASURES)
        else:
            if solution.interrupted:
                raise KeyboardInterrupt
            yield {"method": method} | {key: float(getattr(solution, key)) for key in _MEASURES}
    if len(refusals) == len(methods):
        raise refusals[0]
    for reason in dict.fromkeys(map(str, refusals)):
        terminal.complain("left out", reason)


def _show(rows: list[_Row], inputs: dict[str, Loaded]) -> None:
    """A table for each file, best first, and for many files each method's mean."""
    files = list(dict.fromkeys(row["file"] for row in rows))
    gaps: dict[str, list[float]] = {row["method"]: [] for row in rows}
    for file in files:
        runs = [row for row in rows if row["file"] == file]
        time_text = functools.partial(summary.time_text, inputs[file])
        solved = sorted((row for row in runs if row["makespan"] is not None), key=lambda row: row["makespan"])
        cells = [("method", "makespan", "over the best", "seconds")]
        for row in solved:
            gap = round(row["makespan"] / solved[0]["makespan"] - 1, 9) if solved[0]["makespan"] else 0.0
            gaps[row["method"]].append(gap)
            cells.append(
                (row["method"], time_text(row["makespan"]), summary.percent(gap), f"{row['seconds']:.2f}")
            )
        cells += [(row["method"], "none found", "", "") for row in runs if row["makespan"] is None]
        if solved:
            cells.append(("lower bound", time_text(max(row["lower_bound"] for row in solved)), "", ""))
        terminal.say(file)
        terminal.show_table(cells, right=(1, 2, 3))
        terminal.show_table(("read", line) for line in inputs[file].workflow.reading[:1])
        terminal.say()
    if len(files) > 1:
        ranked = sorted(filter(gaps.get, gaps), key=lambda name: (-len(gaps[name]), np.mean(gaps[name])))
        means = [
            (
                name,
                summary.percent(float(np.mean(gaps[name]))),
                str(gaps[name].count(0)),
                str(len(gaps[name])),
            )
            for name in ranked
        ]
        terminal.say(f"all {len(files)} files")
        terminal.show_table([("method", "mean over the best", "best on", "solved"), *means], right=(1, 2, 3))
