"""The search under deadlines and a budget, or for the least cost or energy, as a method of `solve`."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import COST, MAKESPAN
from jaxsched._search.cost.score import MEASURES
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.walks import MOST_ROUNDS, MOVES_A_ROUND, Walks, host_cpu
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.store import Store
from jaxsched._solve.methods.method import Method, first_fit
from jaxsched._solve.request import INITIAL, LIMITS, Request, objective_feature
from jaxsched._solve.starts import cost_aware_plans, heft_plan, linked_plans

_FEWEST_WALKS = 4
_SHARE_FOR_SPRINT = 0.5
# A sprint is not saved, so little of a run with a checkpoint may depend on it.
_LONGEST_UNSAVED_SPRINT = 10.0


def cost_method(for_length: Sequence[Method]) -> Method:
    """Anneals from the list schedulers' plans.

    Args:
        for_length: the methods that mind the makespan alone. They are far better at that, and so run first
            where a short plan is what is lacking.
    """
    features = "edges", "release times", *map(objective_feature, MEASURES), LIMITS, INITIAL
    run = functools.partial(_search, for_length)
    return Method("auto", run, features, suits=lambda request: request.constrained and host_cpu() is not None)


def _search(for_length: Sequence[Method], incumbent: Incumbent) -> None:
    request, clock = incumbent.request, incumbent.request.clock
    if _only_length_matters(request):
        with _for_length(incumbent) as short:
            try:
                first_fit(for_length, short.request).run(short)
            finally:
                lengths = np.array(short.history)
                values = lengths if request.objective.is_makespan else 0.0
                history = np.where(lengths <= request.limits.due.max(), values, np.inf)
                incumbent.record(history=history, heft=short.heft_makespan, device=short.device)
        return
    store, began = Store(incumbent, "thrift", Walks.SAVED), clock.seconds
    seeds = [heft_plan(incumbent), *cost_aware_plans(request)]
    pass_seconds = (clock.seconds - began) / len(seeds)
    incumbent.record(evaluations=len(seeds) * (store.saved is None))
    seeds = [incumbent.offer(seed) for seed in (*seeds, *linked_plans(request, seeds[0]), *request.initial)]
    if store.saved is None and not incumbent.optimal:
        seeds += _sprint(for_length, incumbent, seeds)
    if store.worth_searching():
        count = max(sizing.cpu_cores(), _FEWEST_WALKS) if request.timed else _FEWEST_WALKS
        workers = min(count, sizing.cpu_cores())
        incumbent.record(device=sizing.cpu_name(workers))
        walks = Walks(incumbent, count, workers, sorted(seeds, key=incumbent.rate)[:2], store.saved)
        store.run(walks, MOST_ROUNDS, pass_seconds * MOVES_A_ROUND * count / workers)


def _only_length_matters(request: Request) -> bool:
    problem, objective = request.problem, request.objective
    free = (objective.is_makespan or objective.lacking(problem)) and (
        request.budget is None or COST.lacking(problem)
    )
    return bool(free and np.isinf(problem.due).all())


def _sprint(for_length: Sequence[Method], incumbent: Incumbent, seeds: list[Schedule]) -> list[Schedule]:
    """Runs the makespan search first if no start meets the deadline, or if HEFT's plan, the first start, is
    within the limits and only its makespan can improve.
    """
    request, heft = incumbent.request, incumbent.rate(seeds[0])
    deadline, is_makespan = (
        math.inf if request.deadline is None else request.deadline,
        request.objective.is_makespan,
    )
    if heft.excess == 0 and (is_makespan or heft.value <= incumbent.target):
        enough = -math.inf
    elif min(seed.makespan for seed in seeds) > deadline:
        enough = -math.inf if is_makespan else deadline
    else:
        return []
    seconds = _SHARE_FOR_SPRINT * request.seconds
    if request.checkpoint is not None and request.timed:
        seconds = min(seconds, _LONGEST_UNSAVED_SPRINT)
    with _for_length(
        incumbent,
        seconds=seconds,
        generations=request.generations and math.ceil(_SHARE_FOR_SPRINT * request.generations),
        checkpoint=None,
        enough=enough,
        progress=lambda done, best: request.progress(
            request.clock.seconds / request.seconds, incumbent.value
        ),
    ) as short:
        first_fit(for_length, short.request).run(short)
    return [] if short.best is None else [short.best]


@contextlib.contextmanager
def _for_length(incumbent: Incumbent, **changes: Any) -> Iterator[Incumbent]:
    """The same request for the least makespan, with no limits. Its plan is never lost."""
    short = Incumbent(
        dataclasses.replace(incumbent.request, objective=MAKESPAN, deadline=None, budget=None, **changes)
    )
    short.raise_bound(incumbent.bound)
    try:
        yield short
    finally:
        incumbent.record(short.evaluations)
        incumbent.raise_bound(short.bound)
        if short.best is not None:
            incumbent.offer(short.best)
