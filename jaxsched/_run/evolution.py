"""The memetic search as a method of `solve`."""

import contextlib
import dataclasses
import math

import numpy as np

from jaxsched._run import sizing
from jaxsched._run.archipelago import Archipelago, lay_out
from jaxsched._run.drive import Store, drive
from jaxsched._run.job import Job
from jaxsched._run.one_pass import cost_aware_plans
from jaxsched._run.reachability import linked_assignment
from jaxsched._run.replay import replay
from jaxsched._search import starts
from jaxsched._search.config import Config

_SHARE_FOR_STARTS = 0.08


def memetic_search(job: Job) -> None:
    """Searches with the job's `Config`, or with the default one as it fits the device."""
    cfg = job.config or sizing.fitted_config(*job.padded.times.shape)
    cfg = dataclasses.replace(
        cfg, objective=job.objective, _limits=job.padded_limits if job.constrained else None
    )
    store = Store(job, "paper" if cfg._paper else "default")

    began = job.clock.seconds
    setting, plan = job.run(lay_out, job.padded)
    pass_seconds = job.clock.seconds - began
    first = replay(job.problem, plan.processor, plan.order)
    job.heft_makespan = float(first.makespan)
    job.evaluations += store.saved is None
    if (
        math.isinf(first.makespan)
        and not cfg._paper
        and (linked := linked_assignment(job.problem)) is not None
    ):
        first = replay(job.problem, linked, job.problem._topology.order)
    own = [] if cfg._paper else [*(cost_aware_plans(job) if job.constrained else []), first]
    seeds = [job.offer(schedule) for schedule in job.initial + own]
    if job.optimal or (job.best is not None and job.clock.seconds >= job.seconds and store.saved is None):
        return

    # A user's population is the whole population wherever the result must not depend on the machine.
    alone = job.config is not None and (cfg._paper or math.isinf(job.seconds))
    job.workers = 1 if alone else sizing.islands()
    with contextlib.closing(Archipelago(job, setting, cfg, seeds)) as islands:
        islands.compile()
        if store.saved is None:
            islands.begin(_affordable_starts(job, cfg, pass_seconds))
        else:
            islands.restore(store.saved)
        drive(job, islands, store, sizing.most_rounds(cfg), pass_seconds)


def _affordable_starts(job: Job, cfg: Config, pass_seconds: float) -> int:
    """Batches of random starts: as many as the recipe likes, if they take a small share of the time."""
    batch_seconds = pass_seconds * starts.PASSES * sizing.in_turn(cfg)
    if 3 * batch_seconds > job.seconds - job.clock.seconds and not cfg.initialisation:
        return 0
    return int(np.clip(_SHARE_FOR_STARTS * job.seconds / max(batch_seconds, 1e-9), 1, cfg._tuning.starts))
