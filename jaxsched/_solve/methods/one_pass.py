"""The schedulers that need no search, as methods of `solve`."""

from collections.abc import Callable

import numpy as np

from jaxsched._heuristics.cost_aware import cost_weighted, priced_in
from jaxsched._heuristics.heft import heft
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.request import Job
from jaxsched._timing.replay import replay

_COST_WEIGHTS = (1.0, 0.5, 0.25)


def run_once(job: Job, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan, replayed in float64 but not yet offered."""
    plan = job.run(scheduler, job.padded)
    return replay(job.problem, plan.processor, plan.order)


def measure_heft(job: Job) -> Schedule:
    """HEFT's schedule, against which every method is reported."""
    schedule = run_once(job, heft)
    job.heft_makespan = float(schedule.makespan)
    return schedule


def cost_aware_plans(job: Job) -> list[Schedule]:
    """Plans that mind the bill, or the energy: from the cheapest first to one that is nearly HEFT's."""
    problem = priced_in(job.objective, job.padded)
    plans = [job.run(cost_weighted, problem, np.float32(weight)) for weight in _COST_WEIGHTS]
    return [replay(job.problem, plan.processor, plan.order) for plan in plans]


def one_pass(scheduler: Callable[[Problem], Schedule]) -> Callable[[Job], None]:
    """The method that returns this scheduler's own schedule."""

    def method(job: Job) -> None:
        reference = measure_heft(job)
        job.offer(reference if scheduler is heft else run_once(job, scheduler))
        job.evaluations += 1

    return method
