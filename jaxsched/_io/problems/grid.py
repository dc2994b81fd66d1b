"""CSV with a number for each pair: tasks by processors, tasks by tasks, or processors by processors."""

import dataclasses

from jaxsched._io.problems.roles import NAMES
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.quantities import is_time
from jaxsched._io.text.sheet import TOP_ROWS, Row, Sheet, Table, heading
from jaxsched._model.errors import InputError


@dataclasses.dataclass
class Grid:
    """A table's parts: the column of its row labels if any, the columns of numbers, and the others."""

    table: Table
    label: int | None
    columns: list[int]
    others: list[int]

    @property
    def column_names(self) -> list[str] | None:
        return [self.table.header.cells[at] for at in self.columns] if self.table.header.line else None


class NoTableError(InputError):
    """The text does not look like a table at all."""


def find(sheet: Sheet) -> Grid:
    position = header_position(sheet)
    return of(headless(sheet) if position is None else sheet.under(position))


def headless(sheet: Sheet) -> Table:
    numbers = [str(at + 1) for at in range(len(sheet.rows[0].cells))]
    return Table(Row(0, numbers), sheet.rows, sheet.usual_mark)


def of(table: Table) -> Grid:
    used = [at for at, cell in enumerate(table.header.cells) if cell or any(table.texts(at))]
    require_cells(table, used[-1])
    label = label_of(table, used)
    wordy = [at for at in used if holds_words(table.texts(at))]
    columns = [at for at in used if at != label and at not in wordy and table.header.cells[at]]
    if not columns:
        raise NoTableError(f"no column under line {table.header.line} holds numbers")
    return Grid(table, label, columns, [at for at in used if at != label and at not in columns])


def require_cells(table: Table, last: int) -> None:
    """An empty cell has a meaning here, so one that is missing must not pass for it."""
    if not table.rows:
        raise NoTableError(f"there are no rows under the header on line {table.header.line}")
    for row in table.rows:
        if len(row.cells) <= last:
            hint = "; is the file truncated?" if row is table.rows[-1] else ""
            raise InputError(f"line {row.line} has only {len(row.cells)} of {last + 1} cells{hint}")


def label_of(table: Table, used: list[int]) -> int | None:
    """Which of these columns labels the rows, if any."""
    wordy, first = [at for at in used if holds_words(table.texts(at))], table.header.cells[used[0]]
    if (named := table.column(NAMES)) in used:
        return named
    if used[0] in wordy or not first or _labels_first(table, used[0]):
        return used[0] if first or not wordy else wordy[0]
    return wordy[-1] if wordy else None


def holds_words(cells: list[str]) -> bool:
    """Whether a column is text, and not one of numbers that are all missing."""
    missing = all(cell.casefold() in ("", "-", "n/a", "na", "nan", "#n/a") for cell in cells)
    return not missing and not any(map(is_time, cells))


def _labels_first(table: Table, column: int) -> bool:
    """Whether a first column with numbers in it still holds labels."""
    cells = table.texts(column)
    if not table.header.line:
        return False
    if heading(table.header.cells[column])[0] in ("t", "p", "tp", "tasks", "jobs", "index", "no", ""):
        return True
    if len(cells) > 2 and _counts_up(cells):
        raise InputError(
            f"the first column, {table.header.cells[column]!r}, may number the rows or hold times: "
            "name it with --column task=NAME, or the others with --column processors=NAME,NAME"
        )
    return sum(not decimals.is_number(cell) for cell in cells if cell) > len(cells) / 2


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def header_position(sheet: Sheet) -> int | None:
    """The first row with a cell over every column in use, that of labels aside. None for bare numbers."""
    top = sheet.rows[:TOP_ROWS]
    sizes.check_size(processors=max(sum(map(bool, row.cells)) for row in top) - 8)
    if all(decimals.is_number(cell) for cell in top[0].cells if cell) and top[0].cells[0]:
        if len(top[0].cells) > 1 and _counts_up(top[0].cells):
            raise InputError(f"line {top[0].line} may number the columns or hold values: name the columns")
        return None
    for position, row in enumerate(top):
        below = sheet.rows[position : position + TOP_ROWS]
        used = sorted({at for other in below for at, cell in enumerate(other.cells) if cell})
        names = [row.cell(at) for at in used[1:]]
        numbers = sum(map(decimals.is_number, names))
        numbered = _counts_up(names) and heading(row.cell(used[0]))[0] in ("", "t", "p", "tp", *NAMES)
        if names and all(names) and (numbered or not numbers):
            return position
        if numbers > 1 or (names and numbers == len(names)):
            raise InputError(f"line {row.line} holds numbers, but no row above it names every column")
    raise NoTableError(
        "no table found: it needs a header that names the processors, "
        "or the columns 'task', 'duration' and 'depends on'"
    )
