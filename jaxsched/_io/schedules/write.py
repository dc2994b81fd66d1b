"""Schedules as JSON and CSV."""

import csv
import io
from typing import Any

import numpy as np

from jaxsched._io.text import json_text
from jaxsched._model.display import machine_names_of, names_by_machine, plan_of, single, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.resources import has_resources
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives import money
from jaxsched._timing.usage import binding, usage_of

# Version 2 has the tasks' modes, and only a problem with modes needs it.
VERSION = 2
_COLUMNS = ("name", "processor", "machine", "start", "finish", "priority")


def rows_of(problem: Problem, result: Schedule | Result) -> list[dict[str, Any]]:
    """A row for each task, in the problem's order. Of two tasks, the one of higher priority is first."""
    schedule = plan_of(problem, result)
    names, machines = task_names_of(problem), machine_names_of(problem)
    processor = schedule.processor.tolist()
    columns = (
        *(names, processor, [machines[index] for index in processor]),
        *(
            schedule.start.tolist(),
            schedule.finish.tolist(),
            (len(names) - np.argsort(schedule.order)).tolist(),
        ),
    )
    rows = [dict(zip(_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]
    return (
        [row | {"mode": mode} for row, mode in zip(rows, schedule.mode.tolist(), strict=True)]
        if problem.modes
        else rows
    )


def _version(problem: Problem) -> int:
    return VERSION if problem.modes else 1


def resource_report(problem: Problem, schedule: Schedule) -> dict[str, Any]:
    """Each resource's peak where it is fullest, and the one that `binds`, if the problem has any."""
    if not has_resources(problem):
        return {}
    usages, names = usage_of(problem, schedule), names_by_machine(problem)
    rows = [
        {
            "name": usage.resource.name,
            "peak": float(f"{usage.held[usage.fullest].max():.15g}"),
            "capacity": float(has) if np.isfinite(has := usage.resource.capacity[usage.fullest]) else None,
            "machine": None if usage.resource.is_pool else names.get(usage.fullest),
            "utilisation": usage.utilisation,
        }
        for usage in usages
    ]
    return {"resources": rows, "binds": binding(problem, schedule, usages)}


def to_json(problem: Problem, result: Schedule | Result, **notes: list[str]) -> str:
    rows = rows_of(problem, result)
    document: dict[str, Any] = {"version": _version(problem), "makespan": max(row["finish"] for row in rows)}
    if isinstance(result, Solution):
        document |= {"lower_bound": float(result.lower_bound), "seconds": float(result.seconds)}
        bound = float(result.objective_bound)
        document |= {
            "optimal": bool(result.optimal),
            "objective_bound": bound if np.isfinite(bound) else None,
        }
        if result.objective_name != "makespan":
            document["objective"] = {"name": result.objective_name, "value": float(result.objective)}
        for name, counts, measure in (
            ("cost", money.has_prices, money.cost),
            ("energy", money.has_power, money.energy),
        ):
            if counts(single(problem)):
                document[name] = float(measure(single(problem), result.schedule))
        document |= resource_report(problem, plan_of(problem, result))
    return json_text.dump(document | notes | {"tasks": rows})


def to_csv(problem: Problem, result: Schedule | Result) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, [*_COLUMNS, *["mode"] * bool(problem.modes), "version"], restval=_version(problem)
    )
    writer.writeheader()
    for row in rows_of(problem, result):
        writer.writerow(row | {key: inert(row[key]) for key in ("name", "machine")})
    # Without a byte-order mark, Excel takes accents for another encoding.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def inert(name: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, and keeps spaces at its start."""
    return f"'{name}" if name[:1] in "=+-@'" or name[:1].isspace() else name
