"""Keeps files within limits without ever jamming the run.

A file is held from the start of the job that makes it until its last reader has ended.
"""

import collections
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxsched._apps.engines.snakemake.jobs import Job


class File(NamedTuple):
    """`users` are the maker and then the readers. It adds its `amount` to the totals of these `kinds`."""

    users: list[Job]
    kinds: tuple[int, ...] = (0,)
    amount: int = 1


class Banker:
    """Has a safe order of the jobs, which keeps to the limits if they run one by one.

    As in the banker's algorithm, a job may start out of turn only if that order can still be completed
    within the limits. So the run never comes to a halt with the disk full of files that wait for others.
    """

    def __init__(self, files: list[File], order: Iterable[Job], most: np.ndarray, usual: np.ndarray) -> None:
        """`most` are the `[kinds]` limits. From its `usual` amount on, a kind is crowded."""
        self._files, self._kinds, self._most, self._usual = files, len(most), most, usual
        self._turn = {job: at for at, job in enumerate(order)}
        made: dict[Job, np.ndarray] = collections.defaultdict(lambda: np.zeros(len(most), int))
        for file in files:
            made[file.users[0]][list(file.kinds)] += file.amount
        self._made = dict(made)
        self.look()

    @property
    def is_within_limits(self) -> bool:
        return bool((self.need <= self._most).all())

    @property
    def need(self) -> np.ndarray:
        """`[kinds]`, the most that is held if the waiting jobs run one by one in the safe order."""
        return self._ahead[:, -1]

    def look(self) -> None:
        """Takes note of the jobs that have begun and ended. It must come before each choice."""
        self._files = [file for file in self._files if any(job.ended is None for job in file.users)]
        self._held, spans = np.zeros(self._kinds, int), []
        for file in self._files:
            turns = [self._turn[job] for job in file.users if job.began is None]
            if file.users[0].began is None:
                spans.append((turns[0], max(turns)))
            else:
                spans.append((0, max(turns, default=-1)))
                self._held[list(file.kinds)] += file.amount
        # For each turn, the most files until then if the waiting jobs ran one by one.
        self._levels_by_turn = levels(self._files, spans, (self._kinds, len(self._turn)))
        self._ahead = np.maximum.accumulate(self._levels_by_turn, axis=1)
        self._first = min((turn for job, turn in self._turn.items() if job.began is None), default=0)

    def allows(self, job: Job) -> bool:
        if (made := self._made.get(job)) is None:
            return True
        turn = self._turn[job]
        before = self._ahead[:, turn - 1] if turn > self._first else 0
        return bool(((np.maximum(before, self._held) + made <= self._most) | (made == 0)).all())

    def take(self, job: Job) -> bool:
        """Counts the files of a job that starts now, if they are allowed."""
        if not self.allows(job):
            return False
        if (made := self._made.get(job)) is not None:
            self._held += made
            kinds = np.flatnonzero(made)
            self._levels_by_turn[kinds, : self._turn[job]] += made[kinds, None]
            self._ahead[kinds] = np.maximum.accumulate(self._levels_by_turn[kinds], axis=1)
        return True

    def urgent(self) -> set[Job]:
        """The readers of the files of a kind that is crowded."""
        crowded = (self._held >= self._usual).tolist()
        return {
            job
            for file in self._files
            if file.users[0].ended is not None and any(crowded[kind] for kind in file.kinds)
            for job in file.users[1:]
        }


def levels(files: list[File], spans: list[tuple[int, int]], shape: tuple[int, int]) -> np.ndarray:
    """`[kinds, steps + 1]`: what is held at each step, given the first and the last step of each file."""
    changes = np.zeros((shape[0], shape[1] + 1), np.int64)
    if files:
        kinds, amounts = np.array([file.kinds for file in files]), np.array([[file.amount] for file in files])
        first, last = np.array(spans).T[:, :, None]
        np.add.at(changes, (kinds, first), amounts)
        np.add.at(changes, (kinds, last + 1), -amounts)
    return changes.cumsum(axis=1)
