"""Which of two plans is better: by a `Rating`, or by one number that orders them likewise."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._model.arrays import AnyArray
from jaxsched._model.problem import Problem
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.objective import Objective
from jaxsched._timing.graph import Graph, decoded_delays
from jaxsched._timing.place import Placement, schedule_of

# An infeasible plan has this fitness for each edge that it sends over a missing link.
INFEASIBLE = 1e30
# Under limits, the shorter of two equally cheap plans wins by about this much.
_TIE_BREAK = 1e-5


class Rating(NamedTuple):
    """Plans rank by their `excess` over the limits, then by the objective's `value`, then by `makespan`."""

    excess: AnyArray
    value: AnyArray
    makespan: AnyArray

    def beats(self, other: "Rating", tie: float | None) -> AnyArray:
        """Values within `tie` of each other, relatively, are equal. With `None` the makespan never counts."""
        ahead = self.value < other.value * (1 - (tie or 0))
        if tie is not None:
            ahead |= (self.value <= other.value * (1 + tie)) & (self.makespan < other.makespan)
        return (self.excess < other.excess) | ((self.excess == other.excess) & ahead)


def fitness_of(
    objective: Objective,
    limits: Limits | None,
    problem: Problem,
    graph: Graph,
    placed: Placement,
    estimate: Callable[[Placement], Array] | None = None,
    lacks_links: Array | None = None,
) -> Array:
    """A placement's objective. Infeasible ones rank last, by their count of broken edges.

    Those beyond the `limits` rank just before them, by their excess. Only the makespan can be read from a
    backward placement.

    Args:
        estimate: stands in for the objective.
        lacks_links: where it is false, the edges are not looked at.
    """
    value, breach = placed.makespan, 0 if placed.breach is None else placed.breach
    if graph.deadline is not None:
        breach += jnp.maximum(placed.finish - graph.deadline, 0).sum()
    # What a plan breaks is counted as excess, and must not make its schedule infeasible.
    graph, placed = (
        graph._replace(deadline=None),
        placed._replace(breach=None if placed.breach is None else 0 * placed.breach),
    )
    if estimate:
        value = estimate(placed)
    elif not objective.is_makespan:
        value = jnp.float32(objective.value(problem, schedule_of(graph, placed)))
    if limits is not None and objective.is_priced:
        value += _TIE_BREAK * (value + 1e-3 * limits.money) * placed.makespan / limits.time
    if limits is not None or not isinstance(breach, int):
        excess = breach / jnp.maximum(graph.times.min(axis=1).sum(), 1e-9)
        excess += 0 if limits is None else limits.excess(problem, schedule_of(graph, placed))
        value = jnp.float32(jnp.where(excess > 0, INFEASIBLE * (1 + excess / (1 + excess)), value))

    def count_broken() -> Array:
        return jnp.sum(decoded_delays(problem, graph, placed.processor) >= graph.horizon, dtype=jnp.float32)

    broken = (
        count_broken() if lacks_links is None else lax.cond(lacks_links, count_broken, lambda: jnp.float32(0))
    )
    return jnp.where(placed.makespan < graph.horizon, value, INFEASIBLE * (1 + broken))
