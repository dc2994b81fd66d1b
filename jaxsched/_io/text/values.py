"""Single values out of a parsed file, with errors that say which value is wrong."""

import difflib
import math
import re
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

from jaxsched._model.errors import InputError
from jaxsched._model.fields import LARGEST
from jaxsched._model.problem import NAME_FIELDS, Problem

# The words by which a table's last row says that it adds up the others.
TOTAL = re.compile(r"\b(?:(?:sub|grand)?totals?|(?:zwischen)?summe|gesamt|totale)\b")
_KINDS: dict[type, str] = {dict: "a set of keys and values", list: "a list", str: "text"}
_SHORT = reprlib.Repr()
_SHORT.maxstring = 100


def shown(value: object) -> str:
    """A value for a message: quoted, and cut if long."""
    return _SHORT.repr(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: Any, what: str, signed: bool = False) -> float:
    """A finite number, given as such or as text."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not abs(result) <= LARGEST:
        found = "missing" if value is None or value == "" else shown(value)
        raise InputError(f"{what} is {found}, but must be a number from 0 to {LARGEST:g}")
    if result < 0 and not signed:
        raise InputError(f"{what} is {result:g}, but must not be negative")
    return result


def whole(value: Any, what: str, least: int = 0) -> int:
    result = number(value, what)
    if not result.is_integer() or result < least:
        raise InputError(f"{what} is {result:g}, but must be a whole number, at least {least}")
    return int(result)


def identifier(value: Any, what: str, empty: bool = False) -> str:
    """A name, given as text or as a whole number."""
    if type(value) not in (str, int) or (value == "" and not empty):
        raise InputError(
            f"{what} is {'missing' if value in (None, '') else shown(value)}, but must be a name"
        )
    return str(value)


def member(parent: Any, key: str, kind: type, where: str, optional: bool = False) -> Any:
    """`parent[key]`, which must be of this kind. One that is optional and absent comes back empty."""
    if not isinstance(parent, dict):
        raise InputError(f"{where} is {shown(parent)}, but must be {_KINDS[dict]}")
    value = parent.get(key)
    if value is None and optional:
        return kind()
    if value is None:
        raise InputError(f"{where} has no {key!r}")
    if not isinstance(value, kind):
        raise InputError(f"{key!r} of {where} is {shown(value)}, but must be {_KINDS[kind]}")
    return value


def records(parent: Any, key: str, where: str, optional: bool = False) -> list[dict[str, Any]]:
    """`parent[key]`, which must be a list of dictionaries."""
    items = member(parent, key, list, where, optional)
    for position, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f"entry {position} of {key!r} is {shown(item)}, but must be {_KINDS[dict]}")
    return items


def refuse_unknown(keys: Iterable[str], known: Collection[str], where: str) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
            raise InputError(f"{where} has the unknown key {shown(key)}: {hint}")


def refuse_broken_text(problem: Problem) -> None:
    """JSON and Python can spell half a character, which no output could hold."""
    for field in NAME_FIELDS:
        if half := re.search("[\ud800-\udfff]", "".join(getattr(problem, field) or ())):
            raise InputError(f"{field} holds {half[0]!a}, which is only half of a character")


def check_version(version: Any, newest: int) -> None:
    """Refuses one of our own files if a later release wrote it in a format that we cannot know."""
    if version is not None and whole(version, "version", 1) > newest:
        raise InputError(
            f"this is format version {version}, and this jaxsched reads up to {newest}: upgrade jaxsched"
        )
