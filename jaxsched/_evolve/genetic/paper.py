"""The algorithm of Mirsoleimani, Karami and Khunjush (2013). Genes are the `[n]` processors of the tasks."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._evolve import users
from jaxsched._evolve.assignments import pick
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.fitness import fitness
from jaxsched._evolve.genetic.recipe import genetic_recipe
from jaxsched._evolve.loop import Recipe
from jaxsched._evolve.operators import one_point_crossover, tournament
from jaxsched._heuristics.heft import one_for_each_task
from jaxsched._heuristics.timed import fully_timed
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing.graph import Graph, decoded_delays, graph_of, on
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.place import Placement, schedule_of

# The paper names no operators. With this size and one-point crossover its Table 3 comes out; with binary
# tournaments and uniform crossover GJ-45 stays a tenth short of it.
TOURNAMENT_SIZE = 8

Move = Callable[[SearchData, Array, Array, Array], Array]


def paper_recipe(search: SearchData, seeds: Array) -> Recipe:
    """The recipe, with the first individuals taken from the `[k, n]` processors in `seeds`."""
    problem, cfg, graph, choices = search[:4]
    require_support("Config.paper", problem)

    def first_genes(key: Array) -> Array:
        draw = (
            users.part(search, "initialisation", cfg.initialisation) if cfg.initialisation else choices.draw
        )
        drawn = jax.vmap(draw)(jax.random.split(key, cfg.population))
        return jnp.concatenate([seeds, drawn])[: cfg.population]

    def develop(genes: Array) -> tuple[Placement, Array]:
        placed = ranked(problem, graph, genes)
        return placed, fitness(search, placed)

    def mutate(key: Array, genes: Array) -> Array:
        if cfg.mutation:
            return users.part(search, "mutation", cfg.mutation)(key, genes, cfg.mutation_rate)
        which_key, where_key = jax.random.split(key)
        mutates = jax.random.uniform(which_key, genes.shape, jnp.float32) < cfg.mutation_rate
        return jnp.where(mutates, choices.draw(where_key), genes)

    published = [functools.partial(_shake_and_search, search, move) for move in (unload, gather)]
    neighbourhoods = users.neighbourhoods(search) or published
    recipe = genetic_recipe(cfg, first_genes, develop, mutate, neighbourhoods, one_point_crossover)
    return recipe._replace(select=functools.partial(tournament, size=TOURNAMENT_SIZE))


def _shake_and_search(search: SearchData, move: Move, key: Array, placed: Placement) -> Array:
    """The paper does not describe its local search. Ours is one more move of the same neighbourhood."""
    shake_key, search_key = jax.random.split(key)
    return move(search, search_key, move(search, shake_key, placed.processor, placed.finish), placed.finish)


def _by_processor(search: SearchData, processor: Array, values: Array) -> Array:
    """`[n, m]`, each real task's value in the column of its processor, and 0 elsewhere."""
    columns = jnp.arange(search.graph.times.shape[1])
    return jnp.where((processor[:, None] == columns[None]) & search.graph.real[:, None], values[:, None], 0)


def _load(search: SearchData, processor: Array) -> Array:
    return _by_processor(search, processor, on(search.graph.times, processor)).sum(axis=0)


def unload(search: SearchData, key: Array, processor: Array, finish: Array) -> Array:
    """Equation 5: a random task leaves the processor with the most work."""
    task_key, where_key = jax.random.split(key)
    busiest = _load(search, processor).argmax()
    candidates = (processor == busiest) & search.graph.real
    task = pick(task_key, candidates)
    moved = (jnp.arange(len(processor)) == task) & candidates
    return jnp.where(moved, search.choices.draw_other(where_key, task, busiest), processor)


def gather(search: SearchData, key: Array, processor: Array, finish: Array) -> Array:
    """Equation 6: the processor that waits longest takes over a random remote parent of its tasks."""
    problem, graph = search.problem, search.graph
    waiting = _by_processor(search, processor, finish).max(axis=0) - _load(search, processor)
    idlest = jnp.int32(waiting.argmax())
    source, target = jnp.asarray(problem.edges).T
    feeds = (processor[target] == idlest) & (source != target)
    candidates = jnp.zeros(len(processor), jnp.int32).at[source].max(jnp.int32(feeds)) > 0
    candidates &= (processor != idlest) & jnp.isfinite(graph.times[:, idlest])
    return jnp.where((jnp.arange(len(processor)) == pick(key, candidates)) & candidates, idlest, processor)


def ranked(problem: Problem, graph: Graph, processor: Array) -> Placement:
    """`paper_schedule` on a graph that is already laid out."""
    time, delay = on(graph.times, processor), decoded_delays(problem, graph, processor)
    time = jnp.where((processor >= 0) & (processor < graph.processors), time, jnp.inf)
    _, rank = propagate(problem, graph, time, delay, backward=1)
    order = by_rank(problem, graph, rank)
    earliest = on(graph.margin[0], processor)
    start, finish = propagate(problem, graph, time, delay, earliest=earliest, queues=(processor, order))
    return Placement(processor, start, finish, order, jnp.int32(0), finish.max())


@standard_promotion
def paper_schedule(problem: Problem, processor: ArrayLike) -> Schedule:
    """The 2013 paper's decoder: appends each task to its processor, by falling upward rank there.

    Unlike `evaluate`, it ranks by the assignment's own times and transfers, and fills no gaps.

    Args:
        processor: `[n]`. The makespan is `inf` if a task is sent where it cannot run.
    """
    require_support("paper_schedule", problem)
    return _paper_schedule(problem, one_for_each_task(problem, "processor", processor, whole=True))


@jax.jit
@fully_timed
def _paper_schedule(problem: Problem, processor: Array) -> Schedule:
    graph = graph_of(problem)
    return schedule_of(graph, ranked(problem, graph, jnp.where(graph.real, jnp.int32(processor), 0)))
