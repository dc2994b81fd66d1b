"""The search for a schedule as pure JAX: `init`, `step` and `evolve`."""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose
from jaxsched._evolve.config import Config
from jaxsched._evolve.data import SearchData, limits_in
from jaxsched._evolve.loop import Recipe, State, first_generation, next_generation, run_generations
from jaxsched._evolve.recipes import recipe_for, schedule_from
from jaxsched._evolve.users import genes_in_order
from jaxsched._gradients.makespan import with_gradient
from jaxsched._heuristics.heft import heft, mean_rank
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._objectives.objective import objective_of
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._timing.genes import join_genes
from jaxsched._timing.graph import GAPS_IN_SEARCH, graph_of
from jaxsched._timing.paths import by_rank
from jaxsched._timing.step import FREE

Initial = Schedule | Result | Sequence[Schedule | Result] | None
_DEFAULT = Config()


@jax.jit
@standard_promotion
def init(key: Array, problem: Problem, cfg: Config = _DEFAULT, initial: Initial = None) -> State:
    """The first generation.

    Args:
        initial: schedules to start from. Only their processors and order count.
    """
    require_support("init", problem)
    return first_generation(key, _seeded_recipe(SearchData.of(problem, cfg), initial))


@jax.jit
@standard_promotion
def step(state: State, problem: Problem, cfg: Config = _DEFAULT, progress: ArrayLike | None = None) -> State:
    """One generation, as one XLA program.

    Args:
        progress: from 0 to 1, how far the search has cooled. By default it follows `state.generation`.
    """
    require_support("step", problem)
    return next_generation(
        state, recipe_for(SearchData.of(problem, cfg), state.population[:1]), cfg, progress
    )


@jax.jit
@standard_promotion
def evolve(key: Array, problem: Problem, cfg: Config = _DEFAULT, initial: Initial = None) -> Result:
    """Searches for `cfg.generations`. The makespan is `inf` if no feasible schedule was found.

    The default algorithm never returns a schedule worse than HEFT's. The schedule's times and the
    objective have the derivatives of the winning plan, as `makespan` gives them; the history has none.
    It refuses a problem with ports, for which there is `solve`.

    Args:
        initial: schedules to start from. Only their processors and order count.
    """
    require_support("evolve", problem)
    result = _search(key, *lax.stop_gradient((problem, cfg, listed(initial))))
    schedule = with_gradient(problem, result.schedule)
    value = objective_of(cfg.objective).value(problem, schedule)
    return Result(schedule, value, result.evaluations, result.history)


@jax.jit
@standard_promotion
def decode(state: State, problem: Problem, cfg: Config = _DEFAULT) -> Schedule:
    """The best schedule of a search's state, with derivatives as from `evolve`."""
    require_support("decode", problem)
    fixed = lax.stop_gradient((problem, cfg))
    return with_gradient(problem, _in_time(*fixed, _best_schedule(*fixed, state)))


def _search(key: Array, problem: Problem, cfg: Config, initial: Initial) -> Result:
    search = SearchData.of(problem, cfg)
    state, history = run_generations(key, _seeded_recipe(search, initial), cfg)
    schedule = _in_time(problem, cfg, _best_schedule(problem, cfg, state))
    value = search.objective.value(problem, schedule)
    # HEFT's plan is a seed. But the search ranks in float32, and the general walk also breaks ties.
    if not cfg._paper and not (search.uses_windows and value.dtype == jnp.float32):
        plan = _in_time(problem, cfg, heft(problem))
        rival = search.objective.value(problem, plan)
        schedule, value = choose(rival < value, (plan, rival), (schedule, value))
    counts = (history < INFEASIBLE) & (value < jnp.inf)
    if cfg.deadline is not None and search.objective.is_makespan:
        counts &= history <= cfg.deadline
    # Decoding the winner once more may have compacted it.
    history = jnp.where(counts, history, jnp.inf).at[-1:].min(jnp.float32(value))
    return Result(schedule, value, state.evaluations, history)


def _in_time(problem: Problem, cfg: Config, schedule: Schedule) -> Schedule:
    """The schedule, with an infinite makespan if it misses the config's deadline."""
    if (limits := limits_in(problem, cfg)) is None:
        return schedule
    in_time = (schedule.finish <= limits.due).all()
    return dataclasses.replace(schedule, makespan=jnp.where(in_time, schedule.makespan, jnp.inf))


def _best_schedule(problem: Problem, cfg: Config, state: State) -> Schedule:
    return schedule_from(problem, graph_of(problem, gaps=GAPS_IN_SEARCH), cfg, state.best)


def _seeded_recipe(search: SearchData, initial: Initial) -> Recipe:
    """The recipe that starts from the given schedules and, unless it is the paper's, from HEFT's."""
    problem, cfg, graph, n = search.problem, search.cfg, search.graph, len(search.graph.times)

    def genes(seed: Schedule) -> Array:
        if seed.processor.shape != (n,):
            raise InputError(f"an initial schedule has shape {seed.processor.shape}, but there are {n} tasks")
        if cfg._paper:
            return jnp.maximum(seed.processor, 0)
        # The order may be of another graph, and only a topological one can be decoded.
        return genes_in_order(search, graph.option_of(seed.processor, seed.mode), jnp.argsort(seed.order))

    rows = [genes(seed) for seed in listed(initial)]
    if not cfg._paper:
        rows.append(join_genes(graph, jnp.full(n, FREE), by_rank(problem, graph, mean_rank(problem, graph))))
    return recipe_for(search, jnp.array(rows, jnp.int32) if rows else jnp.zeros((0, n), jnp.int32))


def listed(initial: Initial) -> list[Schedule]:
    if initial is None:
        return []
    given = initial if isinstance(initial, list | tuple) else [initial]
    return [schedule_in(one, "initial") for one in given]
