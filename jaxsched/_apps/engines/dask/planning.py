"""Plans for no longer than the plan is likely to save. Compiling counts, since the run waits for it."""

import numpy as np

from jaxsched._apps.engines.dask.annealing import annealed
from jaxsched._apps.engines.dask.workers import Workers
from jaxsched._bounds.makespan import lower_bound
from jaxsched._heuristics.on_host import heft_on_host, host_seconds, upward_ranks
from jaxsched._model.by_site import by_site
from jaxsched._model.check import check
from jaxsched._model.padding import in_bucket
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import signature_of
from jaxsched._solve.solve import solve

# Planning gets the lesser of these shares: of the makespan, and of its distance from the lower bound.
_OF_MAKESPAN, _OF_GAP = 0.02, 0.25
_MOST_SECONDS, _MOST_ON_HOST, _COMPILE_SECONDS = 60.0, 2.0, 25.0
_LEAST_GAIN = 0.05
_UNNOTICED_SECONDS = 0.2
# The shapes of the problems for which this process has compiled the search.
_COMPILED: set[object] = set()


def worth_planning(problem: Problem) -> bool:
    """Not if any scheduler that leaves no thread idle ends near the optimum, by Graham's bound."""
    if problem._sites or np.isinf(problem.times).any():
        return True
    quickest, slowest = (
        upward_ranks(problem, times, 0 * problem.data).max()
        for times in (problem.times.min(axis=1), problem.times.max(axis=1))
    )
    with np.errstate(divide="ignore"):
        load = 1 / (1 / problem.times.sum(axis=0)).sum()
    least = max(quickest, load)
    affordable = 2 * host_seconds(problem) <= max(_OF_MAKESPAN * least, _UNNOTICED_SECONDS)
    return affordable and load + slowest > (1 + _LEAST_GAIN) * least


def planned(problem: Problem, seconds: float | None = None) -> Schedule:
    """A checked schedule, as the workers would run it. With `seconds`, `solve` searches for so long."""
    workers = Workers(problem)
    first = workers.following(heft_on_host(problem))
    allowed = min(_OF_MAKESPAN * first.makespan, _OF_GAP * (first.makespan - lower_bound(problem)))
    best = _searched(problem, workers, first, seconds, min(allowed, _MOST_SECONDS))
    check(problem, best)
    return best


def _searched(
    problem: Problem, workers: Workers, first: Schedule, asked: float | None, allowed: float
) -> Schedule:
    """Improves on `first`, in the seconds that the user has asked for, or else in those allowed."""
    shape, best = signature_of(in_bucket(by_site(problem), 0.0)), first
    seconds = asked or allowed - _MOST_ON_HOST - _COMPILE_SECONDS * (shape not in _COMPILED)
    if seconds > 0:
        solution = solve(problem, seconds, initial=first)
        _COMPILED.update([shape] if len(solution.history) else [])
        best = min(first, workers.following(solution.schedule), key=lambda plan: plan.makespan)
    return annealed(problem, workers, best, min(allowed, _MOST_ON_HOST))
