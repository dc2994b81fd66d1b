"""Cells that list other tasks, as people and project planners write them."""

import re
import unicodedata

from jaxsched._io.problems.workflow import Numbering
from jaxsched._io.text.sheet import Table
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

NOTHING = re.compile(r"[-\u2010-\u2015/._]*|#?n[/.]?a\.?|nan|none|nil|null|no|nothing|keine?|0(\.0)?", re.I)
# The task that comes first, the other, the kind of link and its lag. Those are empty if the file gives none.
Link = tuple[int, int, str, str]
_Cited = tuple[int, str, str]
# MS Project also writes the kinds in German, French, Spanish, Italian and Portuguese.
_SPELLINGS = {"FS": "FS EA FD FC FI TI", "SS": "SS AA DD CC II", "FF": "FF EE TT", "SF": "SF AE DF CF IF IT"}
_KINDS = {word: kind for kind, words in _SPELLINGS.items() for word in words.split()}
# A task, a kind of link, and a lag: 7FS+3 days, A100: SS 2, 7-FS=P3D.
_TYPED = re.compile(
    rf"(.{{1,200}}?)[\s:(-]{{0,3}}((?i:FS|SS|FF|SF)|{'|'.join(_KINDS)})\s?((?:[+-]\s?|[=> "
    rf"]P?-?)\d.{{0,20}}?)?\)?"
)
# Without a kind, "3-5" may be a range and "build 2" a task that is missing.
_LAGGED = re.compile(r"(.{1,200}?)()\s?(\+\s?\d.{0,20}|-\s?\d+\s?[a-z%]+)")


def loosely(name: str) -> str:
    """What is left of a name without its letter case, its kinds of space, and a last `.` or `.0`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".0").rstrip(".")


class Lookup:
    """Finds a name exactly, or else `loosely` if only one fits."""

    def __init__(self, names: list[str]) -> None:
        self.exact = {name: index for index, name in enumerate(names)}
        self.loose: dict[str, int | None] = {}
        for index, name in enumerate(names):
            key = loosely(name)
            self.loose[key] = None if key in self.loose else index

    def get(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self.loose.get(loosely(name))


def names_in(table: Table, label: int) -> list[str]:
    numbering = Numbering()
    for position, row in enumerate(table.rows):
        if not row.cell(label):
            raise InputError(f"{table.place(position, label)} is empty, but must name a task")
        numbering.add(row.cell(label), f"line {row.line}")
    return numbering.names


def cited(table: Table, columns: list[int]) -> set[str]:
    """Roughly, the names that these columns hold."""
    text = "\n".join(cell for column in columns for cell in table.texts(column))
    pieces = {piece.strip(" []'\"") for piece in re.split(r"[,;|\n]", text)}
    return pieces | {word for piece in pieces for word in re.split(r"\s|[:-]?[FS][FS]\b|[:+]", piece)} - {""}


def listed(table: Table, column: int, lookup: Lookup) -> list[list[_Cited]]:
    """For each row, the tasks in its cell, each with the kind of its link and the lag."""
    found = []
    for row, cell in enumerate(table.texts(column)):
        try:
            found.append(_split(cell, lookup))
        except InputError as error:
            raise InputError(f"{table.place(row, column)} {error}") from None
    return found


def lists_tasks(table: Table, column: int, lookup: Lookup) -> bool:
    """Whether a column of unknown meaning looks like dependencies."""
    try:
        lists = listed(table, column, lookup)
    except InputError:
        return False
    # Counts of something are small numbers and zeros, as ids are.
    counts = "0" in table.texts(column)
    return (
        any(lists)
        and not all(lists)
        and not counts
        and not any(cited[0] == at for at, found in enumerate(lists) for cited in found)
    )


def kind_in(cell: str) -> str:
    """The kind of link that a cell names, such as "SS" for "PR_SS" or "Start to Start"; else nothing."""
    if words := re.fullmatch(r"(start|finish|end)[\W_]*(?:to)?[\W_]*(start|finish|end)", cell, re.I):
        return "".join("S" if word.lower() == "start" else "F" for word in words.groups())
    return kind if (kind := cell.upper().removeprefix("PR_")) in _SPELLINGS else ""


def _split(cell: str, lookup: Lookup) -> list[_Cited]:
    if (index := lookup.get(cell)) is not None:
        return [(index, "", "")]
    if re.search(r"\w[,; ]*(?:\.\.\.|\u2026)$", cell):
        raise InputError("is cut short, as MS Project does to long lists: save the project as XML")
    found = []
    # A comma between a lag's sign and its unit is a decimal one.
    cell = re.sub(r"([+-]\s?\d+),(\d+\s?[^\W\d]{1,9}\b)(?<![A-Z]{2})", r"\1.\2", cell)
    for piece in map(str.strip, re.split(r"[,;|\n]", cell)):
        tasks = _tasks_in(piece, lookup)
        if tasks is None:
            tasks = _tasks_in(piece.strip("[]{}() '\""), lookup)
        if tasks is None:
            by_row = piece.isdecimal() and not any(map(str.isdecimal, lookup.exact))
            hint = "; if that is the number of a row, add a column 'id' with these" * by_row
            raise InputError(f"names the unknown task {shown(piece)}{hint}")
        found += tasks
    return list(dict.fromkeys(found))


def _tasks_in(piece: str, lookup: Lookup) -> list[_Cited] | None:
    if (index := lookup.get(piece)) is not None:
        return [(index, "", "")]
    if NOTHING.fullmatch(piece):
        return []
    if len(words := piece.split()) > 1:
        each = [[] if word in ("and", "&") else _link_to(word, lookup) for word in words]
        if None not in each:
            return [cited for tasks in each for cited in tasks or ()]
    return _link_to(piece, lookup)


def _link_to(text: str, lookup: Lookup) -> list[_Cited] | None:
    if (index := lookup.get(text)) is not None:
        return [(index, "", "")]
    link = _TYPED.fullmatch(text) or _LAGGED.fullmatch(text)
    if not link or (index := lookup.get(link[1])) is None:
        return None
    return [(index, _KINDS.get(link[2].upper(), ""), (link[3] or "").lstrip("=> P"))]
