"""A plan's exact times, forward or backward, in float64 on the host. `paths.py` is the traced twin."""

import dataclasses

import numpy as np

from jaxsched._core import library
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.handover import Waits
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.sharing.simulation import simulated
from jaxsched._timing.waits import waits_under


def replay(
    problem: Problem, plan: Plan | Schedule, stretch: np.ndarray | float = 1.0, spacing: float = 0.0
) -> Schedule:
    """Starts each task as soon as it may, keeping its processor and its place in the order.

    The problem has no padding; the plan may. The makespan is `inf` if the plan is infeasible, as
    it is if its order is not topological. With ports it is simulated. `[n]` factors may stretch the times,
    and starts are at least `spacing` apart.
    """
    plan = Plan(plan.processor, plan.order).resized(len(problem.times))
    tasks, sites = np.arange(len(problem.times)), problem._sites
    time, earliest = stretch * problem.times[tasks, plan.processor], earliest_starts(problem, plan.processor)
    if sites:
        time = np.where(sites.fits[tasks, sites.site[plan.processor]] | (time == 0), time, np.inf)
    position = np.zeros_like(plan.order)
    position[plan.order] = tasks
    parent, child = position.take(problem.edges).T
    if (parent < child).all():
        return simulated(problem, plan, time, earliest, spacing=spacing).schedule
    # Its tasks would wait for ever. Given some times, the checker can say that the order is at fault.
    run = simulated(problem, Plan(plan.processor, problem._topology.order), time, earliest).schedule
    return dataclasses.replace(run, order=plan.order, makespan=np.inf)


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
    source, target, delay = (column[waits.exists] for column in waits[:3])
    start = np.array(earliest, float, order="C")
    arcs = {"source": source, "target": target, "delay": delay}
    library.call("longest_paths", **arcs, order=order, time=np.asarray(time, float), start=start)
    return start
