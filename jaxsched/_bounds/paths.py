"""Heads and tails: the time that must pass before each task, and after it, in any schedule."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from jaxsched._model.by_site import possible_times
from jaxsched._model.problem import Problem
from jaxsched._timing.handover import Waits
from jaxsched._timing.replay import longest_paths

# Beyond these, a table by processor would take more than a second or so, and plain paths stand in.
_MOST_LEVELS = 3000
_MOST_EDGE_CELLS = 2**22
# In a level with fewer cells than this, padding all tasks to one degree is faster than more NumPy calls.
_SMALL_LEVEL = 2048


class Margin(NamedTuple):
    """Lower bounds on the time before a task, or after it. Each is `[n, m]`, or `[n, 1]` for all processors.

    Attributes:
        always: if the task runs on that processor.
        outermost: if it is also the first to occupy the processor (for tails, the last), so that its
            neighbours in the graph run elsewhere.
    """

    always: np.ndarray
    outermost: np.ndarray


class _Edges(NamedTuple):
    """`[e]` edges without repeats, in the direction of travel, each after all edges into its source."""

    source: np.ndarray
    target: np.ndarray
    data: np.ndarray


def heads_and_tails(problem: Problem) -> tuple[Margin, Margin]:
    """The margins of an unpadded NumPy problem. They are `inf` where missing links rule a processor out."""
    times = possible_times(problem)
    tasks = len(times)
    available = problem.available if np.ptp(problem.available) else problem.available[:1]
    earliest = np.maximum(problem.release.reshape(tasks, -1), available[None])
    nothing = np.zeros((tasks, 1))
    if not len(problem.edges):
        return Margin(earliest, earliest), Margin(nothing, nothing)

    forward = _merged_edges(problem)
    backward = _Edges(forward.target[::-1], forward.source[::-1], forward.data[::-1])
    order = problem._topology.order
    level = _longest_paths(forward, order, np.ones(tasks), np.zeros(tasks)).astype(int)
    links = _best_links(problem)
    alike = not any(np.ptp(values, axis=-1).any() for values in (earliest, links)) and _equal_columns(times)
    # Among equal processors, one and "another" say it all.
    columns = slice(2) if alike else slice(None)
    if level.max() > _MOST_LEVELS or len(forward.data) * len(times[0, columns]) > _MOST_EDGE_CELLS:
        fastest = times.min(axis=1)
        head = np.maximum(earliest, _longest_paths(forward, order, fastest, earliest.min(axis=1))[:, None])
        tail = _longest_paths(backward, order[::-1], fastest, nothing[:, 0])[:, None]
        return Margin(head, head), Margin(tail, tail)

    join = _join_side_by_side if problem._sites else _join
    heads = _by_processor(
        join, forward, level, times[:, columns], earliest[:, columns], *links[0, :, columns]
    )
    tails = _by_processor(
        join, backward, level.max() - level, times[:, columns], nothing, *links[1, :, columns]
    )
    if alike:
        return Margin(*(table[:, :1] for table in heads)), Margin(*(table[:, :1] for table in tails))
    return heads, tails


def _equal_columns(times: np.ndarray) -> bool:
    return bool((times == times[:, :1]).all())


def _merged_edges(problem: Problem) -> _Edges:
    """Of repeated edges only the one with most data counts; a parent must not be queued twice."""
    position = np.argsort(problem._topology.order)
    source, target = problem.edges.T
    pair = position[target] * len(position) + source
    order = np.lexsort((-problem.data, pair))
    kept = order[np.diff(pair[order], prepend=-1) > 0]
    return _Edges(source[kept], target[kept], problem.data[kept])


def _longest_paths(edges: _Edges, order: np.ndarray, times: np.ndarray, earliest: np.ndarray) -> np.ndarray:
    """`[n]` starts, if task `t` takes `times[t]` and nothing else delays it."""
    return longest_paths(Waits(*edges[:2], 0 * edges.data, edges.data >= 0), order, times, earliest)


def _best_links(problem: Problem) -> np.ndarray:
    """`[2, 2, m]`: into each processor and out of it, the least latency and the least time a unit of data.

    Without any link, the latency is the largest float, so that comparing processors gives no NaN.
    """
    linked = (problem.bandwidth > 0) & ~np.eye(len(problem.available), dtype=bool)
    best = []
    for axis in 0, 1:
        bandwidth = problem.bandwidth.max(axis, where=linked, initial=0)
        latency = problem.latency.min(axis, where=linked, initial=np.finfo(float).max)
        best.append([latency, 1 / np.where(bandwidth > 0, bandwidth, np.inf)])
    return np.array(best)


def _by_processor(
    join: Callable[..., np.ndarray],
    edges: _Edges,
    level: np.ndarray,
    times: np.ndarray,
    earliest: np.ndarray,
    latency: np.ndarray,
    slowness: np.ndarray,
) -> Margin:
    """Heads, a level of tasks at a time. An input is made on the same processor, or sent by the best link."""
    tasks, processors = times.shape
    latency = np.where(latency == np.finfo(float).max, np.inf, latency)
    # One more task, which ends before all time, is the source of the padding edge.
    start = np.vstack([np.broadcast_to(earliest, times.shape), np.full(processors, np.inf)])
    times = np.vstack([times, np.zeros(processors)])
    finish = start + times
    elsewhere = _least_of_others(finish)
    outermost = start.copy()
    sources, data = np.pad(edges.source, (0, 1), constant_values=tasks), np.pad(edges.data, (0, 1))

    for group, inputs in _groups(edges.target, level, processors):
        parents, real = sources[inputs], (inputs < len(edges.data))[..., None]
        remote = np.where(real, elsewhere[parents] + latency + data[inputs, None] * slowness, 0)
        start[group] = np.maximum(start[group], join(remote, start[parents], times[parents]))
        # A parent that takes no time occupies nothing, and so may be local even to the first task.
        outermost[group] = np.maximum(start[group], np.where(times[parents] > 0, remote, 0).max(axis=0))
        elsewhere[group] = _least_of_others(start[group] + times[group])
    return Margin(start[:tasks], outermost[:tasks])


def _join(remote: np.ndarray, start: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The soonest that all inputs can be on a processor, given `[parents, tasks, m]` arrays.

    The parents whose inputs would come too late from elsewhere must run there, one after another.
    They are the first few in order of falling remote arrival, so every such split is tried.
    """
    if len(remote) == 1:
        return np.minimum(remote[0], start[0] + times[0])
    cells = remote[0].size
    order = np.argsort(-remote, axis=0) * cells + np.arange(cells).reshape(remote[0].shape)
    remote, start, times = remote.take(order), start.take(order), times.take(order)
    queued = np.minimum.accumulate(start) + times.cumsum(axis=0)
    local = np.maximum.accumulate(np.maximum(queued, start + times))
    local[:-1] = np.maximum(local[:-1], remote[1:])
    return np.minimum(remote[0], local.min(axis=0))


