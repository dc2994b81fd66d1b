"""Maxima that a temperature makes smooth. At 0 they are the true ones, and ties share the derivative."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError

# A value this many temperatures under the largest has no weight, even in float64.
_OUT_OF_REACH = 750


def validate_temperature(temperature: ArrayLike) -> None:
    if is_traced(temperature):
        valid = jnp.ndim(temperature) == 0
    else:
        value = np.asarray(temperature)
        valid = value.ndim == 0 and value.dtype.kind in "iuf" and bool(0 <= value < np.inf)
    if not valid:
        raise InputError(f"temperature must be one number, 0 or more, but is {temperature!r}")


def weight(value: Array, top: Array, temperature: Array) -> Array:
    """What a value counts beside the largest, `top`, which counts 1."""
    warm = jnp.where(temperature > 0, temperature, 1)
    near = value - top >= -_OUT_OF_REACH * temperature
    return jnp.where(near, jnp.exp(jnp.where(near, value - top, 0) / warm), 0)


def soft_max(values: Array, temperature: Array) -> Array:
    """`temperature * logsumexp(values / temperature)` over the first axis. `-inf` leaves a value out."""
    top = values.max(axis=0)
    level = lax.stop_gradient(top)
    smooth = level + temperature * jnp.log(weight(values, level[None], temperature).sum(axis=0))
    return jnp.where(temperature > 0, smooth, top)


def soft_larger(a: Array, b: Array, temperature: Array) -> Array:
    """`soft_max` of two arrays of one shape."""
    return soft_max(jnp.stack([a, b]), temperature)
