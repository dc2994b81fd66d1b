"""Plans for no longer than the plan is likely to save. Compiling counts, since the run waits for it."""

import numpy as np

from jaxsched._backend.program_cache import signature_of
from jaxsched._bounds.makespan import lower_bound
from jaxsched._heuristics.on_host import HostHeft, upward_ranks
from jaxsched._model.by_site import by_site
from jaxsched._model.check import check
from jaxsched._model.padding import in_bucket
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.solve import solve

# Planning gets the lesser of these shares: of the makespan, and of its distance from the lower bound.
_OF_MAKESPAN, _OF_GAP = 0.02, 0.1
_MOST_SECONDS, _MOST_ON_HOST, _COMPILE_SECONDS = 60.0, 2.0, 25.0
_LEAST_GAIN = 0.05
_UNNOTICED_SECONDS = 0.2
# The shapes of the problems for which this process has compiled the search.
_COMPILED: set[object] = set()


def worth_planning(problem: Problem) -> bool:
    """Not if any scheduler that leaves no processor idle ends near the optimum, by Graham's bound."""
    times = np.where(np.isinf(problem.times), np.nan, problem.times)
    paths = [
        upward_ranks(problem, pick(times, axis=1), 0 * problem.data).max() for pick in (np.nanmin, np.nanmax)
    ]
    with np.errstate(divide="ignore"):
        load = (
            1 / (1 / np.nan_to_num(times, nan=np.inf).sum(axis=0)).sum() if np.isfinite(times).all() else None
        )
    if load is None or problem._sites:
        return True
    least = max(paths[0], load)
    affordable = 3 * _pass_seconds(problem) <= max(_OF_MAKESPAN * least, _UNNOTICED_SECONDS)
    return affordable and load + paths[1] > (1 + _LEAST_GAIN) * least


def planned(problem: Problem, seconds: float | None = None) -> Schedule:
    """A checked schedule of a problem without missing links. With `seconds`, `solve` searches for so long."""
    heft, shape = HostHeft(problem), signature_of(in_bucket(by_site(problem), 0.0))
    best = heft.schedule()
    if seconds is None:
        allowed = min(_OF_MAKESPAN * best.makespan, _OF_GAP * (best.makespan - lower_bound(problem)))
        seconds = min(allowed - _COMPILE_SECONDS * (shape not in _COMPILED), _MOST_SECONDS)
        if seconds < _UNNOTICED_SECONDS:
            best = _climbed(heft, best, int(min(allowed, _MOST_ON_HOST) / _pass_seconds(problem)))
            check(problem, best)
            return best
    solution = solve(problem, seconds, initial=best)
    _COMPILED.update([shape] if len(solution.history) else [])
    return solution.schedule


def _pass_seconds(problem: Problem) -> float:
    """About the time of one pass of `HostHeft`. A guess and not a clock, so that the plan is reproducible."""
    tasks, choices = by_site(problem).times.shape
    return tasks * (4e-5 + choices * (2e-5 if problem._sites else 3e-6) + 1e-8 * tasks)


def _climbed(heft: HostHeft, best: Schedule, passes: int) -> Schedule:
    """Hill climbing on the times from which HEFT takes its ranks."""
    rng, stretch = np.random.default_rng(0), np.ones(len(best.order))
    for _ in range(passes):
        changed = rng.random(len(stretch)) < rng.uniform(0, 0.3)
        tried = np.where(changed, rng.lognormal(0, 0.7, len(stretch)), stretch)
        if (schedule := heft.schedule(tried)).makespan <= best.makespan:
            best, stretch = schedule, tried
    return best
