"""Scalar steps for the decoders' loops, which XLA compiles to plain loads, stores and compares."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.typing import ArrayLike

Tree = TypeVar("Tree")
_LARGE = 17_000


def get(array: Array, *index: ArrayLike) -> Array:
    """`array[index]`, without the code for negative indices. Fewer indices than axes give a row."""
    rest = array.shape[len(index) :]
    corner = [jnp.int32(at) for at in (*index, *[0] * len(rest))]
    sizes = (1,) * len(index) + rest
    if array.size >= _LARGE and jax.__version_info__ >= (0, 12, 2) and jax.default_backend() == "cpu":
        # XLA will not make one function of a loop in which two operations each touch 256 kB of arrays,
        # however little they read. It does not count those that stand in a call of their own.
        return set_xla_metadata(_cell_apart(array, corner, sizes), inlineable="false").reshape(rest)
    return _cell(array, corner, sizes).reshape(rest)


def _cell(array: Array, corner: list[Array], sizes: tuple[int, ...]) -> Array:
    return lax.dynamic_slice(array, corner, sizes, allow_negative_indices=False)


_cell_apart = jax.jit(_cell, static_argnums=2)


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


def computed_once(values: Tree) -> Tree:
    """Returns the values, and keeps XLA from compiling all that leads to them into each of their readers."""
    return lax.optimization_barrier(values)


def choose(condition: Array, chosen: Tree, otherwise: Tree) -> Tree:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
