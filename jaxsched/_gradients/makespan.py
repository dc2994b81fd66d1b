"""The makespan of a fixed plan, as a differentiable function of the problem's numbers."""

import dataclasses
from typing import Literal, overload

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._gradients.by_rules import linearised
from jaxsched._gradients.network import network_of
from jaxsched._gradients.softness import validate_temperature
from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._timing.by_rules import place_by_rules
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import placement_by_rules, schedule_of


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
    times, and in lags, setups and the times of modes. It is `inf`, with a gradient of 0, if the plan is
    infeasible for this problem.

    Args:
        schedule: only its processors, modes and order are read.
        temperature: a time. At 0 the gradient marks the critical path, and paths that tie share it.
            Above 0 the result is smooth: `temperature * logsumexp(lengths of all paths / temperature)`.
            With lags, setups or other rules it must be 0, and of paths that tie one takes the gradient.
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
    if problem._rules and (is_traced(temperature) or temperature):
        raise InputError(
            "with lags, setups or other rules the temperature must be 0, since waits can form cycles"
        )
    replayed = _replayed(
        problem, processor, order, jnp.asarray(schedule.mode), jnp.asarray(temperature, float)
    )
    return (replayed.makespan, replayed) if return_schedule else replayed.makespan


@jax.jit
def _replayed(problem: Problem, processor: Array, order: Array, mode: Array, temperature: Array) -> Schedule:
    require_support("makespan", problem)
    if problem._rules:
        graph = graph_of(problem)
        pins = jnp.where(graph.real, graph.option_of(processor, mode), 0)
        placed = placement_by_rules(
            graph, place_by_rules(graph, jnp.int32(order), jnp.int32(pins), jnp.zeros(()), replays=True)
        )
        return linearised(problem, schedule_of(graph, placed))
    start, finish, end = network_of(problem, processor, order).run(temperature)
    if problem.deadline is not None:
        end = jnp.where((finish * (1 - 2 * jnp.finfo(end.dtype).eps) <= problem.deadline).all(), end, jnp.inf)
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
        if problem._rules:
            return linearised(problem, schedule)
        return _replayed(problem, schedule.processor, schedule.order, schedule.mode, jnp.zeros(()))

    return _unchanged(problem, schedule), jax.jvp(replay, (problem,), tangents[:1])[1]
