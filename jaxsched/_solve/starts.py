"""First plans, from which every search starts."""

import math
from collections.abc import Callable

import jax
import numpy as np

from jaxsched._bounds.reachability import linked_assignment
from jaxsched._heuristics.on_host import listed
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import run_program
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay
from jaxsched._timing.step import FREE


def first_plans(incumbent: Incumbent) -> list[Schedule]:
    """Offers the user's plans and HEFT's, or one that avoids the missing links that HEFT ran into."""
    if (problem := incumbent.request.problem)._rules:
        plan = incumbent.offer_placed(incumbent.request.tables.place())
        incumbent.record(heft=plan.makespan)
        plans = [*map(incumbent.offer, incumbent.request.initial), plan]
        if problem._rules.disk_size.size:
            # HEFT's order often fills the disks, and a depth-first one is the safe start.
            thrifty = Plan(np.full(len(problem.times), FREE), np.argsort(problem._rules.thrift))
            plans.append(incumbent.offer_placed(incumbent.request.tables.place(thrifty)))
        return plans
    plan = heft_plan(incumbent)
    if math.isinf(plan.makespan) and (linked := linked_assignment(problem)) is not None:
        plan = replay(problem, Plan(linked, problem._topology.order))
    return [*map(incumbent.offer, incumbent.request.initial), incumbent.offer_replayed(plan)]


def heft_plan(incumbent: Incumbent) -> Schedule:
    """HEFT's, against which every method is reported. It is not yet offered."""
    schedule = listed(incumbent.request.tables)
    incumbent.record(heft=schedule.makespan)
    return schedule


def run_once(request: Request, scheduler: Callable[[Problem], Schedule]) -> Schedule:
    """A jitted scheduler's plan, replayed in float64."""
    # The replay simulates it, so the scheduler need not.
    padded = without_ports(request.padded_on_host) if request.problem._ports else request.padded
    plan = run_program(request.clock, scheduler, padded)
    return (
        listed(request.tables, jax.device_get(plan))
        if request.problem._rules
        else replay(request.problem, plan)
    )
