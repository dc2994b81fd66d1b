"""Which task gets a processor and resources next: the next in the plan's order, or the first ready one."""

import collections
import heapq
from collections.abc import Iterable, Iterator

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._timing.handover import drawn
from jaxsched._timing.plan import Plan

# A holder, and how much of it.
Draws = list[tuple[int, int]]


class Holdings:
    """What each task holds. A holder is one resource of a site, a machine or the pools, or else a processor.

    Attributes:
        draws: for each task, and then for each that was running when the problem began.
        free: by holder.
    """

    def __init__(self, problem: Problem, processor: np.ndarray, holds: np.ndarray, named: bool) -> None:
        """`holds` is `[n]`. If cores are not `named`, any of a site's will do."""
        sites, exclusive = problem._sites, holds
        self.free: dict[int, int] = {}
        self.draws: list[Draws] = [[] for _ in processor]
        if sites:
            processor = np.append(processor, sites.running.processor)
            need = np.vstack([sites.need * holds[:, None], sites.running.need])
            row, capacity, amount = drawn(sites, processor, need)
            holder = len(problem.machine) + row * need.shape[1] + np.arange(need.shape[1])
            self.free = dict(zip(holder.ravel().tolist(), capacity.ravel().tolist(), strict=True))
            rows = zip(holder.tolist(), amount.tolist(), strict=True)
            self.draws = [[draw for draw in zip(*own, strict=True) if draw[1]] for own in rows]
            exclusive = np.append(holds & (problem.cores > 0), sites.running.until > 0) & (
                named and sites.merged
            )
        for task, own in zip(np.flatnonzero(exclusive).tolist(), processor[exclusive].tolist(), strict=True):
            self.draws[task].append((own, 1))
            self.free[own] = 1

    def change(self, task: int, sign: int) -> None:
        for holder, amount in self.draws[task]:
            self.free[holder] += sign * amount


class InOrder:
    """Each holder serves its tasks in the plan's order, and keeps their shares until they are ready."""

    def __init__(self, holdings: Holdings, order: Iterable[int]) -> None:
        self._holdings, self._missing = holdings, [len(own) + 1 for own in holdings.draws]
        self._queues: dict[int, collections.deque[tuple[int, int]]] = collections.defaultdict(
            collections.deque
        )
        for task in order:
            for holder, amount in holdings.draws[task]:
                self._queues[holder].append((task, amount))
        self._touched, self._ready = list(self._queues), []  # type: ignore[var-annotated]

    def arrive(self, task: int) -> None:
        self._missing[task] -= 1
        if not self._missing[task]:
            self._ready.append(task)

    def end(self, task: int) -> None:
        self._holdings.change(task, 1)
        self._touched += [holder for holder, _ in self._holdings.draws[task]]

    def starting(self) -> Iterator[int]:
        free = self._holdings.free
        while self._touched:
            queue = self._queues[holder := self._touched.pop()]
            while queue and queue[0][1] <= free[holder]:
                task, amount = queue.popleft()
                free[holder] -= amount
                self.arrive(task)
        while self._ready:
            yield self._ready.pop()


class FirstReady:
    """Of a site's tasks that are ready, the first in the plan's order starts as soon as it fits."""

    def __init__(self, holdings: Holdings, plan: Plan) -> None:
        self._holdings, self._site, self._turn = (
            holdings,
            plan.processor.tolist(),
            np.argsort(plan.order).tolist(),
        )
        self._ready: dict[int, list[tuple[int, int]]] = {}

    def arrive(self, task: int) -> None:
        site = self._site[task] if self._holdings.draws[task] else -1
        heapq.heappush(self._ready.setdefault(site, []), (self._turn[task], task))

    def end(self, task: int) -> None:
        self._holdings.change(task, 1)

    def starting(self) -> Iterator[int]:
        draws, free = self._holdings.draws, self._holdings.free
        for site, ready in list(self._ready.items()):
            while ready and all(amount <= free[holder] for holder, amount in draws[ready[0][1]]):
                self._holdings.change(task := heapq.heappop(ready)[1], -1)
                yield task
            if not ready:
                del self._ready[site]
