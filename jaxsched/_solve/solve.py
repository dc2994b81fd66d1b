"""`solve`: from a problem to a checked schedule, in a given time."""

import contextlib
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, overload

import jax
import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._model.atomic import ensure_writable
from jaxsched._model.check import check
from jaxsched._model.errors import InputError, NoScheduleError
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Solution
from jaxsched._search.config import Config
from jaxsched._search.evolve import listed
from jaxsched._solve import arguments
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.errors import limits_error
from jaxsched._solve.loop.checkpoint import fingerprint
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.methods import turns
from jaxsched._solve.request import Job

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
    devices: Sequence[Any] | None = None,
    _progress: Callable[[float, float], None] | None = None,
) -> Solution | list[Solution]:
    """Finds the best schedule that it can in the time given, replays it in float64 and checks it.

    It stops early at a schedule that is proven optimal. Ctrl-C ends it with the best so far.

    Args:
        problem: one, or a list for a list of solutions. Each gets the whole time, on a GPU many at once.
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
        devices: such as `jax.devices()`. Each becomes an island, or takes its share of a list. By default
            all CPU cores, or one GPU.

    Raises:
        NoScheduleError: if no feasible schedule was found, or none within the limits. It says how close
            the search came, and whether one is impossible.
    """
    arguments.validate(seconds, seed, generations, method, config)
    if seconds is None and generations is None:
        seconds, generations = (_DEFAULT_SECONDS, None) if config is None else (None, config.generations)
    deadline, budget = arguments.limit("deadline", deadline), arguments.limit("budget", budget)
    if objective is None:
        objective = (config or Config()).objective
        objective = "cost" if objective == "makespan" and deadline is not None else objective
    objective = Config(objective=objective).objective
    problems, initials = arguments.paired(problem, initial)
    if checkpoint is not None:
        if len(problems) > 1:
            raise InputError("a checkpoint holds one problem, but a list was given")
        ensure_writable(checkpoint)

    fleet = None if devices is None else DeviceMesh(devices)
    jobs = [
        Job(
            problem=one,
            clock=Clock(),
            seconds=seconds or math.inf,
            generations=generations,
            seed=int(seed),
            config=config,
            objective=objective,
            initial=[arguments.usable(one, schedule) for schedule in listed(schedules)],
            checkpoint=checkpoint,
            progress=_progress or (lambda done, best: None),
            deadline=deadline,
            budget=budget,
            fleet=fleet,
        )
        for one, schedules in zip(map(unpadded, problems), initials, strict=True)
    ]
    if fleet:
        options = seconds, generations, seed, method, deadline, budget, checkpoint is None
        fleet.require_same(options, [fingerprint(job.problem) for job in jobs])
    with jax.default_device(fleet.home) if fleet else contextlib.nullcontext():
        solutions = _solve_all(jobs, method, fleet)
    return solutions[0] if isinstance(problem, Problem) else solutions


def _solve_all(jobs: list[Job], method: str, fleet: DeviceMesh | None) -> list[Solution]:
    solutions: dict[int, Solution] = {}
    interrupted = False
    for group, search in turns(jobs, method, fleet):
        with Clock() as clock:
            for job in group:
                # After Ctrl-C the remaining problems get what can be had at once.
                job.clock, job.seconds = clock, 1e-9 if interrupted else job.seconds
            try:
                search()
            except KeyboardInterrupt:
                if any(job.best is None and job.closest is None for job in group):
                    raise
                interrupted = True
            solutions |= {id(job): _finish(job, method, interrupted) for job in group}
    return [solutions[id(job)] for job in jobs]


def _finish(job: Job, method: str, interrupted: bool) -> Solution:
    if job.best is None and job.closest is not None:
        raise limits_error(job.problem, job.limits, job.deadline, job.budget, job.closest, job.bound)
    if job.best is None:
        possible = linked_assignment(job.problem) is not None
        outlook = 'one exists, and the method "auto" finds it' if possible else "one may still exist"
        raise NoScheduleError(f'no feasible schedule was found by the method "{method}", but {outlook}')
    check(job.problem, job.best)
    # The search ranked in float32, and decoding the winner once more may have compacted it.
    history = np.maximum(job.history, job.value)
    history[-1:] = job.value
    bound, device = (
        min(job.bound, float(job.best.makespan)),
        job.fleet.home if job.fleet else jax.devices()[0],
    )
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
        device=job.device
        or (sizing.cpu_name(job.workers) if device.platform == "cpu" else device.device_kind),
    )
