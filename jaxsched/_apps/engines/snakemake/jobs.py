"""Our own record of Snakemake's jobs: who waits for whom, and what has begun and ended."""

import dataclasses
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from snakemake_interface_scheduler_plugins.interfaces.jobs import GroupJobSchedulerInterface

# A limit on how many jobs may start at once. They do not hold it.
JOB_COUNT = "_job_count"


@dataclasses.dataclass(eq=False)
class Job:
    """One of Snakemake's jobs, or a group of them.

    Attributes:
        members: Snakemake's own objects for the single jobs.
        needs: of the resources that have a limit.
        began: in seconds since the run did; likewise `ended`.
        failed: it no longer runs, and has not ended well.
    """

    name: str
    rule: str
    members: list[Any]
    priority: float
    needs: dict[str, int]
    parents: list["Job"] = dataclasses.field(default_factory=list)
    began: float | None = None
    ended: float | None = None
    failed: bool = False


def name_of(job: Any) -> str:
    """It is the same in every run."""
    wildcards = ", ".join(f"{name}={value}" for name, value in sorted(job.wildcards_dict.items()))
    return f"{job.rule.name} ({wildcards})" if wildcards else job.rule.name


class Jobs:
    """Notices ends, failures and changes to the graph, of which Snakemake does not tell a scheduler.

    Attributes:
        capacity: the resources that have a limit.
        running: in the order in which they began.
    """

    def __init__(self, dag: Any, resources: Mapping[str, Any]) -> None:
        """`resources` are those that are free before any job has begun."""
        self._dag = dag
        self._of: dict[Any, Job] = {}
        self._waiting: set[Any] = set()
        self.running: dict[Job, None] = {}
        self.capacity = {
            name: amount
            for name, amount in resources.items()
            if name != JOB_COUNT and amount < sys.maxsize // 2
        }

    def __iter__(self) -> Iterator[Job]:
        return iter(dict.fromkeys(self._of.values()))

    def update(self, selectable: Collection[Any], remaining: Collection[Any]) -> tuple[dict[Job, Any], bool]:
        """Returns Snakemake's object for each ready job, and whether the graph has changed."""
        # The members of a running group still count as remaining.
        waiting = set(remaining).difference(*(job.members for job in self.running if len(job.members) > 1))
        waiting.update(member for theirs in selectable for member in _members(theirs))
        changed = waiting != self._waiting
        for gone in self._waiting - waiting:
            del self._of[gone]
        for theirs in waiting - self._waiting:
            # One that we know has failed, and is tried again.
            self.running.pop(self._of.get(theirs), None)  # type: ignore[arg-type]
            self._of[theirs] = self._new(theirs, [theirs])
        self._waiting, ready = waiting, {}
        for theirs in selectable:
            members = _members(theirs)
            if len(self._of[members[0]].members) != len(members):
                self._of |= dict.fromkeys(members, self._new(theirs, members))
                changed = True
            job = self._of[members[0]]
            # On a cluster, a resource such as memory is only each job's own, and Snakemake does not count it.
            for name in job.needs.keys() - theirs.scheduler_resources.keys():
                self.capacity.pop(name, None)
            job.needs, ready[job] = self._needs(theirs.scheduler_resources), theirs
        if changed:
            for job in dict.fromkeys(map(self._of.__getitem__, waiting)):
                parents = (
                    self._of.get(one) for member in job.members for one in self._dag.job_dependencies(member)
                )
                job.parents = [one for one in dict.fromkeys(parents) if one and one is not job]
        return ready, changed

    def begin(self, job: Job, now: float) -> None:
        job.began, self.running[job] = now, None
        self._waiting.difference_update(job.members)

    def notice_ends(self, now: float) -> list[Job]:
        ended = [job for job in self.running if all(map(self._dag.finished, job.members))]
        for job in ended:
            job.ended = now
            del self.running[job]
        return ended

    def notice_failures(self, free: Mapping[str, Any]) -> bool:
        """Resources that are free again though their job has not ended show that it failed."""
        failed = False
        for job in list(self.running):
            held = self.held()
            spare = {name: held[name] - (amount - free[name]) for name, amount in self.capacity.items()}
            if max(spare.values(), default=0) <= 0:
                break
            if job.needs and all(job.needs.get(name, 0) <= amount for name, amount in spare.items()):
                del self.running[job]
                failed = job.failed = True
        return failed

    def held(self) -> dict[str, int]:
        return {name: sum(job.needs.get(name, 0) for job in self.running) for name in self.capacity}

    def _new(self, theirs: Any, members: list[Any]) -> Job:
        name = " + ".join(sorted(map(name_of, members)))
        rule = " + ".join(sorted({member.rule.name for member in members}))
        # Snakemake keeps `scheduler_resources` as first read, even if they depend on inputs yet to be made.
        return Job(name, rule, members, theirs.priority, self._needs(theirs.resources))

    def _needs(self, resources: Any) -> dict[str, int]:
        return {
            name: min(amount, self.capacity[name])
            for name, amount in resources.items()
            if name in self.capacity and isinstance(amount, int) and amount > 0
        }


def _members(theirs: Any) -> list[Any]:
    return list(theirs.jobs) if isinstance(theirs, GroupJobSchedulerInterface) else [theirs]  # type: ignore[call-overload]
