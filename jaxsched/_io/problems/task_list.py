"""CSV with one row a task: its name, its duration and the tasks that it depends on."""

import contextlib
import re

import numpy as np

from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import units
from jaxsched._io.text.sheet import Sheet, Table, heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

NAMES = ("id", "task id", "job id", "task", "name", "task name", "job", "job name", "step", "activity")
PARENTS = (
    *("depends on", "dependson", "dependencies", "dependency", "depends", "deps", "parents", "parent"),
    *("predecessors", "predecessor", "preds", "after", "requires", "needs", "prerequisites"),
)
_TIME_WORDS = ("duration", "time", "runtime", "run time")
_TIME_UNITS = ("s", "sec", "seconds", "ms", "min", "minutes", "h", "hours", "days")
_DURATIONS = (
    *_TIME_WORDS,
    *(f"{word} {unit}" for word in _TIME_WORDS for unit in _TIME_UNITS),
    *("seconds", "minutes", "hours", "days", "cost", "weight"),
)
# A column called just "release" more often holds a version.
_MOMENTS = {
    "due": ("due", "deadline", "due time", "due by", "due date"),
    "release": ("earliest start", "release time", "not before"),
}
_NOTHING = {"", "-", "\u2013", "\u2014", "none", "n/a"}


def find(sheet: Sheet) -> Table | None:
    """The table of tasks, if the sheet is of this kind."""
    return (
        sheet.headed_by(NAMES, _DURATIONS)
        or sheet.headed_by(_DURATIONS, PARENTS)
        or sheet.headed_by(NAMES, PARENTS)
        or sheet.headed_by([""], _TIME_WORDS)
    )


def parse(table: Table) -> Workflow:
    duration, parents = table.column(_DURATIONS), table.column(PARENTS)
    if duration is None:
        raise InputError(f"line {table.header.line} has no column for run times: name one 'duration'")
    label = _label_column(table, parents)
    warnings = table.drop_totals(label, [duration])
    tasks = Tasks(table, label)
    times = table.numbers([duration], required=True)[:, 0]
    optional = {name: table.column([name]) for name in ("data", "memory", "cores")}
    amounts = {name: _amounts(table, column) for name, column in optional.items() if column is not None}

    name, unit = heading(table.header.cells[duration])
    seconds = units.seconds_in(unit or name.split()[-1])
    moments = {}
    for field, names in _MOMENTS.items():
        optional[field] = column = table.column(names)
        if column is not None:
            try:
                moments[field] = _moments(table, column, seconds, np.inf if field == "due" else 0.0)
            except InputError as error:
                warnings.append(f"{error}; so that column was left out: it must count from the plan's start")

    others = [
        at
        for at in range(len(table.header.cells))
        if at not in (label, duration, parents, *optional.values())
    ]
    edges = []
    if parents is None:
        tasks.refuse_dependencies_in(others)
    else:
        data = amounts.get("data", np.zeros(len(times))).tolist()
        for child, cell in enumerate(table.texts(parents)):
            edges += [(parent, child, data[parent]) for parent in tasks.listed_in(cell, child, parents)]
    return Workflow(
        times=times,
        edges=edges,
        task_names=tasks.names,
        memory=amounts.get("memory"),
        cores=amounts.get("cores"),
        amounts=_numeric(table, others),
        arguments=moments,
        seconds_per_unit=seconds or 1.0,
        assumptions=table.unread(others),
        warnings=warnings,
    )


def _label_column(table: Table, parents: int | None) -> int:
    """With both an id and a name, the one that dependencies refer to."""
    options = [column for name in NAMES if (column := table.column([name])) is not None]
    if not options and not table.header.cells[0] and any(table.texts(0)):
        return 0
    if not options:
        raise InputError(f"line {table.header.line} has no column for the tasks' names: name one 'task'")
    if parents is None or len(options) == 1:
        return options[0]
    cited = {piece.strip() for cell in table.texts(parents) for piece in re.split(r"[,;|]", cell)}
    return max(options, key=lambda column: len(cited.intersection(table.texts(column))))


