"""The default algorithm's first population: the seeds, and randomised list schedules."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._evolve import users
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.fitness import fitness_of_genes
from jaxsched._evolve.loop import Individual, join, take
from jaxsched._heuristics.cost_aware import cost_weighted
from jaxsched._model.problem import Problem
from jaxsched._objectives.completion import due_of_tasks
from jaxsched._timing.genes import decode_genes, join_genes, split_genes
from jaxsched._timing.graph import GAPS_IN_ONE_PASS
from jaxsched._timing.margins import urgency_of
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.place import by_time
from jaxsched._timing.step import FREE

_MOST_BIAS = 6.0


def first_population(search: SearchData, seeds: Array, key: Array) -> tuple[Individual, Array]:
    """The best of the `[k, 2n]` seeds and of some batches of random starts, and the evaluations spent."""
    size, batches = search.cfg.population, search.cfg._tuning.starts
    seeded, rank = jax.vmap(functools.partial(_seeded, search))(seeds), jnp.arange(size)
    people = take(seeded, jnp.argsort(seeded.fitness)[rank % len(seeds)])
    # The windows gain nothing from random starts.
    if search.uses_windows and not search.cfg.initialisation:
        return people, jnp.float32(len(seeds))

    def add_batch(number: Array, people: Individual) -> Individual:
        keys = jax.random.split(jax.random.fold_in(key, number), size)
        both = join(
            people, jax.vmap(functools.partial(random_start, search, split_genes(seeds[-1])[1]))(keys)
        )
        return take(both, jnp.argsort(both.fitness)[:size])

    # Copies of the seeds rank last, so that any start displaces them.
    people = people._replace(fitness=jnp.where((rank >= len(seeds)) & (batches > 0), jnp.inf, people.fitness))
    return lax.fori_loop(0, batches, add_batch, people), jnp.float32(batches) * size + len(seeds)


def _seeded(search: SearchData, genes: Array) -> Individual:
    """Places a seed as HEFT would. In the order of its starts, the search's decoder then finds it again."""
    graph = search.graph
    placed = decode_genes(graph._replace(gaps=jnp.int32(GAPS_IN_ONE_PASS)), genes, bias=0.0)
    order = by_time(graph, placed.order, placed.start, placed.finish)
    return Individual(join_genes(graph, placed.processor, order), fitness_of_genes(search, genes, placed))


def random_start(search: SearchData, order: Array, key: Array) -> Individual:
    """A user's start, in this `[n]` order if it has none, or else a list schedule for the objective."""
    bias: Array | float = 1.0
    if search.cfg.initialisation:
        drawn = users.part(search, "initialisation", search.cfg.initialisation)(key)
        genes = users.from_user(search, drawn, order)
    elif (rates := search.objective.rates) and not search.graph.rules:
        genes = _minding_cost(search, rates(search.problem), key)
    else:
        bias_key, rank_key = jax.random.split(key)
        bias = _MOST_BIAS * jax.random.uniform(bias_key, (), jnp.float32) ** 2
        genes = _by_noisy_ranks(search, rank_key)
    placed = decode_genes(search.graph, genes, bias)
    value = fitness_of_genes(search, genes, placed)
    return Individual(join_genes(search.graph, placed.processor, placed.order), value)


def _by_noisy_ranks(search: SearchData, key: Array) -> Array:
    """Genes that leave every task free, in the order of upward ranks that are stretched at random."""
    problem, graph, (weight_key, noise_key) = search.problem, search.graph, jax.random.split(key)
    haste, transfers, noise = jax.random.uniform(weight_key, (3,), jnp.float32)
    stretch = 1 + noise**2 * jax.random.uniform(noise_key, search.mean_time.shape, jnp.float32, -0.5, 0.5)
    due = lax.stop_gradient(jnp.asarray(due_of_tasks(problem), jnp.float32))
    urgency = 2 * haste * jnp.maximum(jnp.max(due, where=due < jnp.inf, initial=0) - due, 0)
    urgency += lax.stop_gradient(urgency_of(problem, graph.times.min(axis=1)))
    time, delay = stretch * search.mean_time, 1.5 * transfers * search.mean_delay
    rank = propagate(problem, graph, time, delay, backward=1, earliest=urgency)[1]
    order = by_rank(problem, graph, rank)
    if graph.rules and len(graph.rules.layout.disk_size):
        # An order by ranks often fills the disks, and a depth-first one is the safe start.
        order = jnp.where(haste < 0.75, jnp.int32(jnp.argsort(graph.rules.layout.thrift)), order)
    return join_genes(graph, jnp.full(len(rank), FREE), order)


def _minding_cost(search: SearchData, problem: Problem, key: Array) -> Array:
    """The genes of a cost-weighted list schedule. Its rents are a little off, so that the machines vary."""
    weight_key, rent_key = jax.random.split(key)
    weight = jnp.minimum(1.25 * jax.random.uniform(weight_key, (), jnp.float32), 1)
    rent = problem.rent * jax.random.uniform(rent_key, problem.rent.shape, jnp.float32, 0.5, 1.5)
    listed = cost_weighted(problem.replace(rent=rent), weight)
    return join_genes(search.graph, listed.processor, listed.order)
