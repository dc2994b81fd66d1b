"""The due times that the rest of a run can still be held to, when its bill is made small."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxsched._bounds.paths import soonest_finishes
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, Solution
from jaxsched._objectives.limits import TIME_ROUNDING

_SHARE_FOR_LATENESS = 0.5
# With this much time, a search returns the best of its starts.
_NO_TIME = 1e-9


def cheapest_in_time(
    search: Callable[..., Solution], problem: Problem, old: list[Schedule], **settings: Any
) -> Solution:
    """Searches for the least bill within the due times that can be kept.

    If the old plan misses one that may still be kept, a search for the least tardiness comes first. Of the
    two plans, the one with fewer late tasks says which due times are lost.

    Args:
        old: the old plan, if it is feasible.
    """
    if np.isinf(problem.due).all() or (old and not late(problem, old[0].finish).any()):
        return _from(search, problem, old, settings)
    soonest = soonest_finishes(problem)
    # A task that is late in any case must not take a processor from one that can be in time.
    hopeful = dataclasses.replace(problem, due=np.where(late(problem, soonest), np.inf, problem.due))
    if old and not late(hopeful, old[0].finish).any():
        return _from(search, _eased(problem, old), old, settings)

    seconds = settings["seconds"]
    part = {"objective": "tardiness", "seconds": seconds and _SHARE_FOR_LATENESS * seconds}
    prompt = search(hopeful, initial=old, **settings | part)
    plans = [*old, prompt.schedule]
    plans = plans[: np.argmin([late(problem, plan.finish).sum() for plan in plans]) + 1]
    if prompt.interrupted:
        settings["seconds"] = _NO_TIME
    elif seconds:
        settings["seconds"] = max(seconds - prompt.seconds, _NO_TIME)
    found = _from(search, _eased(problem, plans), plans, settings)
    return dataclasses.replace(
        found,
        evaluations=prompt.evaluations + found.evaluations,
        compile_seconds=prompt.compile_seconds + found.compile_seconds,
        interrupted=prompt.interrupted or found.interrupted,
    )


def _from(
    search: Callable[..., Solution], problem: Problem, plans: list[Schedule], settings: dict[str, Any]
) -> Solution:
    """Searches from these plans, of which the last is in time. It stands in if the search finds none."""
    try:
        return search(problem, initial=plans, **settings)
    except NoScheduleError:
        if not plans:
            raise
    # A one-pass method ignores its starts. Without due times it gives the bound and HEFT's makespan.
    free = dataclasses.replace(problem, due=np.full_like(problem.due, np.inf))
    return dataclasses.replace(
        search(free, **settings | {"seconds": _NO_TIME}), schedule=plans[-1], optimal=False
    )


def _eased(problem: Problem, plans: list[Schedule]) -> Problem:
    """The problem in which a task that is late in the last of these plans may end as late as in any."""
    latest = np.max([plan.finish for plan in plans], axis=0)
    return dataclasses.replace(problem, due=np.where(late(problem, plans[-1].finish), latest, problem.due))


def late(problem: Problem, finish: np.ndarray) -> np.ndarray:
    """`[n]`, whether each task ends after it is due."""
    return finish > problem.due * (1 + TIME_ROUNDING)
