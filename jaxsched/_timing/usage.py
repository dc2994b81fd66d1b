"""How much of each resource a schedule holds over time, and which one its makespan hangs on."""

import collections
import itertools
from typing import NamedTuple

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE, Resource, resources_of
from jaxsched._model.rules import storage
from jaxsched._model.rules.plain import as_scheduled
from jaxsched._model.schedule import Schedule
from jaxsched._timing.storage import holdings_of
from jaxsched._timing.waits import critical_path


class Usage(NamedTuple):
    """One resource under one schedule. Each machine is a holder of it, or else the pool is the only one.

    Attributes:
        moments: `[t]`, when something starts or ends.
        held: `[holders, t]`, from each moment to the next.
        holder: `[n]`, each task's.
    """

    resource: Resource
    moments: np.ndarray
    held: np.ndarray
    holder: np.ndarray

    @property
    def fullest(self) -> int:
        """The holder whose peak is the largest share of its capacity, and of equals the highest."""
        peaks = self.held.max(axis=1)
        return int(np.lexsort((-peaks, -peaks / np.maximum(self.resource.capacity, 1e-300)))[0])

    @property
    def utilisation(self) -> float:
        """The share of all that there is, from the first start to the last finish, that is held."""
        limited = np.isfinite(self.resource.capacity)
        there = self.resource.capacity[limited].sum() * np.ptp(self.moments)
        return float(self.held[limited, :-1].sum(axis=0) @ np.diff(self.moments) / there) if there else 0.0

    def was_short(self, task: int, start: float) -> bool:
        """Whether too little was free for the task just before its start."""
        before, holder = self.moments.searchsorted(start) - 1, self.holder[task]
        wanted = self.held[holder, before] * (before >= 0) + self.resource.need[task]
        return bool(self.resource.need[task] and wanted > self.resource.capacity[holder] * (1 + TOLERANCE))


def usage_of(problem: Problem, schedule: Schedule) -> list[Usage]:
    """For each resource that some task needs. Problem and schedule are in NumPy, without padding."""
    whole, problem = problem, as_scheduled(problem, schedule)
    moments, index = np.unique([schedule.start, schedule.finish], return_inverse=True)
    usages = []
    for resource in (one for one in resources_of(problem) if one.need.any()):
        holder = resource.holder(problem.machine[schedule.processor])
        # In extended precision, so that amounts which come and go leave no rounding behind.
        changes = np.zeros((len(resource.capacity), len(moments)), np.longdouble)
        np.add.at(changes, (holder[None], index.reshape(2, -1)), [resource.need, -resource.need])
        usages.append(Usage(resource, moments, changes.cumsum(axis=1).clip(0).astype(float), holder))
    if whole.keeps is not None:
        disk, _, limit, _, held = holdings_of(whole, schedule)
        usages.append(
            Usage(Resource(storage.NAME, whole.keeps, limit, not np.ndim(whole.storage)), moments, held, disk)
        )
    return usages


def lacking(usages: list[Usage], schedule: Schedule, task: int) -> str | None:
    """The resource for which the task waited, if any; of several, the most used."""
    short = [usage for usage in usages if usage.was_short(task, schedule.start[task])]
    return max(short, key=lambda usage: usage.utilisation).resource.name if short else None


def binding(problem: Problem, schedule: Schedule, usages: list[Usage]) -> str | None:
    """The resource for which the critical path waits longest, if it waits for any."""
    waited: collections.Counter[str] = collections.Counter()
    edges = set(map(tuple, problem.edges.tolist()))
    for before, task in itertools.pairwise(critical_path(problem, schedule)):
        if (before, task) not in edges and (name := lacking(usages, schedule, task)):
            waited[name] += schedule.finish[before] - schedule.start[before]
    return waited.most_common(1)[0][0] if waited else None
