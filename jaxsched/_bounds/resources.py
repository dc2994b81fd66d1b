"""A lower bound on the makespan from what tasks hold, in float64 NumPy."""

import math
from collections.abc import Iterator

import numpy as np

from jaxsched._bounds.load import Ends, inner_load, least_margin, longest_path, rounded
from jaxsched._bounds.partition import partition_bound
from jaxsched._bounds.paths import heads_and_tails
from jaxsched._bounds.prices import prices_for
from jaxsched._model.by_site import possible_times
from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE, Resource, least_on_machines, resources_of

# Of tasks that each hold over 1 / (j + 1) of a capacity, only j run at once. This is tried up to here.
_MOST_AT_ONCE = 4
# Sets of tasks that run one after another are sought among this many of the longest, from so many starts.
_LONGEST, _STARTS = 600, 40


def resource_bound(problem: Problem) -> float:
    """The longest path, each resource's area, and sets that cannot run together; all with heads and tails."""
    times = possible_times(problem)
    heads, tails = heads_and_tails(problem)
    if math.isinf(path := longest_path(times, heads, tails)):
        return path
    ends = Ends.of(least_margin(heads.always, times), least_margin(tails.always, times))
    on_machines, resources = least_on_machines(problem, times), list(resources_of(problem))
    loads = [load for resource in resources for load in _areas(resource, on_machines)]
    loads += [(work, np.ones(1)) for work in _serial_sets(problem, resources, on_machines)]
    bounds = (inner_load(work, prices, ends, 0 * prices) for work, prices in loads)
    # Two tasks that each hold over half of a machine's resource cannot run there together.
    halves = (one.need > one.capacity.max() * (0.5 + TOLERANCE) for one in resources if not one.is_pool)
    spread = (partition_bound(times, heads, tails, problem.machine, exclusive) for exclusive in halves)
    return rounded(problem, max([path, *bounds, *spread]))


def _areas(resource: Resource, times: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`[n]` work and the prices of the holders' time. A task counts as its share of a holder."""
    times = times.min(axis=1, keepdims=True) if resource.is_pool else times
    allowed, capacity = np.isfinite(times), resource.capacity * (1 + 2 * TOLERANCE)
    # Holders of one capacity give a task one share, so there is a column for each capacity.
    sizes, size = np.unique(capacity, return_inverse=True)
    share = np.divide(resource.need[:, None], sizes, out=np.zeros((len(times), len(sizes))), where=sizes > 0)
    area = np.multiply(share[:, size], times, out=np.full(times.shape, np.inf), where=allowed)
    users, holders = area.min(axis=1) > 0, (allowed & (share > 0)[:, size]).any(axis=0)
    if not users.any():
        return
    holders &= allowed[users].any(axis=0)
    prices = prices_for(area[users][:, holders], np.zeros(holders.sum()))
    cheapest = np.full((len(sizes), len(times)), np.inf)
    for holder, price in zip(np.flatnonzero(holders), prices, strict=True):
        np.minimum(cheapest[size[holder]], price * times[:, holder], out=cheapest[size[holder]])
    # Shares that fit together still sum to at most 1 when rounded like this (Fekete and Schepers, 2001).
    for own in share, *((np.ceil((j + 1) * share) - 1) / j for j in range(1, _MOST_AT_ONCE + 1)):
        work = np.multiply(own.T, cheapest, out=np.full_like(cheapest, np.inf), where=cheapest < np.inf)
        yield np.where(users, work.min(axis=0), 0), prices


def _serial_sets(problem: Problem, resources: list[Resource], times: np.ndarray) -> Iterator[np.ndarray]:
    """`[n]`, the times of tasks of which no two can overlap, chosen greedily, and 0 for the others."""
    fastest, allowed = times.min(axis=1), np.isfinite(times)
    tasks = np.argsort(-fastest, kind="stable")[:_LONGEST]
    tasks = tasks[fastest[tasks] > 0]
    only = np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1)[tasks]
    apart = _related(problem, tasks)
    for one in resources:
        over = one.need[tasks, None] + one.need[tasks] > one.capacity[one.holder(only)] * (1 + 2 * TOLERANCE)
        apart |= over & (one.is_pool | ((only[:, None] == only) & (only >= 0)))
    np.fill_diagonal(apart, False)
    weights = apart * fastest[tasks]
    for first in np.argsort(-weights.sum(axis=1) - fastest[tasks])[:_STARTS]:
        chosen, left = [first], np.flatnonzero(apart[first])
        promise = fastest[tasks] + weights[:, left].sum(axis=1) / 2
        while len(left):
            chosen.append(left[promise[left].argmax()])
            stay = apart[chosen[-1], left]
            promise -= weights[:, left[~stay]].sum(axis=1) / 2
            left = left[stay]
        yield np.bincount(tasks[chosen], fastest[tasks[chosen]], len(fastest))


def _related(problem: Problem, tasks: np.ndarray) -> np.ndarray:
    """`[tasks, tasks]`, whether a path leads from one of the two to the other."""
    ancestors = [0] * len(problem.times)
    for at, task in enumerate(tasks.tolist()):
        ancestors[task] = 1 << at
    position = np.argsort(problem._topology.order)
    for parent, child in problem.edges[np.argsort(position[problem.edges[:, 1]])].tolist():
        ancestors[child] |= ancestors[parent]
    size = len(tasks) // 8 + 1
    packed = np.frombuffer(b"".join(ancestors[task].to_bytes(size, "little") for task in tasks), np.uint8)
    before = np.unpackbits(packed.reshape(-1, size), axis=1, count=len(tasks), bitorder="little") > 0
    return before | before.T
