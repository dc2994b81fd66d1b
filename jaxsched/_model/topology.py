"""The indices derived from a problem's edges."""

import dataclasses
import heapq
from collections.abc import Sequence

import jax
import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._model.errors import InputError


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Topology:
    """Indices only, so that new numbers cannot outdate it. Padding comes last on every axis.

    Attributes:
        order: `[n]`, a topological order; the identity where that is one.
        offsets: `[2, n + 1]`. Row 0 is for the edges into a task, row 1 for those out of it.
        edge_index: `[2, e]`. Task `t` has the edges `edge_index[d, offsets[d, t]:offsets[d, t + 1]]`.
        tasks: how many of the `n` tasks are real; likewise `processors` and `edges`.
    """

    order: AnyArray
    offsets: AnyArray
    edge_index: AnyArray
    tasks: AnyArray
    processors: AnyArray
    edges: AnyArray


def build_topology(edges: np.ndarray, tasks: int, processors: int, names: Sequence[str] | None) -> Topology:
    """Indexes `[e, 2]` edges, and raises if they form a cycle."""
    owners = edges.T[::-1]
    edge_index = np.argsort(owners, axis=1, kind="stable").astype(np.int32)
    offsets = np.zeros((2, tasks + 1), np.int32)
    offsets[:, 1:] = [np.bincount(row, minlength=tasks).cumsum() for row in owners]

    counts = np.int32(tasks), np.int32(processors), np.int32(len(edges))
    if (edges[:, 0] < edges[:, 1]).all():
        return Topology(np.arange(tasks, dtype=np.int32), offsets, edge_index, *counts)

    children, first_child = edges[edge_index[1], 1].tolist(), offsets[1].tolist()
    waiting = np.diff(offsets[0]).tolist()
    ready = [task for task in range(tasks) if not waiting[task]]
    order = []
    while ready:
        task = heapq.heappop(ready)
        order.append(task)
        for child in children[first_child[task] : first_child[task + 1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    if len(order) < tasks:
        labels = [repr(names[task]) if names else str(task) for task in _cycle(edges, waiting)]
        shown = labels if len(labels) <= 20 else [*labels[:19], f"({len(labels) - 19} more)"]
        raise InputError(f"the tasks form a cycle: {' -> '.join([*shown, labels[0]])}")
    return Topology(np.array(order, np.int32), offsets, edge_index, *counts)


def parents_first(edges: np.ndarray, order: np.ndarray) -> np.ndarray:
    """This `[n]` order, but with a task held back until its parents have come."""
    return order[build_topology(np.argsort(order)[edges], len(order), 1, None).order]


def _cycle(edges: np.ndarray, waiting: list[int]) -> list[int]:
    """One cycle among the tasks that still wait: each of them has a parent that waits too."""
    parent = {child: source for source, child in edges.tolist() if waiting[source]}
    visited: dict[int, int] = {}
    task = min(parent)
    while task not in visited:
        visited[task] = len(visited)
        task = parent[task]
    return [task, *reversed(list(visited)[visited[task] + 1 :])]
