"""Gives a plan its exact times, in float64 on the host."""

import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule


def replay(problem: Problem, processor: AnyArray, order: AnyArray) -> Schedule:
    """Starts each task as soon as it may, keeping its `[n]` processor and its place in the `[n]` order.

    The problem has no padding; the plan may. The makespan is `inf` if the plan is infeasible.
    """
    tasks = len(problem.times)
    processor, order = (np.array(values, np.int32)[:tasks] for values in (processor, order))
    cell = np.arange(tasks), processor
    time = problem.times[cell]
    release = problem.release if problem.release.ndim == 1 else problem.release[cell]

    inward = problem._topology.edge_index[0]
    parent, delay = problem.edges[inward, 0], edge_delays(problem, processor, inward)

    start, finish = np.maximum(release, problem.available[processor]).tolist(), [0.0] * tasks
    free = [0.0] * len(problem.available)
    offsets, parents, delays = problem._topology.offsets[0].tolist(), parent.tolist(), delay.tolist()
    for task, where, takes in zip(
        order.tolist(), processor[order].tolist(), time[order].tolist(), strict=True
    ):
        ready = max(start[task], free[where]) if takes else start[task]
        for arc in range(offsets[task], offsets[task + 1]):
            ready = max(ready, finish[parents[arc]] + delays[arc])
        start[task], finish[task] = ready, ready + takes
        if takes:
            free[where] = finish[task]
    return Schedule(processor, np.array(start), np.array(finish), order, np.float64(max(finish)))


def edge_delays(problem: Problem, processor: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The delays of the edges with these indices, under an `[n]` assignment."""
    link = tuple(processor[problem.edges[edges]].T)
    with np.errstate(all="ignore"):
        delay = problem.latency[link] + problem.data[edges] / problem.bandwidth[link]
    return np.where(link[0] == link[1], 0, np.where(problem.bandwidth[link] == 0, np.inf, delay))