def _join_side_by_side(remote: np.ndarray, start: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Likewise where a processor may run many tasks at once."""
    return np.minimum(remote, start + times).max(axis=0)


def _least_of_others(finish: np.ndarray) -> np.ndarray:
    """For each cell of `[tasks, m]`, the least of the other cells in its row."""
    if finish.shape[1] == 1:
        return np.full_like(finish, np.inf)
    least = np.partition(finish, 1, axis=1)
    return np.where(finish == least[:, :1], least[:, 1:2], least[:, :1])


def _groups(
    target: np.ndarray, level: np.ndarray, processors: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Tasks of one level and similar degree, with `[degree, tasks]` edges into them; `e` is padding."""
    degree = np.bincount(target, minlength=len(level))
    first, by_target = degree.cumsum() - degree, np.append(np.argsort(target, kind="stable"), len(target))
    largest = np.zeros(level.max() + 1, int)
    np.maximum.at(largest, level, degree)
    small = np.bincount(level, minlength=len(largest)) * largest * processors < _SMALL_LEVEL
    kind = np.where(small[level], 0, np.frexp(degree - 1)[1])
    tasks = np.flatnonzero(degree)
    key = 64 * level[tasks] + kind[tasks]
    order = np.argsort(key)
    for group in np.split(tasks[order], np.flatnonzero(np.diff(key[order])) + 1):
        rank = np.arange(degree[group].max())[:, None]
        yield group, by_target[np.where(rank < degree[group], first[group] + rank, -1)]
