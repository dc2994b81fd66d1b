"""One child's walk in `walk.cu`: cross in time, change a few tasks, place them all, and turn round."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import kernels
from jaxsched._backend.batching import for_one
from jaxsched._timing.graph import Graph
from jaxsched._timing.timelines.profile import profile_bytes, profile_sizes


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


def walk_bytes(sizes: Mapping[str, int]) -> int:
    """The working memory of one walk in the kernel, for the sizes of `Sites` and `n` tasks."""
    return profile_bytes(sizes) + 12 * sizes["n"]


def walk_kernel(shared: Any, own: Any) -> tuple[Array, ...]:
    """Launches the walks of `[instances, population, ...]` individuals."""
    graph, population, mates = shared
    constants, sizes = profile_sizes(graph)
    constants |= {"PARENTS": population.shape[1], "MATES": mates.shape[1]}
    size, scalars = walk_bytes(sizes), (jnp.float32, jnp.int32, jnp.int32)
    return kernels.run("_search/packing/walk.cu", constants, shared, own, [jnp.int32] * 2, size, 1, scalars)


_walk = for_one(walk_kernel)
