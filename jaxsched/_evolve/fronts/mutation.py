"""The mutation of a plan in the search for a front."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._evolve.assignments import pick
from jaxsched._evolve.data import SearchData
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import on
from jaxsched._timing.step import FREE


def _weight(search: SearchData, processor: Array) -> Array:
    """`[n]` chances of being drawn. In recorded workflows most tasks are tiny, so half goes by run time."""
    graph = search.graph
    time = jnp.where(graph.real, jnp.nan_to_num(on(graph.times, processor), posinf=0), 0)
    return (time / jnp.maximum(time.sum(), 1e-30) + graph.real / graph.tasks) / 2


def shake(search: SearchData, key: Array, genes: Array, count: ArrayLike) -> Array:
    """Frees about `count` tasks, moves one in the order, and may force that one onto another processor."""
    free_key, task_key, where_key, coin_key = jax.random.split(key, 4)
    old, order = split_genes(genes)
    force, shift = jax.random.uniform(coin_key, (2,), jnp.float32)
    task = pick(task_key, _weight(search, old))
    pin = jnp.where(force < 0.5, search.choices.draw_other(where_key, task, old[task]), FREE)
    freed = jax.random.uniform(free_key, old.shape, jnp.float32) < count * _weight(search, old)
    processor = jnp.where(freed, FREE, old).at[task].set(pin)

    turn = jnp.arange(len(order))
    position = jnp.zeros_like(turn).at[order].set(turn)
    parent, child = jnp.asarray(search.problem.edges).T
    soonest = jnp.max(position[parent] + 1, where=(child == task) & (parent != task), initial=0)
    latest = jnp.min(position[child], where=(parent == task) & (child != task), initial=len(order))
    source = position[task]
    target = soonest + jnp.int32(shift * (jnp.minimum(latest, search.graph.tasks) - soonest))
    before = turn - ((turn > target) & (turn <= source)) + ((turn >= source) & (turn < target))
    return join_genes(search.graph, processor, order[jnp.where(turn == target, source, before)])
