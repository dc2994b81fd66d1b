"""Our algorithm for tasks that share resources: walks from an elite whose members lie far apart.

Genes are `[5n]`: a `Timed` plan, and a row that begins with its `Notes`.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import choose
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search.data import SearchData
from jaxsched._search.loop import Individual, Recipe
from jaxsched._search.operators import cooled, elite_copies
from jaxsched._search.packing.walk import Timed, Walked, WalkOptions, walk
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import Graph, on
from jaxsched._timing.paths import by_rank, propagate
from jaxsched._timing.place import by_time, reverse
from jaxsched._timing.step import FREE

GENE_ROWS = 5
TRIES_A_ROUND = 4
_ELITE = 128


class Habits(NamedTuple):
    """How a walk goes, as in `WalkOptions`. Times are in units of a typical task.

    Attributes:
        leaps: the chance that a child keeps its first try, and so leaves its parent.
        crossing: as a multiple of the config's rate; likewise `heat`, of its temperature.
        radius: at first, as a share of the first generation's spread. It falls to 0.
        ageing: what a parent's makespan is worse by in survival, in temperatures.
        starts: the most random starts for each individual.
    """

    leaps: Any
    turning: Any
    crossing: Any
    freeing: Any
    window: Any
    changes: Any
    reach: Any
    bias: Any
    second: Any
    third: Any
    heat: Any
    radius: Any
    ageing: Any
    starts: Any


ONE_SITE = Habits(
    leaps=1, turning=0.5, crossing=2, freeing=0, window=0.7, changes=4, reach=3, bias=0,
    second=1e9, third=-1e9, heat=0, radius=0.28, ageing=0, starts=1,
)  # fmt: skip
SEVERAL_SITES = Habits(
    leaps=0, turning=0.8, crossing=1, freeing=0.5, window=0.3, changes=4, reach=3, bias=1,
    second=0.3, third=0, heat=1, radius=0, ageing=1e3, starts=8,
)  # fmt: skip
# A population that fills a GPU can afford to spread out.
_CROWD = 256
_IN_A_CROWD = ONE_SITE._replace(radius=0.35), SEVERAL_SITES._replace(radius=0.3, leaps=0.3)


def habits_of(search: SearchData) -> Habits:
    assert search.graph.resources
    one, several = _IN_A_CROWD if search.cfg.population >= _CROWD else (ONE_SITE, SEVERAL_SITES)
    return choose(search.graph.resources.count > 1, *jax.tree.map(jnp.float32, (several, one)))


def packing_recipe(search: SearchData, seeds: Array) -> Recipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    return Recipe(
        initialise=functools.partial(_initialise, search, seeds),
        select=lambda key, fitness, count: jnp.arange(count, dtype=jnp.int32) % len(fitness),
        breed=functools.partial(_breed, search),
        survive=functools.partial(_survive, search),
    )


def plain_genes(graph: Graph, genes: Array) -> Array:
    """`[2n]` genes that decode to a schedule no longer than the individual's."""
    plan = Timed.of(genes, len(graph.times))
    return join_genes(graph, plan.processor, by_time(graph, plan.order, plan.start, plan.finish))


class Notes(NamedTuple):
    """The first generation's `spread`, and the `way` in which the individual was placed."""

    spread: Array
    way: Array

    @classmethod
    def of(cls, genes: Array) -> "Notes":
        """Of `[..., 5n]` genes. With one task they overlap, but then there is nothing to search."""
        n = genes.shape[-1] // GENE_ROWS
        return cls(*(lax.bitcast_convert_type(genes[..., 4 * n + at % n], jnp.float32) for at in range(2)))


def _individual(graph: Graph, genes: Array, notes: Notes) -> Individual:
    n = len(graph.times)
    makespan, row = Timed.of(genes, n).finish.max(), jnp.stack([jnp.float32(note) for note in notes])
    genes = jnp.concatenate([genes, lax.bitcast_convert_type(jnp.pad(row, (0, n))[:n], jnp.int32)])
    return Individual(genes, jnp.where(makespan < graph.horizon, makespan, INFEASIBLE))


def _temperature(search: SearchData, progress: Array) -> Array:
    first, last = jnp.float32(search.cfg.temperature), jnp.float32(search.cfg.final_temperature)
    return (
        habits_of(search).heat * cooled(first, last, progress) * jnp.minimum(search.typical_time, search.room)
    )


def _initialise(search: SearchData, seeds: Array, key: Array) -> tuple[Individual, Array]:
    """The seeds, and for each other individual the best of some random starts."""
    cfg, graph, n = search.cfg, search.graph, len(search.graph.times)
    place = jnp.arange(max(cfg.population, len(seeds) + 2))
    is_seed, given = place < len(seeds), seeds[place % len(seeds)]

    def add_batch(number: Array, kept: Walked) -> Walked:
        keys = jax.random.split(jax.random.fold_in(key, number), len(place))
        wanted = jnp.where(is_seed, number == 0, cfg._tuning.starts > 0)
        new = jax.vmap(functools.partial(_start, search))(keys, given, is_seed, wanted)
        return jax.vmap(choose)(new.makespan < kept.makespan, new, kept)._replace(
            passes=kept.passes + new.passes
        )

    genes, zeros = jnp.zeros((len(place), 4 * n), jnp.int32), jnp.zeros(len(place), jnp.int32)
    nothing = Walked(genes, genes, jnp.full(len(place), jnp.inf, jnp.float32), zeros, zeros)
    batches = jnp.clip(cfg._tuning.starts, 1, jnp.int32(habits_of(search).starts))
    made = lax.fori_loop(jnp.int32(0), batches, add_batch, nothing)
    found = jax.tree.map(lambda rows: rows[jnp.where(made.passes > 0, place, place % len(seeds))], made)
    starts = jax.vmap(lambda genes: Timed.of(genes, n).start)(found.last)
    spread = jnp.abs(starts - jnp.roll(starts, 1, axis=0)).mean(axis=0).sum()
    notes = Notes(jnp.full_like(found.makespan, spread), found.way)
    people = jax.vmap(_individual, (None, 0, 0))(graph, found.last, notes)
    fittest = jnp.argsort(people.fitness)[: cfg.population]
    return jax.tree.map(lambda rows: rows[fittest], people), jnp.float32(made.passes).sum()


