"""Reference directions: one for each individual, evenly spread over the objectives."""

import functools
import itertools
import math
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxsched._model.errors import InputError

MOST_OBJECTIVES = 15
# A generation compares all pairs of individuals.
_MOST_DIRECTIONS = 10_000
# From 91 to 275 directions. With fewer divisions than objectives, one layer has none in the interior.
_USUAL_LAYERS = {2: (99,), 3: (12,), 4: (8,), 5: (6,), 6: (4, 1), **dict.fromkeys(range(7, 11), (3, 2))}


class Directions(NamedTuple):
    """`[M, N]` unit vectors, and the `[N]` cosines of the angle from each to its nearest neighbour."""

    unit: np.ndarray
    cone: np.ndarray


def as_layers(divisions: int | Sequence[int] | None) -> tuple[int, ...]:
    """A user's divisions as those of the outer layer and any inner one; empty for the usual."""
    if divisions is None:
        return ()
    layers = tuple(divisions) if isinstance(divisions, Sequence) else (divisions,)
    if len(layers) not in (1, 2) or not all(isinstance(h, numbers.Integral) and h >= 1 for h in layers):
        raise InputError(f"divisions must be a whole number from 1 up, or two of them, but is {divisions!r}")
    return tuple(map(int, layers))


@functools.cache
def directions_of(objectives: int, layers: tuple[int, ...] = ()) -> Directions:
    """Das and Dennis's lattice on the simplex. A second layer is shrunk halfway to the centre."""
    layers = layers or _USUAL_LAYERS.get(objectives, (2, 1))
    count = sum(math.comb(divisions + objectives - 1, divisions) for divisions in layers)
    if count > _MOST_DIRECTIONS:
        raise InputError(
            f"these divisions give {count:,} directions for {objectives} objectives, but the most is "
            f"{_MOST_DIRECTIONS:,}: take fewer, or two layers such as (3, 2), or leave divisions out"
        )
    outer, *inner = (_lattice(objectives, divisions) for divisions in layers)
    points = np.concatenate([outer, *((layer + 1 / objectives) / 2 for layer in inner)])
    # The layers may share points.
    points = points[np.sort(np.unique(points.round(9), axis=0, return_index=True)[1])]
    unit = points / np.linalg.norm(points, axis=1, keepdims=True)
    cone = [np.partition(unit @ one, -2)[-2] for one in unit]
    return Directions(np.float32(unit.T), np.float32(cone))  # type: ignore[arg-type]


def _lattice(objectives: int, divisions: int) -> np.ndarray:
    """Every way to share `divisions` equal parts among the objectives."""
    shares = itertools.combinations_with_replacement(range(objectives), divisions)
    return np.array([np.bincount(share, minlength=objectives) for share in shares]) / divisions
