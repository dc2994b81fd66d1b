"""Variable neighbourhood search on one individual."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose


class Candidate(NamedTuple):
    """A `solution`, any pytree, and its `fitness`, of which lower is better."""

    solution: Any
    fitness: Array


def accepts(key: Array, new: Array, old: Array, temperature: ArrayLike) -> Array:
    """Metropolis's rule. At temperature 0 it takes improvements only."""
    return new < old + temperature * jax.random.exponential(key, dtype=jnp.float32)


def vns(
    key: Array,
    start: Candidate,
    move: Callable[[Array, Any, Array], Candidate],
    *,
    neighbourhoods: int,
    limit: ArrayLike,
    temperature: ArrayLike = 0.0,
) -> tuple[Candidate, Array]:
    """Returns to the first neighbourhood after a gain, and stops when all have failed in a row.

    Args:
        move: `(key, solution, k) -> candidate`, drawn from neighbourhood `k`.
        limit: the most moves. Under `vmap` every individual waits for the slowest.
        temperature: how much worse a candidate may typically be and still be kept.

    Returns:
        The last candidate kept, and the number of moves tried.
    """

    def goes_on(state: tuple[Candidate, Array, Array]) -> Array:
        _, k, moves = state
        return (k < neighbourhoods) & (moves < limit)

    def try_move(state: tuple[Candidate, Array, Array]) -> tuple[Candidate, Array, Array]:
        current, k, moves = state
        move_key, accept_key = jax.random.split(jax.random.fold_in(key, moves))
        new = move(move_key, current.solution, k)
        kept = choose(accepts(accept_key, new.fitness, current.fitness, temperature), new, current)
        return kept, jnp.where(new.fitness < current.fitness, 0, k + 1), moves + 1

    final, _, moves = lax.while_loop(goes_on, try_move, (start, jnp.int32(0), jnp.int32(0)))
    return final, moves
