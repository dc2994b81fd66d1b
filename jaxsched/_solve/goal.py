"""A request's objective and limits as the core's `Goal`."""

import dataclasses
import math
import statistics

import numpy as np

from jaxsched._core.tables import Arrays, Tables
from jaxsched._objectives import completion
from jaxsched._objectives.objective import COST, MAKESPAN
from jaxsched._objectives.quantile import Quantile
from jaxsched._objectives.weighted import Weighted
from jaxsched._solve.request import Request

DEADLINES, BUDGET = "deadlines", "budget"


def simplified(request: Request) -> Request:
    """Where every plan's bill is 0, the shorter plan wins, and so the makespan is what to search for."""
    is_free = request.objective.is_priced and request.objective.lacking(request.problem)
    return dataclasses.replace(request, objective=MAKESPAN) if is_free else request


def limits_in(request: Request) -> set[str]:
    """Those that could rule a plan out."""
    has_budget = request.budget is not None and not COST.lacking(request.problem)
    has_deadlines = request.constrained and (request.limits.due < math.inf).any()
    return {name for name, present in ((DEADLINES, has_deadlines), (BUDGET, has_budget)) if present}


def goal_of(request: Request, tables: Tables, limits: frozenset[str]) -> Arrays:
    """The arrays that replace the tables' own, which stand for the makespan. Only these `limits` count."""
    problem, objective, measure = request.problem, simplified(request).objective, request.objective.measure
    if objective.is_makespan and not limits:
        return {}
    kind = measure.plain.name if isinstance(measure, Weighted) else objective.name
    goal: Arrays = {MAKESPAN.name: 0.0} | {kind: 1.0}
    goal |= {
        "weight": np.broadcast_to(
            measure.weights if isinstance(measure, Weighted) else 1.0, problem.due.shape
        ),
        "due": problem.due - tables.origin,
        "released": np.maximum(completion.released(problem) - tables.origin, 0),
        "rewards_waiting": objective.rewards_waiting,
        "least": objective.least(request.by_site) * (1 + 1e-9),
        "time_scale": request.limits.time,
        "money_scale": request.limits.money,
    }
    if isinstance(measure, Quantile):
        deviations = statistics.NormalDist().inv_cdf(float(measure.q))
        goal |= {"noise": tables.by_mode(measure.noise), "deviations": deviations, "samples": measure.samples}
    if DEADLINES in limits:
        goal["deadline"] = request.limits.due - tables.origin
    if BUDGET in limits:
        goal["budget"] = float(request.limits.budget)
    return goal
