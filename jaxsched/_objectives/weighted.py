"""Tardiness and flow time with a weight for each task."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import numpy as np

from jaxsched._model import fields
from jaxsched._model.arrays import AnyArray, fitted, is_traced, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._objectives import completion
from jaxsched._objectives.measure import Measure
from jaxsched._objectives.objective import FLOW_TIME, TARDINESS, Objective


def weighted_tardiness(weights: Any) -> Callable[[Problem, Schedule | Result], AnyArray]:
    """The sum of each task's weight times the time by which it finishes after its `due` time.

    Args:
        weights: `[n]` or one number, none negative. They may be traced.
    """
    return WeightedTardiness(_as_weights(weights))


def flow_time(weights: Any = 1) -> Callable[[Problem, Schedule | Result], AnyArray]:
    """The sum of each task's weight times the time from its `release` to its finish.

    Args:
        weights: as in `weighted_tardiness`.
    """
    return FlowTime(_as_weights(weights))


def _as_weights(weights: Any) -> AnyArray:
    traced = is_traced(weights)
    values = namespace(weights).asarray(weights, float) if traced else fields.as_floats("weights", weights)
    if values.ndim > 1:
        raise InputError(f"weights has shape {values.shape}, but must be one number or one for each task")
    if not traced:
        fields.validate_range("weights", values, "n", fields.Labels(), infinite=False)
    return values


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Weighted(Measure):
    plain: ClassVar[Objective]
    weights: AnyArray

    @standard_promotion
    def __call__(self, problem: Problem, schedule: Schedule | Result) -> AnyArray:
        schedule, weights = schedule_in(schedule), self._for(problem)
        xp = namespace(problem, schedule, weights)
        return xp.where(schedule.makespan < xp.inf, self.plain.measure(problem, schedule, weights), xp.inf)

    def fitted(self, problem: Problem, shape: tuple[int, ...]) -> Self:
        weights = self._for(problem)
        return type(self)(fitted(weights, shape[: np.ndim(weights)], 0, np.float64))

    def record(self) -> Objective:
        return dataclasses.replace(
            self.plain,
            name=self.name,
            measure=self,
            least=functools.partial(self.plain.least, weights=self.weights),  # type: ignore[call-arg]
        )

    def _for(self, problem: Problem) -> AnyArray:
        if np.shape(self.weights) not in ((), (tasks := sizes_of(problem)["n"],)):
            raise InputError(f"weights has shape {np.shape(self.weights)}, but there are {tasks} tasks")
        return self.weights


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class WeightedTardiness(Weighted):
    name, plain = "weighted_tardiness", TARDINESS


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FlowTime(Weighted):
    name, plain = "flow_time", FLOW_TIME

    def record(self) -> Objective:
        before = functools.partial(completion.flow_before, weights=self.weights)
        return dataclasses.replace(super().record(), before_origin=before)
