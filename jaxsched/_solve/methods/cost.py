"""The search under deadlines and a budget, or for the least cost or energy, as a method of `solve`."""

import contextlib
import dataclasses
import math
from collections.abc import Callable

import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._search.cost.score import MEASURES
from jaxsched._solve.devices import sizing
from jaxsched._solve.loop.run import Store, drive
from jaxsched._solve.methods.one_pass import cost_aware_plans, measure_heft
from jaxsched._solve.methods.walks import MOST_ROUNDS, MOVES_A_ROUND, Walks, host_cpu
from jaxsched._solve.request import Job
from jaxsched._timing.replay import replay

_FEWEST_WALKS = 4
_SHARE_FOR_SPRINT = 0.5
# A sprint is not saved, so little of a run with a checkpoint may depend on it.
_LONGEST_UNSAVED_SPRINT = 10.0

Method = Callable[[Job], None]


def suits_thrift(job: Job) -> bool:
    return job.constrained and job.config is None and job.objective in MEASURES and host_cpu() is not None


def cost_search(job: Job, fastest: Method) -> None:
    """Anneals from the list schedulers' plans.

    Args:
        fastest: the method that minds the makespan alone. It is far better at that, and so runs first
            where a short plan is what is lacking.
    """
    if _only_length_matters(job):
        _search_for_length(job, fastest)
        return
    store, began = Store(job, "thrift"), job.clock.seconds
    seeds = [measure_heft(job), *cost_aware_plans(job)]
    pass_seconds = (job.clock.seconds - began) / len(seeds)
    job.evaluations += len(seeds) * (store.saved is None)
    if math.isinf(job.heft_makespan) and (linked := linked_assignment(job.problem)) is not None:
        seeds.append(replay(job.problem, linked, job.problem._topology.order))
    seeds = [job.offer(seed) for seed in seeds + job.initial]
    if store.saved is None and not job.optimal:
        seeds += _sprint(job, fastest, seeds)
    if job.optimal or (job.best is not None and job.clock.seconds >= job.seconds and store.saved is None):
        return

    # Under a count of generations the result must not depend on the machine.
    count = max(sizing.cpu_cores(), _FEWEST_WALKS) if math.isfinite(job.seconds) else _FEWEST_WALKS
    job.workers = min(count, sizing.cpu_cores())
    job.device = sizing.cpu_name(job.workers)
    with contextlib.closing(Walks(job, count, sorted(seeds, key=job.rank)[:2], store.saved)) as walks:
        drive(job, walks, store, MOST_ROUNDS, pass_seconds * MOVES_A_ROUND * count / job.workers)


def _only_length_matters(job: Job) -> bool:
    priced = money.has_prices(job.problem) and (job.objective == "cost" or job.budget is not None)
    powered = money.has_power(job.problem) and job.objective == "energy"
    return not priced and not powered and bool(np.isinf(job.problem.due).all())


def _search_for_length(job: Job, fastest: Method) -> None:
    plain = _for_length(job)
    try:
        _run(job, plain, fastest)
    finally:
        job.heft_makespan, job.workers, job.device = plain.heft_makespan, plain.workers, plain.device
        lengths = np.array(plain.history)
        values = lengths if job.objective == "makespan" else 0.0
        job.history = np.where(lengths <= job.limits.due.max(), values, np.inf).tolist()


def _sprint(job: Job, fastest: Method, seeds: list[Schedule]) -> list[Schedule]:
    """A short plan, if no seed meets the deadline, or if the makespan is all that HEFT's could do better."""
    deadline = math.inf if job.deadline is None else job.deadline
    heft_excess, heft_value, _ = job.rank(seeds[0])
    if heft_excess == 0 and (job.objective == "makespan" or heft_value <= job.target):
        enough = -math.inf
    elif min(seed.makespan for seed in seeds) > deadline:
        enough = -math.inf if job.objective == "makespan" else deadline
    else:
        return []
    seconds = _SHARE_FOR_SPRINT * job.seconds
    if job.checkpoint is not None and math.isfinite(seconds):
        seconds = min(seconds, _LONGEST_UNSAVED_SPRINT)
    sprint = _for_length(
        job,
        seconds=seconds,
        generations=job.generations and math.ceil(_SHARE_FOR_SPRINT * job.generations),
        checkpoint=None,
        enough=enough,
        progress=lambda done, best: job.progress(job.clock.seconds / job.seconds, job.value),
    )
    _run(job, sprint, fastest)
    return [] if sprint.best is None else [sprint.best]


def _for_length(job: Job, **changes: object) -> Job:
    """A job on the same clock that asks for the least makespan, with no limits."""
    fresh: dict[str, object] = {
        "best": None,
        "closest": None,
        "value": math.inf,
        "evaluations": 0.0,
        "history": [],
    }
    plain = dataclasses.replace(job, objective="makespan", deadline=None, budget=None, **fresh, **changes)  # type: ignore[arg-type]
    plain.bound = job.bound
    return plain


def _run(job: Job, plain: Job, fastest: Method) -> None:
    """However the plain job ends, the job gets what it found."""
    try:
        fastest(plain)
    finally:
        job.evaluations += plain.evaluations
        job.bound = max(job.bound, plain.bound)
        if plain.best is not None:
            job.offer(plain.best)
