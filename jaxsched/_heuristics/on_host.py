"""HEFT in NumPy and plain Python. It is slow for each task, but compiles nothing."""

import functools
import math

import numpy as np

from jaxsched._model.by_site import by_site, possible_times
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.cores import with_cores
from jaxsched._timing.handover import Waits, drawn
from jaxsched._timing.host_profile import Draws, Profile, earliest_start, occupy
from jaxsched._timing.replay import longest_paths, replay


def upward_ranks(problem: Problem, time: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """`[n]`, the longest path from each task's start to the end, for `[n]` times and `[e]` delays."""
    parent, child = problem.edges.T
    backward = Waits(child, parent, delays, np.ones(len(delays), bool))
    return longest_paths(backward, problem._topology.order[::-1], time, np.zeros_like(time)) + time


def host_seconds(problem: Problem) -> float:
    """About how long `heft_on_host` takes. With guesses in place of a clock, a plan is reproducible.

    With resources on many machines it takes up to two and a half times as long.
    """
    tasks, processors = problem.times.shape
    return tasks * (6e-5 + 2e-6 * processors + 3e-8 * tasks) + 2e-8 * processors * len(problem.data)


def heft_on_host(problem: Problem, dtype: type = np.float64) -> Schedule:
    """For a problem without padding, with resources too. The makespan is `inf` after a missing link.

    Args:
        dtype: of the sums by which it chooses. In the scan's, near ties fall as they do there.
    """
    fewer = by_site(without_ports(problem))
    choices = fewer._sites.leader if fewer._sites else np.arange(len(fewer.machine))
    times: np.ndarray = possible_times(fewer)[:, choices].astype(dtype)
    topological = fewer._topology.order
    links, linked = _links(fewer, choices, dtype)
    allowed = np.isfinite(times)
    time = _sum(np.where(allowed, times, 0).T) / allowed.sum(axis=1, dtype=dtype)
    latency, pace = links[linked].sum(axis=0) / dtype(max(linked.sum(), 1))
    rank = upward_ranks(fewer, time, latency + fewer.data.astype(dtype) * pace)
    order = topological[np.argsort(-rank[topological], kind="stable")]
    choice, start, finish = _placed(fewer, choices, times, links, order)
    order = order[np.lexsort((finish[order], start[order]))]
    plan = Schedule(choice, start, finish, order, finish.max())
    return replay(problem, with_cores(problem, plan) if problem._sites else plan)


def _sum(rows: np.ndarray) -> np.ndarray:
    return functools.reduce(np.add, rows)


def _links(problem: Problem, choices: np.ndarray, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """`[c, c, 2]` latencies and times per unit of data between these processors, and the `[c, c]` links."""
    latency, bandwidth = (
        table[np.ix_(choices, choices)].astype(dtype) for table in (problem.latency, problem.bandwidth)
    )
    remote = ~np.eye(len(choices), dtype=bool)
    linked = remote & (bandwidth > 0)
    pace = np.divide(1, bandwidth, np.zeros_like(bandwidth), where=linked)
    return np.stack(
        [np.where(linked, latency, np.where(remote, np.inf, 0).astype(dtype)), pace], axis=-1
    ), linked


def _placed(
    problem: Problem, choices: np.ndarray, times: np.ndarray, links: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[n]` indices into the `[c]` choices of processor, starts and finishes, for `[n, c]` times."""
    topology, profiles = problem._topology, _Profiles(problem, choices)
    earliest = np.maximum(problem.release.reshape(len(order), -1), problem.available)[:, choices].astype(
        times.dtype
    )
    data, number = problem.data.astype(times.dtype), float if times.dtype == float else times.dtype.type
    choice, (start, finish) = np.zeros(len(order), np.int32), np.zeros((2, len(order)), times.dtype)
    for task in order.tolist():
        edges = topology.edge_index[0, topology.offsets[0, task] : topology.offsets[0, task + 1]]
        ready, parents = earliest[task], problem.edges[edges, 0]
        if len(edges):
            link = links[choice[parents]]
            arrivals = finish[parents, None] + (link[..., 0] + data[edges, None] * link[..., 1])
            ready = np.maximum(ready, arrivals.max(axis=0))
        soonest, amounts = ready + times[task], profiles.amounts(task)
        best = math.inf, int(times[task].argmin()), math.inf
        for at in np.argsort(soonest, kind="stable").tolist():
            if (soonest[at], at) > best[:2] or soonest[at] == math.inf:
                break
            begins, time = number(ready[at]), number(times[task, at])
            begins = earliest_start(profiles.draws(at, amounts[at]), begins, time) if time else begins
            best = min(best, (begins + time, at, begins))
        finish[task], choice[task], start[task] = best
        if best[2] < best[0]:
            occupy(profiles.draws(best[1], amounts[best[1]]), best[2], best[0])
    return choice, start, finish


class _Profiles:
    """One for each processor, or with resources one for each holder of each."""

    def __init__(self, problem: Problem, choices: np.ndarray) -> None:
        self._sites, self._choices = problem._sites, choices
        if not (sites := self._sites):
            self._profiles = [[Profile(1)] for _ in choices]
            return
        shared: dict[tuple[int, int], Profile] = {}
        rows, capacities, _ = drawn(sites, choices, sites.need[:1])
        self._profiles = [
            [
                shared.setdefault(key, Profile(capacity))
                for key, capacity in zip(enumerate(own), held, strict=True)
            ]
            for own, held in zip(rows.tolist(), capacities.tolist(), strict=True)
        ]
        running = sites.running
        _, _, taken = drawn(sites, running.processor, running.need)
        for processor, until, amounts in zip(running.processor, running.until, taken.tolist(), strict=True):
            occupy(self.draws(sites.site[processor], amounts), 0.0, until)

    def amounts(self, task: int) -> list[list[int]]:
        """`[c, r]`, what the task takes on all choices at once, since NumPy is slow row by row."""
        if not self._sites:
            return [[1]] * len(self._choices)
        return drawn(self._sites, self._choices, self._sites.need[task, None])[2].tolist()

    def draws(self, choice: int, amounts: list[int]) -> Draws:
        return [draw for draw in zip(self._profiles[choice], amounts, strict=True) if draw[1]]
