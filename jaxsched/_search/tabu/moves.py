"""The moves of critical tasks, and the tabu list that forbids undoing them. Twin of `moves.cuh`.

A block is a run of tasks on one processor along a longest path. A task goes to an end of its block, an end
comes to it, or it goes to the best place on another processor. Each move is judged by an estimate: the
longest path through the tasks that change places.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.scalars import choose, get, larger, product, put
from jaxsched._search.assignments import Choices
from jaxsched._search.tabu.queues import Move, Queues, arrival, queue_of
from jaxsched._timing.graph import Graph

SLOT_BITS = 12
# No task passes more than this many others, or a step would be quadratic in a long block.
REACH = 64
# Paths this close are equally long, since heads and tails round differently.
_NEARLY = 1 - 2.0**-19
_KINDS = 4


class Outlook(NamedTuple):
    """What one step judges its moves by.

    Attributes:
        until: by hash, the step before which an order of two tasks, or a task's processor, may not return.
        seed: of the step's own luck, which adds up to `noise` to each estimate.
        makespan: the present one; a tabu move is allowed if it promises to beat the `shortest`.
        bias: how much a change of processor minds the run time.
    """

    until: Array
    step: Array
    seed: Array
    makespan: Array
    shortest: Array
    noise: Any
    bias: Any


def best_move(graph: Graph, choices: Choices, queues: Queues, outlook: Outlook) -> tuple[Array, Move]:
    """The lowest score of any move, which is `inf` if there is none, and the first move that has it."""
    zero, longest = jnp.int32(0), product(outlook.makespan, _NEARLY)
    m = graph.times.shape[1]

    heads, tails = queues.done.reshape(2, -1)
    is_critical = put(jnp.int32(heads - queues.time + tails >= longest), queues.none, 0)

    def collect(at: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        return put(found[0], found[1], at), found[1] + get(is_critical, get(queues.line, at))

    critical, count = lax.fori_loop(zero, graph.tasks + m + 1, collect, (jnp.zeros_like(queues.line), zero))

    def joined(at: Array) -> Array:
        one, other = get(queues.line, at - 1), get(queues.line, at)
        tight = queues.path(0, one) + queues.path(1, other) >= longest
        return tight & (get(queues.time, one) > 0) & (other != queues.none)

    def in_block(index: Array, state: tuple[Any, ...]) -> tuple[Any, ...]:
        (best, first, last), at = state, get(critical, index)
        first, last = choose(at > last, (at, at), (first, last))
        first = lax.while_loop(joined, lambda at: at - 1, first)
        last = lax.while_loop(lambda at: joined(at + 1), lambda at: at + 1, last)
        processor, inner = get(queues.processor, get(queues.line, at)), (first < at) & (at < last)

        def consider(kind: Array, best: tuple[Array, Move]) -> tuple[Array, Move]:
            end = jnp.where((kind & 1 == 1) | (~inner & (at == last)), first, last)
            move = Move(*choose(kind < 2, (at, end), (end, at)), processor)
            # A swap of two neighbours is tried once.
            length = jnp.abs(end - at)
            wanted = (length > ((kind >= 2) | ((at == last) & (at == first + 1)))) & (length <= REACH)
            estimate = _within(graph, queues, move, wanted)
            tabu = _undoes(queues, outlook, move, estimate < best[0])
            score = _score(outlook, estimate, tabu, _KINDS * index + kind)
            return choose(score < best[0], (score, move), best)

        return (
            lax.fori_loop(zero, jnp.where(inner, _KINDS, jnp.int32(first < last)), consider, best),
            first,
            last,
        )

    def elsewhere(index: Array, best: tuple[Array, Move]) -> tuple[Array, Move]:
        at = get(critical, index)
        task = get(queues.line, at)
        own, others = get(queues.processor, task), get(choices.number, task) - 1

        def consider(choice: Array, best: tuple[Array, Move]) -> tuple[Array, Move]:
            processor = get(choices.processors, task, choice)
            processor = jnp.where(processor == own, get(choices.processors, task, others), processor)
            estimate, move = _across(graph, queues, at, processor)
            tabu = get(outlook.until, _slot(task, queues.none + processor)) > outlook.step
            score = _score(outlook, estimate, tabu, _KINDS * count + index * m + choice)
            score += product(outlook.bias, get(graph.times, task, processor))
            score -= product(outlook.bias, get(queues.time, task))
            return choose(score < best[0], (score, move), best)

        return lax.fori_loop(zero, others, consider, best)

    nothing = jnp.float32(jnp.inf), Move(zero, zero, zero)
    return lax.fori_loop(
        zero, count, elsewhere, lax.fori_loop(zero, count, in_block, (nothing, zero, zero))[0]
    )


def forbidden(queues: Queues, until: Array, move: Move, expiry: Array) -> Array:
    """The tabu list, in which undoing a move that is about to be made is forbidden before step `expiry`."""
    task = get(queues.line, move.source)
    own = get(queues.processor, task)
    stays = own == move.processor

    def forbid(count: Array, until: Array) -> Array:
        order = _slot(*_passing(queues, move, count))
        return put(until, jnp.where(stays, order, _slot(task, queues.none + own)), expiry)

    return lax.fori_loop(jnp.int32(0), jnp.where(stays, jnp.abs(move.target - move.source), 1), forbid, until)


def _slot(first: Array, second: Array) -> Array:
    mixed = jnp.uint32(first) * jnp.uint32(0x9E3779B1) + jnp.uint32(second) * jnp.uint32(0x85EBCA6B)
    return jnp.int32((mixed * jnp.uint32(0x9E3779B1)) >> (32 - SLOT_BITS))


def _passing(queues: Queues, move: Move, count: Array) -> tuple[Array, Array]:
    """The moving task and one that it passes, in their order before the move."""
    way = jnp.sign(move.target - move.source)
    task, other = get(queues.line, move.source), get(queues.line, move.source + way * (count + 1))
    return choose(way > 0, (task, other), (other, task))


def _undoes(queues: Queues, outlook: Outlook, move: Move, wanted: Array) -> Array:
    def look_up(count: Array, latest: Array) -> Array:
        return jnp.maximum(get(outlook.until, _slot(*_passing(queues, move, count)[::-1])), latest)

    length = jnp.where(wanted, jnp.abs(move.target - move.source), 0)
    return lax.fori_loop(jnp.int32(0), length, look_up, jnp.int32(0)) > outlook.step


def _score(outlook: Outlook, estimate: Array, tabu: Array, number: Array) -> Array:
    """A tabu move is a last resort, and a random one."""
    luck = hashing.share(outlook.seed, number)
    barred = tabu & (estimate >= product(outlook.shortest, _NEARLY))
    return estimate + jnp.where(barred, product(outlook.makespan, 4 + luck), product(outlook.noise, luck))


def _within(graph: Graph, queues: Queues, move: Move, wanted: Array) -> Array:
    """The estimate of a move in one queue; `inf` if it is not `wanted`, or may close a cycle."""
    task, passed = get(queues.line, move.source), get(queues.line, move.target)
    ahead = jnp.int32(move.target > move.source)

    def may_reach(arc: Array, found: Array) -> Array:
        other = get(graph.neighbour, arc)
        # Sums round alike along a path, so these hold exactly wherever one joins the two.
        one = queues.path(1 - ahead, other) + get(queues.time, passed) <= queues.path(1 - ahead, passed)
        two = queues.path(ahead, passed) + get(queues.time, other) <= queues.path(ahead, other)
        return found | (other == passed) | (one & two)

    barred = lax.fori_loop(*graph.arcs(ahead, task), may_reach, ~wanted)
    low, high = jnp.minimum(move.source, move.target), jnp.maximum(move.source, move.target)

    def run(at: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        own = get(queues.line, jnp.where(at == move.target, move.source, at + 2 * ahead - 1))
        finish = larger(state[0], get(queues.ready, own)) + get(queues.time, own)
        return finish, larger(finish + get(queues.ready, queues.cell(1, own)), state[1])

    first = queues.path(0, get(queues.line, low - 1)), jnp.float32(0)
    finish, longest = lax.fori_loop(low, jnp.where(barred, low, high + 1), run, first)
    return jnp.where(barred, jnp.inf, larger(finish + queues.path(1, get(queues.line, high + 1)), longest))


def _across(graph: Graph, queues: Queues, source: Array, processor: Array) -> tuple[Array, Move]:
    """The best place on another processor among those that close no cycle, and its estimate."""
    task = get(queues.line, source)
    (ready, parents), (rest, _) = (arrival(graph, queues, direction, task, processor) for direction in (0, 1))
    time = get(graph.times, task, processor)
    queue = queue_of(graph, processor, time)

    # What ends after all its parents is no ancestor.
    def halve(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (bounds[0] + bounds[1]) >> 1
        early = queues.path(0, get(queues.line, middle)) <= parents
        return choose(early, (middle + 1, bounds[1]), (bounds[0], middle))

    begin = get(queues.begin, queue)
    end = jnp.where(time > 0, get(queues.begin, queue + 1) - 1, begin)
    first = lax.while_loop(lambda bounds: bounds[0] < bounds[1], halve, (begin, end))[0]
    before = get(queues.line, first - 1)
    # Only a task too short to show in a sum can end so early and still be a descendant.
    is_safe = (before == queues.none) | (
        queues.path(0, task) + get(queues.time, before) > queues.path(0, before)
    )

    # What has a longer tail than all its children is no descendant.
    def try_place(state: tuple[Array, ...]) -> tuple[Array, ...]:
        at, least, place, _ = state
        after = jnp.where(time > 0, queues.path(1, get(queues.line, at)), 0)
        estimate = larger(ready, queues.path(0, get(queues.line, at - 1))) + time + larger(rest, after)
        return at + 1, *choose(estimate < least, (estimate, at), (least, place)), after > rest

    start: tuple[Array, ...] = first, jnp.float32(jnp.inf), first, is_safe
    _, estimate, place, _ = lax.while_loop(lambda state: state[3], try_place, start)
    return estimate, Move(source, place - (place > source), processor)
