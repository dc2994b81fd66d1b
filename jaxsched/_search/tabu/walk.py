"""One tabu search from one plan. Twin of `walk.cu`."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing, kernels
from jaxsched._backend.batching import batched
from jaxsched._backend.scalars import choose, largest
from jaxsched._search.assignments import Choices
from jaxsched._search.tabu.moves import REACH, SLOT_BITS, Outlook, best_move, forbidden
from jaxsched._search.tabu.queues import Chains, Queues, lined_up, moved, timed
from jaxsched._timing.graph import Graph

# The kernel counts steps in 16 bits, and an expiry lies beyond the last step.
_MOST_STEPS = 60_000


class WalkOptions(NamedTuple):
    """The numbers of one walk. Undoing a move is tabu for `tenure` to three times as many steps.

    `noise` and `bias` are as in `Outlook`.
    """

    seed: Any
    steps: Any
    tenure: Any
    noise: Any
    bias: Any


class Walked(NamedTuple):
    """The latest of the shortest plans on the way, as `[n]` arrays, and how many plans were timed."""

    processor: Array
    finish: Array
    makespan: Array
    passes: Array


def walk(graph: Graph, choices: Choices, processor: Array, order: Array, options: WalkOptions) -> Walked:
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
    return Walked(*_walk((graph, Choices(*map(jnp.int32, choices)), Chains.of(graph)), own))


class _Step(NamedTuple):
    """Between two moves. The queues are stale from `low` and up to `high`."""

    queues: Queues
    low: Array
    high: Array
    until: Array
    best: Walked
    goes_on: Array


def walk_scan(shared: Any, own: Any) -> tuple[Array, ...]:
    """`walk` for one individual, in scalar loops."""
    (graph, choices, chains), (processor, order, *numbers) = shared, own
    options, n, zero = WalkOptions(*numbers), len(order), jnp.int32(0)

    def advance(last: _Step) -> _Step:
        queues, step = timed(graph, chains, last.queues, last.low, last.high), last.best.passes
        makespan = largest(queues.done, graph.tasks)
        found = Walked(queues.processor[:n], queues.done[:n], makespan, step)
        best = choose(makespan <= last.best.makespan, found, last.best)._replace(passes=step + 1)
        seed = hashing.roll(options.seed, step)
        outlook = Outlook(last.until, step, seed, makespan, best.makespan, options.noise, options.bias)
        score, move = best_move(graph, choices, queues, outlook)
        expiry = step + 1 + options.tenure + hashing.below(seed, 2 * options.tenure)
        until = forbidden(queues, last.until, move, expiry)
        return _Step(*moved(graph, queues, move), until, best, (step < options.steps) & (score < jnp.inf))

    nothing = Walked(processor, jnp.zeros(n, jnp.float32), jnp.float32(jnp.inf), zero)
    until = jnp.zeros(1 << SLOT_BITS, jnp.int32)
    first = _Step(lined_up(graph, processor, order), zero, graph.tasks - 1, until, nothing, jnp.bool_(True))
    return tuple(lax.while_loop(lambda last: last.goes_on, advance, first).best)


def walk_bytes(n: int, m: int) -> int:
    """The working memory of one walk in the kernel."""
    slots = n + m + 2
    index = 2 if slots < 1 << 16 else 4
    return 20 * (n + 1) + index * (4 * (n + 1) + slots) + 4 * (m + 2) + slots // 8 + (2 << SLOT_BITS) + 64


def walk_kernel(shared: Any, own: Any) -> tuple[Array, ...]:
    """`walk_scan` in CUDA, for `[instances, population, ...]` individuals."""
    _, n, m = shared[0].times.shape
    sizes = {"N": n, "M": m, "ARCS": shared[0].neighbour.shape[1], "LANES": kernels.WARP, "GROUPS": 1}
    sizes |= {"SLOT_BITS": SLOT_BITS, "REACH": REACH}
    rows, scalars = (jnp.int32, jnp.float32), (jnp.float32, jnp.int32)
    return kernels.run("_search/tabu/walk.cu", sizes, shared, own, rows, walk_bytes(n, m), 1, scalars)


_walk = batched(walk_scan, walk_kernel)
