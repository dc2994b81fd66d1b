"""The general walk: simulated annealing of one individual, for any objective and any resources."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.keys import light_key
from jaxsched._backend.scalars import choose
from jaxsched._evolve.annealing import justification
from jaxsched._evolve.annealing.emptying import empty_machine
from jaxsched._evolve.annealing.moves import MoveTables, moved
from jaxsched._evolve.assignments import Choices
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.fitness import fitness, scorer
from jaxsched._evolve.loop import Individual
from jaxsched._evolve.metropolis import threshold
from jaxsched._evolve.operators import cooled
from jaxsched._evolve.vns import Candidate
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._timing.genes import join_genes
from jaxsched._timing.place import Placement, by_time, place

PASSES_A_ROUND = 32
# A pass by the rules takes many times as long.
_PASSES_BY_RULES = 4
# The walk's temperature is this many times the config's, in units of a typical loss.
_HEAT = 1.75
_MOST_BIAS = 3.0
_CHANCE_TO_EMPTY = 0.05
# A move's reach grows with the tasks that run at once. With resources the processors do not tell how many.
_AT_ONCE_WITH_RESOURCES = 16
# So many moves must have made the plan worse before their mean is trusted.
_FEWEST_LOSSES = 4
# These number a step's draws. `moved` takes the first eight.
_BIAS, _ACCEPTANCE, _EMPTIES, _MACHINE, _NOISE, _TIES = range(8, 14)


class _Walk(NamedTuple):
    """The plan, its score, and the count and the summed logarithms of the losses that moves have shown."""

    placed: Placement
    score: Array
    losses: Array
    logarithms: Array


def improve_by_walk(
    search: SearchData, seed: Array, child: Candidate, progress: Array
) -> tuple[Individual, Array]:
    """The individual that annealing reaches from a placement, and the evaluations spent.

    The temperature is a share of the geometric mean of the losses that this walk has met. So it suits an
    objective of any unit, and one that is nearly 0 or has a large constant in it.
    """
    cfg, graph, score_of, tables = search.cfg, search.graph, scorer(search, progress), _tables(search)
    heat = _HEAT * cooled(cfg.temperature, cfg.final_temperature, progress)

    def step(number: Array, walk: _Walk) -> _Walk:
        own = hashing.roll(seed, number)
        placed = _neighbour(search, tables, walk.placed, own)
        score = score_of(placed)
        # Plans beyond the limits are scored on a scale of their own.
        loss, alike = score - walk.score, (score < INFEASIBLE) == (walk.score < INFEASIBLE)
        counts = alike & (loss > 1e-6 * jnp.abs(score)) & (loss < jnp.inf)
        losses, logarithms = walk.losses + counts, walk.logarithms + jnp.log(jnp.where(counts, loss, 1))
        temperature = jnp.where(losses > _FEWEST_LOSSES, heat * jnp.exp(logarithms / losses), 0)
        allowed = threshold(hashing.roll(own, _ACCEPTANCE), temperature)
        accepted = (score <= walk.score) | (alike & (loss < allowed))
        kept = choose(accepted, (placed, score), (walk.placed, walk.score))
        return _Walk(*kept, *choose(accepted & ~alike, (zero, zero), (losses, logarithms)))

    placed, zero = child.solution, jnp.float32(0)
    placed = placed._replace(order=by_time(graph, placed.order, placed.start, placed.finish))
    passes = justification.PASSES if _justifies(search) else 1
    steps = (_PASSES_BY_RULES if graph.rules else PASSES_A_ROUND) * cfg._tuning.rounds // passes
    placed = lax.fori_loop(0, steps, step, _Walk(placed, score_of(placed), zero, zero)).placed
    return Individual(
        join_genes(graph, placed.processor, placed.order), fitness(search, placed)
    ), steps * passes


def _justifies(search: SearchData) -> bool:
    return search.objective.is_makespan and search.graph.resources is not None


def _tables(search: SearchData) -> MoveTables:
    """With resources a move chooses among sites, since the processors of one are alike."""
    graph = search.graph
    if graph.resources is None:
        return MoveTables.of(graph, search.choices)
    sites = Choices.of(graph._replace(times=jnp.where(graph.leading[None], graph.times, jnp.inf)))
    return MoveTables.of(graph, sites)._replace(processors=jnp.int32(_AT_ONCE_WITH_RESOURCES))


def _neighbour(search: SearchData, tables: MoveTables, last: Placement, seed: Array) -> Placement:
    """Makes one random move, and places the whole plan again."""
    graph, (order, pins) = search.graph, moved(tables, last, seed)
    bias = _MOST_BIAS * hashing.share(seed, _BIAS) ** 2
    if search.objective.is_priced and not graph.rules:
        key = light_key(hashing.roll(seed, jnp.array([_MACHINE, _TIES])))
        emptied = empty_machine(key, search.problem, graph, last.processor)
        pins = jnp.where(hashing.share(seed, _EMPTIES) < _CHANCE_TO_EMPTY, emptied, pins)
    if not _justifies(search):
        return place(graph, order, pins, bias)
    noise = hashing.share(seed, _NOISE) ** 4
    return justification.place_justified(graph, order, pins, bias, hashing.roll(seed, _TIES), noise)
