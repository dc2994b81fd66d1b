"""Selection, crossover and survival."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend import hashing
from jaxsched._backend.scalars import choose, computed_once
from jaxsched._model.promotion import standard_promotion
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import Graph


def tournament(key: Array, fitness: Array, count: int, size: int = 2) -> Array:
    """`[count]` indices, each that of the least `[population]` fitness among `size` random draws."""
    entrants = jnp.int32(jax.random.bits(key, (size, count), jnp.uint32) % len(fitness))
    return jnp.take_along_axis(entrants, fitness[entrants].argmin(axis=0, keepdims=True), axis=0)[0]


@standard_promotion
def roulette(key: Array, fitness: Array, count: int) -> Array:
    """`[count]` indices, drawn in proportion to how far each fitness is below the worst finite one."""
    finite = jnp.isfinite(fitness)
    lead = jnp.where(finite, jnp.max(fitness, where=finite, initial=-jnp.inf) - fitness, 0)
    weight = jnp.where(lead.any(), lead, finite | ~finite.any())
    return jax.random.choice(key, len(fitness), (count,), p=weight / weight.max())


def uniform_crossover(key: Array, first: Array, second: Array) -> Array:
    """Takes each of the `[length]` genes from either parent."""
    return jnp.where(jax.random.bernoulli(key, jnp.float32(0.5), first.shape), first, second)


def one_point_crossover(key: Array, first: Array, second: Array) -> Array:
    """Takes the `[length]` genes from the first parent up to a random cut, and then from the second."""
    cut = jax.random.randint(key, (), 1, first.shape[-1])
    return jnp.where(_positions(first) < cut, first, second)


def two_point_crossover(key: Array, first: Array, second: Array) -> Array:
    """Takes the `[length]` genes between two random cuts from the second parent."""
    one, other = jax.random.randint(key, (2,), 0, first.shape[-1] + 1)
    position = _positions(first)
    return jnp.where((position < one) == (position < other), first, second)


def _positions(genes: Array) -> Array:
    """Along the last axis, so that a task's processor and its turn go together."""
    return jnp.broadcast_to(jnp.arange(genes.shape[-1]), genes.shape)


def cut_in_time(graph: Graph, seed: Array, first: Array, second: Array) -> Array:
    """Crosses `[2n]` genes: one parent's plan up to a random point in its order, and then the other's."""
    side, cut = computed_once((hashing.share(seed, 0) < 0.5, hashing.drawn_below(seed, 1, graph.tasks)))
    parents = choose(side, (first, second), (second, first))
    (early, early_order), (late, late_order) = map(split_genes, parents)
    position = jnp.arange(len(early))
    taken = jnp.zeros(len(early), bool).at[early_order].set(position < cut, unique_indices=True)
    left = ~taken[late_order]
    order = early_order.at[jnp.where(left, cut + left.cumsum() - 1, len(early))].set(late_order, mode="drop")
    return join_genes(graph, jnp.where(taken, early, late), order)


def fittest(key: Array, parents: Array, children: Array) -> Array:
    """`[population]` indices into the parents followed by the children: the better half, the best first."""
    # No other way to sort is notably faster at any size, on either device: see docs/results/research.md.
    return lax.top_k(-jnp.concatenate([parents, children]), len(parents))[1]


def cooled(first: ArrayLike, last: ArrayLike, progress: Array) -> Array:
    """From `first` to `last` by equal factors, as the progress goes from 0 to 1."""
    return jnp.float32(first) ** (1 - progress) * jnp.float32(last) ** progress
