"""What the search is after, and how it rates a plan."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._model.arrays import AnyArray
from jaxsched._objectives.money import Tariff, billed_time
from jaxsched._objectives.objective import COST, ENERGY, MAKESPAN
from jaxsched._objectives.ranking import Rating
from jaxsched._search.cost.decode import Decoded
from jaxsched._timing.graph import Graph

MEASURES = (MAKESPAN, COST, ENERGY)
# Values that are this close, relatively, count as equal, since float32 sums differ by as much.
TIE = 2e-6
# The excess of a plan that uses a missing link is at least this.
_BROKEN = 1e3
# This share of the stand-in for rent goes by the time used, and not by the periods billed.
_UNBILLED = 0.3


class CostWeights(NamedTuple):
    """All of it is traced, so that one program serves every objective, deadline and budget.

    Attributes:
        measures: `[3]`, 1 for the objective among `MEASURES`, and 0 for the others.
        scale: `[3]`, a typical amount of each.
        due: `[n]`, when each task must end; `inf` for padding.
        budget: the most money, or `inf`.
        aim: the makespan to strive for, or `inf`.
        makespan_weight: the weight of the makespan beside the objective.
        tolerance: the relative overrun of a deadline, budget or billing period that counts as rounding.
    """

    measures: AnyArray
    scale: AnyArray
    due: AnyArray
    budget: AnyArray
    aim: AnyArray
    makespan_weight: AnyArray
    tolerance: AnyArray


class Score(NamedTuple):
    """A `rating`, and the smoother stand-ins for its value and excess that steer the search."""

    rating: Rating
    value: Array
    excess: Array


def score(graph: Graph, tariff: Tariff, weights: CostWeights, plan: Decoded, steepness: Array) -> Score:
    """Rates a plan.

    Args:
        steepness: for the stand-ins, a billing period is paid in full once `1 / steepness` of it is used.
    """
    makespan, used, period = plan.finish.max(), plan.leases.used, tariff.billing_period
    span = jnp.where(used, plan.leases.closes - plan.leases.opens, 0)
    billed = billed_time(plan.leases, period, weights.tolerance)
    # Rent that rose in steps would give no hint of how near a machine is to saving a period.
    begun = jnp.maximum(span - (billed - period), 0)
    eased = billed - period + jnp.minimum(steepness * begun, period)
    eased = jnp.where(used & (period > 0), eased + _UNBILLED * (span - eased), span)
    money, eased_money = (plan.running + (tariff.rent * time).sum() for time in (billed, eased))
    energy = plan.work + jnp.sum(tariff.idle_power, where=used) * makespan

    late = jnp.maximum((plan.finish - weights.due * (1 + weights.tolerance)).max(), 0) / weights.scale[0]
    allowed = weights.budget * (1 + weights.tolerance)
    over = jnp.maximum(money - allowed, 0) / weights.scale[1]
    broken = jnp.where(makespan < graph.horizon, 0, _BROKEN * makespan / graph.horizon)
    # How far the work as a whole is behind; the latest task alone would hide most progress.
    time = plan.finish - plan.start
    behind = (time * jnp.maximum(plan.start - plan.latest, 0)).sum() / jnp.maximum(time.sum(), 1e-30)
    behind /= weights.scale[0]

    hurry = weights.measures[0] + weights.makespan_weight
    eased_measures = jnp.stack([makespan, eased_money, energy]) / weights.scale
    eased_value = (weights.measures * eased_measures).sum() + weights.makespan_weight * eased_measures[0]
    eased_over = jnp.maximum(over + (eased_money - money) / weights.scale[1], _UNBILLED * over)
    value = (weights.measures * jnp.stack([makespan, money, energy])).sum()
    return Score(
        Rating(late + over + broken, value, makespan),
        value=eased_value + jnp.where(weights.aim < jnp.inf, hurry * behind, 0),
        excess=jnp.where(late > 0, late + behind, 0) + jnp.where(over > 0, eased_over, 0) + broken,
    )
