"""Our algorithm for tasks that are tied to few processors: tabu walks from an elite that lies far apart.

Genes are the default algorithm's `[2n]`, so a checkpoint of either resumes in the other.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search.data import SearchData
from jaxsched._search.loop import FusedRecipe, Individual
from jaxsched._search.operators import far_apart
from jaxsched._search.tabu.walk import WalkOptions, walk
from jaxsched._timing.genes import decode_genes, join_genes, split_genes
from jaxsched._timing.graph import decoded_delays, on
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.step import FREE

STEPS_A_ROUND = 64
_ELITE = 64


class Habits(NamedTuple):
    tenure: Any = 5
    tenures: Any = 0
    noise: Any = 0.02
    bias: Any = 0.5
    radius: Any = 0.13
    elite: Any = 32
    share: Any = 0.5
    k0: Any = 1
    k1: Any = 1
    k2: Any = 1
    k3: Any = 1
    steps: Any = 1
    work: Any = 0
    stagger: Any = 0.5
    power: Any = 1


def habits_of(search: SearchData) -> Habits:
    return Habits()


def tabu_recipe(search: SearchData, seeds: Array) -> FusedRecipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    problem, graph = search.problem, search.graph
    fastest, no_delay = graph.times.min(axis=1), jnp.zeros_like(search.mean_delay)
    heads, tails = jax.vmap(lambda way: propagate(problem, graph, fastest, no_delay, backward=way)[1])(jnp.arange(2))
    through = (heads + tails - fastest).sum()
    job = jnp.int32(_raised(search, jnp.where(jnp.diff(graph.offsets[0]) == 0, jnp.arange(len(fastest)), 0)))
    return FusedRecipe(
        initialise=functools.partial(_initialise, search, seeds),
        select=lambda key, fitness, count: jax.random.randint(key, (count,), 0, len(fitness), jnp.int32),
        breed=functools.partial(_breed, search, job),
        survive=functools.partial(_survive, search, through),
    )


def _raised(search: SearchData, value: Array) -> Array:
    nothing = jnp.zeros_like(search.mean_time), jnp.zeros_like(search.mean_delay)
    return propagate(search.problem, search.graph, *nothing, earliest=value)[0]


def _individual(search: SearchData, processor: Array, order: Array, makespan: Array) -> Individual:
    fitness = jnp.where(makespan < search.graph.horizon, makespan, INFEASIBLE)
    return Individual(join_genes(search.graph, processor, order), fitness)


def _initialise(search: SearchData, seeds: Array, key: Array) -> tuple[Individual, Array]:
    cfg, problem, graph = search.cfg, search.problem, search.graph
    place, n = jnp.arange(max(cfg.population, len(seeds))), len(graph.times)

    def start(key: Array, number: Array) -> Individual:
        knob_key, noise_key = jax.random.split(key)
        stagger, bias = jax.random.uniform(knob_key, (2,), jnp.float32)
        stretch, lead = jax.random.uniform(noise_key, (2, n), jnp.float32)
        lead *= jnp.diff(graph.offsets[1]) == 0
        lead *= habits_of(search).stagger * stagger * search.mean_time.sum() / graph.processors
        rank = propagate(problem, graph, 2 * stretch * search.mean_time, search.mean_delay, backward=1, earliest=lead)[1]
        drawn = join_genes(graph, jnp.full(n, FREE), by_rank(problem, graph, rank))
        placed = decode_genes(graph, jnp.where(number < len(seeds), seeds[number % len(seeds)], drawn), 3 * bias)
        order = by_rank(problem, graph, -placed.finish)
        return _individual(search, placed.processor, order, placed.makespan)

    people = jax.vmap(start)(jax.random.split(key, len(place)), place)
    fittest = jnp.argsort(people.fitness)[: cfg.population]
    return jax.tree.map(lambda rows: rows[fittest], people), jnp.float32(len(place))


def _finishes(search: SearchData, genes: Array) -> Array:
    problem, graph, (processor, order) = search.problem, search.graph, split_genes(genes)
    time, delay = on(graph.times, processor), decoded_delays(problem, graph, processor)
    finish = propagate(problem, graph, time, delay, earliest=on(graph.margin[0], processor), queues=(processor, order))[1]
    return jnp.where(graph.real, jnp.minimum(finish, graph.horizon), 0)


def _breed(
    search: SearchData, job: Array, key: Array, parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    cfg, problem, graph, habits = search.cfg, search.problem, search.graph, habits_of(search)
    finishes, n = jax.vmap(functools.partial(_finishes, search))(parents.genes), len(graph.times)

    def child(key: Array, pair: Array, improves: Array) -> tuple[Individual, Array]:
        knob_key, task_key, walk_key = jax.random.split(key, 3)
        kind, share, cut, bias, tenure = jax.random.uniform(knob_key, (5,), jnp.float32)
        of_job, of_task = jax.random.uniform(task_key, (2, n), jnp.float32)
        (ours, theirs), of_job, share = finishes[pair], of_job[job], share * habits.share
        odds = jnp.cumsum(jnp.float32(jnp.array([habits.k0, habits.k1, habits.k2, habits.k3])))
        kind = (kind * odds[-1] > odds).sum()
        weight = jnp.stack([jnp.full(n, share), of_job < share, jnp.minimum(2 * share * of_job, 1), ours > cut * ours.max()])[kind]
        blend = (1 - weight) * ours + weight * theirs + (kind == 3) * weight * ours.max()
        order = by_rank(problem, graph, -_raised(search, blend))
        processor = jnp.where(of_task < weight, parents.genes[pair[1], :n], parents.genes[pair[0], :n])
        options = WalkOptions(
            seed=jax.random.bits(walk_key, (), jnp.uint32),
            steps=jnp.where(improves, habits.steps * STEPS_A_ROUND * cfg._tuning.rounds, 0),
            tenure=habits.tenure + tenure * habits.tenures,
            noise=habits.noise * search.typical_time,
            bias=habits.bias * bias,
        )
        found = walk(graph, search.choices, processor, order, options)
        return _individual(search, found.processor, by_rank(problem, graph, -found.finish), found.makespan), found.passes

    size = len(finishes)
    children, passes = jax.vmap(child)(jax.random.split(key, size), mates.T, jnp.arange(size) < cfg._sample)
    return children, children, jnp.float32(passes).sum()


def _survive(search: SearchData, through: Array, parents: Individual, children: Individual, progress: Array) -> Array:
    graph, habits, size = search.graph, habits_of(search), len(parents.fitness)
    both = jax.tree.map(lambda *halves: jnp.concatenate(halves), children, parents)
    finishes = jax.vmap(functools.partial(_finishes, search))(both.genes)
    work = jax.vmap(lambda genes: on(graph.times, split_genes(genes)[0]).sum())(both.genes) / graph.processors
    freedom = jnp.maximum(graph.tasks * finishes[both.fitness.argmin()].max() - through, 0)
    kept, count = far_apart(finishes, both.fitness + habits.work * work, habits.radius * freedom * (1 - progress) ** habits.power, min(size, _ELITE))
    return (kept[jnp.arange(size, dtype=jnp.int32) % jnp.minimum(count, jnp.int32(habits.elite))] + size) % (2 * size)
