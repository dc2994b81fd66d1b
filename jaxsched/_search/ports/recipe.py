"""Our algorithm for ports. Genes are the windows' `[2n]`, and a fitness is a score, near the makespan."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search.data import SearchData
from jaxsched._search.loop import FusedRecipe, Individual
from jaxsched._search.operators import cooled
from jaxsched._search.ports.anneal import Annealed, anneal
from jaxsched._search.ports.counters import Tables
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import Graph, on
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.place import place
from jaxsched._timing.step import FREE

_STEPS_A_ROUND = 16
# In temperatures, and in makespans for each task.
_HEAT = 3.0
_STARTS_AT_ONCE, _MOST_CELLS = 16, 2**24
# A start takes links to be up to this many times slower than they are.
_MOST_SLOWDOWN = 30.0
_TURNOVER = 8


def ports_recipe(search: SearchData, seeds: Array) -> FusedRecipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    tables = Tables.of(search.problem, search.graph)
    return FusedRecipe(
        initialise=functools.partial(_initialise, search, tables, seeds),
        select=lambda key, fitness, count: jnp.arange(count, dtype=jnp.int32) % len(fitness),
        breed=functools.partial(_breed, search, tables),
        survive=_survive,
    )


def estimated(problem: Problem, graph: Graph, genes: Array) -> Schedule:
    """An individual's sites, and its order by estimated starts. It has yet to be `redispatched`."""
    assert problem._ports
    tables = Tables.of(problem, graph)
    found = _annealed(problem, tables, genes)
    order = found.order[jnp.argsort(jnp.where(graph.real, found.start, jnp.inf)[found.order], stable=True)]
    processor, finish = (
        jnp.asarray(problem._ports.leader)[found.site],
        found.start + on(tables.times, found.site),
    )
    makespan = jnp.where(finish.max() < graph.horizon, finish.max(), jnp.inf)
    return Schedule(jnp.where(graph.real, processor, -1), found.start, finish, order, makespan)


def _annealed(
    problem: Problem,
    tables: Tables,
    genes: Array,
    seed: Array | int = 0,
    steps: Array | int = 0,
    heat: Array | float = 0.0,
    at_once: int = 1,
) -> Annealed:
    """A task whose gene names no processor that can run it gets its fastest."""
    assert problem._ports
    processor, order = split_genes(genes)
    site = jnp.asarray(problem._ports.site)[processor]
    site = jnp.where(jnp.isfinite(on(tables.times, site)), site, tables.times.argmin(axis=1))
    return anneal(tables, site, order, seed, steps, heat, at_once)


def _individual(search: SearchData, found: Annealed) -> Individual:
    assert search.problem._ports
    graph, leader = search.graph, jnp.asarray(search.problem._ports.leader)
    fitness = jnp.where(
        found.start.max() < graph.horizon, found.score / jnp.float32(2 * graph.tasks), INFEASIBLE
    )
    return Individual(join_genes(graph, leader[found.site], found.order), fitness)


def _start(search: SearchData, key: Array) -> Array:
    """A list schedule by noisy ranks that takes links to be slower than they are, often on fewer machines."""
    problem, graph, (n, m) = search.problem, search.graph, search.graph.times.shape
    share_key, stretch_key, machine_key = jax.random.split(key, 3)
    slowdown, weight, noise, kept = jax.random.uniform(share_key, (4,), jnp.float32)
    time = search.mean_time * (
        1 + 0.5 * noise * jax.random.uniform(stretch_key, (n,), jnp.float32, -0.5, 0.5)
    )
    order = by_rank(
        problem, graph, propagate(problem, graph, time, 4 * weight * search.mean_delay, backward=1)[1]
    )

    machine, runs = jnp.asarray(problem.machine), jnp.isfinite(graph.times)
    speed = runs.sum(axis=0, dtype=jnp.float32) / (jnp.where(runs, graph.times, 0).sum(axis=0) + 1e-30)
    power = jnp.zeros(len(problem.port), jnp.float32).at[machine].add(speed)
    merit = power * jax.random.uniform(machine_key, power.shape, jnp.float32, 0.6, 1)
    count = jnp.int32(jnp.float32((power > 0).sum() + 1) ** (1.5 * kept))
    allowed = runs & (jnp.argsort(jnp.argsort(-merit)) < count)[machine][None]
    times = jnp.where(allowed | ~allowed.any(axis=1, keepdims=True), graph.times, jnp.inf)
    factor = jnp.where(machine[:, None] == machine[None], 1, _MOST_SLOWDOWN**slowdown)
    slowed = graph._replace(
        times=times, links=graph.links.at[..., 1].multiply(jnp.broadcast_to(factor, (2, m, m)))
    )
    placed = place(slowed, order, jnp.full(n, FREE))
    return join_genes(graph, placed.processor, order)


def _initialise(search: SearchData, tables: Tables, seeds: Array, key: Array) -> tuple[Individual, Array]:
    """Copies of the best of the seeds and the starts."""
    cfg, (n, m) = search.cfg, search.graph.times.shape
    at_once = max(min(_STARTS_AT_ONCE, _MOST_CELLS // (m * (n + 4 * m))), 1)

    def rated(genes: Array) -> Individual:
        return _individual(search, _annealed(search.problem, tables, genes))

    def add_batch(number: Array, people: Individual) -> Individual:
        keys = jax.random.split(jax.random.fold_in(key, number), at_once)
        drawn = jax.vmap(lambda key: rated(_start(search, key)))(keys)
        both = jax.tree.map(lambda *halves: jnp.concatenate(halves), people, drawn)
        return jax.tree.map(lambda rows: rows[jnp.argsort(both.fitness)[: len(people.fitness)]], both)

    people = jax.vmap(rated)(seeds[jnp.arange(max(len(seeds), min(cfg.population, at_once))) % len(seeds)])
    people = jax.lax.fori_loop(0, cfg._tuning.starts, add_batch, people)
    kept = jnp.argsort(people.fitness)[jnp.arange(cfg.population) % len(people.fitness)]
    return jax.tree.map(lambda rows: rows[kept], people), jnp.float32(cfg._tuning.starts) * 2 * at_once + len(
        seeds
    )


def _breed(
    search: SearchData, tables: Tables, key: Array, parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    """Each individual's line of annealing goes on."""
    cfg, size = search.cfg, len(parents.fitness)
    heat = 2 * _HEAT * cooled(cfg.temperature, cfg.final_temperature, progress)

    def child(key: Array, parent: Individual, steps: Array) -> Individual:
        own = (
            jax.random.bits(key, (), jnp.uint32),
            steps,
            heat * jnp.where(parent.fitness < INFEASIBLE, parent.fitness, 0),
        )
        return _individual(search, _annealed(search.problem, tables, parent.genes, *own, cfg._at_once))

    steps = jnp.where(jnp.arange(size) < cfg._sample, _STEPS_A_ROUND * cfg._tuning.rounds, 0)
    children = jax.vmap(child)(jax.random.split(key, size), parents, steps)
    return children, children, jnp.float32(steps.sum()) * cfg._at_once + size


def _survive(parents: Individual, children: Individual, progress: Array) -> Array:
    """Children succeed their parents, but the worst few give way to copies of the best."""
    size = len(children.fitness)
    return size + jnp.argsort(children.fitness)[jnp.arange(size) % (size - size // _TURNOVER)]
