"""Which points are as good as which. Points are the columns of `[M, k]` arrays, and lower is better.

Loops over the objectives are unrolled, so that a comparison of many points is one fused operation.
"""

import functools
import operator

import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.fronts import pairs


def cleaned(values: Array) -> Array:
    """A point with any NaN or infinite objective becomes `inf` in all, so that every other dominates it."""
    return jnp.where(jnp.isfinite(values).all(axis=0, keepdims=True), values, jnp.inf)


def covers(first: Array, second: Array) -> Array:
    """Whether `first` is no worse than `second` in every objective. The axes after the first broadcast."""
    return functools.reduce(operator.and_, (a <= b for a, b in zip(first, second, strict=True)))


def dominators(values: Array) -> Array:
    """`[k]`, how many points dominate each, or equal it and come earlier."""
    index = jnp.arange(values.shape[1], dtype=jnp.int32)

    def beats(rival: tuple[Array, Array]) -> Array:
        number, point = rival
        return covers(point, values) & (~covers(values, point) | (number < index))

    return pairs.count(beats, (index, values.T))


def on_front(values: Array) -> Array:
    """`[k]`: the finite points that are neither dominated nor repeats."""
    return (dominators(values) == 0) & jnp.isfinite(values[0])


def front_first(values: Array, valid: Array) -> Array:
    """`[k]` indices: the valid points by rising objectives, then the others."""
    return jnp.lexsort((*values[::-1], ~valid))
