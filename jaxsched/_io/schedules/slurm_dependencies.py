"""Which jobs wait for which: for their parents, and for what Slurm does not count."""

import collections
from typing import NamedTuple

import numpy as np

from jaxsched._io.schedules.slurm_priorities import priority_order
from jaxsched._io.schedules.slurm_requests import Submission, uncounted
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.plan import Plan
from jaxsched._timing.waits import waits_of

# Linux limits one argument to 128 KiB, and Slurm spends up to 30 bytes on each job in a dependency.
MOST_WAITS = 1000
# The holders of a pool name all those before them, and a gate keeps that from growing without end.
MOST_HOLDERS = 50
# A task of time 0 holds nothing in a plan, but its job does.
_INSTANT = 1e-9


class SlurmJob(NamedTuple):
    """A task's job, or without a task a gate: an empty job that stands for the many that it waits for.

    Attributes:
        after_ok: the earlier jobs, by their places in the list, that must succeed.
        after_any: those that must only end.
        holds: whether it holds something that Slurm does not count.
    """

    task: int | None
    after_ok: list[int]
    after_any: list[int]
    holds: bool = False


def jobs_of(problem: Problem, schedule: Schedule, submission: Submission) -> list[SlurmJob]:
    """The most urgent first. Pinned jobs also wait for those whose place they take."""
    order = schedule.order[np.lexsort((schedule.finish[schedule.order], schedule.start[schedule.order]))]
    plan, held = Plan(schedule.processor, order), uncounted(problem)
    parents = _by_target(*problem.edges.T)
    turns = _givers(problem, plan, schedule) if submission.pin else {}
    givers = {}
    if held:
        only_held = problem.replace(cores=0, needs={one.name: one.need for one in held})
        givers = _givers(only_held, plan, schedule)
    if not submission.pin:
        handed = np.array([(giver, task) for task, own in givers.items() for giver in own], int)
        arcs = np.concatenate([problem.edges, handed.reshape(-1, 2)])
        order = priority_order(problem, order, arcs, _share_left(schedule, submission.now or 0))
    jobs: list[SlurmJob] = []
    place: dict[int, int] = {}
    # A cancelled job ends before its turn. So a task's units are free only once these gates have succeeded
    # and these jobs have ended, among which are the holders before it.
    guards: dict[int, tuple[set[int], set[int]]] = {}
    for task in order.tolist():
        gates, holders = set[int](), set[int]()
        for giver in givers.get(task, ()):
            gates |= guards[giver][0]
            holders |= guards[giver][1]
        if len(gates) + len(holders) > MOST_HOLDERS:
            gates, holders = {_append(jobs, SlurmJob(None, sorted(gates), sorted(holders)))}, set()
        after_ok = gates | {place[parent] for parent in parents.get(task, ())}
        after_any = (holders | {place[other] for other in turns.get(task, ())}) - after_ok
        holds = any(one.need[task] for one in held)
        place[task] = _append(jobs, SlurmJob(task, sorted(after_ok), sorted(after_any), holds))
        guards[task] = gates, holders | {place[task]}
    return jobs


def _share_left(schedule: Schedule, now: float) -> np.ndarray:
    time = np.maximum(schedule.finish - schedule.start, _INSTANT)
    return np.where(schedule.start >= now, 1, np.maximum(schedule.finish - now, 0) / time)


def _append(jobs: list[SlurmJob], job: SlurmJob) -> int:
    """Gives the job's place. Gates go before it if it waits for more jobs than one argument can name."""
    ok, ended = job.after_ok, job.after_any
    while len(ok) + len(ended) > MOST_WAITS:
        gates = [SlurmJob(None, ok[at : at + MOST_WAITS], []) for at in range(0, len(ok), MOST_WAITS)]
        gates += [SlurmJob(None, [], ended[at : at + MOST_WAITS]) for at in range(0, len(ended), MOST_WAITS)]
        ok, ended = list(range(len(jobs), len(jobs) + len(gates))), []
        jobs += gates
    jobs.append(job._replace(after_ok=ok, after_any=ended))
    return len(jobs) - 1


def _givers(problem: Problem, plan: Plan, schedule: Schedule) -> dict[int, list[int]]:
    """For each task, those whose processor or resources it takes over."""
    time = np.maximum(schedule.finish - schedule.start, _INSTANT)
    source, target, _, exists = (
        column[len(problem.edges) :] for column in waits_of(problem, plan, time, schedule.start)
    )
    return _by_target(source[exists], target[exists])


def _by_target(sources: np.ndarray, targets: np.ndarray) -> dict[int, list[int]]:
    found = collections.defaultdict(list)
    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        found[target].append(source)
    return found
