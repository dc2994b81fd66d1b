"""The chain of tasks that sets a schedule's makespan, and the slack of the others, in NumPy."""

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule


def sending_times(problem: Problem, schedule: Schedule) -> np.ndarray:
    """`[e]`, how long each edge's data is on its link, without the latency. 0 within a processor."""
    sender, receiver = schedule.processor[problem.edges].T
    return problem.data / np.where(sender == receiver, np.inf, problem.bandwidth[sender, receiver])


def critical_path(problem: Problem, schedule: Schedule) -> list[int]:
    """The tasks from the first to the one that ends last, each waiting for the one before it.

    A task waits for a parent's data or for its processor. The chain begins at a task that waits for
    neither. Problem and schedule must be in NumPy, without padding.
    """
    first, second, ready = _waits(problem, schedule)
    # Schedules from the search are in float32. Of a task's causes the latest is kept.
    tight = np.flatnonzero(ready >= schedule.start[second] * (1 - 1e-6))
    tight = tight[np.argsort(ready[tight], kind="stable")]
    cause = dict(zip(second[tight].tolist(), first[tight].tolist(), strict=True))
    path = [int(schedule.order[::-1][schedule.finish[schedule.order[::-1]].argmax()])]
    while path[-1] in cause:
        path.append(cause.pop(path[-1]))
    return path[::-1]


def slack(problem: Problem, schedule: Schedule) -> np.ndarray:
    """`[n]`, how much later each task alone may end before the makespan grows, if all keep their turn."""
    first, second, ready = _waits(problem, schedule)
    latest_first = np.argsort(-np.argsort(schedule.order)[first])
    pause = np.maximum(schedule.start[second] - ready, 0)
    spare = (schedule.makespan - schedule.finish).tolist()
    for task, follower, gap in zip(*(x[latest_first].tolist() for x in (first, second, pause)), strict=True):
        spare[task] = min(spare[task], gap + spare[follower])
    return np.array(spare)


def _waits(problem: Problem, schedule: Schedule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each wait, for a processor or for data: the task waited for, the one that waits, and until when."""
    parent, child = problem.edges.T
    sender, receiver = schedule.processor[parent], schedule.processor[child]
    latency = np.where(sender == receiver, 0.0, problem.latency[sender, receiver])
    arrival = schedule.finish[parent] + latency + sending_times(problem, schedule)

    busy = schedule.order[(schedule.finish > schedule.start)[schedule.order]]
    busy = busy[np.argsort(schedule.processor[busy], kind="stable")]
    shared = schedule.processor[busy[:-1]] == schedule.processor[busy[1:]]
    first, second = np.append(busy[:-1][shared], parent), np.append(busy[1:][shared], child)
    return first, second, np.append(schedule.finish[busy[:-1][shared]], arrival)
