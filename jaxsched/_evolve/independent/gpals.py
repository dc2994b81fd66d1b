"""gPALS (Iturriaga, Nesmachnow, Luna and Alba, 2015): parallel local search for independent tasks."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxsched._evolve.advance import advanced
from jaxsched._evolve.independent import exchanges
from jaxsched._evolve.independent.exchanges import STEPS_A_GENERATION, Assignment, Bag, Best, Chain, Exchange
from jaxsched._heuristics.greedy import mct
from jaxsched._heuristics.min_min import chunked_min_min
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import place, schedule_of

STARTS = "min_min", "mct"
_GROUPS, _CANDIDATES = 128, 256
EXCHANGES_A_GENERATION = STEPS_A_GENERATION * _GROUPS * _CANDIDATES
# Rounds of settling conflicts between two tests for their end, which cost a GPU more than the rounds.
_ROUNDS = 4


@standard_promotion
def gpals(key: Array, problem: Problem, generations: int = 100, start: str = "min_min") -> Result:
    """gPALS as published, in pure JAX: `jit` and `vmap` apply. `solve`'s own search is stronger.

    Args:
        problem: without edges and release times.
        generations: each is 32 steps, and a step tries 32,768 moves and swaps. Static.
        start: "min_min" (on 12 chunks of the tasks, merged) or "mct". Static.
    """
    if start not in STARTS:
        raise InputError(f"start is {start!r}, but must be 'min_min' or 'mct'")
    require_whole(0, generations=generations)
    require_support("gpals", problem)
    return _gpals(key, problem, generations, start)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _gpals(key: Array, problem: Problem, generations: int, start: str) -> Result:
    bag, graph = exchanges.bag_of(problem), graph_of(problem)
    keys = jax.random.split(key, max(generations, 1))

    def generation(number: Array, chain: Chain) -> Chain:
        return next_generation(keys[number], chain, bag)

    first = first_chain(problem, start)
    last, history = advanced(generation, first, generations, exchanges.best_makespan, generations)
    schedule = schedule_of(graph, place(graph, jnp.asarray(problem._topology.order), last.best.processor))
    return Result(
        schedule, schedule.makespan, float(generations * EXCHANGES_A_GENERATION) / bag.tasks, history
    )


def first_chain(problem: Problem, start: str, dtype: DTypeLike = float) -> Chain:
    bag = exchanges.bag_of(problem, dtype)
    if start == "mct":
        return exchanges.chain_from(bag, jnp.maximum(mct(problem).processor, 0))
    return exchanges.chain_from(bag, chunked_min_min(bag.times, bag.available, bag.real))


def next_generation(key: Array, chain: Chain, bag: Bag) -> Chain:
    def step(carry: tuple[Assignment, Best], draws: Array) -> tuple[tuple[Assignment, Best], None]:
        now, best = carry
        offers = _offers(bag, now, draws)
        winners, score = exchanges.best_of_each_group(offers, _score(bag, now, offers))
        now = exchanges.make(bag, now, winners, _best_first(now, winners, score))
        return (now, exchanges.keep_best(best, now)), None

    draws = jnp.int32(jax.random.bits(key, (STEPS_A_GENERATION, 2, _GROUPS, 1), jnp.uint32) >> 2)
    (now, best), _ = lax.scan(step, (exchanges.assignment_of(bag, chain.processor), chain.best), draws)
    return chain._replace(processor=now.processor, best=best)


def _offers(bag: Bag, now: Assignment, draws: Array) -> Exchange:
    """`[groups, candidates]`: even groups swap one task with a run of others, odd groups move it."""
    run = draws[1] + jnp.arange(_CANDIDATES, dtype=jnp.int32)[None]
    swaps = jnp.arange(_GROUPS)[:, None] % 2 == 0
    partner = run % bag.tasks
    target = jnp.where(swaps, now.processor[partner], run % bag.processors)
    return Exchange(draws[0] % bag.tasks, jnp.where(swaps, partner, len(now.time)), target)


def _score(bag: Bag, now: Assignment, offers: Exchange) -> Array:
    """The pair's new loads less twice the makespan; `inf` if either passes the larger of the old ones."""
    source = now.processor[offers.task]
    source_load, target_load = exchanges.loads_after(bag, now, offers)
    harmless = jnp.maximum(source_load, target_load) <= jnp.maximum(now.load[source], now.load[offers.target])
    return jnp.where(
        harmless & (source != offers.target), source_load + target_load - 2 * now.makespan, jnp.inf
    )


def _best_first(now: Assignment, winners: Exchange, score: Array) -> Array:
    """`[groups]`: going from the best score down, the exchanges whose processors are both untouched."""
    ends, group = jnp.stack([now.processor[winners.task], winners.target]), jnp.arange(_GROUPS)
    shares = (ends[:, None, :, None] == ends[None, :, None, :]).any(axis=(0, 1))
    tied = (score[None] == score[:, None]) & (group[None] < group[:, None])
    yields_to = shares & ((score[None] < score[:, None]) | tied)

    # The sequential choice is the only one in which all go ahead that yield to none that goes ahead.
    def settle(state: tuple[Array, Array]) -> tuple[Array, Array]:
        chosen = state[1]
        for _ in range(_ROUNDS):
            before, chosen = chosen, (score < jnp.inf) & ~(yields_to & chosen[None]).any(axis=1)
        return before, chosen

    unsettled = jnp.zeros(_GROUPS, bool), score < jnp.inf
    return lax.while_loop(lambda state: (state[0] != state[1]).any(), settle, unsettled)[1]
