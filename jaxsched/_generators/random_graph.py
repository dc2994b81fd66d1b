"""Random graphs from a JAX key, so that a training loop can draw them inside its program."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsched._generators.arguments import require_within
from jaxsched._generators.costs import MEAN_TIME
from jaxsched._model.arrays import is_traced
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.size_limits import check_size


@standard_promotion
def random_graph(
    key: Array,
    size: int,
    processors: int = 8,
    *,
    parents: int = 4,
    ccr: ArrayLike = 1.0,
    heterogeneity: ArrayLike = 1.0,
) -> Problem:
    """`size` tasks with times like `layered`'s, under `jit` and `vmap` too. Its edges are padded.

    Args:
        parents: the most that a task has, from the `4 sqrt(size)` before it. On average it has half.
        ccr: the expected delay of an edge over the expected run time.
        heterogeneity: as in `layered`.
    """
    require_whole(size=size, processors=processors, parents=parents)
    check_size(int(size), int(processors), int(size) * int(parents))
    if not is_traced(ccr, heterogeneity):
        require_within(0, ccr=float(ccr))  # type: ignore[arg-type]
        require_within(0, 2, heterogeneity=float(heterogeneity))  # type: ignore[arg-type]
    reach_key, coin_key, work_key, spread_key, data_key = jax.random.split(key, 5)
    reach, child = max(int(4 * size**0.5), parents), jnp.repeat(jnp.arange(size, dtype=jnp.int32), parents)
    parent = child - 1 - jax.lax.top_k(jax.random.uniform(reach_key, (size, reach)), parents)[1].ravel()
    exists = (parent >= 0) & jax.random.bernoulli(coin_key, 0.5, child.shape)
    real_first = jnp.argsort(~exists, stable=True)
    edges, exists = (
        jnp.where(exists[:, None], jnp.stack([parent, child], axis=1), 0)[real_first],
        exists[real_first],
    )

    owners = jnp.where(exists[None], edges.T[::-1], size)
    index = jnp.int32(jnp.argsort(owners, axis=1, stable=True))
    offsets = jax.vmap(jnp.searchsorted, (0, None))(jnp.sort(owners, axis=1), jnp.arange(size + 1))
    work = MEAN_TIME * jax.random.uniform(work_key, (size, 1), minval=1 / 8, maxval=15 / 8)
    spread = jax.random.uniform(spread_key, (size, processors), minval=-0.5, maxval=0.5)
    blank = Problem.create(np.ones((size, processors)))
    return dataclasses.replace(
        blank,
        times=work * (1 + heterogeneity * spread),
        edges=edges,
        data=jnp.where(exists, 2 * MEAN_TIME * ccr * jax.random.uniform(data_key, exists.shape), 0),
        _topology=dataclasses.replace(
            blank._topology, offsets=jnp.int32(offsets), edge_index=index, edges=exists.sum(dtype=jnp.int32)
        ),
    )
