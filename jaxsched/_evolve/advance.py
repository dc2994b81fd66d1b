"""Runs some generations of any search."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax.numpy as jnp
from jax import Array, lax

SearchState = TypeVar("SearchState")


def advanced(
    generation: Callable[[Array, SearchState], SearchState],
    state: SearchState,
    count: Any,
    best: Callable[[SearchState], Array] | None = None,
    slots: int = 0,
) -> tuple[SearchState, Array]:
    """The state after `count` generations, and a `[slots]` history of its `best` after each.

    Args:
        generation: `(number, state) -> state`.
        count: may be traced, so that one program serves runs of any length up to `slots`.
    """

    def recorded(number: Array, carry: tuple[SearchState, Array]) -> tuple[SearchState, Array]:
        state = generation(number, carry[0])
        return state, carry[1].at[number].set(best(state)) if best and slots else carry[1]

    return lax.fori_loop(0, count, recorded, (state, jnp.zeros(slots, best(state).dtype if best else float)))
