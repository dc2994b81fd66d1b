"""The memetic search as a method of `solve`: against the clock, on every core, with checkpoints."""

import contextlib
import dataclasses
import math

import jax
import numpy as np

from jaxsched._run import checkpoint, sizing
from jaxsched._run.archipelago import Archipelago, lay_out
from jaxsched._run.job import Job
from jaxsched._run.one_pass import around_missing_links
from jaxsched._run.pace import Pace
from jaxsched._run.replay import replay
from jaxsched._search import starts
from jaxsched._search.config import Config
from jaxsched._search.objectives import INFEASIBLE

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
_SHARE_FOR_STARTS = 0.08
# In float32 a makespan this close to the target may meet it in float64.
_ROUNDING = 1e-5


def memetic_search(job: Job) -> None:
    """Searches with the job's `Config`, or with the default one as it fits the device."""
    cfg = job.config or sizing.fitted_config(*job.padded.times.shape)
    cfg = dataclasses.replace(cfg, objective=job.objective)
    stored = _Store(job, cfg)
    saved = stored.load()

    job.warm_up(lay_out, job.padded)
    began = job.clock.seconds
    setting, plan = jax.block_until_ready(lay_out(job.padded))
    pass_seconds = job.clock.seconds - began
    heft = replay(job.problem, np.asarray(plan.processor), np.asarray(plan.order))
    job.heft_makespan = float(heft.makespan)
    seeds = [job.offer(schedule) for schedule in job.initial]
    if not cfg._paper:
        feasible = heft if math.isfinite(heft.makespan) else around_missing_links(job) or heft
        seeds.append(job.offer(feasible))
    job.evaluations += 1
    if job.optimal or (job.best is not None and job.clock.seconds >= job.seconds and saved is None):
        return

    # A user's population is the whole population wherever the result must not depend on the machine.
    alone = job.config is not None and (cfg._paper or math.isinf(job.seconds))
    job.workers = 1 if alone else sizing.islands()
    with contextlib.closing(Archipelago(job, setting, cfg, job.workers, seeds)) as islands:
        islands.compile()
        if saved is None:
            islands.begin(_affordable_starts(job, cfg, pass_seconds))
        else:
            stored.restore(saved, islands)
        pace = Pace(
            job, sizing.most_rounds(cfg), pass_seconds, 0.0 if saved is None else float(saved.seconds)
        )
        try:
            _search(job, islands, pace, stored)
        finally:
            job.offer(islands.best_schedule())
        stored.save(islands, pace.seconds)


def _search(job: Job, islands: Archipelago, pace: Pace, stored: "_Store") -> None:
    offered = math.inf
    while True:
        value = float(_in_user_units(job, islands.best_fitness))
        if value < offered and value <= job.target + _ROUNDING * abs(islands.best_fitness):
            job.offer(islands.best_schedule())
            offered = value
        job.progress(pace.progress, min(value, job.value))
        progress = pace.next_run()
        if job.optimal or not len(progress):
            return
        began = pace.seconds
        history = islands.advance(len(job.history), progress, pace.rounds)
        job.history += _in_user_units(job, history).tolist()
        pace.record(len(progress), pace.seconds - began)
        if pace.seconds >= stored.seconds + _SECONDS_BETWEEN_CHECKPOINTS:
            stored.save(islands, pace.seconds)


def _in_user_units(job: Job, fitness: np.ndarray | np.float32) -> np.ndarray:
    return np.where(
        fitness < INFEASIBLE, np.float64(fitness) + job.origin * (job.objective == "makespan"), np.inf
    )


def _affordable_starts(job: Job, cfg: Config, pass_seconds: float) -> int:
    """Batches of random starts: as many as the recipe likes, if they take a small share of the time."""
    batch_seconds = pass_seconds * starts.PASSES * sizing.in_turn(cfg)
    if 3 * batch_seconds > job.seconds - job.clock.seconds and not cfg.initialisation:
        return 0
    return int(np.clip(_SHARE_FOR_STARTS * job.seconds / max(batch_seconds, 1e-9), 1, cfg._tuning.starts))


class _Store:
    """The job's checkpoint file. If it has none, nothing is loaded or saved."""

    def __init__(self, job: Job, cfg: Config) -> None:
        self._job, self._tasks, self.seconds = job, len(job.problem.times), 0.0
        objective = (
            cfg.objective
            if isinstance(cfg.objective, str)
            else getattr(cfg.objective, "__name__", "function")
        )
        self._search = f"{'paper' if cfg._paper else 'default'} for {objective}"
        self._problem = "" if job.checkpoint is None else checkpoint.fingerprint(job.problem)

    def load(self) -> checkpoint.Checkpoint | None:
        path = self._job.checkpoint
        return None if path is None else checkpoint.load(path, self._problem, self._search)

    def save(self, islands: Archipelago, seconds: float) -> None:
        job, self.seconds = self._job, seconds
        if job.checkpoint is not None:
            population, best = (
                self._rows(genes)[..., : self._tasks] for genes in (islands.population, islands.best)
            )
            numbers = map(np.asarray, (islands.best_fitness, job.history, job.evaluations, seconds))
            state = checkpoint.Checkpoint(population, islands.fitness, best, *numbers)
            checkpoint.save(job.checkpoint, self._problem, self._search, state)

    def restore(self, saved: checkpoint.Checkpoint, islands: Archipelago) -> None:
        # A new archipelago holds genes that are all padding.
        genes = np.repeat(islands.best[None], len(saved.population) + 1, axis=0)
        self._rows(genes)[..., : self._tasks] = np.concatenate([saved.best[None], saved.population])
        islands.consider(genes[0], saved.best_fitness[()])
        islands.adopt(genes[1:], saved.fitness)
        self._job.history, self._job.evaluations = saved.history.tolist(), float(saved.evaluations)
        self.seconds = float(saved.seconds)

    def _rows(self, genes: np.ndarray) -> np.ndarray:
        return genes.reshape(*genes.shape[:-1], -1, len(self._job.padded.times))
