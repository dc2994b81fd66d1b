"""CSV with a number for each pair: tasks by processors, tasks by tasks, or processors by processors."""

import dataclasses

from jaxsched._io.problems.task_list import NAMES
from jaxsched._io.text import decimals, sizes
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


def find(sheet: Sheet) -> Grid:
    table = _table(sheet)
    if not table.rows:
        raise InputError(f"there are no rows under the header on line {table.header.line}")
    header = table.header.cells
    used = [at for at, cell in enumerate(header) if cell or any(table.texts(at))]
    for row in table.rows:
        if len(row.cells) <= used[-1]:
            raise InputError(
                f"line {row.line} has only {len(row.cells)} of {used[-1] + 1} cells; is the file truncated?"
            )
    wordy = [at for at in used if _holds_words(table.texts(at))]
    label = table.column(NAMES)
    if label is None and (used[0] in wordy or not header[used[0]] or _labels_first(table, used[0])):
        label = used[0] if header[used[0]] or not wordy else wordy[0]
    elif label is None and wordy:
        label = wordy[-1]
    columns = [at for at in used if at != label and at not in wordy and header[at]]
    if not columns:
        raise InputError(f"no column under line {table.header.line} holds numbers")
    return Grid(table, label, columns, [at for at in wordy if at != label])


def _holds_words(cells: list[str]) -> bool:
    """Whether a column is text, and not one of numbers that are all missing."""
    missing = all(cell.casefold() in ("", "-", "n/a", "na", "nan", "#n/a") for cell in cells)
    return not missing and not any(map(decimals.is_number, cells))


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
            "name it 'task', or put a column of names before it"
        )
    return sum(not decimals.is_number(cell) for cell in cells if cell) > len(cells) / 2


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def _table(sheet: Sheet) -> Table:
    """The header is the first row with a cell over every column in use, the column of labels aside."""
    top = sheet.rows[:TOP_ROWS]
    sizes.check_size(processors=max(sum(map(bool, row.cells)) for row in top) - 8)
    if all(decimals.is_number(cell) for cell in top[0].cells if cell) and top[0].cells[0]:
        if len(top[0].cells) > 1 and _counts_up(top[0].cells):
            raise InputError(f"line {top[0].line} may number the columns or hold values: name the columns")
        return Table(Row(0, [str(at + 1) for at in range(len(top[0].cells))]), sheet.rows, sheet.usual_mark)
    for position, row in enumerate(top):
        below = sheet.rows[position : position + TOP_ROWS]
        used = sorted({at for other in below for at, cell in enumerate(other.cells) if cell})
        names = [row.cell(at) for at in used[1:]]
        numbers = sum(map(decimals.is_number, names))
        numbered = _counts_up(names) and heading(row.cell(used[0]))[0] in ("", "t", "p", "tp", *NAMES)
        if names and all(names) and (numbered or not numbers):
            return sheet.under(position)
        if numbers > 1 or (names and numbers == len(names)):
            raise InputError(f"line {row.line} holds numbers, but no row above it names every column")
    raise InputError(
        "no table found: it needs a header that names the processors, "
        "or the columns 'task', 'duration' and 'depends on'"
    )
