"""How many generations to run next, how cool, and with how much effort."""

import math

import numpy as np

from jaxsched._solve.request import Request

# Between two runs the islands mix, progress is shown and Ctrl-C is heard.
_SECONDS_AT_ONCE = 0.05
# Between processes each run ends with some 20 ms of messages.
_SECONDS_AT_ONCE_ACROSS_PROCESSES = 1.0
_COUNTED_AT_ONCE = 8
_MOST_AT_ONCE = 64
# Effort falls until about this many generations fit into the time.
_GENERATIONS_WANTED = 25


def as_cooling(progress: np.ndarray) -> tuple[np.int32, np.ndarray]:
    """A run as programs take it: its count of generations, and their progress in an array of fixed size."""
    return np.int32(len(progress)), np.pad(progress, (0, _MOST_AT_ONCE - len(progress))).astype(np.float32)


class Pace:
    """Under a count of generations alone, it does not look at the clock, so that a seed fixes the result.

    Attributes:
        rounds: the effort for the next run; `most_rounds` when time allows.
        done: the generations so far.
    """

    def __init__(
        self,
        request: Request,
        most_rounds: int,
        expected_seconds: float,
        earlier_seconds: float = 0.0,
        done: int = 0,
    ) -> None:
        """`expected_seconds` is a guess at the first generation; earlier runs took `earlier_seconds`."""
        self.request, self._most_rounds, self._earlier, self.done = (
            request,
            most_rounds,
            earlier_seconds,
            done,
        )
        self._each, self._measured = max(expected_seconds, 1e-6), False
        self.rounds = 1 if request.timed else most_rounds

    @property
    def seconds(self) -> float:
        return self._earlier + self.request.clock.seconds

    @property
    def progress(self) -> float:
        return min(
            max(self.seconds / self.request.seconds, self.done / (self.request.generations or math.inf)), 1
        )

    def next_run(self) -> np.ndarray:
        """The progress of each generation to run next; none if the search is over."""
        request, generations = self.request, self.request.generations
        count = _COUNTED_AT_ONCE - self.done % _COUNTED_AT_ONCE
        if request.timed:
            apart = request.mesh is not None and request.mesh.processes > 1
            at_once = min(
                _SECONDS_AT_ONCE_ACROSS_PROCESSES if apart else _SECONDS_AT_ONCE, request.seconds / 10
            )
            count = max(int(at_once / self._each), 1) if self._measured else 1
            count = min(count, _MOST_AT_ONCE, round((request.seconds - self.seconds) / self._each))
        if generations is not None:
            count = min(count, generations - self.done)
        steps = np.arange(max(count, 0))
        by_count = (self.done + steps) / max(generations - 1, 1) if generations else 0 * steps
        return np.maximum(by_count, (self.seconds + (steps + 1) * self._each) / request.seconds)

    def record(self, generations: int, seconds: float) -> None:
        """Counts a run, and learns from its time."""
        self.done += generations
        self._each, self._measured = max(seconds / generations, 1e-6), True
        if self.request.timed:
            affordable = self.rounds * self.request.seconds / _GENERATIONS_WANTED / self._each
            rounds = int(np.clip(affordable, 1, min(4 * self.rounds, self._most_rounds)))
            self._each *= max(rounds / self.rounds, 1)
            self.rounds = rounds
