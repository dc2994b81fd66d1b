"""`replan`: a new plan for the rest of a run."""

import contextlib
import dataclasses
import functools
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jaxsched._apps.replan import outages
from jaxsched._apps.replan.by_rules import WholeRun, with_pins
from jaxsched._apps.replan.changes import Replanned, changes_of, usual_move_cost
from jaxsched._apps.replan.due import cheapest_in_time, late
from jaxsched._apps.replan.progress import past_of
from jaxsched._apps.replan.remaining import Remainder
from jaxsched._model.arrays import fitted
from jaxsched._model.check import as_moment, check
from jaxsched._model.display import single
from jaxsched._model.errors import InputError, InvalidScheduleError, NoScheduleError
from jaxsched._model.features import require_support
from jaxsched._model.fingerprint import fingerprint
from jaxsched._model.goal import Goal
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.rules.layout import OldPlan
from jaxsched._model.rules.names import Names
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.limits import TIME_ROUNDING
from jaxsched._objectives.money import cost
from jaxsched._objectives.objective import OBJECTIVES, objective_of
from jaxsched._objectives.weighted import Weighted
from jaxsched._objectives.weighted_sum import WeightedSum
from jaxsched._solve import arguments
from jaxsched._solve.solve import solve
from jaxsched._timing.moved import moved_tasks

_DEFAULT_SECONDS = 1.0
# With this much time, a search returns the best of its starts.
_NO_TIME = 1e-9
_TIE = 1e-9
# Any price beyond this is as good as an infinite one.
_HIGHEST_PRICE = 1e18


@standard_promotion
def replan(
    problem: Problem,
    schedule: Schedule | Result,
    now: float,
    lost: Iterable[int | str] | None = None,
    seconds: float | None = None,
    *,
    seed: int = 0,
    generations: int | None = None,
    method: str = "auto",
    objective: Any = None,
    deadline: float | None = None,
    budget: float | None = None,
    move_cost: float | None = None,
    frozen: float = 0.0,
    pinned: Iterable[int | str] = (),
    down: Mapping[Any, Any] | None = None,
) -> Replanned:
    """Plans anew the tasks that have not started, and returns the whole schedule, checked from `now` on.

    Finished tasks keep their times, and their outputs survive. A running task keeps its processor and
    start, and ends as `schedule` or the problem says, whichever is later. The result is never worse than
    the old plan, where that is still feasible.

    Args:
        problem: as it is now. Indices are stable: new tasks and processors are appended.
        schedule: what really happened before `now`, and the old plan after it. A `Solution` also brings its
            objective, deadline, budget, and the machines that were lost or down.
        lost: all machines or processors that are gone, by name, or processors by index. What was running
            on them runs again.
        seconds: the time allowed; 1 if `generations` is not given either. The rest is as in `solve`.
        objective: a name, or one of `jaxsched.objectives` but the quantile. For "cost" and "energy", due
            times that can still be kept are kept, even at a higher bill than the old plan's.
        move_cost: what it adds to the objective if a task changes its machine, its mode or its place in a
            machine's order. By default it is a quarter of what a typical task adds. At 0 everything is
            planned anew, and at `inf` the plan only slides.
        frozen: tasks that were to start within this time from now only slide.
        pinned: tasks that keep their machine, and their start if any plan allows that.
        down: for a machine or a pool, `(from, until)`, a list of those, or the time at which it is back.

    Raises:
        NoScheduleError: if no feasible schedule was found. It says whether one is impossible.
    """
    goal, digest = Goal(), None
    if isinstance(schedule, Solution) and schedule.problem:
        goal, digest = schedule.goal, fingerprint(schedule.problem)
    given = Goal(objective, deadline, budget, lost, down)
    settings = {"seconds": seconds, "seed": seed, "generations": generations, "method": method}
    return Replanning(problem, schedule, now, goal, given).run(
        solve, digest, move_cost, frozen, pinned, **settings
    )


