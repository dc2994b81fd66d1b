"""A front by the clock, as the command line needs it: replayed in float64, and checked."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxsched._apps import storage_front
from jaxsched._evolve.fronts import pareto
from jaxsched._evolve.fronts.pareto import FrontOptions
from jaxsched._heuristics.on_host import heft_on_host, listed
from jaxsched._model.by_site import by_site
from jaxsched._model.check import check
from jaxsched._model.features import require_support
from jaxsched._model.front import Front
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, Solution
from jaxsched._objectives.objective import Objective
from jaxsched._objectives.storage import STORAGE
from jaxsched._solve.devices.threads import side_by_side
from jaxsched._solve.loop import signals
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.loop.pace import Pace
from jaxsched._solve.loop.run import Report, run_search
from jaxsched._solve.request import Request
from jaxsched._solve.solve import solve
from jaxsched._timing.cores import with_cores
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

DEFAULT_SECONDS = 10.0
_SHARE_FOR_THE_FASTEST = 0.2
_EXPECTED_SECONDS = 1e-3
# Equal float64 sums differ by this much when they are taken in another order.
_ROUNDING = 1e-12


@dataclasses.dataclass(frozen=True)
class Survey:
    """A `front` with only valid rows, the search for the `fastest` plan, HEFT's plan, and the time taken."""

    front: Front
    fastest: Solution
    heft: Schedule
    seconds: float
    compile_seconds: float
    interrupted: bool


def survey(
    problem: Problem,
    options: FrontOptions,
    seconds: float | None = None,
    generations: int | None = None,
    seed: int = 0,
    progress: Callable[[float, float], None] | None = None,
) -> Survey:
    """Searches until either limit is reached, or until Ctrl-C.

    Raises:
        NoScheduleError: if no schedule is feasible.
    """
    if seconds is None and generations is None:
        seconds = DEFAULT_SECONDS
    by_limits = {*options.names} == {"makespan", STORAGE.name}
    require_support("solve" if by_limits else "pareto", problem)
    problem = unpadded(problem)
    # This also finds a feasible plan where links are missing. A bad limit reaches it as it was given.
    fastest = solve(
        problem,
        seconds * _SHARE_FOR_THE_FASTEST if seconds and seconds > 0 else seconds,
        generations=generations if generations is None else min(generations, 40),
        seed=seed,
        exact=False,
    )
    if by_limits:
        count = min(options.points - 1, storage_front.MOST_LIMITS)
        found = storage_front.under_limits(
            problem,
            fastest,
            count * (not fastest.interrupted),
            lambda done: progress(done, fastest.makespan) if progress else None,
            seconds=seconds and (1 - _SHARE_FOR_THE_FASTEST) * seconds / count,
            generations=generations,
            seed=seed,
        )
        found.append(fastest)
        front = exact_front(problem, options.objectives, [one.schedule for one in found])
        totals = sum(one.seconds for one in found), sum(one.compile_seconds for one in found)
        return Survey(front, fastest, heft_on_host(problem), *totals, any(one.interrupted for one in found))
    heard: list[int] = []
    fewer, first = by_site(problem), fastest.schedule
    if problem._sites and fewer is not problem:
        first = dataclasses.replace(first, processor=problem._sites.site[first.processor])
    with Clock() as clock:
        request = Request(
            problem=fewer,
            clock=clock,
            objective=min(
                options.objectives, key=lambda one: (one.shifts_with_origin(problem), one.is_makespan)
            ),
            seconds=(seconds or math.inf) - fastest.seconds,
            generations=generations,
            seed=seed,
            progress=lambda done, _: progress(done, fastest.makespan) if progress else None,
        )
        with signals.put_off(heard):
            plans, runner = [first, listed(request.tables)], _FrontRunner(request, options)
        if not (interrupted := fastest.interrupted or bool(heard)):
            try:
                runner.begin(plans[0])
                run_search(runner, [], Pace(request, 1, _EXPECTED_SECONDS))
            except KeyboardInterrupt:
                interrupted = True
        with signals.put_off(heard):
            plans += runner.front()
            if fewer is not problem:
                plans = [with_cores(problem, replay(request.problem, plan)) for plan in plans]
            front = exact_front(problem, options.objectives, [replay(problem, plan) for plan in plans])
        return Survey(
            front,
            fastest,
            plans[1],
            fastest.seconds + clock.seconds,
            fastest.compile_seconds + clock.compile_seconds,
            interrupted,
        )


def exact_front(problem: Problem, objectives: Sequence[Objective], schedules: Sequence[Schedule]) -> Front:
    """The schedules that are neither dominated nor repeats. Each has passed `check`."""
    values = np.array([[one.value(problem, schedule) for one in objectives] for schedule in schedules])
    kept: list[int] = []
    for row in np.flatnonzero(np.isfinite(values).all(axis=1)).tolist():
        if not (values[kept] <= values[row] * (1 + _ROUNDING)).all(axis=1).any():
            kept = [*(old for old in kept if (values[row] > values[old] * (1 + _ROUNDING)).any()), row]
    kept.sort(key=lambda row: tuple(values[row]))
    for row in kept:
        check(problem, schedules[row])
    stacked = jax.tree.map(lambda *rows: np.stack(rows), *(schedules[row] for row in kept))
    return Front(
        objectives=values[kept],
        valid=np.ones(len(kept), bool),
        schedules=stacked,
        names=tuple(one.name for one in objectives),
    )


class _FrontRunner:
    """A `Runner` with no best plan, and so with no incumbent."""

    best_fitness = np.zeros(0)

    def __init__(self, request: Request, options: FrontOptions) -> None:
        self._request, self._options = request, options
        self._state: pareto.FrontState | None = None

    def begin(self, fastest: Schedule) -> None:
        request, clock, options = self._request, self._request.clock, self._options
        with clock.compiling():
            first = request.random_words(), request.padded, [_padded(fastest, request)], options
            # The other two need only the state's shapes, so all three compile side by side.
            state = pareto.begin.eval_shape(*first)
            calls = [
                (pareto.advance, state, request.padded, 0, options),
                (pareto.begin, *first),
                (pareto.conclude, state, request.padded, options),
            ]
            side_by_side(_compile, calls, 2)
        self._state = jax.block_until_ready(pareto.begin(*first))
        with clock.compiling():
            self.advance(0, np.zeros(0), 0)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        state = pareto.advance(self._state, self._request.padded, len(progress), self._options)
        self._state = jax.block_until_ready(state)
        return Report((), ())

    def best_plans(self) -> list[Plan]:
        return []

    def front(self) -> list[Schedule]:
        if self._state is None:
            return []
        front = jax.device_get(pareto.conclude(self._state, self._request.padded, self._options))
        return [front.schedule(row) for row in range(front.valid.sum())]


def _compile(program: Any, *arguments: Any) -> None:
    program.lower(*arguments).compile()


def _padded(schedule: Schedule, request: Request) -> Schedule:
    """A schedule of the request's padded problem."""
    tasks, (processor, order) = len(schedule.order), Plan.of(schedule).resized(len(request.padded.times))
    start, finish = (
        np.pad(x - request.origin, (0, len(order) - tasks)) for x in (schedule.start, schedule.finish)
    )
    return Schedule(np.where(order < tasks, processor, -1), start, finish, order, finish.max())
