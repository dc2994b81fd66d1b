"""Which column of a table of tasks holds what."""

import collections
import dataclasses
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from jaxsched._io.problems import grid, roles
from jaxsched._io.problems.roles import HINTED, Header
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import dates, quantities, units
from jaxsched._io.text.sheet import Table, heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

LABELS = ("task", "job", "operation", "wbs")
_NUMERIC = {"time", "cost", "estimate", "level", "memory", "cores", "data", "keeps", "setup", "remaining"}
_SINGLE = {*roles.ROLES} - {"processors", "stages", "link", "predecessors", "successors", "ignore"}


@dataclasses.dataclass
class Layout:
    """A table, and the columns that have each role, the surest first.

    Attributes:
        of: beside the vocabulary's roles, "text" and None have the columns of words and of numbers whose
            names mean nothing to us.
        named: the columns to which the user gave their role.
        is_trace: whether a program wrote a row for each task, and nothing else.
        used: the columns that have been read, by what they were taken for.
        link_tables: lists of links that came with the table; likewise the sizes of `crews`, and the keys of
            a `Timescale` in `calendar`.
    """

    table: Table
    headers: list[Header]
    of: collections.defaultdict[str | None, list[int]]
    named: set[int]
    is_trace: bool = False
    used: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    link_tables: Sequence[Table] = ()
    crews: Mapping[str, float] = dataclasses.field(default_factory=dict)
    calendar: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def is_of_cluster(self) -> bool:
        """Whether its tasks are programs: they have cores, memory or commands, or take seconds."""
        timed = self.of["time"] + self.of["processors"]
        in_seconds = any((units.seconds_in(self.headers[at].unit) or 60) <= 1 for at in timed) or any(
            re.search(r"\d ?(?:m?s|secs?)\b|:\d\d:", cell)
            for at in timed[:1]
            for cell in self.table.texts(at)
        )
        return self.is_trace or in_seconds or any(self.of[role] for role in ("cores", "memory", "command"))

    def use(self, role: str) -> list[int]:
        """The surest column with a role, if there is one. It then counts as read."""
        self.used[role.replace("_", " ")] = self.of[role][:1]
        return self.of[role][:1]

    def first(self, role: str) -> int | None:
        return self.of[role][0] if self.of[role] else None

    def titles(self, columns: Sequence[int]) -> str:
        more = f" and {len(columns) - 5:,} more" if len(columns) > 6 else ""
        return ", ".join(map(self.table.title, columns[: 5 if more else 6])) + more

    def option(self, role: str, columns: Sequence[int]) -> str:
        """What to type to give these columns that role."""
        return option(role, [self.table.header.cells[at] for at in columns])


def option(role: str, names: Sequence[str]) -> str:
    """What to type to give the columns or attributes of these names that role."""
    return quoted(f"--column {role}=", ",".join(names[:12]) + ",..." * (len(names) > 12))


def quoted(before: str, text: str) -> str:
    """An option's value, ready to paste into a shell."""
    return f"{before}{shlex.quote(text) if text.isprintable() else shown(text)}"


def of_table(table: Table, hints: Hints) -> Layout:
    """Gives each column the role that the user or its name says. Several may yet claim to be the time."""
    grid.require_cells(table, 0)
    headers = [roles.of(cell) for cell in table.header.cells]
    given = _named(table, hints)
    layout = Layout(table, headers, collections.defaultdict(list), set(given))
    for at, header in enumerate(headers):
        role = given.get(at) or _role(table, at, header)
        if at not in given and role in hints.columns and role in _SINGLE - {"task", "job", "operation"}:
            role = "other"
        layout.of[role].append(at)
    for role, columns in layout.of.items():
        if role != "processors":
            columns.sort(key=lambda at: -1 if at in given else headers[at].rank)
    return layout


def _named(table: Table, hints: Hints) -> dict[int, str]:
    """The role that the user gives to each of some columns."""

    def find(name: str, is_optional: bool) -> list[int]:
        for key in str, str.casefold, lambda text: text if "," in text else heading(text)[0]:
            if found := [
                at for at, cell in enumerate(table.header.cells) if cell and key(cell) == key(name.strip())
            ]:
                return found
        if "," in name:
            return [at for piece in name.split(",") for at in find(piece, is_optional)]
        if is_optional:
            return []
        there = ", ".join(shown(cell) for cell in table.header.cells[:20] if cell)
        raise InputError(f"there is no column {shown(name)}; line {table.header.line or 1} has {there}")

    given: dict[int, str] = {}
    for role, names in hints.columns.items():
        columns = list(
            dict.fromkeys(at for name in names for at in find(name, role == "ignore" and hints.has_edges))
        )
        if role in _SINGLE and len(columns) > 1:
            raise InputError(f"{len(columns)} columns are named as {role}, but only one can be")
        for at in columns:
            if given.setdefault(at, role) != role:
                raise InputError(f"column {table.title(at)} is named both as {given[at]} and as {role}")
    return given


def _role(table: Table, at: int, header: Header) -> str | None:
    """A column's role by its name, if its cells bear that out. Else "text", "empty", or None for numbers."""
    cell, texts = table.header.cells[at], table.texts(at)
    numeric = any(re.match(r"[+.,-]?\d|PT?\d", text) for text in texts)
    if not any(texts):
        return header.role if cell and header.role in (None, "time", "predecessors", "parent") else "empty"
    role = header.role
    if role in _NUMERIC and not numeric and (role != "time" or header.rank == HINTED):
        return "text"
    if role == "operation" and header.rank == HINTED:
        role = role if any(roles.of(other).role == "job" for other in table.header.cells) else None
    words = {*map(str.casefold, texts)} - {""}
    if role == "done" and header.rank == HINTED:
        # The states of a log, such as "failed", say nothing of what is left to do.
        is_progress = words & roles.YES and words <= roles.YES | roles.OPEN | roles.CANCELLED
        role = role if is_progress else "other"
    elif role == "active" or (role == "done" and not numeric):
        role = role if words <= {*roles.YES, *roles.NO, "0", "1"} else None
    if role == "release" and header.rank == HINTED and not _are_releases(table, header, texts):
        return "other"
    if role in ("start", "finish") and not any(map(dates.is_date, texts)) and not numeric:
        return "note"
    if role in (None, "people") or (role == "task" and header.rank == HINTED):
        return (role or "text") if grid.holds_words(texts) else None
    return role


def _are_releases(table: Table, header: Header, texts: list[str]) -> bool:
    """Whether a column called just "release" holds times. Versions are small numbers, often with points."""
    cells = [text for text in texts if text]
    if any(map(dates.is_date, cells)) or not all(map(quantities.is_time, cells)):
        return all(map(dates.is_date, cells))
    are_whole = all(map(str.isdecimal, cells))
    has_unit = bool(header.unit or any(map(units.time_terms, cells)))
    return (
        has_unit or bool(table.owner) or (are_whole and any(cell == "0" or len(cell) > 2 for cell in cells))
    )


def machines_called(name: str, machines: Sequence[str]) -> list[int]:
    """The platform's machines with this name, or of the entry with this name and a count."""
    if not machines:
        return []
    for wanted in name.casefold(), re.split(r"\s*[(\[]", name)[0].casefold():
        for key in str.casefold, lambda machine: re.sub(r"-\d+$", "", machine.casefold()):
            if found := [at for at, machine in enumerate(machines) if key(machine) == wanted]:
                return found
    return []
