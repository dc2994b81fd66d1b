"""How many generations to run next, how cool, and with how much effort."""

import math

import numpy as np

from jaxsched._solve.request import Job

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
        rounds: the effort for the next run.
    """

    def __init__(self, job: Job, most_rounds: int, expected_seconds: float, earlier_seconds: float) -> None:
        """`expected_seconds` is a guess at the first generation; earlier runs took `earlier_seconds`."""
        self._job, self._most_rounds, self._earlier = job, most_rounds, earlier_seconds
        self._timed = math.isfinite(job.seconds)
        self._each, self._measured = max(expected_seconds, 1e-6), False
        self.rounds = 1 if self._timed else most_rounds

    @property
    def seconds(self) -> float:
        return self._earlier + self._job.clock.seconds

    @property
    def progress(self) -> float:
        job = self._job
        return min(max(self.seconds / job.seconds, len(job.history) / (job.generations or math.inf)), 1)

    def next_run(self) -> np.ndarray:
        """The progress of each generation to run next; none if the search is over."""
        job, done = self._job, len(self._job.history)
        count = _COUNTED_AT_ONCE - done % _COUNTED_AT_ONCE
        if self._timed:
            apart = job.fleet is not None and job.fleet.processes > 1
            at_once = min(_SECONDS_AT_ONCE_ACROSS_PROCESSES if apart else _SECONDS_AT_ONCE, job.seconds / 10)
            left = job.seconds - self.seconds
            count = max(int(at_once / self._each), 1) if self._measured else 1
            count = min(count, _MOST_AT_ONCE, round(left / self._each))
        if job.generations is not None:
            count = min(count, job.generations - done)
        steps = np.arange(max(count, 0))
        by_count = (done + steps) / max(job.generations - 1, 1) if job.generations else 0 * steps
        return np.maximum(by_count, (self.seconds + (steps + 1) * self._each) / job.seconds)

    def record(self, generations: int, seconds: float) -> None:
        """Learns from a run's time."""
        self._each, self._measured = max(seconds / generations, 1e-6), True
        if self._timed:
            affordable = self.rounds * self._job.seconds / _GENERATIONS_WANTED / self._each
            rounds = int(np.clip(affordable, 1, min(4 * self.rounds, self._most_rounds)))
            self._each *= max(rounds / self.rounds, 1)
            self.rounds = rounds
