"""Reads a schedule back from JSON, CSV or a workbook."""

import re
import unicodedata

import numpy as np

from jaxsched._io.schedules.write import VERSION, inert
from jaxsched._io.text import json_text, sheet, values, workbook
from jaxsched._io.text.source import FilePath, as_text, blamed_on, read_bytes
from jaxsched._model.display import single, task_names_of
from jaxsched._model.errors import InputError, InvalidScheduleError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import parents_first

_LABELS, _NUMBERS, _OPTIONAL = ("name", "task"), ("processor", "start", "finish"), ("priority", "mode")


def read_schedule(path: FilePath, problem: Problem) -> Schedule:
    """Reads a schedule of this problem from JSON, CSV or a workbook, as `write` wrote it. `check` judges it.

    Raises:
        InputError: if the file is no schedule.
        InvalidScheduleError: if it does not hold each of the problem's tasks once.
    """
    problem = single(problem)
    with blamed_on(path):
        content = read_bytes(path)
        names, numbers, makespan = (
            from_json(as_text(content)) if is_json(content) else from_table(table_in(content))
        )
    processor, start, finish, priority, mode = numbers[_rows_by_task(names, problem)].T
    for noun, index in ("processor", processor), ("mode", mode):
        if (index != np.floor(index)).any() or (np.abs(index) > 2**30).any():
            raise InputError(f"{path}: a {noun} must be given by its index, a whole number")
    # The times decide the order, so that a plan can be edited without renumbering its priorities.
    order = parents_first(problem.edges, np.lexsort((-priority, finish, start)))
    return Schedule(
        processor.astype(np.int32),
        start,
        finish,
        order.astype(np.int32),
        makespan or finish.max(),
        mode.astype(np.int32),
    )


def from_json(text: str) -> tuple[list[str], np.ndarray, float | None]:
    """Names, `[rows, 5]` numbers with the priority and the mode last, and the stated makespan."""
    document = json_text.parse(text)
    values.check_version(document.get("version"), VERSION)
    names, numbers = [], []
    for position, row in enumerate(values.records(document, "tasks", "the schedule"), 1):
        names.append(values.identifier(row.get("name"), f"the name of task {position}", empty=True))
        row = dict.fromkeys(_OPTIONAL, 0) | row
        where = f"of task {names[-1]!r}"
        numbers.append(
            [values.number(row.get(key), f"{key} {where}", signed=True) for key in (*_NUMBERS, *_OPTIONAL)]
        )
    makespan = values.number(document["makespan"], "makespan") if "makespan" in document else None
    return names, np.array(numbers).reshape(-1, 5), makespan


def is_json(content: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\{", content))


def table_in(content: bytes) -> sheet.Table:
    """The schedule in a CSV file or a workbook."""
    # In a plan of ours, names full of semicolons or tabs must not sway the choice of separator.
    separator = "," if b"name,processor," in content[:20] else None
    is_book = workbook.is_workbook(content)
    for rows in workbook.parse(content).values() if is_book else [sheet.parse(content, separator)]:
        if table := rows.headed_by(_LABELS, *([key] for key in _NUMBERS)):
            return table
    raise InputError("a schedule needs the columns name, processor, start and finish")


def from_table(table: sheet.Table) -> tuple[list[str], np.ndarray, None]:
    if (version := table.column(["version"])) is not None:
        values.check_version(int(np.nan_to_num(table.numbers([version])).max(initial=1)), VERSION)
    found = enumerate(table.column([key]) for key in (*_NUMBERS, *_OPTIONAL))
    columns, numbers = (
        {at: column for at, column in found if column is not None},
        np.zeros((len(table.rows), 5)),
    )
    numbers[:, list(columns)] = table.numbers(list(columns.values()), required=True)
    return table.texts(table.column(_LABELS) or 0), numbers, None


def _rows_by_task(names: list[str], problem: Problem) -> np.ndarray:
    """`[n]`, the row that each task has."""
    own = task_names_of(problem)
    if names == [as_read_back(name) for name in own]:  # Only their order tells "a" from "a ".
        return np.arange(len(own))
    index = {spelt(name): task for spelt in (str.strip, as_read_back) for task, name in enumerate(own)}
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


def as_read_back(name: str) -> str:
    """A task's name after a trip through CSV."""
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", inert(name))).strip()
