"""Bounds on the measures over finish times, for a problem without padding or rules."""

import numpy as np

from jaxsched._bounds.paths import heads_and_tails
from jaxsched._model.arrays import AnyArray
from jaxsched._model.by_site import possible_times
from jaxsched._model.problem import Problem
from jaxsched._model.resources import resources_of
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import completion

# A bound gives up this share of each finish for rounding.
_ROUNDING = 1e-13


def soonest(problem: Problem) -> Schedule:
    """No schedule at all: in it, each task ends as soon as it could if it waited for its ancestors alone."""
    finish = (heads_and_tails(problem)[0].always + possible_times(problem)).min(axis=1) * (1 - _ROUNDING)
    finish = np.where(finish < np.inf, finish, 0)
    return Schedule(np.zeros(len(finish), int), finish, finish, problem._topology.order, finish.max())


def least_late_jobs(problem: Problem) -> float:
    return float(completion.late_jobs(problem, soonest(problem)))


def least_max_lateness(problem: Problem) -> float:
    return float(completion.max_lateness(problem, soonest(problem)))


def least_tardiness(problem: Problem, weights: AnyArray = 1) -> float:
    """The `k`-th job to end does so no sooner than the `k` smallest are done, and is at best due `k`-th."""
    orders, (work, opens) = completion.orders_of(problem, weights), _work(problem)
    counts = (orders.due < np.inf) & (orders.weight > 0) & (orders.flow_weight > 0)
    late = np.maximum(opens + np.sort(work[counts]).cumsum() - np.sort(orders.due[counts]), 0).sum()
    queued = late * orders.weight[counts].min() if counts.any() else 0
    return float(max(completion.tardiness(problem, soonest(problem), weights), queued))


def least_flow_time(problem: Problem, weights: AnyArray = 1) -> float:
    """Smith's rule is best on one processor that is as fast as all together."""
    orders, (work, opens) = completion.orders_of(problem, weights), _work(problem)
    counts = np.flatnonzero(orders.flow_weight)
    turn = counts[np.argsort(work[counts] / orders.flow_weight[counts])]
    queued = orders.flow_weight[turn] @ (opens + work[turn].cumsum() - orders.release[turn])
    return float(max(completion.flow_time(problem, soonest(problem), weights), queued))


def _work(problem: Problem) -> tuple[np.ndarray, float]:
    """How long each of the `Orders` keeps all cores busy, and when the first can begin."""
    cores = next(resources_of(problem))
    work = possible_times(problem).min(axis=1) * cores.need / cores.capacity.sum() * (1 - 1e3 * _ROUNDING)
    if problem.job is not None:
        work = np.append(work, np.bincount(problem.job + 1, work, len(problem.job_due) + 1)[1:])
    return work, max(problem.release.min(), problem.available.min())