def _amounts(table: Table, column: int) -> np.ndarray:
    """`[n]`, 0 for an empty cell. A unit of size may stand in the header, or in each cell."""
    cells = table.texts(column)
    if any(cell[-1:] in ("b", "B") for cell in cells):
        return np.array(
            [units.amount(cell or 0, "size", table.place(at, column)) for at, cell in enumerate(cells)]
        )
    unit = heading(table.header.cells[column])[1]
    scale = units.amount(f"1 {unit}", "size", f"the unit of column {shown(table.header.cells[column])}")
    return np.nan_to_num(table.numbers([column])[:, 0]) * scale


def _numeric(table: Table, columns: list[int]) -> dict[str, np.ndarray]:
    found = {}
    for column in columns:
        if table.header.cells[column] and any(table.texts(column)):
            with contextlib.suppress(InputError):
                found[table.header.cells[column].lower()] = table.numbers([column])[:, 0]
    return found


def _moments(table: Table, column: int, seconds_per_unit: float | None, empty: float) -> np.ndarray:
    """`[n]` times since the plan's start, in the unit of the durations."""
    times, header = table.numbers([column])[:, 0], table.header.cells[column]
    if unit := heading(header)[1]:
        if not (seconds := units.seconds_in(unit)) or not seconds_per_unit:
            raise InputError(f"column {shown(header)} has a unit, so it and the durations need one of time")
        times = times * seconds / seconds_per_unit
    return np.where(np.isnan(times), empty, times)


class Tasks:
    """The tasks of a table, to be found by their names as people type them."""

    def __init__(self, table: Table, label: int) -> None:
        self.table = table
        numbering = Numbering()
        for position, row in enumerate(table.rows):
            if not row.cell(label):
                raise InputError(f"{table.place(position, label)} is empty, but must name a task")
            numbering.add(row.cell(label), f"line {row.line}")
        self.names = numbering.names
        self.lookup = Lookup(self.names)

    def listed_in(self, cell: str, row: int, column: int) -> list[int]:
        found = self._split(cell)
        if isinstance(found, str):
            raise InputError(f"{self.table.place(row, column)} names the unknown task {shown(found)}")
        return found

    def refuse_dependencies_in(self, columns: list[int]) -> None:
        """An unread column that lists other tasks holds dependencies, in a direction that we cannot know."""
        for column in columns:
            cells = self.table.texts(column)
            if any(isinstance(self._split(cell), str) for cell in cells):
                continue
            lists = [self._split(cell) for cell in cells]
            if any(lists) and not all(lists) and not any(row in found for row, found in enumerate(lists)):
                raise InputError(
                    f"column {shown(self.table.header.cell(column))} lists tasks: if each row waits for "
                    "them, name it 'depends on', beside one column 'duration'; else remove it"
                )

    def _split(self, cell: str) -> list[int] | str:
        """The tasks in a cell, or the first name in it that is unknown."""
        if (index := self.lookup.get(cell)) is not None:
            return [index]
        found = []
        for piece in map(str.strip, re.split(r"[,;|\n]", cell)):
            if (index := self.lookup.get(piece)) is not None:
                found.append(index)
            elif piece.casefold() not in _NOTHING:
                for word in piece.split():
                    if (index := self.lookup.get(word)) is None:
                        return piece
                    found.append(index)
        return list(dict.fromkeys(found))


class Lookup:
    """Finds a name exactly, or else in another letter case or as `3.0` for `3`, if only one fits."""

    def __init__(self, names: list[str]) -> None:
        self.exact = {name: index for index, name in enumerate(names)}
        self.loose: dict[str, int | None] = {}
        for index, name in enumerate(names):
            key = self._loosely(name)
            self.loose[key] = None if key in self.loose else index

    def get(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self.loose.get(self._loosely(name))

    @staticmethod
    def _loosely(name: str) -> str:
        return name.casefold().removesuffix(".0")
