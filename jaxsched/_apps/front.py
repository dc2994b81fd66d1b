"""A front by the clock, as the command line needs it: replayed in float64, and checked."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import jax
import numpy as np

from jaxsched._heuristics.heft import heft
from jaxsched._model.check import check
from jaxsched._model.front import Front
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, Solution
from jaxsched._objectives.objective import objective_of
from jaxsched._search.fronts import pareto
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.request import Job
from jaxsched._solve.solve import solve
from jaxsched._timing.replay import replay

DEFAULT_SECONDS = 10.0
_SHARE_FOR_THE_FASTEST = 0.2
_SECONDS_BETWEEN_LOOKS = 0.2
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
    goal: pareto.FrontOptions,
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
    problem = unpadded(problem)
    # This also finds a feasible plan where links are missing. A bad limit reaches it as it was given.
    fastest = solve(
        problem,
        seconds * _SHARE_FOR_THE_FASTEST if seconds and seconds > 0 else seconds,
        generations=generations if generations is None else min(generations, 40),
        seed=seed,
    )
    interrupted = fastest.interrupted
    with Clock() as clock:
        job = Job(
            problem=problem,
            clock=clock,
            seconds=(seconds or math.inf) - fastest.seconds,
            generations=generations,
            seed=seed,
            config=None,
            objective="energy" if "energy" in goal.objectives else "makespan",
            initial=[],
            checkpoint=None,
            progress=progress or (lambda done, best: None),
        )
        first = jax.device_get(heft(job.padded))
        baseline = replay(problem, first.processor, first.order)
        plans = [fastest.schedule, baseline]
        if not interrupted:
            found, interrupted = _search(job, goal, fastest.schedule)
            plans += found
        front = exact_front(problem, goal.names, plans)
        return Survey(
            front,
            fastest,
            baseline,
            fastest.seconds + clock.seconds,
            fastest.compile_seconds + clock.compile_seconds,
            interrupted,
        )


def exact_front(problem: Problem, names: Sequence[str], plans: Sequence[Schedule]) -> Front:
    """The plans that, replayed in float64, are neither dominated nor repeats. Each has passed `check`."""
    schedules = [replay(problem, plan.processor, plan.order) for plan in plans]
    values = np.array([[objective_of(name, problem, schedule) for name in names] for schedule in schedules])
    kept: list[int] = []
    for row in np.flatnonzero(np.isfinite(values).all(axis=1)).tolist():
        if not (values[kept] <= values[row] * (1 + _ROUNDING)).all(axis=1).any():
            kept = [*(old for old in kept if (values[row] > values[old] * (1 + _ROUNDING)).any()), row]
    kept.sort(key=lambda row: tuple(values[row]))
    for row in kept:
        check(problem, schedules[row])
    stacked = jax.tree.map(lambda *rows: np.stack(rows), *(schedules[row] for row in kept))
    return Front(
        objectives=values[kept], valid=np.ones(len(kept), bool), schedules=stacked, names=tuple(names)
    )


def _search(job: Job, goal: pareto.FrontOptions, fastest: Schedule) -> tuple[list[Schedule], bool]:
    """The plans of the front, and whether Ctrl-C ended the search."""
    padded, search, interrupted = job.padded, None, False
    try:
        search = pareto.begin(job.random_words(), padded, [_padded(fastest, job)], goal)
        with job.clock.compiling():
            jax.block_until_ready(pareto.advance(search, padded, 0, goal))
        done, stride, limit = 0, 1, math.inf if job.generations is None else job.generations
        while done < limit and (began := job.clock.seconds) < job.seconds:
            stride = int(min(stride, limit - done))
            search = jax.block_until_ready(pareto.advance(search, padded, stride, goal))
            done, now = done + stride, job.clock.seconds
            job.progress(max(done / limit, now / job.seconds), fastest.makespan)
            stride = max(
                int(stride * min(_SECONDS_BETWEEN_LOOKS, job.seconds - now) / max(now - began, 1e-4)), 1
            )
    except KeyboardInterrupt:
        interrupted = True
    if search is None:
        return [], interrupted
    front = jax.device_get(pareto.conclude(search, padded, goal))
    return [front.schedule(row) for row in range(front.valid.sum())], interrupted


def _padded(schedule: Schedule, job: Job) -> Schedule:
    """A schedule of the job's padded problem."""
    tasks, size = len(schedule.order), len(job.padded.times)
    start, finish = (
        np.pad(times - job.origin, (0, size - tasks)) for times in (schedule.start, schedule.finish)
    )
    processor = np.pad(schedule.processor, (0, size - tasks), constant_values=-1)
    order = np.append(schedule.order, np.arange(tasks, size, dtype=np.int32))
    return Schedule(processor, start, finish, order, finish.max())
