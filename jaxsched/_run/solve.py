"""`solve`: from a problem to a checked schedule, in a given time."""

import math
import numbers
import os
from collections.abc import Callable, Sequence
from typing import Any, overload

import jax
import numpy as np

from jaxsched._model.atomic import ensure_writable
from jaxsched._model.check import check
from jaxsched._model.errors import InputError, NoScheduleError
from jaxsched._model.padding import trimmed_schedule, unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, Solution
from jaxsched._run.clock import Clock
from jaxsched._run.job import Job
from jaxsched._run.limits import missed
from jaxsched._run.methods import METHODS
from jaxsched._run.reachability import linked_assignment
from jaxsched._search.config import Config
from jaxsched._search.evolve import listed

_DEFAULT_SECONDS = 5.0


@overload
def solve(problem: Problem, seconds: float | None = None, **options: Any) -> Solution: ...
@overload
def solve(problem: Sequence[Problem], seconds: float | None = None, **options: Any) -> list[Solution]: ...
def solve(  # type: ignore[misc]
    problem: Problem | Sequence[Problem],
    seconds: float | None = None,
    *,
    seed: int = 0,
    generations: int | None = None,
    method: str = "auto",
    config: Config | None = None,
    objective: str | Callable[..., Any] | None = None,
    deadline: float | None = None,
    budget: float | None = None,
    initial: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    _progress: Callable[[float, float], None] | None = None,
) -> Solution | list[Solution]:
    """Finds the best schedule that it can in the time given, replays it in float64 and checks it.

    It stops early at a schedule that is proven optimal. Ctrl-C ends it with the best so far.

    Args:
        problem: one, or a list for a list of solutions. Each gets the whole time.
        seconds: the time allowed. Compiling comes on top, once for each size of problem.
        seed: fixes the result, for one population and a number of generations without `seconds`.
        generations: the most generations. With neither limit, those of `config`, or else 5 seconds.
        method: "auto", "paper", or the name of a one-pass scheduler such as "heft".
        config: by default, our algorithm with a population that fits the device.
        objective: as in `Config`, whose own it replaces. With a deadline it is by default the cost.
        deadline: the time by which all tasks must end. Of equally cheap plans the shorter wins.
        budget: the most that the plan may cost. With either limit, and for the least cost or energy,
            tasks must also end by their `due` times, unless the objective is "tardiness".
        initial: a schedule or a list of them to start from; for a list of problems, one entry each.
        checkpoint: a file to which the search saves itself as it runs, and from which it resumes.

    Raises:
        NoScheduleError: if no feasible schedule was found, or none within the limits. It says how close
            the search came, and whether one is impossible.
    """
    _validate(seconds, seed, generations, method, config)
    if seconds is None and generations is None:
        seconds, generations = (_DEFAULT_SECONDS, None) if config is None else (None, config.generations)
    deadline, budget = _limit("deadline", deadline), _limit("budget", budget)
    if objective is None:
        objective = (config or Config()).objective
        objective = "cost" if objective == "makespan" and deadline is not None else objective
    objective = Config(objective=objective).objective
    problems, initials = _paired(problem, initial)
    if checkpoint is not None:
        if len(problems) > 1:
            raise InputError("a checkpoint holds one problem, but a list was given")
        ensure_writable(checkpoint)

    solutions: list[Solution] = []
    for one, schedules in zip(problems, initials, strict=True):
        # After Ctrl-C the remaining problems get what can be had at once.
        hurried = bool(solutions) and solutions[-1].interrupted
        with Clock() as clock:
            one = unpadded(one)
            job = Job(
                problem=one,
                clock=clock,
                seconds=1e-9 if hurried else seconds or math.inf,
                generations=generations,
                seed=int(seed),
                config=config,
                objective=objective,
                initial=[_usable(one, schedule) for schedule in listed(schedules)],
                checkpoint=checkpoint,
                progress=_progress or (lambda done, best: None),
                deadline=deadline,
                budget=budget,
            )
            solutions.append(_finish(job, method, _interrupted(job, method) or hurried))
    return solutions[0] if isinstance(problem, Problem) else solutions


