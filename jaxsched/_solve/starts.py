"""First plans, from which every search starts. Each is replayed in float64, and not yet offered."""

import math
from collections.abc import Callable

import jax
import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._heuristics.cost_aware import cost_weighted
from jaxsched._heuristics.heft import heft
from jaxsched._heuristics.on_host import heft_on_host, host_seconds
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import run_program
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

_COST_WEIGHTS = (1.0, 0.5, 0.25)
# HEFT on the host may take this share of the time allowed, between these seconds.
_HOST_SHARE, _HOST_SECONDS = 0.05, (0.02, 0.5)


def run_once(request: Request, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan."""
    # The replay simulates it, so the scheduler need not.
    padded = without_ports(request.padded_on_host) if request.problem._ports else request.padded
    return replay(request.problem, run_program(request.clock, scheduler, padded))


def heft_plan(incumbent: Incumbent, found: Schedule | None = None) -> Schedule:
    """HEFT's, against which every method is reported, unless a program has already `found` it."""
    schedule = heft_for(incumbent.request) if found is None else replay(incumbent.request.problem, found)
    incumbent.record(heft=schedule.makespan)
    return schedule


def heft_for(request: Request) -> Schedule:
    if not starts_on_host(request):
        return run_once(request, heft)
    is_narrow = request.origin == 0 and jax.dtypes.canonicalize_dtype(float) == np.float32
    return heft_on_host(request.problem, np.float32 if is_narrow else np.float64)


def starts_on_host(request: Request) -> bool:
    """Whether HEFT does without compiling. Only the scan steers round missing links."""
    problem = request.problem
    linked = ((problem.bandwidth > 0) | np.eye(len(problem.bandwidth), dtype=bool)).all()
    return bool(linked) and host_seconds(problem) <= np.clip(_HOST_SHARE * request.seconds, *_HOST_SECONDS)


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
