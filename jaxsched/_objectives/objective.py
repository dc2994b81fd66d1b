"""What a search makes small."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.money import cost, energy
from jaxsched._search.parts import checked
from jaxsched._timing.graph import Graph, edge_delays
from jaxsched._timing.place import Placement, schedule_of

# An infeasible plan has this fitness for each edge that it sends over a missing link.
INFEASIBLE = 1e30
# Under limits, the shorter of two equally cheap plans wins by about this much.
_TIE_BREAK = 1e-5


def _makespan(problem: Problem, schedule: Schedule) -> AnyArray:
    return schedule.makespan


def _tardiness(problem: Problem, schedule: Schedule) -> AnyArray:
    """By how much the tasks finish after they are due, in all."""
    return namespace(problem, schedule).maximum(schedule.finish - problem.due, 0).sum()


OBJECTIVES = {"makespan": _makespan, "cost": cost, "energy": energy, "tardiness": _tardiness}


def objective_of(objective: str | Callable[..., Any], problem: Problem, schedule: Schedule) -> AnyArray:
    """A schedule's value, which is `inf` if it is infeasible or the value is NaN."""
    if isinstance(objective, str):
        value = OBJECTIVES[objective](problem, schedule)
    else:
        value = checked("objective", objective, objective(problem, schedule), (), float)
    xp = namespace(value, schedule)
    return xp.where(xp.isfinite(schedule.makespan) & ~xp.isnan(value), value, xp.inf)


def fitness_of(
    objective: str | Callable[..., Any],
    problem: Problem,
    graph: Graph,
    placed: Placement,
    limits: Limits | None = None,
) -> Array:
    """A placement's objective. Infeasible ones rank last, by their count of broken edges.

    Those beyond the `limits` rank just before them, by their excess. Only the makespan can be read from a
    backward placement.
    """
    value = placed.makespan
    if objective != "makespan":
        value = jnp.float32(objective_of(objective, problem, schedule_of(graph, placed)))
    if limits is not None:
        if objective in ("cost", "energy"):
            value += _TIE_BREAK * (value + 1e-3 * limits.money) * placed.makespan / limits.time
        excess = limits.excess(problem, schedule_of(graph, placed))
        value = jnp.float32(jnp.where(excess > 0, INFEASIBLE * (1 + excess / (1 + excess)), value))
    broken = jnp.sum(edge_delays(problem, graph, placed.processor) >= graph.horizon, dtype=jnp.float32)
    return jnp.where(placed.makespan < graph.horizon, value, INFEASIBLE * (1 + broken))
