"""A problem's resources in the form that the decoders read."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxsched._model.problem import Problem
from jaxsched._model.sites import Sites


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Resources:
    """What `Sites` and its `WordLayout` have under the same names. Kernels take the arrays by position.

    Attributes:
        need: `[n, s, L, W]`, the words that a task takes from each of a site's rows.
        cores: `[n]`.
        running: `[h]`, the processors of tasks that began earlier, and hold `[h, L, W]` `held` `until` then.
    """

    site: Array
    leader: Array
    count: Array
    need: Array
    guard: Array
    rows: Array
    full: Array
    base: Array
    mask: Array
    running: Array
    until: Array
    held: Array
    width: Array
    cores: Array
    merged: bool = dataclasses.field(metadata={"static": True})
    stretches: int = dataclasses.field(metadata={"static": True})


def resources_in(problem: Problem, sites: Sites, dtype: DTypeLike) -> Resources:
    sites = jax.tree.map(jnp.asarray, sites)
    layout, running = sites.layout, sites.running

    def words(need: Array, capacity: Array) -> Array:
        amounts = jnp.uint32(jnp.minimum(need, capacity))[..., None, None]
        unit = lax.expand_dims(layout.unit, range(need.ndim - 1))
        return (amounts * unit).sum(axis=-3, dtype=jnp.uint32)

    return Resources(
        *(sites.site, sites.leader, sites.count, words(sites.need[:, None], sites.capacity[None])),
        *(layout.guard, layout.rows, layout.full, layout.base, layout.mask),
        running=running.processor,
        until=lax.stop_gradient(running.until.astype(dtype)),
        held=words(running.need, sites.capacity[sites.site[running.processor]]),
        width=sites.width,
        cores=jnp.int32(jnp.minimum(lax.stop_gradient(problem.cores), 2**30)),
        merged=sites.merged,
        stretches=sites.stretches,
    )
