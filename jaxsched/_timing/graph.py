"""A problem in the form that the decoders read."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxsched._backend.scalars import get, product
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.rules.modes import by_mode
from jaxsched._timing.links import link_table, table_delay
from jaxsched._timing.margins import waits_of_rules
from jaxsched._timing.resources import Resources, resources_in
from jaxsched._timing.rule_tables import RuleTables, rule_tables

# The search for an idle gap looks at this many of a processor's latest ones. Without a bound, a pass
# over a very wide graph is quadratic.
GAPS_IN_SEARCH = 32
GAPS_IN_ONE_PASS = 1024


class Graph(NamedTuple):
    """Both directions of a problem. Direction 0 runs forward in time, and 1 on the reversed graph.

    Attributes:
        times: `[n, m]`; `inf` where no feasible schedule can put the task.
        margin: `[2, n, m]`. Going in direction `d`, `margin[d]` is a task's earliest start and
            `margin[1 - d]` its tail, the time that must follow it.
        offsets: `[2, n + 1]`. Going in direction `d`, task `t` waits for the arcs from `offsets[d, t]`
            up to `offsets[d, t + 1]`.
        neighbour: `[2e + 1]`, the task that each arc waits for. Every edge is an arc in each direction.
        data: `[2e + 1]`, each arc's.
        links: `[2, m, m, 2]`, latency and time per unit of data. A missing link has latency `horizon`.
        tasks: how many tasks are real, and not padding.
        processors: how many processors are real.
        gaps: how many idle gaps of a processor are looked at.
        horizon: longer than any feasible schedule, and no longer than any other.
        resources: `None` if a task holds one processor, and nothing else can be short.
        rules: if there are any, they hold the resources too, and `m` counts their options.
        deadline: `[n]`, or `None` if no task has one.
    """

    times: Array
    margin: Array
    offsets: Array
    neighbour: Array
    data: Array
    links: Array
    tasks: Array
    processors: Array
    gaps: Array
    horizon: Array
    resources: Resources | None = None
    rules: RuleTables | None = None
    deadline: Array | None = None

    @property
    def real(self) -> Array:
        """`[n]`, false for padding."""
        return jnp.arange(len(self.times)) < self.tasks

    @property
    def leading(self) -> Array:
        """`[m]`, the processors that stand for their sites: without resources, all that are real."""
        index = jnp.arange(self.times.shape[1], dtype=jnp.int32)
        leader = self.resources.leader[self.resources.site] if self.resources else index
        leader = self.option_of(index // self.rules.ways, index % self.rules.ways) if self.rules else leader
        return (leader == index) & (index < self.processors)

    def option_of(self, processor: Array, mode: ArrayLike) -> Array:
        """The column of `times` for a processor and a mode. A negative processor stays as it is."""
        if not self.rules:
            return processor
        return jnp.where(
            processor < 0, processor, self.rules.layout.leader[processor] * self.rules.ways + mode
        )

    def arcs(self, direction: ArrayLike, task: Array) -> tuple[Array, Array]:
        """The first arc that a task waits for, and the one after its last."""
        return get(self.offsets, direction, task), get(self.offsets, direction, task + 1)


def graph_of(problem: Problem, dtype: DTypeLike = float, gaps: int = GAPS_IN_ONE_PASS) -> Graph:
    """Lays a problem out for the decoders, in `dtype` and without gradients."""
    sizes, topology = sizes_of(problem), problem._topology
    n, m, e = sizes["n"], sizes["m"], sizes["e"]
    numbers = (
        jnp.asarray(x, dtype) for x in (problem.times, problem.data, problem.release, problem.available)
    )
    times, data, release, available, latency, pace, missing = lax.stop_gradient(
        (*numbers, *link_table(problem, dtype))
    )
    real_task, real_processor = jnp.arange(n) < topology.tasks, jnp.arange(m) < topology.processors

    times = jnp.where(real_processor[None], jnp.where(real_task[:, None], times, 0), jnp.inf)
    resources = resources_in(problem, problem._sites, dtype) if problem._sites else None
    if problem._sites and resources:
        times = jnp.where(jnp.asarray(problem._sites.fits)[:, resources.site] | (times == 0), times, jnp.inf)
        if resources.merged:
            latency, pace, missing = (
                _never_local(resources.site, real_processor, x) for x in (latency, pace, missing)
            )
    earliest = jnp.where(real_task[:, None], jnp.maximum(release.reshape(n, -1), available[None]), 0)
    rules = rule_tables(problem, dtype) if problem._rules else None
    if rules:
        leader, by_way = rules.layout.leader, lax.stop_gradient(jnp.asarray(by_mode(problem)["times"], dtype))
        usable = rules.layout.fits & (real_processor & (leader == jnp.arange(m, dtype=jnp.int32)))[None, None]
        times = jnp.where(usable, by_way, jnp.inf).swapaxes(1, 2).reshape(n, -1)
        earliest = earliest.repeat(rules.ways, axis=1)
        latency, pace, missing = (
            _never_local(leader, real_processor, x).repeat(rules.ways, axis=0).repeat(rules.ways, axis=1)
            for x in (latency, pace, missing)
        )
    times = jnp.where(_supported(problem, jnp.isfinite(times), missing), times, jnp.inf)
    work = jnp.where(jnp.isfinite(times), times, 0).max(axis=1).sum()
    if resources:
        work += resources.until.max()
    work += lax.stop_gradient(jnp.asarray(waits_of_rules(problem), dtype))
    horizon = 2 * (earliest.max() + work + e * latency.max() + product(data.sum(), pace.max())) + 1
    links = jnp.stack([jnp.where(missing, horizon, latency), pace], axis=-1)

    edges, (inward, outward) = jnp.asarray(problem.edges), jnp.asarray(topology.edge_index)
    return Graph(
        times=times,
        margin=jnp.stack([earliest, jnp.zeros_like(earliest)]),
        offsets=jnp.asarray(topology.offsets) + jnp.array([[0], [e]], jnp.int32),
        # One spare arc, because nothing can be read from an empty array.
        neighbour=jnp.concatenate([edges[inward, 0], edges[outward, 1], jnp.zeros(1, jnp.int32)]),
        data=jnp.concatenate([data[inward], data[outward], jnp.zeros(1, dtype)]),
        links=jnp.stack([links, links.swapaxes(0, 1)]),
        tasks=jnp.asarray(topology.tasks),
        processors=jnp.asarray(topology.processors) * (rules.ways if rules else 1),
        gaps=jnp.int32(gaps),
        horizon=horizon,
        resources=resources,
        rules=rules,
        deadline=None
        if problem.deadline is None
        else lax.stop_gradient(jnp.asarray(problem.deadline, dtype)),
    )


def _never_local(site: Array, real: Array, table: Array) -> Array:
    """`[m, m]` links with a site's inner one on the diagonal, since cores are handed out only afterwards."""
    inner = (site[:, None] == site[None]) & real[:, None] & real[None]
    diagonal = jnp.eye(len(table), dtype=bool)
    return jnp.where(diagonal, jnp.where(inner, table, jnp.zeros_like(table)).max(axis=1)[None], table)


