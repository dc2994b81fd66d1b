"""Planning for ports, as a method of `solve`: searches that mind them and searches that do not, by turns."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from jaxsched._model.features import PORTS, RESOURCES
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._objectives.money import cost
from jaxsched._objectives.objective import MAKESPAN
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.methods.memetic import MEMETIC
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.methods.turns import take_turn
from jaxsched._solve.request import INITIAL, LIMITS, Request
from jaxsched._solve.starts import heft_plan
from jaxsched._timing.replay import replay

# Ports matter little if they lengthen a plan by less than the first factor, and not at all by the second.
_SLIGHT, _NONE = 1.1, 1.002
_BLIND_SHARE, _SPRINT_SHARE = 0.35, 0.3
_ROUNDS = 6


def shared_method(blind: Sequence[Method]) -> Method:
    """`blind` are the methods for problems without ports. They search better, where ports matter little."""

    def suits(request: Request) -> bool:
        """A checkpoint holds one search, so it is left to the memetic one."""
        return PORTS in request.features and request.checkpoint is None and request.in_one_process

    features = "edges", "release times", RESOURCES, PORTS, *ANY_OBJECTIVE, LIMITS, INITIAL
    return Method("auto", functools.partial(_search, blind), features, suits=suits)


def _search(blind: Sequence[Method], incumbent: Incumbent) -> None:
    request, free = incumbent.request, without_ports(incumbent.request.problem)
    heft = heft_plan(incumbent)
    for plan in (*request.initial, heft):
        incumbent.offer(plan)
    if not request.objective.is_makespan or request.constrained:
        if heft.makespan > _NONE * replay(free, heft).makespan or request.deadline is not None:
            take_turn(incumbent, [MEMETIC], _SPRINT_SHARE, objective=MAKESPAN, deadline=None, budget=None)
        _ever_more_careful(blind, incumbent, free)
        return
    if heft.makespan <= _SLIGHT * replay(free, heft).makespan:
        promised, run = take_turn(incumbent, blind, _BLIND_SHARE, problem=free)
        if promised and run and run.makespan <= _NONE * promised.makespan:
            take_turn(incumbent, blind, 0.5, problem=free)
    take_turn(incumbent, [MEMETIC], 1.0)


def _ever_more_careful(blind: Sequence[Method], incumbent: Incumbent, free: Problem) -> None:
    """Searches without ports. After a plan that they spoil, links count as slower and limits as tighter."""
    request, slowdown, tightening = incumbent.request, 1.0, np.ones(2)
    apart, limits = free.machine[:, None] != free.machine, (request.deadline, request.budget)
    for left in range(_ROUNDS, 0, -1):
        slowed = free.replace(bandwidth=np.where(apart, free.bandwidth / slowdown, free.bandwidth))
        deadline, budget = (limit and limit * share for limit, share in zip(limits, tightening, strict=True))
        promised, run = take_turn(
            incumbent, blind, 1 / left, problem=slowed, deadline=deadline, budget=budget
        )
        if not promised or not run or math.isinf(run.makespan):
            continue
        # A user's function sees the problem, so that must stay as it is.
        if not request.as_given:
            slowdown = max(
                slowdown * float(np.clip((run.makespan / (promised.makespan or 1)) ** 2, 0.5, 3)), 1
            )
        for at, value in enumerate((run.makespan, cost(request.problem, run))):
            tightening[at] = min(tightening[at] * ((limits[at] or value or 1) / (value or 1)) ** 0.5, 1)
