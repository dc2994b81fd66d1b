"""PEFT, predict earliest finish time (Arabnejad and Barbosa, 2014)."""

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
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.place import place, schedule_of
from jaxsched._timing.step import FREE


@jax.jit
@standard_promotion
@fully_timed
def peft(problem: Problem) -> Schedule:
    """Takes ready tasks by their mean optimistic cost, each to where its finish plus that cost is least."""
    require_support("peft", problem)
    graph = graph_of(problem)
    costs = optimistic_costs(problem, graph)
    order = ready_list_order(graph, costs.mean(axis=1, where=jnp.isfinite(graph.times) & graph.leading[None]))
    looking_ahead = graph._replace(margin=graph.margin.at[1].set(costs))
    return schedule_of(graph, place(looking_ahead, order, jnp.full_like(order, FREE)))


def optimistic_costs(problem: Problem, graph: Graph) -> Array:
    """`[n, m]`, the time from a task's finish on a processor to the end, if no processor were ever busy."""
    _, delay = mean_costs(problem, graph)
    arc_delay = jnp.append(delay[jnp.ravel(problem._topology.edge_index)], 0)

    def fill_row(costs: Array, task: Array) -> tuple[Array, None]:
        def through_child(arc: Array, row: Array) -> Array:
            child = graph.neighbour[arc]
            onward = costs[child] + graph.times[child]
            return jnp.maximum(row, jnp.minimum(onward, onward.min() + arc_delay[arc]))

        row = lax.fori_loop(graph.offsets[1, task], graph.offsets[1, task + 1], through_child, costs[task])
        return costs.at[task].set(row), None

    return lax.scan(
        fill_row, jnp.zeros_like(graph.times), jnp.asarray(problem._topology.order), reverse=True
    )[0]
