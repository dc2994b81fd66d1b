"""Schedules as JSON and CSV, out and back in."""

import csv
import io
import unicodedata
from typing import Any

import numpy as np

from jaxsched._io import json_text, sheet, values
from jaxsched._io.source import FilePath, as_text, blamed_on, read_bytes
from jaxsched._model import money
from jaxsched._model.display import machine_names_of, plan_of, single, task_names_of
from jaxsched._model.errors import InputError, InvalidScheduleError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._model.topology import build_topology

VERSION = 1
_COLUMNS = ("name", "processor", "machine", "start", "finish", "priority")
_NUMBERS = ("processor", "start", "finish")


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
    return [dict(zip(_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]


def to_json(problem: Problem, result: Schedule | Result) -> str:
    rows = rows_of(problem, result)
    document: dict[str, Any] = {"version": VERSION, "makespan": max(row["finish"] for row in rows)}
    if isinstance(result, Solution):
        document |= {"lower_bound": float(result.lower_bound), "seconds": float(result.seconds)}
        for name, counts, measure in (
            ("cost", money.has_prices, money.cost),
            ("energy", money.has_power, money.energy),
        ):
            if counts(single(problem)):
                document[name] = float(measure(single(problem), result.schedule))
    return json_text.dump(document | {"tasks": rows})


def to_csv(problem: Problem, result: Schedule | Result) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_COLUMNS, "version"], restval=VERSION)
    writer.writeheader()
    for row in rows_of(problem, result):
        writer.writerow(row | {key: _inert(row[key]) for key in ("name", "machine")})
    # Without a byte-order mark, Excel takes accents for another encoding.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def _inert(name: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, and keeps spaces at its start."""
    return f"'{name}" if name[:1] in "=+-@'" or name[:1].isspace() else name


def read_schedule(path: FilePath, problem: Problem) -> Schedule:
    """Reads a schedule of this problem from JSON or CSV, as `write` wrote it. `check` judges it.

    Raises:
        InputError: if the file is no schedule.
        InvalidScheduleError: if it does not hold each of the problem's tasks once.
    """
    problem = single(problem)
    with blamed_on(path):
        content = read_bytes(path)
        text = as_text(content)
        names, numbers, makespan = _from_json(text) if text.lstrip().startswith("{") else _from_csv(content)
    processor, start, finish, priority = numbers[_rows_by_task(names, problem)].T
    if (processor != np.floor(processor)).any() or (np.abs(processor) > 2**30).any():
        raise InputError(f"{path}: a processor must be given by its index, a whole number")
    # The times decide the order, so that a plan can be edited without renumbering its priorities.
    order = _parents_first(problem, np.lexsort((-priority, finish, start)))
    return Schedule(
        processor.astype(np.int32), start, finish, order.astype(np.int32), makespan or finish.max()
    )


def _parents_first(problem: Problem, order: np.ndarray) -> np.ndarray:
    """This order, but with a task held back until its parents have come."""
    return order[build_topology(np.argsort(order)[problem.edges], len(order), 1, None).order]


def _from_json(text: str) -> tuple[list[str], np.ndarray, float | None]:
    """Names, `[rows, 4]` numbers with the priority last, and the stated makespan."""
    document = json_text.parse(text)
    values.check_version(document.get("version"), VERSION)
    names, numbers = [], []
    for position, row in enumerate(values.records(document, "tasks", "the schedule"), 1):
        names.append(values.identifier(row.get("name"), f"the name of task {position}"))
        row.setdefault("priority", 0)
        where = f"of task {names[-1]!r}"
        numbers.append(
            [values.number(row.get(key), f"{key} {where}", signed=True) for key in (*_NUMBERS, "priority")]
        )
    makespan = values.number(document["makespan"], "makespan") if "makespan" in document else None
    return names, np.array(numbers).reshape(-1, 4), makespan


def _from_csv(content: bytes) -> tuple[list[str], np.ndarray, None]:
    labels = ("name", "task")
    table = sheet.parse(content).headed_by(labels, *([key] for key in _NUMBERS))
    if not table:
        raise InputError("a schedule needs the columns name, processor, start and finish")
    if (version := table.column(["version"])) is not None:
        values.check_version(int(np.nan_to_num(table.numbers([version])).max(initial=1)), VERSION)
    columns = [column for key in (*_NUMBERS, "priority") if (column := table.column([key])) is not None]
    numbers = np.zeros((len(table.rows), 4))
    numbers[:, : len(columns)] = table.numbers(columns, required=True)
    return table.texts(table.column(labels) or 0), numbers, None


def _rows_by_task(names: list[str], problem: Problem) -> np.ndarray:
    """`[n]`, the row that each task has."""
    own = task_names_of(problem)
    index = {unicodedata.normalize("NFC", _inert(name)).strip(): task for task, name in enumerate(own)}
    exact = {name: task for task, name in enumerate(own)}
    index = index | exact if set(names) == exact.keys() else exact | index
    rows = np.full(len(own), -1)
    for row, name in enumerate(names):
        if name not in index:
            raise InvalidScheduleError(
                f"the schedule has task {values.shown(name)}, which the problem has not"
            )
        if rows[index[name]] >= 0:
            raise InvalidScheduleError(f"the schedule has task {values.shown(name)} twice")
        rows[index[name]] = row
    if len(missing := np.flatnonzero(rows < 0)):
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InvalidScheduleError(f"the schedule lacks task {own[missing[0]]!r}{more}")
    return rows
