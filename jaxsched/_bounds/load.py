"""A lower bound on the makespan where each task has a processor to itself, in float64 NumPy."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxsched._bounds.partition import partition_bound
from jaxsched._bounds.paths import Margin, heads_and_tails
from jaxsched._bounds.prices import prices_for
from jaxsched._model.problem import Problem

_THRESHOLDS = 48
# Of the sets of processors to which tasks are confined, this many of the most loaded are tried.
_CONFINING_SETS = 64


def bound_at_prices(problem: Problem, prices: np.ndarray | None) -> float:
    """`lower_bound` of an unpadded problem. Any `[m]` prices above 0 will do; `None` finds them."""
    times = problem.times
    heads, tails = heads_and_tails(problem)
    fastest, path = times.min(axis=1), longest_path(times, heads, tails)
    if math.isinf(path):
        return path
    head, tail = least_margin(heads.always, times), least_margin(tails.always, times)
    idle = _idle(heads, times) + _idle(tails, times)
    prices = prices_for(times, idle) if prices is None else prices
    work = (times * prices).min(axis=1)
    bounds = [path, _crowding(fastest, head, tail, times.shape[1])]
    if work.any():
        bounds += [
            _water_level(work.sum(), prices, idle),
            _first_and_last(
                work, prices, least_margin(heads.outermost, times), least_margin(tails.outermost, times)
            ),
            inner_load(work, prices, Ends.of(head, tail), problem.available),
        ]
    bounds += _confined_loads(problem, fastest, head, tail)
    bounds.append(partition_bound(times, heads, tails, np.arange(times.shape[1]), fastest > 0))
    return rounded(problem, max(bounds))


def longest_path(times: np.ndarray, heads: Margin, tails: Margin) -> float:
    margin = heads.always + tails.always
    return float(
        (margin[:, 0] + times.min(axis=1) if margin.shape[1] == 1 else (margin + times).min(axis=1)).max()
    )


def rounded(problem: Problem, bound: float) -> float:
    """The bound less its rounding errors, and then up to a whole number if the optimum is one."""
    # Our sums and a schedule's are rounded in different orders.
    bound = float(bound) * (1 - 2 * sum(problem.times.shape) * np.finfo(float).eps.item())
    return float(math.ceil(bound)) if _is_whole(problem) else bound


def least_margin(margin: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`[n]`, each task's least margin on a processor that can run it."""
    return margin[:, 0] if margin.shape[1] == 1 else margin.min(axis=1, where=times < np.inf, initial=np.inf)


def _idle(margin: Margin, times: np.ndarray) -> np.ndarray:
    """`[m]`, the time that each processor is idle at this end of a schedule, if it is used at all."""
    outermost = np.broadcast_to(margin.outermost, times.shape)
    if not margin.outermost.any():
        return outermost[0]
    # 1e30 stands for "never", and unlike `inf` can be multiplied by a price of 0.
    return outermost.min(axis=0, where=(times > 0) & (times < np.inf), initial=1e30)


def _water_level(work: float, prices: np.ndarray, idle: np.ndarray) -> float:
    """The time by which processors with `[m]` prices, each after its `[m]` idle time, have earned `work`."""
    order = np.argsort(idle)
    return ((work + (prices * idle)[order].cumsum()) / prices[order].cumsum()).min()


