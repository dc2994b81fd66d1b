"""Amounts with units, such as "1 Gbit/s", "64 GiB", "2 ms" and "0.10/h"."""

import math
import re
from collections.abc import Callable
from typing import Any

from jaxsched._io.text.values import number, shown
from jaxsched._model.errors import InputError

_SECONDS = {
    1e-9: ("ns",),
    1e-6: ("us", "\u00b5s", "\u03bcs"),
    1e-3: ("ms", "millisecond", "milliseconds"),
    1.0: ("s", "sec", "secs", "second", "seconds"),
    60.0: ("min", "mins", "minute", "minutes"),
    3600.0: ("h", "hr", "hrs", "hour", "hours"),
    86400.0: ("d", "day", "days"),
}
_AMOUNT = re.compile(r"([+-]?[\d.]+(?:[eE][+-]?\d+)?)\s*(\D*)")
_SIZE_UNIT = re.compile(r"(?:([kmgtp])(i?))?(bits?|bytes?|b)", re.I)
_WATTS = {1e-3: ("mW",), 1.0: ("W", "w", "watt", "watts"), 1e3: ("kW", "KW", "kw"), 1e6: ("MW",)}
_CURRENCY = r"[$\u20ac\u00a3\u00a5\u20b9]|[A-Z]{3}"
_PRICE = re.compile(rf"({_CURRENCY})?\s*([^\s/]+?)\s*({_CURRENCY})?\s*(/.*|\sper\s.*)?")


def seconds_in(unit: str) -> float | None:
    return next((scale for scale, names in _SECONDS.items() if unit.lower() in names), None)


def bytes_in(unit: str) -> float | None:
    """None for what is no unit of size, and for "gb" and the like, which people write for both."""
    match = _SIZE_UNIT.fullmatch(unit)
    if not match or (match[3] == "b" and match[1] and match[1] in "mgtp"):
        return None
    prefix = (1024 if match[2] else 1000) ** ("kmgtp".index(match[1].lower()) + 1) if match[1] else 1
    return prefix / 8 if match[3] == "b" or match[3].lower().startswith("bit") else prefix


def _bytes_a_second_in(unit: str) -> float | None:
    rate = re.fullmatch(r"(\w+?) ?(?:/ ?s|/ ?sec|ps)", unit, re.I)
    return bytes_in(rate[1]) if rate else None


def _memory_in(unit: str) -> float | None:
    """Nobody counts memory in bits, so the letter case does not matter."""
    return bytes_in(unit.upper())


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
    "size": (_memory_in, '"500 MB" or "64 GiB"'),
    "rate": (_bytes_a_second_in, '"1 Gbit/s" or "125 MB/s"'),
    "power": (_watts_in, '"45 W" or "1.2 kW"'),
    "price of time": (_per(seconds_in), '"0.10/h"'),
    "price of data": (_per(bytes_in), '"0.09/GB"'),
}


def amount(value: Any, kind: str, what: str) -> float:
    """An amount of one of the kinds above, in seconds, bytes and watts. A bare number stays as it is."""
    if kind == "rate" and str(value).strip().lower() == "inf":
        return math.inf
    if not isinstance(value, str):
        return number(value, what)
    scale_of, examples = _KINDS[kind]
    match = _AMOUNT.fullmatch(split_currency(value)[0] if kind.startswith("price") else value.strip())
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


def in_bytes(size: float) -> str:
    """A size for people to read."""
    power = min(int(math.log(max(size, 1) * 1.0006, 1000)), 5)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"
