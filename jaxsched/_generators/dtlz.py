"""The test functions DTLZ1 to DTLZ4 of Deb, Thiele, Laumanns and Zitzler.

Each maps `[D]` variables from 0 to 1 onto `[objectives]` values. The first `objectives - 1` variables say
where along the front a point lies. It is on the front when all others are 0.5.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError


def dtlz1(x: ArrayLike, objectives: int = 3) -> Array:
    """The front is the plane where the objectives sum to 0.5, behind many local fronts."""
    position, offset = _split(x, objectives)
    return _products(position, 1 - position) * (1 + _rugged(offset)) / 2


def dtlz2(x: ArrayLike, objectives: int = 3) -> Array:
    """The front is the unit sphere."""
    position, offset = _split(x, objectives)
    return _on_sphere(position) * (1 + jnp.sum(offset**2))


def dtlz3(x: ArrayLike, objectives: int = 3) -> Array:
    """The front is the unit sphere, behind many local fronts."""
    position, offset = _split(x, objectives)
    return _on_sphere(position) * (1 + _rugged(offset))


def dtlz4(x: ArrayLike, objectives: int = 3) -> Array:
    """The front is the unit sphere, but nearly all of the variables' range maps to one corner of it."""
    position, offset = _split(x, objectives)
    return _on_sphere(position**100) * (1 + jnp.sum(offset**2))


def _split(x: ArrayLike, objectives: int) -> tuple[Array, Array]:
    require_whole(2, objectives=objectives)
    x = jnp.asarray(x)
    if x.ndim != 1 or len(x) < objectives:
        raise InputError(f"x has shape {x.shape}, but must be a vector of at least {objectives} variables")
    return x[: objectives - 1], x[objectives - 1 :] - 0.5


def _rugged(offset: Array) -> Array:
    # 2 sin^2 is 1 - cos of the double angle, without the cancellation near the front.
    return 100 * jnp.sum(offset**2 + 2 * jnp.sin(10 * jnp.pi * offset) ** 2)


def _on_sphere(position: Array) -> Array:
    # In float32 the cosine of pi / 2 is negative.
    return _products(jnp.sin((1 - position) * jnp.pi / 2), jnp.sin(position * jnp.pi / 2))


def _products(shared: Array, last: Array) -> Array:
    one = jnp.ones(1, shared.dtype)
    return (jnp.concatenate([one, jnp.cumprod(shared)]) * jnp.concatenate([last, one]))[::-1]
