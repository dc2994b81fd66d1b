"""The placing step of every list scheduler, with the choices left to the caller."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing import loopless
from jaxsched._timing import step as placing
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.place import Placement, schedule_of

_PARTS = 8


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

    done: Array
    illegal: Array
    # How many of its parents each task waits for; -1 once it is placed, and -2 for padding.
    _waiting: Array
    _count: Array
    _turn: Array
    _line: placing.Line
    _graph: Graph

    # These are worked out when they are read, so that a step does not pay for them.
    @property
    def ready(self) -> Array:
        return self._waiting == 0

    @property
    def placed(self) -> Array:
        return self._waiting == -1

    @property
    def finish_on(self) -> Array:
        return self._of_each(_finish_on)

    @property
    def schedule(self) -> Schedule:
        return self._of_each(_schedule)

    def _of_each(self, function: Callable[["State"], Any]) -> Any:
        return functools.reduce(lambda inner, _: jax.vmap(inner), self.done.shape, function)(self)


@jax.jit
@standard_promotion
def reset(problem: Problem) -> State:
    """The state in which no task is placed."""
    require_support("env.reset", problem)
    graph = graph_of(problem)
    waiting = jnp.where(graph.real, jnp.diff(graph.offsets[0]), -2)
    turn = jnp.full(len(waiting), len(waiting), jnp.int32)
    line = placing.View.of(graph).timeline.empty(graph)
    return State(jnp.bool_(False), jnp.bool_(False), waiting, jnp.int32(0), turn, line, graph)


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
    task, processor, graph = _index("task", task), _index("processor", processor), state._graph
    known = (task >= 0) & (task < graph.tasks) & (processor >= placing.FREE) & (processor < graph.processors)
    task = jnp.where(known, task, 0)
    if _has_loops(graph):
        line, slot = placing.step(
            placing.View.of(graph), state._line, task, processor, lambda slot: slot.finish
        )
        waiting = jax.lax.fori_loop(
            *graph.arcs(1, task), lambda arc, left: left.at[graph.neighbour[arc]].add(-1), state._waiting
        )
    else:
        line, slot = loopless.step(graph, state._line, task, processor)
        waiting = state._waiting - loopless.children(graph, task)
    is_own, count = jnp.arange(len(waiting), dtype=jnp.int32) == task, state._count + 1
    waiting, turn = jnp.where(is_own, -1, waiting), jnp.where(is_own, state._count, state._turn)
    after = count == graph.tasks, state.illegal, waiting, count, turn, line
    before = state.done, state.illegal | ~state.done, state._waiting, state._count, state._turn, state._line
    is_legal = known & (state._waiting[task] == 0) & (slot.finish < graph.horizon)
    return State(*choose(is_legal, after, before), graph)


def _has_loops(graph: Graph) -> bool:
    return jax.default_backend() == "cpu" or graph.resources is not None


def _index(name: str, value: ArrayLike) -> Array:
    value = jnp.asarray(value)
    if value.shape or not jnp.issubdtype(value.dtype, jnp.integer):
        raise InputError(f"{name} must be one integer, but is {value.dtype} of shape {value.shape}")
    return jnp.int32(value)


@jax.jit
@standard_promotion
def _finish_on(state: State) -> Array:
    graph = state._graph
    view, (n, m) = placing.View.of(graph), graph.times.shape

    def finish(task: Array, processor: Array) -> Array:
        if not _has_loops(graph):
            return loopless.offer(graph, state._line, task, processor).finish
        leader = view.timeline.processor_of(graph, view.timeline.candidates(graph, processor)[0])
        return placing.offer(view, state._line, task, leader).finish

    # Few tasks are ready as a rule, so they come first, and only the parts that hold any are looked at.
    size, processors = -(-n // _PARTS), jnp.arange(m, dtype=jnp.int32)
    place = jnp.where(state.ready, state.ready.cumsum() - 1, _PARTS * size)
    filler = jnp.full(_PARTS * size, state.ready.argmax(), jnp.int32)
    ready_first = filler.at[place].set(jnp.arange(n, dtype=jnp.int32), mode="drop")

    def fill(part: Array, ends: Array) -> Array:
        tasks = ready_first.reshape(_PARTS, size)[part]
        return ends.at[tasks].set(jax.vmap(jax.vmap(finish, (None, 0)), (0, None))(tasks, processors))

    ends = jax.lax.fori_loop(0, -(-state.ready.sum() // size), fill, jnp.full_like(graph.times, jnp.inf))
    return jnp.where((processors < graph.processors)[None] & (ends < graph.horizon), ends, jnp.inf)


@jax.jit
@standard_promotion
def _schedule(state: State) -> Schedule:
    graph, line = state._graph, state._line
    start = placing.View.of(graph).timeline.starts(line)
    last_if_unplaced, order = jnp.where(state.placed, start, jnp.inf), jnp.int32(jnp.argsort(state._turn))
    so_far = schedule_of(
        graph, Placement(line.processor, last_if_unplaced, line.finish, order, *[jnp.int32(0)] * 2)
    )
    processor, makespan = (
        jnp.where(state.placed, so_far.processor, -1),
        jnp.where(state.illegal, jnp.inf, line.finish.max()),
    )
    return Schedule(processor, start, line.finish, so_far.order, makespan)
