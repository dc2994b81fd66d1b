"""Keeps Dask's work stealing away from a run for as long as that goes by its plan."""

import contextlib
import time
import uuid
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import distributed

# A run has left its plan once a task ends this much early or late: a share of the makespan, and some seconds.
_SHARE, _SECONDS = 0.05, 0.1


@contextlib.contextmanager
def shielded(client: Any, finishes: Mapping[Hashable, float]) -> Iterator[None]:
    """Surrounds a run in which tasks should end so many seconds after the first begins."""
    tolerance, name = _SHARE * max(finishes.values()) + _SECONDS, f"jaxsched-{uuid.uuid4().hex}"

    # A local class is pickled whole, so the scheduler needs no jaxsched.
    class Shield(distributed.SchedulerPlugin):
        def start(self, scheduler: Any) -> None:  # type: ignore[override]
            self.scheduler, self.stealing, self.began = scheduler, scheduler.extensions.get("stealing"), 0.0

        def transition(self, key: Hashable, start: str, finish: str, *_: Any, **__: Any) -> None:
            if not self.stealing or key not in finishes:
                return
            self.began = self.began or time.monotonic()
            left = self.began + finishes[key] - time.monotonic()
            if finish == "processing":
                self.stealing.remove_key_from_stealable(self.scheduler.tasks[key])
                self.scheduler.loop.call_later(max(left + tolerance, 0), self.expect_end, key)
            elif finish == "memory" and left > tolerance:
                self.lift()

        def expect_end(self, key: Hashable) -> None:
            if self.is_processing(key):
                self.lift()

        def add_worker(self, scheduler: Any, worker: str) -> None:
            self.lift()

        def is_processing(self, key: Hashable) -> bool:
            return key in self.scheduler.tasks and self.scheduler.tasks[key].state == "processing"

        def lift(self) -> None:
            stealing, self.stealing = self.stealing, None
            for key in filter(self.is_processing, finishes if stealing else ()):
                stealing.put_key_in_stealable(self.scheduler.tasks[key])

    client.register_plugin(Shield(), name=name)
    try:
        yield
    finally:
        if client.status == "running":
            client.unregister_scheduler_plugin(name)
