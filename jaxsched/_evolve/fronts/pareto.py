"""The front of a scheduling problem: cuDBEA's selection over plans, as pure JAX."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.keys import light_key, words_of
from jaxsched._evolve.advance import advanced
from jaxsched._evolve.config import Config
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.evolve import evolve
from jaxsched._evolve.fronts import archive, breeding, dominance, seeds, selection
from jaxsched._evolve.fronts.directions import MOST_OBJECTIVES, as_layers, directions_of
from jaxsched._model.counts import require_count
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.front import Front
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import MAKESPAN, OBJECTIVES, Objective, objective_of
from jaxsched._objectives.storage import STORAGE
from jaxsched._timing.genes import join_genes
from jaxsched._timing.graph import graph_of

POINTS = 64
NAMED = OBJECTIVES | {STORAGE.name: STORAGE}
_OFFSPRING = 8
_ARCHIVED_PER_POINT = 3
_FOR_THE_FASTEST = Config(population=4, generations=40)
# Equal bills differ by this much in float32 when they are summed in another order.
_ROUNDING = 2e-6


class FrontOptions(NamedTuple):
    """The static part of a request: the `objectives`, the `layers` of directions, and the most `points`."""

    objectives: tuple[Objective, ...]
    layers: tuple[int, ...]
    points: int

    @classmethod
    def of(cls, objectives: Any, divisions: Any = None, points: Any = POINTS) -> "FrontOptions":
        """Validates a user's arguments."""
        if not isinstance(objectives, list | tuple) or not 2 <= len(objectives) <= MOST_OBJECTIVES:
            raise InputError(f"a front needs a list of 2 to {MOST_OBJECTIVES} objectives, not {objectives!r}")
        for at, objective in enumerate(objectives):
            if not callable(objective) and objective not in tuple(NAMED):
                raise InputError(f"there is no objective {objective!r}; there are {', '.join(NAMED)}")
            if objective in objectives[:at]:
                raise InputError(f"the objective {objective!r} is given twice")
        require_count("points", points, len(objectives))
        records = tuple(
            objective_of(given, f"objective {at}") if callable(given) else NAMED[given]
            for at, given in enumerate(objectives)
        )
        return cls(records, as_layers(divisions), int(points))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(objective.name for objective in self.objectives)

    def values(self, problem: Problem, schedules: Schedule) -> Array:
        """`[M, k]` cleaned objectives of a stack of schedules."""

        def measure(schedule: Schedule) -> Array:
            return jnp.stack([objective.value(problem, schedule) for objective in self.objectives])

        return dominance.cleaned(jax.vmap(measure, out_axes=1)(schedules))


class FrontState(NamedTuple):
    """A search between two generations. `key` is `[2]` uint32."""

    people: selection.Subproblems
    best: archive.Archive
    key: Array


