"""A textbook memetic algorithm: the 2013 paper's loop, over any genes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._search import operators
from jaxsched._search.config import Config
from jaxsched._search.loop import Individual, Recipe
from jaxsched._search.parts import guarded
from jaxsched._search.vns import Candidate, vns

# Few individuals need more moves than this, and under vmap all would wait for them.
VNS_LIMIT = 32

Neighbourhood = Callable[[Array, Any], Array]


def any_of(neighbourhoods: Sequence[Neighbourhood], key: Array, solution: Any, k: Array) -> Array:
    """Genes from neighbourhood `k`. All are computed, because `switch` would copy the problem under vmap."""
    return jnp.stack([neighbourhood(key, solution) for neighbourhood in neighbourhoods])[k]


def genetic_recipe(
    cfg: Config,
    first_genes: Callable[[Array], Array],
    develop: Callable[[Array], tuple[Any, Array]],
    mutate: Callable[[Array, Array], Array],
    neighbourhoods: Sequence[Neighbourhood],
) -> Recipe:
    """Binary tournaments, uniform crossover, VNS and survival of the fittest, unless `cfg` has others.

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

    def improve(key: Array, child: Individual, progress: Array) -> tuple[Individual, Any]:
        if not neighbourhoods:
            return child, 0
        final, rounds = vns(key, candidate(child.genes), first_gain, neighbourhoods=1, limit=VNS_LIMIT)
        return Individual(final.solution[0], final.fitness), rounds * len(neighbourhoods)

    def crossover(key: Array, first: Array, second: Array) -> Array:
        if cfg.crossover:
            return guarded("crossover", cfg.crossover, first.shape, first.dtype)(key, first, second)
        return operators.uniform_crossover(key, first, second)

    return Recipe(
        initialise=lambda key: (jax.vmap(evaluate)(first_genes(key)), cfg.population),
        select=operators.tournament,
        crossover=crossover,
        mutate=mutate,
        evaluate=evaluate,
        admit=lambda key, child, parent, progress: child,
        improve=improve,
        survive=operators.fittest,
    )
