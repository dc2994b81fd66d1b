"""Cells that list other tasks, as people and project planners write them."""

import re
import unicodedata

from jaxsched._io.problems.workflow import Numbering
from jaxsched._io.text.sheet import Table
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

NOTHING = re.compile(r"[-\u2010-\u2015/._]*|#?n[/.]?a\.?|nan|none|nil|null|no|nothing|keine?|0(\.0)?", re.I)
_TYPES = {"SS": "start-to-start", "FF": "finish-to-finish", "SF": "start-to-finish"}
# A task, a type of link, and a lag: 7FS+3 days, A100: SS, 7-FS=P3D.
_TYPED = re.compile(r"(.{1,200}?)[\s:(-]{0,3}(FS|SS|FF|SF)\s?((?:[+-]\s?|[=> ]P?-?)\d.{0,20}?)?\)?", re.I)
# Without a type, "3-5" may be a range and "build 2" a task that is missing.
_LAGGED = re.compile(r"(.{1,200}?)()\s?(\+\s?\d.{0,20}|-\s?\d+\s?[a-z%]+)")
_PLAIN_LINK = re.compile(r"(pr_)?(fs|finish.?(to.?)?start)|[0.,]+\s*[a-z]*", re.I)
_OTHER_LINK = re.compile(r"(pr_)?(ss|ff|sf|fs)\b|start|finish|[+-]?[.,]?\d", re.I)
_ONLY_PLAIN = ", and only finish-to-start links without a lag can be planned"


def loosely(name: str) -> str:
    """What is left of a name without its letter case, its kinds of space, and the `.0` of a number."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".0")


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
    return pieces | {word for piece in pieces for word in re.split(r"\s|[:-]?FS\b", piece)} - {""}


def listed(table: Table, column: int, lookup: Lookup) -> list[list[int]]:
    """For each row, the tasks in its cell."""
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
        and not any(at in found for at, found in enumerate(lists))
    )


def plain_links(table: Table, columns: list[int]) -> list[int]:
    """Those of these columns of link types and lags that say "finish to start, at once".

    Raises:
        InputError: for another type, or a lag.
    """
    plain = []
    for column in columns:
        odd = [
            (row, cell)
            for row, cell in enumerate(table.texts(column))
            if not _PLAIN_LINK.fullmatch(cell) and not NOTHING.fullmatch(cell)
        ]
        for row, cell in odd:
            if _OTHER_LINK.match(cell):
                raise InputError(f"{table.place(row, column)} is {shown(cell)}{_ONLY_PLAIN}")
        plain += [] if odd else [column]
    return plain


def _split(cell: str, lookup: Lookup) -> list[int]:
    if (index := lookup.get(cell)) is not None:
        return [index]
    found = []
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


def _tasks_in(piece: str, lookup: Lookup) -> list[int] | None:
    if (index := lookup.get(piece)) is not None:
        return [index]
    if NOTHING.fullmatch(piece):
        return []
    if len(words := piece.split()) > 1:
        each = [[] if word in ("and", "&") else _link_to(word, lookup) for word in words]
        if None not in each:
            return [index for tasks in each for index in tasks or ()]
    return _link_to(piece, lookup)


def _link_to(text: str, lookup: Lookup) -> list[int] | None:
    if (index := lookup.get(text)) is not None:
        return [index]
    link = _TYPED.fullmatch(text) or _LAGGED.fullmatch(text)
    if not link or (index := lookup.get(link[1])) is None:
        return None
    if (kind := link[2].upper()) in _TYPES:
        raise InputError(f"has the {_TYPES[kind]} link {shown(text)}{_ONLY_PLAIN}")
    if re.search("[1-9]", link[3] or ""):
        raise InputError(f"has the link {shown(text)} with a lag{_ONLY_PLAIN}")
    return [index]
