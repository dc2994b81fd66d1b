"""Random moves on a window, and their score. Twin of `moves.cuh`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.scalars import get, larger, product, put
from jaxsched._evolve.windows.window import Pass, Window
from jaxsched._timing.graph import Graph
from jaxsched._timing.step import FREE, step
from jaxsched._timing.timelines.gaps import Slot, Timeline, empty_timeline

# The bits of a move's coins that give it each of its parts.
_SHIFT, _CASCADE, _FORESIGHT = 6, 8, 255 << 8


class Arrangement(NamedTuple):
    """A window's plan: each member's `processor`, the members' `sequence`, and each one's `turn`."""

    processor: Array
    sequence: Array
    turn: Array


class Move(NamedTuple):
    """A change to an arrangement.

    Attributes:
        source: the turn of the task that the move is about.
        target: the turn that it takes instead, which is not later. It is free to change its processor.
        salt: each other task is freed if its roll with this seed is under `share`.
        cascades: whether a task is freed when a parent leaves the processor that they shared.
        bias: how much a free task minds its run time, as in `place`.
        foresight: how much it minds its tail.
    """

    source: Array
    target: Array
    salt: Array
    share: Array
    cascades: Array
    bias: Array
    foresight: Array


def no_move() -> Move:
    nobody, zero = jnp.int32(-1), jnp.uint32(0)
    return Move(nobody, nobody, zero, zero, jnp.bool_(False), jnp.float32(0), jnp.float32(0))


def draw_move(seed: Array, window: Window, plan: Arrangement, freed: Array, bias: Array) -> Move:
    """A move that frees up to about `freed` tasks, with a bias of up to `bias`."""
    coins = hashing.roll(seed, 0)
    source = hashing.below(coins, window.size)
    member = get(plan.sequence, source)

    def after_parent(arc: Array, soonest: Array) -> Array:
        return jnp.maximum(soonest, get(plan.turn, get(window.parent, arc)) + 1)

    soonest = lax.fori_loop(
        get(window.offsets, member), get(window.offsets, member + 1), after_parent, jnp.int32(0)
    )
    fraction = jnp.float32(hashing.roll(seed, 5) >> 16) * 2.0**-16
    return Move(
        source=source,
        target=jnp.where(
            coins & _SHIFT != 0, soonest + hashing.below(hashing.roll(seed, 3), source - soonest + 1), source
        ),
        salt=hashing.roll(seed, 6),
        share=(hashing.roll(seed, 4) >> 16) * jnp.uint32(freed) // jnp.uint32(window.size),
        cascades=coins & _CASCADE != 0,
        bias=fraction * fraction * bias,
        foresight=jnp.float32(coins & _FORESIGHT) * 2.0**-16,
    )


def turn_before(move: Move, turn: Array) -> Array:
    """The turn, before the move, of the task that has this turn after it."""
    shifted = (turn > move.target) & (turn <= move.source)
    return jnp.where(turn == move.target, move.source, turn - shifted)


def try_move(
    graph: Graph, state: Pass, window: Window, plan: Arrangement, move: Move, backward: Array, softness: Array
) -> tuple[Timeline, Array]:
    """Places the window's tasks, and scores the result by a soft maximum over the paths that leave it.

    Args:
        softness: `[2]`, the difference in length that halves a path's weight, and its inverse.
    """
    max_size, view = len(window.task), window.view(graph, backward)

    def place_member(turn: Array, carry: tuple[Timeline, Array, Array]) -> tuple[Timeline, Array, Array]:
        line, paths, longest = carry
        member = get(plan.sequence, turn_before(move, turn))
        kept, arcs = get(plan.processor, member), view.arcs(member)

        def parent_moved(arc: Array, sofar: Array) -> Array:
            parent = get(window.parent, arc)
            return sofar | ((get(plan.processor, parent) == kept) & (get(line.processor, parent) != kept))

        free = hashing.roll(move.salt, member) >> 16 < move.share
        free = lax.fori_loop(arcs[0], jnp.where(move.cascades, arcs[1], arcs[0]), parent_moved, free)
        pin = jnp.where(free | (turn == move.target), FREE, kept)

        def cost(slot: Slot) -> Array:
            tail = product(move.foresight, get(window.tail, member, slot.processor))
            return slot.finish + tail + product(move.bias, view.time(member, slot.processor))

        line, slot = step(view, line, member, pin, cost)
        path = slot.finish + get(window.tail, member, slot.processor)
        return line, put(paths, member, path), larger(path, longest)

    first = empty_timeline(max_size, state.done), jnp.full(max_size, -jnp.inf, jnp.float32), jnp.float32(0)
    line, paths, longest = lax.fori_loop(jnp.int32(0), window.size, place_member, first)
    onward = jnp.where(
        jnp.arange(len(state.rest)) < graph.processors, line.opens[max_size:-1] + state.rest, -jnp.inf
    )
    longest = larger(onward.max(), longest)
    weight = sum(
        hashing.half_power((longest - lengths) * softness[1]).sum(dtype=jnp.uint32)
        for lengths in (paths, onward)
    )
    return line, longest + product(hashing.log2(jnp.uint32(weight | 1)) - hashing.ONE_BITS, softness[0])
