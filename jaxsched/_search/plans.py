"""The default algorithm's genes: `[2n]`, each task's processor followed by a topological order."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._decode.graph import Graph, on
from jaxsched._decode.place import FREE, Placement, by_finish, place, reverse


def join(graph: Graph, processor: Array, order: Array) -> Array:
    return jnp.concatenate([jnp.where(graph.real, processor, 0), order], dtype=jnp.int32)


def split(genes: Array) -> tuple[Array, Array]:
    """`[n]` processors and the `[n]` order."""
    return genes[: len(genes) // 2], genes[len(genes) // 2 :]


def genes_of(graph: Graph, placed: Placement) -> Array:
    """Genes that decode to a schedule no longer than a placement in either direction."""
    return join(graph, placed.processor, reverse(graph, by_finish(graph, placed), placed.backward))


def decode(graph: Graph, genes: Array, bias: ArrayLike = 1.0) -> Placement:
    """The forward placement. A task is free if its gene names no processor that can run it."""
    processor, order = split(genes)
    usable = (processor < graph.processors) & jnp.isfinite(on(graph.times, processor))
    return place(graph, order, jnp.where(usable, processor, FREE), bias)


def cut_in_time(graph: Graph, key: Array, first: Array, second: Array) -> Array:
    """Crossover: one parent's plan up to a random point in its order, and the other's from there on."""
    cut_key, side_key = jax.random.split(key)
    (early, early_order), (late, late_order) = map(
        split,
        jnp.where(jax.random.bernoulli(side_key), jnp.stack([first, second]), jnp.stack([second, first])),
    )
    position = jnp.arange(len(early))
    cut = jax.random.randint(cut_key, (), 0, graph.tasks)
    taken = jnp.zeros(len(early), bool).at[early_order].set(position < cut, unique_indices=True)
    left = ~taken[late_order]
    order = early_order.at[jnp.where(left, cut + left.cumsum() - 1, len(early))].set(late_order, mode="drop")
    return join(graph, jnp.where(taken, early, late), order)
