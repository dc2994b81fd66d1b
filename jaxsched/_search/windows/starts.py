"""Randomised list schedules, from which the default algorithm starts."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._heuristics.cost_aware import cost_weighted
from jaxsched._model.problem import Problem
from jaxsched._search.data import SearchData
from jaxsched._search.loop import Individual
from jaxsched._timing.genes import decode_genes, join_genes
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.place import Placement, by_finish, place, reverse
from jaxsched._timing.step import FREE

PASSES = 3
_MOST_BIAS = 6.0


def random_start(search: SearchData, key: Array) -> Individual:
    """A plan from noisy ranks in a random direction, two free passes, and a pinned one that compacts."""
    problem, graph = search.problem, search.graph
    knob_key, noise_key = jax.random.split(key)
    side, transfers, noise, bias = jax.random.uniform(knob_key, (4,), jnp.float32)
    if rates := search.objective.rates:
        return _cost_aware_start(search, rates(problem), noise_key, jnp.minimum(1.25 * side, 1))
    time, delay = search.mean_time, search.mean_delay
    time *= 1 + noise**2 * jax.random.uniform(noise_key, time.shape, jnp.float32, -0.5, 0.5)

    # Other objectives gain nothing from passes that pack the schedule against its end.
    packs = search.reverses
    backward = jnp.int32(packs & (side < 0.5))
    due = lax.stop_gradient(jnp.asarray(problem.due, jnp.float32))
    urgency = 0.0 if packs else 2 * side * jnp.maximum(jnp.max(due, where=due < jnp.inf, initial=0) - due, 0)
    _, rank = propagate(
        problem, graph, time, 1.5 * transfers * delay, backward=1 - backward, earliest=urgency
    )
    order = by_rank(problem, graph, rank, backward)

    def next_pass(number: Array, carry: tuple[Array, Placement]) -> tuple[Array, Placement]:
        order, last = carry
        pins = jnp.where(number == PASSES - 1, last.processor, FREE)
        placed = place(graph, order, pins, _MOST_BIAS * bias**2, 1 - last.backward)
        return reverse(graph, by_finish(graph, placed)), placed

    unplaced = Placement(order, time, time, order, 1 - backward, bias)
    order, placed = lax.fori_loop(0, PASSES if packs else 1, next_pass, (order, unplaced))
    order = reverse(graph, order, 1 - placed.backward) if packs else placed.order
    return Individual(join_genes(graph, placed.processor, order), search.fitness(placed))


def _cost_aware_start(search: SearchData, problem: Problem, key: Array, weight: Array) -> Individual:
    """A cost-weighted list schedule, under rents that are a little off so that other machines get chosen."""
    graph = search.graph
    rent = problem.rent * jax.random.uniform(key, problem.rent.shape, jnp.float32, 0.5, 1.5)
    listed = cost_weighted(problem.replace(rent=rent), weight)
    placed = decode_genes(graph, join_genes(graph, listed.processor, listed.order))
    return Individual(join_genes(graph, placed.processor, placed.order), search.fitness(placed))
