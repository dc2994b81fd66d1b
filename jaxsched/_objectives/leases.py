"""Rents machines as late as a plan allows, in float64 on the host."""

import dataclasses

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._timing.replay import edge_delays, replay


def rented_late(problem: Problem, schedule: Schedule, due: np.ndarray) -> Schedule:
    """The schedule with each machine's first tasks put off, as far as that saves rent.

    Processors and order stay. No lease ends later, and no task is put off past its `[n]` due time.
    """
    _, closes = money.leases(problem, schedule)
    time = problem.times[np.arange(len(due)), schedule.processor]
    machine = problem.machine[schedule.processor]
    rented = (problem.rent[machine] > 0) & (time > 0)
    bound = np.maximum(np.minimum(due, np.where(rented, closes[machine], np.inf)), schedule.finish)
    opens = closes.copy()
    np.minimum.at(opens, machine[rented], _latest_starts(problem, schedule, time, bound)[rented])

    # The rest of a billing period is paid for anyway, so the machine may as well start that much sooner.
    paid = money.billed_time(problem, opens, closes, money.rounding_of(problem, schedule))
    opens = np.where(problem.rent > 0, np.minimum(closes - paid, opens), 0)
    available = np.maximum(problem.available, opens[problem.machine])
    release = np.broadcast_to(problem.release.reshape(len(due), -1), problem.times.shape)
    own = release[np.arange(len(due)), schedule.processor]
    later = np.where(rented, np.maximum(own, available[schedule.processor]), own)
    return replay(dataclasses.replace(problem, release=later), schedule.processor, schedule.order)


def _latest_starts(problem: Problem, schedule: Schedule, time: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """`[n]`, the mirror image of `replay`: each task as late as it may, but finished by its `bound`."""
    outward = problem._topology.edge_index[1]
    offsets, children = problem._topology.offsets[1].tolist(), problem.edges[outward, 1].tolist()
    delays = edge_delays(problem, schedule.processor, outward).tolist()
    start, following = bound.tolist(), [np.inf] * len(problem.available)
    order = schedule.order[::-1]
    for task, where, takes in zip(
        order.tolist(), schedule.processor[order].tolist(), time[order].tolist(), strict=True
    ):
        finish = min(start[task], following[where]) if takes else start[task]
        for arc in range(offsets[task], offsets[task + 1]):
            finish = min(finish, start[children[arc]] - delays[arc])
        start[task] = finish - takes
        if takes:
            following[where] = start[task]
    return np.array(start)
