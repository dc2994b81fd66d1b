"""A CSV file as rows of clean cells, however the spreadsheet saved it."""

import collections
import csv
import dataclasses
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.source import as_text, blamed_on, read_bytes
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError

# The header is looked for in this many rows.
TOP_ROWS = 50
_LAST_LINE = "\uffff"


class Row(NamedTuple):
    """`text` is the line as it was written, and `raw` are the cells before they were cleaned."""

    line: int
    cells: list[str]
    text: str = ""
    raw: Sequence[str] = ()

    @classmethod
    def of(cls, line: int, raw: list[str], text: str) -> "Row":
        if text.isascii():
            return cls(line, [cell.strip() for cell in raw], text)
        cells = [unicodedata.normalize("NFC", cell).strip() for cell in raw]
        return cls(line, cells, unicodedata.normalize("NFC", text), raw)

    def typed(self, column: int) -> str:
        """A cell with its accents stored as they were typed."""
        return self.raw[column].strip() if column < len(self.raw) else self.cell(column)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def indent(self, column: int) -> int:
        """How many spaces stood before a cell."""
        before = self.text.partition(self.cell(column) or "\n")[0]
        return len(before) - len(before.rstrip(" \u00a0"))


def heading(cell: str) -> tuple[str, str]:
    """A column's name in plain lower-case words, and the unit in brackets after it."""
    # Primavera marks the columns that it does not import with a star.
    name, unit = [*re.split(r"[(\[\uff08]", cell.removeprefix("(*)"), maxsplit=1), ""][:2]
    letters = "".join(part for part in unicodedata.normalize("NFKD", name) if not unicodedata.combining(part))
    return " ".join(re.findall(r"[^\W_]+", letters.casefold())), unit.strip(" )]\uff09")


@dataclasses.dataclass
class Sheet:
    """The rows that hold something, and the decimal mark that goes with the separator."""

    rows: list[Row]
    usual_mark: str

    def under(self, position: int) -> "Table":
        """The table whose header is the row at this position."""
        return Table(self.rows[position], self.rows[position + 1 :], self.usual_mark)

    def headed_by(self, *names: Collection[str]) -> "Table | None":
        """The table under the first row that has one column out of each collection."""
        for position, row in enumerate(self.rows[:TOP_ROWS]):
            found = {heading(cell)[0] for cell in row.cells}
            if all(found.intersection(options) for options in names):
                return self.under(position)
        return None


@dataclasses.dataclass
class Table:
    """Rows under a header. The attributes of a graph are a table too, with a `noun` and `owner` of their own.

    Attributes:
        owner: says whose values a row holds, given its line.
    """

    header: Row
    rows: list[Row]
    usual_mark: str
    noun: str = "column"
    owner: Callable[[int], str] | None = None

    def __post_init__(self) -> None:
        width = max((column + 1 for column, cell in enumerate(self.header.cells) if cell), default=0)
        for row in self.rows:
            if any(row.cells[width:]):
                raise InputError(
                    f"line {row.line} has more cells than the header on line {self.header.line}: "
                    "put quotes around a cell that holds the separator"
                )

    def with_rows(self, rows: list[Row]) -> "Table":
        return dataclasses.replace(self, rows=rows)

    def with_column(self, name: str, cells: Iterable[str]) -> "Table":
        width = len(self.header.cells)
        rows = [
            row._replace(cells=[*map(row.cell, range(width)), cell])
            for row, cell in zip(self.rows, cells, strict=True)
        ]
        return Table(Row(self.header.line, [*self.header.cells, name]), rows, self.usual_mark)

    def column(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names that the header has."""
        found = [heading(cell)[0] for cell in self.header.cells]
        for name in names:
            if found.count(name) > 1:
                raise InputError(f"line {self.header.line} has more than one column named {name!r}")
            if name in found:
                return found.index(name)
        return None

    def texts(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.rows]

    def place(self, row: int, column: int) -> str:
        if self.owner:
            return f"the {self.header.cell(column)} of {self.owner(self.rows[row].line)}"
        return f"line {self.rows[row].line}, column {self.title(column)}"

    def cells(self, columns: Sequence[int]) -> Cells:
        """These columns' cells, row by row."""

        def place(index: int) -> str:
            return self.place(index // len(columns), columns[index % len(columns)])

        return Cells([row.cell(column) for row in self.rows for column in columns], place, self.usual_mark)

    def numbers(self, columns: Sequence[int], required: bool = False, signed: bool = False) -> np.ndarray:
        """`[rows, columns]`. An empty cell is NaN, unless `required`."""
        return self.cells(columns).numbers(required, signed).reshape(len(self.rows), len(columns))

    def title(self, column: int) -> str:
        """A column, for a message."""
        return shown(self.header.cell(column) or column + 1)

    def unread(self, columns: Sequence[int]) -> list[str]:
        """Says which of these columns hold something, given that nobody reads them."""
        names = [self.title(at) for at in columns if any(self.texts(at))]
        return [f"{counted(len(names), self.noun.split()[-1])} not read: {', '.join(names)}"] if names else []


def parse(content: bytes, separator: str | None = None) -> Sheet:
    text = as_text(content)
    if hint := re.match(r'"?sep=(.)"?[,; \t]*(?=\n)', text, re.I):
        separator, text = hint[1], text[hint.end() :]
    # A task with thousands of parents has them all in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), sizes.FILE_BYTES))
    separator = separator or max("\t;,|", key=lambda candidate: _fit(text[: 2**16], candidate))
    try:
        rows = list(_rows(f"{text}\n{_LAST_LINE}", separator))
    except (csv.Error, ValueError) as error:
        raise InputError(f"not valid CSV: {error}") from None
    last = rows.pop()
    if last.cells != [_LAST_LINE]:
        raise InputError(f"line {last.line} opens a quote that is never closed")
    if not rows:
        raise InputError("the table is empty")
    return Sheet(rows, "," if separator == ";" else ".")


def load(source: Any) -> Sheet:
    """The sheet of a file or of a pandas table."""
    if hasattr(source, "to_csv"):
        joined = source.map(
            lambda cell: ";".join(map(str, cell)) if isinstance(cell, list | tuple | set) else cell
        )
        return parse(joined.to_csv().encode(), ",")
    with blamed_on(source):
        return of_file(read_bytes(source))


def of_file(content: bytes) -> Sheet:
    """A CSV file, or a workbook of one sheet."""
    from jaxsched._io.text import workbook

    if not workbook.is_workbook(content):
        return parse(content)
    first, *others = workbook.parse(content).values()
    if others:
        raise InputError("the workbook has several sheets, but must have just this table")
    return first


def _rows(text: str, separator: str) -> Iterable[Row]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for raw in reader:
        row = Row.of(line, raw, "".join(lines[line - 1 : reader.line_num]))
        if any(row.cells):
            yield row
        line = reader.line_num + 1


def _fit(sample: str, separator: str) -> int:
    """How much the sample looks like a table: rows of one width, with numbers in them.

    `csv.Sniffer` is no help here: it takes decimal commas for separators and gives up on title rows.
    """
    rows = [row.cells for row in itertools.islice(_rows(sample, separator), 200) if len(row.cells) > 1]
    widths = collections.Counter(map(len, rows))
    return max(widths.values(), default=0) + sum(any(map(decimals.is_number, cells)) for cells in rows)