def _interrupted(job: Job, method: str) -> bool:
    """Runs the method, and says whether Ctrl-C ended it."""
    try:
        METHODS[method](job)
    except KeyboardInterrupt:
        if job.best is None and job.closest is None:
            raise
        return True
    return False


def _finish(job: Job, method: str, interrupted: bool) -> Solution:
    if job.best is None and job.closest is not None:
        raise missed(job.problem, job.limits, job.deadline, job.budget, job.closest, job.bound)
    if job.best is None:
        possible = linked_assignment(job.problem) is not None
        outlook = 'one exists, and the method "auto" finds it' if possible else "one may still exist"
        raise NoScheduleError(f'no feasible schedule was found by the method "{method}", but {outlook}')
    check(job.problem, job.best)
    # The search ranked in float32, and decoding the winner once more may have compacted it.
    history = np.maximum(job.history, job.value)
    history[-1:] = job.value
    bound, device = min(job.bound, float(job.best.makespan)), jax.devices()[0]
    cores = f"CPU, {job.workers} core{'s' * (job.workers > 1)}"
    return Solution(
        schedule=job.best,
        objective=job.value,
        evaluations=job.evaluations,
        history=history,
        lower_bound=bound,
        optimal=job.proven,
        heft_makespan=job.heft_makespan,
        seconds=job.clock.seconds,
        compile_seconds=job.clock.compile_seconds,
        interrupted=interrupted,
        device=cores if device.platform == "cpu" or job.on_host else device.device_kind,
    )


def _validate(seconds: Any, seed: Any, generations: Any, method: Any, config: Any) -> None:
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf):
        raise InputError(f"seconds must be a number above 0, but is {seconds!r}")
    for name, value in ("seed", seed), ("generations", generations or 0):
        if not isinstance(value, numbers.Integral) or value < 0:
            raise InputError(f"{name} must be a whole number, 0 or more, but is {value!r}")
    if method not in tuple(METHODS):
        raise InputError(f"there is no method {method!r}; there are {', '.join(METHODS)}")
    if config is not None and not isinstance(config, Config):
        raise InputError(f"config must be a Config, but is {config!r}")


def _limit(name: str, value: Any) -> float | None:
    """Takes a scalar array too, such as another schedule's makespan."""
    if value is None:
        return None
    number = np.asarray(value) if hasattr(value, "dtype") or isinstance(value, numbers.Real) else np.array(())
    if number.shape or number.dtype.kind not in "iuf" or not number >= 0:
        raise InputError(f"{name} must be a number, 0 or more, but is {value!r}")
    return float(number)


def _paired(problem: Any, initial: Any) -> tuple[list[Problem], list[Any]]:
    """The problems, and the initial schedules of each."""
    if isinstance(problem, Problem):
        return [problem], [initial]
    if not isinstance(problem, list | tuple) or not all(isinstance(one, Problem) for one in problem):
        raise InputError("solve takes a Problem or a list of them; jaxsched.read makes one from a file")
    if initial is not None and not (isinstance(initial, list | tuple) and len(initial) == len(problem)):
        raise InputError(f"initial must have one entry for each of the {len(problem)} problems")
    return list(problem), list(initial or [None] * len(problem))


def _usable(problem: Problem, schedule: Schedule) -> Schedule:
    """An initial schedule without padding. Its times may be out of date, but not its processors and order."""
    schedule, (tasks, processors) = trimmed_schedule(jax.device_get(schedule)), problem.times.shape
    if np.shape(schedule.processor) != (tasks,) or np.max(schedule.processor) >= processors:
        raise InputError(f"an initial schedule is not one of {tasks} tasks on {processors} processors")
    parent, child = np.argsort(schedule.order)[problem.edges].T
    if not np.array_equal(np.sort(schedule.order), np.arange(tasks)) or (child < parent).any():
        raise InputError("an initial schedule's order is not a topological order of this problem's tasks")
    return schedule
