"""Sorting inside a loop nest, where XLA's own sort would break up the one CPU function."""

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import get, put

# Up to this many tasks, plain insertion sorts fastest.
_SHORT = 128


def sorted_by(order: Array, key: Array, count: Array) -> Array:
    """`[n]`, `order` with its first `count` sorted stably by their entries of the `[n]` keys.

    It is Shell's sort, which is linear on what is nearly sorted.
    """
    keys = key.at[order].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def sweep(state: tuple[Array, Array]) -> tuple[Array, Array]:
        places, gap = state

        def insert(end: Array, places: Array) -> Array:
            place = get(places, end)
            own = get(keys, place)

            def is_later(at: Array, places: Array) -> Array:
                other = get(places, jnp.maximum(at - gap, 0))
                return (at >= gap) & (
                    (get(keys, other) > own) | ((get(keys, other) == own) & (other > place))
                )

            def shift(carry: tuple[Array, Array]) -> tuple[Array, Array]:
                at, places = carry
                return at - gap, put(places, at, get(places, at - gap))

            at, places = lax.while_loop(lambda carry: is_later(*carry), shift, (end, places))
            return put(places, at, place)

        return lax.fori_loop(gap, count, insert, places), (gap + 2) // 4

    widest = 1
    while widest * _SHORT < len(order):
        widest = 4 * widest + 1
    first = jnp.arange(len(order), dtype=jnp.int32), jnp.int32(widest)
    places = lax.while_loop(lambda state: state[1] > 0, sweep, first)[0]
    return order.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)
