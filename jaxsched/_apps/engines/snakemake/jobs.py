"""Our own record of Snakemake's jobs: who waits for whom, and what has begun and ended."""

import dataclasses
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from snakemake_interface_scheduler_plugins.interfaces.jobs import GroupJobSchedulerInterface

# A limit on how many jobs may start at once. They do not hold it.
JOB_COUNT = "_job_count"
# The Snakefile of `jaxsched run` has a global of this name. For each task's output it holds the task's
# `place` in the plan, its `seconds`, and the bytes that it `keeps`.
TASKS = "JAXSCHED_TASKS"


@dataclasses.dataclass(eq=False)
class Job:
    """One of Snakemake's jobs, or a group of them.

    Attributes:
        members: Snakemake's own objects for the single jobs.
        needs: of the resources that have a limit.
        makes: its `temp()` files, each with its rule.
        reads: the `temp()` files of other jobs.
        stated: what `jaxsched run` says of it.
        began: when it was chosen, in seconds since the run began.
        ended: when Snakemake knew of its end.
        ran_from: when a cluster started it, if that is known; likewise `ran_until`.
        failed: it no longer runs, and has not ended well.
    """

    name: str
    rule: str
    members: list[Any]
    priority: float
    needs: dict[str, int]
    parents: list["Job"] = dataclasses.field(default_factory=list)
    makes: dict[str, str] = dataclasses.field(default_factory=dict)
    reads: set[str] = dataclasses.field(default_factory=set)
    stated: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    is_remote: bool = False
    began: float | None = None
    ended: float | None = None
    ran_from: float | None = None
    ran_until: float | None = None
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
        tasks: those of `jaxsched run`, by their outputs.
    """

    def __init__(self, dag: Any, resources: Mapping[str, Any]) -> None:
        """`resources` are those that are free before any job has begun."""
        self._dag, self.tasks = dag, dag.workflow.globals.get(TASKS, {})
        self._of: dict[Any, Job] = {}
        self._waiting: set[Any] = set()
        # Since the last update: the jobs that have ended, and those that were ready and have not begun.
        self._ended: list[Job] = []
        self._passed_over: set[Job] = set()
        # For each of Snakemake's jobs, the checkpoints whose end brought it into the graph.
        self._revealers: dict[Any, list[Job]] = {}
        self.running: dict[Job, None] = {}
        self.capacity = {
            name: amount
            for name, amount in resources.items()
            if name != JOB_COUNT and amount < sys.maxsize // 2
        }

    def __iter__(self) -> Iterator[Job]:
        return iter(dict.fromkeys(self._of.values()))

    def update(
        self, selectable: Collection[Any], remaining: Collection[Any], now: float
    ) -> tuple[dict[Job, Any], bool]:
        """Returns Snakemake's object for each ready job, and whether the graph has changed."""
        failed = {member for theirs in self._dag.workflow.scheduler.failed for member in _members(theirs)}
        lost = [job for job in self.running if job.members[0] in failed]
        for job in lost:
            del self.running[job]
            job.failed = True
        # The members of a running or failed group still count as remaining.
        waiting = set(remaining).difference(
            failed, *(job.members for job in self.running if len(job.members) > 1)
        )
        waiting.update(member for theirs in selectable for member in _members(theirs))
        changed = waiting != self._waiting or bool(lost)
        for gone in self._waiting - waiting:
            del self._of[gone]
        checkpoints = [job for job in self._ended if any(member.is_checkpoint for member in job.members)]
        for theirs in waiting - self._waiting:
            # One that we know has failed, and is tried again.
            self.running.pop(self._of.get(theirs), None)  # type: ignore[arg-type]
            self._of[theirs] = self._new(theirs, [theirs])
            self._revealers.setdefault(theirs, checkpoints)
        self._waiting, ready = waiting, {}
        for theirs in selectable:
            members = _members(theirs)
            if len(self._of[members[0]].members) != len(members):
                self._of |= dict.fromkeys(members, self._new(theirs, members))
                changed = True
            job = self._of[members[0]]
            job.needs, ready[job] = self._needs(theirs.scheduler_resources), theirs
        if changed:
            for job in dict.fromkeys(map(self._of.__getitem__, waiting)):
                self._link(job)
        self._close_gaps(ready, now)
        return ready, changed

    def begin(self, job: Job, now: float) -> None:
        job.began, self.running[job] = now, None
        self._waiting.difference_update(job.members)
        self._passed_over.discard(job)

    def notice_ends(self, now: float) -> list[Job]:
        ended = [job for job in self.running if all(map(self._dag.finished, job.members))]
        for job in ended:
            job.ended = now
            del self.running[job]
        self._ended += ended
        return ended

    def _link(self, job: Job) -> None:
        """A job that a checkpoint revealed has waited for it, even if it reads none of its outputs."""
        parents = [self._of.get(one) for member in job.members for one in self._dag.job_dependencies(member)]
        parents += [one for member in job.members for one in self._revealers[member]]
        job.parents = [one for one in dict.fromkeys(parents) if one and one is not job]
        job.reads = {str(path) for member in job.members for path in self._dag.temp_input(member)}
        job.reads |= self._kept(job.stated.get("parents", ()))
        job.reads -= job.makes.keys()

    def _close_gaps(self, ready: Collection[Job], now: float) -> None:
        """A job lasts until Snakemake offers what waited for it. A gap would cut the critical path."""
        recent = set(self._ended)
        awaited = [
            [one for one in job.parents if one in recent] for job in ready if job not in self._passed_over
        ]
        last = [max(parents, key=lambda job: job.ended or 0) for parents in awaited if parents]
        for job in recent if self._passed_over else last:
            job.ended = now
        self._ended, self._passed_over = [], set(ready)

    def _new(self, theirs: Any, members: list[Any]) -> Job:
        name = " + ".join(sorted(map(name_of, members)))
        rule = " + ".join(sorted({member.rule.name for member in members}))
        workflow = self._dag.workflow
        is_remote = not (workflow.local_exec or theirs.is_local)
        # Snakemake keeps `scheduler_resources` as first read, even if they depend on inputs yet to be made.
        # On a cluster, a resource such as memory is only each job's own, and does not count to the limit.
        needs = {
            name: amount
            for name, amount in self._needs(theirs.resources).items()
            if not (is_remote and workflow.resource_scopes.is_local(name))
        }
        makes = {str(path): member.rule.name for member in members for path in member.temp_output}
        makes = {} if workflow.storage_settings.notemp else makes
        outputs = [str(path) for member in members for path in member.output]
        makes |= dict.fromkeys(self._kept(outputs), rule)
        stated = self.tasks.get(outputs[0], {}) if outputs else {}
        return Job(
            name, rule, members, theirs.priority, needs, makes=makes, stated=stated, is_remote=is_remote
        )

    def _kept(self, paths: Iterable[Any]) -> set[str]:
        return {path for path in map(str, paths) if self.tasks.get(path, {}).get("keeps")}

    def _needs(self, resources: Any) -> dict[str, int]:
        return {
            name: min(amount, self.capacity[name])
            for name, amount in resources.items()
            if name in self.capacity and isinstance(amount, int) and amount > 0
        }


def _members(theirs: Any) -> list[Any]:
    return list(theirs.jobs) if isinstance(theirs, GroupJobSchedulerInterface) else [theirs]  # type: ignore[call-overload]
