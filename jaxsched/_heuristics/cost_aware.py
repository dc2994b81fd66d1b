"""List schedulers that mind the bill: the usual baselines for local machines with a cloud."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._heuristics.heft import mean_rank
from jaxsched._heuristics.tariff import UNUSED, Tariff, added_time
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.graph import graph_of, transfer_time
from jaxsched._timing.paths import by_rank
from jaxsched._timing.place import placement_of, schedule_of
from jaxsched._timing.timelines.gaps import Timeline, earliest_slot, empty_timeline, occupy

_State = tuple[Timeline, Array, Array]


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
    (n, m), dtype = graph.times.shape, graph.times.dtype
    rent, period = tariff.rent[tariff.machine], tariff.billing_period[tariff.machine]

    def place_task(state: _State, task: Array) -> tuple[_State, None]:
        line, opens, closes = state

        def receive(arc: Array, sofar: tuple[Array, Array]) -> tuple[Array, Array]:
            parent, data = graph.neighbour[arc], graph.data[arc]
            source = line.processor[parent]
            arrival = line.finish[parent] + transfer_time(graph.links[0, source], data)
            return jnp.maximum(sofar[0], arrival), sofar[1] + tariff.transfer_price[source] * data

        time, arcs = graph.times[task], (graph.offsets[0, task], graph.offsets[0, task + 1])
        ready, money = lax.fori_loop(*arcs, receive, (graph.margin[0, task], jnp.zeros(m, dtype)))
        slots = jax.vmap(earliest_slot, (None, 0, 0, 0, None))(
            line, jnp.arange(m, dtype=jnp.int32), ready, time, graph.gaps
        )
        money += tariff.price * time + rent * added_time(opens, closes, slots.start, slots.finish, period)
        usable = slots.finish < graph.horizon
        score = weight * _from_0_to_1(money, usable) + (1 - weight) * _from_0_to_1(slots.finish, usable)
        score = jnp.where(usable, score, jnp.inf)
        chosen = jnp.where(score == score.min(), slots.finish, jnp.inf).argmin()
        slot = jax.tree.map(lambda values: values[chosen], slots)
        leased = (tariff.machine == tariff.machine[chosen]) & (time[chosen] > 0)
        opens = jnp.where(leased, jnp.minimum(opens, slot.start), opens)
        closes = jnp.where(leased, jnp.maximum(closes, slot.finish), closes)
        return (occupy(line, task, slot), opens, closes), None

    order = by_rank(problem, graph, mean_rank(problem, graph))
    # Each processor carries the lease of its machine.
    first = (
        empty_timeline(n, jnp.zeros(m, dtype)),
        jnp.full(m, UNUSED[0], dtype),
        jnp.full(m, UNUSED[1], dtype),
    )
    line = lax.scan(place_task, first, order)[0][0]
    decoded = line.processor, line.closes[:n], line.finish, order
    return schedule_of(graph, placement_of(graph, decoded, jnp.int32(0)))


def priced_in(objective: object, problem: Problem) -> Problem:
    """The problem itself, or for the objective "energy", one whose prices are its powers."""
    if objective != "energy":
        return problem
    free = {name: jnp.zeros_like(getattr(problem, name)) for name in ("billing_period", "transfer_price")}
    return dataclasses.replace(problem, price=problem.power, rent=problem.idle_power, **free)  # type: ignore[arg-type]


def _from_0_to_1(values: Array, usable: Array) -> Array:
    least, most = jnp.min(values, where=usable, initial=jnp.inf), jnp.max(values, where=usable, initial=0)
    return jnp.where(most > least, (values - least) / (most - least), 0)
