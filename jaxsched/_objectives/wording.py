"""Objectives and their values in words."""

import numpy as np

from jaxsched._model.display import moment_text, time_text
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._model.timescale import figure_text
from jaxsched._objectives import completion, money

TIMES = "makespan", "tardiness", "weighted_tardiness", "flow_time", "max_lateness", "setup_time", "quantile"
_WORDS = {"max_lateness": "greatest lateness", "quantile": "quantile of the makespan"}


def objective_words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))


def title_words(problem: Problem, plan: Schedule, result: Schedule | Result) -> str:
    """A chart's title: the objective that was minimised, and when the plan ends."""
    name, scale = getattr(result, "objective_name", "makespan"), problem.timescale
    length = f"makespan {time_text(problem, plan.makespan)}"
    length += f", until {moment_text(problem, plan.makespan, True)}" if scale and scale.start else ""
    proven = " (optimal)" * bool(getattr(result, "optimal", False))
    if not isinstance(result, Solution) or name == "makespan":
        return f"{length}{proven}; {len(plan.start):,} tasks"
    return f"{objective_words(name)} {objective_text(problem, name, result.objective)}{proven}; {length}"


def answer_of(problem: Problem, plan: Schedule, result: Schedule | Result) -> str:
    """When the plan ends, what it costs, and how far from the best it can be."""
    scale, name = problem.timescale, getattr(result, "objective_name", "makespan")
    ends = f"on {moment_text(problem, plan.makespan, True)}, " if scale and scale.start else ""
    parts = [f"The {len(plan.start):,} tasks end {ends}after {time_text(problem, plan.makespan)}"]
    if money.has_prices(problem):
        parts.append(f"cost {figure_text(money.cost(problem, plan))}")
    if not completion.lacks_due_times(problem):
        late = int(np.count_nonzero(completion.lateness(problem, plan)))
        noun = "task" if problem.job is None else "job"
        parts.append(f"leave {late or 'no'} {noun}{'s' * (late > 1)} late")
    words = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    if not isinstance(result, Solution):
        return f"{words}."
    own, bound = objective_words(name), result.objective_bound
    if name not in ("makespan", "cost"):
        words += f", for a {own} of {objective_text(problem, name, result.objective)}"
    if result.optimal:
        return f"{words}; no plan {'ends sooner' if name == 'makespan' else f'has a lower {own}'}."
    if not bound > 0:
        return f"{words}; how much lower the {own} could be is not known."
    least, gap = objective_text(problem, name, bound), 1 - bound / result.objective
    return f"{words}; the {own} of the best plan is at least {least}, which is {gap:.1%} less."


def objective_text(problem: Problem, name: str, value: float) -> str:
    """A value of the objective of this name, with its unit if it is a time."""
    return time_text(problem, value) if name in TIMES else figure_text(value)
