"""Plans for no longer than the plan is likely to save, since the run waits for it."""

import contextlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsched._bounds.makespan import lower_bound
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._model.check import check
from jaxsched._model.errors import ImpossibleError, InvalidScheduleError, NoScheduleError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.solve import solve
from jaxsched._timing.handover import Waits
from jaxsched._timing.replay import longest_paths

# Planning gets the lesser of these shares: of the makespan, and of its distance from the lower bound.
_OF_MAKESPAN, _OF_GAP = 0.02, 0.25
_LEAST_SECONDS, _MOST_SECONDS = 0.05, 60.0
_LEAST_GAIN = 0.05


def worth_planning(problem: Problem) -> bool:
    """Not if any scheduler that leaves no thread idle ends near the optimum, by Graham's bound."""
    if problem._sites or np.isinf(problem.times).any():
        return True
    times = np.column_stack([problem.times.min(axis=1), problem.times.max(axis=1)])
    parent, child = problem.edges.T
    edges = Waits(parent, child, 0 * problem.data, np.ones(len(problem.edges), bool))
    quickest, slowest = (longest_paths(edges, problem._topology.order, times, 0 * times) + times).max(axis=0)
    with np.errstate(divide="ignore"):
        load = 1 / (1 / problem.times.sum(axis=0)).sum()
    return bool(load + slowest > (1 + _LEAST_GAIN) * max(quickest, load))


def planned(
    problem: Problem, seconds: float | None = None, room: Mapping[str, Any] | None = None
) -> tuple[Problem, Schedule]:
    """The problem and a checked schedule. By default the search takes what is likely to pay.

    `room` has `keeps` and `storage`. If the fastest plan would break them, they join the problem.
    """
    best = heft_on_host(problem)
    if seconds is None:
        gap = best.makespan - lower_bound(problem)
        seconds = min(_OF_MAKESPAN * best.makespan, _OF_GAP * gap, _MOST_SECONDS)
    if seconds > 0:
        best = _searched(problem, seconds)
    check(problem, best)
    if not room or room["keeps"].sum() <= room["storage"].min():
        return problem, best
    try:
        limited = problem.replace(**room)
        with contextlib.suppress(InvalidScheduleError):
            check(limited, best)
            return limited, best
        return limited, _searched(limited, max(seconds, _LEAST_SECONDS))
    except (ImpossibleError, NoScheduleError):
        warnings.warn(
            "no plan was found that fits the workers' memory, so expect them to spill", stacklevel=2
        )
        return problem, best


def _searched(problem: Problem, seconds: float) -> Schedule:
    solution = solve(problem, seconds, exact=False)
    if solution.interrupted:
        # Ctrl-C is meant for the whole computation.
        raise KeyboardInterrupt
    return solution.schedule
