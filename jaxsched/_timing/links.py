"""How long data takes from one processor to another, in NumPy or traced."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxsched._backend.scalars import product
from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.ports import bandwidth_of
from jaxsched._model.problem import Problem


def link_delay(latency: AnyArray, bandwidth: AnyArray, data: AnyArray, local: AnyArray = False) -> AnyArray:
    """0 where `local`, `inf` without bandwidth, and with a finite gradient everywhere. All broadcast."""
    xp = namespace(latency, bandwidth, data, local)
    sent = (bandwidth > 0) & xp.logical_not(local)
    with np.errstate(over="ignore"):
        delay = latency + data / xp.where(sent, bandwidth, 1.0)
    return xp.where(sent, delay, xp.where(local, 0.0, np.inf))


def delay(problem: Problem, sender: AnyArray, receiver: AnyArray, data: AnyArray) -> AnyArray:
    """The delay of `data` between processors. All three broadcast."""
    xp = namespace(problem, sender, receiver)
    latency, bandwidth = (
        xp.asarray(x, float)[sender, receiver] for x in (problem.latency, bandwidth_of(problem))
    )
    return link_delay(latency, bandwidth, xp.asarray(data, float), sender == receiver)


def edge_delays(problem: Problem, processor: AnyArray) -> AnyArray:
    """`[e]`, under an `[n]` assignment. A padded edge joins task 0 to itself, and so is local."""
    sender, receiver = namespace(problem, processor).asarray(processor)[problem.edges].T
    return delay(problem, sender, receiver, problem.data)


def link_table(problem: Problem, dtype: DTypeLike = float) -> tuple[Array, Array, Array]:
    """`[m, m]` latencies and times per unit of data, and whether the link is missing, where both are 0."""
    latency, bandwidth = (jnp.asarray(x, dtype) for x in (problem.latency, bandwidth_of(problem)))
    real = jnp.arange(len(latency)) < problem._topology.processors
    remote = ~jnp.eye(len(latency), dtype=bool) & real[:, None] & real[None]
    sent = remote & (bandwidth > 0)
    return jnp.where(sent, latency, 0), jnp.where(sent, 1 / jnp.where(sent, bandwidth, 1), 0), remote & ~sent


def table_delay(link: Array, data: ArrayLike) -> Array:
    """The delay of `data` on `[..., 2]` pairs from `link_table`, rounded as the kernels round it."""
    return link[..., 0] + product(data, link[..., 1])
