"""A plan as it runs, in float64. This lays out the arrays for `_core/timing/simulation.h`."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from jaxsched._core import library
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.cores import with_cores
from jaxsched._timing.handover import Waits, drawn
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.sharing.transfers import NO_TRANSFERS, Transfers, transfers_of


class Begun(NamedTuple):
    """The `[n]` tasks of a mask `stay` as a schedule has them. Those that end after `now` still run."""

    stay: np.ndarray
    schedule: Schedule
    now: float


class Simulated(NamedTuple):
    """A schedule, with when the data of each of `[e]` edges has arrived, and when each transfer ends.

    Attributes:
        loads: if they were asked for, each moment from which on the rates differ, with those of all ports.
            Machine `i` of `k` sends through port `i`, and receives through `k + i`.
        handovers: if they were asked for, rows of a task and of one that takes some of its resources.
    """

    schedule: Schedule
    arrival: np.ndarray
    transfers: Transfers
    ends: np.ndarray
    loads: list[tuple[float, list[float]]]
    handovers: np.ndarray


def simulated(
    problem: Problem,
    plan: Plan,
    time: np.ndarray,
    earliest: np.ndarray,
    begun: Begun | None = None,
    first_ready: bool = False,
    with_loads: bool = False,
    with_handovers: bool = False,
    spacing: float = 0.0,
) -> Simulated:
    """Each task takes its `[n]` time, from its `[n]` earliest on. One that can never start does so at `inf`.

    Args:
        first_ready: whether a task may overtake one that is not ready. The plan must then name the leaders
            of sites.
        with_handovers: whether to say who takes whose resources. Each transfer then has its ports to itself,
            and only then may the problem have padding.
        spacing: the least time from one start to the next.
    """
    tasks, edges, machines = len(time), int(problem._topology.edges), len(problem.port)
    transfers = NO_TRANSFERS if with_handovers else transfers_of(problem, plan.processor)
    # The tasks that were running when the problem began come after its own, as tasks that have begun.
    until = problem._sites.running.until if problem._sites else ()
    stay = np.ones(tasks + len(until), np.int32)
    start, finish, takes, ready = np.zeros((4, len(stay)))
    stay[:tasks], takes[:tasks], ready[:tasks], finish[tasks:] = (
        begun.stay if begun else 0,
        time,
        earliest,
        until,
    )
    holds = time > 0
    if begun:
        start[:tasks], finish[:tasks] = begun.schedule.start, begun.schedule.finish
        holds = np.where(begun.stay, begun.schedule.finish > begun.now, holds)
    draws = _draws(problem, plan.processor, holds, named=not first_ready)

    arrival, ends = np.empty(edges), np.zeros(len(transfers.size))
    # There is a moment for each event at most. A handover empties its giver, or is its taker's last.
    loads = np.empty((with_loads * 2 * (len(stay) + len(ends)), 1 + 2 * machines))
    handovers = np.empty((with_handovers * 2 * draws["holder"].size, 3), np.int32)
    counts = np.zeros((2, 1), np.int32)
    library.call(
        "simulate",
        time=takes,
        earliest=ready,
        begun=stay,
        start=start,
        finish=finish,
        order=plan.order,
        spacing=float(spacing),
        first_ready_sites=first_ready * len(problem.machine),
        **draws,
        parent=problem.edges[:edges, 0],
        child=problem.edges[:edges, 1],
        delay=edge_delays(problem, plan.processor)[:edges],
        arrival=arrival,
        ports=np.concatenate([problem.port, problem.port]),
        transfer_parent=transfers.parent,
        sender=transfers.sender,
        receiver=machines + transfers.receiver,
        size=transfers.size,
        latency=transfers.latency,
        limit=transfers.limit,
        item_edge=transfers.item_edge,
        item_transfer=transfers.item_transfer,
        end=ends,
        loads=loads,
        load_count=counts[0],
        handovers=handovers,
        handover_count=counts[1],
    )
    schedule = Schedule(plan.processor, start[:tasks], finish[:tasks], plan.order, finish[:tasks].max())
    rates = [(moment, own) for moment, *own in loads[: counts[0, 0]].tolist()]
    giver, _, holder = handovers[: counts[1, 0]].T
    of_resources = handovers[: len(giver), :2][(giver < tasks) & (holder >= len(problem.machine))]
    return Simulated(schedule, arrival, transfers, ends, rates, of_resources)


def _draws(problem: Problem, processor: np.ndarray, holds: np.ndarray, named: bool) -> dict[str, np.ndarray]:
    """What the `[n]` tasks hold that do hold anything, and then the running ones.

    The first holders are the processors, and the others are resources. If cores are not `named`, any of a
    site's will do.
    """
    processors = len(problem.machine)
    if not (sites := problem._sites):
        return {
            "processor": processor,
            "holder": processor,
            "amount": holds,
            "capacity": np.ones(processors, bool),
        }
    processor = np.concatenate([processor, sites.running.processor])
    row, has, amount = drawn(
        sites, processor, np.concatenate([sites.need * holds[:, None], sites.running.need])
    )
    resources = amount.shape[1]
    holder = processors + row * resources + np.arange(resources)
    capacity = np.ones(holder.max() + 1, np.int32)
    capacity[holder] = has
    # A processor that stands for a whole site runs many tasks at once.
    if named and sites.merged:
        exclusive = np.concatenate([holds & (problem.cores > 0), sites.running.until > 0])
        holder, amount = np.column_stack([holder, processor]), np.column_stack([amount, exclusive])
    return {"processor": processor, "holder": holder, "amount": amount, "capacity": capacity}


def handovers(problem: Problem, plan: Plan, time: np.ndarray, earliest: np.ndarray) -> Waits:
    """The waits for resources that `handover.py` describes, for a concrete problem."""
    pairs = simulated(problem, plan, time, earliest, with_handovers=True).handovers
    source, target = np.divmod(np.unique(pairs @ np.array([len(time), 1], np.int64)), len(time))
    return Waits(source, target, np.zeros(len(source)), np.ones(len(source), bool))


def traffic_under(problem: Problem, schedule: Schedule, with_loads: bool = False) -> Simulated:
    """The transfers that follow from a schedule's own times."""
    nothing, everyone = np.zeros(len(schedule.order)), np.ones(len(schedule.order), bool)
    begun = Begun(everyone, schedule, math.inf)
    return simulated(problem, Plan.of(schedule), nothing, nothing, begun, with_loads=with_loads)


def redispatched(problem: Problem, plan: Plan | Schedule) -> Schedule:
    """The plan's sites, with new cores and a new order: each task starts once it is ready, and fits.

    The problem must have sites. The result is `simulated` only if that needs no other waits between cores.
    """
    assert problem._sites
    sites, tasks = problem._sites, np.arange(len(problem.times))
    processor, order = Plan(plan.processor, plan.order).resized(len(tasks))
    site = sites.site[processor]
    plan, time = Plan(sites.leader[site], order), problem.times[tasks, sites.leader[site]]
    run = simulated(problem, plan, time, earliest_starts(problem, plan.processor), first_ready=True).schedule
    return with_cores(problem, dataclasses.replace(run, processor=site)) if run.makespan < math.inf else run
