"""What a policy may want to know of each task."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._heuristics.heft import mean_costs
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._timing.graph import graph_of
from jaxsched._timing.paths import propagate


@jax.jit
@standard_promotion
def features(problem: Problem) -> Array:
    """`[n, 13]` numbers for each task, which do not change with the unit of time. Padding has zeros.

    Times and delays are HEFT's means. The columns are, over the mean task: the least, the mean and the
    greatest time, the delays of the edges in and out, summed, and the release time. Then, over the longest
    path: the upward rank, the longest path up to the task's start, and that through it. Then the counts of
    parents and of children, the share of the processors that can run it, and its cores.
    """
    require_support("features", problem)
    graph, (parent, child) = graph_of(problem), jnp.asarray(problem.edges).T
    (time, delay), runs = mean_costs(problem, graph), jnp.isfinite(graph.times)
    upward = propagate(problem, graph, time, delay, backward=1)[1]
    downward = propagate(problem, graph, time, delay)[0]

    def summed(values: Array) -> list[Array]:
        return [jnp.zeros_like(time).at[ends].add(values) for ends in (child, parent)]

    def over(unit: Array, columns: list[Array]) -> list[Array]:
        return [column / jnp.where(unit > 0, unit, 1) for column in columns]

    times = [graph.times.min(axis=1), time, graph.times.max(axis=1, where=runs, initial=0)]
    release = graph.margin[0].min(axis=1, where=runs, initial=jnp.inf)
    columns = [
        *over(time.sum() / graph.tasks, [*times, *summed(delay), release]),
        *over(upward.max(), [upward, downward, upward + downward]),
        *summed(jnp.asarray(problem.edge_mask, time.dtype)),
        runs.sum(axis=1) / graph.processors,
        jnp.asarray(problem.cores),
    ]
    return jnp.where(graph.real[:, None], jnp.stack(columns, axis=1, dtype=time.dtype), 0)
