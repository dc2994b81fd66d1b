"""Scalar steps for the decoders' loops, which XLA compiles to plain loads, stores and compares."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

Tree = TypeVar("Tree")


def get(array: Array, *index: ArrayLike) -> Array:
    """`array[index]`, without the code for negative indices. Fewer indices than axes give a row."""
    rest = array.shape[len(index) :]
    corner = [jnp.int32(at) for at in (*index, *[0] * len(rest))]
    cell = lax.dynamic_slice(array, corner, (1,) * len(index) + rest, allow_negative_indices=False)
    return cell.reshape(rest)


def put(array: Array, index: ArrayLike, value: ArrayLike) -> Array:
    """`array.at[index].set(value)`, as an update that XLA does in place."""
    cell = jnp.asarray(value, array.dtype)
    return lax.dynamic_update_index_in_dim(array, cell, jnp.int32(index), 0, allow_negative_indices=False)


def larger(a: ArrayLike, b: ArrayLike) -> Array:
    """The maximum in one instruction; `b` where `a` is NaN."""
    return jnp.where(jnp.greater(a, b), a, b)


def product(a: ArrayLike, b: ArrayLike) -> Array:
    """`a * b` of numbers that are not negative, with `0 * inf = 0`.

    The comparison also stops a compiler from fusing the product into a following sum. That would
    round differently from device to device.
    """
    return larger(jnp.multiply(a, b), 0.0)


def choose(condition: Array, chosen: Tree, otherwise: Tree) -> Tree:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
