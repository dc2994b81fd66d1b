"""Random keys that are cheap to compile.

A generation draws from some thirty keys. With JAX's own generator each draw is a loop on the CPU, and
together they take longer to compile than all the rest.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# Importing its public home, `jax.extend`, adds to the settings on which `jit` keys its cache. This module may
# first be loaded in the middle of a user's trace, which would then be compiled twice.
from jax._src.extend.random import define_prng_impl

from jaxsched._model.arrays import AnyArray

_GOLDEN = np.uint32(0x9E3779B9)


def _mix(bits: AnyArray) -> AnyArray:
    for shift, factor in (16, 0x21F0AAAD), (15, 0x735A2D97):
        bits = (bits ^ (bits >> shift)) * np.uint32(factor)
    return bits ^ (bits >> 15)


def bits_at(words: AnyArray, counters: AnyArray) -> AnyArray:
    """32 random bits for each of an array of uint32 counters, from `[2]` uint32 words. NumPy stays NumPy."""
    return _mix(_mix(words[0] + counters * _GOLDEN) ^ words[1])


def _counters(shape: tuple[int, ...]) -> Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _derived(key: Array, salt: Array) -> Array:
    """`[..., 2]` keys: one step of a congruential generator for each word. Only a draw mixes the bits.

    XLA recomputes a key's whole descent wherever it is used. If every split mixed, compiling would take
    twice as long with each, and soon hours.
    """
    multipliers = jnp.broadcast_to(jnp.array([0x915F77F5, 0x93D765DD], jnp.uint32), salt.shape)
    return (jnp.broadcast_to(key, salt.shape) + salt) * multipliers


def _random_bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    def words(salt: int) -> Array:
        return bits_at((key[0], key[1] + jnp.uint32(salt)), _counters(shape))

    bits = words(0).astype(f"uint{width}")
    return bits if width <= 32 else bits << 32 | words(1).astype(bits.dtype)


_LIGHT = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: jnp.full(2, seed, jnp.uint32),
    split=lambda key, shape: _derived(key, 2 * _counters((*shape, 2)) * _GOLDEN + 1),
    random_bits=_random_bits,
    fold_in=lambda key, number: _derived(
        key, jnp.full(2, jnp.uint32(number) * jnp.uint32(0x85EBCA6B) + jnp.uint32(0x68E31DA4))
    ),
    name="jaxsched_light",
)


def words_of(key: Array) -> Array:
    """`[2]` uint32 that stand for a key of any kind."""
    if jax.random.key_impl(key) == _LIGHT:
        return jax.random.key_data(key)
    return jax.random.bits(key, (2,), jnp.uint32)


def light_key(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl=_LIGHT)


def standard_key(key: Array) -> Array:
    """A key of JAX's own for a user's function, since some distributions take no other."""
    return jax.random.wrap_key_data(jax.random.bits(key, (2,), jnp.uint32), impl="threefry2x32")
