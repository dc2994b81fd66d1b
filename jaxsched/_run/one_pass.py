"""The schedulers that need no search, as methods of `solve`."""

from collections.abc import Callable

import numpy as np

from jaxsched._heuristics.heft import heft
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._run.job import Job
from jaxsched._run.reachability import linked_assignment
from jaxsched._run.replay import replay


def run_once(job: Job, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan, replayed in float64 but not yet offered."""
    job.warm_up(scheduler, job.padded)
    plan = scheduler(job.padded)
    return replay(job.problem, np.asarray(plan.processor), np.asarray(plan.order))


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


def around_missing_links(job: Job) -> Schedule | None:
    """A feasible schedule where greedy placement has run into a missing link, if one can be found."""
    processor = linked_assignment(job.problem)
    return None if processor is None else replay(job.problem, processor, job.problem._topology.order)
