"""HEFT in NumPy and plain Python. It is slow for each task, but compiles nothing."""

import math

import numpy as np

from jaxsched._model.by_site import by_site, possible_times
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.cores import with_cores
from jaxsched._timing.handover import Waits, drawn
from jaxsched._timing.host_profile import Draws, Profile, earliest_start, occupy
from jaxsched._timing.links import delay
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import longest_paths, replay


def upward_ranks(problem: Problem, time: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """`[n]`, the longest path from each task's start to the end, for `[n]` times and `[e]` delays."""
    parent, child = problem.edges.T
    backward = Waits(child, parent, delays, np.ones(len(delays), bool))
    return longest_paths(backward, problem._topology.order[::-1], time, np.zeros(len(time))) + time


class HostHeft:
    """For one problem without padding, with resources too."""

    def __init__(self, problem: Problem) -> None:
        self._whole, self._problem = problem, by_site(problem)
        problem, sites = self._problem, self._problem._sites
        self._choices = sites.leader if sites else np.arange(len(problem.machine))
        self._times = possible_times(problem)[:, self._choices]
        release = np.broadcast_to(problem.release.reshape(len(self._times), -1), problem.times.shape)
        self._earliest = np.maximum(release, problem.available)[:, self._choices]

        latency, bandwidth = (
            x[np.ix_(self._choices, self._choices)] for x in (problem.latency, problem.bandwidth)
        )
        linked = (bandwidth > 0) & ~np.eye(len(self._choices), dtype=bool)
        self._mean_delay = (latency[linked].sum() + problem.data * (1 / bandwidth[linked]).sum()) / max(
            linked.sum(), 1
        )
        self._mean_time = self._times.mean(axis=1, where=np.isfinite(self._times))

    def schedule(self, stretch: np.ndarray | float = 1.0) -> Schedule:
        """The makespan is `inf` after a missing link. `[n]` factors on the times change the ranks."""
        problem, topological = self._problem, self._problem._topology.order
        rank = upward_ranks(problem, self._mean_time * stretch, self._mean_delay)
        order = topological[np.argsort(-rank[topological], kind="stable")]
        choice, start, finish = self._placed(order)
        order = order[np.lexsort((finish[order], start[order]))].astype(np.int32)
        plan = Schedule(choice, start, finish, order, finish.max())
        if self._whole._sites:
            plan = with_cores(self._whole, plan)
        return replay(self._whole, Plan.of(plan))

    def _placed(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`[n]` indices into the choices, starts and finishes."""
        problem, topology, choices = self._problem, self._problem._topology, self._choices
        choice, (start, finish) = np.zeros(len(order), np.int32), np.zeros((2, len(order)))
        profiles = _Profiles(problem)
        for task in order.tolist():
            edges = topology.edge_index[0, topology.offsets[0, task] : topology.offsets[0, task + 1]]
            ready, times, parents = self._earliest[task], self._times[task], problem.edges[edges, :1]
            if len(edges):
                delays = delay(problem, choices[choice[parents]], choices[None], problem.data[edges, None])
                ready = np.maximum(ready, (finish[parents] + delays).max(axis=0))
            soonest = ready + times
            best = math.inf, int(times.argmin()), math.inf
            for at in np.argsort(soonest, kind="stable").tolist():
                if (soonest[at], at) > best[:2] or soonest[at] == math.inf:
                    break
                begins, time = float(ready[at]), float(times[at])
                begins = earliest_start(profiles.of(task, at), begins, time) if time else begins
                best = min(best, (begins + time, at, begins))
            finish[task], choice[task], start[task] = best
            if best[2] < best[0]:
                occupy(profiles.of(task, best[1]), best[2], best[0])
        return choice, start, finish


class _Profiles:
    """One for each processor, or with resources one for each holder of each."""

    def __init__(self, problem: Problem) -> None:
        self._sites = sites = problem._sites
        self._profiles: dict[tuple[int, int], Profile] = {}
        if sites:
            for processor, until, need in zip(*sites.running, strict=True):
                occupy(self._draws(processor, need), 0.0, until)

    def of(self, task: int, choice: int) -> Draws:
        if self._sites:
            return self._draws(self._sites.leader[choice], self._sites.need[task])
        return [(self._profile(choice, 0, 1), 1)]

    def _draws(self, processor: int, need: np.ndarray) -> Draws:
        assert self._sites
        columns = (column[0].tolist() for column in drawn(self._sites, np.array([processor]), need[None]))
        return [
            (self._profile(row, resource, capacity), amount)
            for resource, (row, capacity, amount) in enumerate(zip(*columns, strict=True))
            if amount
        ]

    def _profile(self, row: int, resource: int, capacity: int) -> Profile:
        if (row, resource) not in self._profiles:
            self._profiles[row, resource] = Profile(capacity)
        return self._profiles[row, resource]
