"""The makespan of a fixed plan, as a differentiable function of the problem's numbers."""

import dataclasses
from typing import Literal, overload

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._gradients.network import network_of
from jaxsched._gradients.softness import validate_temperature
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in


@overload
def makespan(
    problem: Problem,
    schedule: Schedule | Result,
    temperature: ArrayLike = ...,
    *,
    return_schedule: Literal[False] = ...,
) -> Array: ...
@overload
def makespan(
    problem: Problem,
    schedule: Schedule | Result,
    temperature: ArrayLike = ...,
    *,
    return_schedule: Literal[True],
) -> tuple[Array, Schedule]: ...
@standard_promotion
def makespan(
    problem: Problem,
    schedule: Schedule | Result,
    temperature: ArrayLike = 0.0,
    *,
    return_schedule: bool = False,
) -> Array | tuple[Array, Schedule]:
    """The makespan when each task keeps its processor and its turn, and starts as soon as it may.

    It is differentiable, forward and reverse, in times, data, bandwidth, latency, release and available
    times. It is `inf`, with a gradient of 0, if the plan is infeasible for this problem.

    Args:
        schedule: only its processors and order are read.
        temperature: a time. At 0 the gradient marks the critical path, and paths that tie share it.
            Above 0 the result is smooth: `temperature * logsumexp(lengths of all paths / temperature)`.
        return_schedule: also return the schedule with its new times, which are differentiable too.
    """
    schedule = schedule_in(schedule)
    tasks = sizes_of(problem)["n"]
    processor, order = jnp.asarray(schedule.processor), jnp.asarray(schedule.order)
    for name, values in ("processor", processor), ("order", order):
        if values.shape != (tasks,) or not jnp.issubdtype(values.dtype, jnp.integer):
            raise InputError(
                f"the schedule's {name} must hold an integer for each of the {tasks} tasks, "
                f"but has shape {values.shape} and dtype {values.dtype}"
            )
    validate_temperature(temperature)
    replayed = _replayed(problem, processor, order, jnp.asarray(temperature, float))
    return (replayed.makespan, replayed) if return_schedule else replayed.makespan


@jax.jit
def _replayed(problem: Problem, processor: Array, order: Array, temperature: Array) -> Schedule:
    require_support("makespan", problem)
    start, finish, end = network_of(problem, processor, order).run(temperature)
    return Schedule(processor, start, finish, order, end)


def with_gradient(problem: Problem, schedule: Schedule) -> Schedule:
    """A decoder's schedule, unchanged, with its replay's derivatives. Without `grad` it costs nothing."""
    return _unchanged(dataclasses.replace(problem, extras=None), schedule)


@jax.custom_jvp
def _unchanged(problem: Problem, schedule: Schedule) -> Schedule:
    return schedule


@_unchanged.defjvp
@standard_promotion
def _unchanged_jvp(primals: tuple, tangents: tuple) -> tuple[Schedule, Schedule]:
    problem, schedule = primals

    def replay(problem: Problem) -> Schedule:
        return _replayed(problem, schedule.processor, schedule.order, jnp.zeros(()))

    return _unchanged(problem, schedule), jax.jvp(replay, (problem,), tangents[:1])[1]
