"""Moves that place the whole schedule again. They suit any objective."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsched._decode.graph import on
from jaxsched._decode.place import FREE
from jaxsched._search import plans
from jaxsched._search.assignments import pick
from jaxsched._search.machines import empty_machine
from jaxsched._search.setting import Setting

MOST_FREED = 16
_CHANCE_TO_EMPTY = 0.05


def _weight(setting: Setting, processor: Array) -> Array:
    """`[n]`, summing to 1. In recorded workflows most tasks are tiny, so half goes by run time."""
    graph = setting.graph
    time = jnp.where(graph.real, jnp.nan_to_num(on(graph.times, processor), posinf=0), 0)
    return (time / jnp.maximum(time.sum(), 1e-30) + graph.real / graph.tasks) / 2


def loosen(setting: Setting, key: Array, genes: Array, count: ArrayLike) -> Array:
    """Frees about `count` tasks."""
    processor, order = plans.split(genes)
    freed = jax.random.uniform(key, processor.shape, jnp.float32) < count * _weight(setting, processor)
    return plans.join(setting.graph, jnp.where(freed, FREE, processor), order)


def shake(setting: Setting, key: Array, genes: Array, count: ArrayLike) -> Array:
    """Frees about `count` tasks, moves one in the order, and may force that one onto another processor."""
    loosen_key, task_key, where_key, coin_key = jax.random.split(key, 4)
    old, order = plans.split(genes)
    force, shift = jax.random.uniform(coin_key, (2,), jnp.float32)
    task = pick(task_key, _weight(setting, old))
    pin = jnp.where(force < 0.5, setting.choices.draw_other(where_key, task, old[task]), FREE)
    processor = plans.split(loosen(setting, loosen_key, genes, count))[0].at[task].set(pin)
    if setting.cfg.objective in ("cost", "energy"):
        # A free task goes where it ends first, whatever that costs, so half of these moves free none.
        processor = jnp.where(force < 0.5, old.at[task].set(pin), processor)
        emptied = empty_machine(jax.random.fold_in(key, 1), setting.problem, setting.graph, old)
        processor = jnp.where(force > 1 - _CHANCE_TO_EMPTY, emptied, processor)

    turn = jnp.arange(len(order))
    position = jnp.zeros_like(turn).at[order].set(turn)
    parent, child = jnp.asarray(setting.problem.edges).T
    soonest = jnp.max(position[parent] + 1, where=(child == task) & (parent != task), initial=0)
    latest = jnp.min(position[child], where=(parent == task) & (child != task), initial=len(order))
    source = position[task]
    target = soonest + jnp.int32(shift * (jnp.minimum(latest, setting.graph.tasks) - soonest))
    before = turn - ((turn > target) & (turn <= source)) + ((turn >= source) & (turn < target))
    return plans.join(setting.graph, processor, order[jnp.where(turn == target, source, before)])
