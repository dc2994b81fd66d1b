"""The order of a priority queue that tasks enter when their last parent has left it."""

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._timing.graph import Graph


def ready_list_order(graph: Graph, priority: Array) -> Array:
    """`[n]`: again and again, the ready task of highest `[n]` priority. Padding comes last.

    Unlike a rank, the priority need not fall along the edges, so no sort gives this order.
    """

    def pop(count: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        waiting, order = state
        task = jnp.int32(jnp.where(waiting == 0, priority, -jnp.inf).argmax())

        def release(arc: Array, waiting: Array) -> Array:
            return waiting.at[graph.neighbour[arc]].add(-1)

        arcs = graph.offsets[1, task], graph.offsets[1, task + 1]
        return lax.fori_loop(*arcs, release, waiting.at[task].set(-1)), order.at[count].set(task)

    waiting = jnp.where(graph.real, jnp.diff(graph.offsets[0]), -1)
    return lax.fori_loop(0, graph.tasks, pop, (waiting, jnp.arange(len(priority), dtype=jnp.int32)))[1]
