"""Variable neighbourhood search on one individual."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose
from jaxsched._evolve.metropolis import threshold


class Candidate(NamedTuple):
    """A `solution`, any pytree, and its `fitness`, of which lower is better."""

    solution: Any
    fitness: Array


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
        temperature: that of the Metropolis rule. At 0 only improvements are kept.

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
        allowed = threshold(jax.random.bits(accept_key, (), jnp.uint32), temperature)
        kept = choose(new.fitness < current.fitness + allowed, new, current)
        return kept, jnp.where(new.fitness < current.fitness, 0, k + 1), moves + 1

    final, _, moves = lax.while_loop(goes_on, try_move, (start, jnp.int32(0), jnp.int32(0)))
    return final, moves
