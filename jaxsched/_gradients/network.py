"""A plan as a network of waits: for a parent's data, for a processor, and for resources."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._gradients.paths import Arcs, soonest_starts
from jaxsched._gradients.softness import soft_larger, soft_max
from jaxsched._model.problem import Problem
from jaxsched._timing.plan import Plan
from jaxsched._timing.waits import waits_of


class Network(NamedTuple):
    """All its numbers are finite, whatever the plan.

    Attributes:
        time: `[n]`, each task's on its processor; likewise `release` and `available`.
        delay: `[a]`, of each of the `Waits`, of which the edges come first.
        arcs: the same waits, sorted.
        origin: `[a]`, each arc's index before sorting.
        last: `[n]`, the real tasks that nothing waits for.
        feasible: false if the plan uses a forbidden processor or a missing link, or its order is none.
    """

    time: Array
    release: Array
    available: Array
    delay: Array
    arcs: Arcs
    origin: Array
    last: Array
    feasible: Array

    def run(self, temperature: Array) -> tuple[Array, Array, Array]:
        """`[n]` starts, `[n]` finishes and the makespan."""
        earliest = soft_larger(self.release, self.available, temperature)
        start = soonest_starts(self.arcs, self.time, self.delay[self.origin], earliest, temperature)
        finish = start + self.time
        # An order that is not topological may leave no task last.
        end = soft_max(jnp.where(self.last | ~self.feasible, finish, -jnp.inf), temperature)
        return start, finish, jnp.where(self.feasible, end, jnp.inf)


def network_of(problem: Problem, processor: Array, order: Array) -> Network:
    """The network of `[n]` processors and an `[n]` order, differentiable in the problem's numbers."""
    (n, m), topology = problem.times.shape, problem._topology
    tasks = jnp.arange(n, dtype=jnp.int32)
    real = tasks < topology.tasks
    known = (processor >= 0) & (processor < topology.processors)
    processor, order = jnp.where(known, processor, 0), jnp.int32(order)

    def own(table: Array) -> Array:
        cells = jnp.broadcast_to(jnp.asarray(table, float), (n, m))
        return jnp.where(real, cells[tasks, processor], 0)

    time = own(problem.times)
    allowed = (known | ~real) & jnp.isfinite(time)
    if sites := problem._sites:
        allowed &= jnp.asarray(sites.fits)[tasks, jnp.asarray(sites.site)[processor]] | (time == 0)
    time = jnp.where(allowed, time, 0)
    source, target, delay, exists = waits_of(problem, Plan(processor, order), time)
    linked = jnp.isfinite(delay)
    position, listed = positions_in(problem, order)
    origin = jnp.argsort(position[target], stable=True)
    return Network(
        time=time,
        release=own(problem.release.reshape(n, -1)),
        available=own(problem.available[None]),
        delay=jnp.where(linked, delay, 0),
        arcs=Arcs(source[origin], target[origin], exists[origin]),
        origin=origin,
        last=real.at[source].min(~exists),
        feasible=allowed.all() & linked.all() & listed,
    )


def positions_in(problem: Problem, order: Array) -> tuple[Array, Array]:
    """`[n]`, each task's place in the order, and whether it holds each task once, after its parents."""
    n = len(order)
    position = jnp.full(n, -1, jnp.int32).at[order].set(jnp.arange(n, dtype=jnp.int32), mode="drop")
    parent, child = position[jnp.asarray(problem.edges)].T
    return position, (position >= 0).all() & (parent <= child).all()
