"""A random change to a whole plan. Twin of `moves.cu`."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing, kernels
from jaxsched._backend.batching import batched
from jaxsched._backend.hashing import drawn_below
from jaxsched._backend.scalars import get, put
from jaxsched._evolve.assignments import Choices
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import Placement
from jaxsched._timing.step import FREE

# Of 16 moves, those under the first number reassign a task, and up to the next ones they trade two tasks'
# processors, shift a task along its own, and free a run of tasks. In the rest two processors trade a stretch.
_REASSIGNS, _TRADES, _SHIFTS, _FREES = 3, 6, 9, 14
_REACH_A_PROCESSOR, _MOST_FREED = 4, 6


class MoveTables(NamedTuple):
    """What a move reads of a `Graph` and its `Choices`. The kernel takes them by position."""

    times: Array
    offsets: Array
    neighbour: Array
    tasks: Array
    processors: Array
    allowed: Array
    number: Array

    @classmethod
    def of(cls, graph: Graph, choices: Choices) -> "MoveTables":
        return cls(graph.times, graph.offsets, graph.neighbour, graph.tasks, graph.processors, *choices)


def moved(tables: MoveTables, placed: Placement, seed: Array) -> tuple[Array, Array]:
    """An `[n]` topological order and `[n]` pins, a small step from a forward placement.

    Args:
        placed: its order must be nearly that of its starts, or this is slow.
    """
    return _moved(tables, (placed.order, placed.processor, placed.start, seed))


def move_scan(tables: MoveTables, own: Any) -> tuple[Array, Array]:
    """`moved` for one individual, in scalar loops."""
    order, pins, start, seed = own
    order, last = _by_start(order, start, tables.tasks), tables.tasks - 1
    coins = jnp.int32(hashing.roll(seed, 0) >> 8)
    kind, (later, also_shifts, forces, to_an_end, follows) = (
        coins & 15,
        (coins >> bit & 1 for bit in range(4, 9)),
    )

    at = drawn_below(seed, 1, tables.tasks)
    task = get(order, at)
    old, way = get(pins, task), 2 * later - 1
    near = jnp.clip(
        at
        + way * (1 + drawn_below(seed, 3, drawn_below(seed, 2, _REACH_A_PROCESSOR * tables.processors) + 1)),
        0,
        last,
    )
    is_trade, is_shift = (kind >= _REASSIGNS) & (kind < _TRADES), (kind >= _TRADES) & (kind < _SHIFTS)
    is_freeing, is_stretch = (kind >= _SHIFTS) & (kind < _FREES), kind >= _FREES
    near = lax.while_loop(
        lambda near: is_shift & (near > 0) & (near < last) & (get(pins, get(order, near)) != old),
        lambda near: near + way,
        near,
    )
    partner = get(order, near)
    to = jnp.where(is_trade, get(pins, partner), _destination(tables, pins, task, seed, follows))

    def send(pins: Array, task: Array, to: Array) -> Array:
        return put(pins, task, jnp.where((to >= 0) & (get(tables.times, task, to) < jnp.inf), to, FREE))

    def change(turn: Array, pins: Array) -> Array:
        other = get(order, turn)
        own = get(pins, other)
        return send(
            pins,
            other,
            jnp.where(is_freeing, FREE, jnp.where(own == old, to, jnp.where(own == to, old, own))),
        )

    freed = 1 + drawn_below(seed, 6, _MOST_FREED)
    far = jnp.where(to_an_end & forces, later * last, near)
    first = jnp.where(
        is_freeing,
        jnp.maximum(at - drawn_below(seed, 7, freed), 0),
        jnp.where(is_trade, near, jnp.minimum(at, far)),
    )
    end = jnp.where(
        is_freeing, jnp.minimum(first + freed, last), jnp.where(is_trade, near, jnp.maximum(at, far))
    )
    pins = lax.fori_loop(first, jnp.where(is_trade | (kind >= _SHIFTS), end + 1, first), change, pins)
    pins = send(pins, task, jnp.where(is_shift, old, jnp.where(is_freeing & (forces == 0), FREE, to)))
    shifts = is_shift | ((also_shifts > 0) & ~is_stretch)
    return _dragged(tables, order, at, later, jnp.where(shifts, way * (near - at), 0)), pins


def _by_start(order: Array, start: Array, tasks: Array) -> Array:
    """An insertion sort. Ties keep their order, which so stays topological."""

    def insert(turn: Array, order: Array) -> Array:
        task = get(order, turn)

        def is_late(state: tuple[Array, Array]) -> Array:
            return (state[0] > 0) & (get(start, get(state[1], state[0] - 1)) > get(start, task))

        def pass_one(state: tuple[Array, Array]) -> tuple[Array, Array]:
            return state[0] - 1, put(state[1], state[0], get(state[1], state[0] - 1))

        at, order = lax.while_loop(is_late, pass_one, (turn, order))
        return put(order, at, task)

    return lax.fori_loop(jnp.int32(1), tasks, insert, order)


def _destination(tables: MoveTables, pins: Array, task: Array, seed: Array, follows: Array) -> Array:
    """Another processor that the task may use or, if it `follows`, that of a parent or a child."""
    old, last = get(pins, task), get(tables.number, task) - 1
    drawn = get(tables.allowed, task, drawn_below(seed, 4, last))
    drawn = jnp.where(drawn == old, get(tables.allowed, task, jnp.maximum(last, 0)), drawn)
    inward, outward = get(tables.offsets, 0, task), get(tables.offsets, 1, task)
    parents, children = get(tables.offsets, 0, task + 1) - inward, get(tables.offsets, 1, task + 1) - outward
    arc = drawn_below(seed, 5, parents + children)
    beside = get(pins, get(tables.neighbour, jnp.where(arc < parents, inward + arc, outward + arc - parents)))
    return jnp.where((follows > 0) & (parents + children > 0) & (beside != old), beside, drawn)


def _dragged(tables: MoveTables, order: Array, at: Array, later: Array, distance: Array) -> Array:
    """Moves a task along the order. Its ancestors in the way go along, or if `later` its descendants."""
    way, zero = 2 * later - 1, jnp.int32(0)

    def visit(step: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        order, held, marked, count = state
        task = get(order, at + way * step)
        goes, first = (get(marked, task) > 0) | (step == 0), get(tables.offsets, later, task)
        end = jnp.where(goes, get(tables.offsets, later, task + 1), first)
        marked = lax.fori_loop(
            first, end, lambda arc, marked: put(marked, get(tables.neighbour, arc), 1), marked
        )
        return put(order, at + way * (step - count), task), put(held, count, task), marked, count + goes

    blank = jnp.zeros_like(order)
    order, held, _, count = lax.fori_loop(zero, distance + 1, visit, (order, blank, blank, zero))
    return lax.fori_loop(
        zero,
        count,
        lambda step, order: put(order, at + way * (distance + 1 - count + step), get(held, step)),
        order,
    )


def move_kernel(tables: MoveTables, own: Any) -> tuple[Array, ...]:
    """`move_scan` in CUDA, for `[instances, population, ...]` individuals."""
    _, n, m = tables.times.shape
    sizes = {"N": n, "M": m, "ARCS": tables.neighbour.shape[1]}
    sizes |= {"REASSIGNS": _REASSIGNS, "TRADES": _TRADES, "SHIFTS": _SHIFTS, "FREES": _FREES}
    sizes |= {"REACH_A_PROCESSOR": _REACH_A_PROCESSOR, "MOST_FREED": _MOST_FREED}
    path, dtypes = "_evolve/annealing/moves.cu", [jnp.int32] * 2
    return kernels.run(
        path, sizes | {"LANES": kernels.WARP, "GROUPS": 1}, tables, own, dtypes, 20 * n, per_block=1
    )


_moved = batched(move_scan, move_kernel)
