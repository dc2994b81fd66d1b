"""The 2013 algorithm for one CPU core, compiled by Numba: the baseline of speedup_c.

It is written for speed, as the paper asks of its baseline, and for the paper's problems alone: tasks
numbered in topological order, and equal links.
"""

from typing import NamedTuple

import numba
import numpy as np

import jaxsched as js
from jaxsched._evolve.genetic.paper import TOURNAMENT_SIZE


class _Graph(NamedTuple):
    """`[n, m]` times, and `[e]` edges by child: task `t` has those from `first[t]` to `first[t + 1]`."""

    times: np.ndarray
    first: np.ndarray
    parent: np.ndarray
    delay: np.ndarray


class _Scratch(NamedTuple):
    """`[n]` ranks, order and finish times, and `[m]` last finishes, of the latest evaluation."""

    rank: np.ndarray
    order: np.ndarray
    finish: np.ndarray
    free: np.ndarray


def evolve(
    problem: js.Problem,
    population: int,
    generations: int = 100,
    mutation_rate: float = 0.1,
    sampling_rate: float = 0.1,
    seed: int = 0,
) -> js.Schedule:
    """The best schedule found."""
    n, m = problem.times.shape
    by_child = np.argsort(problem.edges[:, 1], kind="stable")
    parent, child = problem.edges[by_child].T
    graph = _Graph(problem.times, child.searchsorted(np.arange(n + 1)), parent.copy(), problem.data[by_child])
    scratch = _Scratch(np.zeros(n), np.zeros(n, np.int32), np.zeros(n), np.zeros(m))
    sample = round(population * sampling_rate)
    processor = _evolve(graph, scratch, population, generations, mutation_rate, sample, seed)
    makespan = _evaluate(graph, scratch, processor)
    start = scratch.finish - problem.times[np.arange(n), processor]
    return js.Schedule(processor, start, scratch.finish, scratch.order, makespan)


@numba.njit
def _evolve(graph, scratch, size, generations, mutation_rate, sample, seed):
    np.random.seed(seed)
    n, m = graph.times.shape
    # The parents are the first half, and the children the second.
    genes = np.random.randint(0, m, (2 * size, n)).astype(np.int32)
    fitness = np.full(2 * size, np.inf)
    for individual in range(size):
        fitness[individual] = _evaluate(graph, scratch, genes[individual])
    for _ in range(generations):
        for child in range(size, 2 * size):
            mother, father, cut = _tournament(fitness, size), _tournament(fitness, size), 1 + _below(n - 1)
            for task in range(n):
                # One draw decides both whether the gene mutates, and into what.
                draw = np.random.random()
                inherited = genes[mother if task < cut else father, task]
                genes[child, task] = int(draw / mutation_rate * m) if draw < mutation_rate else inherited
            fitness[child] = _evaluate(graph, scratch, genes[child])
            if child < size + sample:
                fitness[child] = _vns(graph, scratch, genes[child], fitness[child])
        kept = np.argsort(fitness, kind="mergesort")[:size]
        genes[:size], fitness[:size] = genes[kept], fitness[kept]
    return genes[fitness[:size].argmin()]


@numba.njit(inline="always")
def _below(count):
    return int(np.random.random() * count)


@numba.njit(inline="always")
def _tournament(fitness, size):
    winner = _below(size)
    for _ in range(TOURNAMENT_SIZE - 1):
        rival = _below(size)
        winner = rival if fitness[rival] < fitness[winner] else winner
    return winner


@numba.njit
def _evaluate(graph, scratch, processor):
    """Equations 1 to 4: the makespan, with tasks appended by falling upward rank."""
    times, first, parent, delay = graph
    rank, order, finish, free = scratch
    n = len(processor)
    rank[:] = 0
    for task in range(n - 1, -1, -1):
        rank[task] += times[task, processor[task]]
        for edge in range(first[task], first[task + 1]):
            source = parent[edge]
            rank[source] = max(
                rank[source], rank[task] + delay[edge] * (processor[source] != processor[task])
            )
    # An insertion sort, since ranks already fall with the task number, nearly.
    for task in range(n):
        place = task
        while place and rank[order[place - 1]] < rank[task]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = task
    free[:] = 0
    for task in order:
        own = processor[task]
        start = free[own]
        for edge in range(first[task], first[task + 1]):
            start = max(start, finish[parent[edge]] + delay[edge] * (processor[parent[edge]] != own))
        finish[task] = free[own] = start + times[task, own]
    return free.max()


@numba.njit
def _vns(graph, scratch, processor, makespan):
    """Algorithm 1, in place. Shaking and the local search are one move each."""
    last_finish, trial, k = scratch.free.copy(), processor.copy(), 0
    while k < 2:
        trial[:] = processor
        for _ in range(2):
            if k == 0:
                _relieve(graph, trial)
            else:
                _gather(graph, trial, last_finish)
        shorter = _evaluate(graph, scratch, trial)
        k += 1
        if shorter < makespan:
            processor[:], last_finish[:], makespan, k = trial, scratch.free, shorter, 0
    return makespan


@numba.njit
def _loads(graph, processor):
    load = np.zeros(graph.times.shape[1])
    for task, own in enumerate(processor):
        load[own] += graph.times[task, own]
    return load


@numba.njit
def _relieve(graph, processor):
    """Equation 5: a random task of the busiest processor goes to another."""
    m, busiest = graph.times.shape[1], _loads(graph, processor).argmax()
    tasks = np.flatnonzero(processor == busiest)
    processor[tasks[_below(len(tasks))]] = (busiest + 1 + _below(m - 1)) % m


@numba.njit
def _gather(graph, processor, last_finish):
    """Equation 6: the processor that waits longest takes a random remote parent of its tasks."""
    waiting = (last_finish - _loads(graph, processor)).argmax()
    feeds = np.zeros(len(processor), np.bool_)
    for task in np.flatnonzero(processor == waiting):
        for edge in range(graph.first[task], graph.first[task + 1]):
            feeds[graph.parent[edge]] = processor[graph.parent[edge]] != waiting
    tasks = np.flatnonzero(feeds)
    if len(tasks):
        processor[tasks[_below(len(tasks))]] = waiting
