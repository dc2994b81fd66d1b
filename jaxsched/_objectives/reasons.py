"""Why a plan's tasks start when they do, in the user's words. Problem and plan are in NumPy, unpadded."""

import collections
from typing import NamedTuple

import numpy as np

from jaxsched._model.display import groups_of, machine_names_of, moment_text, task_titles_of, time_text
from jaxsched._model.problem import Problem
from jaxsched._model.resources import CORES
from jaxsched._model.rules.calendars import repeated
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import completion
from jaxsched._timing import causes
from jaxsched._timing.plan import earliest_starts
from jaxsched._timing.setups import turns_of
from jaxsched._timing.usage import lacking, usage_of
from jaxsched._timing.waits import all_causes, last_task

OF_LATENESS = "tardiness", "weighted_tardiness", "late_jobs", "max_lateness", "weighted_sum"
_ROUNDING = 1e-6


class Step(NamedTuple):
    """One task of a chain of waits.

    Attributes:
        after: the task that it waited for, or -1.
        kind: one of the words of `causes.py`.
        of: the machine or the resource that it waited for, if any.
        waited: the time from when it was released and its predecessors had ended until its start.
    """

    task: int
    after: int
    kind: str
    of: str
    waited: float
    words: str


class End(NamedTuple):
    """What counts in an objective: a job, or a task alone. `task` is its last, and `due` may be `inf`."""

    name: str
    task: int
    due: float
    late: float
    weight: float


