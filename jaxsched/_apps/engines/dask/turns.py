"""Which task is next on each worker, by the plan. This runs in Dask's scheduler.

A free thread begins whatever is ready. A task whose input is still on its way, if only for a millisecond,
would lose its turn to one that was planned later, and then wait for all of that one's time.
"""

import collections
from collections.abc import Hashable, Mapping

from jaxsched._apps.engines.dask.step import Step

# Waiting costs a round trip to the scheduler, so a task shorter than this never does.
_SHORT_SECONDS = 0.1
# Planned times have been rounded, by less than this share.
_ROUNDING = 1e-5


class Turns:
    """The tasks that are still to end on their planned workers."""

    def __init__(self, steps: Mapping[Hashable, Step]) -> None:
        self._steps = {key: step for key, step in steps.items() if step.pinned}
        # By worker, with the first to end at the back.
        self._lines: dict[str, list[Hashable]] = collections.defaultdict(list)
        for key, step in sorted(self._steps.items(), key=lambda item: -item[1].finish):
            self._lines[step.worker].append(key)

    def strike(self, key: Hashable) -> None:
        """A task has ended, or was left to Dask."""
        self._steps.pop(key, None)

    def is_early(self, step: Step) -> bool:
        """Whether it is long, and its worker has yet to end a task that the plan has before it."""
        line = self._lines[step.worker]
        while line and line[-1] not in self._steps:
            line.pop()
        if not line or step.seconds < _SHORT_SECONDS:
            return False
        first = self._steps[line[-1]]
        return first.place < step.place and first.finish <= step.finish * (1 + _ROUNDING) - step.seconds
