"""A textbook memetic algorithm: the 2013 paper's loop, over any genes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._evolve import operators
from jaxsched._evolve.config import Config
from jaxsched._evolve.loop import Individual, Recipe, join, take
from jaxsched._evolve.parts import guarded
from jaxsched._evolve.vns import Candidate, vns

# Few individuals need more moves than this, and under vmap all would wait for them.
VNS_LIMIT = 32

Neighbourhood = Callable[[Array, Any], Array]


def genetic_recipe(
    cfg: Config,
    first_genes: Callable[[Array], Array],
    develop: Callable[[Array], tuple[Any, Array]],
    mutate: Callable[[Array, Array], Array],
    neighbourhoods: Sequence[Neighbourhood],
    crossover: Callable[[Array, Array, Array], Array] = operators.uniform_crossover,
) -> Recipe:
    """Binary tournaments, crossover, VNS and survival of the fittest, unless `cfg` has others.

    Args:
        first_genes: `key -> [population, length]`.
        develop: `genes -> (solution, fitness)`.
        mutate: `(key, genes) -> genes`.
        neighbourhoods: each `(key, solution) -> genes`.
    """

    def evaluate(genes: Array) -> Individual:
        return Individual(genes, develop(genes)[1])

    def candidate(genes: Array) -> Candidate:
        solution, fitness = develop(genes)
        return Candidate((genes, solution, fitness), fitness)

    def first_gain(key: Array, current: tuple[Array, Any, Array], k: Array) -> Candidate:
        """Tries all neighbourhoods at once. That walks as trying them in turn does, in fewer rounds."""
        _, solution, fitness = current
        keys = jax.random.split(key, len(neighbourhoods))
        drawn = [draw(own, solution) for draw, own in zip(neighbourhoods, keys, strict=True)]
        tried = jax.vmap(candidate)(jnp.stack(drawn))
        first = jnp.argmax(tried.fitness < fitness)
        return jax.tree.map(lambda values: values[first], tried)

    def improve(key: Array, genes: Array) -> tuple[Individual, Array]:
        final, rounds = vns(key, candidate(genes), first_gain, neighbourhoods=1, limit=VNS_LIMIT)
        return Individual(final.solution[0], final.fitness), rounds * len(neighbourhoods)

    def child(key: Array, first: Array, second: Array) -> Individual:
        chance_key, cross_key, mutate_key = jax.random.split(key, 3)
        cross = guarded("crossover", cfg.crossover, first.shape, first.dtype) if cfg.crossover else crossover
        crosses = jax.random.uniform(chance_key, dtype=jnp.float32) < cfg.crossover_rate
        return evaluate(mutate(mutate_key, jnp.where(crosses, cross(cross_key, first, second), first)))

    def breed(key: Array, parents: Individual, mates: Array, _: Array) -> tuple[Individual, Individual, Any]:
        (child_key, improve_key), size = jax.random.split(key), len(parents.fitness)
        children = jax.vmap(child)(jax.random.split(child_key, size), *parents.genes[mates])
        if not (sample := cfg._sample) or not neighbourhoods:
            return take(children, slice(0)), children, size
        # Children come in the order of selection, so the first are as good a sample as any.
        improved, spent = jax.vmap(improve)(jax.random.split(improve_key, sample), children.genes[:sample])
        children = join(improved, take(children, slice(sample, None)))
        return take(children, slice(0)), children, size + jnp.float32(spent).sum()

    return Recipe(
        initialise=lambda key: (jax.vmap(evaluate)(first_genes(key)), cfg.population),
        select=operators.tournament,
        breed=breed,
        survive=lambda key, parents, children, _: operators.fittest(key, parents.fitness, children.fitness),
    )
