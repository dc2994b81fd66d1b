"""Random shops and projects from a JAX key, so that a training loop can draw them inside its program."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._generators.random_graph import random_graph
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.size_limits import check_size

# Taillard's shops have times from 1 to 99, and PSPLIB's projects times and needs from 1 to 10.
_LONGEST_OPERATION, _MOST = 99, 10


@standard_promotion
def random_shop(key: Array, jobs: int, machines: int, *, choices: int = 1, flow: bool = False) -> Problem:
    """A job shop like Taillard's, under `jit` and `vmap` too. Task `j * machines + i` is step `i` of job `j`.

    Args:
        choices: how many machines can do each operation, each in a time of its own.
        flow: whether all jobs take the machines in the same order.
    """
    require_whole(jobs=jobs, machines=machines, choices=choices)
    if choices > machines:
        raise InputError(f"choices is {choices}, but there are only {machines} machines")
    check_size(tasks := int(jobs) * int(machines), int(machines))
    route_key, choice_key, time_key = jax.random.split(key, 3)
    steps = jnp.tile(jnp.arange(machines), (jobs, 1))
    route = steps if flow else jax.random.permutation(route_key, steps, axis=1, independent=True)
    liking = jax.random.uniform(choice_key, (tasks, machines)) + jax.nn.one_hot(route.ravel(), machines)
    times = jax.random.randint(time_key, liking.shape, 1, _LONGEST_OPERATION + 1).astype(float)
    edges = [(task - 1, task) for task in range(tasks) if task % machines]
    blank = Problem.create(np.ones((tasks, machines)), edges, job=np.arange(tasks) // machines)
    is_liked = jnp.argsort(jnp.argsort(-liking, axis=1), axis=1) < choices
    return dataclasses.replace(blank, times=jnp.where(is_liked, times, jnp.inf))


@standard_promotion
def random_project(
    key: Array, size: int, resources: int = 4, *, capacity: int = 20, parents: int = 3
) -> Problem:
    """A project like PSPLIB's, under `jit` and `vmap` too. It has pools "R1" and so on, and no machines.

    Args:
        capacity: of each pool, at least 10. Half the tasks need from 1 to 10 of it.
        parents: as in `random_graph`.
    """
    require_whole(size=size, resources=resources)
    require_whole(_MOST, capacity=capacity)
    graph_key, time_key, need_key, coin_key = jax.random.split(key, 4)
    graph, names = (
        random_graph(graph_key, size, 1, parents=parents, ccr=0.0),
        sorted(f"R{at + 1}" for at in range(resources)),
    )
    need = jax.random.randint(need_key, (size, resources), 1, _MOST + 1, jnp.int32)
    need = jnp.where(jax.random.bernoulli(coin_key, 0.5, need.shape), need, 0)
    # With needs of 1 the layout counts in whole units, and so holds for any that are drawn.
    blank = Problem.create(
        np.ones((size, 1)), cores=0, needs=dict.fromkeys(names, 1), pools=dict.fromkeys(names, capacity)
    )
    assert blank._sites
    return dataclasses.replace(
        blank,
        times=jax.random.randint(time_key, (size, 1), 1, _MOST + 1).astype(float),
        edges=graph.edges,
        data=graph.data,
        needs=dict(zip(names, need.T.astype(float), strict=True)),
        _topology=graph._topology,
        _sites=dataclasses.replace(blank._sites, need=need),
    )
