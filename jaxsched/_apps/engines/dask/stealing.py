"""Keeps Dask's work stealing away from a run while that goes by its plan. This runs in the scheduler."""

import time
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

from distributed.scheduler import TaskState

from jaxsched._apps.engines.dask.step import Step

# A run has left its plan once a task ends this much early or late: a share of the makespan, and some seconds.
_SHARE, _SECONDS = 0.05, 0.1
_FAR_SLOWER = 1.5
# A timer may go off this much too soon.
_CLOCK_SECONDS = 0.02


def tolerance_of(steps: Mapping[Hashable, Step]) -> float:
    """By how many seconds a task may miss its planned end."""
    return _SHARE * max(step.finish for step in steps.values()) + _SECONDS


class Shield:
    """For the run of one plan.

    Attributes:
        shielded: the tasks that no other worker may take.
    """

    def __init__(
        self, scheduler: Any, steps: Mapping[Hashable, Step], tolerance: float, on_change: Callable[[], None]
    ) -> None:
        self._scheduler, self._stealing = scheduler, scheduler.extensions.get("stealing")
        self._steps, self._tolerance, self._on_change = steps, tolerance, on_change
        self._began, self._has_left, self.shielded = time.monotonic(), False, set(steps)
        # Stealing knows nothing of speeds, so what a thief might run far more slowly stays shielded.
        self._on_fast = {key for key, step in steps.items() if step.slowest > _FAR_SLOWER * step.seconds}

    def sent(self, task: TaskState) -> None:
        """A task has gone to a worker."""
        if task.key not in self.shielded:
            return
        if not (task.worker_restrictions or task.host_restrictions or task.resource_restrictions):
            # It was left to Dask.
            self.shielded.remove(task.key)
        elif self._stealing:
            self._stealing.remove_key_from_stealable(task)
        late = max(self._left(task.key) + self._tolerance, 0)
        self._scheduler.loop.call_later(late, self._expect_end, task.key)

    def held(self, key: Hashable) -> None:
        """A task is kept from its worker. It is looked at again when it is overdue."""
        self._scheduler.loop.call_later(max(self._patience(key), 0), self._on_change)

    def is_on_plan(self, key: Hashable) -> bool:
        """Whether the run keeps to its plan, and this task can still start about when it should."""
        return not self._has_left and key in self.shielded and self._patience(key) > _CLOCK_SECONDS

    def ended(self, task: TaskState) -> None:
        """A task's result is there."""
        if self._left(task.key) > self._tolerance:
            self._leave_plan()

    def lift(self, kept: Collection[Hashable] = ()) -> None:
        """Gives all tasks but these back to stealing."""
        lifted = self.shielded.difference(kept)
        self.shielded -= lifted
        for key in filter(self._is_processing, lifted if self._stealing else ()):
            self._stealing.put_key_in_stealable(self._scheduler.tasks[key])
        self._on_change()

    def _leave_plan(self) -> None:
        if not self._has_left:
            self._has_left = True
            # Without stealing all stay shielded, but those that wait for their turn must be looked at.
            self.lift(self._on_fast if self._stealing else self.shielded)

    def _patience(self, key: Hashable) -> float:
        return self._left(key) - self._steps[key].seconds + self._tolerance

    def _left(self, key: Hashable) -> float:
        return self._began + self._steps[key].finish - time.monotonic()

    def _expect_end(self, key: Hashable) -> None:
        if self._is_processing(key):
            self._leave_plan()
            self._on_change()

    def _is_processing(self, key: Hashable) -> bool:
        return key in self._scheduler.tasks and self._scheduler.tasks[key].state == "processing"
