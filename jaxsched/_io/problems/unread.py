"""A column or an attribute that nobody reads is harmless, or it stops the run."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxsched._io.problems import roles
from jaxsched._io.problems.dependencies import kind_in
from jaxsched._io.problems.layout import machines_called, option, quoted
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

# The words that name a rule which would make the plan another.
_RULE = re.compile(r"\b(?:set ?up|changeover|constraints?|remaining|delay)\b")
_COUNT = re.compile(r"nodes$|^node count$")
_READ_ONCE = ("memory", "cores", "due", "deadline", "release", "data", "keeps", "setup", "remaining")
_CREW = re.compile(r"(?:ers|ors|ians|ists|men|crews?|staff|labou?r|people|manpower|cranes?)$")


class Unread(NamedTuple):
    """`role` is the one that it has in its file, which the user may have given to another."""

    name: str
    role: str | None
    cells: Sequence[str]


def refuse_what_matters(
    noun: str, unread: Iterable[Unread], hints: Hints | None = None, is_project: bool = False
) -> None:
    """Raises for all that bear on the plan at once, so that one more run settles them."""
    doubts = {one.name: doubt for one in unread if (doubt := _doubt(one, hints or Hints(), is_project))}
    if doubts:
        reasons = "; ".join(f"{noun} {shown(name)} {doubt}" for name, doubt in list(doubts.items())[:6])
        them = "them" if len(doubts) > 1 else "it"
        raise InputError(f"{reasons}. To plan without {them}, say {option('ignore', [*doubts])}")


def _doubt(one: Unread, hints: Hints, is_project: bool) -> str | None:
    name, role, machines = roles.of(one.name).name, one.role, hints.machines
    cells = [cell for cell in one.cells if cell]
    amounts = {cell for cell in cells if re.search("[1-9]", cell)}

    def read_as(role: str) -> str:
        return f"(if so, say {option(role, [one.name])})"

    if role in ("text", "people") and cells and all(machines_called(cell, machines) for cell in {*cells}):
        return f"names the platform's machines, and may say where tasks must run {read_as('machine')}"
    if role == "people" and len({*cells}) < len(cells):
        return (
            f"may name people who do one task at a time {read_as('people')}, "
            f"or the machines on which tasks must run {read_as('machine')}"
        )
    if role == "machine" and cells:
        return "ties tasks to machines, which only one column of a table can do"
    if role in _READ_ONCE and amounts:
        return f"is a second one for {role}, and may be the one that counts {read_as(role)}"
    if role in ("constraint_date", "constraint") and amounts:
        return "needs one column 'Constraint Type' and one 'Constraint Date'"
    if role == "link" and (amounts or {*map(kind_in, cells)} - {"", "FS"}):
        return (
            "may give a link's lag or kind (if so, call it 'lag' or 'link type', and put it beside the links)"
        )
    if role == "stages" and amounts:
        return f"may be a stage's time {read_as('stages')}"
    has_no_limits = not (hints.processors or hints.machines or hints.resources)
    is_crew = _CREW.search(name) or (has_no_limits and role is None and name.endswith("s"))
    if is_project and role in (None, "other") and is_crew and amounts and all(map(str.isdecimal, cells)):
        size = max(map(int, cells))
        return f"may say how many a task needs (if so, say {quoted('--pool ', f'{one.name}={size}')} or more)"
    if role != "other":
        return None
    if name == "release" and any(cell[0].isdigit() for cell in amounts):
        return f"may hold the earliest starts {read_as('release')}"
    if re.search(r"\b(?:transfer|communication)\b", name) and amounts:
        return f"may be the data that is sent {read_as('data')}"
    if re.fullmatch(roles.EVENT, name) and cells:
        return "joins activities through events, but the table must list each task's predecessors"
    if re.search(r"\b(?:quantity|qty)\b", name) and amounts - {"1", "1.0"}:
        return f"may count pieces that each take the run time {read_as('quantity')}"
    if (_RULE.search(name) and amounts) or (_COUNT.search(name) and amounts - {"1", "1.0"}):
        return "bears on the plan, but cannot be planned for"
    return None
