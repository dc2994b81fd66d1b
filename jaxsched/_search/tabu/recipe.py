"""Our algorithm for shops: tabu walks from an elite whose members lie far apart. It needs a GPU."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search.data import SearchData
from jaxsched._search.loop import Individual, Recipe
from jaxsched._search.operators import elite_copies
from jaxsched._search.tabu.walk import TabuOptions, walk
from jaxsched._timing.genes import decode_genes, join_genes, split_genes
from jaxsched._timing.graph import decoded_delays, on
from jaxsched._timing.paths import by_rank, inherited, propagate
from jaxsched._timing.step import FREE

_STEPS_A_ROUND = 64
_TENURE = 5
# The noise in the choice of a move, in temperatures.
_NOISE = 5
# Each child draws its own bias and its mate's share, up to these.
_MOST_BIAS, _MOST_SHARE = 2, 0.8
# At first, as a share of the tasks' freedom to move. It falls to 0.
_RADIUS = 0.11
_MOST_ELITE = 64


def tabu_recipe(search: SearchData, seeds: Array) -> Recipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    return Recipe(
        initialise=functools.partial(_initialise, search, seeds),
        select=lambda key, fitness, count: jax.random.randint(key, (count,), 0, len(fitness), jnp.int32),
        breed=functools.partial(_breed, search, _jobs(search)),
        survive=functools.partial(_survive, search, _longest_paths(search).sum()),
    )


def _jobs(search: SearchData) -> Array:
    """`[n]`, a task without parents that each descends from. In a chain that is the first."""
    is_first = jnp.diff(search.graph.offsets[0]) == 0
    own = jnp.where(is_first, jnp.arange(len(is_first), dtype=jnp.float32), 0)
    return jnp.int32(inherited(search.problem, search.graph, own, backward=0))


def _longest_paths(search: SearchData) -> Array:
    """`[n]`, the longest path through each task if nothing waits for a processor or a link."""
    fastest, no_delay = search.graph.times.min(axis=1), jnp.zeros_like(search.mean_delay)

    def paths(way: Array) -> Array:
        return propagate(search.problem, search.graph, fastest, no_delay, backward=way)[1]

    return jax.vmap(paths)(jnp.arange(2, dtype=jnp.int32)).sum(axis=0) - fastest


def _individual(search: SearchData, processor: Array, finish: Array, makespan: Array) -> Individual:
    genes = join_genes(search.graph, processor, by_rank(search.problem, search.graph, -finish))
    return Individual(genes, jnp.where(makespan < search.graph.horizon, makespan, INFEASIBLE))


def _finishes(search: SearchData, genes: Array) -> Array:
    """`[n]`, when each task of an individual ends."""
    problem, graph, (processor, order) = search.problem, search.graph, split_genes(genes)
    time, delay = on(graph.times, processor), decoded_delays(problem, graph, processor)
    earliest = on(graph.margin[0], processor)
    finish = propagate(problem, graph, time, delay, earliest=earliest, queues=(processor, order))[1]
    return jnp.where(graph.real, jnp.minimum(finish, graph.horizon), 0)


def _initialise(search: SearchData, seeds: Array, key: Array) -> tuple[Individual, Array]:
    """The seeds, and list schedules by noisy ranks."""
    cfg, problem, graph = search.cfg, search.problem, search.graph
    count, n = max(cfg.population, len(seeds)), len(graph.times)

    def start(key: Array, number: Array) -> Individual:
        bias_key, stretch_key = jax.random.split(key)
        time = search.mean_time * jax.random.uniform(stretch_key, (n,), jnp.float32, 0, 2)
        rank = propagate(problem, graph, time, search.mean_delay, backward=1)[1]
        drawn = join_genes(graph, jnp.full(n, FREE), by_rank(problem, graph, rank))
        genes = jnp.where(number < len(seeds), seeds[number % len(seeds)], drawn)
        placed = decode_genes(graph, genes, jax.random.uniform(bias_key, (), jnp.float32, 0, 3))
        return _individual(search, placed.processor, placed.finish, placed.makespan)

    people = jax.vmap(start)(jax.random.split(key, count), jnp.arange(count))
    fittest = jnp.argsort(people.fitness)[: cfg.population]
    return jax.tree.map(lambda rows: rows[fittest], people), jnp.float32(count)


def _child(
    search: SearchData, jobs: Array, key: Array, processors: Array, finishes: Array
) -> tuple[Array, Array]:
    """Processors and an order from the parents' `[2, n]` rows. Each job has its own weight of the mate."""
    cfg, (share_key, task_key, draw_key) = search.cfg, jax.random.split(key, 3)
    crosses, share = jax.random.uniform(share_key, (2,), jnp.float32)
    leans, inherits, mutates = jax.random.uniform(task_key, (3, len(jobs)), jnp.float32)
    weight = jnp.where(crosses < cfg.crossover_rate, jnp.minimum(2 * _MOST_SHARE * share * leans[jobs], 1), 0)
    blend = (1 - weight) * finishes[0] + weight * finishes[1]
    blend = inherited(search.problem, search.graph, blend, backward=0)
    processor = jnp.where(inherits < weight, processors[1], processors[0])
    processor = jnp.where(mutates < cfg.mutation_rate, search.choices.draw(draw_key), processor)
    return processor, by_rank(search.problem, search.graph, -blend)


def _breed(
    search: SearchData, jobs: Array, key: Array, parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    cfg, size = search.cfg, len(parents.fitness)
    processors, finishes = (
        parents.genes[:, : len(jobs)],
        jax.vmap(functools.partial(_finishes, search))(parents.genes),
    )
    temperature = (1 - progress) * jnp.float32(cfg.temperature) + progress * jnp.float32(
        cfg.final_temperature
    )

    def walked(key: Array, pair: Array, improves: Array) -> tuple[Individual, Array]:
        child_key, bias_key, walk_key = jax.random.split(key, 3)
        options = TabuOptions(
            seed=jax.random.bits(walk_key, (), jnp.uint32),
            steps=jnp.where(improves, _STEPS_A_ROUND * cfg._tuning.rounds, 0),
            tenure=_TENURE,
            noise=_NOISE * temperature * search.typical_time,
            bias=jax.random.uniform(bias_key, (), jnp.float32, 0, _MOST_BIAS),
        )
        child = _child(search, jobs, child_key, processors[pair], finishes[pair])
        found = walk(search.graph, search.choices, *child, options)
        return _individual(search, found.processor, found.finish, found.makespan), found.passes

    children, passes = jax.vmap(walked)(jax.random.split(key, size), mates.T, jnp.arange(size) < cfg._sample)
    return children, children, jnp.float32(passes).sum()


def _survive(
    search: SearchData, paths: Array, key: Array, parents: Individual, children: Individual, progress: Array
) -> Array:
    """Copies of an elite. Its members must lie apart, by less and less as the time runs out."""
    size = len(parents.fitness)
    both = jax.tree.map(lambda *halves: jnp.concatenate(halves), children, parents)
    finishes = jax.vmap(functools.partial(_finishes, search))(both.genes)
    freedom = jnp.maximum(search.graph.tasks * finishes[both.fitness.argmin()].max() - paths, 0)
    elite = min(-(-size // 2), _MOST_ELITE)
    return elite_copies(finishes, both.fitness, _RADIUS * freedom * (1 - progress), elite)
