"""A plan: the decisions from which all of a schedule's times follow."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule


class Plan(NamedTuple):
    """Each task's `processor` and a topological `order`, both `[n]`, or `[k, n]` for `k` plans.

    It is all that a search hands over. Any other decision must become a field here.
    """

    processor: AnyArray
    order: AnyArray

    @classmethod
    def of(cls, schedule: Schedule) -> "Plan":
        return cls(schedule.processor, schedule.order)

    def resized(self, tasks: int) -> "Plan":
        """In NumPy, with padding added or cut off. A padded task is on processor 0, and comes last."""
        *rows, given = np.shape(self.order)
        plan = np.zeros((2, *rows, tasks), np.int32)
        plan[1] = np.arange(tasks)
        plan[..., :given] = np.asarray(self)[..., :tasks]
        return Plan(*plan)


def earliest_starts(problem: Problem, processor: AnyArray) -> AnyArray:
    """`[n]`, the later of each task's release and of the time at which its processor is available."""
    xp = namespace(problem, processor)
    release = xp.asarray(problem.release, float)[
        (xp.arange(len(processor)), processor)[: problem.release.ndim]
    ]
    return xp.maximum(release, xp.asarray(problem.available, float)[processor])
