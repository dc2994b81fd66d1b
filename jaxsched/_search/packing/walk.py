"""One child's walk: cross in time, change a few tasks, place them all, and turn round. Twin of `walk.cu`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing, kernels
from jaxsched._backend.batching import batched
from jaxsched._backend.hashing import share
from jaxsched._backend.scalars import choose, get, larger, largest, product, put
from jaxsched._backend.sorting import sorted_by
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import place_tasks, reverse
from jaxsched._timing.step import FREE
from jaxsched._timing.timelines.profile import profile_bytes, profile_sizes

# The draws of one try. Each change takes three more, from a seed of its own.
_WAY, _CROSSES, _FREES, _MATE, _WIDTH, _FROM, _TIES, _COUNT, _CENTRE, _NEAR, _BIAS, _LUCK, _CHANGES = range(
    13
)
_TASK, _KIND, _STEP = range(3)
# Ties in time are broken by up to this share of each task's own time.
_JITTER = 1 / 64


class Timed(NamedTuple):
    """A plan with its times, each `[n]`. Neither `start` nor `finish` falls along an edge."""

    processor: Array
    order: Array
    start: Array
    finish: Array

    def genes(self) -> Array:
        """`[4n]` int32, with the times' own bits."""
        return jnp.concatenate([lax.bitcast_convert_type(row, jnp.int32) for row in self])

    @classmethod
    def of(cls, genes: Array, n: int) -> "Timed":
        processor, order, *times = (genes[at : at + n] for at in range(0, 4 * n, n))
        return cls(processor, order, *(lax.bitcast_convert_type(row, jnp.float32) for row in times))


class WalkOptions(NamedTuple):
    """The numbers of one walk, in the order in which the kernel takes them.

    Attributes:
        way: 1 if the plan that it starts from was placed from its end.
        makespan: that plan's; `inf` keeps the first try, whatever that is.
        aim: a makespan against which a pass is promising, until the walk's own is lower.
        turning: the chance that a try runs against the direction of the last one kept.
        crossing: the chance that a try takes a window of time from a mate, `window` of the makespan wide.
        freeing: the chance that it frees the tasks of that window.
        changes: the most tasks that a try frees, sends elsewhere, or moves by up to `reach` in time.
        bias: the most that a free task minds its run time.
        second: a first pass within this of the aim earns a second one; likewise `third`.
    """

    seed: Any
    tries: Any
    way: Any
    makespan: Any
    aim: Any
    turning: Any
    crossing: Any
    freeing: Any
    window: Any
    changes: Any
    reach: Any
    bias: Any
    second: Any
    third: Any
    temperature: Any


class Walked(NamedTuple):
    """`[4n]` genes of the `shortest` plan tried and of the `last` kept, with its `makespan` and `way`."""

    shortest: Array
    last: Array
    makespan: Array
    way: Array
    passes: Array


def walk(graph: Graph, population: Array, mates: Array, genes: Array, options: WalkOptions) -> Walked:
    """Tries changes to `[4n]` genes, in which a processor may be `FREE`.

    Args:
        population: `[p, 4n]` genes, of which each try crosses with one among the `[k]` `mates`.
    """
    whole = jnp.uint32(options.seed), jnp.int32(options.tries), jnp.int32(options.way)
    numbers = jnp.stack([jnp.float32(number) for number in options[3:]])
    return Walked(*_walk((graph, population, jnp.int32(mates)), (genes, *whole, numbers)))


def _below(seed: Array, counter: Any, limit: Array) -> Array:
    return jnp.minimum(jnp.int32(share(seed, counter) * jnp.float32(limit)), limit - 1)


def _jittered(seed: Array, start: Array, finish: Array, late: Array) -> Array:
    """`[n]`, a moment just after each task's start or, if `late`, minus one just before its finish."""
    drawn = share(seed, jnp.arange(len(start), dtype=jnp.uint32))
    step = product(drawn * _JITTER, finish - start)
    return jnp.where(late == 1, -larger(finish - step, start), jnp.minimum(start + step, finish))


def _crossed(seed: Array, own: Timed, mate: Timed, way: Array, options: WalkOptions) -> tuple[Array, Array]:
    """`[n]` pins and keys. Inside a window of time the mate's processors and order hold."""
    span = largest(own.finish)
    width = product(product(span, options.window), 0.2 + share(seed, _WIDTH))
    opens = product(share(seed, _FROM), span + width) - width - jnp.where(way == 1, span, 0)
    ours, theirs = (_jittered(hashing.roll(seed, _TIES), one.start, one.finish, way) for one in (own, mate))
    inside = (ours >= opens) & (ours < opens + width)
    crossed = inside & (share(seed, _CROSSES) < options.crossing)
    key = jnp.where(crossed, jnp.minimum(larger(theirs, opens), opens + width), ours)
    pins = jnp.where(crossed, mate.processor, own.processor)
    return jnp.where(inside & (share(seed, _FREES) < options.freeing), FREE, pins), key


