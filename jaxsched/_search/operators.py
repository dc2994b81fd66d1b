"""Selection and crossover for any genes."""

import jax
import jax.numpy as jnp
from jax import Array


def tournament(key: Array, fitness: Array, count: int, size: int = 2) -> Array:
    """`[count]` indices, each that of the least `[population]` fitness among `size` random draws."""
    entrants = jax.random.randint(key, (size, count), 0, len(fitness), jnp.int32)
    return jnp.take_along_axis(entrants, fitness[entrants].argmin(axis=0, keepdims=True), axis=0)[0]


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
    cut = jax.random.randint(key, (), 1, len(first))
    return jnp.where(jnp.arange(len(first)) < cut, first, second)


def two_point_crossover(key: Array, first: Array, second: Array) -> Array:
    """Takes the `[length]` genes between two random cuts from the second parent."""
    one, other = jax.random.randint(key, (2,), 0, len(first) + 1)
    position = jnp.arange(len(first))
    return jnp.where((position < one) == (position < other), first, second)
