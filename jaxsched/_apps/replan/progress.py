"""What a running plan has done so far."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxsched._model.arrays import fitted
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.resources import TOLERANCE, resources_of
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._model.topology import parents_first


class Past(NamedTuple):
    """An old plan at the moment `now`, over all `n` tasks of the new problem.

    Attributes:
        lost: `[m]`, the processors that are gone.
        processor: `[n]`, -1 for a task that the old plan has not.
        mode: `[n]`.
        start: `[n]`, true only for the tasks that stay; likewise `finish`.
        order: `[n]`, topological and close to the old plan's.
        stays: `[n]`, the tasks that have finished, or run and will.
        again: `[n]`, those that were running where they cannot go on.
    """

    now: float
    lost: np.ndarray
    processor: np.ndarray
    start: np.ndarray
    finish: np.ndarray
    order: np.ndarray
    stays: np.ndarray
    again: np.ndarray
    mode: np.ndarray


def past_of(problem: Problem, schedule: Schedule | Result, now: float, lost: Sequence[int]) -> Past:
    """Reads a schedule as the record of what happened before `now`. The problem has no padding."""
    gone = np.isin(np.arange(len(problem.machine)), lost)
    processor, start, finish, position = _columns(problem, schedule)
    mode = fitted(schedule_in(schedule).mode, start.shape, 0, np.int32)
    problem = in_modes(problem, mode)
    began = (processor >= 0) & (start < now)
    order = parents_first(problem.edges, np.lexsort((position, np.where(began, start, np.inf))))

    began &= ~_held_up(problem, processor, order, began, finish <= now)
    time = problem.times[np.arange(len(order)), processor]
    running = began & (finish > now)
    # Which cores a wide task holds is not known, so it is lost with any of its machine's.
    wounded = np.isin(problem.machine[processor], problem.machine[gone])
    again = running & (np.where(problem.cores > 1, wounded, gone[processor]) | np.isinf(time))
    again |= running & (problem.holds is not None and problem.holds[:, problem.machine[gone]].any(axis=1))
    finish = np.where(running & ~again, np.maximum(finish, start + time), finish)
    return Past(now, gone, processor, start, finish, order, began & ~again, again, mode)


def _columns(problem: Problem, given: Schedule | Result) -> tuple[np.ndarray, ...]:
    """`[n]` processors, starts, finishes and places in the order. New tasks come last."""
    schedule = schedule_in(given)
    (n, m), labels = problem.times.shape, labels_of(problem)
    processor, order = np.asarray(schedule.processor), np.asarray(schedule.order)
    start, finish = (np.asarray(times, np.float64) for times in (schedule.start, schedule.finish))
    if processor.ndim != 1 or not processor.shape == start.shape == finish.shape == order.shape:
        raise InputError("this is not one schedule: its processors, times and order must be of one length")
    if processor.dtype.kind not in "iu" or not np.array_equal(np.sort(order), np.arange(len(order))):
        raise InputError("a schedule's processors must be indices, and its order must hold each task once")
    if (processor[n:] >= 0).any():
        raise InputError(
            f"the schedule has more tasks than the problem's {n}; finished tasks must stay in it"
        )
    for task in np.flatnonzero(processor >= m)[:1]:
        raise InputError(
            f"{labels.task(task)} is on processor {processor[task]}, but the problem has only {m}; "
            "a lost processor must stay in it"
        )
    for task in np.flatnonzero((processor >= 0) & ~(start <= finish))[:1]:
        raise InputError(f"{labels.task(task)} starts at {start[task]:g}, but ends at {finish[task]:g}")

    def filled(values: np.ndarray, fill: float) -> np.ndarray:
        return np.append(np.where(processor >= 0, values, fill)[:n], np.full(max(n - len(values), 0), fill))

    columns = filled(processor.astype(int), -1), filled(start, np.inf), filled(finish, np.inf)
    for task in np.flatnonzero(np.isfinite(columns[1]) != np.isfinite(columns[2]))[:1]:
        raise InputError(f"{labels.task(task)} has no finite start and finish; for one that runs, guess")
    return *columns, filled(np.argsort(order), np.inf)


def _held_up(
    problem: Problem, processor: np.ndarray, order: np.ndarray, began: np.ndarray, ended: np.ndarray
) -> np.ndarray:
    """`[n]`, tasks that are given as begun, though a parent has not ended, or what they need is still held.

    That is what a plan looks like in which only the finish of an overrunning task was corrected.
    """
    labels, (parent, child) = labels_of(problem), problem.edges.T
    for edge in np.flatnonzero(began[child] & (processor[parent] < 0))[:1]:
        raise InputError(
            f"{labels.task(child[edge])} has started, but its parent, {labels.task(parent[edge])}, "
            "is not in the schedule"
        )
    parents, offsets = parent[problem._topology.edge_index[0]], problem._topology.offsets[0]
    held, done, busy = np.zeros_like(began), began & ended, set()
    resources = list(resources_of(problem)) if problem._sites or problem._rules else []
    left = [one.capacity * (1 + TOLERANCE) for one in resources]
    for task in order[began[order]].tolist():
        takes = problem.times[task, processor[task]] > 0
        holders = [one.holder(problem.machine[processor[task]]) for one in resources]
        short = any(one.need[task] > free[at] for one, free, at in zip(resources, left, holders, strict=True))
        queued = takes and (short or (processor[task] in busy and problem.cores[task] > 0))
        if queued or not done[parents[offsets[task] : offsets[task + 1]]].all():
            held[task], done[task] = True, False
        elif not ended[task]:
            busy |= {processor[task]} if problem.cores[task] else set()
            for one, free, at in zip(resources, left, holders, strict=True):
                free[at] -= one.need[task]
    if count := held.sum():
        others = f" and {count - 1} more" if count > 1 else ""
        warnings.warn(
            f"{labels.task(order[held[order]][0])}{others} cannot have started, since a parent or the "
            "task before on the processor or with its resources has not ended, and will be planned again",
            stacklevel=6,
        )
    return held