def _changed(
    graph: Graph, seed: Array, order: Array, pins: Array, key: Array, way: Array, options: WalkOptions
) -> tuple[Array, Array]:
    """Frees some tasks that are near each other in the order, sends them elsewhere, or moves their keys."""
    assert graph.resources
    resources, centre, near = graph.resources, _below(seed, _CENTRE, graph.tasks), share(seed, _NEAR)
    reach = jnp.minimum(8 + jnp.int32(near * near * jnp.float32(2 * graph.tasks)), graph.tasks)
    low = jnp.clip(centre - (reach >> 1), 0, graph.tasks - reach)

    def moved(key: Array, task: Array, to: Array) -> Array:
        for direction, limit in (way, jnp.maximum), (1 - way, jnp.minimum):
            to = lax.fori_loop(
                *graph.arcs(direction, task),
                lambda arc, to, limit=limit: limit(to, get(key, get(graph.neighbour, arc))),
                to,
            )
        return put(key, task, to)

    def change(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (pins, key), own = state, hashing.roll(seed, _CHANGES + number)
        task, other = get(order, low + _below(own, _TASK, reach)), get(order, centre)
        kind, ours, theirs = _below(own, _KIND, jnp.int32(4)), get(key, task), get(key, other)
        target = get(resources.leader, _below(own, _STEP, resources.count))
        pin = jnp.where((kind == 0) & (get(graph.times, task, target) < jnp.inf), target, FREE)
        pins = put(pins, task, pin)
        pins = put(pins, other, jnp.where(kind == 2, FREE, get(pins, other)))
        shifted = ours - options.reach + product(2 * options.reach, share(own, _STEP))
        key = moved(key, task, jnp.where(kind == 1, shifted, jnp.where(kind == 2, theirs, ours)))
        return pins, moved(key, other, jnp.where(kind == 2, ours, get(key, other)))

    count = jnp.int32(product(share(seed, _COUNT), options.changes + 1))
    return lax.fori_loop(jnp.int32(0), count, change, (pins, key))


class _Pass(NamedTuple):
    """A pass, with a `plan` in its own direction of time, and what the next one would start from."""

    plan: Timed
    way: Array
    makespan: Array
    key: Array
    number: Array


def walk_scan(shared: Any, own: Any) -> tuple[Array, ...]:
    """`walk` for one individual, in scalar loops."""
    (graph, population, mates), (genes, *whole, numbers) = shared, own
    options, n = WalkOptions(*whole, *numbers), len(graph.times)
    reversible = graph.resources.reversible

    def attempt(number: Array, state: tuple[Any, ...]) -> tuple[Any, ...]:
        current, length, way, shortest, least, passes = state
        seed, aim = hashing.roll(options.seed, number), jnp.minimum(options.aim, length)
        mate = Timed.of(get(population, get(mates, _below(seed, _MATE, jnp.int32(len(mates))))), n)
        first_way = way ^ jnp.int32(share(seed, _WAY) < options.turning)
        pins, key = _crossed(seed, current, mate, first_way, options)
        pins, key = _changed(graph, seed, current.order, pins, key, first_way, options)
        bias = product(options.bias, share(seed, _BIAS))

        def goes_on(last: _Pass) -> Array:
            slack = jnp.where(last.number == 1, options.second, options.third)
            promising = (last.number < 3) & (last.makespan <= aim + slack) & (last.makespan < graph.horizon)
            return (last.number == 0) | promising | ((last.way == 1) & ~reversible)

        def turn(last: _Pass) -> _Pass:
            way = 1 - last.way
            order = sorted_by(reverse(graph, last.plan.order), last.key, graph.tasks)
            processor, start, finish, makespan = place_tasks(graph, order, last.plan.processor, bias, way)
            plan = Timed(processor, order, start, finish)
            start, finish = (jnp.minimum(times, graph.horizon) for times in (start, finish))
            key = _jittered(hashing.roll(hashing.roll(seed, _TIES), last.number), start, finish, jnp.int32(1))
            return _Pass(plan, way, makespan, key, last.number + 1)

        before = Timed(pins, reverse(graph, current.order, 1 - first_way), key, key)
        last = lax.while_loop(goes_on, turn, _Pass(before, 1 - first_way, length, key, jnp.int32(0)))
        found = _forward(graph, last)
        luck = product(options.temperature, 24 - hashing.log2((hashing.roll(seed, _LUCK) >> 8) + 1))
        kept = choose(
            last.makespan <= length + luck, (found, last.makespan, last.way), (current, length, way)
        )
        best = choose(last.makespan <= least, (found, last.makespan), (shortest, least))
        return *kept, *best, passes + last.number

    given, zero = Timed.of(genes, n), jnp.int32(0)
    state = given, options.makespan, options.way, given, jnp.float32(jnp.inf), zero
    last, length, way, shortest, _, passes = lax.fori_loop(zero, options.tries, attempt, state)
    return shortest.genes(), last.genes(), length, way, passes


def _forward(graph: Graph, last: _Pass) -> Timed:
    """The pass's plan in forward time, with finite times, and zeros for padding."""
    processor, order, start, finish = last.plan
    start, finish, span = (jnp.minimum(times, graph.horizon) for times in (start, finish, last.makespan))
    start, finish = choose(last.way == 1, (span - finish, span - start), (start, finish))
    processor, start, finish = (jnp.where(graph.real, row, 0) for row in (processor, start, finish))
    return Timed(processor, reverse(graph, order, last.way), start, finish)


def walk_bytes(sizes: Mapping[str, int]) -> int:
    """The working memory of one walk in the kernel, for the sizes of `Sites` and `n` tasks."""
    return profile_bytes(sizes) + 12 * sizes["n"]


def walk_kernel(shared: Any, own: Any) -> tuple[Array, ...]:
    """`walk_scan` in CUDA, for `[instances, population, ...]` individuals."""
    graph, population, mates = shared
    constants, sizes = profile_sizes(graph)
    constants |= {"PARENTS": population.shape[1], "MATES": mates.shape[1]}
    size, scalars = walk_bytes(sizes), (jnp.float32, jnp.int32, jnp.int32)
    return kernels.run("_search/packing/walk.cu", constants, shared, own, [jnp.int32] * 2, size, 1, scalars)


_walk = batched(walk_scan, walk_kernel)