class Reasons:
    """The waits of one plan."""

    def __init__(self, problem: Problem, plan: Schedule) -> None:
        self.problem, self.plan, self._causes = problem, plan, all_causes(problem, plan)
        self._usages, self._titles = usage_of(problem, plan), task_titles_of(problem)
        self._machines, self._ready = (
            machine_names_of(problem),
            earliest_starts(problem, plan.processor).copy(),
        )
        np.maximum.at(self._ready, problem.edges[:, 1], plan.finish[problem.edges[:, 0]])
        self._setups, self._before = np.zeros(len(plan.start)), np.full(len(plan.start), -1)
        if problem.setups is not None:
            turns = turns_of(problem, plan)
            own = turns.setup > 0
            self._setups[turns.task[own]], self._before[turns.task[own]] = turns.setup[own], turns.before[own]
        self._closures = problem.closed and repeated(problem.closed, plan.makespan)
        self._needs = in_modes(problem, plan.mode).needs

    def chain(self, task: int) -> list[Step]:
        """From a task that waited for no other to this one."""
        return [*map(self.step, causes.chain_to(task, self._causes))]

    def step(self, task: int) -> Step:
        problem, plan, (after, kind) = self.problem, self.plan, self._causes[task]
        machine, other, of = self._machines[plan.processor[task]], self._titles[after], ""
        gap = plan.start[task] - (plan.finish[after] if after >= 0 else 0)
        if kind == causes.RESOURCE and (of := lacking(self._usages, plan, task) or CORES) == CORES:
            kind = causes.PROCESSOR
        if kind == causes.DATA:
            words = f"it follows {other}"
            if gap > _ROUNDING * plan.start[task]:
                words += f", whose data takes {time_text(problem, gap)}"
        elif kind == causes.LAG:
            words = f"a lag ties it to {other}"
        elif kind == causes.PROCESSOR:
            of = machine
            words = f"{machine} is busy with {other}" if after >= 0 else f"{machine} is not yet available"
        elif kind == causes.SETUP:
            of, takes = machine, time_text(problem, self._setups[task])
            words = f"{machine} is set up {self._families(task)}, which takes {takes}"
            words += f", after {other}" if after >= 0 else ""
        elif kind == causes.RESOURCE:
            words = f"not enough {of} is free until {other} ends"
        elif kind == causes.CLOSURE:
            of = self._closed_for(task)
            words = f"{of} is closed until {moment_text(problem, plan.start[task])}"
            words += f", and it had to wait for {other} before that" if after >= 0 else ""
        else:
            words = {causes.RELEASE: "it is not released sooner", causes.FIXED: "its start is fixed"}.get(
                kind, "nothing holds it up"
            )
        return Step(task, after, kind, of, max(float(plan.start[task] - self._ready[task]), 0), words)

    def _families(self, task: int) -> str:
        family, names = self.problem.family, self.problem.family_names
        before, own = (names[family[one]] if names else family[one] for one in (self._before[task], task))
        return f"from {before} to {own}" if self._before[task] >= 0 else f"for {own}"

    def _closed_for(self, task: int) -> str:
        """The pool that opens when the task starts, if it needs one such, and else its machine."""
        if (closed := self.problem.closed) and self._closures:
            rows = self._closures[0][np.isclose(self._closures[2], self.plan.start[task], _ROUNDING, 0)]
            for name, amount in closed.amount.items():
                if (
                    name in self._needs
                    and self._needs[name][task]
                    and amount[rows[closed.machine[rows] < 0]].any()
                ):
                    return name
        return self._machines[self.plan.processor[task]]

    def ends(self, weights: np.ndarray | float = 1.0) -> list[End]:
        """All jobs, and the tasks that have a due time or no job. Those that are late most come first."""
        problem, plan, tasks = self.problem, self.plan, len(self.plan.start)
        orders, late = completion.orders_of(problem, weights), completion.lateness(problem, plan)
        last, names = np.arange(len(late)), [*self._titles]
        if problem.job is not None:
            by_finish = plan.finish.argsort(kind="stable")
            by_finish = by_finish[problem.job[by_finish] >= 0]
            last[tasks + problem.job[by_finish]] = by_finish
            names += problem.job_names or [f"job {at}" for at in range(len(late) - tasks)]
        counts = np.flatnonzero((last < tasks) & ((orders.due < np.inf) | (orders.flow_weight > 0)))
        counts = counts[np.lexsort((-plan.finish[last[counts]], -(orders.weight * late)[counts]))]
        return [
            End(names[at], *(one[at].item() for one in (last, orders.due, late, orders.weight)))
            for at in counts
        ]

    def costly(self, objective: str, weights: np.ndarray | float = 1.0) -> list[End]:
        """What the objective of this name hangs on: the late ends, all ends, or else the last task."""
        ends = self.ends(weights) if objective in (*OF_LATENESS, "flow_time") else []
        ends = ends if objective == "flow_time" else [end for end in ends if end.late and end.weight]
        last = last_task(self.plan)
        return ends or [End(self._titles[last], last, np.inf, 0.0, 1.0)]

    def holdups(self, ends: list[End]) -> tuple[dict[str, float], dict[str, float]]:
        """The shares of the time along the chains to these ends: by the tasks' groups, and by cause.

        A task's time counts as a wait if the next in the chain only needed what it held.
        """
        plan, groups = self.plan, groups_of(self.problem) or self._titles
        by_group, by_cause = collections.Counter[str](), collections.Counter[str]()
        for end in ends:
            chain, reached = self.chain(end.task), 0.0
            for step, following in zip(chain, [*chain[1:], None], strict=True):
                start, finish = plan.start[step.task], plan.finish[step.task]
                until = min(finish, plan.start[following.task]) if following else finish
                run, is_queue = max(until - max(start, reached), 0), following and following.kind in _QUEUES
                by_cause[_GAPS.get(step.kind, "other waits").format(step.of)] += max(start - reached, 0)
                by_cause[f"waiting for {following.of}" if following and is_queue else "work in sequence"] += (
                    run
                )
                by_group[groups[step.task] or self._titles[step.task]] += run
                reached = max(until, reached)
        total = by_cause.total() or 1
        return tuple(  # type: ignore[return-value]
            {name: time / total for name, time in one.most_common() if time > _ROUNDING * total}
            for one in (by_group, by_cause)
        )


_QUEUES = causes.PROCESSOR, causes.SETUP, causes.RESOURCE
_GAPS = {
    causes.DATA: "transfers",
    causes.LAG: "lags",
    causes.SETUP: "setups on {}",
    causes.CLOSURE: "closures of {}",
    causes.PROCESSOR: "waiting for {}",
    causes.RELEASE: "release times",
    causes.FIXED: "fixed starts",
}
