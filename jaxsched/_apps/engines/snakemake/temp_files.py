"""Keeps about as few `temp()` files at once as Snakemake's greedy scheduler would.

Sizes are unknown until the disk is full, so files are counted: those of each rule, and all together. A file
counts from the start of the job that makes it until its last reader has ended.
"""

import collections
import heapq
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from jaxsched._apps.engines.snakemake.jobs import Job

# We promise twice the files of greedy, and leave the rest for the error of its simulation.
_ALLOWANCE = 1.5
_Rank = tuple[float, bool, int, float, int]


class _File(NamedTuple):
    """`users` are the maker and then the readers. `kinds` are the counts that include it."""

    users: list[Job]
    kinds: tuple[int, ...]


class TempFiles:
    """A simulated run of greedy gives the limits, and an order that keeps to them.

    As in the banker's algorithm, a job may start out of turn only if that order can still be completed
    within the limits. So the run never comes to a halt with the disk full of files that wait for others.
    """

    def __init__(self, jobs: list[Job], capacity: Mapping[str, int], seconds: Callable[[Job], float]) -> None:
        """`jobs` are those of the whole run, parents first. Their order settles greedy's ties."""
        users = {path: [job] for job in jobs for path in job.makes}
        for job in jobs:
            for path in job.reads & users.keys():
                users[path].append(job)
        rules = dict.fromkeys(rule for job in jobs for rule in job.makes.values())
        row = {rule: at for at, rule in enumerate(rules, 1)}
        self._files = [_File(own, (0, row[own[0].makes[path]])) for path, own in users.items()]
        self._made: dict[Job, np.ndarray] = collections.defaultdict(lambda: np.zeros(len(row) + 1, int))
        for file in self._files:
            self._made[file.users[0]][list(file.kinds)] += 1
        self._made, self._kinds = dict(self._made), len(row) + 1

        events = list(_greedy_run(jobs, capacity, seconds)) if users else []
        self._turn = {job: at for at, job in enumerate(job for job, begins in events if begins)}
        ends = {job: at for at, (job, begins) in enumerate(events) if not begins}
        starts = {job: at for at, (job, begins) in enumerate(events) if begins}
        spans = [(starts[file.users[0]], max(map(ends.__getitem__, file.users))) for file in self._files]
        self._usual = self._levels(spans, len(events)).max(axis=1)
        self._most = np.ceil(_ALLOWANCE * self._usual)
        self.look()

    @property
    def is_within_limits(self) -> bool:
        return bool((self._ahead[:, -1] <= self._most).all())

    def excuse(self) -> None:
        """Files that are there already, as after a checkpoint, must leave the other jobs room to run."""
        need = self._ahead[:, -1]
        self._most = np.where(need > self._most, need + self._usual, self._most)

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
                self._held[list(file.kinds)] += 1
        # For each turn, the most files until then if the waiting jobs ran one by one.
        self._levels_by_turn = self._levels(spans, len(self._turn))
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
        """The readers of the files of which there are as many as greedy ever has."""
        crowded = (self._held >= self._usual).tolist()
        return {
            job
            for file in self._files
            if file.users[0].ended is not None and any(crowded[kind] for kind in file.kinds)
            for job in file.users[1:]
        }

    def _levels(self, spans: list[tuple[int, int]], length: int) -> np.ndarray:
        """`[kinds, length + 1]`: the files at each step, given the first and the last step of each."""
        changes = np.zeros((self._kinds, length + 1), np.int32)
        kinds = np.array([file.kinds for file in self._files], int).reshape(-1, 2)
        first, last = np.array(spans, int).reshape(-1, 2, 1).transpose(1, 0, 2)
        np.add.at(changes, (kinds, first), 1)
        np.add.at(changes, (kinds, last + 1), -1)
        return changes.cumsum(axis=1)


def _greedy_run(
    jobs: list[Job], capacity: Mapping[str, int], seconds: Callable[[Job], float]
) -> Iterator[tuple[Job, bool]]:
    """Each start and end. Greedy starts whatever fits: by priority, and then readers of `temp()` files."""
    place = {job: at for at, job in enumerate(jobs)}
    children: dict[Job, list[Job]] = {job: [] for job in jobs}
    awaited, depth = dict.fromkeys(jobs, 0), dict.fromkeys(jobs, 0)
    for job in jobs:
        for parent in filter(place.__contains__, job.parents):
            children[parent].append(job)
            awaited[job] += 1
            depth[job] = max(depth[job], depth[parent] + 1)
    # Only the best job of each rule is tried, since the others need about the same.
    ready: dict[str, list[_Rank]] = collections.defaultdict(list)
    running: list[tuple[float, int]] = []
    free, now = dict(capacity), 0.0

    def offer(job: Job) -> None:
        # Greedy goes by the sizes of inputs. Of the orders that they may give, we take one that keeps few:
        # depth first, and with the readers of one file together.
        since = now if job.reads else 0
        heapq.heappush(ready[job.rule], (-job.priority, not job.reads, -depth[job], since, place[job]))

    def fits(queue: list[_Rank]) -> bool:
        return bool(queue) and all(free[name] >= need for name, need in jobs[queue[0][-1]].needs.items())

    for job in itertools.filterfalse(awaited.get, jobs):
        offer(job)
    while True:
        while queue := min(filter(fits, ready.values()), key=lambda queue: queue[0], default=None):
            job = jobs[heapq.heappop(queue)[-1]]
            free |= {name: free[name] - need for name, need in job.needs.items()}
            heapq.heappush(running, (now + seconds(job), place[job]))
            yield job, True
        if not running:
            return
        now, at = heapq.heappop(running)
        free |= {name: free[name] + need for name, need in jobs[at].needs.items()}
        yield jobs[at], False
        for child in children[jobs[at]]:
            awaited[child] -= 1
            if not awaited[child]:
                offer(child)