def _start(search: SearchData, key: Array, seed: Array, is_seed: Array, wanted: Array) -> Walked:
    """Three passes from `[2n]` genes, or from noisy ranks."""
    problem, graph, n = search.problem, search.graph, len(search.graph.times)
    knob_key, noise_key, walk_key = jax.random.split(key, 3)
    width, noise, side, bias = jax.random.uniform(knob_key, (4,), jnp.float32)
    # A task that holds much counts as longer.
    time = search.mean_time * _largest_share(search) ** (2 * width**2)
    time *= jnp.exp(4 * noise**2 * jax.random.uniform(noise_key, (n,), jnp.float32, -1, 1))
    time *= search.mean_time.sum() / jnp.maximum(time.sum(), 1e-30)
    backward = jnp.int32((side < 0.5) & ~is_seed)
    rank = propagate(problem, graph, time, search.mean_delay, backward=1 - backward)[1]
    pins, order = split_genes(seed)
    order = jnp.where(is_seed, order, reverse(graph, by_rank(problem, graph, rank, backward), backward))
    usable = is_seed & (pins < graph.processors) & jnp.isfinite(on(graph.times, pins))
    turn = jnp.zeros(n, jnp.float32).at[order].set(jnp.arange(n, dtype=jnp.float32))
    options = WalkOptions(*[0] * len(WalkOptions._fields))._replace(
        seed=jax.random.bits(walk_key, (), jnp.uint32),
        tries=wanted,
        makespan=jnp.inf,
        aim=graph.horizon,
        turning=backward,
        bias=4 * bias,
    )
    genes = Timed(jnp.where(usable, pins, FREE), order, turn, turn).genes()
    return walk(graph, jnp.zeros((1, 4 * n), jnp.int32), jnp.zeros(1), genes, options)


def _largest_share(search: SearchData) -> Array:
    """`[n]`, the most that each task holds of any resource, as a share of the largest capacity."""
    sites = search.problem._sites
    assert sites
    shares = jnp.float32(sites.need) / jnp.maximum(jnp.float32(sites.capacity).max(axis=0, keepdims=True), 1)
    return jnp.maximum(shares.max(axis=1), 1e-3)


def _breed(
    search: SearchData, key: Array, parents: Individual, mates: Array, progress: Array
) -> tuple[Individual, Individual, Array]:
    cfg, graph, habits, typical = search.cfg, search.graph, habits_of(search), search.typical_time
    plans = parents.genes[:, : 4 * len(graph.times)]

    def child(key: Array, parent: Array, improves: Array) -> tuple[Individual, Individual, Array]:
        leap_key, walk_key = jax.random.split(key)
        (spread, way), makespan = Notes.of(parents.genes[parent]), parents.fitness[parent]
        options = WalkOptions(
            seed=jax.random.bits(walk_key, (), jnp.uint32),
            tries=jnp.where(improves, TRIES_A_ROUND * cfg._tuning.rounds, jnp.minimum(cfg._tuning.rounds, 1)),
            makespan=jnp.where(
                jax.random.uniform(leap_key, (), jnp.float32) < habits.leaps, jnp.inf, makespan
            ),
            way=way > 0,
            aim=jnp.minimum(makespan, graph.horizon),
            turning=habits.turning,
            crossing=habits.crossing * cfg.crossover_rate,
            freeing=habits.freeing,
            window=habits.window,
            changes=habits.changes + 2 * cfg.mutation_rate * jnp.float32(graph.tasks),
            reach=habits.reach * typical,
            bias=habits.bias,
            second=habits.second * typical,
            third=habits.third * typical,
            temperature=_temperature(search, progress),
        )
        found = walk(graph, plans, mates[1], plans[parent], options)
        notes = Notes(spread, found.way)
        return _individual(graph, found.shortest, notes), _individual(graph, found.last, notes), found.passes

    size = len(plans)
    shortest, last, passes = jax.vmap(child)(
        jax.random.split(key, size), mates[0], jnp.arange(size) < cfg._sample
    )
    return shortest, last, jnp.float32(passes).sum()


def _survive(
    search: SearchData, key: Array, parents: Individual, children: Individual, progress: Array
) -> Array:
    """Copies of an elite. Its members must lie apart, by less and less as the time runs out."""
    graph, habits, size = search.graph, habits_of(search), len(parents.fitness)
    n = len(graph.times)
    both = jax.tree.map(lambda *halves: jnp.concatenate(halves), children, parents)
    aged = both.fitness + jnp.where(
        jnp.arange(2 * size) < size, 0, habits.ageing * _temperature(search, progress)
    )
    starts = jax.vmap(lambda genes: Timed.of(genes, n).start)(both.genes)
    radius = habits.radius * Notes.of(parents.genes[0]).spread * (1 - progress)
    return elite_copies(starts, aged, radius, min(size, _ELITE))
