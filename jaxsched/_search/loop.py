"""The memetic loop. It knows nothing of tasks: each algorithm is a `Recipe` on top of it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._backend.keys import light_key, words_of
from jaxsched._backend.scalars import choose
from jaxsched._search.advance import advanced
from jaxsched._search.config import Config
from jaxsched._search.parts import guarded


class Individual(NamedTuple):
    """`genes`, `[length]`, and their `fitness`, of which lower is better."""

    genes: Array
    fitness: Array


class Recipe(NamedTuple):
    """The parts of one algorithm. Apart from the first and `select` and `survive`, each sees one individual.

    Attributes:
        initialise: `key -> ([population] individuals, evaluations)`.
        select: `(key, fitness, count) -> [count]` indices. The first half are crossed with the second.
        crossover: `(key, genes, genes) -> genes`.
        mutate: `(key, genes) -> genes`.
        evaluate: `genes -> individual`. It may rewrite the genes.
        admit: `(key, child, parent, progress) -> individual`, the one of the two that goes on.
        improve: `(key, individual, progress) -> (individual, evaluations)`, the local search.
        survive: `(key, parents' fitness, children's fitness) -> [population]` indices into both.
    """

    initialise: Callable[[Array], tuple[Individual, ArrayLike]]
    select: Callable[[Array, Array, int], Array]
    crossover: Callable[[Array, Array, Array], Array]
    mutate: Callable[[Array, Array], Array]
    evaluate: Callable[[Array], Individual]
    admit: Callable[[Array, Individual, Individual, Array], Individual]
    improve: Callable[[Array, Individual, Array], tuple[Individual, ArrayLike]]
    survive: Callable[[Array, Array, Array], Array]


class FusedRecipe(NamedTuple):
    """An algorithm that crosses, mutates and improves in one kernel, and whose survival reads the genes.

    Attributes:
        breed: `(key, parents, [2, population] mates, progress) -> (the fittest that each child was on its
            way, the children, evaluations)`.
        survive: `(parents, children, progress) -> [population]` indices into both.
    """

    initialise: Callable[[Array], tuple[Individual, ArrayLike]]
    select: Callable[[Array, Array, int], Array]
    breed: Callable[[Array, Individual, Array, Array], tuple[Individual, Individual, Array]]
    survive: Callable[[Individual, Individual, Array], Array]


AnyRecipe = Recipe | FusedRecipe


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class State:
    """A search between two generations.

    Attributes:
        population: `[population, length]` genes.
        fitness: `[population]`, lower is better.
        best: `[length]`, the fittest genes so far, which may have left the population.
        best_fitness: theirs.
        generation: how many are done.
        evaluations: the work done, in float32 because a GPU overflows int32 within a minute.
        key: `[2]` uint32, the source of the next generation's randomness.
    """

    population: Array
    fitness: Array
    best: Array
    best_fitness: Array
    generation: Array
    evaluations: Array
    key: Array


def first_generation(key: Array, recipe: AnyRecipe) -> State:
    """The state before any breeding. `key` is of any kind."""
    key, start_key = jax.random.split(light_key(words_of(key)))
    people, evaluations = recipe.initialise(start_key)
    people = _take(people, jnp.argsort(people.fitness))
    return State(*people, *_take(people, 0), jnp.int32(0), jnp.float32(evaluations), words_of(key))


def next_generation(state: State, recipe: AnyRecipe, cfg: Config, progress: ArrayLike | None = None) -> State:
    """Selects, crosses, mutates, improves a sample of the children, and merges them with the parents."""
    size = len(state.population)
    if progress is None:
        progress = state.generation / max(cfg.generations - 1, 1)
    cooled = jnp.clip(jnp.float32(progress), 0, 1)
    key, select_key, breed_key, improve_key, survive_key = jax.random.split(light_key(state.key), 5)
    parents = Individual(state.population, state.fitness)
    select = guarded("selection", cfg.selection, (2 * size,)) if cfg.selection else recipe.select
    mates = select(select_key, state.fitness, 2 * size).reshape(2, size)
    if isinstance(recipe, FusedRecipe):
        bred, children, evaluations = recipe.breed(breed_key, parents, mates, cooled)
    else:
        bred, children, evaluations = _breed(recipe, cfg, (breed_key, improve_key), parents, mates, cooled)
    if cfg.survival:
        kept = guarded("survival", cfg.survival, (size,))(survive_key, state.fitness, children.fitness)
    elif isinstance(recipe, FusedRecipe):
        kept = recipe.survive(parents, children, cooled)
    else:
        kept = recipe.survive(survive_key, state.fitness, children.fitness)
    survivors = _take(_join(parents, children), kept)
    best = Individual(state.best, state.best_fitness)
    for group in bred, children:
        fittest = _take(group, group.fitness.argmin())
        best = choose(fittest.fitness < best.fitness, fittest, best)
    return State(*survivors, *best, state.generation + 1, state.evaluations + evaluations, words_of(key))


def _breed(
    recipe: Recipe, cfg: Config, keys: tuple[Array, Array], parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    """The children before and after the local search, and the evaluations."""
    (breed_key, improve_key), size = keys, len(parents.fitness)

    def breed(key: Array, first: Individual, second: Individual) -> Individual:
        chance_key, cross_key, mutate_key, admit_key = jax.random.split(key, 4)
        crosses = jax.random.uniform(chance_key, dtype=jnp.float32) < cfg.crossover_rate
        genes = jnp.where(crosses, recipe.crossover(cross_key, first.genes, second.genes), first.genes)
        return recipe.admit(admit_key, recipe.evaluate(recipe.mutate(mutate_key, genes)), first, progress)

    bred = jax.vmap(breed)(jax.random.split(breed_key, size), *(_take(parents, row) for row in mates))
    if not (sample := cfg._sample):
        return bred, bred, jnp.float32(size)
    # Children come in the order of selection, so the first are as good a sample as any.
    improved, spent = jax.vmap(recipe.improve, (0, 0, None))(
        jax.random.split(improve_key, sample), _take(bred, slice(sample)), progress
    )
    return bred, _join(improved, _take(bred, slice(sample, None))), size + jnp.sum(jnp.float32(spent))


def run_generations(key: Array, recipe: AnyRecipe, cfg: Config) -> tuple[State, Array]:
    """The last state of a whole search, and the `[generations]` best fitness after each generation."""

    def generation(_: Array, state: State) -> State:
        return next_generation(state, recipe, cfg)

    first = first_generation(key, recipe)
    return advanced(generation, first, cfg.generations, lambda state: state.best_fitness, cfg.generations)


def _take(people: Individual, index: ArrayLike | slice) -> Individual:
    return Individual(people.genes[index], people.fitness[index])


def _join(first: Individual, second: Individual) -> Individual:
    return jax.tree.map(lambda *halves: jnp.concatenate(halves), first, second)
