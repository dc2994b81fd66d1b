"""HEFT in NumPy and plain Python. It is slow for each task, but compiles nothing."""

import math

import numpy as np

from jaxsched._model.by_site import by_site, possible_times
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.cores import with_cores
from jaxsched._timing.handover import Waits, drawn
from jaxsched._timing.host_profile import Draws, Profile, earliest_start, occupy
from jaxsched._timing.links import delay
from jaxsched._timing.replay import longest_paths, replay


def upward_ranks(problem: Problem, time: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """`[n]`, the longest path from each task's start to the end, for `[n]` times and `[e]` delays."""
    parent, child = problem.edges.T
    backward = Waits(child, parent, delays, np.ones(len(delays), bool))
    return longest_paths(backward, problem._topology.order[::-1], time, np.zeros(len(time))) + time


def heft_on_host(problem: Problem) -> Schedule:
    """For a problem without padding, with resources too. The makespan is `inf` after a missing link."""
    fewer = by_site(without_ports(problem))
    choices = fewer._sites.leader if fewer._sites else np.arange(len(fewer.machine))
    times, topological = possible_times(fewer)[:, choices], fewer._topology.order
    rank = upward_ranks(fewer, times.mean(axis=1, where=np.isfinite(times)), _mean_delays(fewer, choices))
    order = topological[np.argsort(-rank[topological], kind="stable")]
    choice, start, finish = _placed(fewer, choices, times, order)
    order = order[np.lexsort((finish[order], start[order]))]
    plan = Schedule(choice, start, finish, order, finish.max())
    return replay(problem, with_cores(problem, plan) if problem._sites else plan)


def _mean_delays(problem: Problem, choices: np.ndarray) -> np.ndarray:
    """`[e]`, over the links that exist between these processors."""
    latency, bandwidth = (table[np.ix_(choices, choices)] for table in (problem.latency, problem.bandwidth))
    linked = (bandwidth > 0) & ~np.eye(len(choices), dtype=bool)
    return (latency[linked].sum() + problem.data * (1 / bandwidth[linked]).sum()) / max(linked.sum(), 1)


def _placed(
    problem: Problem, choices: np.ndarray, times: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[n]` indices into the `[c]` choices of processor, starts and finishes, for `[n, c]` times."""
    topology, profiles = problem._topology, _Profiles(problem)
    earliest = np.maximum(problem.release.reshape(len(order), -1), problem.available)[:, choices]
    choice, (start, finish) = np.zeros(len(order), np.int32), np.zeros((2, len(order)))
    for task in order.tolist():
        edges = topology.edge_index[0, topology.offsets[0, task] : topology.offsets[0, task + 1]]
        ready, parents = earliest[task], problem.edges[edges, :1]
        if len(edges):
            delays = delay(problem, choices[choice[parents]], choices[None], problem.data[edges, None])
            ready = np.maximum(ready, (finish[parents] + delays).max(axis=0))
        soonest = ready + times[task]
        best = math.inf, int(times[task].argmin()), math.inf
        for at in np.argsort(soonest, kind="stable").tolist():
            if (soonest[at], at) > best[:2] or soonest[at] == math.inf:
                break
            begins, time = float(ready[at]), float(times[task, at])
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
