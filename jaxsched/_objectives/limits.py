"""Deadlines and a budget."""

import math
from typing import NamedTuple

import numpy as np

from jaxsched._bounds.money import typical_cost
from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.completion import TIME_ROUNDING as TIME_ROUNDING
from jaxsched._objectives.completion import due_of_tasks
from jaxsched._objectives.money import cost

# In float64, 0.1 + 0.2 must meet a budget of 0.3.
MONEY_ROUNDING = 1e-12


class Limits(NamedTuple):
    """What a plan must keep to. They are numbers in a pytree, so new ones cause no compiling.

    Attributes:
        due: `[n]`, when each task must end.
        budget: the most money, or `inf`.
        time: a typical makespan, by which lateness is measured; likewise `money`, for overspending.
    """

    due: AnyArray
    budget: AnyArray
    time: AnyArray
    money: AnyArray

    def excess(self, problem: Problem, schedule: Schedule) -> AnyArray:
        """How far a feasible schedule is from keeping to them; 0 if it does."""
        xp = namespace(self, problem, schedule)
        late = xp.maximum((schedule.finish - self.due).max(), 0)
        return late / self.time + xp.maximum(cost(problem, schedule) - self.budget, 0) / self.money


def limits_of(
    problem: Problem,
    deadline: float,
    budget: float,
    due_counts: bool,
    duration: float,
    deadlines: np.ndarray | None = None,
) -> Limits:
    """The limits with room for rounding. No plan is shorter than `duration`; tasks have `deadlines`."""
    due = np.minimum(due_of_tasks(problem) if due_counts else np.full_like(problem.due, np.inf), deadline)
    due = due * (1 + TIME_ROUNDING)
    return Limits(
        due=due if deadlines is None else np.minimum(due, deadlines * (1 + 2 * np.finfo(float).eps)),
        budget=budget * (1 + MONEY_ROUNDING),
        time=duration if 0 < duration < math.inf else 1.0,
        money=typical_cost(problem) or 1.0,
    )
