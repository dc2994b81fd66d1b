"""Why each task of a schedule with rules starts when it does, in NumPy and without padding."""

import collections
from typing import Any, NamedTuple

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.rules.network import arcs_of
from jaxsched._model.rules.plain import as_scheduled
from jaxsched._model.rules.storage import can_fill
from jaxsched._model.schedule import Schedule
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.setups import turns_of
from jaxsched._timing.sharing.simulation import handovers
from jaxsched._timing.storage import waits_for_room

DATA, LAG, PROCESSOR, SETUP, RESOURCE = "data", "lag", "processor", "setup", "resource"
NOTHING, RELEASE, CLOSURE, FIXED = "nothing", "release", "closure", "fixed start"
# Schedules from `evolve` are in float32.
_ROUNDING = 1e-6


class Cause(NamedTuple):
    """The task that another waited for, or -1, and the `kind` of the wait."""

    task: int
    kind: str


class _Waits(NamedTuple):
    """`[a]` arcs, each with the `gap` by which its target could be sooner. A source of -1 is time 0."""

    source: np.ndarray
    target: np.ndarray
    gap: np.ndarray
    kind: np.ndarray


def _waits(problem: Problem, plan: Schedule) -> _Waits:
    tasks, (parent, child), (start, finish) = (
        np.arange(len(plan.start)),
        problem.edges.T,
        (plan.start, plan.finish),
    )
    turns = turns_of(problem, plan)
    task, processor, before, setup, _ = (column[turns.exists] for column in turns)
    free = np.where(before < 0, problem.available[processor], finish[before]) + setup
    earliest = earliest_starts(problem, plan.processor)
    parts = [
        (tasks * 0 - 1, tasks, start - earliest, np.where(earliest > 0, RELEASE, NOTHING)),
        (parent, child, start[child] - finish[parent] - edge_delays(problem, plan.processor), DATA),
        (before, task, start[task] - free, np.where(setup > 0, SETUP, PROCESSOR)),
    ]
    if problem.fixed_start is not None:
        parts.insert(0, (tasks * 0 - 1, tasks, np.abs(start - problem.fixed_start), FIXED))
    if problem.lags:
        (source, target, length), points = arcs_of(problem.lags), np.column_stack([start, finish]).ravel()
        parts.append((source // 2, target // 2, points[target] - points[source] - length, LAG))
    if (plain := as_scheduled(problem, plan))._sites:
        giver, taker, *_ = handovers(plain, Plan.of(plan), finish - start, start)
        parts.append((giver, taker, start[taker] - finish[giver], RESOURCE))
    if can_fill(problem):
        giver, taker = waits_for_room(problem, plan)
        parts.append((giver, taker, 0 * giver, RESOURCE))
    columns: Any = zip(*(np.broadcast_arrays(*map(np.asarray, part)) for part in parts), strict=True)
    return _Waits(*map(np.concatenate, columns))


def causes_of(problem: Problem, plan: Schedule) -> list[Cause]:
    """For each task. They form a forest. One that a closure held up waited for what came last before that."""
    waits, causes = _waits(problem, plan), {-1: Cause(-1, NOTHING)}
    binds = waits.gap <= _ROUNDING * plan.finish[waits.target]
    reopens = np.isin(plan.start.astype(np.float32), problem._rules.moments.astype(np.float32))  # type: ignore[union-attr]
    is_earlier = np.append(plan.start, -np.inf)[waits.source] < plan.start[waits.target]
    nearest = np.flatnonzero(reopens[waits.target] & is_earlier)
    nearest = nearest[np.argsort(waits.gap[nearest], kind="stable")]
    nearest = nearest[np.unique(waits.target[nearest], return_index=True)[1]]
    kind = np.where(binds, waits.kind, CLOSURE)
    onward = collections.defaultdict(list)
    for at in np.union1d(np.flatnonzero(binds), nearest).tolist():
        onward[int(waits.source[at])].append((int(waits.target[at]), str(kind[at])))
    # A task that no wait explains was given its start by hand, and begins a tree of its own.
    for root in -1, *plan.order.tolist():
        causes.setdefault(root, Cause(-1, NOTHING))
        queue = [root]
        for source in queue:
            for target, word in onward.pop(source, ()):
                if target not in causes:
                    causes[target] = Cause(source, word)
                    queue.append(target)
    return [causes[task] for task in range(len(plan.start))]


def chain_to(task: int, causes: list[Cause]) -> list[int]:
    """The tasks from one that waited for none to this one."""
    chain: dict[int, None] = {}
    while task >= 0 and task not in chain:
        chain[task], task = None, causes[task].task
    return [*chain][::-1]


def slack_by_rules(problem: Problem, plan: Schedule) -> np.ndarray:
    """`[n]`, how far each task may slip before the makespan grows, a rule breaks or it meets a closure."""
    rules, slack = problem._rules, plan.makespan - plan.finish
    assert rules
    for limit, time in (
        (problem.deadline, plan.finish),
        (problem.latest_start, plan.start),
        (problem.fixed_start, plan.start),
    ):
        slack = slack if limit is None else np.minimum(slack, limit - time)
    holder = rules.holder[plan.processor]
    uses = (rules.need[np.arange(len(slack)), plan.mode] > 0) | (np.arange(holder.shape[1]) == 0)
    for own in np.unique(rules.away_holder):
        begins = np.append(rules.moments[rules.away_first[rules.away_holder == own]], np.inf)
        room = np.minimum(
            begins[begins.searchsorted(plan.finish)] - plan.finish,
            begins[begins.searchsorted(plan.start, "right")] - plan.start,
        )
        slack = np.where(
            ((holder == own) & uses).any(axis=1) & (plan.finish > plan.start), np.minimum(slack, room), slack
        )
    waits, before = _waits(problem, plan), None
    source, target, gap = (column[waits.source >= 0] for column in waits[:3])
    while before is None or (slack < before).any():
        before = slack.copy()
        np.minimum.at(slack, source, before[target] + np.maximum(gap, 0))
    return np.maximum(slack, 0)
