"""Places one task: the step of every list scheduler. Twin of `Timeline::place` in `timelines/gaps.cuh`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose, get, larger
from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay
from jaxsched._timing.timelines import gaps, profile

FREE = -1
# The state and the slots of any timeline.
Line: TypeAlias = Any
Slot: TypeAlias = Any


class View(NamedTuple):
    """The tasks to place, as functions of scalars. A whole graph is one view, and a window is another.

    Attributes:
        timeline: one of `timelines`.
        arcs: `task ->` the first arc that it waits for, and the one after its last.
        arc: `arc -> (parent, data)`.
        earliest: `(task, processor) ->` the soonest start.
        time: `(task, processor) ->` the run time.
    """

    graph: Graph
    backward: ArrayLike
    timeline: Any
    arcs: Callable[[Array], tuple[Array, Array]]
    arc: Callable[[Array], tuple[Array, Array]]
    earliest: Callable[[Array, Array], Array]
    time: Callable[[Array, Array], Array]

    @classmethod
    def of(cls, graph: Graph, backward: ArrayLike = 0) -> "View":
        return cls(
            graph,
            backward,
            profile if graph.resources else gaps,
            arcs=functools.partial(graph.arcs, backward),
            arc=lambda arc: (get(graph.neighbour, arc), get(graph.data, arc)),
            earliest=functools.partial(get, graph.margin, backward),
            time=functools.partial(get, graph.times),
        )


def offer(view: View, line: Line, task: Array, processor: Array) -> Slot:
    """The task's earliest slot on a processor, once its inputs are there."""

    def wait(arc: Array, ready: Array) -> Array:
        parent, data = view.arc(arc)
        link = get(view.graph.links, view.backward, get(line.processor, parent), processor)
        return larger(get(line.finish, parent) + table_delay(link, data), ready)

    ready = lax.fori_loop(*view.arcs(task), wait, view.earliest(task, processor))
    return view.timeline.earliest_slot(view.graph, line, task, processor, ready, view.time(task, processor))


def step(view: View, line: Line, task: Array, pin: Array, cost: Callable[[Slot], Array]) -> tuple[Line, Slot]:
    """Puts the task on its pinned processor or, if `pin` is `FREE`, into the first slot of least cost."""
    first, end = view.timeline.candidates(view.graph, pin)

    def consider(candidate: Array, best: tuple[Array, Slot]) -> tuple[Array, Slot]:
        slot = offer(view, line, task, view.timeline.processor_of(view.graph, candidate))
        own = cost(slot)
        return choose((own < best[0]) | (candidate == first), (own, slot), best)

    zero = jnp.zeros((), line.finish.dtype)
    slot = lax.fori_loop(first, end, consider, (zero, view.timeline.no_slot(view.graph, first, zero)))[1]
    return view.timeline.occupy(view.graph, line, task, slot), slot
