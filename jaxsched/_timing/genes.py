"""A plan as genes: `[2n]`, each task's processor followed by a topological order."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._timing.graph import Graph, on
from jaxsched._timing.place import Placement, place
from jaxsched._timing.step import FREE


def join_genes(graph: Graph, processor: Array, order: Array) -> Array:
    return jnp.concatenate([jnp.where(graph.real, processor, 0), order], dtype=jnp.int32)


def split_genes(genes: Array) -> tuple[Array, Array]:
    """`[n]` processors and the `[n]` order."""
    return genes[: len(genes) // 2], genes[len(genes) // 2 :]


def decode_genes(graph: Graph, genes: Array, bias: ArrayLike = 1.0) -> Placement:
    """The forward placement. A task is free if its gene names no processor that can run it."""
    processor, order = split_genes(genes)
    usable = (processor < graph.processors) & jnp.isfinite(on(graph.times, processor))
    return place(graph, order, jnp.where(usable, processor, FREE), bias)
