"""Runs any search against the clock: pace, progress, the stop at the bound, and checkpoints."""

import math
from typing import Protocol

import numpy as np

from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import INFEASIBLE
from jaxsched._solve.loop import checkpoint
from jaxsched._solve.loop.pace import Pace
from jaxsched._solve.request import Job

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
# In float32 a fitness this close to the target may meet it in float64.
_ROUNDING = 1e-5


class Search(Protocol):
    """A search on `job.padded` that has its first generation."""

    @property
    def best_fitness(self) -> np.float32: ...

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        """Runs one generation for each entry of `progress`, and returns the best fitness after each."""

    def best_plan(self) -> Schedule:
        """Only its processors and order are read."""

    def snapshot(self) -> checkpoint.Snapshot: ...


class Store:
    """The job's checkpoint file. If it has none, nothing is loaded or saved.

    Attributes:
        saved: what the file held at the start. The job's history and count of work go on from it.
        seconds: the search time at the last save.
    """

    def __init__(self, job: Job, algorithm: str) -> None:
        self._job, self.seconds = job, 0.0
        self.saved: checkpoint.Snapshot | None = None
        if job.checkpoint is None:
            return
        objective = (
            job.objective
            if isinstance(job.objective, str)
            else getattr(job.objective, "__name__", "function")
        )
        limits = {"by": job.deadline, "within": job.budget}
        aim = "".join(f" {word} {limit!r}" for word, limit in limits.items() if limit is not None)
        self._owner = checkpoint.fingerprint(job.problem), f"{algorithm} for {objective}{aim}"
        if loaded := checkpoint.load(job.checkpoint, *self._owner):
            self.saved, (history, evaluations, seconds) = loaded
            job.history, job.evaluations, self.seconds = history.tolist(), evaluations, seconds

    def save(self, search: Search, seconds: float) -> None:
        job, self.seconds = self._job, seconds
        if job.checkpoint is not None:
            spent = checkpoint.Spent(np.array(job.history), job.evaluations, seconds)
            # Every process must take part in gathering the snapshot.
            snapshot = search.snapshot()
            if job.fleet is None or job.fleet.leads:
                checkpoint.save(job.checkpoint, *self._owner, snapshot, spent)


def drive(job: Job, search: Search, store: Store, most_rounds: int, expected_seconds: float) -> None:
    """Advances until the job's time or generations are used up, or Ctrl-C, and offers the best plan.

    Args:
        most_rounds: the effort of a generation, when time allows.
        expected_seconds: a guess at the first generation's time.
    """
    pace = Pace(job, most_rounds, expected_seconds, store.seconds)

    def conclude() -> None:
        job.offer(search.best_plan())
        store.save(search, pace.seconds)

    # After any other error the devices may be gone, and a last save would wait for them.
    try:
        _advance_to_the_end(job, search, store, pace)
    except KeyboardInterrupt:
        conclude()
        raise
    conclude()


def _advance_to_the_end(job: Job, search: Search, store: Store, pace: Pace) -> None:
    offered = math.inf
    while True:
        value = float(in_user_units(job, search.best_fitness))
        if value < offered and may_be_optimal(job, search.best_fitness):
            job.offer(search.best_plan())
            offered = value
        job.progress(pace.progress, min(value, job.value))
        progress, began = pace.next_run(), pace.seconds
        if job.optimal or not len(progress):
            return
        history = search.advance(len(job.history), progress, pace.rounds)
        job.history += np.minimum(in_user_units(job, history), job.value).tolist()
        pace.record(len(progress), pace.seconds - began)
        if pace.seconds >= store.seconds + _SECONDS_BETWEEN_CHECKPOINTS:
            store.save(search, pace.seconds)


def in_user_units(job: Job, fitness: np.ndarray | np.float32) -> np.ndarray:
    origin = job.origin if job.objective == "makespan" else 0.0
    return np.where(fitness < INFEASIBLE, np.float64(fitness) + origin, np.inf)


def may_be_optimal(job: Job, fitness: np.float32) -> bool:
    return bool(in_user_units(job, fitness) <= job.target + _ROUNDING * abs(fitness))
