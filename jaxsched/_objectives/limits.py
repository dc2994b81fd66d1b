"""Deadlines and a budget."""

from typing import NamedTuple

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.money import cost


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
