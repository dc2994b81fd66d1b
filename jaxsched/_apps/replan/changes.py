"""What a new plan changes, and what a move costs if the user does not say."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxsched._apps.replan.progress import Past
from jaxsched._model.display import machine_names_of, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.rules.layout import OldPlan
from jaxsched._model.schedule import Schedule, Solution, register_solution
from jaxsched._objectives import completion
from jaxsched._objectives.objective import OBJECTIVES, Objective
from jaxsched._objectives.weighted import Weighted
from jaxsched._solve.goal import weights_of
from jaxsched._timing.moved import moved_tasks

MOVES = "machine", "mode", "order"
# A move must gain this share of what a typical task adds to the objective.
_SHARE = 0.25
_ROUNDING = 1e-9


class Change(NamedTuple):
    """One task that is not as it was.

    Attributes:
        kind: a move, which is "machine", "mode" or "order"; "time" if it only slides; "again" if it was
            running, and starts anew; or "new", for which the old machine is `None` and the old start NaN.
    """

    task: str
    kind: str
    old_machine: str | None
    machine: str
    old_start: float
    start: float


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Replanned(Solution):
    """The `Solution` of `replan`.

    Attributes:
        changes: by their new starts.
        sliding: the objective if no task were moved but those that must be; `inf` if that breaks a rule.
        move_cost: the price at which each move was judged.
        now: when it was made.
    """

    changes: tuple[Change, ...] = dataclasses.field(metadata={"static": True})
    sliding: float
    move_cost: float
    now: float

    @property
    def moves(self) -> tuple[Change, ...]:
        """The changes of a machine, a mode or a place in a machine's order."""
        return tuple(change for change in self.changes if change.kind in MOVES)


register_solution(Replanned)


def changes_of(problem: Problem, past: Past, old: OldPlan, plan: Schedule) -> tuple[Change, ...]:
    elsewhere, reordered = moved_tasks(problem, old, plan)
    is_new, names, machines = past.processor < 0, task_names_of(problem), machine_names_of(problem)
    tests = {
        "new": is_new,
        "again": past.again,
        "mode": elsewhere & (problem.machine[plan.processor] == problem.machine[past.processor]),
        "machine": elsewhere,
        "order": reordered,
        "time": ~np.isclose(plan.start, past.start, _ROUNDING, 0),
    }
    kinds = np.select([*tests.values()], [*tests], "")
    return tuple(
        Change(
            names[task],
            str(kinds[task]),
            None if is_new[task] else machines[past.processor[task]],
            machines[plan.processor[task]],
            np.nan if is_new[task] else float(past.start[task]),
            float(plan.start[task]),
        )
        for task in np.argsort(plan.start, kind="stable")
        if kinds[task]
    )


def usual_move_cost(problem: Problem, objective: Objective, plan: Schedule, ahead: np.ndarray) -> float:
    """For the `[n]` tasks `ahead` in a plan. Many tasks that run at once each add little to its length."""
    times = (plan.finish - plan.start)[ahead]
    if not times.any() or not np.isfinite(times).all():
        return 0.0
    time, span = times[times > 0].mean(), plan.finish[ahead].max() - plan.start[ahead].min()
    orders = completion.orders_of(
        problem, objective.measure.weights if isinstance(objective.measure, Weighted) else 1
    )
    weights = orders.weight[orders.due < np.inf] if (orders.due < np.inf).any() else orders.flow_weight
    weight = float(np.median(weights[weights > 0])) if weights.any() else 1.0
    typical = {"makespan": time * min(2 * span / times.sum(), 1), "late_jobs": weight, "setup_time": time}
    total = 0.0
    for name, factor in weights_of(objective).items():
        if OBJECTIVES[name].is_priced:
            total += factor * float(OBJECTIVES[name].measure(problem, plan)) / len(ahead)
        else:
            total += factor * typical.get(name, time * weight)
    return _SHARE * total
