"""Children of a plan, for any mix of time, money and energy.

A free task goes where it finishes first, which is blind to the bill. So the decoder gets a toll for each
task on each processor, as time that must follow the task. A group of offspring shares a parent and a
table of tolls, since every table costs a copy of the problem.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.assignments import pick
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.fronts.mutation import shake
from jaxsched._evolve.operators import cut_in_time
from jaxsched._model.resources import for_each_core
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.money import Leases, Tariff, added_cost, leases
from jaxsched._objectives.objective import COST, ENERGY, Objective
from jaxsched._timing.genes import decode_genes, join_genes, split_genes
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import place, schedule_of
from jaxsched._timing.step import FREE

_EVICTION_RATE = 0.4
_OPENING_RATE = 0.3
_CROSSOVER_RATE = 0.15
_STRETCH_RATE = 0.2


def replayed(graph: Graph, genes: Array) -> Schedule:
    """The schedule that keeps to the genes' order on each processor, so that it fills no gap."""
    processor, order = split_genes(genes)
    return schedule_of(graph, place(graph._replace(gaps=jnp.int32(0)), order, processor))


def offspring(
    search: SearchData, objectives: Sequence[Objective], key: Array, genes: Array, mates: Array
) -> Schedule:
    """A child of the `[2n]` genes for each of the `[k, 2n]` mates, minding the `objectives`."""
    toll_key, evict_key, gaps_key, children_key = jax.random.split(key, 4)
    parent = replayed(search.graph, genes)
    evicted, machine = _eviction(search, evict_key, parent)
    banned = evicted[:, None] & (jnp.asarray(search.problem.machine) == machine)[None]
    # Both stay under the horizon, so that a missing link is worse than any toll.
    horizon = search.graph.horizon
    toll = jnp.where(banned, horizon / 2, jnp.fmin(_tolls(search, objectives, toll_key, parent), horizon / 4))
    graph = search.graph._replace(
        margin=search.graph.margin.at[1].set(toll),
        # To fill an early gap may lengthen a lease.
        gaps=jnp.where(jax.random.uniform(gaps_key) < 0.25, 0, search.graph.gaps),
    )

    def child(key: Array, mate: Array) -> Schedule:
        cross_key, shake_key, knob_key = jax.random.split(key, 3)
        crosses, count, stretches, first, length, bias = jax.random.uniform(knob_key, (6,), jnp.float32)
        crossed = cut_in_time(graph, jax.random.bits(cross_key, (), jnp.uint32), genes, mate)
        own = jnp.where(crosses < _CROSSOVER_RATE, crossed, genes)
        processor, order = split_genes(shake(search, shake_key, own, (2.0 * graph.tasks) ** count**2 - 1))
        turn = jnp.zeros_like(order).at[order].set(jnp.arange(len(order), dtype=order.dtype))
        stretch = (stretches < _STRETCH_RATE) & (jnp.abs(turn / graph.tasks - first) < length**2)
        freed = join_genes(graph, jnp.where(evicted | stretch, FREE, processor), order)
        return schedule_of(graph, decode_genes(graph, freed, 3 * bias**3))

    return jax.vmap(child)(jax.random.split(children_key, len(mates)), mates)


def _eviction(search: SearchData, key: Array, parent: Schedule) -> tuple[Array, Array]:
    """`[n]` flags for tasks that must leave one machine, and which: none, all, its first or its last ones."""
    machine_key, pivot_key, knob_key = jax.random.split(key, 3)
    evicts, side = jax.random.uniform(knob_key, (2,), jnp.float32)
    problem = search.problem
    used = leases(problem, parent).used
    machine = pick(machine_key, used * jnp.where(problem.rent + problem.idle_power > 0, 4, 1))
    there = search.graph.real & (jnp.asarray(problem.machine)[parent.processor] == machine)
    pivot = parent.start[pick(pivot_key, there)]
    leaves = jnp.where(side < 0.3, parent.start <= pivot, (side < 0.6) | (parent.start >= pivot))
    return there & leaves & (evicts < _EVICTION_RATE), machine


def _tolls(search: SearchData, objectives: Sequence[Objective], key: Array, parent: Schedule) -> Array:
    """`[n, m]`: what each task would add to the parent's money or energy, at a random rate of exchange."""
    machine_key, knob_key = jax.random.split(key)
    opening, rate, blend = jax.random.uniform(knob_key, (3,), jnp.float32)
    problem, graph, tariff = search.problem, search.graph, Tariff.of(search.problem, jnp.float32)
    possible = jnp.isfinite(graph.times) & graph.real[:, None]
    time = jnp.where(possible, graph.times, 0)
    lease = Leases(*(jnp.float32(ends)[tariff.machine][None] for ends in leases(problem, parent)))
    # No single task pays for opening a machine, so now and then one is free of charge.
    gift = tariff.machine[pick(machine_key, possible.any(axis=0))]
    charged = (tariff.machine != gift)[None] | (opening > _OPENING_RATE)

    def money() -> Array:
        rent, period = (rate[tariff.machine][None] for rate in (tariff.rent, tariff.billing_period))
        return added_cost(
            for_each_core(problem, tariff.price[None] + 0 * time),
            charged * rent,
            period,
            lease,
            parent.start[:, None],
            time,
        )

    def energy() -> Array:
        idle = tariff.idle_power[tariff.machine][None] * parent.makespan
        return tariff.power[None] * for_each_core(problem, time) + jnp.where(charged & ~lease.used, idle, 0)

    toll = jnp.zeros_like(time)
    for objective, measure, share in (COST, money, blend), (ENERGY, energy, 1 - blend):
        if objective in objectives:
            table = measure()
            toll += share * jnp.nan_to_num(table / jnp.mean(table, where=possible))
    return toll * search.typical_time * 10 ** (4 * rate - 1.5)
