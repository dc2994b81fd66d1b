"""List schedulers that mind the bill: the usual baselines for local machines with a cloud."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._heuristics.heft import mean_rank
from jaxsched._model.problem import Problem
from jaxsched._model.resources import for_each_core
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.money import Leases, Tariff, added_cost, inputs_cost
from jaxsched._timing.graph import graph_of
from jaxsched._timing.paths import by_rank
from jaxsched._timing.place import placement_of, schedule_of
from jaxsched._timing.step import Line, View, offer


@jax.jit
def cheapest_first(problem: Problem) -> Schedule:
    """Takes tasks in HEFT's order, each to where it adds least to the bill, and then ends first."""
    return cost_weighted(problem, 1.0)


@jax.jit
def cost_weighted(problem: Problem, weight: ArrayLike = 0.5) -> Schedule:
    """Takes tasks in HEFT's order, each to the least `weight * added cost + (1 - weight) * finish`.

    Both are scaled to run from 0 to 1 over the processors that the task can use. The added cost is its
    busy time, its inputs' transfers, and the rent that it adds. A `weight` of 0 gives HEFT's schedule.
    """
    graph, tariff = graph_of(problem), Tariff.of(problem)
    view, processors = View.of(graph), jnp.arange(len(tariff.machine), dtype=jnp.int32)
    rent, period = tariff.rent[tariff.machine], tariff.billing_period[tariff.machine]
    cores = for_each_core(problem, jnp.ones_like(graph.times[:, 0]))

    def place_task(state: tuple[Line, Leases], task: Array) -> tuple[tuple[Line, Leases], None]:
        (line, lease), time = state, graph.times[task]
        slots = jax.vmap(functools.partial(offer, view, line, task))(processors)
        money = jax.vmap(functools.partial(inputs_cost, view, tariff, line, task))(processors)
        money += added_cost(tariff.price * cores[task], rent, period, lease, slots.start, time)
        usable = (slots.finish < graph.horizon) & graph.leading
        score = weight * _from_0_to_1(money, usable) + (1 - weight) * _from_0_to_1(slots.finish, usable)
        score = jnp.where(usable, score, jnp.inf)
        chosen = jnp.where(score == score.min(), slots.finish, jnp.inf).argmin()
        slot = jax.tree.map(lambda values: values[chosen], slots)
        leased = (tariff.machine == tariff.machine[chosen]) & (time[chosen] > 0)
        return (
            view.timeline.occupy(graph, line, task, slot),
            lease.covering(slot.start, slot.finish, leased),
        ), None

    order = by_rank(problem, graph, mean_rank(problem, graph))
    # Each processor carries the lease of its machine.
    first = view.timeline.empty(graph), Leases.none(len(processors), graph.times.dtype)
    line = lax.scan(place_task, first, order)[0][0]
    decoded = line.processor, view.timeline.starts(line), line.finish, order
    return schedule_of(graph, placement_of(graph, decoded, jnp.int32(0)))


def _from_0_to_1(values: Array, usable: Array) -> Array:
    least, most = jnp.min(values, where=usable, initial=jnp.inf), jnp.max(values, where=usable, initial=0)
    return jnp.where(most > least, (values - least) / (most - least), 0)
