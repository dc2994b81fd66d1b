"""Sizes such as "64 GiB". Snakemake's plugin uses them, so this imports no JAX."""

import math
import re

AMOUNT = re.compile(r"([+-]?[\d.]+(?:[eE][+-]?\d+)?)\s*(\D*)")
_SIZE_UNIT = re.compile(r"(?:([kmgtp])(i?))?(bits?|bytes?|b)", re.I)


def bytes_in(unit: str) -> float | None:
    """None for what is no unit of size, and for "gb" and the like, which people write for both."""
    match = _SIZE_UNIT.fullmatch(unit)
    if not match or (match[3] == "b" and match[1] and match[1] in "mgtp"):
        return None
    prefix = (1024 if match[2] else 1000) ** ("kmgtp".index(match[1].lower()) + 1) if match[1] else 1
    return prefix / 8 if match[3] == "b" or match[3].lower().startswith("bit") else prefix


def memory_in(unit: str) -> float | None:
    """Nobody counts memory in bits, so the letter case does not matter. Slurm's "G" is a GiB."""
    short = re.fullmatch(r"([kmgtp])[in]?", unit, re.I)
    return bytes_in(f"{short[1]}iB" if short else unit.upper())


def in_bytes(size: float) -> str:
    """A size for people to read."""
    power = min(int(math.log(max(size, 1) * 1.0006, 1000)), 5)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def size_in(text: str) -> float | None:
    """The bytes of a number with a unit; None for any other text."""
    match = AMOUNT.fullmatch(text.strip())
    if (
        match
        and re.fullmatch(r"[^.-]*\.?[^.]*", match[1])
        and match[1] != "."
        and (scale := memory_in(match[2]))
    ):
        return float(match[1]) * scale
    return None
