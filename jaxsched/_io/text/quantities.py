"""Many times or sizes at once, whose unit may stand in a header or in each cell."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxsched._io.text import decimals, units
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError
from jaxsched._model.fields import LARGEST

_Terms = list[tuple[str, float]]
_NO_SIZE = {"-", "n/a", "na"}
# The days of a clock, of ISO 8601 and of MS Project's "edays" have 24 hours.
_ELAPSED = re.compile(r":|^p|\d\s*(?:edays?|calendar|elapsed)", re.I)


class Cells(NamedTuple):
    """Texts that are read together. `place` says where the one of an index is."""

    texts: Sequence[str]
    place: Callable[[int], str]
    usual_mark: str = "."

    def numbers(self, required: bool = False, signed: bool = False) -> np.ndarray:
        """An empty cell is NaN, unless `required`."""
        result = decimals.parse_all(self.texts, self.place, self.usual_mark)
        is_wrong = ((result < 0) & (not signed)) | (np.isnan(result) & required)
        for index in np.flatnonzero(is_wrong)[:1].tolist():
            text = self.texts[index]
            raise InputError(
                f"{self.place(index)} is {f'{text}, but must not be negative' if text else 'empty'}"
            )
        return result

    @property
    def are_bare(self) -> bool:
        """A quick sign that none has a unit."""
        return not re.search(r"[^\d.,eE+\s-]", "".join(self.texts))


class Times(NamedTuple):
    """`values` count in a unit of `seconds`, which is None if nothing names one. Empty cells are NaN.

    If several units have become seconds, `longest` is the longest of them.
    """

    values: np.ndarray
    seconds: float | None
    longest: float | None = None


def is_time(cell: str) -> bool:
    return decimals.is_number(cell) or bool(units.time_terms(cell, 60.0))


def times(cells: Cells, stated: Sequence[float | None] = (None,), day: float | None = units.DAY) -> Times:
    """The unit stays if there is only one. Several become seconds.

    Args:
        cells: a table, row by row.
        stated: the unit of each column, from its header: for all columns, or for none.
        day: the seconds in a day. If it is None they are 24 hours, but must not matter.
    """
    if cells.are_bare and len(set(stated)) == 1:
        return Times(cells.numbers(), stated[0] and units.in_working_time(stated[0], day or units.DAY))
    found = []
    for index, text in enumerate(cells.texts):
        unit = stated[index % len(stated)]
        terms = [(text, unit or math.nan)] if _is_bare(text) else units.time_terms(text, unit)
        if not terms:
            advice = "h:mm:ss" if ":" in text else "a number, or a time such as '90 s', '2h 30m' or '5 days'"
            raise InputError(f"{cells.place(index)} is {shown(text)}, but must be {advice}")
        found.append(terms)
    owner, counts, scales = _counted(cells, found)
    bare = np.isnan(scales)
    if bare.all():
        return Times(counts, None)
    for index in owner[bare & (counts > 0) & np.isfinite(counts)][:1]:
        raise InputError(f"{cells.place(index)} has no unit, though other times have one")
    counted = ~bare & (counts > 0)
    own = set(stated) if stated[0] else set(scales[counted].tolist())
    if day != units.DAY:
        _refuse_unclear_days(cells, owner[counted], scales[counted], stated[0], day)
    longest = max(filter(None, own)) if len(own) > 1 else None
    seconds = units.in_working_time((own.pop() if len(own) == 1 else None) or 1.0, day or units.DAY)
    distinct, which = np.unique(scales, return_inverse=True)
    lengths = np.array([units.in_working_time(scale, day or units.DAY) for scale in distinct])[which]
    return Times(np.bincount(owner, counts * np.where(bare, 1, lengths / seconds)), seconds, longest)


def _refuse_unclear_days(
    cells: Cells, owner: np.ndarray, scales: np.ndarray, stated: float | None, day: float | None
) -> None:
    """A planner counts 8 hours to the day and 5 days to the week, and a clock or a log does not."""
    long = np.unique(owner[scales >= units.DAY]).tolist()
    elapsed = [index for index in long if _ELAPSED.search(cells.texts[index])]
    for index in elapsed[:1] if day else ():
        raise InputError(
            f"{cells.place(index)} is {shown(cells.texts[index])}, which runs through nights and weekends, "
            "but the plan is in working time: write it so, or say --day 24h"
        )
    used = {*scales.tolist(), stated} - {None}
    has_days = len(elapsed) < len(long) or (stated or 0) >= units.DAY
    if not day and has_days and (len(used) > 1 or elapsed):
        raise InputError(
            f"{cells.place(long[0] if long else owner[0])} is among times in several units: "
            "say --day 24h, or --day 8h for working days in weeks of five"
        )


def sizes(cells: Cells, stated: str, scale_of: Callable[[str], float | None]) -> tuple[np.ndarray, bool]:
    """Amounts, 0 for an empty cell, and whether a unit has made bytes of them.

    Args:
        stated: the header's unit, if any.
    """
    scale = scale_of(stated) if stated else 1.0
    if not scale:
        raise InputError(f"a header has the unknown unit {shown(stated)}: use one such as MB or GiB")
    found, has_unit, bare = [], bool(stated), []
    for index, text in enumerate(cells.texts):
        if _is_bare(text) or text.lower() in _NO_SIZE:
            found.append([("" if text.lower() in _NO_SIZE else text, scale)])
            bare.append(index)
            continue
        number = text.rstrip("KMGTPBkmgtpbiIyYeEsSn")
        if not (own := scale_of(text[len(number) :])):
            raise InputError(
                f"{cells.place(index)} is {shown(text)}, but must be a number, or read like '2 GB'"
            )
        found.append([(number.strip(), own)])
        has_unit = True
    _, counts, scales = _counted(cells, found)
    # Only a large number is surely one of bytes.
    for index in (index for index in bare if has_unit and not stated and 0 < counts[index] < 2**20):
        raise InputError(f"{cells.place(index)} has no unit, though other sizes have one")
    return np.nan_to_num(counts, posinf=np.inf) * scales, has_unit


def _is_bare(text: str) -> bool:
    return not text or decimals.is_number(text)


def _counted(cells: Cells, found: list[_Terms]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each term: the index of its cell, its number and its unit."""
    owner = np.array([index for index, terms in enumerate(found) for _ in terms], int)
    texts = [text for terms in found for text, _ in terms]
    counts = Cells(texts, lambda at: cells.place(owner[at]), cells.usual_mark).numbers()
    for index in owner[np.isfinite(counts) & (counts > LARGEST)][:1]:
        raise InputError(f"{cells.place(index)} is {shown(cells.texts[index])}, which is too large")
    return owner, counts, np.array([scale for terms in found for _, scale in terms])
