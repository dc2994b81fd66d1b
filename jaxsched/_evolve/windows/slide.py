"""A pass that slides a window along the order, and anneals inside it. Twin of `slide.cu`.

Trying a move places only the window's tasks again, whatever the problem's size.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing, kernels
from jaxsched._backend.batching import Decoder, batched
from jaxsched._backend.scalars import get, larger, put
from jaxsched._evolve.metropolis import threshold
from jaxsched._evolve.windows.anneal import WindowPlan, anneal
from jaxsched._evolve.windows.moves import Arrangement, Move, draw_move, try_move
from jaxsched._evolve.windows.window import ARCS_PER_TASK, Pass, Window, cut_window
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import Placement, by_finish, placement_of, reverse
from jaxsched._timing.timelines.gaps import timeline_bytes


class PassOptions(NamedTuple):
    """What a pass does. It is a fixed function of these.

    Attributes:
        seed: uint32.
        width: tasks in a window; from 2 up to `max_size`.
        rounds: how often moves are tried in each window.
        freed: a move frees up to about this many tasks.
        bias: the most that a move's free tasks mind their run time.
        softness: the difference in length that halves a path's weight in the score; above 0.
        temperature: the rise in score that halves a move's chance.
    """

    seed: Array
    width: Array
    rounds: Array
    freed: Array
    bias: Array
    softness: Array
    temperature: Array


def slide(graph: Graph, last: Placement, options: PassOptions, *, max_size: int, at_once: int) -> Placement:
    """Places the tasks again, against the direction of the `last` pass, whose times serve as tails.

    Args:
        graph: in float32.
        max_size: the most tasks in a window.
        at_once: moves tried from the same state in each round, of which the best may be kept.
    """
    order, backward = reverse(graph, by_finish(graph, last)), 1 - last.backward
    whole = [options.seed.astype(jnp.uint32).view(jnp.int32), *options[1:4], backward]
    real = [options.bias, options.temperature, options.softness, 1 / options.softness]
    own = order, last.processor, last.finish, jnp.array(whole, jnp.int32), jnp.array(real, jnp.float32)
    return placement_of(graph, _decoder(max_size, at_once)(graph, own), backward)


@functools.cache
def _decoder(max_size: int, at_once: int) -> Decoder:
    loops, kernel = (functools.partial(one, max_size, at_once) for one in (slide_loops, slide_kernel))
    return batched(loops, kernel)


def slide_kernel(max_size: int, at_once: int, graph: Graph, own: Any) -> tuple[Array, ...]:
    """`slide_loops` in CUDA, for `[instances, population, ...]` individuals."""
    _, n, m = graph.times.shape
    capacity = ARCS_PER_TASK * max_size
    sizes = {"N": n, "M": m, "ARCS": graph.neighbour.shape[1]}
    sizes |= {"MAX_SIZE": max_size, "CAPACITY": capacity, "AT_ONCE": at_once}
    window_bytes, line_bytes = (
        8 * capacity + 12 * max_size * m + 8 * m + 32 * max_size + 64,
        timeline_bytes(max_size, m),
    )
    path, dtypes = (
        "_evolve/windows/slide.cu",
        (jnp.int32, jnp.float32, jnp.float32, jnp.int32, jnp.int32, jnp.float32),
    )
    lanes = kernels.lanes_for(m)
    threads = min(-(-at_once * lanes // kernels.WARP) * kernels.WARP, 1024)
    # At least 1,024 threads on a multiprocessor hide the waits for shared memory.
    sizes |= {"LANES": lanes, "GROUPS": threads // lanes, "MIN_BLOCKS": min(1024 // threads, 16)}
    return kernels.run(
        path, sizes, graph, own, dtypes, window_bytes + sizes["GROUPS"] * line_bytes, per_block=1
    )[:4]


def slide_loops(max_size: int, at_once: int, graph: Graph, own: Any) -> tuple[Array, ...]:
    """`slide` for one individual; returns `(processor, start, finish, order)`."""
    order, processor, remaining, (seed, width, rounds, freed, backward), real = own
    seed, bias, temperature, softness = seed.view(jnp.uint32), real[0], real[1], real[2:]
    position, behind, rest = _survey(graph, order, processor, remaining)

    def advance(state: Pass) -> Pass:
        window_seed, left = hashing.roll(seed, state.fixed), graph.tasks - state.fixed
        window = cut_window(
            graph, state, remaining, backward, jnp.minimum(jnp.clip(width, 2, max_size), left), max_size
        )

        def enter(member: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            rest, processors = carry
            task = get(window.task, member)
            old = get(processor, task)
            rest = put(rest, old, jnp.minimum(get(rest, old), get(behind, task)))
            return rest, put(processors, member, get(state.processor, task))

        members = jnp.arange(max_size, dtype=jnp.int32)
        rest, processors = lax.fori_loop(jnp.int32(0), window.size, enter, (state.rest, 0 * members))
        state = state._replace(rest=rest)

        def score(plan: Arrangement, move: Move) -> Any:
            return try_move(graph, state, window, plan, move, backward, softness)

        def draw(plan: Arrangement, trial: Array) -> tuple[Move, Array]:
            """A move, and the rise in score that the Metropolis rule allows it."""
            move_seed = hashing.roll(window_seed, trial)
            return draw_move(move_seed, window, plan, freed, bias), threshold(move_seed, temperature)

        plan, outcome = anneal(Arrangement(processors, members, members), draw, score, rounds, at_once)
        # The half that starts first is final. The first window fixes any number, so that seams vary.
        half = jnp.maximum(window.size // 2, 1)
        count = jnp.where(state.fixed == 0, 1 + hashing.below(window_seed, half), half)
        return _commit(state, window, plan, outcome, jnp.where(window.size == left, left, count))

    zeros = jnp.zeros_like(remaining)
    state = Pass(order, position, processor, zeros, zeros, jnp.int32(0), jnp.zeros_like(rest), rest)
    state = lax.while_loop(lambda state: state.fixed < graph.tasks, advance, state)
    return state.processor, state.start, state.finish, state.order


def _survey(graph: Graph, order: Array, processor: Array, remaining: Array) -> tuple[Array, Array, Array]:
    """Reads off the last pass what the windows need.

    Returns:
        `[n]`, each task's position in the order.
        `[n]`, the time that remains at the start of the next task on each task's processor.
        `[m]`, the time that remains at the start of each processor's first task.
    """

    def step_back(steps: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        position, behind, rest = carry
        task = get(order, graph.tasks - 1 - steps)
        where = get(processor, task)
        later, busy = get(rest, where), get(graph.times, task, where) > 0
        return (
            put(position, task, graph.tasks - 1 - steps),
            put(behind, task, jnp.where(busy, later, jnp.inf)),
            put(rest, where, jnp.where(busy, get(remaining, task), later)),
        )

    first = order, jnp.zeros_like(remaining), jnp.zeros(graph.times.shape[1], jnp.float32)
    return lax.fori_loop(jnp.int32(0), graph.tasks, step_back, first)


def _commit(state: Pass, window: Window, plan: Arrangement, outcome: WindowPlan, count: Array) -> Pass:
    """Writes the window back in the order of its starts, and makes the first `count` final."""
    start, finish = outcome.start, outcome.finish
    is_member = jnp.arange(len(start)) < window.size

    def write(member: Array, state: Pass) -> Pass:
        task, processor, begin, end, turn = (
            get(x, member) for x in (window.task, plan.processor, start, finish, plan.turn)
        )
        sooner = (start < begin) | (
            (start == begin) & ((finish < end) | ((finish == end) & (plan.turn < turn)))
        )
        rank = jnp.sum(sooner & is_member, dtype=jnp.int32)
        final = (rank < count) & (get(window.times, member, processor) > 0)
        return state._replace(
            order=put(state.order, state.fixed + rank, task),
            position=put(state.position, task, state.fixed + rank),
            processor=put(state.processor, task, processor),
            start=put(state.start, task, begin),
            finish=put(state.finish, task, end),
            done=put(state.done, processor, larger(jnp.where(final, end, 0), get(state.done, processor))),
        )

    return lax.fori_loop(jnp.int32(0), window.size, write, state)._replace(fixed=state.fixed + count)
