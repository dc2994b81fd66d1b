"""Longest paths over a topological order: the one scan behind ranks and replays.

Twin of `paths.cu`.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend import kernels, launcher
from jaxsched._backend.batching import Decoder, batched
from jaxsched._backend.scalars import get, larger, put
from jaxsched._model.arrays import assert_shape
from jaxsched._model.problem import Problem
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import reverse
from jaxsched._timing.plan import Plan


def propagate(
    problem: Problem,
    graph: Graph,
    time: Array,
    delay: Array,
    *,
    backward: ArrayLike = 0,
    earliest: ArrayLike = 0.0,
    queues: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """Starts each task as soon as it may, and returns `[n]` starts and `[n]` finishes.

    Args:
        time: `[n]`, how long each task takes.
        delay: `[e]`, how long each edge takes.
        backward: 1 to work on the reversed graph.
        earliest: `[n]` or one number, the soonest start.
        queues: `[n]` processors and an `[n]` topological order. Each task then also waits for the one
            before it on its processor, unless it takes no time.
    """
    assert_shape([time, delay], (None,))
    (n, m), order = graph.times.shape, jnp.asarray(problem._topology.order)
    if queues is None:
        queue, order = jnp.full(n, m), reverse(graph, order, backward)
    else:
        queue, order = jnp.where(time > 0, queues[0], m), queues[1]
    # Added out here, `start + time` may be fused with a product in `time`, and round past a child's start.
    return _decoder(m)(*_arguments(problem, graph, order, queue, time, delay, earliest, backward))


def finishes_in_runs(
    problem: Problem, graph: Graph, plan: Plan, times: Array, delay: Array, earliest: Array
) -> Array:
    """`[n, runs]`, as from `propagate` in a plan's queues, for `[n, runs]` times."""
    m = graph.times.shape[1]
    queue = jnp.where(times[:, 0] > 0, plan.processor, m)
    return _runs_decoder(m)(*_arguments(problem, graph, plan.order, queue, times, delay, earliest, 0))[1]


def _arguments(
    problem: Problem,
    graph: Graph,
    order: Array,
    queue: Array,
    time: Array,
    delay: Array,
    earliest: ArrayLike,
    backward: ArrayLike,
) -> tuple[Any, Any]:
    edge = jnp.append(jnp.ravel(problem._topology.edge_index), jnp.int32(0))
    numbers = (
        x.astype(graph.times.dtype)
        for x in (time, jnp.append(delay, 0), jnp.broadcast_to(earliest, len(time)))
    )
    return (graph.offsets, graph.neighbour, edge), (
        jnp.int32(order),
        jnp.int32(queue),
        *numbers,
        jnp.int32(backward),
    )


def propagate_scan(processors: int, shared: Any, own: Any) -> tuple[Array, Array]:
    """`propagate` for one individual."""
    offsets, neighbour, edge = shared
    order, queue, time, delay, earliest, backward = own

    def arcs(task: Array) -> tuple[Array, Array]:
        return get(offsets, backward, task), get(offsets, backward, task + 1)

    def arc(index: Array, task: Array) -> tuple[Array, Array]:
        return get(neighbour, index), get(delay, get(edge, index))

    return soonest(arcs, arc, order, queue, processors, time, earliest)


def soonest(
    arcs: Callable[[Array], tuple[Array, Array]],
    arc: Callable[[Array, Array], tuple[Array, Array]],
    order: Array,
    queue: Array,
    queues: int,
    time: Array,
    earliest: Array,
) -> tuple[Array, Array]:
    """`[n]` starts and finishes, in scalar loops. A task waits for its arcs, and for its turn in its queue.

    Args:
        arcs: `task ->` its first arc, and the one after its last.
        arc: `(arc, task) -> (parent, delay)`.
        queue: `[n]`; number `queues` is no queue.
        time: `[n]`, or `[n, runs]` for results of that shape.
    """

    def start_task(state: tuple[Array, ...], task: Array) -> tuple[tuple[Array, ...], None]:
        starts, finishes, free = state

        def wait(index: Array, ready: Array) -> Array:
            parent, delay = arc(index, task)
            return larger(get(finishes, parent) + delay, ready)

        own = get(queue, task)
        start = lax.fori_loop(*arcs(task), wait, larger(get(free, own), get(earliest, task)))
        finish = start + get(time, task)
        free = put(free, own, jnp.where(own < queues, finish, -jnp.inf))
        return (put(starts, task, start), put(finishes, task, finish), free), None

    zeros, idle = jnp.zeros_like(time), jnp.full((queues + 1, *time.shape[1:]), -jnp.inf, time.dtype)
    first: tuple[Array, ...] = zeros, zeros, idle
    starts, finishes, _ = lax.scan(start_task, first, order)[0]
    return starts, finishes


def propagate_kernel(processors: int, shared: Any, own: Any) -> tuple[Array, ...]:
    """`propagate_scan` in CUDA, for `[instances, population, ...]` individuals."""
    n, arcs = own[0].shape[2], shared[1].shape[1]
    size = 4 * (n + processors + 1)
    lanes = 4 if 8 * size <= launcher.card().shared_bytes // 4 else kernels.WARP
    groups = kernels.groups_for(lanes, size)
    sizes = {"N": n, "M": processors, "ARCS": arcs, "LANES": lanes, "GROUPS": groups}
    return kernels.run("_timing/paths.cu", sizes, shared, own, [jnp.float32] * 2, groups * size, groups)


@functools.cache
def _decoder(processors: int) -> Decoder:
    return batched(*(functools.partial(one, processors) for one in (propagate_scan, propagate_kernel)))


def _runs_kernel(processors: int, shared: Any, own: Any) -> tuple[Array, ...]:
    """A CPU takes the runs as vectors. For the kernel, each is an individual."""
    instances, population, n, runs = own[2].shape
    rows = [jnp.repeat(one, runs, axis=1) for one in (*own[:2], *own[3:])]
    rows.insert(2, own[2].swapaxes(2, 3).reshape(instances, -1, n))
    found = propagate_kernel(processors, shared, rows)
    return tuple(one.reshape(instances, population, runs, n).swapaxes(2, 3) for one in found)


@functools.cache
def _runs_decoder(processors: int) -> Decoder:
    return batched(*(functools.partial(one, processors) for one in (propagate_scan, _runs_kernel)))


def by_rank(problem: Problem, graph: Graph, rank: Array, backward: ArrayLike = 0) -> Array:
    """`[n]`, tasks by falling rank. Ties keep a topological order, as tasks of time 0 need."""
    order = reverse(graph, jnp.asarray(problem._topology.order), backward)
    return lax.sort((jnp.where(graph.real, -rank[order], jnp.inf), order), num_keys=1, is_stable=True)[1]


def inherited(problem: Problem, graph: Graph, priority: Array, backward: int = 1) -> Array:
    """`[n]`, the highest priority among each task and its descendants: a rank that respects the edges.

    Args:
        backward: 0 for its ancestors instead.
    """
    no_time, no_delay = jnp.zeros(len(priority)), jnp.zeros(len(problem.data))
    return propagate(problem, graph, no_time, no_delay, backward=backward, earliest=jnp.nan_to_num(priority))[
        0
    ]
