"""List schedules from the fastest to the cheapest, from which a search for a front starts."""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._heuristics.cost_aware import cost_weighted
from jaxsched._model.arrays import AnyArray
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import COST, ENERGY, Objective

BASELINES = 11
_COUNT = 48


def list_schedules(key: Array, problem: Problem, objectives: Sequence[Objective]) -> Schedule:
    """A stack. The first `BASELINES` weigh cost by 0, 0.1 ... 1; the others use fewer machines."""
    number = np.arange(_COUNT)
    is_baseline = number < BASELINES
    weight = np.where(is_baseline, number / (BASELINES - 1), np.where(number % 3, 0, number / _COUNT))
    minds_energy = ~is_baseline & (ENERGY in objectives) & ((number // 2 % 2 == 0) | (COST not in objectives))
    # From one machine to all, evenly on a logarithmic scale.
    breadth = np.where(is_baseline, 1, np.maximum(number - BASELINES - 3, 0) / (_COUNT - BASELINES - 4))

    def schedule(
        key: Array, weight: AnyArray, minds_energy: AnyArray, breadth: AnyArray, thrifty: AnyArray
    ) -> Schedule:
        priced = jax.tree.map(
            lambda power, money: money if power is money else jnp.where(minds_energy, power, money),
            ENERGY.rates(problem),  # type: ignore[misc]
            problem,
        )
        allowed = _best_machines(key, priced, breadth, thrifty)[None] & jnp.isfinite(problem.times)
        times = jnp.where(allowed | ~allowed.any(axis=1, keepdims=True), problem.times, jnp.inf)
        return cost_weighted(dataclasses.replace(priced, times=times), weight)

    return jax.vmap(schedule)(jax.random.split(key, _COUNT), weight, minds_energy, breadth, number % 2)


def _best_machines(key: Array, problem: Problem, breadth: Array, thrifty: Array) -> Array:
    """`[m]` flags for the cores of the fastest machines, or of those on which work costs least."""
    machine, machines = jnp.asarray(problem.machine), len(problem.rent)
    real = jnp.arange(len(machine)) < problem._topology.processors
    cores = jnp.zeros(machines).at[machine].add(real)
    time = jnp.mean(problem.times, axis=0, where=jnp.isfinite(problem.times))
    rate = problem.price + (problem.rent / cores)[machine]
    burden = jnp.where(thrifty, time * (rate + 1e-30), time)
    burden = jax.ops.segment_min(jnp.where(real & ~jnp.isnan(burden), burden, jnp.inf), machine, machines)
    noise = 1 + breadth * jax.random.uniform(key, (machines,)) / 2
    rank = jnp.argsort(jnp.argsort(burden * noise))
    return (breadth >= 1) | (rank[machine] < jnp.round((cores > 0).sum() ** breadth))
