"""Sums over the tasks' finish times, in NumPy or traced."""

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule


def tardiness(problem: Problem, schedule: Schedule, weights: AnyArray = 1) -> AnyArray:
    """By how much the tasks finish after they are due, in all."""
    return (weights * namespace(problem, schedule).maximum(schedule.finish - problem.due, 0)).sum()


def flow_time(problem: Problem, schedule: Schedule, weights: AnyArray = 1) -> AnyArray:
    """The time from each task's release to its finish, in all."""
    return (weights * (schedule.finish - released(problem))).sum()


def flow_before(problem: Problem, origin: float, weights: AnyArray = 1) -> float:
    """The flow time that has passed before anything can start."""
    return float((weights * np.maximum(origin - released(problem), 0)).sum())


def lacks_due_times(problem: Problem) -> str | None:
    return None if np.isfinite(problem.due).any() else "no task has a due time"


def released(problem: Problem) -> AnyArray:
    """`[n]`; of times that depend on the processor, the first."""
    if problem.release.ndim == 1:
        return problem.release
    xp = namespace(problem)
    return xp.where(problem.processor_mask[None], problem.release, xp.inf).min(axis=1)
