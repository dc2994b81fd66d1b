"""First plans, from which every search starts. Each is replayed in float64, and not yet offered."""

import math
from collections.abc import Callable

import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._heuristics.cost_aware import cost_weighted
from jaxsched._heuristics.heft import heft
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import run_program
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

_COST_WEIGHTS = (1.0, 0.5, 0.25)


def run_once(request: Request, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan."""
    # The replay simulates it, so the scheduler need not.
    padded = without_ports(request.padded_on_host) if request.problem._ports else request.padded
    return replay(request.problem, run_program(request.clock, scheduler, padded))


def heft_plan(incumbent: Incumbent, found: Schedule | None = None) -> Schedule:
    """HEFT's, against which every method is reported, unless a program has already `found` it."""
    request = incumbent.request
    schedule = run_once(request, heft) if found is None else replay(request.problem, found)
    incumbent.record(heft=schedule.makespan)
    return schedule


def linked_plans(request: Request, heft: Schedule) -> list[Schedule]:
    """If HEFT ran into a missing link, a plan that avoids them, if one is found."""
    problem = request.problem
    linked = linked_assignment(problem) if math.isinf(heft.makespan) else None
    return [] if linked is None else [replay(problem, Plan(linked, problem._topology.order))]


def cost_aware_plans(request: Request) -> list[Schedule]:
    """Under limits, plans that mind the bill: from the cheapest first to one that is nearly HEFT's."""
    if not request.constrained:
        return []
    problem = request.objective.rates(request.padded) if request.objective.rates else request.padded
    plans = [
        run_program(request.clock, cost_weighted, problem, np.float32(weight)) for weight in _COST_WEIGHTS
    ]
    return [replay(request.problem, plan) for plan in plans]
