"""Dates as people and programs write them. The cells of a file are read together, in one order of parts."""

import datetime
import functools
import re

from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import WEEKDAYS

Moments = list[datetime.datetime | None]
_DATE = re.compile(
    r"\b(?:\d{4}([-/.])\d\d?\1\d\d?|(\d\d?)([-/.])(\d\d?)\3(?:\d{4}|\d\d)\b"
    r"|\d\d?[-. /]+[a-z]{3,9}[-., /]+\d\d|[a-z]{3,9}\.? \d\d?,? '?\d\d)",
    re.I,
)
_NONE = re.compile(r"-*|n/?a|na[tn]|none|null|nv|unknown", re.I)


def is_date(cell: str) -> bool:
    return bool(_DATE.search(cell[:80]))


def is_none(cell: str) -> bool:
    return bool(_NONE.fullmatch(cell))


def has_clock(cell: str) -> bool:
    return bool(re.search(r"\d:\d\d", cell))


def parse_all(cells: Cells, beside: list[str]) -> Moments:
    """`None` for an empty cell. The file's dates `beside` them may settle whether the day comes first."""
    texts = [*cells.texts, *filter(is_date, beside)]
    orders = [first for first in (False, True) if all(_fits(text, first) for text in texts)]
    found: Moments = []
    for index, text in enumerate(cells.texts):
        readings = {_parsed(text, first) for first in orders} if not is_none(text) else {None}
        if len(readings) != 1 or (None in readings and not is_none(text)):
            cause = (
                "may begin with the day or with the month"
                if len(readings) > 1
                else "is no date like the others"
            )
            raise InputError(f"{cells.place(index)} is {shown(text)}, which {cause}: write it as 2027-01-04")
        found.append(readings.pop())
    return found


def _fits(text: str, day_first: bool) -> bool:
    """Whether a date of bare numbers exists in this order, on the weekday that it names."""
    match = _DATE.search(text[:80])
    if not match or not match[3]:
        return True
    moment = _parsed(text, day_first)
    if (
        moment is None
        or moment.day != int(match[2 if day_first else 4])
        or (match[3] == "." and not day_first)
    ):
        return False
    return text[:3].title() not in WEEKDAYS or text[:3].title() == WEEKDAYS[moment.weekday()]


@functools.lru_cache(maxsize=2**12)
def _parsed(text: str, day_first: bool) -> datetime.datetime | None:
    from dateutil import parser

    if not (match := _DATE.search(text[:80])):
        return None
    # A weekday in any language may come first. Primavera marks actual and constrained dates.
    plain = re.sub(r"\s*(?:\*| A)$", "", text[match.start() :])
    try:
        return parser.parse(plain, dayfirst=day_first and not match[1], tzinfos=lambda name, offset: offset)
    except (ValueError, OverflowError):
        return None
