"""The memetic search as a method of `solve`."""

import contextlib
import dataclasses
import math

import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._model.schedule import Schedule
from jaxsched._search import programs
from jaxsched._search.config import Config
from jaxsched._search.data import SearchData
from jaxsched._search.windows import starts
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.islands import Islands
from jaxsched._solve.devices.sharded import ShardedIslands
from jaxsched._solve.loop.run import Store, drive
from jaxsched._solve.methods.one_pass import cost_aware_plans
from jaxsched._solve.request import Job
from jaxsched._timing.replay import replay

_SHARE_FOR_STARTS = 0.08


def memetic_search(job: Job) -> None:
    """Searches with the job's `Config`, or with the default one as it fits the device."""
    with job.fleet.together(job.clock) if job.fleet else contextlib.nullcontext():
        _search(job, config_for(job))


def config_for(job: Job, sharing: int = 1) -> Config:
    """The config to search with, on a device that takes `sharing` such jobs at once."""
    tasks, processors = job.padded_on_host.times.shape
    cfg = job.config or sizing.fitted_config(tasks, processors, sharing)
    return dataclasses.replace(
        cfg, objective=job.objective, _limits=job.padded_limits if job.constrained else None
    )


def first_schedules(job: Job, cfg: Config, heft: Schedule) -> list[Schedule]:
    """Offers the schedules to start from, and returns them. The paper's algorithm has only the user's."""
    first = replay(job.problem, heft.processor, heft.order)
    job.heft_makespan = float(first.makespan)
    if cfg._paper:
        return [job.offer(schedule) for schedule in job.initial]
    if math.isinf(first.makespan) and (linked := linked_assignment(job.problem)) is not None:
        first = replay(job.problem, linked, job.problem._topology.order)
    thrifty = cost_aware_plans(job) if job.constrained else []
    return [job.offer(schedule) for schedule in (*job.initial, *thrifty, first)]


def room_of(job: Job) -> np.float32:
    """By how much a plan could be shorter than the best that has been offered."""
    return np.float32(job.value - job.bound if job.objective == "makespan" else np.inf)


def affordable_starts(job: Job, cfg: Config, pass_seconds: float) -> int:
    """Batches of random starts: as many as the recipe likes, if they take a small share of the time."""
    batch_seconds = pass_seconds * starts.PASSES * sizing.in_turn(cfg)
    if 3 * batch_seconds > job.seconds - job.clock.seconds and not cfg.initialisation:
        return 0
    return int(np.clip(_SHARE_FOR_STARTS * job.seconds / max(batch_seconds, 1e-9), 1, cfg._tuning.starts))


def _search(job: Job, cfg: Config) -> None:
    store, padded = Store(job, "paper" if cfg._paper else "default"), job.padded
    began = job.clock.seconds
    setting, plan = job.run(programs.lay_out, padded)
    if job.fleet:
        job.fleet.agree(job.clock)
        job.fleet.require_same(job.history, store.seconds)
    pass_seconds = job.clock.seconds - began
    job.evaluations += store.saved is None
    seeds = first_schedules(job, cfg, plan)
    if job.optimal or (job.best is not None and job.clock.seconds >= job.seconds and store.saved is None):
        return

    setting = setting._replace(room=room_of(job))
    with contextlib.closing(_islands(job, setting, cfg, seeds)) as islands:
        islands.compile()
        if store.saved is None:
            islands.begin(affordable_starts(job, cfg, pass_seconds))
        else:
            islands.restore(store.saved)
        drive(job, islands, store, sizing.most_rounds(cfg), pass_seconds)


def _islands(job: Job, setting: SearchData, cfg: Config, seeds: list[Schedule]) -> Islands:
    if job.fleet:
        job.workers, job.device = job.fleet.size, str(job.fleet)
        return ShardedIslands(job, setting, cfg, seeds, job.fleet)
    # A user's population is the whole population wherever the result must not depend on the machine.
    alone = job.config is not None and (cfg._paper or math.isinf(job.seconds))
    job.workers = 1 if alone else sizing.islands()
    return Islands(job, setting, cfg, seeds)
