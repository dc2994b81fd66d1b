"""Anneals one individual, at a temperature that follows the objective's own scale."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.scalars import choose
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._search.annealing.moves import Tables, moved
from jaxsched._search.data import SearchData
from jaxsched._search.loop import Individual
from jaxsched._search.operators import cooled
from jaxsched._timing.genes import decode_genes, join_genes
from jaxsched._timing.place import Placement, by_time, place

STEPS_A_ROUND = 32
# In the config's temperatures.
_HEAT = 2.5
_MOST_BIAS = 3.0
# So many moves must have made the plan worse before their mean is trusted.
_FEWEST_LOSSES = 4


class _Walk(NamedTuple):
    """The plan, its score, and the count and the summed logarithms of the losses that moves have shown."""

    placed: Placement
    score: Array
    losses: Array
    logarithms: Array


def anneal(search: SearchData, key: Array, child: Individual, progress: Array) -> tuple[Individual, Array]:
    """A recipe's `improve`. Each move places the whole plan again.

    The temperature is a share of the geometric mean of the losses that this walk has met. So it suits an
    objective of any unit, and one that is nearly 0 or has a large constant in it.
    """
    cfg, graph, score_of = search.cfg, search.graph, search.scorer(progress)
    tables, seed = Tables.of(graph, search.choices), jax.random.bits(key, (), jnp.uint32)
    heat = _HEAT * cooled(cfg.temperature, cfg.final_temperature, progress)

    def step(number: Array, walk: _Walk) -> _Walk:
        own = hashing.roll(seed, number)
        placed = place(graph, *moved(tables, walk.placed, own), _MOST_BIAS * hashing.share(own, 8) ** 2)
        score = score_of(placed)
        # Plans beyond the limits are scored on a scale of their own.
        loss, alike = score - walk.score, (score < INFEASIBLE) == (walk.score < INFEASIBLE)
        counts = alike & (loss > 1e-6 * jnp.abs(score)) & (loss < jnp.inf)
        losses, logarithms = walk.losses + counts, walk.logarithms + jnp.log(jnp.where(counts, loss, 1))
        temperature = jnp.where(losses > _FEWEST_LOSSES, heat * jnp.exp(logarithms / losses), 0)
        accepted = (score <= walk.score) | (
            alike & (loss < -temperature * jnp.log(1 - hashing.share(own, 9)))
        )
        kept = choose(accepted, (placed, score), (walk.placed, walk.score))
        return _Walk(*kept, *choose(accepted & ~alike, (zero, zero), (losses, logarithms)))

    placed, zero = decode_genes(graph, child.genes), jnp.float32(0)
    placed = placed._replace(order=by_time(graph, placed.order, placed.start, placed.finish))
    steps = STEPS_A_ROUND * cfg._tuning.rounds
    placed = lax.fori_loop(0, steps, step, _Walk(placed, score_of(placed), zero, zero)).placed
    return Individual(join_genes(graph, placed.processor, placed.order), search.fitness(placed)), steps + 1
