"""Rounds of moves on one window. Twin of `anneal` in `slide.cu`."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import choose, get, larger, put
from jaxsched._evolve.windows.moves import Arrangement, Move, no_move, turn_before
from jaxsched._timing.timelines.gaps import Timeline


class WindowPlan(NamedTuple):
    """A window's `score`, and each member's `processor`, `start` and `finish`."""

    score: Array
    processor: Array
    start: Array
    finish: Array


def anneal(
    plan: Arrangement,
    draw: Callable[[Arrangement, Array], tuple[Move, Array]],
    score: Callable[[Arrangement, Move], tuple[Timeline, Array]],
    rounds: Array,
    at_once: int,
) -> tuple[Arrangement, WindowPlan]:
    """In each round tries `at_once` moves, and accepts the best of them by the Metropolis rule.

    Args:
        draw: `(plan, trial number) -> (move, the rise in score that it is allowed)`.
    """
    max_size = len(plan.sequence)

    def run_round(number: Array, carry: tuple[Arrangement, WindowPlan]) -> tuple[Arrangement, WindowPlan]:
        plan, current = carry
        # Round 0 only scores the arrangement that the window came with.
        opening = number == 0

        def attempt(trial: Array, best: tuple[Array, Move, WindowPlan]) -> tuple[Array, Move, WindowPlan]:
            move, threshold = draw(plan, number * at_once + trial)
            move = choose(opening, no_move(), move)
            line, value = score(plan, move)
            merit = larger(value - threshold, 0.0)
            # Most moves change nothing, and would crowd out those that do.
            wins = opening | ((merit < best[0]) & (value != current.score))
            return choose(
                wins,
                (merit, move, WindowPlan(value, line.processor, line.closes[:max_size], line.finish)),
                best,
            )

        trials = jnp.where(opening, 1, at_once).astype(jnp.int32)
        _, move, kept = lax.fori_loop(jnp.int32(0), trials, attempt, (current.score, no_move(), current))
        return _reordered(plan, move)._replace(processor=kept.processor), kept

    unset = jnp.zeros(max_size, jnp.float32)
    return lax.fori_loop(
        jnp.int32(0), rounds + 1, run_round, (plan, WindowPlan(unset[0], plan.processor, unset, unset))
    )


def _reordered(plan: Arrangement, move: Move) -> Arrangement:
    def shift(turn: Array, new: Arrangement) -> Arrangement:
        member = get(plan.sequence, turn_before(move, turn))
        return Arrangement(new.processor, put(new.sequence, turn, member), put(new.turn, member, turn))

    return lax.fori_loop(
        move.target, jnp.where(move.source > move.target, move.source + 1, move.target), shift, plan
    )
