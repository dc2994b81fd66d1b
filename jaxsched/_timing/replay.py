"""A plan's exact times, forward or backward, in float64 on the host. `paths.py` is the traced twin."""

from typing import Any

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.handover import Waits, handovers
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.sharing.simulation import simulated
from jaxsched._timing.waits import fixed_waits, waits_under


def replay(problem: Problem, plan: Plan | Schedule, stretch: np.ndarray | float = 1.0) -> Schedule:
    """Starts each task as soon as it may, keeping its processor and its place in the order.

    The problem has no padding; the plan may. The makespan is `inf` if the plan is infeasible, as
    it is if its order is not topological. With ports it is simulated. `[n]` factors may stretch the times.
    """
    plan = Plan(plan.processor, plan.order).resized(len(problem.times))
    tasks, sites = np.arange(len(problem.times)), problem._sites
    time, earliest = stretch * problem.times[tasks, plan.processor], earliest_starts(problem, plan.processor)
    if sites:
        time = np.where(sites.fits[tasks, sites.site[plan.processor]] | (time == 0), time, np.inf)
        named_until = np.zeros(len(sites.site))
        np.maximum.at(named_until, sites.running.processor, sites.running.until * sites.merged)
        earliest = np.maximum(earliest, named_until[plan.processor] * ((time > 0) & (problem.cores > 0)))
    parent, child = np.argsort(plan.order)[problem.edges].T
    if problem._ports and (parent < child).all():
        return simulated(problem, plan, time, earliest).schedule
    if sites:
        start = handovers(sites, plan, time, earliest, fixed_waits(problem, plan, time))[1]
    else:
        start = longest_paths(fixed_waits(problem, plan, time), plan.order, time, earliest)
    makespan = (start + time).max() if (parent < child).all() else np.inf
    return Schedule(plan.processor, start, start + time, plan.order, makespan)


def latest_finishes(problem: Problem, schedule: Schedule, bound: np.ndarray) -> np.ndarray:
    """`[n]`, the mirror image of `replay`: each task as late as it may, but finished by its `[n]` bound."""
    time = problem.times[np.arange(len(bound)), schedule.processor]
    waits = waits_under(problem, schedule, time)
    backward = waits._replace(source=waits.target, target=waits.source)
    return -longest_paths(backward, schedule.order[::-1], time, -bound)


def slack(problem: Problem, schedule: Schedule) -> np.ndarray:
    """`[n]`, how much later each task of a replay may alone end before the makespan grows."""
    latest = latest_finishes(problem, schedule, np.full_like(schedule.finish, schedule.makespan))
    return np.maximum(latest - schedule.finish, 0)


def longest_paths(waits: Waits, order: np.ndarray, time: np.ndarray, earliest: np.ndarray) -> np.ndarray:
    """`[n]` starts, if tasks take their `[n]` times and every wait runs along the `[n]` order.

    With `[n, runs]` times and `earliest` starts, the result has a column for each run.
    """
    arcs = np.flatnonzero(waits.exists)
    arcs = arcs[np.argsort(np.argsort(order)[waits.target[arcs]])]
    start, takes = map(_items, (earliest, time))
    later: Any = max if time.ndim == 1 else np.maximum
    for source, target, delay in zip(*(_items(column[arcs]) for column in waits[:3]), strict=True):
        start[target] = later(start[target], start[source] + takes[source] + delay)
    return np.array(start)


def _items(values: np.ndarray) -> list[Any]:
    """Python's own numbers are the fastest, but would not round as float32 does."""
    return list(values) if values.ndim > 1 or values.dtype == np.float32 else values.tolist()
