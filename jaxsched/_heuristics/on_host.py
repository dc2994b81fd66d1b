"""List schedules and replays from the core, which compiles nothing. Problems have no padding."""

import numpy as np

from jaxsched._core.tables import Tables
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay


def heft_on_host(problem: Problem) -> Schedule:
    """HEFT's schedule in float64. Its makespan is `inf` if it ran into a missing link, or broke a rule."""
    return listed(Tables(problem))


def listed(tables: Tables, plan: Plan | Schedule | None = None) -> Schedule:
    """The plan's schedule, or else HEFT's. A task without a usable processor goes where it ends first."""
    schedule = tables.schedule(tables.place(plan))
    return schedule if tables.problem._rules else replay(tables.problem, schedule)


def retimed(
    problem: Problem, plan: Schedule, stretch: np.ndarray | float = 1.0, tables: Tables | None = None
) -> Schedule:
    """`replay` for any problem. With rules, the core does it, from these `tables` if there are any."""
    return (
        (tables or Tables(problem)).retime(plan, stretch)
        if problem._rules
        else replay(problem, plan, stretch)
    )
