"""Crossover and mutation of real variables, scaled to lie from 0 to 1. Any shape will do."""

import jax
import jax.numpy as jnp
from jax import Array

_CROSSOVER_INDEX = 30
_MUTATION_INDEX = 20


def simulated_binary(key: Array, first: Array, second: Array) -> Array:
    """SBX. Half of the variables are the first parent's; the others fall near either parent's."""
    choice, u = jax.random.uniform(key, (2, *first.shape), first.dtype)
    spread = _root(jnp.where(u < 0.5, 2 * u, 0.5 / (1 - u)), _CROSSOVER_INDEX + 1)
    crossed = (first + second + jnp.where(choice < 0.25, spread, -spread) * (first - second)) / 2
    return jnp.clip(jnp.where(choice < 0.5, crossed, first), 0, 1)


def polynomial(key: Array, x: Array, rate: float) -> Array:
    """Polynomial mutation: each variable takes a step, mostly a short one, with the chance `rate`."""
    choice, u = jax.random.uniform(key, (2, *x.shape), x.dtype)
    step = 1 - _root(u, _MUTATION_INDEX + 1)
    return jnp.clip(x + jnp.where(choice < rate / 2, step, jnp.where(choice < rate, -step, 0)), 0, 1)


def _root(x: Array, degree: int) -> Array:
    # On a CPU these are vectorised, and a power is not.
    return jnp.exp(jnp.log(x) / degree)
