"""What a schedule holds on disk over time, in NumPy and without padding."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE
from jaxsched._model.rules.storage import disks_of
from jaxsched._model.schedule import Schedule


class Holdings(NamedTuple):
    """Each of `n` outputs lies on a `disk` until its `last` reader ends.

    Attributes:
        limit: `[disks]`.
        moments: `[t]`, when some task starts or ends.
        held: `[disks, t]`, from each moment to the next.
    """

    disk: np.ndarray
    last: np.ndarray
    limit: np.ndarray
    moments: np.ndarray
    held: np.ndarray


def holdings_of(problem: Problem, schedule: Schedule) -> Holdings:
    """For a problem whose tasks keep something."""
    limit = np.ravel(np.inf if problem.storage is None else problem.storage)
    last, (parent, child) = np.arange(len(schedule.start)), problem.edges.T
    by_finish = np.argsort(schedule.finish[child], kind="stable")
    last[parent[by_finish]] = child[by_finish]
    last = np.where(schedule.finish[last] < schedule.finish, np.arange(len(last)), last)
    moments, disk = np.union1d(schedule.start, schedule.finish), disks_of(problem)[schedule.processor]
    changes = np.zeros((len(limit), len(moments)), np.longdouble)
    ends = moments.searchsorted([schedule.start, schedule.finish[last]])
    np.add.at(changes, (disk[None], ends), [problem.keeps, -problem.keeps])
    return Holdings(disk, last, limit, moments, changes.cumsum(axis=1).clip(0).astype(float))


def waits_for_room(problem: Problem, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
    """The tasks whose end made room on a disk, and for each the task that had none just before that."""
    disk, last, limit, moments, held = holdings_of(problem, schedule)
    before = moments.searchsorted(schedule.start) - 1
    was_full = (before >= 0) & (held[disk, before] + problem.keeps > limit[disk] * (1 + TOLERANCE))
    freeing = {
        (disk[task], schedule.finish[last[task]]): last[task] for task in np.flatnonzero(problem.keeps)
    }
    pairs = [
        (freeing[key], task)
        for task in np.flatnonzero(was_full & (problem.keeps > 0))
        if freeing.get(key := (disk[task], schedule.start[task]), task) != task
    ]
    return tuple(np.array(pairs, int).reshape(-1, 2).T)  # type: ignore[return-value]
