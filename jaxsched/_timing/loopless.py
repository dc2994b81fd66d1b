"""`step.py` without resources and without loops, for an accelerator under `vmap`.

There a loop of unknown length costs a round trip to the host for each turn. Looking at every arc and every
gap at once is far faster.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay
from jaxsched._timing.timelines.gaps import Slot, Timeline, occupy


def offer(graph: Graph, line: Timeline, task: Array, processor: Array) -> Slot:
    """The task's earliest slot on a processor, as `step.offer` finds it going forward."""
    (n, m), arcs = graph.times.shape, jnp.arange(len(graph.neighbour) // 2 + 1, dtype=jnp.int32)
    parent, (first, end) = graph.neighbour[: len(arcs)], graph.arcs(0, task)
    delays = table_delay(graph.links[0, line.processor[parent], processor], graph.data[: len(arcs)])
    ready = jnp.max(line.finish[parent] + delays, where=(arcs >= first) & (arcs < end), initial=0)
    ready, time = jnp.maximum(ready, graph.margin[0, task, processor]), graph.times[task, processor]

    # A task of time 0 has left a gap that is none, open since ever.
    owner = jnp.concatenate([line.processor, jnp.arange(m + 1, dtype=jnp.int32)])
    starts = jnp.maximum(ready, line.opens)
    fits = (
        (owner == processor)
        & (line.opens > -jnp.inf)
        & (line.opens < line.closes)
        & (starts + time <= line.closes)
    )
    gap = jnp.where(time > 0, jnp.int32(jnp.where(fits, starts, jnp.inf).argmin()), n + m)
    return Slot(processor, starts[gap], starts[gap] + time, gap, line.opens[gap], line.previous[gap])


def step(graph: Graph, line: Timeline, task: Array, pin: Array) -> tuple[Timeline, Slot]:
    """Puts the task on its pinned processor or, if it is free, where it finishes first."""
    processors = jnp.arange(graph.times.shape[1], dtype=jnp.int32)
    slots = jax.vmap(offer, (None, None, None, 0))(graph, line, task, processors)
    slot = jax.tree.map(lambda own: own[jnp.where(pin < 0, slots.finish.argmin(), pin)], slots)
    return occupy(graph, line, task, slot), slot
