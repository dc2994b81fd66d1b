"""The schedulers that need no search, as methods of `solve`."""

from collections.abc import Callable

from jaxsched._heuristics.heft import heft
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._run.job import Job
from jaxsched._run.replay import replay


def run_once(job: Job, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan, replayed in float64 but not yet offered."""
    plan = job.run(scheduler, job.padded)
    return replay(job.problem, plan.processor, plan.order)


def measure_heft(job: Job) -> Schedule:
    """HEFT's schedule, against which every method is reported."""
    schedule = run_once(job, heft)
    job.heft_makespan = float(schedule.makespan)
    return schedule


def one_pass(scheduler: Callable[[Problem], Schedule]) -> Callable[[Job], None]:
    """The method that returns this scheduler's own schedule."""

    def method(job: Job) -> None:
        reference = measure_heft(job)
        job.offer(reference if scheduler is heft else run_once(job, scheduler))
        job.evaluations += 1

    return method
