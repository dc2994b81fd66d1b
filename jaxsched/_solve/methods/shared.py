"""Planning for ports, as a method of `solve`: searches that mind them and searches that do not, by turns."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsched._model.features import PORTS, RESOURCES
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.money import cost
from jaxsched._objectives.objective import MAKESPAN
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.methods.memetic import MEMETIC
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method, first_fit
from jaxsched._solve.request import INITIAL, LIMITS, Request
from jaxsched._solve.starts import heft_plan
from jaxsched._timing.cores import with_cores
from jaxsched._timing.replay import replay

# Ports matter little if they lengthen a plan by less than the first factor, and not at all by the second.
_SLIGHT, _NONE = 1.1, 1.002
_BLIND_SHARE, _SPRINT_SHARE = 0.35, 0.3
_ROUNDS = 6


def shared_method(blind: Sequence[Method]) -> Method:
    """`blind` are the methods for problems without ports. They search better, where ports matter little."""

    def suits(request: Request) -> bool:
        """A checkpoint holds one search, so it is left to the memetic one."""
        alone = request.mesh is None or request.mesh.processes == 1
        return PORTS in request.features and request.checkpoint is None and alone

    features = "edges", "release times", RESOURCES, PORTS, *ANY_OBJECTIVE, LIMITS, INITIAL
    return Method("auto", functools.partial(_search, blind), features, suits=suits)


def _search(blind: Sequence[Method], incumbent: Incumbent) -> None:
    request, free = incumbent.request, without_ports(incumbent.request.problem)
    heft = heft_plan(incumbent)
    for plan in (*request.initial, heft):
        incumbent.offer(plan)
    if not request.objective.is_makespan or request.constrained:
        if heft.makespan > _NONE * replay(free, heft).makespan or request.deadline is not None:
            _turn(incumbent, [MEMETIC], _SPRINT_SHARE, objective=MAKESPAN, deadline=None, budget=None)
        _ever_more_careful(blind, incumbent, free)
        return
    if heft.makespan <= _SLIGHT * replay(free, heft).makespan:
        promised, run = _turn(incumbent, blind, _BLIND_SHARE, problem=free)
        if promised and run and run.makespan <= _NONE * promised.makespan:
            _turn(incumbent, blind, 0.5, problem=free)
    _turn(incumbent, [MEMETIC], 1.0)


def _ever_more_careful(blind: Sequence[Method], incumbent: Incumbent, free: Problem) -> None:
    """Searches without ports. After a plan that they spoil, links count as slower and limits as tighter."""
    request, slowdown, tightening = incumbent.request, 1.0, np.ones(2)
    apart, limits = free.machine[:, None] != free.machine, (request.deadline, request.budget)
    for left in range(_ROUNDS, 0, -1):
        slowed = free.replace(bandwidth=np.where(apart, free.bandwidth / slowdown, free.bandwidth))
        deadline, budget = (limit and limit * share for limit, share in zip(limits, tightening, strict=True))
        promised, run = _turn(incumbent, blind, 1 / left, problem=slowed, deadline=deadline, budget=budget)
        if not promised or not run or math.isinf(run.makespan):
            continue
        # A user's function sees the problem, so that must stay as it is.
        if not request.as_given:
            slowdown = max(
                slowdown * float(np.clip((run.makespan / (promised.makespan or 1)) ** 2, 0.5, 3)), 1
            )
        for at, value in enumerate((run.makespan, cost(request.problem, run))):
            tightening[at] = min(tightening[at] * ((limits[at] or value or 1) / (value or 1)) ** 0.5, 1)


def _turn(
    incumbent: Incumbent, methods: Sequence[Method], share: float, **changes: Any
) -> tuple[Schedule | None, Schedule | None]:
    """Searches a changed request for a share of the time left. Returns its plan as promised and as run."""
    request, clock, leader = incumbent.request, incumbent.request.clock, incumbent.leader
    if leader and (incumbent.optimal or request.out_of_time):
        return None, None
    generations = request.generations and math.ceil(
        share * max(request.generations - len(incumbent.history), 0)
    )
    changed = dataclasses.replace(
        request,
        clock=clock.lap(),
        seconds=share * max(request.seconds - clock.seconds, 1e-9),
        generations=generations,
        initial=[leader] if leader else [],
        progress=lambda done, best: request.progress(clock.seconds / request.seconds, incumbent.value),
        **changes,
    )
    own, run = Incumbent(changed.by_site()), None
    own.raise_bound(incumbent.bound)
    try:
        first_fit(methods, own.request).run(own)
    finally:
        before = incumbent.value
        if own.leader:
            plan = with_cores(changed.problem, own.leader) if own.request.whole else own.leader
            run = incumbent.offer(plan)
            if not changed.problem._ports:
                incumbent.offer_sites(plan)
        is_same = (
            changed.problem._ports and changed.objective is request.objective and not request.constrained
        )
        history = np.minimum(own.history, before) if is_same else [before] * len(own.history)
        incumbent.record(own.evaluations, history, device=own.device)
    return own.leader, run