def _supported(problem: Problem, allowed: Array, missing: Array) -> Array:
    """`[n, m]`: the allowed cells from which every parent and child can still be reached.

    Without this, greedy placement nearly always runs into a missing link. A task keeps its last cells
    even where none is left, so that an impossible problem still decodes.
    """
    source, target = jnp.asarray(problem.edges).T
    padding = (jnp.arange(len(source)) >= problem._topology.edges)[:, None]
    linked = (~missing).astype(jnp.float32)

    def prune(state: tuple[Array, Array]) -> tuple[Array, Array]:
        cells, _ = state
        sends, receives = (cells.astype(jnp.float32) @ matrix > 0 for matrix in (linked, linked.T))
        kept = cells.at[target].min(sends[source] | padding).at[source].min(receives[target] | padding)
        kept = jnp.where(kept.any(axis=1, keepdims=True), kept, cells)
        return kept, (kept != cells).any()

    return lax.while_loop(lambda state: state[1], prune, (allowed, missing.any()))[0]


def on(table: Array, processor: Array) -> Array:
    """`[n]`, each task's entry of an `[n, m]` table."""
    return jnp.take_along_axis(table, processor[:, None], axis=1, mode="clip")[:, 0]


def decoded_delays(problem: Problem, graph: Graph, processor: Array) -> Array:
    """`[e]`, each edge's delay under an assignment, as the decoders round it; 0 for padding."""
    source, target = jnp.asarray(problem.edges).T
    data = lax.stop_gradient(jnp.asarray(problem.data, graph.data.dtype))
    return table_delay(graph.links[0, processor[source], processor[target]], data)
