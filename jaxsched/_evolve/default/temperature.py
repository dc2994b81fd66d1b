"""The default algorithm's temperature, in the unit of the objective."""

import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.data import SearchData
from jaxsched._evolve.operators import cooled
from jaxsched._objectives.ranking import INFEASIBLE

_FIRST_SHARE_OF_ROOM, _LAST_SHARE_OF_ROOM = 0.3, 0.07


def typical_task(search: SearchData, progress: Array) -> Array:
    """The scale of a move's effect on a path: the mean task, and a share of the mean transfer."""
    # Where HEFT is within a task of the bound, as on many recorded workflows, only finer moves can gain.
    finest = search.room * cooled(_FIRST_SHARE_OF_ROOM, _LAST_SHARE_OF_ROOM, progress)
    return jnp.maximum(jnp.minimum(search.typical_time + 0.3 * search.typical_delay, finest), 1e-30)


def temperature_at(search: SearchData, fitness: Array, progress: Array) -> Array:
    """The temperature for changes to an individual of this fitness."""
    cfg, graph = search.cfg, search.graph
    heat = cooled(cfg.temperature, cfg.final_temperature, progress)
    if not search.objective.is_makespan:
        return jnp.where(fitness < INFEASIBLE, heat * jnp.abs(fitness) / graph.tasks, 0)
    # Where processors stand idle, transfers decide, and those need more heat than packing does.
    idle = jnp.clip(1 - search.least_load / jnp.maximum(fitness, 1e-30), 0, 1)
    return heat * typical_task(search, progress) * jnp.sqrt(2 * idle + 1 / graph.processors)
