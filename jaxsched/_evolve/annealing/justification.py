"""Forward-backward improvement, which closes the holes that a list schedule leaves in its resources."""

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import Placement, by_time, place, reverse

PASSES = 3


def place_justified(
    graph: Graph, order: Array, pins: Array, bias: Array, seed: Array, noise: Array
) -> Placement:
    """Places the tasks as `place` does, then as late as they can go, and then as early again.

    Each further pass takes the tasks by falling finish in the last, and keeps their processors.

    Args:
        seed: uint32.
        noise: in that order each task's finish counts as sooner by up to this share of its own time. That
            keeps the order topological, and lets the passes leave a plan that they would only repeat.
    """

    def next_pass(number: Array, carry: tuple[Array, Placement]) -> tuple[Array, Placement]:
        order, last = carry
        placed = place(graph, order, last.processor, bias, number % 2)
        start, finish = (jnp.minimum(times, graph.horizon) for times in (placed.start, placed.finish))
        drawn = hashing.share(hashing.roll(seed, number), jnp.arange(len(order)))
        moment = jnp.maximum(finish - jnp.where(number == 0, noise, 1 / 64) * drawn * (finish - start), start)
        return reverse(graph, by_time(graph, order, moment, start)), placed

    zeros = jnp.zeros(len(order), graph.times.dtype)
    unplaced = Placement(pins, zeros, zeros, order, jnp.int32(0), zeros[0])
    return lax.fori_loop(0, PASSES, next_pass, (order, unplaced))[1]
