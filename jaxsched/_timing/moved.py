"""Which tasks a plan has moved since the old one. `_core/moved.h` counts the same."""

import bisect
import collections
from typing import Any

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.rules.layout import OldPlan
from jaxsched._model.schedule import Schedule


def moved_tasks(problem: Problem, old: OldPlan, plan: Schedule) -> tuple[np.ndarray, np.ndarray]:
    """`[n]` twice: those that have another machine or mode, and those that have another place on theirs.

    The second are the fewest without which no task starts after one that it used to precede.
    """
    machine, counts = problem.machine[plan.processor], old.processor >= 0
    elsewhere = counts & ((machine != problem.machine[old.processor]) | (plan.mode != old.mode))
    reordered, (start, finish) = counts & ~elsewhere & (old.finish > old.start), (old.start, old.finish)
    tasks = np.flatnonzero(reordered)
    # For each count of tasks that can stay: the least that their latest old start can be, and those tasks.
    stays: dict[int, tuple[list[float], list[Any]]] = collections.defaultdict(lambda: ([], [None]))
    for task in tasks[np.lexsort((start[tasks], plan.start[tasks]))].tolist():
        latest, chains = stays[machine[task]]
        first, last = bisect.bisect_right(latest, start[task]), bisect.bisect_left(latest, finish[task])
        chains[first + 1 : last + 2] = [(task, chain) for chain in chains[first : last + 1]]
        latest[first : last + 1] = [start[task], *latest[first:last]]
    for _, (*_, chain) in stays.values():
        while chain:
            task, chain = chain
            reordered[task] = False
    return elsewhere, reordered


def price_of_moves(problem: Problem, plan: Schedule) -> float:
    """What the rest of a run adds to its objective."""
    old = problem._begun and problem._begun.old
    return old.move_cost * np.count_nonzero(moved_tasks(problem, old, plan)) if old else 0.0
