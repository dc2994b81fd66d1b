"""`solve`: from a problem to a checked schedule, in a given time."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

import jax
import numpy as np

from jaxsched._evolve.config import Config
from jaxsched._evolve.evolve import listed
from jaxsched._model.atomic import ensure_writable
from jaxsched._model.check import check
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.fingerprint import fingerprint
from jaxsched._model.goal import Goal
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Solution
from jaxsched._objectives.objective import COST, objective_of
from jaxsched._solve import arguments
from jaxsched._solve.devices.cpu import cpu_cores
from jaxsched._solve.devices.driver import problems_at_once
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.errors import no_schedule_error
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.loop.signals import sigterm_as_ctrl_c
from jaxsched._solve.methods import METHODS
from jaxsched._solve.methods.core import CORE_SEARCH, search_together
from jaxsched._solve.methods.method import first_fit
from jaxsched._solve.request import Request

_DEFAULT_SECONDS = 5.0


@overload
def solve(problem: Problem, seconds: float | None = None, **options: Any) -> Solution: ...
@overload
def solve(problem: Sequence[Problem], seconds: float | None = None, **options: Any) -> list[Solution]: ...
@standard_promotion  # type: ignore[misc]
def solve(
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
    exact: bool = True,
    _progress: Callable[[float, float], None] | None = None,
    _announce: Callable[[float, float], None] | None = None,
) -> Solution | list[Solution]:
    """Finds the best schedule that it can in the time given, replays it in float64 and checks it.

    It stops early at a schedule that is proven optimal. Ctrl-C or SIGTERM ends it with the best so far.

    Args:
        problem: one, or a list for a list of solutions. Each gets the whole time, on a GPU many at once.
        seconds: the time allowed. Where a method or a function of yours must compile, that comes on top.
        seed: fixes the result, for a number of generations without `seconds`.
        generations: the most generations. With neither limit, those of `config`, or else 5 seconds.
        method: "auto", "paper", or the name of a one-pass scheduler such as "heft".
        config: by default, our algorithm with a population that fits the device.
        objective: as in `Config`, whose own it replaces. With a deadline it is by default the cost.
        deadline: the time by which all tasks must end. It replaces that of `config`. Of equally cheap
            plans the shorter wins.
        budget: the most that the plan may cost. With either limit, and for the least cost or energy,
            tasks must also end by their `due` times, unless the objective is a tardiness.
        initial: a schedule or a list of them to start from; for a list of problems, one entry each.
        checkpoint: a file to which the search saves itself as it runs, and from which it resumes.
        devices: such as `jax.devices()`. Each becomes an island, or takes its share of a list. By default
            all CPU cores, or one GPU.
        exact: whether CP-SAT runs beside the search, for proofs and bounds. It does so if the extra [exact]
            is installed, the problem is small, and the run has a time limit.

    Raises:
        NoScheduleError: if no feasible schedule was found, or none within the limits. It says whether
            one is impossible and why, and it carries the closest plan.
    """
    arguments.validate(seconds, seed, generations, method, config)
    if seconds is None and generations is None:
        seconds, generations = (_DEFAULT_SECONDS, None) if config is None else (None, config.generations)
    deadline, budget = arguments.limit("deadline", deadline), arguments.limit("budget", budget)
    by_cost = deadline is not None
    if config is not None and config.deadline is not None:
        deadline = deadline if by_cost else arguments.limit("deadline", config.deadline)
        config = config.replace(deadline=None)
    if objective is None:
        objective = (config or Config()).objective
        objective = COST.name if objective_of(objective).is_makespan and by_cost else objective
    goal, (problems, initials) = objective_of(objective), arguments.paired(problem, initial)
    for one in problems:
        require_support("solve", one)
    if checkpoint is not None:
        if len(problems) > 1:
            raise InputError("a checkpoint holds one problem, but a list was given")
        ensure_writable(checkpoint)
    mesh, clock = None if devices is None else DeviceMesh(devices), Clock()
    requests = [
        Request(
            problem=one,
            clock=clock,
            objective=goal.fitted(padded, one.times.shape),
            seconds=seconds or math.inf,
            generations=generations,
            seed=int(seed),
            config=config,
            initial=[arguments.usable(one, schedule) for schedule in listed(schedules)],
            checkpoint=checkpoint,
            progress=_progress or Request.progress,
            announce=_announce or Request.announce,
            deadline=deadline,
            budget=budget,
            mesh=mesh,
            exact=bool(exact),
        )
        for padded, one, schedules in zip(problems, map(unpadded, problems), initials, strict=True)
    ]
    if mesh:
        options = seconds, generations, seed, method, deadline, budget, checkpoint is None
        mesh.require_same(options, [fingerprint(request.problem) for request in requests])
    # The first call imports a library, which must not use up the search's time.
    cpu_cores()
    solutions: dict[int, Solution] = {}
    with sigterm_as_ctrl_c(), jax.default_device(mesh.home) if mesh else contextlib.nullcontext():
        interrupted = False
        for numbers, search in list(_turns(requests, method, mesh)):
            group = [requests[at] for at in numbers]
            try:
                found = _solved(group, search, method, interrupted)
            except KeyboardInterrupt:
                # Earlier results are worth the wait for a first plan here, unless Ctrl-C comes again.
                if interrupted or not solutions:
                    raise
                found = _solved(group, search, method, True)
            interrupted = found[0].interrupted
            solutions |= zip(numbers, found, strict=True)
    return solutions[0] if isinstance(problem, Problem) else [solutions[at] for at in range(len(requests))]


def _turns(
    requests: list[Request], name: str, mesh: DeviceMesh | None
) -> Iterator[tuple[list[int], Callable[..., None]]]:
    """The numbers of the requests that are searched at the same time, with the search of their incumbents."""
    methods = [first_fit(METHODS[name], request) for request in requests]
    chunk: list[int] = []
    for number, method in enumerate(methods):
        at_once = problems_at_once(requests[number]) if method is CORE_SEARCH and len(requests) > 1 else 1
        if at_once == 1:
            yield [number], method.run
            continue
        chunk.append(number)
        if len(chunk) >= at_once:
            yield chunk, search_together
            chunk = []
    if chunk:
        yield chunk, search_together


def _solved(group: list[Request], search: Callable[..., None], method: str, hurried: bool) -> list[Solution]:
    """Runs the search. Ctrl-C is an error only while there is no plan to return.

    Args:
        hurried: whether Ctrl-C has already come, so that the problems get what can be had at once.
    """
    with group[0].clock:
        incumbents = [Incumbent(dataclasses.replace(one, seconds=1e-9) if hurried else one) for one in group]
        try:
            search(*incumbents)
            return [_solution(one, method, hurried) for one in incumbents]
        except KeyboardInterrupt:
            if any(one.leader is None for one in incumbents):
                raise
            return [_solution(one, method, True) for one in incumbents]


def _solution(incumbent: Incumbent, method: str, interrupted: bool) -> Solution:
    request, best = incumbent.request, incumbent.best
    if best is None:
        raise no_schedule_error(incumbent, method)
    # The search ranked in float32, and decoding the winner once more may have compacted it.
    history = np.maximum(incumbent.history, incumbent.value)
    history[-1:] = incumbent.value
    check(request.problem, best, request.now)
    return Solution(
        schedule=best,
        objective=incumbent.value,
        objective_name=request.objective.name,
        evaluations=incumbent.evaluations,
        history=history,
        lower_bound=min(
            incumbent.objective_bound if request.objective.is_makespan else incumbent.bound,
            float(best.makespan),
        ),
        objective_bound=incumbent.value if incumbent.proven else incumbent.objective_bound,
        optimal=bool(incumbent.proven),
        heft_makespan=incumbent.heft_makespan,
        seconds=request.clock.seconds,
        compile_seconds=request.clock.compile_seconds,
        interrupted=interrupted,
        device=incumbent.device,
        searches=tuple(incumbent.searches),
        problem=request.problem,
        goal=Goal(
            None if request.objective.is_users else request.objective.given, request.deadline, request.budget
        ),
    )
