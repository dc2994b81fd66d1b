"""How each kernel is laid over the card. Arguments are `[instances, population, ...]`, as in `batching`."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._decode.cuda import launcher
from jaxsched._decode.graph import Graph

_WARP = 32


def lanes_for(processors: int) -> int:
    """The threads that work on one schedule: a power of two, and one a processor up to a warp."""
    return min(1 << (processors - 1).bit_length(), _WARP)


def place(graph: Graph, own: Any) -> tuple[Array, ...]:
    _, n, m = graph.times.shape
    lanes = lanes_for(m)
    # Narrower groups fit more schedules into a warp, but only if shared memory holds them all.
    while lanes < _WARP and _WARP // lanes * _timeline_bytes(n, m) > launcher.card().shared_bytes // 4:
        lanes *= 2
    groups = _groups(lanes, _timeline_bytes(n, m))
    sizes = {"N": n, "M": m, "ARCS": graph.neighbour.shape[1], "LANES": lanes, "GROUPS": groups}
    dtypes = jnp.int32, jnp.float32, jnp.float32
    return _run("place", sizes, graph, own, dtypes, groups * _timeline_bytes(n, m), per_block=groups)


def propagate(processors: int, shared: Any, own: Any) -> Array:
    n, arcs = own[0].shape[2], shared[1].shape[1]
    group_bytes = 4 * (n + processors + 1)
    lanes = 4 if 8 * group_bytes <= launcher.card().shared_bytes // 4 else _WARP
    groups = _groups(lanes, group_bytes)
    sizes = {"N": n, "M": processors, "ARCS": arcs, "LANES": lanes, "GROUPS": groups}
    return _run("propagate", sizes, shared, own, [jnp.float32], groups * group_bytes, per_block=groups)[0]


def slide(seats: int, capacity: int, at_once: int, graph: Graph, own: Any) -> tuple[Array, ...]:
    _, n, m = graph.times.shape
    lanes = lanes_for(m)
    threads = min(-(-at_once * lanes // _WARP) * _WARP, 1024)
    sizes = {"N": n, "M": m, "ARCS": graph.neighbour.shape[1], "LANES": lanes, "GROUPS": threads // lanes}
    # At least 1,024 threads on a multiprocessor hide the waits for shared memory.
    sizes |= {
        "SEATS": seats,
        "CAPACITY": capacity,
        "AT_ONCE": at_once,
        "MIN_BLOCKS": min(1024 // threads, 16),
    }
    window_bytes = 8 * capacity + 12 * seats * m + 8 * m + 32 * seats + 64
    block_bytes = window_bytes + sizes["GROUPS"] * _timeline_bytes(seats, m)
    dtypes = jnp.int32, jnp.float32, jnp.float32, jnp.int32, jnp.int32, jnp.float32
    return _run("slide", sizes, graph, own, dtypes, block_bytes, per_block=1)[:4]


def _timeline_bytes(tasks: int, processors: int) -> int:
    index = 2 if tasks + processors < 2**16 else 4
    return (8 + index) * (tasks + processors + 1) + (4 + index) * tasks + 2


def _groups(lanes: int, group_bytes: int) -> int:
    """Schedules to a block: two warps' if they are small, since a multiprocessor holds few blocks."""
    in_a_warp = _WARP // lanes
    return 2 * in_a_warp if in_a_warp * group_bytes <= 8192 else in_a_warp


def _run(
    name: str,
    sizes: dict[str, int],
    shared: Any,
    own: Any,
    dtypes: Sequence[Any],
    block_bytes: int,
    per_block: int,
) -> tuple[Array, ...]:
    """Launches a kernel with an `[instances, population, n]` output of each dtype.

    Args:
        block_bytes: each block's working memory. If the card has less shared memory, global stands in.
        per_block: the individuals in a block.
    """
    instances, population, _ = shape = own[0].shape
    blocks, block_bytes = instances * -(-population // per_block), -(-block_bytes // 16) * 16
    in_shared = block_bytes <= launcher.card().shared_bytes
    spill = jax.ShapeDtypeStruct((1, 4) if in_shared else (blocks, block_bytes // 4), jnp.float32)
    results = launcher.launch(
        name,
        sizes | {"POPULATION": population, "BLOCK_BYTES": block_bytes, "IN_SHARED": in_shared},
        jax.tree.leaves((shared, own)),
        [*(jax.ShapeDtypeStruct(shape, dtype) for dtype in dtypes), spill],
        blocks=blocks,
        threads=sizes["GROUPS"] * sizes["LANES"],
        shared_bytes=block_bytes if in_shared else 0,
    )
    return tuple(results[:-1])
