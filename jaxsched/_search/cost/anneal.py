"""Simulated annealing that may cross the limits, and pays a fine that grows for as long as it does."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.batching import as_one_function
from jaxsched._backend.scalars import choose, get, put
from jaxsched._model.arrays import AnyArray
from jaxsched._objectives.money import Leases, Tariff
from jaxsched._objectives.ranking import INFEASIBLE, Rating
from jaxsched._search.cost.decode import Decoded, decode
from jaxsched._search.cost.moves import RandomStream, propose
from jaxsched._search.cost.score import TIE, CostWeights, Score, score
from jaxsched._timing.graph import Graph

# The first and last temperature, in units of one task's share of the objective.
_HOT, _COLD = 0.2, 0.005
_FINE_STEP = 0.001


class Walk(NamedTuple):
    """One line of annealing.

    Attributes:
        genes: `[2, n]`, the present plan's processors and order.
        best: `[2, n]`, those of the best plan that it has met, with its `rating`.
        fine: the weight of the excess beside the objective.
    """

    genes: AnyArray
    best: AnyArray
    rating: Rating
    fine: AnyArray


@jax.jit
@as_one_function
def advance(
    seed: Array,
    graph: Graph,
    tariff: Tariff,
    weights: CostWeights,
    walk: Walk,
    moves: Array,
    count: Array,
    progress: Array,
) -> tuple[Walk, Array]:
    """Tries `moves` moves in each of `count` generations, each at its entry of `progress`.

    Returns the best value within the limits after each generation too, or `INFEASIBLE`.
    """
    due = jnp.minimum(weights.due, graph.horizon / 2)
    aim, patient = jnp.minimum(due, weights.aim), weights.measures[1] > 0
    steepness = RandomStream(seed).between(4.0, 64.0)

    def try_move(
        number: Array, state: tuple[Decoded, Score, Walk, Array]
    ) -> tuple[Decoded, Score, Walk, Array]:
        plan, current, walk, history = state
        # Move 0 only decodes the genes that the walk came with.
        random = RandomStream(hashing.roll(seed, number))
        generation = lax.div(jnp.maximum(number - 1, 0), moves)
        draft = propose(random.seed(), graph, tariff, weights, plan, moving=number > 0)
        new = decode(graph, tariff, draft, plan.order, aim, due, patient)
        scored = score(graph, tariff, weights, new, steepness)

        heat = _HOT * jnp.exp(get(progress, generation) * math.log(_COLD / _HOT)) / graph.tasks
        rise = scored.value - current.value + walk.fine * (scored.excess - current.excess)
        accepted = (number == 0) | (rise <= -heat * jnp.log(random.share()))
        plan, current = choose(accepted, (new, scored), (plan, current))
        found = jnp.stack([new.processor, new.order]), scored.rating
        best, rating = choose(scored.rating.beats(walk.rating, TIE), found, (walk.best, walk.rating))
        fine = walk.fine * jnp.where(current.rating.excess > 0, 1 + _FINE_STEP, 1 - _FINE_STEP)
        walk = Walk(walk.genes, best, rating, jnp.clip(fine, 0.03, 1e4))
        value = jnp.where(rating.excess > 0, INFEASIBLE, rating.value)
        return plan, current, walk, put(history, generation, value)

    zero, times = jnp.float32(0), jnp.zeros(len(weights.due), jnp.float32)
    leases = Leases.none(len(tariff.rent))
    given = Decoded(walk.genes[0], walk.genes[1], times, times, times, leases, zero, zero)
    state = given, Score(walk.rating, zero, zero), walk, jnp.zeros_like(progress)
    plan, _, walk, history = lax.fori_loop(jnp.int32(0), 1 + count * moves, try_move, state)
    return walk._replace(genes=jnp.stack([plan.processor, plan.order])), history
