"""Moves that place the whole schedule again, for bills and fronts."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._model.problem import Problem
from jaxsched._search.assignments import pick
from jaxsched._search.data import SearchData
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import Graph, on
from jaxsched._timing.step import FREE

MOST_FREED = 16
_CHANCE_TO_EMPTY = 0.05


def _weight(search: SearchData, processor: Array) -> Array:
    """`[n]`, summing to 1. In recorded workflows most tasks are tiny, so half goes by run time."""
    graph = search.graph
    time = jnp.where(graph.real, jnp.nan_to_num(on(graph.times, processor), posinf=0), 0)
    return (time / jnp.maximum(time.sum(), 1e-30) + graph.real / graph.tasks) / 2


def loosen(search: SearchData, key: Array, genes: Array, count: ArrayLike) -> Array:
    """Frees about `count` tasks."""
    processor, order = split_genes(genes)
    freed = jax.random.uniform(key, processor.shape, jnp.float32) < count * _weight(search, processor)
    return join_genes(search.graph, jnp.where(freed, FREE, processor), order)


def shake(search: SearchData, key: Array, genes: Array, count: ArrayLike) -> Array:
    """Frees about `count` tasks, moves one in the order, and may force that one onto another processor."""
    loosen_key, task_key, where_key, coin_key = jax.random.split(key, 4)
    old, order = split_genes(genes)
    force, shift = jax.random.uniform(coin_key, (2,), jnp.float32)
    task = pick(task_key, _weight(search, old))
    pin = jnp.where(force < 0.5, search.choices.draw_other(where_key, task, old[task]), FREE)
    processor = split_genes(loosen(search, loosen_key, genes, count))[0].at[task].set(pin)
    if search.objective.is_priced:
        # A free task goes where it ends first, whatever that costs, so half of these moves free none.
        processor = jnp.where(force < 0.5, old.at[task].set(pin), processor)
        emptied = empty_machine(jax.random.fold_in(key, 1), search.problem, search.graph, old)
        processor = jnp.where(force > 1 - _CHANCE_TO_EMPTY, emptied, processor)

    turn = jnp.arange(len(order))
    position = jnp.zeros_like(turn).at[order].set(turn)
    parent, child = jnp.asarray(search.problem.edges).T
    soonest = jnp.max(position[parent] + 1, where=(child == task) & (parent != task), initial=0)
    latest = jnp.min(position[child], where=(parent == task) & (child != task), initial=len(order))
    source = position[task]
    target = soonest + jnp.int32(shift * (jnp.minimum(latest, search.graph.tasks) - soonest))
    before = turn - ((turn > target) & (turn <= source)) + ((turn >= source) & (turn < target))
    return join_genes(search.graph, processor, order[jnp.where(turn == target, source, before)])


def empty_machine(key: Array, problem: Problem, graph: Graph, processor: Array) -> Array:
    """`[n]` processors, with every task moved off one machine of the `[n]` assignment, which has no `FREE`.

    The machine is drawn from those in use, and from those with rent or idle power if there are any. Its
    tasks go to other machines in use, the faster the likelier. One that none of these can run goes to
    any other machine, or else stays.
    """
    machine_key, target_key = jax.random.split(key)
    machine = jnp.asarray(problem.machine)
    busy = graph.real & (on(graph.times, processor) > 0)
    used = jnp.zeros(len(problem.rent), bool).at[machine[processor]].max(busy)
    paid = used & (jnp.asarray(problem.rent) + problem.idle_power > 0)
    emptied = pick(machine_key, jnp.where(paid.any(), paid, used))

    possible = jnp.isfinite(graph.times) & (machine != emptied)[None]
    in_use = possible & used[machine][None]
    allowed = jnp.where(in_use.any(axis=1, keepdims=True), in_use, possible)
    # The first of several exponential clocks to ring is drawn in proportion to its rate.
    clocks = graph.times * jax.random.exponential(target_key, graph.times.shape, jnp.float32)
    target = jnp.where(allowed, clocks, jnp.inf).argmin(axis=1).astype(processor.dtype)
    return jnp.where(graph.real & (machine[processor] == emptied) & allowed.any(axis=1), target, processor)
