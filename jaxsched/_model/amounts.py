"""Real amounts as whole numbers, several to a word, so that a decoder tests them exactly and at once."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._model.resources import TOLERANCE

# Amounts without a common unit count in this many parts of the largest capacity. It is under 2**30, and
# has many divisors, so that halves, thirds and tenths of a machine still fill it exactly.
_PARTS = 2**12 * 3**3 * 5**3 * 7 * 11
# A profile of up to this many tasks forgets nothing. A longer one keeps about three stretches a task.
_REMEMBERED, _FEWEST_STRETCHES, _MOST_STRETCHES = 62, 64, 4096


def in_units(need: np.ndarray, capacity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as int32 in one unit. Where none is exact, needs are rounded up and capacities down.

    An unlimited capacity becomes 0, since a task is charged at most the capacity of its machine.
    """
    capacity = np.where(np.isinf(capacity), 0, capacity)
    largest = capacity.max()
    values = np.append(np.minimum(need, largest), capacity)
    upward = np.arange(len(values)) < len(need)
    for scale in *(10.0 ** np.arange(7)), _PARTS / (largest or 1):
        scaled = values * scale
        exact = np.abs(scaled - np.rint(scaled)) <= TOLERANCE / 4 * scaled
        if largest * scale < 2**53:
            rounded = np.where(exact, np.rint(scaled), np.where(upward, np.ceil(scaled), np.floor(scaled)))
            whole = rounded.astype(np.int64)
            whole //= np.gcd.reduce(whole) or 1
            if exact.all() and whole.max() < 2**31:
                break
    # A capacity too small for a unit must not pass for an unlimited one.
    whole = np.maximum(whole, values > 0).astype(np.int32)
    return whole[upward], whole[~upward]


class WordLayout(NamedTuple):
    """Where `r` resources lie in the `R` rows of a profile, which has `W` words for each stretch of time.

    A task draws on one row at each of `L` levels: its site's, its machine's and the pools'. Levels that
    divide the sites alike are one.

    Attributes:
        level: `[r]`, each resource's.
        unit: `[r, L, W]`, the bit at which its field begins, or 0 in other words.
        guard: `[L, W]`, the bit above each field. Subtracting too much clears it.
        rows: `[s, L]`, each site's.
        full: `[R, W]`, each row's capacities and guards.
        base: `[R]`, the index of its first stretch.
        mask: `[R]`, one less than its room, a power of two. A full row forgets its earliest stretches.
    """

    level: AnyArray
    unit: AnyArray
    guard: AnyArray
    rows: AnyArray
    full: AnyArray
    base: AnyArray
    mask: AnyArray


def layout_of(need: np.ndarray, capacity: np.ndarray, holder: np.ndarray) -> WordLayout:
    """For `[n, r]` needs and `[s, r]` capacities. Sites with the same `[s, r]` holder share a resource."""
    holders = [np.unique(column, return_inverse=True)[1] for column in holder.T]
    divisions, level = np.unique(holders, axis=0, return_inverse=True)
    level, counts = level.ravel(), divisions.max(axis=1) + 1
    unit = np.zeros((len(level), len(divisions), len(level)), np.uint32)
    guard, used = np.zeros_like(unit[0]), np.zeros(unit.shape[1:], int)
    for resource, own in enumerate(level):
        bits = int(capacity[:, resource].max()).bit_length() + 1
        word = np.argmax(used[own] + bits <= 32)
        unit[resource, own, word] = 1 << used[own, word]
        used[own, word] += bits
        guard[own, word] += 1 << used[own, word] - 1
    unit, guard = unit[..., used.any(axis=0)], guard[:, used.any(axis=0)]

    rows = divisions.T + counts.cumsum() - counts
    full = np.zeros((counts.sum(), guard.shape[1]), np.uint32)
    full[rows] = np.tensordot(capacity.astype(np.uint32), unit, 1) + guard
    users = np.array([need[:, level == own].any(axis=1).sum() for own in range(len(divisions))])
    wanted = np.where(users > _REMEMBERED, np.maximum(3 * users / counts, _FEWEST_STRETCHES), np.inf)
    wanted = np.minimum(np.minimum(wanted, 2 * users + 4), _MOST_STRETCHES)
    room = np.repeat(2 ** np.ceil(np.log2(wanted)), counts).astype(np.int32)
    base = (room.cumsum() - room).astype(np.int32)
    return WordLayout(level.astype(np.int32), unit, guard, rows.astype(np.int32), full, base, room - 1)