@standard_promotion
def pareto(
    key: Array,
    problem: Problem,
    objectives: Sequence[str | Callable[..., Any]] = ("makespan", "cost"),
    *,
    generations: int = 500,
    divisions: int | Sequence[int] | None = None,
    points: int = POINTS,
) -> Front:
    """The schedules that trade the objectives off, as one compiled program. `jit` and `vmap` apply.

    The front is no worse than HEFT's plan, or that of "cheapest_first" or "cost_weighted". No row is valid
    if no feasible schedule was found.

    Args:
        objectives: each "makespan", "cost", "energy", "tardiness", "flow_time", "storage" for the peak of
            what the tasks keep, one of `jaxsched.objectives`, or `(problem, schedule) -> number`.
        divisions: as in `dbea`. A generation has about one child for each direction.
        points: the rows of the front. If more points are found, those that differ most are kept.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"pareto needs a Problem, not a {type(problem).__name__}")
    require_support("pareto", problem)
    require_count("generations", generations, 0)
    return _whole_search(key, problem, generations, FrontOptions.of(objectives, divisions, points))


@functools.partial(jax.jit, static_argnames="options")
def _whole_search(key: Array, problem: Problem, generations: Array, options: FrontOptions) -> Front:
    fastest_key, key = jax.random.split(key)
    known = (
        [evolve(fastest_key, problem, _FOR_THE_FASTEST).schedule] if MAKESPAN in options.objectives else []
    )
    state = advance(begin(words_of(key), problem, known, options), problem, generations, options)
    return conclude(state, problem, options)


@functools.partial(jax.jit, static_argnames="options")
def begin(words: Array, problem: Problem, known: list[Schedule], options: FrontOptions) -> FrontState:
    """The first generation, from list schedules and those that are `known`. `words` is `[2]` uint32."""
    key, seed_key = jax.random.split(light_key(words))
    starts = seeds.list_schedules(seed_key, problem, options.objectives)
    for schedule in known:
        starts = jax.tree.map(lambda rows, row: jnp.concatenate([rows, row[None]]), starts, schedule)
    genes, values = _judged(SearchData.of(problem, Config()), options, starts)
    best = archive.Archive.empty(_ARCHIVED_PER_POINT * options.points, genes[0], values[:, : seeds.BASELINES])
    rows = jnp.arange(len(directions_of(len(values), options.layers).cone)) % len(genes)
    people = selection.founded(genes[rows], values[:, rows])
    return FrontState(people, archive.added(best, genes, values), words_of(key))


@functools.partial(jax.jit, static_argnames="options")
def advance(state: FrontState, problem: Problem, generations: Array, options: FrontOptions) -> FrontState:
    """The search after some more generations. How they are split among calls makes no difference."""
    search = SearchData.of(problem, Config())
    directions = directions_of(len(options.objectives), options.layers)
    groups = -(-len(directions.cone) // _OFFSPRING)

    def generation(_: Array, state: FrontState) -> FrontState:
        people, best, words = state
        key, mate_key, breed_key = jax.random.split(light_key(words), 3)
        # Half of the parents come from the archive.
        weights = selection.mating_weight(people), jnp.float32(jnp.isfinite(best.values[0]))
        weight = jnp.concatenate([weight / jnp.maximum(weight.sum(), 1e-30) for weight in weights])
        drawn = selection.roulette(mate_key, weight, (groups, 1 + _OFFSPRING))
        parents = jnp.concatenate([people.genes, best.genes])[drawn]
        breed = jax.vmap(functools.partial(breeding.offspring, search, options.objectives))
        children = breed(jax.random.split(breed_key, groups), parents[:, 0], parents[:, 1:])
        genes, values = _judged(
            search, options, jax.tree.map(lambda rows: lax.collapse(rows, 0, 2), children)
        )
        people = selection.replaced(directions, people, genes, values)
        return FrontState(people, archive.added(best, genes, values), words_of(key))

    return advanced(generation, state, generations)[0]


@functools.partial(jax.jit, static_argnames="options")
def conclude(state: FrontState, problem: Problem, options: FrontOptions) -> Front:
    """The front that the search has found, decoded in the default precision."""
    rounding = jnp.float32([0 if objective.is_makespan else _ROUNDING for objective in options.objectives])
    genes, real = archive.thinned(state.best, options.points, rounding)
    schedules = jax.vmap(functools.partial(breeding.replayed, graph_of(problem)))(genes)
    values = jnp.where(real[None], options.values(problem, schedules), jnp.inf)
    valid = dominance.on_front(values)
    rows = dominance.front_first(values, valid)
    return Front(
        objectives=jnp.where(valid[:, None], values.T, jnp.inf)[rows],
        valid=valid[rows],
        schedules=jax.tree.map(lambda field: field[rows], schedules),
        names=options.names,
    )


def _judged(search: SearchData, options: FrontOptions, schedules: Schedule) -> tuple[Array, Array]:
    """The `[k, 2n]` genes and `[M, k]` objectives of a stack of schedules."""
    genes = jax.vmap(functools.partial(join_genes, search.graph))(schedules.processor, schedules.order)
    return genes, lax.stop_gradient(jnp.float32(options.values(search.problem, schedules)))
