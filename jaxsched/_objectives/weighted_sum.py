"""A weighted sum of the built-in objectives."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import numpy as np

from jaxsched._model import fields
from jaxsched._model.arrays import AnyArray, is_traced, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._objectives.measure import Measure
from jaxsched._objectives.objective import OBJECTIVES, Objective


def weighted_sum(**weights: Any) -> Callable[[Problem, Schedule | Result], AnyArray]:
    """The sum of some objectives, each times its weight, as in `weighted_sum(tardiness=5, setup_time=1)`.

    Args:
        weights: for "makespan", "tardiness", "late_jobs", "max_lateness", "flow_time", "setup_time", "cost"
            or "energy", a number that is not negative. They may be traced.
    """
    for name, weight in weights.items():
        if name not in OBJECTIVES:
            raise InputError(f"there is no objective {name!r} to weigh; there are {', '.join(OBJECTIVES)}")
        if np.ndim(weight):
            raise InputError(f"the weight of {name} must be one number")
        if not is_traced(weight):
            fields.validate_range(
                f"the weight of {name}", fields.as_floats(name, weight), "", fields.Labels(), False
            )
    if not weights:
        raise InputError("weighted_sum needs a weight for at least one objective, such as makespan=1")
    return WeightedSum(namespace(weights).asarray([*weights.values()], float), tuple(weights))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class WeightedSum(Measure):
    name = "weighted_sum"
    weights: AnyArray
    terms: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    @standard_promotion
    def __call__(self, problem: Problem, schedule: Schedule | Result) -> AnyArray:
        schedule = schedule_in(schedule)
        xp, terms = namespace(problem, schedule, self), self.parts()
        total = sum(
            weight * xp.nan_to_num(term.measure(problem, schedule), posinf=0) for term, weight in terms
        )
        return xp.where(schedule.makespan < xp.inf, total, xp.inf)

    def parts(self) -> list[tuple[Objective, AnyArray]]:
        return [(OBJECTIVES[name], self.weights[at]) for at, name in enumerate(self.terms)]

    def fitted(self, problem: Problem, shape: tuple[int, ...]) -> Self:
        return self

    def record(self) -> Objective:
        return Objective(
            self.name,
            self,
            lambda problem: float(sum(weight * term.least(problem) for term, weight in self.parts())),
            shifts_with_origin=lambda problem: False,
            due_is_limit=all(OBJECTIVES[name].due_is_limit for name in self.terms),
        )
