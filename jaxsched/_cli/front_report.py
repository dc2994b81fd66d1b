"""A front as a table, or as JSON."""

import functools
from collections.abc import Iterable

import numpy as np

import jaxsched as js
from jaxsched._apps.front import Survey
from jaxsched._cli import summary, terminal
from jaxsched._evolve.fronts.pareto import NAMED
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules import write
from jaxsched._io.text import json_text
from jaxsched._io.text.values import counted
from jaxsched._objectives import money


def heft_values(problem: js.Problem, found: Survey) -> list[float]:
    return [float(NAMED[name].value(problem, found.heft)) for name in found.front.names]


def _machines_used(problem: js.Problem, schedule: js.Schedule) -> tuple[int, int]:
    """How many run anything, and how many of those are rented."""
    used = money.leases(problem, schedule).used
    return int(used.sum()), int((used & (problem.rent > 0)).sum())


def as_json(loaded: Loaded, found: Survey, row: int | None, warnings: Iterable[str]) -> str:
    problem, front, points = loaded.problem, found.front, []
    for at, values in enumerate(front.objectives.tolist()):
        schedule = front.schedule(at)
        machines, rented = _machines_used(problem, schedule)
        point = {"makespan": float(schedule.makespan), **dict(zip(front.names, values, strict=True))}
        point |= write.resource_report(problem, schedule)
        points.append(
            point | {"machines": machines, "rented": rented, "tasks": write.rows_of(problem, schedule)}
        )
    heft = heft_values(problem, found)
    return json_text.dump(
        {
            "version": write.VERSION,
            "objectives": front.names,
            "lower_bound": float(found.fastest.lower_bound),
            "seconds": found.seconds,
            "heft": dict(zip(front.names, heft, strict=True)) if np.isfinite(heft).all() else None,
            "chosen": None if row is None else row + 1,
            **summary.notes(loaded, warnings),
            "points": points,
        }
    )


def show(loaded: Loaded, found: Survey, row: int | None) -> None:
    problem, front = loaded.problem, found.front
    counts = ("machines", "rented")[: 1 + bool(problem.rent.any())]
    table = [("row", *front.names, *counts, "")]
    for at, values in enumerate(front.objectives):
        used = map(str, _machines_used(problem, front.schedule(at))[: len(counts)])
        table.append(
            (
                str(at + 1),
                *map(functools.partial(summary.value_text, loaded), front.names, values),
                *used,
                "chosen" if at == row else "",
            )
        )
    terminal.show_table(table, right=range(len(table[0]) - 1))
    terminal.say()
    search = f"{found.seconds:.2f} s, and {found.compile_seconds:.1f} s to compile"
    terminal.show_table(
        [
            summary.size_line(loaded),
            ("front", f"{counted(len(front.objectives), 'plan')} (checked)"),
            ("HEFT", _against_heft(loaded, found)),
            ("lower bound", summary.time_text(loaded, found.fastest.lower_bound) + " on the makespan"),
            ("search", search + ("; stopped by Ctrl-C or SIGTERM" if found.interrupted else "")),
            *summary.assumed_lines(loaded),
        ]
    )


def _against_heft(loaded: Loaded, found: Survey) -> str:
    front, heft = found.front, np.array(heft_values(loaded.problem, found))
    if not np.isfinite(heft).all():
        return "finds no schedule"
    text = ", ".join(
        f"{name} {summary.value_text(loaded, name, value)}"
        for name, value in zip(front.names, heft, strict=True)
    )
    rows = np.flatnonzero((front.objectives <= heft * (1 + 1e-9)).all(axis=1))
    column = int(front.names[0] == "makespan")
    if not len(rows) or not heft[column]:
        return text
    row = rows[front.objectives[rows, column].argmin()]
    saving = 1 - front.objectives[row, column] / heft[column]
    gain = f"; row {row + 1} is no worse, and saves {summary.percent(saving)} of the {front.names[column]}"
    return text + gain * bool(saving > 1e-9)
