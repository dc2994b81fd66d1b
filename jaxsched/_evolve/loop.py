"""The memetic loop. It knows nothing of tasks: each algorithm is a `Recipe` on top of it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._backend.keys import light_key, words_of
from jaxsched._backend.scalars import Tree
from jaxsched._evolve.advance import advanced
from jaxsched._evolve.config import Config
from jaxsched._evolve.parts import guarded


class Individual(NamedTuple):
    """`genes`, `[length]`, and their `fitness`, of which lower is better."""

    genes: Array
    fitness: Array


class Recipe(NamedTuple):
    """The parts of one algorithm.

    Attributes:
        initialise: `key -> ([population] individuals, evaluations)`.
        select: `(key, fitness, count) -> [count]` indices. The first half are crossed with the second.
        breed: `(key, parents, [2, population] mates, progress) -> (interim, children, evaluations)`. It
            crosses, mutates and improves. `interim` are individuals from on the way, which do not live on
            but may be the best so far.
        survive: `(key, parents, children, progress) -> [population]` indices into both.
    """

    initialise: Callable[[Array], tuple[Individual, ArrayLike]]
    select: Callable[[Array, Array, int], Array]
    breed: Callable[[Array, Individual, Array, Array], tuple[Individual, Individual, ArrayLike]]
    survive: Callable[[Array, Individual, Individual, Array], Array]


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


def first_generation(key: Array, recipe: Recipe) -> State:
    """The state before any breeding. `key` is of any kind."""
    key, start_key = jax.random.split(light_key(words_of(key)))
    people, evaluations = recipe.initialise(start_key)
    people = take(people, jnp.argsort(people.fitness))
    return State(*people, *take(people, 0), jnp.int32(0), jnp.float32(evaluations), words_of(key))


def next_generation(state: State, recipe: Recipe, cfg: Config, progress: ArrayLike | None = None) -> State:
    """Selects, crosses, mutates, improves a sample of the children, and merges them with the parents."""
    size = len(state.population)
    if progress is None:
        progress = state.generation / max(cfg.generations - 1, 1)
    cooled = jnp.clip(jnp.float32(progress), 0, 1)
    key, select_key, breed_key, survive_key = jax.random.split(light_key(state.key), 4)
    parents = Individual(state.population, state.fitness)
    select = guarded("selection", cfg.selection, (2 * size,)) if cfg.selection else recipe.select
    mates = select(select_key, state.fitness, 2 * size).reshape(2, size)
    interim, children, evaluations = recipe.breed(breed_key, parents, mates, cooled)
    if cfg.survival:
        kept = guarded("survival", cfg.survival, (size,))(survive_key, state.fitness, children.fitness)
    else:
        kept = recipe.survive(survive_key, parents, children, cooled)
    seen = join(Individual(state.best[None], state.best_fitness[None]), interim, children)
    survivors, best = take(join(parents, children), kept), take(seen, seen.fitness.argmin())
    return State(*survivors, *best, state.generation + 1, state.evaluations + evaluations, words_of(key))


def run_generations(key: Array, recipe: Recipe, cfg: Config) -> tuple[State, Array]:
    """The last state of a whole search, and the `[generations]` best fitness after each generation."""

    def generation(_: Array, state: State) -> State:
        return next_generation(state, recipe, cfg)

    first = first_generation(key, recipe)
    return advanced(generation, first, cfg.generations, lambda state: state.best_fitness, cfg.generations)


def take(rows: Tree, index: ArrayLike | slice) -> Tree:
    """Indexes every array of a stack, such as one of individuals."""
    return jax.tree.map(lambda values: values[index], rows)


def join(*stacks: Tree) -> Tree:
    """Concatenates stacks of the same structure."""
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *stacks)
