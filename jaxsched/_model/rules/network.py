"""What edges and lags imply together, whatever the resources: heads, tails, and which task starts first.

Each task is two points in time, its start `2 t` and its finish `2 t + 1`. An arc says that its target lies
at least so long after its source.
"""

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.errors import ImpossibleError
from jaxsched._model.fields import labels_of
from jaxsched._model.records import Lags
from jaxsched._model.topology import build_topology

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

# Arcs are shortened by this share, so that rounding cannot make a cycle of length 0 a positive one.
_ROUNDING = 1e-12
# Up to this many tasks, longest paths between all pairs find the precedences that no single lag shows.
_MOST_PAIRWISE = 400
_MOST_SHOWN = 12


class Arcs(NamedTuple):
    """`[a]` arcs between points. One of the length `-inf` says nothing."""

    source: AnyArray
    target: AnyArray
    length: AnyArray


def arcs_of(lags: Lags) -> Arcs:
    """The least times, and then the greatest as arcs that lead back. It may be traced."""
    xp = namespace(lags)
    first, second = 2 * lags.before + lags.from_finish, 2 * lags.after + lags.to_finish
    return Arcs(*map(xp.concatenate, ([first, second], [second, first], [lags.least, -lags.most])))


class Network(NamedTuple):
    """Precedences are the edges, and then the pairs that lags put in order.

    Attributes:
        earlier: `[p]`; the task `later` starts at least `lead` after it, which is not negative.
        order: `[n]`, topological in the precedences.
        head: `[n]`, the earliest start; `tail` is the least time from the start to the end of all.
        cycle: `[n]`, equal for tasks that greatest lags tie to each other.
        rewinds: whether a lag can bind a task that is placed before the one that it follows.
    """

    earlier: np.ndarray
    later: np.ndarray
    lead: np.ndarray
    order: np.ndarray
    head: np.ndarray
    tail: np.ndarray
    cycle: np.ndarray
    rewinds: bool


def network_of(problem: "Problem", shortest: np.ndarray, longest: np.ndarray, release: np.ndarray) -> Network:
    """For the `[n]` times that tasks can take. Raises if lags and edges form a cycle that cannot hold."""
    tasks, (parent, child) = np.arange(len(shortest)), problem.edges.T
    if problem.lags is None:
        return Network(
            parent, child, shortest[parent], problem._topology.order, release, shortest, tasks, False
        )
    import networkx

    lags = Arcs(*(column[arcs_of(problem.lags).length > -np.inf] for column in arcs_of(problem.lags)))
    fixed = Arcs(2 * parent + 1, 2 * child, 0 * problem.data)
    own = Arcs(2 * tasks, 2 * tasks + 1, shortest), Arcs(2 * tasks + 1, 2 * tasks, -longest)
    arcs = Arcs(*map(np.concatenate, zip(lags, fixed, *own, strict=True)))
    points = np.column_stack([2 * problem._topology.order, 2 * problem._topology.order + 1]).ravel()
    # Adding 0 turns -0 into 0, which would else be printed as a start.
    head = _longest_paths(problem, arcs, points, np.repeat(release, 2))[::2] + 0.0
    tail = _longest_paths(problem, Arcs(arcs.target, arcs.source, arcs.length), points[::-1], 0 * points)[::2]

    source, target, length = map(np.concatenate, zip(fixed, lags, strict=True))
    earlier, later = source // 2, target // 2
    lead = length + source % 2 * shortest[earlier] - np.where(target % 2, longest[later], 0)
    cycle = tasks.copy()
    for members in networkx.strongly_connected_components(
        networkx.DiGraph(zip(earlier.tolist(), later.tolist(), strict=True))
    ):
        cycle[list(members)] = min(members)
    least = 4 * _ROUNDING * len(tasks) * np.abs(arcs.length).max(where=arcs.length > -np.inf, initial=0)
    kept = (np.arange(len(lead)) < len(parent)) | np.where(
        cycle[earlier] == cycle[later], lead > least, lead >= 0
    )
    rows = earlier[kept], later[kept], lead[kept]
    if not kept.all() and len(tasks) <= _MOST_PAIRWISE:
        rows = tuple(
            map(
                np.concatenate,
                zip(rows, _implied(len(tasks), earlier, later, lead, kept, least), strict=True),
            )
        )  # type: ignore[assignment]
    order = build_topology(np.column_stack(rows[:2]), len(tasks), 1, problem.task_names).order
    return Network(*rows, order, head, tail, cycle, not kept.all())


def _rounding(lengths: np.ndarray) -> float:
    """Sums of whole numbers are exact."""
    return _ROUNDING * bool((lengths != np.floor(lengths)).any())


def _longest_paths(problem: "Problem", arcs: Arcs, order: np.ndarray, earliest: np.ndarray) -> np.ndarray:
    """Each point's soonest time. Few rounds are needed if most arcs run along the `order` of the points."""
    import networkx

    graph: Any = networkx.DiGraph()
    graph.add_weighted_edges_from((-1, point, -earliest[point].item()) for point in order.tolist())
    # Of two arcs between the same points, the longer comes last and stays.
    kept = np.argsort(arcs.length)[np.count_nonzero(arcs.length == -np.inf) :]
    weight = _rounding(arcs.length) * np.abs(arcs.length[kept]) - arcs.length[kept]
    graph.add_weighted_edges_from(
        zip(arcs.source[kept].tolist(), arcs.target[kept].tolist(), weight.tolist(), strict=True)
    )
    try:
        lengths = networkx.single_source_bellman_ford_path_length(graph, -1)
    except networkx.NetworkXUnbounded:
        points = networkx.find_negative_cycle(graph, -1)
        over = -sum(graph.edges[pair]["weight"] for pair in itertools.pairwise(points))
        names = [labels_of(problem).task(task) for task in dict.fromkeys(point // 2 for point in points)]
        more = f" and {len(names) - _MOST_SHOWN} more" * (len(names) > _MOST_SHOWN)
        raise ImpossibleError(
            f"the lags between {', '.join(names[:_MOST_SHOWN])}{more} cannot all hold: they form a cycle "
            f"that is too long by {over:.6g}"
        ) from None
    return np.array([-lengths[point] for point in range(len(order))])


def _implied(
    tasks: int, earlier: np.ndarray, later: np.ndarray, lead: np.ndarray, known: np.ndarray, least: float
) -> tuple[np.ndarray, ...]:
    """The pairs whose longest path is positive, unless other such pairs or the `known` arcs say so too."""
    distance = np.full((tasks, tasks), -np.inf)
    np.maximum.at(distance, (earlier, later), lead)
    for via in range(tasks):
        np.maximum(distance, distance[:, via, None] + distance[via], out=distance)
    before = (distance > least).astype(np.float32)
    direct = (before > 0) & (before @ before == 0)
    direct[earlier[known], later[known]] = False
    return *direct.nonzero(), distance[direct] * (1 - _rounding(lead))
