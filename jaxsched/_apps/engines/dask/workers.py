"""How Dask's workers run a plan. They never wait for a task: a free thread takes the first that is ready."""

import heapq
from collections.abc import Sequence

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE
from jaxsched._model.schedule import Schedule

# A worker hears of a child only through the scheduler. By then it has begun another task, if it has one.
_ROUND_TRIP_SECONDS = 0.004
# In each of some trial runs, a task is late by up to these seconds and this share of its time.
_TRIALS, _LATE_SECONDS, _LATE_SHARE = 4, 0.02, 0.02
_ENDS, _ARRIVES = 0, 1


class Workers:
    """For a problem whose machines are the workers, with one bandwidth between them."""

    def __init__(self, problem: Problem) -> None:
        machine, tasks = problem.machine, len(problem.times)
        self._machine = machine
        first = np.unique(machine, return_index=True)[1]
        self._threads = [np.flatnonzero(machine == worker).tolist() for worker in range(len(first))]
        self._times, self._release = problem.times[:, first].tolist(), problem.release[:, first].tolist()
        self._children: list[list[tuple[int, float]]] = [[] for _ in range(tasks)]
        for (parent, child), delay in zip(
            problem.edges.tolist(), (problem.data / problem.bandwidth.min()).tolist(), strict=True
        ):
            self._children[parent].append((child, delay))
        self._parents = np.bincount(problem.edges[:, 1], minlength=tasks).tolist()
        self._needs = [
            {name: need[task] for name, need in problem.needs.items() if need[task]} for task in range(tasks)
        ]
        self._capacity = [
            {name: has[worker] * (1 + TOLERANCE) for name, has in problem.capacity.items()}
            for worker in range(len(first))
        ]
        allowed = np.isfinite(problem.times[:, first])
        for name, need in problem.needs.items():
            allowed &= need[:, None] <= problem.capacity[name] * (1 + TOLERANCE)
        self._choices = [np.flatnonzero(row).tolist() for row in allowed]
        late = _LATE_SECONDS + _LATE_SHARE * problem.times.min(axis=1)
        self._trials = (late * np.random.default_rng(0).random((_TRIALS, tasks))).tolist()

    def following(self, plan: Schedule) -> Schedule:
        """The schedule that comes of giving the workers this plan."""
        return self._run(plan, [0.0] * len(plan.order))

    def likely_makespan(self, plan: Schedule) -> float:
        """The mean with tasks a little late. A worker that is free a moment too soon takes the wrong task."""
        return float(np.mean([self._run(plan, delays).makespan for delays in self._trials]))

    def _run(self, plan: Schedule, delays: Sequence[float]) -> Schedule:
        """Of two ready tasks, that of the earlier planned start is first. Tasks run late by `[n]` delays."""
        # A task of time 0 holds nothing in our model, but to Dask it does.
        given = zip(self._machine[plan.processor].tolist(), self._choices, strict=True)
        worker_of = [own if own in others else others[0] for own, others in given]
        tasks, turn = len(worker_of), plan.start.tolist()
        waiting, arrival = (
            self._parents.copy(),
            [own[at] for own, at in zip(self._release, worker_of, strict=True)],
        )
        events = sorted((arrival[task], _ARRIVES, task) for task in range(tasks) if not waiting[task])
        idle, free = [own[::-1] for own in self._threads], [own.copy() for own in self._capacity]
        ready: list[list[tuple[float, int]]] = [[] for _ in idle]
        thread, start, finish, order, touched = [0] * tasks, [0.0] * tasks, [0.0] * tasks, [], set()

        def end(task: int, worker: int, now: float) -> None:
            idle[worker].append(thread[task])
            for name, need in self._needs[task].items():
                free[worker][name] += need
            for child, delay in self._children[task]:
                arrives = now + _ROUND_TRIP_SECONDS + delay * (worker_of[child] != worker)
                arrival[child], waiting[child] = max(arrival[child], arrives), waiting[child] - 1
                if not waiting[child]:
                    heapq.heappush(events, (arrival[child], _ARRIVES, child))

        def fill(worker: int, now: float) -> None:
            passed = []
            while idle[worker] and ready[worker]:
                task = (entry := heapq.heappop(ready[worker]))[1]
                if (needs := self._needs[task]) and any(needs[name] > free[worker][name] for name in needs):
                    passed.append(entry)
                    continue
                for name, need in needs.items():
                    free[worker][name] -= need
                thread[task], start[task], finish[task] = (
                    idle[worker].pop(),
                    now,
                    now + self._times[task][worker] + delays[task],
                )
                order.append(task)
                heapq.heappush(events, (finish[task], _ENDS, task))
            for entry in passed:
                heapq.heappush(ready[worker], entry)

        while events:
            now, kind, task = heapq.heappop(events)
            touched.add(worker := worker_of[task])
            if kind == _ENDS:
                end(task, worker, now)
            else:
                heapq.heappush(ready[worker], (turn[task], task))
            while touched and not (events and events[0][0] == now):
                fill(touched.pop(), now)
        times = np.array([start, finish])
        return Schedule(
            np.array(thread, np.int32), times[0], times[1], np.array(order, np.int32), times.max()
        )
