"""Where links are missing: an assignment that uses none of them, or the proof that there is none."""

import functools
from collections.abc import Iterator

import numpy as np

from jaxsched._model.by_site import possible_times
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.problem import Problem, labels_of

# The question is NP-complete, so the search for an answer gives up after this many dead ends.
_DEAD_ENDS = 5000


def linked_assignment(problem: Problem) -> np.ndarray | None:
    """`[n]` processors under which every edge has a link, or `None` if none was found.

    It backtracks, and after each choice prunes processors along the edges.

    Raises:
        NoScheduleError: if there is none.
    """
    linked = _linked(problem)
    domains = _Domains(problem, linked)
    order = problem._topology.order.tolist()
    if (stuck := domains.prune(list(order))) is not None:
        raise _impossible(
            f"no processor that can run {labels_of(problem).task(stuck)} has the links it needs"
        )
    # Well-connected processors leave the most room; among equals, the faster come first.
    connections = np.broadcast_to(linked.sum(axis=0) + linked.sum(axis=1), problem.times.shape)
    liking = np.lexsort((problem.times, -connections))

    def options(task: int) -> tuple[int, int, Iterator[int]]:
        return (
            task,
            len(domains.trail),
            iter([p for p in liking[task].tolist() if domains.sets[task] >> p & 1]),
        )

    path, dead_ends = [options(order[0])], 0
    while path and dead_ends < _DEAD_ENDS:
        task, mark, untried = path[-1]
        domains.undo(mark)
        processor = next(untried, None)
        if processor is None:
            path.pop()
        elif not domains.fix(task, processor):
            dead_ends += 1
        elif len(path) == len(order):
            return np.array([chosen.bit_length() - 1 for chosen in domains.sets], np.int32)
        else:
            path.append(options(order[len(path)]))
    if not path:
        raise _impossible("every assignment sends some edge over a missing link")
    return None


def linked_cells(problem: Problem) -> np.ndarray | None:
    """`[n, m]`, the processors from which each task can reach its parents and children.

    It is `None` if no link is missing, or if some task can reach them from nowhere.
    """
    if not len(problem.edges) or (linked := _linked(problem)).all():
        return None
    domains, size = _Domains(problem, linked), len(linked) // 8 + 1
    if domains.prune(problem._topology.order.tolist()) is not None:
        return None
    packed = np.frombuffer(b"".join(one.to_bytes(size, "little") for one in domains.sets), np.uint8)
    return np.unpackbits(packed.reshape(-1, size), axis=1, count=len(linked), bitorder="little") > 0


def _linked(problem: Problem) -> np.ndarray:
    return (problem.bandwidth != 0) | np.eye(len(problem.available), dtype=bool)


def _impossible(cause: str) -> NoScheduleError:
    return NoScheduleError(f"no feasible schedule was found, and one is impossible: {cause}", impossible=True)


def _bit_sets(table: np.ndarray) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(table, axis=1, bitorder="little")]


class _Domains:
    """The processors left to each task, as bit sets, with a trail by which changes are undone."""

    def __init__(self, problem: Problem, linked: np.ndarray) -> None:
        self.sets = _bit_sets(np.isfinite(possible_times(problem)))
        self.trail: list[tuple[int, int]] = []
        self._neighbours: list[list[tuple[int, int]]] = [[] for _ in self.sets]
        for parent, child in problem.edges.tolist():
            self._neighbours[parent].append((child, 0))
            self._neighbours[child].append((parent, 1))
        links = _bit_sets(linked), _bit_sets(linked.T)

        @functools.cache
        def reach(processors: int, direction: int) -> int:
            rows = (row for p, row in enumerate(links[direction]) if processors >> p & 1)
            return functools.reduce(int.__or__, rows, 0)

        self._reach = reach

    def fix(self, task: int, processor: int) -> bool:
        """Leaves the task one processor, and says whether every task still has some."""
        self.trail.append((task, self.sets[task]))
        self.sets[task] = 1 << processor
        return self.prune([task]) is None

    def prune(self, changed: list[int]) -> int | None:
        """Spreads the changes along the edges. Returns a task that is left with no processor, if any is."""
        while changed:
            task = changed.pop()
            for other, direction in self._neighbours[task]:
                left = self.sets[other] & self._reach(self.sets[task], direction)
                if not left:
                    return other
                if left != self.sets[other]:
                    self.trail.append((other, self.sets[other]))
                    self.sets[other] = left
                    changed.append(other)
        return None

    def undo(self, mark: int) -> None:
        while len(self.trail) > mark:
            task, self.sets[task] = self.trail.pop()
