"""`replan`: a new plan for the rest of a run."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from jaxsched._apps.replan.by_rules import WholeRun
from jaxsched._apps.replan.due import cheapest_in_time, late
from jaxsched._apps.replan.progress import Past, past_of
from jaxsched._apps.replan.remaining import Remainder
from jaxsched._model.check import as_moment, check
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.limits import TIME_ROUNDING
from jaxsched._objectives.objective import OBJECTIVES, objective_of
from jaxsched._solve.solve import solve

_DEFAULT_SECONDS = 1.0


@standard_promotion
def replan(
    problem: Problem,
    schedule: Schedule | Result,
    now: float,
    lost: Iterable[int] = (),
    seconds: float | None = None,
    *,
    seed: int = 0,
    generations: int | None = None,
    method: str = "auto",
    objective: str = "makespan",
) -> Solution:
    """Plans anew the tasks that have not started, and returns the whole schedule, checked from `now` on.

    Finished tasks keep their times, and their outputs survive. A running task keeps its processor and
    start, and ends as `schedule` or the problem says, whichever is later. The result is never worse than
    the old plan, where that is still feasible.

    Args:
        problem: as it is now. Indices are stable: new tasks and processors are appended.
        schedule: what really happened before `now`, and the old plan after it.
        lost: all processors that are gone. What was running on them runs again.
        seconds: the time allowed; 1 if `generations` is not given either. The rest is as in `solve`.
        objective: "makespan", "tardiness", "cost" or "energy". The last two keep the due times that can
            still be kept, even at a higher bill than the old plan's.

    Raises:
        NoScheduleError: if no feasible schedule was found. It says whether one is impossible.
    """
    settings = {"seconds": seconds, "seed": seed, "generations": generations, "method": method}
    return replanned(solve, problem, schedule, now, lost, objective, **settings).solution


class Replanned(NamedTuple):
    """The new plan, the past, and the old plan with its new times, or `None` if it cannot go on."""

    solution: Solution
    past: Past
    old_plan: Schedule | None


def replanned(
    search: Callable[..., Solution],
    problem: Problem,
    schedule: Schedule | Result,
    now: float,
    lost: Iterable[int],
    objective: str,
    **settings: Any,
) -> Replanned:
    """`replan`, with a `search` that takes the arguments of `solve`."""
    began, problem, now = time.time(), single(problem), as_moment(now)
    # A repair is wanted at once, and a proof of it is worth little.
    settings["exact"] = False
    require_support("replan", problem)
    if objective not in tuple(OBJECTIVES):
        raise InputError(f"objective must be one of {', '.join(OBJECTIVES)}, but is {objective!r}")
    goal = objective_of(objective)
    if settings["seconds"] is None and settings["generations"] is None:
        settings["seconds"] = _DEFAULT_SECONDS
    past = past_of(problem, schedule, now, lost)
    # A job's end counts its tasks of the past too.
    rest = (WholeRun if problem._rules or (problem.job is not None and not problem._ports) else Remainder)(
        problem, past
    )
    feasible = [rest.first_plan] if np.isfinite(rest.first_plan.makespan) else []
    if goal.is_priced:
        found = cheapest_in_time(search, rest.problem, feasible, objective=objective, **settings)
    else:
        found = search(rest.problem, initial=feasible, objective=objective, **settings)

    # The old plan comes first, so that nothing moves without a gain.
    if problem.deadline is not None:
        limit = rest.problem.deadline
        feasible = [plan for plan in feasible if limit is None or (plan.finish <= limit).all()]
    plans = [rest.joined(plan) for plan in (*feasible, found.schedule)]
    values = [float(goal.value(problem, plan)) for plan in plans]
    misses = [late(problem, plan.finish).sum() * goal.is_priced for plan in plans]
    chosen = np.lexsort((values, misses))[0]
    best, value = plans[chosen], values[chosen]
    check(problem, best, now)

    floor = float(past.finish[past.stays].max(initial=0))

    def whole(makespan: Any) -> Any:
        return np.maximum(makespan, floor) if len(rest.tasks) else np.full_like(makespan, floor)

    if goal.is_makespan:
        history, optimal = whole(found.history), found.optimal or value <= floor
    else:
        history = found.history - found.objective + value
        # A bill for the rest does not count what its leases share with the past.
        optimal = not len(rest.tasks) or (found.optimal and not goal.is_priced)
    if problem._ports:
        # Transfers of the past may have held up the plan for the rest.
        history = np.maximum(history, value)
        optimal = optimal and best.makespan <= whole(found.makespan) * (1 + TIME_ROUNDING)
    solution = dataclasses.replace(
        found,
        schedule=best,
        objective=value,
        history=history,
        lower_bound=float(whole(found.lower_bound)),
        objective_bound=value if optimal else float(whole(found.lower_bound)) if goal.is_makespan else 0.0,
        optimal=bool(optimal),
        heft_makespan=float(whole(found.heft_makespan)),
        seconds=time.time() - began - found.compile_seconds,
    )
    return Replanned(solution, past, plans[0] if rest.unchanged else None)
