"""One tabu search from one plan, which `walk.cu` runs on a GPU."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._backend import kernels
from jaxsched._backend.batching import for_one
from jaxsched._search.assignments import Choices
from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay

SLOT_BITS = 12
# No task passes more than this many others, or a step would be quadratic in a long block.
REACH = 64
# The kernel counts steps in 16 bits, and an expiry lies beyond the last step.
_MOST_STEPS = 60_000


class TabuOptions(NamedTuple):
    """The numbers of one walk. Undoing a move is tabu for `tenure` to three times as many steps.

    Up to `noise` is added to each move's estimate. A change of processor minds the run time by `bias`.
    """

    seed: Any
    steps: Any
    tenure: Any
    noise: Any
    bias: Any


class TabuResult(NamedTuple):
    """The latest of the shortest plans on the way, as `[n]` arrays, and how many plans were timed."""

    processor: Array
    finish: Array
    makespan: Array
    passes: Array


def walk(graph: Graph, choices: Choices, processor: Array, order: Array, options: TabuOptions) -> TabuResult:
    """Makes the best move that is not tabu, again and again, even if it lengthens the plan.

    Args:
        graph: in float32, and without resources.
        processor: `[n]`, each among the task's choices.
        order: `[n]`, topological, with the padding last.
    """
    whole = (
        jnp.uint32(options.seed),
        jnp.int32(jnp.minimum(options.steps, _MOST_STEPS)),
        jnp.int32(options.tenure),
    )
    own = (
        jnp.int32(processor),
        jnp.int32(order),
        *whole,
        jnp.float32(options.noise),
        jnp.float32(options.bias),
    )
    return TabuResult(*_walk((graph, Choices(*map(jnp.int32, choices)), JobChains.of(graph)), own))


class JobChains(NamedTuple):
    """A short cut for most shops, in which a task waits for one parent at most, and for nothing else.

    Attributes:
        only: 1 if that is all there is to the graph, else 0.
        next: `[2 (n + 1)]`, each task's first parent, and then each one's first child.
    """

    only: Array
    next: Array

    @classmethod
    def of(cls, graph: Graph) -> "JobChains":
        degree, n = jnp.diff(graph.offsets), len(graph.times)
        waits = graph.margin.any() | table_delay(graph.links[0], graph.data.max()).any()
        first = jnp.where(degree > 0, graph.neighbour[graph.offsets[:, :-1]], n)
        padded = jnp.pad(first, ((0, 0), (0, 1)), constant_values=n)
        return cls(jnp.int32(~waits & (degree.max() <= 1)), padded.ravel())


def walk_bytes(n: int, m: int) -> int:
    """The working memory of one walk in the kernel."""
    slots = n + m + 2
    index = 2 if slots < 1 << 16 else 4
    return 20 * (n + 1) + index * (4 * (n + 1) + slots) + 4 * (m + 2) + slots // 8 + (2 << SLOT_BITS) + 64


def walk_kernel(shared: Any, own: Any) -> tuple[Array, ...]:
    """Launches the walks of `[instances, population, ...]` individuals."""
    _, n, m = shared[0].times.shape
    sizes = {"N": n, "M": m, "ARCS": shared[0].neighbour.shape[1], "LANES": kernels.WARP, "GROUPS": 1}
    sizes |= {"SLOT_BITS": SLOT_BITS, "REACH": REACH}
    rows, scalars = (jnp.int32, jnp.float32), (jnp.float32, jnp.int32)
    return kernels.run("_search/tabu/walk.cu", sizes, shared, own, rows, walk_bytes(n, m), 1, scalars)


_walk = for_one(walk_kernel)
