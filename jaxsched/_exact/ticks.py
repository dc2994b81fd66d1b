"""Real numbers as whole ones: exactly if they have a common unit, and else rounded to the safe side."""

import fractions
import math
from typing import NamedTuple

import numpy as np

# A number this close to a multiple of the unit, relatively, is one.
_ROUNDING = 1e-13
_LARGEST_DENOMINATOR = 10**6


class Ticks(NamedTuple):
    """`scale` ticks make a unit."""

    scale: float
    is_exact: bool

    @classmethod
    def of(cls, values: np.ndarray, largest: float, most: float, otherwise: float) -> "Ticks":
        """Exact ones if `largest` then has at most `most` ticks. Else it has about `otherwise`."""
        values = np.unique(np.abs(values[np.isfinite(values) & (values != 0)]))
        if not len(values):
            return cls(1.0, True)
        scale = 1 / float(values[0])
        while largest * scale <= most:
            scaled = values * scale
            off = np.flatnonzero(np.abs(scaled - np.rint(scaled)) > _ROUNDING * scaled)
            if not len(off):
                return cls(scale, True)
            finer = fractions.Fraction(scaled[off[0]]).limit_denominator(_LARGEST_DENOMINATOR).denominator
            scale *= finer if finer > 1 else math.inf
        return cls(2.0 ** math.floor(math.log2(otherwise / largest)), False)

    def down(self, values: np.ndarray | float) -> np.ndarray:
        scaled = np.asarray(values, float) * self.scale
        return np.floor(scaled + 2 * _ROUNDING * np.abs(scaled) * (1 if self.is_exact else -1)).astype(
            np.int64
        )

    def up(self, values: np.ndarray | float) -> np.ndarray:
        return -self.down(-np.asarray(values, float))
