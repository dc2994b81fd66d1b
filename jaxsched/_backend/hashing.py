"""Random numbers, powers and logarithms in integer arithmetic, which every device computes alike.

Twin of `hashing.cuh`.
"""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

# `half_power` and `log2` count in fractions of this.
ONE_BITS = 19


def roll(seed: Array, counter: ArrayLike) -> Array:
    """32 random bits for each `counter` of one uint32 `seed`."""
    bits = (seed + jnp.uint32(counter)) * jnp.uint32(0x9E3779B1)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    return bits ^ (bits >> 13)


def below(bits: Array, limit: ArrayLike) -> Array:
    """A whole number under `limit`, which is at most 65536, from the upper half of `bits`."""
    return jnp.int32(((bits >> 16) * jnp.uint32(limit)) >> 16)


def share(seed: Array, counter: ArrayLike) -> Array:
    """A float32 from 0 up to 1 for each `counter`."""
    return jnp.float32(jnp.int32(roll(seed, counter) >> 8)) * 2.0**-24


def drawn_below(seed: Array, counter: ArrayLike, limit: ArrayLike) -> Array:
    """A whole number under a `limit` of any size for each `counter`; 0 if there is none."""
    return jnp.minimum(jnp.int32(share(seed, counter) * jnp.float32(limit)), jnp.maximum(limit - 1, 0))


def half_power(x: Array) -> Array:
    """`2 ** (ONE_BITS - x)` as uint32, to 0.3%, for float32 `x >= 0`."""
    fixed = jnp.uint32(jnp.where(x < 30, x, 30) * 16384)
    part = fixed & 16383
    drop = (part * (11003 - ((part * 2811) >> 14))) >> 9
    return ((1 << ONE_BITS) - drop) >> (fixed >> 14)


def log2(count: Array) -> Array:
    """The logarithm of a uint32 above 0, in float32, to 0.01."""
    bits = lax.bitcast_convert_type(jnp.float32(count), jnp.int32)
    part = (bits >> 9) & 16383
    bulge = (((part * (16384 - part)) >> 14) * 5679) >> 5
    return jnp.float32(bits - (127 << 23) + bulge) * 2.0**-23
