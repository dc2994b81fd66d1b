"""Our default algorithm: a population that anneals, with windows as its neighbourhoods."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import choose
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search import operators, sweeps
from jaxsched._search.annealing.walk import anneal
from jaxsched._search.data import SearchData
from jaxsched._search.genetic.recipe import VNS_LIMIT, any_of
from jaxsched._search.loop import Individual, Recipe
from jaxsched._search.operators import cooled, cut_in_time
from jaxsched._search.parts import guarded
from jaxsched._search.vns import Candidate, accepts, vns
from jaxsched._search.windows import starts
from jaxsched._search.windows.slide import PassOptions, slide
from jaxsched._timing.genes import decode_genes, genes_of, join_genes, split_genes
from jaxsched._timing.place import Placement

_SWEEP_NEIGHBOURHOODS = 8
_PASSES = 2
_FIRST_SHARE_OF_ROOM, _LAST_SHARE_OF_ROOM = 0.3, 0.07


def seats_for(tasks: int, processors: int) -> int:
    """The most tasks in a window."""
    return min(max(4 * processors, 32), 96, tasks + 1)


def default_recipe(search: SearchData, seeds: Array) -> Recipe:
    """The recipe, with the `[k, 2n]` genes in `seeds`, of which there is at least one, among its starts."""
    cfg, graph = search.cfg, search.graph

    def crossover(key: Array, first: Array, second: Array) -> Array:
        if not cfg.crossover:
            return cut_in_time(graph, key, first, second)
        mates = search.to_users(first), search.to_users(second)
        child = guarded("crossover", cfg.crossover, mates[0].shape)(key, *mates)
        return search.from_users(child, split_genes(first)[1])

    def mutate(key: Array, genes: Array) -> Array:
        if not cfg.mutation:
            return sweeps.loosen(
                search, key, genes, jnp.minimum(cfg.mutation_rate * graph.tasks, sweeps.MOST_FREED)
            )
        mutated = search.users("mutation", cfg.mutation)(key, search.to_users(genes), cfg.mutation_rate)
        return search.from_users(mutated, split_genes(genes)[1])

    def admit(key: Array, child: Individual, parent: Individual, progress: Array) -> Individual:
        temperature = _temperature(search, parent.fitness, progress)
        return choose(accepts(key, child.fitness, parent.fitness, temperature), child, parent)

    improve = _improve_by_sweeps
    if not cfg.neighbourhoods and (search.reverses or search.objective.is_annealed):
        improve = _improve_by_windows if search.reverses else anneal
    return Recipe(
        initialise=functools.partial(_initialise, search, seeds),
        select=_everyone_and_a_mate,
        crossover=crossover,
        mutate=mutate,
        evaluate=functools.partial(_evaluate, search),
        admit=admit,
        improve=functools.partial(improve, search),
        survive=functools.partial(_turn_over, cfg._tuning.turnover),
    )


def _evaluate(search: SearchData, genes: Array) -> Individual:
    placed = decode_genes(search.graph, genes)
    return Individual(
        join_genes(search.graph, placed.processor, placed.order), search.fitness_of_genes(genes, placed)
    )


def _initialise(search: SearchData, seeds: Array, key: Array) -> tuple[Individual, Array]:
    """The best of the seeds and of several batches of random starts."""
    cfg, size = search.cfg, search.cfg.population

    def start(key: Array) -> Individual:
        if not cfg.initialisation:
            return starts.random_start(search, key)
        drawn = search.users("initialisation", cfg.initialisation)(key)
        return _evaluate(search, search.from_users(drawn, split_genes(seeds[-1])[1]))

    def add_batch(number: Array, people: Individual) -> Individual:
        drawn = jax.vmap(start)(jax.random.split(jax.random.fold_in(key, number), size))
        both = jax.tree.map(lambda *halves: jnp.concatenate(halves), people, drawn)
        return jax.tree.map(lambda values: values[jnp.argsort(both.fitness)[:size]], both)

    # Copies of the seeds fill the population, ranked last so that any start displaces them.
    seeded, place = jax.vmap(functools.partial(_evaluate, search))(seeds), jnp.arange(size)
    index = jnp.argsort(seeded.fitness)[place % len(seeds)]
    is_copy = (place >= len(seeds)) & (cfg._tuning.starts > 0)
    people = Individual(seeded.genes[index], jnp.where(is_copy, jnp.inf, seeded.fitness[index]))
    passes = jnp.float32(cfg._tuning.starts) * size * starts.PASSES + len(seeds)
    return lax.fori_loop(0, cfg._tuning.starts, add_batch, people), passes


def _everyone_and_a_mate(key: Array, fitness: Array, count: int) -> Array:
    """Each individual has one child, so that its line of annealing goes on."""
    return jnp.concatenate(
        [jnp.arange(len(fitness)), operators.tournament(key, fitness, count - len(fitness))]
    )


def _turn_over(share: Array, key: Array, parents: Array, children: Array) -> Array:
    """Children succeed their parents, but the worst `share` of them give way to copies of the best."""
    size, rank = len(children), jnp.arange(len(children))
    copies = jnp.minimum(jnp.int32(share * size + jax.random.uniform(key, dtype=jnp.float32)), size // 2)
    return size + jnp.argsort(children)[jnp.where(rank < 2 * copies, rank // 2, rank - copies)]


def _typical_task(search: SearchData, progress: Array) -> Array:
    """The scale of a move's effect on a path: the mean task, and a share of the mean transfer."""
    # Where HEFT is within a task of the bound, as on many recorded workflows, only finer moves can gain.
    finest = search.room * cooled(_FIRST_SHARE_OF_ROOM, _LAST_SHARE_OF_ROOM, progress)
    return jnp.maximum(jnp.minimum(search.typical_time + 0.3 * search.typical_delay, finest), 1e-30)


