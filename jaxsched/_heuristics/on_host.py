"""List schedules from the core, which compiles nothing. Problems have no padding."""

from jaxsched._core.tables import Tables
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay


def heft_on_host(problem: Problem) -> Schedule:
    """HEFT's schedule in float64. Its makespan is `inf` if it ran into a missing link."""
    return listed(Tables(problem))


def listed(tables: Tables, plan: Plan | None = None) -> Schedule:
    """The plan's schedule, or else HEFT's. A task without a usable processor goes where it ends first."""
    return replay(tables.problem, tables.schedule(tables.place(plan)))
