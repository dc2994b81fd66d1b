"""Schedules as JSON and CSV."""

import csv
import io
from typing import Any

import numpy as np

from jaxsched._io.schedules import goals
from jaxsched._io.text import json_text
from jaxsched._model.display import machine_names_of, names_by_machine, plan_of, single, task_names_of
from jaxsched._model.fingerprint import fingerprint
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
    table: dict[str, Any] = dict(zip(_COLUMNS, columns, strict=True))
    table |= {"mode": schedule.mode.tolist()} if problem.modes else {}
    table |= {"title": problem.task_titles} if problem.task_titles else {}
    table |= dates_of(problem, schedule)
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def dates_of(problem: Problem, schedule: Schedule) -> dict[str, list[str]]:
    """Each task's `start_date` and `finish_date`, if the plan has a start."""
    if not (scale := problem.timescale) or not scale.start:
        return {}
    # A milestone lies at the end of the work before it.
    ends = np.append(schedule.start == schedule.finish, np.ones(len(schedule.start), bool))
    texts = scale.date_texts(np.append(schedule.start, schedule.finish), ends)
    return {"start_date": texts[: len(ends) // 2], "finish_date": texts[len(ends) // 2 :]}


def _version(problem: Problem) -> int:
    return VERSION if problem.modes else 1


def resource_report(problem: Problem, schedule: Schedule) -> dict[str, Any]:
    """Each resource's peak where it is fullest, and the one that `binds`, if the problem has any."""
    if not has_resources(problem) and problem.keeps is None:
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
        document |= {"goal": goal} if (goal := goals.to_document(result.goal)) else {}
        document |= {"problem": fingerprint(result.problem)[:16]} if result.problem else {}
    if hasattr(result, "changes"):
        document |= _changes(result)
    if scale := problem.timescale:
        document["unit"] = scale.unit
    return json_text.dump(document | notes | {"tasks": rows})


def _changes(result: Any) -> dict[str, Any]:
    changes = [
        one._asdict() | {"old_start": None if one.kind == "new" else one.old_start} for one in result.changes
    ]
    sliding = result.sliding if np.isfinite(result.sliding) else None
    return {"now": result.now, "move_cost": result.move_cost, "sliding": sliding, "changes": changes}


def table_of(problem: Problem, result: Schedule | Result) -> list[dict[str, Any]]:
    """The rows for a spreadsheet, with the format's version. The first also has the goal, if there is one."""
    rows = [row | {"version": _version(problem)} for row in rows_of(problem, result)]
    if isinstance(result, Solution) and (goal := goals.to_cell(result.goal)):
        rows[0]["goal"] = goal
    return rows


def to_csv(problem: Problem, result: Schedule | Result) -> str:
    text, rows = io.StringIO(), table_of(problem, result)
    writer = csv.DictWriter(text, [*rows[0]])
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {key: inert(row[key]) for key in row.keys() & {"name", "machine", "title"}})
    # Without a byte-order mark, Excel takes accents for another encoding.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def inert(name: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, and keeps spaces at its start."""
    return f"'{name}" if name[:1] in "=+-@'" or name[:1].isspace() else name
