"""The placing step of every list scheduler, with the choices left to the caller."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._apps.learning import episode as episodes
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing import step as placing
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.place import Placement, schedule_of


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class State:
    """A schedule in the making. Under `vmap`, each attribute has the batch's axes first.

    Attributes:
        ready: `[n]`, the tasks that are not placed, though all their parents are.
        placed: `[n]`.
        done: whether all tasks are.
        illegal: whether any step so far was refused.
        finish_on: `[n, m]`, when each ready task would end on each processor; `inf` for an illegal step.
        schedule: with processor -1 for a task that is not placed. Its makespan is the latest finish so far,
            or `inf` after an illegal step.
    """

    _episode: episodes.Episode
    _graph: Graph

    # These are worked out when they are read, so that a step does not pay for them.
    @property
    def ready(self) -> Array:
        return self._episode.waiting == 0

    @property
    def placed(self) -> Array:
        return self._episode.waiting == episodes.PLACED

    @property
    def done(self) -> Array:
        return self._episode.steps == self._graph.tasks

    @property
    def illegal(self) -> Array:
        return self._episode.illegal > 0

    @property
    def finish_on(self) -> Array:
        return self._of_each(_finish_on)

    @property
    def schedule(self) -> Schedule:
        return self._of_each(_schedule)

    def _of_each(self, function: Callable[["State"], Any]) -> Any:
        return functools.reduce(lambda inner, _: jax.vmap(inner), self._episode.steps.shape, function)(self)


@jax.jit
@standard_promotion
def reset(problem: Problem) -> State:
    """The state in which no task is placed."""
    require_support("env.reset", problem)
    graph = graph_of(problem)
    # A constant would be spread over the batch anew in each step. No processor has more gaps than this.
    graph = graph._replace(gaps=jnp.minimum(graph.gaps, graph.tasks))
    return State(episodes.Episode.of(graph), graph)


@jax.jit
@standard_promotion
def step(state: State, problem: Problem, task: ArrayLike, processor: ArrayLike = -1) -> State:
    """Puts a ready task into the first gap that holds it. Stepping by `upward_rank` is HEFT.

    A task that is not ready, or a processor that cannot run it or that its inputs cannot reach, only sets
    `illegal`. Once the state is `done`, a step changes nothing, so a padded problem may take `n` steps.

    Args:
        processor: -1 for the one on which it ends first. With resources, any core stands for those like it.
    """
    require_support("env.step", problem)
    task, processor = _index("task", task), _index("processor", processor)
    return State(episodes.advance(state._graph, state._episode, task, processor), state._graph)


def _index(name: str, value: ArrayLike) -> Array:
    value = jnp.asarray(value)
    if value.shape or not jnp.issubdtype(value.dtype, jnp.integer):
        raise InputError(f"{name} must be one integer, but is {value.dtype} of shape {value.shape}")
    return jnp.int32(value)


@jax.jit
@standard_promotion
def _finish_on(state: State) -> Array:
    return episodes.finishes(state._graph, state._episode)


@jax.jit
@standard_promotion
def _schedule(state: State) -> Schedule:
    graph, line = state._graph, state._episode.line
    start = placing.View.of(graph).timeline.starts(line)
    last_if_unplaced = jnp.where(state.placed, start, jnp.inf)
    order = jnp.int32(jnp.argsort(state._episode.turn))
    so_far = schedule_of(
        graph, Placement(line.processor, last_if_unplaced, line.finish, order, *[jnp.int32(0)] * 2)
    )
    processor, makespan = (
        jnp.where(state.placed, so_far.processor, -1),
        jnp.where(state.illegal, jnp.inf, line.finish.max()),
    )
    return Schedule(processor, start, line.finish, so_far.order, makespan)
