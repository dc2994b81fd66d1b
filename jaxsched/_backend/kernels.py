"""Lays a kernel over the card. Arguments are `[instances, population, ...]`, as in `batching`."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._backend import launcher

WARP = 32


def lanes_for(processors: int) -> int:
    """The threads that work on one schedule: a power of two, and one a processor up to a warp."""
    return min(1 << (processors - 1).bit_length(), WARP)


def groups_for(lanes: int, group_bytes: int) -> int:
    """Schedules to a block: two warps' if they are small, since a multiprocessor holds few blocks."""
    in_a_warp = WARP // lanes
    return 2 * in_a_warp if in_a_warp * group_bytes <= 8192 else in_a_warp


def run(
    path: str,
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
    outputs = [jax.ShapeDtypeStruct(shape, dtype) for dtype in dtypes]
    results = launcher.launch(
        path,
        sizes | {"POPULATION": population, "BLOCK_BYTES": block_bytes, "IN_SHARED": in_shared},
        jax.tree.leaves((shared, own)),
        [*outputs, spill],
        blocks=blocks,
        threads=sizes["GROUPS"] * sizes["LANES"],
        shared_bytes=block_bytes if in_shared else 0,
    )
    return tuple(results[:-1])
