"""The classic greedy rules for independent tasks. On a graph they choose among the tasks that are ready."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._heuristics.min_min import independent_min_min
from jaxsched._heuristics.timed import fully_timed
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.links import table_delay
from jaxsched._timing.place import place, schedule_of
from jaxsched._timing.step import FREE


@jax.jit
@standard_promotion
@fully_timed
def mct(problem: Problem) -> Schedule:
    """Minimum completion time: each task, in the order given but parents first, goes where it ends first."""
    require_support("mct", problem)
    graph, order = graph_of(problem), jnp.asarray(problem._topology.order)
    return schedule_of(graph, place(graph, order, jnp.full_like(order, FREE)))


@jax.jit
@standard_promotion
@fully_timed
def min_min(problem: Problem) -> Schedule:
    """Again and again, the ready task that can finish first goes where it does.

    Without edges and release times this takes `O(n m log n)`; with them, `O(n^2 m)`.
    """
    require_support("min_min", problem)
    graph = graph_of(problem)
    independent = (problem._topology.edges == 0) & ~jnp.any(problem.release)
    if graph.resources or graph.rules:
        return schedule_of(
            graph, place(graph, *_most_urgent_first(graph, lambda finish: -finish.min(axis=1)))
        )
    # Each way gets either all tasks or none. Under `vmap`, a `cond` would run both in full.
    quick = independent_min_min(graph.times, graph.margin[0, 0], graph.real & independent)
    order, processor = _most_urgent_first(graph, lambda finish: -finish.min(axis=1), ~independent)
    return schedule_of(graph, place(graph, order, jnp.where(independent, quick, processor)))


@jax.jit
@standard_promotion
@fully_timed
def max_min(problem: Problem) -> Schedule:
    """Again and again, the ready task whose soonest finish is the latest takes it. `O(n^2 m)`."""
    require_support("max_min", problem)
    graph = graph_of(problem)
    return schedule_of(graph, place(graph, *_most_urgent_first(graph, lambda finish: finish.min(axis=1))))


@jax.jit
@standard_promotion
@fully_timed
def sufferage(problem: Problem) -> Schedule:
    """Again and again, the ready task with the most to lose on its second choice goes first. `O(n^2 m)`."""
    require_support("sufferage", problem)
    graph = graph_of(problem)
    return schedule_of(graph, place(graph, *_most_urgent_first(graph, _regret)))


def _regret(finish: Array) -> Array:
    is_best = jnp.arange(finish.shape[1])[None] == finish.argmin(axis=1, keepdims=True)
    return jnp.where(is_best, jnp.inf, finish).min(axis=1) - finish.min(axis=1)


class _Inputs(NamedTuple):
    """`[n, m]` arrivals of the inputs made so far, and `[n]` parents still to come, -1 once placed."""

    arrival: Array
    waiting: Array


def _most_urgent_first(
    graph: Graph, urgency: Callable[[Array], Array], needed: Array | bool = True
) -> tuple[Array, Array]:
    """An `[n]` order and `[n]` processors. `urgency` maps `[n, m]` possible finish times to `[n]`.

    With resources it gives only the order, for which a site counts as one queue that serves its cores'
    share of a task at a time. Each task then goes where it really finishes first.
    """
    (n, m), resources = graph.times.shape, graph.resources
    times = jnp.where(graph.leading[None], graph.times, jnp.inf) if resources else graph.times

    def append(
        count: Array, state: tuple[_Inputs, Array, Array, Array]
    ) -> tuple[_Inputs, Array, Array, Array]:
        inputs, free, order, processor = state

        def finish(tasks: Array | slice) -> Array:
            return jnp.maximum(inputs.arrival[tasks], free[None]) + times[tasks]

        task = jnp.where(inputs.waiting == 0, urgency(finish(slice(None))), -jnp.inf).argmax()
        offers = finish(task[None])[0]
        chosen, end = offers.argmin(), offers.min()

        def send(arc: Array, inputs: _Inputs) -> _Inputs:
            child, delay = graph.neighbour[arc], table_delay(graph.links[0, chosen], graph.data[arc])
            return _Inputs(inputs.arrival.at[child].max(end + delay), inputs.waiting.at[child].add(-1))

        busy_until = jnp.where(times[task, chosen] > 0, end, 0)
        if resources:
            share = (resources.cores[task] / resources.width[resources.site[chosen]]).astype(end.dtype)
            busy_until = free[chosen] + share * times[task, chosen]
        inputs = inputs._replace(waiting=inputs.waiting.at[task].set(-1))
        return (
            lax.fori_loop(graph.offsets[1, task], graph.offsets[1, task + 1], send, inputs),
            free.at[chosen].max(busy_until),
            order.at[count].set(jnp.int32(task)),
            processor.at[task].set(FREE if resources or graph.rules else jnp.int32(chosen)),
        )

    inputs = _Inputs(graph.margin[0], jnp.where(graph.real, jnp.diff(graph.offsets[0]), -1))
    first = inputs, jnp.zeros(m, graph.times.dtype), jnp.arange(n, dtype=jnp.int32), jnp.zeros(n, jnp.int32)
    return lax.fori_loop(0, jnp.where(needed, graph.tasks, 0), append, first)[2:]
