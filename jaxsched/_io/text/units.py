"""Amounts with units, such as "1 Gbit/s", "64 GiB", "46m 35s" and "0.10/h"."""

import math
import re
from collections.abc import Callable
from typing import Any

from jaxsched._io.text.values import number, shown
from jaxsched._model.byte_sizes import AMOUNT, bytes_in, memory_in
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY, UNITS, in_working_time

_SECONDS = {
    1e-9: ("ns", "nsec", "nanosecond", "nanoseconds"),
    1e-6: ("us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds"),
    1e-3: ("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"),
    1.0: ("s", "sec", "secs", "sek", "second", "seconds"),
    60.0: ("m", "min", "mins", "minuten", "minute", "minutes"),
    3600.0: ("h", "hr", "hrs", "ehr", "ehrs", "std", "stunden", "heures", "horas", "hour", "hours"),
    DAY: (
        *("d", "dy", "dys", "eday", "edays", "workdays", "tag", "tage", "tagen", "jour", "jours"),
        *("d\u00eda", "d\u00edas", "dia", "dias", "giorno", "giorni", "dag", "dagen", "day", "days"),
    ),
    7 * DAY: ("w", "wk", "wks", "woche", "wochen", "week", "weeks"),
    30 * DAY: ("mo", "mon", "mons", "month", "months"),
}
_SCALES = {name: scale for scale, names in _SECONDS.items() for name in names}
_FILLER = re.compile(r"\b(?:in|working|work|business|calendar|elapsed)\s+|\.$")
_TERM = re.compile(r"([+-]?[.,]?\d(?:[\d.,'\s]{0,30}\d)?(?:e[+-]?\d+)?)\s*([^\W\d]+(?: days?)?)\.?[\s,]*")
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?")
_WATTS = {1e-3: ("mW",), 1.0: ("W", "w", "watt", "watts"), 1e3: ("kW", "KW", "kw"), 1e6: ("MW",)}
_CURRENCY = r"[$\u20ac\u00a3\u00a5\u20b9]|[A-Z]{3}"
_PRICE = re.compile(rf"({_CURRENCY})?\s*([^\s/]+?)\s*({_CURRENCY})?\s*(/.*|\sper\s.*)?")


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time. That of a clock, such as "h:mm", is its first part's."""
    plain = _FILLER.sub("", unit.lower()).strip()
    return _SCALES.get(plain[0] if re.fullmatch(r"[hm]{1,2}(:[ms]{1,2}){1,2}", plain) else plain)


def name_of(seconds: float, day: float) -> str:
    """The name of the unit of this length, where a day has so many seconds."""
    return [name for name, scale in UNITS.items() if in_working_time(scale, day) == seconds][-1]


def stated(seconds: float | None, day: float = DAY) -> str:
    """What a summary says of the unit of a file's times, and how long we take a day or more to be."""
    if not seconds:
        return "with no unit"
    unit = UNITS[name := name_of(seconds, day)]
    days = f"{seconds / day:g} days of " * (unit > DAY)
    return f"in {name}" + f" of {days}{day / 3600:g} hours" * (unit >= DAY)


def time_terms(text: str, clock_unit: float | None = None) -> list[tuple[str, float]] | None:
    """A time such as "5d", "46m 35s", "PT2H" or "1-02:00:00" as numbers, each with its unit in seconds.

    Args:
        clock_unit: the unit of the 1 in "1:30", which is else no time that we can be sure of.
    """
    text = text.lower().strip().removesuffix("?")  # MS Project marks an estimate so.
    if clock := _CLOCK.fullmatch(text):
        days, *parts, fraction = clock.groups()
        first = 3600.0 if days or parts[2] else 60.0 if fraction else clock_unit
        if first not in (60.0, 3600.0) or first is None:
            return None
        terms = [(part, first / 60**place) for place, part in enumerate(parts) if part]
        if fraction:
            terms.append((fraction[1:], terms[-1][1] / 10 ** min(len(fraction) - 1, 300)))
        return [*terms, (days, DAY)] if days else terms
    text = re.sub(r"^p(\d+d)?t(?=\d)|^p(\d+[dw])$", r"\1\2", text)
    terms, end = [], 0
    while (term := _TERM.match(text, end)) and (scale := seconds_in(term[2])):
        terms.append((term[1], scale))
        end = term.end()
    return terms if terms and end == len(text) else None


def _bytes_a_second_in(unit: str) -> float | None:
    rate = re.fullmatch(r"(\w+?) ?(?:/ ?s|/ ?sec|ps)", unit, re.I)
    return bytes_in(rate[1]) if rate else None


def data_in(unit: str) -> float | None:
    """As `memory_in`, but "Mb" is a megabit."""
    return bytes_in(unit) if re.fullmatch(r"[KMGTP]i?b", unit) else memory_in(unit)


def _watts_in(unit: str) -> float | None:
    return next((scale for scale, names in _WATTS.items() if unit in names), None)


def _per(scale_of: Callable[[str], float | None]) -> Callable[[str], float | None]:
    """The reader of units such as "/h" and "per GB"."""

    def inverse(unit: str) -> float | None:
        match = re.fullmatch(r"(?:/|per\s)\s*(\w+)", unit)
        scale = match and scale_of(match[1])
        return 1 / scale if scale else None

    return inverse


_KINDS = {
    "time": (seconds_in, '"2 ms" or "1.5 min"'),
    "size": (memory_in, '"500 MB" or "64 GiB"'),
    "rate": (_bytes_a_second_in, '"1 Gbit/s" or "125 MB/s"'),
    "power": (_watts_in, '"45 W" or "1.2 kW"'),
    "price of time": (_per(seconds_in), '"0.10/h"'),
    "price of data": (_per(bytes_in), '"0.09/GB"'),
}


def amount(value: Any, kind: str, what: str, day: float = DAY) -> float:
    """An amount of one of the kinds above, in seconds, bytes and watts. A bare number stays as it is."""
    if kind in ("rate", "size") and str(value).strip().lower() == "inf":
        return math.inf
    if not isinstance(value, str):
        return number(value, what)
    if kind == "time" and (terms := time_terms(value)):
        return sum(number(count, what) * in_working_time(scale, day) for count, scale in terms)
    scale_of, examples = _KINDS[kind]
    match = AMOUNT.fullmatch(split_currency(value)[0] if kind.startswith("price") else value.strip())
    scale = match and (scale_of(match[2]) if match[2] else 1.0)
    if not match or not scale:
        raise InputError(f"{what} is {shown(value)}, but must be a number, or read like {examples}")
    return number(match[1], what) * scale


def split_currency(price: str) -> tuple[str, str | None]:
    """Takes the sign or code out of a price such as "$0.10/h" or "0.10 EUR/h"."""
    match = _PRICE.fullmatch(" ".join(price.split()))
    # Without a unit, "$0.10" is far more likely meant by the hour than by the second.
    if not match or not match[4] or (match[1] and match[3]):
        return price.strip(), None
    return match[2] + match[4], match[1] or match[3]


def in_joules(energy: float) -> str:
    """An energy for people to read."""
    return (
        f"{energy / 3.6e6:,.4g} kWh"
        if energy >= 3.6e5
        else f"{energy / 3600:.4g} Wh"
        if energy >= 3600
        else f"{energy:,.4g} J"
    )
