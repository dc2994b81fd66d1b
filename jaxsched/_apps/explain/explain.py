"""`explain`: why a plan, a job or a task ends when it does."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxsched._apps.explain.remedies import Remedy, remedies
from jaxsched._model.display import (
    groups_of,
    machine_names_of,
    moment_text,
    plan_of,
    single,
    task_names_of,
    task_titles_of,
    time_text,
)
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.rules.names import Names
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.objective import MAKESPAN, Objective, objective_of
from jaxsched._objectives.reasons import End, Reasons
from jaxsched._objectives.weighted import Weighted
from jaxsched._objectives.wording import objective_text, objective_words

_MOST_CHAINS, _MOST_SUMMED = 5, 50


class Wait(NamedTuple):
    """One task of a chain, with the `kind` of its wait and its `cause` in words.

    Attributes:
        waited: from when it was released and its predecessors had ended until its start.
    """

    task: str
    title: str
    machine: str
    start: float
    finish: float
    waited: float
    kind: str
    cause: str


class Chain(NamedTuple):
    """The waits behind the end of a job or a task, the earliest first. `headline` says how late that is."""

    name: str
    late: float
    headline: str
    waits: list[Wait]


@dataclasses.dataclass(frozen=True)
class Explanation:
    """What an objective hangs on. Printing it gives all of this in words.

    Attributes:
        chains: of the jobs that are late most, of the task that ends last, or of what was asked for.
        by_group: the shares of the time along such chains, by the tasks' rules, phases or jobs.
        by_cause: the same by what they waited for.
        remedies: `(words, gain)` for some changes to the problem, if the plan kept its order.
    """

    objective: str
    value: float
    chains: list[Chain]
    by_group: dict[str, float]
    by_cause: dict[str, float]
    remedies: list[Remedy]
    problem: Problem = dataclasses.field(repr=False)

    def __str__(self) -> str:
        problem, lines = self.problem, []
        for chain in self.chains:
            lines.append(chain.headline)
            lines += (
                f"  {moment_text(problem, one.start)}: {one.title} starts; {one.cause}" for one in chain.waits
            )
        lines.append(
            "Time by cause: " + ", ".join(f"{name} {share:.0%}" for name, share in self.by_cause.items())
        )
        lines += (f"If {self._remedy_text(one)}" for one in self.remedies)
        return "\n".join(lines)

    def _remedy_text(self, remedy: Remedy) -> str:
        gain = objective_text(self.problem, self.objective, remedy.gain)
        return f"{remedy.words}, the {objective_words(self.objective)} falls by {gain}"


def explain(
    problem: Problem, schedule: Schedule | Result, *, objective: Any = None, job: Any = None, task: Any = None
) -> Explanation:
    """Says why a plan is as long or as late as it is: the chain of waits, each with its cause.

    Args:
        objective: as in `solve`; by default that of a `Solution`, or else the makespan.
        job: the name of a job, to explain its end alone; likewise a `task`, by its name or its title.
    """
    problem = single(problem)
    require_support("explain", problem)
    reasons, goal = Reasons(problem, plan_of(problem, schedule)), objective_in(schedule, objective)
    return explained(reasons, goal, _asked(reasons, job, task), is_past=hasattr(schedule, "changes"))


def objective_in(schedule: Schedule | Result, given: Any = None) -> Objective:
    """The objective that a plan was made for, unless another is given."""
    kept = schedule.goal.objective if isinstance(schedule, Solution) else None
    return MAKESPAN if given is None and kept is None else objective_of(kept if given is None else given)


def explained(
    reasons: Reasons, objective: Objective, asked: End | None = None, is_past: bool = False
) -> Explanation:
    """If some of the plan `is_past`, its times are not the problem's, and so no remedy can be tried."""
    problem, plan = reasons.problem, reasons.plan
    weights = objective.measure.weights if isinstance(objective.measure, Weighted) else 1.0
    ends = [asked] if asked else reasons.costly(objective.name, weights)
    shares, value = reasons.holdups(ends[:_MOST_SUMMED]), float(objective.value(problem, plan))
    is_timed = not (asked or is_past or objective.is_priced or objective.name == "quantile")
    found = remedies(problem, plan, objective, *shares) if is_timed and value else []
    chains = [_chain(reasons, end) for end in ends[:_MOST_CHAINS]]
    return Explanation(objective.name, value, chains, *shares, found, problem)


def _asked(reasons: Reasons, job: Any, task: Any) -> End | None:
    problem, finish = reasons.problem, reasons.plan.finish
    if job is not None and task is not None:
        raise InputError("give either a job or a task to explain")
    if task is not None:
        titles, names = task_titles_of(problem), Names("task", len(finish), problem.task_names)
        own = (
            titles.index(task)
            if names.get(task) is None and titles.count(task) == 1
            else names.find(task, "task")
        )
        return End(
            titles[own], own, float(problem.due[own]), max(float(finish[own] - problem.due[own]), 0), 1.0
        )
    if job is None:
        return None
    if problem.job is not None:
        own = Names("job", len(problem.job_due), problem.job_names).find(job, "job")
        tasks, due = np.flatnonzero(problem.job == own), float(problem.job_due[own])
    else:
        groups = groups_of(problem) or ()
        Names("job", 0, [*dict.fromkeys(groups)]).find(str(job), "job")
        tasks, due = np.flatnonzero(np.array(groups) == str(job)), np.inf
    if not len(tasks):
        raise InputError(f"job {job!r} has no tasks")
    last = int(tasks[finish[tasks].argmax()])
    due = min(due, float(problem.due[last]))
    return End(str(job), last, due, max(float(finish[last] - due), 0), 1.0)


def _chain(reasons: Reasons, end: End) -> Chain:
    problem, plan = reasons.problem, reasons.plan
    names, titles, machines = task_names_of(problem), task_titles_of(problem), machine_names_of(problem)
    waits = [
        Wait(
            names[step.task],
            titles[step.task],
            machines[plan.processor[step.task]],
            float(plan.start[step.task]),
            float(plan.finish[step.task]),
            step.waited,
            step.kind,
            step.words,
        )
        for step in reasons.chain(end.task)
    ]
    headline = f"{end.name} ends at {moment_text(problem, plan.finish[end.task], True)}"
    if end.due < np.inf:
        due = moment_text(problem, end.due, True)
        headline += (
            f", {time_text(problem, end.late)} after it is due at {due}"
            if end.late
            else f", and is due at {due}"
        )
    return Chain(end.name, end.late, headline, waits)
