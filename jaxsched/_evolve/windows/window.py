"""A window: a few consecutive tasks of an order, cut out as a small problem of their own.

Twin of `window.cuh`.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import get, larger, put
from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay
from jaxsched._timing.step import View

# A window ends early if the edges inside it would number more than this for each task that it can hold.
ARCS_PER_TASK = 8


class Pass(NamedTuple):
    """A pass under way. Tasks before `fixed` in the order are final.

    Attributes:
        order: `[n]`.
        position: `[n]`, each task's in the order.
        processor: `[n]`.
        start: `[n]`. It and `finish` are set once a window has held the task.
        fixed: how many are final.
        done: `[m]`, when each processor finishes its final tasks.
        rest: `[m]`, the time from the start of each processor's first task after the window to the end.
    """

    order: Array
    position: Array
    processor: Array
    start: Array
    finish: Array
    fixed: Array
    done: Array
    rest: Array


class Window(NamedTuple):
    """`size` of at most `w` tasks, its members, with all that lies outside folded into two tables.

    Attributes:
        task: `[w]`, the task that each member is.
        times: `[w, m]`.
        earliest: `[w, m]`, the soonest start, given the final tasks.
        tail: `[w, m]`, the longest way to the end that leaves the window straight from this task.
        offsets: `[w + 1]`. A member waits for the arcs from `offsets[member]` up to `offsets[member + 1]`.
        parent: the member that each arc waits for; `data` is its data.
    """

    size: Array
    task: Array
    times: Array
    earliest: Array
    tail: Array
    offsets: Array
    parent: Array
    data: Array

    def view(self, graph: Graph, backward: Array) -> View:
        """The members as tasks to place."""
        return View.of(graph, backward)._replace(
            arcs=lambda member: (get(self.offsets, member), get(self.offsets, member + 1)),
            arc=lambda arc: (get(self.parent, arc), get(self.data, arc)),
            earliest=functools.partial(get, self.earliest),
            time=functools.partial(get, self.times),
        )


def cut_window(
    graph: Graph, state: Pass, remaining: Array, backward: Array, wanted: Array, max_size: int
) -> Window:
    """The next `wanted` tasks, or as many as fit.

    Args:
        remaining: `[n]`, the time from each task's start to the end, as the last pass left it.
    """
    capacity, m = ARCS_PER_TASK * max_size, graph.times.shape[1]
    table = jnp.zeros((max_size, m), jnp.float32)

    def across(direction: Array, arc: Array, times: Array) -> Array:
        """`[m]`, the neighbour's entry of `times`, plus the delay to each processor."""
        other = get(graph.neighbour, arc)
        link = get(graph.links, direction, get(state.processor, other))
        return get(times, other) + table_delay(link, get(graph.data, arc))

    def add_member(carry: tuple[Window, Array]) -> tuple[Window, Array]:
        window, used = carry
        member, task = window.size, get(state.order, state.fixed + window.size)

        def add_parent(
            arc: Array, sofar: tuple[Array, Array, Array, Array]
        ) -> tuple[Array, Array, Array, Array]:
            earliest, parent, data, used = sofar
            other = get(state.position, get(graph.neighbour, arc)) - state.fixed
            earliest = jnp.where(other < 0, larger(across(backward, arc, state.finish), earliest), earliest)
            free = jnp.minimum(used, capacity)
            return (
                earliest,
                put(parent, free, other),
                put(data, free, get(graph.data, arc)),
                used + (other >= 0),
            )

        first = get(graph.margin, backward, task), window.parent, window.data, used
        earliest, parent, data, used = lax.fori_loop(*graph.arcs(backward, task), add_parent, first)
        return Window(
            size=member + (used <= capacity),
            task=put(window.task, member, task),
            times=put(window.times, member, get(graph.times, task)),
            earliest=put(window.earliest, member, earliest),
            tail=window.tail,
            offsets=put(window.offsets, member + 1, used),
            parent=parent,
            data=data,
        ), used

    empty = Window(
        size=jnp.int32(0),
        task=jnp.zeros(max_size, jnp.int32),
        times=table,
        earliest=table,
        tail=table,
        offsets=jnp.zeros(max_size + 1, jnp.int32),
        parent=jnp.zeros(capacity + 1, jnp.int32),
        data=jnp.zeros(capacity + 1, jnp.float32),
    )
    window, _ = lax.while_loop(
        lambda c: (c[0].size < wanted) & (c[1] <= capacity), add_member, (empty, jnp.int32(0))
    )

    def add_tail(member: Array, tails: Array) -> Array:
        def add_child(arc: Array, tail: Array) -> Array:
            outside = get(state.position, get(graph.neighbour, arc)) >= state.fixed + window.size
            return jnp.where(outside, larger(across(1 - backward, arc, remaining), tail), tail)

        task = get(window.task, member)
        tail = lax.fori_loop(
            *graph.arcs(1 - backward, task), add_child, get(graph.margin, 1 - backward, task)
        )
        return put(tails, member, tail)

    return window._replace(tail=lax.fori_loop(jnp.int32(0), window.size, add_tail, window.tail))
