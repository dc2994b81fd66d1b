"""Measures over the jobs' finish times, in NumPy or traced. A task with a due time of its own counts too."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule

# In float64, a job that ends at 0.1 + 0.2 is not late for 0.3.
TIME_ROUNDING = 1e-14


class Orders(NamedTuple):
    """What counts in a measure: the `n` tasks, and then the `j` jobs. Each array is `[n + j]`.

    Attributes:
        flow_weight: 0 for a task of a job, since the job's time stands for it.
    """

    weight: AnyArray
    flow_weight: AnyArray
    release: AnyArray
    due: AnyArray


def orders_of(problem: Problem, weights: AnyArray = 1) -> Orders:
    """`weights` are the tasks'."""
    xp = namespace(problem, weights)
    weights = weights * xp.ones(len(problem.due))
    if problem.job is None:
        return Orders(weights, weights, released(problem), problem.due)
    has_tasks = xp.arange(len(problem.job_due))[:, None] == problem.job[None] if xp is not np else None
    exists = (
        np.isin(np.arange(len(problem.job_due)), problem.job) if has_tasks is None else has_tasks.any(axis=1)
    )
    weight = xp.where(exists, problem.job_weight, 0)
    tasks = weights, xp.where(problem.job < 0, weights, 0), released(problem), problem.due
    return Orders(*map(xp.append, tasks, (weight, weight, problem.job_release, problem.job_due)))


def finishes(problem: Problem, schedule: Schedule) -> AnyArray:
    """`[n + j]`, as in `Orders`."""
    if problem.job is None:
        return schedule.finish
    xp = namespace(problem, schedule)
    # The last entry takes the tasks that have no job.
    ends = xp.zeros(len(problem.job_due) + 1, schedule.finish.dtype)
    if xp is np:
        np.maximum.at(ends, problem.job, schedule.finish)
    else:
        ends = ends.at[problem.job].max(schedule.finish)
    return xp.append(schedule.finish, ends[:-1])


def lateness(problem: Problem, schedule: Schedule) -> AnyArray:
    """`[n + j]`, by how much each is late beyond rounding, and 0 if it is not."""
    xp, finish, due = namespace(problem, schedule), finishes(problem, schedule), orders_of(problem).due
    return xp.where(finish * (1 - TIME_ROUNDING) > due, finish - due, 0)


def tardiness(problem: Problem, schedule: Schedule, weights: AnyArray = 1) -> AnyArray:
    """By how much the jobs and tasks finish after they are due, each times its weight, in all."""
    return (orders_of(problem, weights).weight * lateness(problem, schedule)).sum()


def late_jobs(problem: Problem, schedule: Schedule) -> AnyArray:
    """The weights of those that finish after they are due, in all."""
    return (
        namespace(problem, schedule)
        .where(lateness(problem, schedule) > 0, orders_of(problem).weight, 0)
        .sum()
    )


def max_lateness(problem: Problem, schedule: Schedule) -> AnyArray:
    """The greatest weight times lateness, or 0 if none is late."""
    return (orders_of(problem).weight * lateness(problem, schedule)).max()


def flow_time(problem: Problem, schedule: Schedule, weights: AnyArray = 1) -> AnyArray:
    """The weighted sum of the times from each job's release to its finish. A lone task is a job."""
    orders = orders_of(problem, weights)
    return (orders.flow_weight * (finishes(problem, schedule) - orders.release)).sum()


def flow_before(problem: Problem, origin: float, weights: AnyArray = 1) -> float:
    """The flow time that has passed before anything can start."""
    orders = orders_of(problem, weights)
    return float((orders.flow_weight * np.maximum(origin - orders.release, 0)).sum())


def lacks_due_times(problem: Problem) -> str | None:
    return None if np.isfinite(orders_of(problem).due).any() else "no task has a due time"


def due_of_tasks(problem: Problem) -> AnyArray:
    """`[n]`, the sooner of each task's own due time and its job's."""
    if problem.job is None:
        return problem.due
    xp = namespace(problem)
    return xp.minimum(problem.due, xp.append(problem.job_due, np.inf)[problem.job])


def released(problem: Problem) -> AnyArray:
    """`[n]`; of times that depend on the processor, the first."""
    if problem.release.ndim == 1:
        return problem.release
    xp = namespace(problem)
    return xp.where(problem.processor_mask[None], problem.release, xp.inf).min(axis=1)
