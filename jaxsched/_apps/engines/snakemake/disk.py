"""Keeps the bytes of `temp()` files within the user's limit, and learns how large they are."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jaxsched._apps.engines.snakemake import records
from jaxsched._apps.engines.snakemake.banker import Banker, File
from jaxsched._apps.engines.snakemake.inputs import Growth, Inputs, bytes_of
from jaxsched._apps.engines.snakemake.jobs import Job, name_of
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.rules.thrift import thrifty_order

# A file that has never been made is taken to be this many times what its rule's others suggest. If its rule
# has made none, it is taken to fill the disk, but to be no more than so many times the largest of any rule.
_MARGIN, _STRANGER = 1.25, 10


class NoRoomError(NoScheduleError):
    """The run cannot go on within the limit."""


class Disk:
    """Makes a banker anew whenever more is known.

    Attributes:
        files: those that are held or will be, with their expected bytes, as of the last `banker`.
        record: the bytes of the files that have been made, in this run and in earlier ones.
    """

    def __init__(self, limit: float, inputs: Inputs, tasks: Mapping[str, Mapping[str, Any]]) -> None:
        self.limit, self._inputs, self.record = limit, inputs, records.Record(records.OUTPUTS)
        self._true = {path: task["keeps"] for path, task in tasks.items() if task.get("keeps")}
        self._is_stated = bool(tasks)
        self._safe: list[Job] = []
        self._guesses: dict[str, float | None] = {}
        self.files: list[File] = []
        # This one never reads what a failed job should have read.
        self._never = Job("a failed job", "", [], 0, {})

    def learn(self, job: Job) -> bool:
        """Measures the files of a job that has just ended. Returns whether one is larger than expected."""
        is_news = False
        for path, kind, member in self._outputs(job):
            size = bytes_of(path) or 0
            is_news |= size > (self._guesses.get(path) or -1)
            self._true[path] = self.record[kind][name_of(member)] = size
        return is_news

    def banker(self, run: list[Job], everyone: list[Job], is_planned: bool) -> Banker:
        """The safe order is the run's own if that fits, or else the last one, or else a depth-first one.

        Args:
            run: the jobs that have begun, and then those to come in their order.
            everyone: also those that have failed, or wait for one that has.
        """
        users = self._users(run, everyone)
        expected = self._guesses = self._expected(run, _MARGIN)
        most = np.array([self.limit])
        # A plan has seen to the disk already. Otherwise readers go first once it is half full.
        usual = most * (math.inf if is_planned else 0.5)
        largest = max((size for size in expected.values() if size), default=math.inf)
        strangers = [path for path in users if expected.get(path, 0) is None]

        def files(stranger: float) -> list[File]:
            sizes = (self._size(path, expected, stranger) for path in users)
            return [
                File(own, amount=math.ceil(size)) for own, size in zip(users.values(), sizes, strict=True)
            ]

        found = []
        for order in self._orders(run, files(min(largest, self.limit)), bool(strangers)):
            self.files, turns = files(0), [*order, self._never]
            if strangers:
                room = self.limit - Banker(self.files, turns, most, usual).need[0]
                count = Banker([File(users[path]) for path in strangers], turns, most, usual).need[0]
                self.files = files(math.floor(min(max(room, 0) / max(count, 1), _STRANGER * largest)))
            found.append((Banker(self.files, turns, most, usual), order))
            if found[-1][0].is_within_limits:
                break
        banker, self._safe = min(found, key=lambda one: one[0].need[0])
        return banker

    def require_room(self, run: list[Job], everyone: list[Job]) -> None:
        """Raises if the sizes that are known already leave no order within the limit."""
        users, known = self._users(run, everyone), self._expected(run, 0)
        files = [File(own, amount=math.ceil(self._size(path, known, 0))) for path, own in users.items()]
        most, needs = np.array([self.limit]), []
        for order in self._orders(run, files, has_strangers=False):
            needs.append(Banker(files, [*order, self._never], most, most).need[0])
            if needs[-1] <= self.limit:
                return
        raise NoRoomError(
            f"no order of the jobs was found that keeps within {in_bytes(self.limit)} of storage: the best "
            f"needs {in_bytes(min(needs))}"
        )

    def in_safe_order(self, jobs: Iterable[Job]) -> list[Job]:
        turn = {job: at for at, job in enumerate(self._safe)}
        return sorted(jobs, key=lambda job: turn.get(job, math.inf))

    def _size(self, path: str, expected: Mapping[str, float | None], stranger: float) -> float:
        if path not in self._true and path not in expected:
            self._true[path] = bytes_of(path) or 0
        size = self._true.get(path, expected.get(path))
        return stranger if size is None else size

    def _users(self, run: list[Job], everyone: list[Job]) -> dict[str, list[Job]]:
        """The maker and the readers of each file that is held or will be."""
        users, own = {path: [job] for job in run for path in job.makes}, set(run)
        lost = {path for job in everyone if job not in own for path in job.makes}
        for job in everyone:
            for path in job.reads - lost:
                if path not in users:
                    users[path] = [Job(f"the earlier maker of {path}", "", [], 0, {}, began=0, ended=0)]
                users[path].append(job if job in own else self._never)
        place = {job: at for at, job in enumerate([*run, self._never])}
        return {
            path: sorted(jobs, key=lambda job: place.get(job, -1))
            for path, jobs in users.items()
            if any(job.ended is None for job in jobs)
        }

    def _expected(self, run: list[Job], margin: float) -> dict[str, float | None]:
        """The bytes of the files that are yet to be made; `None` if their rule has made none."""
        growths = {
            kind: Growth(own, self._inputs.record[kind.rpartition(" ")[0]])
            for kind, own in self.record.items()
            if own
        }
        expected: dict[str, float | None] = {}
        for path, kind, member in (one for job in run if job.ended is None for one in self._outputs(job)):
            name, size = name_of(member), self._inputs.size(member)
            if name in self.record[kind] and size == self._inputs.record[member.rule.name].get(name, 0):
                expected[path] = self.record[kind][name]
            else:
                expected[path] = margin * growths[kind].highest(size) if kind in growths else None
        return expected

    def _outputs(self, job: Job) -> Iterator[tuple[str, str, Any]]:
        """Each file's path, kind and maker. A kind is a rule with the number of one of its outputs."""
        for member in () if self._is_stated else job.members:
            for at, path in enumerate(map(str, member.output)):
                if path in job.makes:
                    yield path, f"{member.rule.name} {at}", member

    def _orders(self, run: list[Job], files: list[File], has_strangers: bool) -> Iterator[list[Job]]:
        """While sizes are unknown, only a depth-first order learns them before the disk is full."""
        if not has_strangers:
            yield run
        if set(self._safe) == set(run):
            yield self._safe
        past = [file.users[0] for file in files if not file.users[0].members]
        index = {job: at for at, job in enumerate([*past, *run])}
        keeps, reads = as_outputs(files, index)
        pairs = [(index[one], index[job]) for job in run for one in job.parents if one in index]
        earlier, later = np.array([*pairs, *reads], int).reshape(-1, 2).T
        begun = sum(job.began is not None for job in index)
        _, order = thrifty_order(keeps, reads, earlier, later, np.arange(len(index)), begun)
        yield [run[at - len(past)] for at in order if at >= len(past)]


def as_outputs(files: list[File], index: Mapping[Job, int]) -> tuple[np.ndarray, np.ndarray]:
    """The `[n]` bytes that these jobs make, and `[e, 2]` rows of a maker and a reader."""
    keeps, reads = np.zeros(len(index)), set()
    for (maker, *readers), _, amount in (file for file in files if file.users[0] in index):
        keeps[index[maker]] += amount
        reads |= {(index[maker], index[job]) for job in readers if job in index}
    return keeps, np.array(sorted(reads), int).reshape(-1, 2)
