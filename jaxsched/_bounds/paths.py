"""Heads and tails: the time that must pass before each task, and after it, in any schedule."""

from typing import NamedTuple

import numpy as np

from jaxsched._core import library
from jaxsched._model.by_site import possible_times
from jaxsched._model.problem import Problem
from jaxsched._model.rules.plain import relaxed
from jaxsched._timing.handover import Waits
from jaxsched._timing.replay import longest_paths

# Beyond this, the tables by processor would take more than some tenths of a second, and plain paths stand in.
_MOST_EDGE_CELLS = 2**22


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
    """`[e]` edges without repeats, in the direction of travel."""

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
    backward = _Edges(forward.target, forward.source, forward.data)
    order = problem._topology.order
    links = _best_links(problem)
    alike = not any(np.ptp(values, axis=-1).any() for values in (earliest, links)) and _equal_columns(times)
    # Among equal processors, one and "another" say it all.
    columns = slice(2) if alike else slice(None)
    if len(forward.data) * len(times[0, columns]) > _MOST_EDGE_CELLS:
        fastest = times.min(axis=1)
        head = np.maximum(earliest, _longest_paths(forward, order, fastest, earliest.min(axis=1))[:, None])
        tail = _longest_paths(backward, order[::-1], fastest, nothing[:, 0])[:, None]
        return Margin(head, head), Margin(tail, tail)

    side_by_side = bool(problem._sites)
    times, earliest, links = times[:, columns], earliest[:, columns], links[..., columns]
    heads = _by_processor(forward, order, times, earliest, links[0], side_by_side)
    tails = _by_processor(backward, order[::-1], times, nothing, links[1], side_by_side)
    if alike:
        return Margin(*(table[:, :1] for table in heads)), Margin(*(table[:, :1] for table in tails))
    return heads, tails


def _equal_columns(times: np.ndarray) -> bool:
    return bool((times == times[:, :1]).all())


def _merged_edges(problem: Problem) -> _Edges:
    """Of repeated edges only the one with most data counts; a parent must not be queued twice."""
    source, target = problem.edges.T
    pair = target * np.int64(len(problem.times)) + source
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
    edges: _Edges,
    order: np.ndarray,
    times: np.ndarray,
    earliest: np.ndarray,
    links: np.ndarray,
    side_by_side: bool,
) -> Margin:
    """Heads, given `[2, m]` of `_best_links`. With `side_by_side`, a processor may run many tasks at once."""
    margin = Margin(np.array(np.broadcast_to(earliest, times.shape), float, order="C"), np.empty(times.shape))
    library.call(
        "heads",
        **edges._asdict(),
        **margin._asdict(),
        order=order,
        times=times,
        latency=np.where(links[0] == np.finfo(float).max, np.inf, links[0]),
        slowness=links[1],
        side_by_side=side_by_side,
    )
    return margin


def soonest_finishes(problem: Problem) -> np.ndarray:
    """`[n]`, a time before which each task cannot end. The problem may have rules."""
    plain = relaxed(problem)
    return (heads_and_tails(plain)[0].always + plain.times).min(axis=1)