def _crowding(fastest: np.ndarray, head: np.ndarray, tail: np.ndarray, processors: int) -> float:
    """Of the `k * m + 1` longest tasks, some processor runs `k + 1`."""
    order = np.argsort(-fastest)
    last = np.arange(0, len(order), processors)
    # Summed from the short end, so that a difference of two sums is as exact as the larger of them.
    rest = np.append(fastest[order][::-1].cumsum()[::-1], 0)
    shared = rest[last - last // processors] - rest[last + 1]
    margins = np.minimum.accumulate(head[order]) + np.minimum.accumulate(tail[order])
    return (shared + margins[last]).max()


def _first_and_last(work: np.ndarray, prices: np.ndarray, first: np.ndarray, last: np.ndarray) -> float:
    """Each processor in use waits for a first task of its own, and ends early for a last one.

    At best the dearest processors are used, and get the tasks with the least margins.
    """
    used = min(len(work), len(prices))
    dearest = np.sort(prices)[::-1][:used]
    idle = np.sort(first)[:used] + np.sort(last)[:used]
    return ((work.sum() + (dearest * idle).cumsum()) / dearest.cumsum()).min()


def _confined_loads(
    problem: Problem, fastest: np.ndarray, head: np.ndarray, tail: np.ndarray
) -> Iterator[float]:
    """The load of the tasks that can run only on some set of processors, as in a job shop.

    For one processor and up to 96 tasks, the inner load is the makespan of Jackson's preemptive schedule.
    """
    allowed = np.isfinite(problem.times)
    tasks = np.flatnonzero((fastest > 0) & ~allowed.all(axis=1))
    if not len(tasks):
        return
    sets, first, own = np.unique(
        np.packbits(allowed[tasks], axis=1), axis=0, return_index=True, return_inverse=True
    )
    members, own = allowed[tasks[first]], own.ravel()
    load = np.bincount(own, fastest[tasks]) / members.sum(axis=1)
    for chosen in np.argsort(-load)[:_CONFINING_SETS]:
        inside = tasks[~(sets & ~sets[chosen]).any(axis=1)[own]]
        available = problem.available[members[chosen]]
        work, prices, margins = fastest[inside], np.ones(len(available)), (head[inside], tail[inside])
        yield inner_load(work, prices, Ends.of(*margins), available)
        yield _first_and_last(work, prices, *margins)


class Ends(NamedTuple):
    """Some of the tasks' heads and tails, rising, and the `[n]` cell of each task in the table of the two."""

    heads: np.ndarray
    tails: np.ndarray
    cell: np.ndarray

    @classmethod
    def of(cls, head: np.ndarray, tail: np.ndarray) -> "Ends":
        heads, tails = _thresholds(head), _thresholds(tail)
        row, column = heads.searchsorted(head, "right") - 1, tails.searchsorted(tail, "right") - 1
        return cls(heads, tails, row * len(tails) + column)


def inner_load(work: np.ndarray, prices: np.ndarray, ends: Ends, available: np.ndarray) -> float:
    """The tasks with a head of at least `h` and a tail of at least `q` fit between `h` and `makespan - q`."""
    heads, tails, cell = ends
    inside = np.bincount(cell, work, len(heads) * len(tails)).reshape(len(heads), len(tails))
    inside = inside[::-1, ::-1].cumsum(axis=0).cumsum(axis=1)[::-1, ::-1]

    # What all processors can have earned by a time is linear between the times at which they join in.
    order = np.argsort(available)
    joins, rate = available[order], prices[order].cumsum()
    earned = np.append(0, (np.diff(joins) * rate[:-1]).cumsum())
    piece = joins.searchsorted(heads, "right") - 1
    needed = inside + (earned[piece] + (heads - joins[piece]) * rate[piece])[:, None]
    piece = earned.searchsorted(needed, "right") - 1
    return (joins[piece] + (needed - earned[piece]) / rate[piece] + tails).max(where=inside > 0, initial=0)


def _thresholds(margin: np.ndarray) -> np.ndarray:
    """The distinct margins; of many, the least, those after the widest gaps, and some at even ranks."""
    values = np.unique(margin)
    if len(values) <= 2 * _THRESHOLDS:
        return values
    after_gaps = 1 + np.argpartition(np.diff(values), -_THRESHOLDS)[-_THRESHOLDS:]
    return values[np.union1d(after_gaps, np.arange(0, len(values), len(values) // _THRESHOLDS))]


def _is_whole(problem: Problem) -> bool:
    """Whether all times and delays are whole, so that the optimum is. Many bandwidths count as a no."""

    def whole(*arrays: np.ndarray) -> bool:
        return all((values == np.floor(values)).all() for values in arrays)

    if not whole(problem.times[0], problem.times, problem.release, problem.available):
        return False
    linked = (problem.bandwidth > 0) & ~np.eye(len(problem.available), dtype=bool)
    bandwidths = np.unique(problem.bandwidth[linked])
    return not len(problem.data) or (
        len(bandwidths) <= 16 and whole(problem.latency[linked], problem.data[:, None] / bandwidths)
    )
