"""CPOP, critical path on a processor (Topcuoglu, Hariri and Wu, 2002)."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._heuristics.heft import mean_costs
from jaxsched._heuristics.ready_list import ready_list_order
from jaxsched._heuristics.timed import fully_timed
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing.by_rules import any_mode
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.paths import propagate
from jaxsched._timing.place import place, schedule_of
from jaxsched._timing.step import FREE


@jax.jit
@standard_promotion
@fully_timed
def cpop(problem: Problem) -> Schedule:
    """Takes ready tasks by the longest path through them. The critical path keeps to one processor.

    Every other task goes where it finishes first, and so does a critical one that cannot run there.
    """
    require_support("cpop", problem)
    graph = graph_of(problem)
    time, delay = mean_costs(problem, graph)
    downward, _ = propagate(problem, graph, time, delay)
    _, upward = propagate(problem, graph, time, delay, backward=1)
    critical = _critical_path(problem, graph, upward, delay)
    chosen = jnp.minimum(graph.times, graph.horizon).sum(axis=0, where=critical[:, None]).argmin()
    pins = jnp.where(critical & jnp.isfinite(graph.times[:, chosen]), chosen, FREE)
    if graph.rules:
        pins = jnp.where(pins < 0, FREE, any_mode(pins // graph.rules.ways))
    return schedule_of(graph, place(graph, ready_list_order(graph, upward + downward), pins))


def _critical_path(problem: Problem, graph: Graph, upward: Array, delay: Array) -> Array:
    """`[n]`, true along one longest path. It is walked, since rounding would defeat a test for equal sums."""
    n = len(upward)
    parent, child = jnp.asarray(problem.edges).T
    real = jnp.arange(len(parent)) < problem._topology.edges
    onward = jnp.where(real, delay + upward[child], -jnp.inf)
    longest = jnp.full(n, -jnp.inf, upward.dtype).at[parent].max(onward)
    following = (
        jnp.full(n, n, child.dtype).at[parent].min(jnp.where(real & (onward == longest[parent]), child, n))
    )
    entry = jnp.where(graph.real & (jnp.diff(graph.offsets[0]) == 0), upward, -jnp.inf).argmax()

    def walk(state: tuple[Array, Array]) -> tuple[Array, Array]:
        task, critical = state
        return following[task], critical.at[task].set(True)

    return lax.while_loop(lambda state: state[0] < n, walk, (entry.astype(child.dtype), jnp.zeros(n, bool)))[
        1
    ]