def _temperature(search: SearchData, fitness: Array, progress: Array) -> Array:
    cfg, graph = search.cfg, search.graph
    heat = cooled(cfg.temperature, cfg.final_temperature, progress)
    if not search.objective.is_makespan:
        return jnp.where(fitness < INFEASIBLE, heat * jnp.abs(fitness) / graph.tasks, 0)
    # Where processors stand idle, transfers decide, and those need more heat than packing does.
    idle = jnp.clip(1 - search.least_load / jnp.maximum(fitness, 1e-30), 0, 1)
    return heat * _typical_task(search, progress) * jnp.sqrt(2 * idle + 1 / graph.processors)


def _improve_by_windows(
    search: SearchData, key: Array, child: Individual, progress: Array
) -> tuple[Individual, Array]:
    """Slides windows backward and forward in turn: narrow ones while they gain, else wide ones."""
    cfg, graph, tuning = search.cfg, search.graph, search.cfg._tuning
    seats = seats_for(*graph.times.shape)
    softness = cooled(tuning.softness, tuning.final_softness, progress) * _typical_task(search, progress)
    temperature = _temperature(search, child.fitness, progress)

    def move(key: Array, last: Placement, k: Array) -> Candidate:
        seed, size = jax.random.bits(key, (2,), jnp.uint32)
        share = tuning.narrowest + (tuning.widest - tuning.narrowest) * (k + (size >> 8) * 2.0**-24) / 2
        width = jnp.int32(jnp.ceil(share * seats))
        options = PassOptions(seed, width, tuning.rounds, tuning.freed, tuning.bias, softness, temperature)
        placed = slide(graph, last, options, seats=seats, at_once=cfg._at_once)
        return Candidate(placed, placed.makespan)

    placed = decode_genes(graph, child.genes)
    # A pass has already judged each of its moves, so only one that breaks an edge is refused.
    tolerance = graph.horizon / 8
    final, passes = vns(
        key,
        Candidate(placed, placed.makespan),
        move,
        neighbourhoods=2,
        limit=_PASSES,
        temperature=tolerance,
    )
    # Windows overlap by half, so each move of a round is tried on every task about twice.
    evaluations = 1 + passes * 2.0 * (1 + tuning.rounds * cfg._at_once)
    return Individual(genes_of(graph, final.solution), search.fitness(final.solution)), evaluations


def _improve_by_sweeps(
    search: SearchData, key: Array, child: Individual, progress: Array
) -> tuple[Individual, Array]:
    """Places the whole schedule for every move. Neighbourhood `k` frees about `k` tasks, or is a user's."""
    graph, users = search.graph, search.users_neighbourhoods()

    def candidate(genes: Array, bias: Array | float = 1.0) -> Candidate:
        placed = decode_genes(graph, genes, bias)
        return Candidate(placed, search.fitness_of_genes(genes, placed))

    def move(key: Array, last: Placement, k: Array) -> Candidate:
        if users:
            return candidate(search.from_users(any_of(users, key, last, k), last.order))
        shake_key, bias_key = jax.random.split(key)
        genes = sweeps.shake(search, shake_key, join_genes(graph, last.processor, last.order), k)
        return candidate(genes, 3 * jax.random.uniform(bias_key, dtype=jnp.float32) ** 2)

    temperature = _temperature(search, child.fitness, progress)
    count = len(users) or _SWEEP_NEIGHBOURHOODS
    final, moves = vns(
        key, candidate(child.genes), move, neighbourhoods=count, limit=VNS_LIMIT, temperature=temperature
    )
    return Individual(
        join_genes(graph, final.solution.processor, final.solution.order), final.fitness
    ), moves + 1
