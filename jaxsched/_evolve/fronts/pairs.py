"""Reductions over all pairs of two sets. Each takes a function that gives one row of the table of pairs.

An accelerator gets the whole table as one wide operation. A CPU is several times faster when it goes row
by row, and never stores the table.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

Row = Callable[[Any], Array]


def count(row: Row, items: Any) -> Array:
    """`[columns]`, for how many of the items, a pytree with a first axis, `row(item)` is true."""

    def by_rows() -> Array:
        return lax.scan(lambda total, item: (total + row(item), None), _filled(row, items, 0), items)[0]

    return _by_device(by_rows, lambda: jax.vmap(row)(items).sum(axis=0, dtype=jnp.int32))


def best(row: Row, items: Any) -> Array:
    """`[columns]`, the first item with the greatest float32 `row(item)`; their number if none is above -1."""
    size = len(jax.tree.leaves(items)[0])

    def by_rows() -> Array:
        def compare(leader: tuple[Array, Array], numbered: Any) -> tuple[tuple[Array, Array], None]:
            values = row(numbered[1])
            ahead = values > leader[0]
            return (jnp.where(ahead, values, leader[0]), jnp.where(ahead, numbered[0], leader[1])), None

        nobody = jnp.float32(_filled(row, items, -1)), _filled(row, items, size)
        return lax.scan(compare, nobody, (jnp.arange(size, dtype=jnp.int32), items))[0][1]

    def at_once() -> Array:
        table = jax.vmap(row)(items)
        return jnp.where(table.max(axis=0) > -1, table.argmax(axis=0), size).astype(jnp.int32)

    return _by_device(by_rows, at_once)


def _by_device(by_rows: Callable[[], Array], at_once: Callable[[], Array]) -> Array:
    return lax.platform_dependent(cpu=by_rows, default=at_once)


def _filled(row: Row, items: Any, value: int) -> Array:
    return jnp.full(jax.eval_shape(jax.vmap(row), items).shape[1], value, jnp.int32)
