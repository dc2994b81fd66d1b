"""The best way to spread a few long tasks over holders that each run one of them at a time."""

import numpy as np

from jaxsched._bounds.paths import Margin

# Every division of so many tasks is tried, on at most so many holders.
_TASKS, _MOST_HOLDERS = 8, 16
_MEMBERS = np.arange(2**_TASKS)[:, None] >> np.arange(_TASKS)[None] & 1 > 0
# Each set of tasks with each of its subsets.
_SETS, _SUBSETS = np.nonzero(
    np.arange(2**_TASKS)[:, None] | np.arange(2**_TASKS)[None] == np.arange(2**_TASKS)[:, None]
)
_FIRSTS = np.searchsorted(_SETS, np.arange(2**_TASKS))


def partition_bound(
    times: np.ndarray, heads: Margin, tails: Margin, holder: np.ndarray, exclusive: np.ndarray
) -> float:
    """A holder is busy from the least head of its tasks until their least tail, and likewise for any subset.

    Args:
        holder: `[m]`, each processor's.
        exclusive: `[n]`, the tasks of which no two can run on one holder at once.
    """
    fastest, holders = np.where(exclusive, times.min(axis=1), 0), np.unique(holder)
    tasks = np.argsort(-fastest)[:_TASKS]
    tasks = tasks[fastest[tasks] > 0]
    if len(holders) > _MOST_HOLDERS or len(tasks) < 2:
        return 0.0
    best = np.append(0, np.full(2**_TASKS - 1, np.inf))
    members, tables = (
        _MEMBERS[:, : len(tasks)],
        [np.broadcast_to(one, times.shape)[tasks] for one in (times, heads.always, tails.always)],
    )
    for own in holders:
        time, head, tail = (table[:, holder == own].min(axis=1) for table in tables)
        busy = np.where(members, time, 0).sum(axis=1) + sum(
            np.where(members, one, np.inf).min(axis=1) for one in (head, tail)
        )
        busy = np.maximum.reduceat(np.where(members.any(axis=1), busy, 0)[_SUBSETS], _FIRSTS)
        best = np.minimum.reduceat(np.maximum(busy[_SUBSETS], best[_SETS ^ _SUBSETS]), _FIRSTS)
    return float(best[-1])
