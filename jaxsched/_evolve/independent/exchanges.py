"""Assignments of independent tasks, and the moves and swaps that gPALS makes on them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxsched._model.problem import Problem
from jaxsched._timing.graph import on

# Loads are summed afresh once a generation, before rounding errors can pile up.
STEPS_A_GENERATION = 32


class Bag(NamedTuple):
    """`[n, m]` times and `[m]` available times, of which `tasks` and `processors` are real."""

    times: Array
    available: Array
    tasks: Array
    processors: Array

    @property
    def real(self) -> Array:
        """`[n]`, false for padding."""
        return jnp.arange(len(self.times)) < self.tasks


class Assignment(NamedTuple):
    """Each task's `[n]` processor and time there; each processor's `[m]` last finish and count of tasks."""

    processor: Array
    time: Array
    load: Array
    size: Array

    @property
    def makespan(self) -> Array:
        return jnp.max(self.load, where=self.size > 0, initial=0)


class Best(NamedTuple):
    """The `[n]` processors of the shortest assignment so far, and its makespan."""

    processor: Array
    makespan: Array


class Chain(NamedTuple):
    """A search between two generations: `[n]` processors, and the best so far."""

    processor: Array
    best: Best


class Exchange(NamedTuple):
    """Arrays of one shape: `task` goes to `target`, and `partner` comes back. Partner `n` is nobody."""

    task: Array
    partner: Array
    target: Array


def bag_of(problem: Problem, dtype: DTypeLike = float) -> Bag:
    times, available = (lax.stop_gradient(jnp.asarray(x, dtype)) for x in (problem.times, problem.available))
    return Bag(times, available, jnp.int32(problem._topology.tasks), jnp.int32(problem._topology.processors))


def assignment_of(bag: Bag, processor: Array) -> Assignment:
    time, processor = on(bag.times, processor), jnp.int32(processor)
    size = jnp.zeros(len(bag.available), jnp.int32).at[processor].add(jnp.int32(bag.real))
    # A scatter would be cheaper, but a GPU adds its terms in an order that changes from run to run.
    work = jnp.where(processor[:, None] == jnp.arange(len(size))[None], time[:, None], 0).sum(axis=0)
    return Assignment(processor, time, bag.available + work, size)


def chain_from(bag: Bag, processor: Array) -> Chain:
    start = assignment_of(bag, processor)
    return Chain(start.processor, Best(start.processor, start.makespan))


def best_makespan(chain: Chain) -> Array:
    return chain.best.makespan


def keep_best(best: Best, now: Assignment) -> Best:
    shorter = now.makespan < best.makespan
    return Best(jnp.where(shorter, now.processor, best.processor), jnp.minimum(now.makespan, best.makespan))


def loads_after(bag: Bag, now: Assignment, exchange: Exchange) -> tuple[Array, Array]:
    """The loads of each exchange's source and target, if it alone were made."""
    task, partner, target = exchange
    source, swaps = now.processor[task], partner < len(now.time)
    arrives = jnp.where(swaps, bag.times[partner, source], 0)
    leaves = jnp.where(swaps, now.time[partner], 0)
    return now.load[source] - now.time[task] + arrives, now.load[target] + bag.times[task, target] - leaves


def best_of_each_group(exchange: Exchange, score: Array) -> tuple[Exchange, Array]:
    """From `[groups, candidates]` to `[groups]`, by least score."""
    column = score.argmin(axis=1)
    winners = (on(jnp.broadcast_to(values, score.shape), column) for values in exchange)
    # With `score.min`, XLA would compute every score twice.
    return Exchange(*winners), on(score, column)


def make(bag: Bag, now: Assignment, exchange: Exchange, chosen: Array) -> Assignment:
    """Makes the `chosen` ones of `[groups]` exchanges. No two of them may share a processor."""
    n, m = bag.times.shape
    source = now.processor[exchange.task]
    # What is not chosen is written out of bounds, which JAX drops.
    tasks = jnp.where(chosen[None], jnp.stack([exchange.task, exchange.partner]), n)
    homes = jnp.stack([exchange.target, source])
    touched = jnp.where(chosen[None], homes, m)
    moves = jnp.int32(exchange.partner == n)
    return Assignment(
        processor=now.processor.at[tasks].set(homes),
        time=now.time.at[tasks].set(bag.times[tasks, homes]),
        load=now.load.at[touched].set(jnp.stack(loads_after(bag, now, exchange)[::-1])),
        size=now.size.at[touched].add(jnp.stack([moves, -moves])),
    )
