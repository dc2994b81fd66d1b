"""How a plan holds up when durations vary, and what its makespan then hangs on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._gradients.network import network_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule

# Replays run in batches of about this many tasks and edges in all, which bounds the memory.
_AT_ONCE = 2**22


class Samples(NamedTuple):
    """Replays of one plan with drawn durations.

    Attributes:
        makespans: `[count]`.
        critical: `[n]`, the share of the replays in which each task is on the critical path.
        task_time: `[n]`, the mean time that the critical path spends in each task.
        edge_time: `[e]`, and on each edge.
    """

    makespans: np.ndarray
    critical: np.ndarray
    task_time: np.ndarray
    edge_time: np.ndarray


def sigma_of(variation: float) -> float:
    """The standard deviation of the logarithm of a log-normal factor, given the factor's own."""
    return float(np.sqrt(np.log1p(variation**2)))


def sampled_replays(problem: Problem, schedule: Schedule, variation: float, count: int, seed: int) -> Samples:
    """Replays a feasible plan in float64, each duration times its own log-normal factor of mean 1.

    Args:
        variation: the factors' standard deviation.
    """
    random, sigma = np.random.default_rng(seed), sigma_of(variation)
    tasks, edges = len(problem.times), len(problem.edges)
    batches = min(-(-count * (tasks + edges) // _AT_ONCE), count)
    size = -(-count // batches)
    makespans, sums = [], [np.zeros(tasks), np.zeros(tasks), np.zeros(edges)]
    with jax.enable_x64(True):
        for done in range(0, count, size):
            factors = random.lognormal(-(sigma**2) / 2, sigma, (size, tasks))
            batch = _replays(problem, schedule.processor, schedule.order, factors)
            ends, *parts = (np.asarray(values)[: count - done] for values in batch)
            makespans.append(ends)
            sums = [total + part.sum(axis=0) for total, part in zip(sums, parts, strict=True)]
    return Samples(np.concatenate(makespans), *(total / count for total in sums))


@jax.jit
def _replays(problem: Problem, processor: Array, order: Array, factors: Array) -> tuple[Array, ...]:
    network = network_of(problem, processor, order)

    def end(time: Array, delay: Array) -> Array:
        return network._replace(time=time, delay=delay).run(jnp.zeros(()))[2]

    def one(time: Array) -> tuple[Array, ...]:
        makespan, (on_task, on_edge) = jax.value_and_grad(end, (0, 1))(time, network.delay)
        return makespan, on_task, on_task * time, (on_edge * network.delay)[: len(problem.data)]

    return jax.vmap(one)(factors * network.time[None])
