"""`step.py` without resources and without loops, for an accelerator under `vmap`.

There a loop of unknown length costs a round trip to the host for each turn. Looking at every arc and every
gap at once is far faster.
"""

import jax.numpy as jnp
from jax import Array

from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay
from jaxsched._timing.timelines.gaps import Slot, Timeline


def offer(graph: Graph, line: Timeline, task: Array, pin: Array) -> Slot:
    """The task's earliest slot on its pinned processor or, if it is free, the one in which it ends first."""
    (n, m), arcs = graph.times.shape, jnp.arange(len(graph.neighbour) // 2 + 1, dtype=jnp.int32)
    parent, (first, end) = graph.neighbour[: len(arcs)], graph.arcs(0, task)
    delays = table_delay(graph.links[0, line.processor[parent]], graph.data[: len(arcs), None])
    is_own = ((arcs >= first) & (arcs < end))[:, None]
    ready = jnp.max(line.finish[parent, None] + delays, axis=0, where=is_own, initial=0)

    # A task of time 0 has left a gap that is none, open since ever. Another such task waits for no gap.
    gaps = jnp.arange(n + m, dtype=jnp.int32)
    owner, opens, closes = jnp.append(line.processor, gaps[:m]), line.opens[:-1], line.closes[:-1]
    ready, time = jnp.maximum(ready, graph.margin[0, task])[owner], graph.times[task][owner]
    start = jnp.where(time > 0, jnp.maximum(ready, opens), ready)
    fits = (gaps >= n) | ((opens > -jnp.inf) & (opens < closes) & (start + time <= closes) & (time > 0))
    finish = jnp.where(fits & ((pin < 0) | (owner == pin)), start + time, jnp.inf)
    # Of equal finishes, that on the first processor wins.
    gap = jnp.int32(jnp.where(finish == finish.min(), owner, m).argmin())
    used = jnp.where(time[gap] > 0, gap, n + m)
    return Slot(owner[gap], start[gap], finish[gap], used, line.opens[used], line.previous[used])


def step(graph: Graph, line: Timeline, task: Array, pin: Array) -> tuple[Timeline, Slot]:
    """Puts the task into its slot, as `gaps.occupy` does but for the links, which nothing here follows."""
    slot, gaps = offer(graph, line, task, pin), jnp.arange(len(line.opens), dtype=jnp.int32)
    is_own, is_used = gaps == task, (gaps == slot.gap) & (slot.gap < len(gaps) - 1)
    return Timeline(
        processor=jnp.where(is_own[: len(line.finish)], slot.processor, line.processor),
        finish=jnp.where(is_own[: len(line.finish)], slot.finish, line.finish),
        opens=jnp.where(is_own, slot.opens, jnp.where(is_used, slot.finish, line.opens)),
        closes=jnp.where(is_own, slot.start, line.closes),
        previous=line.previous,
    ), slot


def children(graph: Graph, task: Array) -> Array:
    """`[n]`, how many edges lead from the task to each. A running sum finds them, since a scatter is slow."""
    from_task = jnp.int32(graph.neighbour[: len(graph.neighbour) // 2] == task)
    return jnp.diff(jnp.append(jnp.int32(0), from_task.cumsum(dtype=jnp.int32))[graph.offsets[0]])
