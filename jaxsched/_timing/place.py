"""List scheduling with gap insertion, in either direction of time. Twin of `place.cu` and `pack.cu`."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend import kernels, launcher
from jaxsched._backend.batching import batched
from jaxsched._backend.scalars import get, product
from jaxsched._model.arrays import assert_shape
from jaxsched._model.schedule import Schedule
from jaxsched._timing.by_rules import Decoded, place_by_rules
from jaxsched._timing.cores import handed_out
from jaxsched._timing.graph import Graph, on
from jaxsched._timing.step import Line, Slot, View, step
from jaxsched._timing.timelines.gaps import timeline_bytes
from jaxsched._timing.timelines.profile import profile_bytes, profile_sizes


class Placement(NamedTuple):
    """A decoded schedule, in the time of its own direction.

    Attributes:
        processor: `[n]`, the shape of `start` and `finish` too.
        order: `[n]`, as the tasks were placed, with the padding last.
        backward: 1 if on the reversed graph, else 0.
        makespan: tails included; at least `Graph.horizon` if infeasible.
        breach: with rules, the time by which they are broken. `processor` then holds their options.
    """

    processor: Array
    start: Array
    finish: Array
    order: Array
    backward: Array
    makespan: Array
    breach: Array | None = None


def place(
    graph: Graph, order: Array, pins: Array, bias: ArrayLike = 0.0, backward: ArrayLike = 0
) -> Placement:
    """Puts each task in turn into the earliest gap that fits.

    Args:
        order: `[n]`, topological in the direction taken, with the padding last.
        pins: `[n]`, each task's processor. A `FREE` task takes the one with the least
            `finish + tail + bias * time`.
        backward: 1 to work on the reversed graph, which rules do not allow.
    """
    assert_shape([order, pins], graph.times.shape[:1])
    order, backward = jnp.int32(order), jnp.int32(backward)
    own = order, jnp.int32(pins), jnp.asarray(bias, graph.times.dtype), backward
    if graph.rules:
        return placement_by_rules(graph, place_by_rules(graph, *own[:3]))
    return placement_of(graph, (*_place(graph, own), order), backward)


def place_scan(graph: Graph, own: Any) -> tuple[Array, Array, Array]:
    """`place` for one individual: `(order, pins, bias, backward) -> (processor, start, finish)`."""
    order, pins, bias, backward = own
    view = View.of(graph, backward)

    def place_task(line: Line, task: Array) -> tuple[Line, None]:
        def cost(slot: Slot) -> Array:
            tail = get(graph.margin, 1 - backward, task, slot.processor)
            return slot.finish + tail + product(bias, view.time(task, slot.processor))

        return step(view, line, task, get(pins, task), cost)[0], None

    line, _ = lax.scan(place_task, view.timeline.empty(graph, backward), order)
    return line.processor, view.timeline.starts(line), line.finish


def place_kernel(graph: Graph, own: Any) -> tuple[Array, ...]:
    """`place_scan` in CUDA, for `[instances, population, ...]` individuals."""
    _, n, m = graph.times.shape
    dtypes = jnp.int32, jnp.float32, jnp.float32
    if graph.resources:
        constants, axes = profile_sizes(graph)
        return kernels.run("_timing/pack.cu", constants, graph, own, dtypes, profile_bytes(axes), per_block=1)
    lanes, size = kernels.lanes_for(m), timeline_bytes(n, m)
    sizes = {"N": n, "M": m, "ARCS": graph.neighbour.shape[1]}
    # Narrower groups fit more schedules into a warp, but only if shared memory holds them all.
    while lanes < kernels.WARP and kernels.WARP // lanes * size > launcher.card().shared_bytes // 4:
        lanes *= 2
    groups = kernels.groups_for(lanes, size)
    sizes |= {"LANES": lanes, "GROUPS": groups}
    return kernels.run("_timing/place.cu", sizes, graph, own, dtypes, groups * size, per_block=groups)


_place = batched(place_scan, place_kernel)


def placement_of(graph: Graph, decoded: tuple[Array, ...], backward: Array) -> Placement:
    """Adds the makespan to a decoder's `(processor, start, finish, order)`."""
    processor, start, finish, order = decoded
    tail = jnp.where(backward, on(graph.margin[0], processor), on(graph.margin[1], processor))
    return Placement(processor, start, finish, order, backward, (finish + tail).max())


def placement_by_rules(graph: Graph, decoded: Decoded) -> Placement:
    return placement_of(graph, decoded[:4], jnp.int32(0))._replace(breach=decoded.breach)


def reverse(graph: Graph, order: Array, when: ArrayLike = True) -> Array:
    """`[n]`, the order for the other direction, with the padding still last."""
    position = jnp.arange(len(order))
    return order[jnp.where(graph.real & jnp.bool_(when), graph.tasks - 1 - position, position)]


def by_time(graph: Graph, order: Array, first: Array, second: Array) -> Array:
    """`[n]`, tasks sorted by two `[n]` times. Ties keep to `order`, so the result stays topological."""
    keys = jnp.where(graph.real, first[order], jnp.inf), jnp.where(graph.real, second[order], jnp.inf)
    return lax.sort((*keys, order), num_keys=2, is_stable=True)[2]


def by_finish(graph: Graph, placed: Placement) -> Array:
    """`[n]`, tasks by rising finish time. Reversed and placed with all pinned, it is never longer."""
    return by_time(graph, placed.order, placed.finish, placed.start)


def schedule_of(graph: Graph, placed: Placement) -> Schedule:
    """A forward placement, as users see it."""
    makespan, processor = placed.finish.max(), placed.processor
    order = by_time(graph, placed.order, placed.start, placed.finish)
    times, mode = (placed.start, placed.finish, order), None
    idle = jnp.where(jnp.arange(graph.times.shape[1]) < graph.processors, 0, jnp.inf).astype(makespan.dtype)
    if rules := graph.rules:
        # A fixed task is placed first, though it may start with a parent that takes no time.
        order = by_time(graph, rules.topological, placed.start, placed.finish)
        processor, mode = jnp.divmod(processor, rules.ways)
        processor = handed_out(
            rules.layout.leader, on(rules.cores, mode), idle[:: rules.ways], processor, *times
        )
        makespan = jnp.where(placed.breach == 0, makespan, jnp.inf)
    if graph.deadline is not None:
        in_time = placed.finish * (1 - 2 * jnp.finfo(makespan.dtype).eps) <= graph.deadline
        makespan = jnp.where(in_time.all(), makespan, jnp.inf)
    if (resources := graph.resources) and resources.merged:
        running = idle.at[resources.running].max(resources.until)
        processor = handed_out(resources.site, resources.cores, running, processor, *times)
        # Traced numbers may have made a site's processors unlike.
        unlike = (on(graph.times, processor) != on(graph.times, placed.processor)).any()
        makespan = jnp.where(unlike, jnp.inf, makespan)
    return Schedule(
        processor=jnp.where(graph.real, processor, -1),
        start=placed.start,
        finish=placed.finish,
        order=order,
        makespan=jnp.where(makespan < graph.horizon, makespan, jnp.inf),
        mode=mode,
    )
