"""Keeps Dask's work stealing away from a run for as long as that goes by its plan."""

import contextlib
import itertools
import time
import uuid
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import distributed

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule

# A run has left its plan once a task ends this much early or late: a share of the makespan, and some seconds.
_SHARE, _SECONDS = 0.05, 0.1
_FAR_SLOWER = 1.5


@contextlib.contextmanager
def shielded(client: Any, keys: Sequence[Hashable], problem: Problem, plan: Schedule) -> Iterator[None]:
    """Surrounds the run of a plan for these tasks."""
    finishes, own = dict(zip(keys, plan.finish.tolist(), strict=True)), plan.finish - plan.start
    # Stealing knows nothing of speeds, so what a thief might run far more slowly stays shielded.
    on_fast = set(itertools.compress(keys, problem.times.max(axis=1) > _FAR_SLOWER * own))
    tolerance, name = _SHARE * max(finishes.values()) + _SECONDS, f"jaxsched-{uuid.uuid4().hex}"

    # A local class is pickled whole, so the scheduler needs no jaxsched.
    class Shield(distributed.SchedulerPlugin):
        def start(self, scheduler: Any) -> None:  # type: ignore[override]
            self.scheduler, self.stealing = scheduler, scheduler.extensions.get("stealing")
            self.began, self.shielded = 0.0, set(finishes if self.stealing else ())

        def transition(self, key: Hashable, start: str, finish: str, *_: Any, **__: Any) -> None:
            if key not in self.shielded:
                return
            self.began = self.began or time.monotonic()
            left = self.began + finishes[key] - time.monotonic()
            if finish == "processing":
                self.stealing.remove_key_from_stealable(self.scheduler.tasks[key])
                self.scheduler.loop.call_later(max(left + tolerance, 0), self.expect_end, key)
            elif finish == "memory" and left > tolerance:
                self.lift(on_fast)

        def expect_end(self, key: Hashable) -> None:
            if self.is_processing(key):
                self.lift(on_fast)

        def add_worker(self, scheduler: Any, worker: str) -> None:
            self.lift(())

        def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
            self.lift(())

        def is_processing(self, key: Hashable) -> bool:
            return key in self.scheduler.tasks and self.scheduler.tasks[key].state == "processing"

        def lift(self, kept: Collection[Hashable]) -> None:
            for key in filter(self.is_processing, self.shielded.difference(kept)):
                self.stealing.put_key_in_stealable(self.scheduler.tasks[key])
            self.shielded.intersection_update(kept)

    client.register_plugin(Shield(), name=name)
    try:
        yield
    finally:
        if client.status == "running":
            client.unregister_scheduler_plugin(name)
