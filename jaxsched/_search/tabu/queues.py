"""A plan as a queue on each processor, with heads and tails that follow its moves. Twin of `queues.cuh`.

Task `n` stands for none, and all its times are 0. Direction 0 looks at the past, and 1 at the future.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import get, larger, put
from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay


class Queues(NamedTuple):
    """An array with a row for each direction is flat, `[2 (n + 1)]`, and is read through `cell`.

    Attributes:
        line: `[n + m + 2]`, all queues, each between two nones. Queue `m` holds the tasks that take no
            time. They wait for no processor, so their order means nothing.
        begin: `[m + 2]`, where each queue begins in `line`.
        processor: `[n + 1]`; likewise `time`.
        beside: in each direction, the task next to it on its processor.
        ready: in each direction, the longest path that reaches the task along an edge.
        done: in each direction, the longest path up to and with the task: its finish, and its tail.
        order: `[n]`, topological for the edges and the queues. Task `t` stands at `place[t]`.
    """

    line: Array
    begin: Array
    processor: Array
    time: Array
    beside: Array
    ready: Array
    done: Array
    order: Array
    place: Array

    @property
    def none(self) -> int:
        return len(self.order)

    def cell(self, direction: ArrayLike, task: ArrayLike) -> Array:
        return jnp.int32(direction) * (self.none + 1) + task

    def path(self, direction: ArrayLike, task: ArrayLike) -> Array:
        return get(self.done, self.cell(direction, task))


class Chains(NamedTuple):
    """A short cut for most shops, in which a task waits for one parent at most, and for nothing else.

    Attributes:
        only: 1 if that is all there is to the graph, else 0.
        next: `[2 (n + 1)]`, each task's first parent, and then each one's first child.
    """

    only: Array
    next: Array

    @classmethod
    def of(cls, graph: Graph) -> "Chains":
        degree, n = jnp.diff(graph.offsets), len(graph.times)
        waits = graph.margin.any() | table_delay(graph.links[0], graph.data.max()).any()
        first = jnp.where(degree > 0, graph.neighbour[graph.offsets[:, :-1]], n)
        padded = jnp.pad(first, ((0, 0), (0, 1)), constant_values=n)
        return cls(jnp.int32(~waits & (degree.max() <= 1)), padded.ravel())


class Move(NamedTuple):
    """The task at `source` in the line ends up at `target`, on this `processor`."""

    source: Array
    target: Array
    processor: Array


def queue_of(graph: Graph, processor: Array, time: Array) -> Array:
    return jnp.where(time > 0, processor, graph.times.shape[1])


def lined_up(graph: Graph, processor: Array, order: Array) -> Queues:
    """The timed queues of `[n]` processors and an `[n]` topological order."""
    (n, m), zero = graph.times.shape, jnp.int32(0)
    none, zeros = jnp.full(2 * (n + 1), n, jnp.int32), jnp.zeros(2 * (n + 1), jnp.float32)
    processor = jnp.pad(processor, (0, 1))

    def count(task: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (time, sizes), own = state, get(processor, task)
        takes = get(graph.times, task, own)
        queue = queue_of(graph, own, takes)
        return put(time, task, takes), put(sizes, queue, get(sizes, queue) + 1)

    time, sizes = lax.fori_loop(zero, graph.tasks, count, (zeros[: n + 1], jnp.ones(m + 2, jnp.int32)))
    begin = lax.scan(lambda at, size: (at + size, at), jnp.int32(1), sizes)[1]

    def append(turn: Array, state: tuple[Queues, Array]) -> tuple[Queues, Array]:
        (queues, ends), task = state, get(order, turn)
        queue = queue_of(graph, get(processor, task), get(time, task))
        at = get(ends, queue)
        queues = queues._replace(line=put(queues.line, at, task), place=put(queues.place, task, turn))
        return _linked(queues, at), put(ends, queue, at + 1)

    line = jnp.full(n + m + 2, n, jnp.int32)
    empty = Queues(line, begin, processor, time, none, zeros, zeros, order, none[: n + 1])
    return lax.fori_loop(zero, graph.tasks, append, (empty, begin))[0]


def arrival(
    graph: Graph, queues: Queues, direction: int, task: Array, processor: Array
) -> tuple[Array, Array]:
    """The task's `ready` if it ran on this processor, and the longest of its neighbours' own paths."""

    def wait(arc: Array, longest: tuple[Array, Array]) -> tuple[Array, Array]:
        other = get(graph.neighbour, arc)
        link = get(graph.links, direction, get(queues.processor, other), processor)
        path = queues.path(direction, other)
        return larger(path + table_delay(link, get(graph.data, arc)), longest[0]), larger(path, longest[1])

    first = get(graph.margin, direction, task, processor), jnp.float32(0)
    return lax.fori_loop(*graph.arcs(direction, task), wait, first)


def timed(graph: Graph, chains: Chains, queues: Queues, low: Array, high: Array) -> Queues:
    """With new heads from place `low` of the order on, and new tails up to place `high`."""

    def time_task(
        direction: int, short_cut: bool, turn: Array, times: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        now = queues._replace(ready=times[0], done=times[1])
        task = get(now.order, graph.tasks - 1 - turn if direction else turn)
        cell = now.cell(direction, task)
        if short_cut:
            ready = now.path(direction, get(chains.next, cell))
        else:
            ready = arrival(graph, now, direction, task, get(now.processor, task))[0]
        done = larger(ready, now.path(direction, get(now.beside, cell))) + get(now.time, task)
        return put(now.ready, cell, ready), put(now.done, cell, done)

    times = queues.ready, queues.done
    for direction, first in enumerate((low, graph.tasks - 1 - high)):
        for short_cut in False, True:
            end = jnp.where(chains.only == short_cut, graph.tasks, 0)
            times = lax.fori_loop(first, end, functools.partial(time_task, direction, short_cut), times)
    return queues._replace(ready=times[0], done=times[1])


def moved(graph: Graph, queues: Queues, move: Move) -> tuple[Queues, Array, Array]:
    """The queues after a move that closes no cycle, and the two places from which they must be `timed`."""
    task, way = get(queues.line, move.source), jnp.sign(move.target - move.source)
    before, after = (get(queues.beside, queues.cell(direction, task)) for direction in (0, 1))
    time = get(graph.times, task, move.processor)
    old = queue_of(graph, get(queues.processor, task), get(queues.time, task))

    def shift(count: Array, line: Array) -> Array:
        at = move.source + way * count
        return put(line, at, get(line, at + way))

    line = lax.fori_loop(jnp.int32(0), jnp.abs(move.target - move.source), shift, queues.line)
    number = jnp.arange(len(queues.begin), dtype=jnp.int32)
    queues = queues._replace(
        line=put(line, move.target, task),
        begin=queues.begin
        + jnp.int32(number > queue_of(graph, move.processor, time))
        - jnp.int32(number > old),
        processor=put(queues.processor, task, move.processor),
        time=put(queues.time, task, time),
        beside=put(put(queues.beside, queues.cell(1, before), after), queues.cell(0, after), before),
    )
    queues = _reordered(graph, _linked(queues, move.target), task)
    own, low, high = (
        get(queues.place, jnp.where(one == queues.none, task, one)) for one in (task, after, before)
    )
    return queues, jnp.minimum(own, low), jnp.maximum(own, high)


def _linked(queues: Queues, at: Array) -> Queues:
    """With the task at this place of the line `beside` its neighbours."""
    task, beside = get(queues.line, at), queues.beside
    for direction in 0, 1:
        other = jnp.where(get(queues.time, task) > 0, get(queues.line, at + 2 * direction - 1), queues.none)
        beside = put(
            put(beside, queues.cell(direction, task), other), queues.cell(1 - direction, other), task
        )
    return queues._replace(beside=beside)


def _reordered(graph: Graph, queues: Queues, task: Array) -> Queues:
    """Mends the order: the task passes its new neighbour, and takes along all between that depend on it."""
    before, after = (get(queues.beside, queues.cell(direction, task)) for direction in (0, 1))
    own, low, high = (
        get(queues.place, jnp.where(one == queues.none, task, one)) for one in (task, before, after)
    )
    direction, length = jnp.int32(high < own), jnp.maximum(jnp.maximum(low - own, own - high), 0)
    way = 1 - 2 * direction

    # A task that is taken along has a negative place for the while.
    def sort_out(count: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        order, place, taken, number = state
        other = get(order, own + way * count)
        least = lax.fori_loop(
            *graph.arcs(direction, other),
            lambda arc, least: jnp.minimum(get(place, get(graph.neighbour, arc)), least),
            get(place, get(queues.beside, queues.cell(direction, other))),
        )
        goes, at = (least < 0) | (count == 0), own + way * (count - number)
        return (
            put(order, at, other),
            put(place, other, jnp.where(goes, -1, at)),
            put(taken, number, other),
            number + goes,
        )

    zero = jnp.int32(0)
    order, place, taken, number = lax.fori_loop(
        zero, length + 1, sort_out, (queues.order, queues.place, jnp.zeros_like(queues.order), zero)
    )

    def put_back(count: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        at, other = own + way * (length + 1 - number + count), get(taken, count)
        return put(state[0], at, other), put(state[1], other, at)

    order, place = lax.fori_loop(zero, number, put_back, (order, place))
    return queues._replace(order=order, place=place)