class Replanning:
    """One call of `replan`. What is `given` replaces the old plan's `goal`, unless it is `None`.

    Attributes:
        slid: the old plan with its new times. It moves only the tasks that have lost their processor.
    """

    def __init__(
        self, problem: Problem, schedule: Schedule | Result, now: float, goal: Goal, given: Goal
    ) -> None:
        self._began, self._asked, now = time.time(), single(problem), as_moment(now)
        require_support("replan", self._asked)
        self._is_same_goal = all(one is None for one in given)
        down = outages.spans_of(goal.down or {}, now) | outages.spans_of(given.down or {}, now)
        self.goal = goal = Goal(
            _usable(self._asked, given.objective, goal.objective),
            arguments.limit("deadline", goal.deadline if given.deadline is None else given.deadline),
            arguments.limit("budget", goal.budget if given.budget is None else given.budget),
            outages.lost_processors(self._asked, goal.lost if given.lost is None else given.lost),
            {name: own for name, own in down.items() if own} or None,
        )
        self._objective = objective_of(goal.objective)
        self.problem = problem = outages.with_outages(self._asked, down)
        self.past = outages.interrupted(problem, past_of(problem, schedule, now, goal.lost), down)
        self._rest = (WholeRun if problem._rules else Remainder)(problem, self.past)
        self.slid = self._rest.joined(self._rest.first_plan)

    def run(
        self,
        search: Callable[..., Solution],
        digest: str | None,
        move_cost: float | None,
        frozen: float,
        pinned: Iterable[int | str],
        **settings: Any,
    ) -> Replanned:
        """`search` takes the arguments of `solve`. `digest` is that of the old plan's problem, if known."""
        problem, past, slid = self.problem, self.past, self.slid
        if settings["seconds"] is None and settings["generations"] is None:
            settings["seconds"] = _DEFAULT_SECONDS
        arguments.validate(
            settings["seconds"], settings["seed"], settings["generations"], settings["method"], None
        )
        price = (
            usual_move_cost(problem, self._objective, slid, ~past.stays)
            if move_cost is None
            else _price(move_cost)
        )
        counts = (past.processor >= 0) & ~past.stays & ~past.again
        old = OldPlan(price, np.where(counts, past.processor, -1), past.mode, *self._old_times())
        named, held = self._pins(pinned, as_moment(frozen), counts)
        untouched = self._untouched()
        plans = [plan for plan in (untouched, slid) if plan and self._is_valid(plan)]
        is_same = self._is_same_goal and digest is not None and fingerprint(problem).startswith(digest)
        plans = plans[1:] if len(plans) > 1 and self._gains(*plans) else plans
        is_idle = bool(plans) and (
            price == _HIGHEST_PRICE or (is_same and move_cost is None and plans[0] is untouched)
        )
        is_idle &= not named.any() or plans[0] is untouched if plans else False
        if is_idle:
            settings["seconds"] = _NO_TIME

        rest = self._rest
        needs_whole = held.any() or problem.job is not None or self.goal.budget is not None
        if not problem._ports and (needs_whole or (price and settings["method"] == "auto")):
            rest = rest if isinstance(rest, WholeRun) else WholeRun(problem, past)
        found, kept = self._searched(search, rest, old, named, held, settings | {"exact": False})
        # The old plan comes first, so that nothing moves without a gain.
        plans = (
            plans[:1] if is_idle else [*(plan for plan in plans if kept(plan)), rest.joined(found.schedule)]
        )
        ranks = [
            (self._misses(plan), self._value(plan) + price * np.sum(moved_tasks(problem, old, plan)))
            for plan in plans
        ]
        best = next(
            plan
            for plan, (misses, value) in zip(plans, ranks, strict=True)
            if misses == min(ranks)[0] and value <= min(ranks)[1] * (1 + _TIE)
        )
        check(problem, best, past.now)
        self._warn_of_limits(best)
        return self._solution(found, best, old, is_free=not (price or held.any()))

    def _value(self, plan: Schedule) -> float:
        return float(self._objective.value(self.problem, plan))

    def _gains(self, plan: Schedule, other: Schedule) -> bool:
        return self._value(other) < self._value(plan) * (1 - _TIE)

    def _old_times(self) -> tuple[np.ndarray, np.ndarray]:
        """Sliding is no move, even where it changes which of two tasks that share nothing is first."""
        keeps_order = self._rest.unchanged or isinstance(self._rest, WholeRun)
        plan = self.slid if keeps_order and np.isfinite(self.slid.finish).all() else self.past
        latest = self.past.finish.max(where=self.past.finish < np.inf, initial=self.past.now)
        return np.nan_to_num(plan.start, posinf=latest), np.nan_to_num(plan.finish, posinf=latest)

    def _untouched(self) -> Schedule | None:
        """The old plan with its very times, if all its tasks can still run where and when they were to."""
        past, ahead = self.past, ~self.past.stays
        if (
            (past.processor < 0).any()
            or past.lost[past.processor[ahead]].any()
            or (past.start[ahead] < past.now).any()
        ):
            return None
        order, processor = past.order.astype(np.int32), past.processor.astype(np.int32)
        return Schedule(processor, past.start, past.finish, order, past.finish.max(), past.mode)

    def _is_valid(self, plan: Schedule) -> bool:
        with contextlib.suppress(InvalidScheduleError):
            check(self.problem, plan, self.past.now)
            return True
        return False

    def _misses(self, plan: Schedule) -> tuple[bool, int]:
        """Whether the plan breaks the budget or the deadline, and how many due times that count it misses."""
        goal, is_priced = self.goal, self._objective.is_priced
        is_dear = goal.budget is not None and cost(self.problem, plan) > goal.budget * (1 + _TIE)
        is_long = goal.deadline is not None and plan.makespan > goal.deadline * (1 + TIME_ROUNDING)
        return bool(is_dear or is_long), int(late(self.problem, plan.finish).sum()) * is_priced

    def _warn_of_limits(self, plan: Schedule) -> None:
        if self._misses(plan)[0]:
            limits = {"deadline": self.goal.deadline, "budget": self.goal.budget}
            words = " and ".join(
                f"the {name} of {limit:g}" for name, limit in limits.items() if limit is not None
            )
            warnings.warn(f"no plan was found that still keeps to {words}", stacklevel=5)

    def _pins(self, pinned: Any, frozen: float, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`[n]` twice: the tasks that are named, and all that are held. A lost machine holds none."""
        past, names = self.past, Names("task", len(counts), self.problem.task_names)
        tasks = [names.find(task, "pinned") for task in ([pinned] if isinstance(pinned, str) else pinned)]
        named, can_stay = np.isin(np.arange(len(counts)), tasks), counts & ~past.lost[past.processor]
        held = can_stay & (named | ((past.start < past.now + frozen) & (frozen > 0)))
        if held.any() and self.problem._ports:
            raise InputError("with ports no task can be pinned or frozen: give a high move_cost instead")
        return named & held, held

    def _searched(
        self,
        search: Any,
        rest: Any,
        old: OldPlan,
        named: np.ndarray,
        held: np.ndarray,
        settings: dict[str, Any],
    ) -> tuple[Solution, Callable[[Schedule], bool]]:
        """What the search finds, and a test of whether another plan keeps the same pins."""
        problem = rest.steadied(old) if isinstance(rest, WholeRun) and old.move_cost else rest.problem
        slid, past = rest.first_plan, self.past
        within = functools.partial(self._within_limits, search, rest)
        if not held.any():
            return within(problem, settings), lambda plan: True
        promised = np.where(named & (past.start >= past.now), past.start, slid.start)
        if not np.allclose(promised, slid.start, _TIE, 0):
            settings["seconds"] = settings["seconds"] and settings["seconds"] / 2
            with contextlib.suppress(NoScheduleError):
                found = within(with_pins(problem, held, slid, promised), settings)
                return found, lambda plan: bool(np.allclose(plan.start[named], promised[named], _TIE, 0))
            warnings.warn(
                "no plan was found in which the pinned tasks keep their starts, so they slide", stacklevel=5
            )
        return within(with_pins(problem, held, slid, slid.start), settings), lambda plan: True

    def _within_limits(self, search: Any, rest: Any, problem: Problem, settings: dict[str, Any]) -> Solution:
        """Limits that can no longer be kept give way to the plan that comes closest."""
        goal, objective = self.goal, self.goal.objective
        first = [rest.first_plan] * bool(np.isfinite(rest.first_plan.makespan))
        if isinstance(objective, Weighted) and isinstance(rest, Remainder) and np.ndim(objective.weights):
            objective = type(objective)(
                fitted(objective.weights[rest.tasks], problem.due.shape, 0, np.float64)
            )
        limits = {"deadline": goal.deadline, "budget": goal.budget if isinstance(rest, WholeRun) else None}
        if self._objective.is_priced:
            due = np.minimum(problem.due, np.inf if goal.deadline is None else goal.deadline)
            due = np.where(self.past.stays, np.inf, due) if isinstance(rest, WholeRun) else due
            return cheapest_in_time(
                search, dataclasses.replace(problem, due=due), first, objective=objective, **settings
            )
        try:
            return search(problem, initial=first, objective=objective, **limits, **settings)
        except NoScheduleError as error:
            if error.closest is None or all(limit is None for limit in limits.values()):
                raise
            hurried = settings | {"seconds": _NO_TIME}
            return search(problem, initial=[error.closest], objective=objective, **hurried)

    def _solution(self, found: Solution, best: Schedule, old: OldPlan, is_free: bool) -> Replanned:
        """`is_free` says whether the search had neither pins nor a price for moves."""
        problem, past, objective, value = self.problem, self.past, self._objective, self._value(best)
        floor, is_over = float(past.finish[past.stays].max(initial=0)), bool(past.stays.all())

        def whole(makespan: Any) -> Any:
            return np.full_like(makespan, floor) if is_over else np.maximum(makespan, floor)

        bound = float(whole(found.lower_bound))
        history = np.maximum(found.history - found.objective + value, value)
        if objective.is_makespan:
            optimal = value <= bound * (1 + _TIE)
        else:
            # A bill for the rest does not count what its leases share with the past.
            optimal = (
                is_over
                or not value
                or (is_free and found.optimal and not (objective.is_priced or problem._ports))
            )
        changed = {
            "schedule": best,
            "objective": value,
            "objective_name": objective.name,
            "history": history,
            "lower_bound": min(bound, float(best.makespan)),
            "objective_bound": value if optimal else bound if objective.is_makespan else 0.0,
            "optimal": bool(optimal),
            "heft_makespan": float(whole(found.heft_makespan)),
            "seconds": time.time() - self._began - found.compile_seconds,
            "problem": problem,
            "goal": self.goal,
        }
        return Replanned(
            **vars(found) | changed,
            changes=changes_of(problem, past, old, best),
            sliding=self._value(self.slid) if self._is_valid(self.slid) else np.inf,
            move_cost=old.move_cost,
            now=past.now,
        )


def _usable(problem: Problem, given: Any, kept: Any) -> Any:
    """The objective. Tasks that are new since it was made have the weight 1."""
    objective = kept if given is None else given
    if isinstance(objective, Weighted) and np.ndim(objective.weights) and given is None:
        tasks = max(len(problem.times), len(objective.weights))
        return type(objective)(fitted(objective.weights, [tasks], 1, np.float64)[: len(problem.times)])
    if isinstance(objective, Weighted):
        return objective.fitted(problem, problem.times.shape)
    if isinstance(objective, WeightedSum) or objective in tuple(OBJECTIVES):
        return objective
    if given is not None:
        raise InputError(
            f"objective must be one of {', '.join(OBJECTIVES)}, or a weighted one of jaxsched.objectives, "
            f"but is {given!r}"
        )
    warnings.warn("replan cannot keep a quantile or a function, so it plans for the makespan", stacklevel=5)
    return "makespan"


def _price(move_cost: Any) -> float:
    if not isinstance(move_cost, int | float | np.number) or not move_cost >= 0:
        raise InputError(f"move_cost must be a number, 0 or more, but is {move_cost!r}")
    return min(float(move_cost), _HIGHEST_PRICE)
