"""The default algorithm's population. Each individual is a chain of annealing, and the worst give way."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._backend import hashing
from jaxsched._backend.scalars import choose, computed_once
from jaxsched._evolve import operators, users
from jaxsched._evolve.annealing.walk import improve_by_walk
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.default.neighbourhoods import improve_by_vns
from jaxsched._evolve.default.starts import first_population
from jaxsched._evolve.default.temperature import temperature_at
from jaxsched._evolve.fitness import fitness_of_genes
from jaxsched._evolve.loop import Individual, Recipe, join, take
from jaxsched._evolve.metropolis import threshold
from jaxsched._evolve.parts import guarded
from jaxsched._evolve.vns import Candidate
from jaxsched._evolve.windows.improve import improve_by_windows
from jaxsched._timing.genes import decode_genes, join_genes, split_genes
from jaxsched._timing.step import FREE

_MOST_FREED = 16


def default_recipe(search: SearchData, seeds: Array) -> Recipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    return Recipe(
        initialise=functools.partial(first_population, search, seeds),
        select=_everyone_and_a_mate,
        breed=functools.partial(_breed, search),
        survive=functools.partial(_turn_over, search.cfg._tuning.turnover),
    )


def _everyone_and_a_mate(key: Array, fitness: Array, count: int) -> Array:
    """Each individual has one child, so that its chain goes on."""
    mates = operators.tournament(key, fitness, count - len(fitness))
    return jnp.concatenate([jnp.arange(len(fitness), dtype=mates.dtype), mates])


def _breed(
    search: SearchData, key: Array, parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    """A child takes its first parent's place by the Metropolis rule. The first few are then improved."""
    cfg, graph, size, sample = search.cfg, search.graph, len(parents.fitness), search.cfg._sample
    seed_key, users_key = jax.random.split(key)
    seeds = computed_once(jax.random.bits(seed_key, (3, size), jnp.uint32))
    mates = computed_once(mates)
    first = take(parents, mates[0])
    genes = jax.vmap(functools.partial(_child, search))(
        seeds[0], jax.random.split(users_key, size), first.genes, parents.genes[mates[1]]
    )
    # The local search may start from a parent. One call for both kinds compiles the decoder once.
    placed = jax.vmap(functools.partial(decode_genes, graph))(jnp.concatenate([genes, first.genes[:sample]]))
    new = take(placed, slice(size))
    fitness = jax.vmap(functools.partial(fitness_of_genes, search))(genes, new)
    allowed = threshold(seeds[1], temperature_at(search, first.fitness, progress))
    admitted = computed_once(fitness < first.fitness + allowed)
    genes = jax.vmap(functools.partial(join_genes, graph))(new.processor, new.order)
    children = jax.vmap(choose)(admitted, Individual(genes, fitness), first)
    if not sample:
        return children, children, jnp.float32(size)

    starts = jax.vmap(choose)(admitted[:sample], take(new, slice(sample)), take(placed, slice(size, None)))
    improve = improve_by_walk
    if search.uses_windows or cfg.neighbourhoods:
        improve = improve_by_windows if search.uses_windows else improve_by_vns
    improved, spent = jax.vmap(functools.partial(improve, search), (0, 0, None))(
        seeds[2, :sample], Candidate(starts, children.fitness[:sample]), progress
    )
    evaluations = size + sample + jnp.float32(spent).sum()
    return children, join(improved, take(children, slice(sample, None))), evaluations


def _child(search: SearchData, seed: Array, key: Array, first: Array, second: Array) -> Array:
    """Crosses and mutates `[2n]` genes. Our operators draw from `seed`, and a user's from `key`."""
    cfg, graph, (cross_key, mutate_key) = search.cfg, search.graph, jax.random.split(key)
    if cfg.crossover:
        mates = users.to_user(search, first), users.to_user(search, second)
        crossed = guarded("crossover", cfg.crossover, mates[0].shape)(cross_key, *mates)
        crossed = users.from_user(search, crossed, split_genes(first)[1])
    else:
        crossed = operators.cut_in_time(graph, hashing.roll(seed, 0), first, second)
    genes = jnp.where(hashing.share(seed, 1) < cfg.crossover_rate, crossed, first)
    processor, order = split_genes(genes)
    if cfg.mutation:
        mutate = users.part(search, "mutation", cfg.mutation)
        mutated = mutate(mutate_key, users.to_user(search, genes), cfg.mutation_rate)
        return users.from_user(search, mutated, order)
    rate = jnp.minimum(cfg.mutation_rate, _MOST_FREED / graph.tasks)
    freed = hashing.share(seed, 2 + jnp.arange(len(order))) < rate
    return computed_once(join_genes(graph, jnp.where(freed, FREE, processor), order))


def _turn_over(share: Array, key: Array, parents: Individual, children: Individual, progress: Array) -> Array:
    """Children succeed their parents, but the worst `share` of them give way to copies of the best."""
    size, rank = len(children.fitness), jnp.arange(len(children.fitness))
    copies = jnp.minimum(jnp.int32(share * size + jax.random.uniform(key, dtype=jnp.float32)), size // 2)
    kept = jnp.argsort(children.fitness)[jnp.where(rank < 2 * copies, rank >> 1, rank - copies)]
    return computed_once(size + kept)
