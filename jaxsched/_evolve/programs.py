"""The compiled steps of the memetic search on one island. The host decides when each runs."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._backend.keys import light_key
from jaxsched._evolve.advance import advanced
from jaxsched._evolve.config import Config
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.loop import State, first_generation, next_generation
from jaxsched._evolve.recipes import recipe_for, schedule_from
from jaxsched._heuristics.heft import place_heft
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.graph import GAPS_IN_ONE_PASS, Graph
from jaxsched._timing.place import schedule_of


@jax.jit
def lay_out(problem: Problem) -> SearchData:
    """The data that `begin`, `advance` and `decode` read. The caller fills in the problem and the config."""
    left_out: Any = None
    return SearchData.of(problem, Config())._replace(problem=left_out, cfg=left_out)


@jax.jit
def heft(problem: Problem, graph: Graph) -> Schedule:
    graph = graph._replace(gaps=jnp.int32(GAPS_IN_ONE_PASS))
    return schedule_of(graph, place_heft(problem, graph))


@jax.jit
def begin(words: Array, search: SearchData, seeds: Array) -> tuple[Array, Array, Array]:
    state = first_generation(light_key(words), recipe_for(search, seeds))
    return state.population, state.fitness, state.evaluations


@jax.jit
def advance(
    words: Array, search: SearchData, population: Array, fitness: Array, count: Array, progress: Array
) -> tuple[State, Array]:
    """`count` generations, each at its entry of `progress`. Returns the best fitness after each too."""
    recipe = recipe_for(search, population[:1])

    def generation(number: Array, state: State) -> State:
        return next_generation(state, recipe, search.cfg, progress[number])

    state = State(population, fitness, population[0], fitness[0], jnp.int32(0), jnp.float32(0), words)
    return advanced(generation, state, count, lambda state: state.best_fitness, len(progress))


@jax.jit
def decode(search: SearchData, genes: Array) -> Schedule:
    return schedule_from(search.problem, search.graph, search.cfg, genes)
