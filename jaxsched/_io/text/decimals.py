"""Numbers as spreadsheets write them, with a decimal point or comma and marks between thousands."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

_SPACES = "'\u2019 \u00a0\u202f\u2009"


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+|\d+)"
    return re.compile(
        rf"[+-]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.I
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def parse_all(cells: Sequence[str], place: Callable[[int], str], usual_mark: str = ".") -> np.ndarray:
    """Reads all numbers of a file together, since one of them may settle how to read the others.

    Args:
        place: says where the cell of an index is.
        usual_mark: the decimal mark that files of this kind have.

    Returns:
        `[len(cells)]`, with NaN for the empty cells and no others.
    """
    if usual_mark == "." and not re.search(r"[^\d.eE+-]", "".join(cells)):
        try:
            return np.array([float(cell) if cell else math.nan for cell in cells])
        except ValueError:
            pass  # The slow way names the cell.
    plain = _PLAIN[_decimal_mark(cells, place, usual_mark)]
    return np.array([float(cell.translate(plain)) if cell else math.nan for cell in cells])


def _decimal_mark(cells: Sequence[str], place: Callable[[int], str], usual_mark: str) -> str:
    proof: dict[str, int] = {}
    doubtful = None
    for index, cell in enumerate(cells):
        if not cell or cell.isdecimal():
            continue
        marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
        if not marks:
            raise InputError(f"{place(index)} is {shown(cell)}, but must be a number")
        if len(marks) == 1:
            proof.setdefault(marks[0], index)
        elif doubtful is None and ("," if usual_mark == "." else ".") in cell:
            doubtful = index
    if len(proof) == 2:
        point, comma = (f"{place(proof[mark])} is {shown(cells[proof[mark]])}" for mark in ".,")
        raise InputError(f"decimal points and commas are mixed: {point}, but {comma}")
    if not proof and doubtful is not None:
        raise InputError(
            f"{place(doubtful)} is {shown(cells[doubtful])}, and its mark may be a decimal one or stand "
            "between thousands: leave out marks between thousands, or add a 0 after the decimals"
        )
    return next(iter(proof), usual_mark)
