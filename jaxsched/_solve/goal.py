"""A request's objective and limits as the core's `Goal`."""

import dataclasses
import math
import statistics

import numpy as np

from jaxsched._core.tables import Arrays, Tables
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import completion
from jaxsched._objectives.objective import COST, FLOW_TIME, MAKESPAN, TARDINESS, Objective, objective_of
from jaxsched._objectives.quantile import Quantile
from jaxsched._objectives.weighted import Weighted
from jaxsched._objectives.weighted_sum import WeightedSum, weighted_sum
from jaxsched._solve.request import Request

DEADLINES, BUDGET = "deadlines", "budget"
_TIE_BREAK = 1e-4
_OF_JOBS = "tardiness", "late_jobs", "max_lateness", "flow_time"


def simplified(request: Request) -> Request:
    """Where every plan's bill is 0, the shorter plan wins, and so the makespan is what to search for."""
    is_free = request.objective.is_priced and request.objective.lacking(request.problem)
    return dataclasses.replace(request, objective=MAKESPAN) if is_free else request


def weights_of(objective: Objective) -> dict[str, float]:
    """The built-in objectives that it adds up, by name."""
    if isinstance(measure := objective.measure, WeightedSum):
        return {term.name: float(weight) for term, weight in measure.parts()}
    return {measure.plain.name if isinstance(measure, Weighted) else objective.name: 1.0}


def with_tardiness(request: Request, plan: Schedule) -> Objective:
    """The request's objective with so little of this plan's tardiness beside it that it only breaks ties."""
    objective, problem = request.objective, request.problem
    weight = (
        _TIE_BREAK * max(float(objective.value(problem, plan)), 1e-9) / completion.tardiness(problem, plan)
    )
    return objective_of(weighted_sum(**weights_of(objective) | {TARDINESS.name: weight}))


def limits_in(request: Request) -> set[str]:
    """The limits that could rule a plan out."""
    has_budget = request.budget is not None and not COST.lacking(request.problem)
    has_deadlines = request.constrained and (request.limits.due < math.inf).any()
    return {name for name, present in ((DEADLINES, has_deadlines), (BUDGET, has_budget)) if present}


def goal_of(request: Request, tables: Tables, limits: frozenset[str]) -> Arrays:
    """The arrays that replace the tables' own, which stand for the makespan. Only these `limits` count."""
    problem, objective, measure = request.problem, simplified(request).objective, request.objective.measure
    if objective.is_makespan and not limits and not tables.problem._rules:
        return {}
    weights = weights_of(objective)
    goal: Arrays = {MAKESPAN.name: 0.0} | weights
    if any(map(weights.get, _OF_JOBS)):
        goal |= _jobs(problem, tables, measure.weights if isinstance(measure, Weighted) else 1.0, weights)
    goal |= {
        "rewards_waiting": objective.rewards_waiting,
        "least": objective.least(request.by_site) * (1 + 1e-9)
        if any(map(weights.get, ("cost", "energy")))
        else 0.0,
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


def _jobs(
    problem: Problem, tables: Tables, task_weights: np.ndarray | float, weights: dict[str, float]
) -> Arrays:
    """The tasks and jobs that count, each with the tasks that can be its last."""
    orders, tasks, flows = (
        completion.orders_of(problem, task_weights),
        np.arange(len(problem.due)),
        weights.get(FLOW_TIME.name),
    )
    counts = ((orders.weight > 0) & (orders.due < math.inf)) | ((orders.flow_weight > 0) & bool(flows))
    order, task = tasks, tasks
    if problem.job is not None:
        links = tables.problem.edges
        if lags := tables.problem.lags:
            follows = (lags.from_finish > 0) & (lags.least >= 0)
            links = np.vstack(
                [links, np.column_stack([lags.before, lags.after])[follows & (lags.before < lags.after)]]
            )
        inner = links[problem.job[links[:, 0]] == problem.job[links[:, 1]], 0]
        last = np.setdiff1d(tasks[problem.job >= 0], inner)
        last = last[np.argsort(problem.job[last], kind="stable")]
        order, task = np.append(tasks, len(tasks) + problem.job[last]), np.append(tasks, last)
    if not counts.any():
        return dict.fromkeys(_OF_JOBS, 0.0)
    return {
        "job_offsets": np.append(0, np.bincount(order, minlength=len(counts))[counts].cumsum()),
        "job_tasks": task[counts[order]],
        "job_weight": orders.weight[counts],
        "job_flow_weight": orders.flow_weight[counts],
        "job_due": orders.due[counts] - tables.origin,
        "job_release": np.maximum(orders.release[counts] - tables.origin, 0),
        "due": (completion.released(problem) if flows else completion.due_of_tasks(problem)) - tables.origin,
    }
