"""A plan as it runs when transfers share ports."""

import dataclasses
import heapq
import math
from typing import NamedTuple

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.cores import with_cores
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.sharing.network import Network
from jaxsched._timing.sharing.transfers import Transfers, transfers_of
from jaxsched._timing.sharing.turns import FirstReady, Holdings, InOrder

_ENDS, _LEAVES, _IS_READY = range(3)


class Begun(NamedTuple):
    """The `[n]` tasks of a mask `stay` as a schedule has them. Those that end after `now` still run."""

    stay: np.ndarray
    schedule: Schedule
    now: float


class Simulated(NamedTuple):
    """A schedule, with when the data of each of `[e]` edges has arrived, and when each transfer ends.

    Attributes:
        loads: if they were asked for, each moment from which on the rates differ, with those of all ports.
    """

    schedule: Schedule
    arrival: np.ndarray
    transfers: Transfers
    ends: list[float]
    loads: list[tuple[float, list[float]]]


def simulated(
    problem: Problem,
    plan: Plan,
    time: np.ndarray,
    earliest: np.ndarray,
    begun: Begun | None = None,
    first_ready: bool = False,
    with_loads: bool = False,
) -> Simulated:
    """Each task takes its `[n]` time, from its `[n]` earliest on. The plan is feasible, and has no padding.

    Args:
        first_ready: whether a task may overtake one that is not ready. The problem must then have sites.
    """
    tasks, transfers = len(time), transfers_of(problem, plan.processor)
    stay = begun.stay if begun else np.zeros(tasks, bool)
    holds = np.where(stay, begun.schedule.finish > begun.now, time > 0) if begun else time > 0
    holdings = Holdings(problem, plan.processor, holds, named=not first_ready)
    start, finish = [math.inf] * tasks, [math.inf] * tasks
    events = (
        [(until, _ENDS, at) for at, until in enumerate(problem._sites.running.until.tolist(), tasks)]
        if problem._sites
        else []
    )
    for task in np.flatnonzero(stay).tolist() if begun else ():
        start[task], finish[task] = (float(x[task]) for x in (begun.schedule.start, begun.schedule.finish))  # type: ignore[union-attr]
        events.append((finish[task], _ENDS, task))
    for _, _, task in events:
        holdings.change(task, -1)
    turns = (
        FirstReady(holdings, plan)
        if first_ready
        else InOrder(holdings, plan.order[~stay[plan.order]].tolist())
    )

    child, delay, takes = (
        problem.edges[:, 1].tolist(),
        edge_delays(problem, plan.processor).tolist(),
        time.tolist(),
    )
    offsets, outward = (problem._topology.offsets[1].tolist(), problem._topology.edge_index[1].tolist())
    # A task that stays waits for one thing more, which never comes.
    waiting, ready = (np.diff(problem._topology.offsets[0]) + stay).tolist(), earliest.tolist()
    sends: list[list[int]] = [[] for _ in range(tasks)]
    for number, (parent, edges) in enumerate(zip(transfers.parent, transfers.edges, strict=True)):
        sends[parent].append(number)
        for edge in edges:
            waiting[child[edge]] += 1
    events += [(ready[task], _IS_READY, task) for task in range(tasks) if not waiting[task]]
    heapq.heapify(events)
    network, arrival, ends, loads = (
        Network(np.tile(problem.port, 2).tolist()),
        [0.0] * len(child),
        [0.0] * len(transfers.size),
        [],
    )

    def deliver(edge: int, moment: float) -> None:
        task, arrival[edge] = child[edge], max(arrival[edge], moment)
        ready[task], waiting[task] = max(ready[task], moment), waiting[task] - 1
        if not waiting[task]:
            heapq.heappush(events, (ready[task], _IS_READY, task))

    while (now := min(events[0][0] if events else math.inf, network.next_end())) < math.inf:
        for number in network.advance(now):
            ends[number] = now
            for edge in transfers.edges[number]:
                deliver(edge, now)
        while events and events[0][0] <= now:
            _, kind, at = heapq.heappop(events)
            if kind == _LEAVES:
                network.send(transfers.path[at], transfers.size[at], at)
            elif kind == _IS_READY:
                turns.arrive(at)
            else:
                turns.end(at)
                for edge in outward[offsets[at] : offsets[at + 1]] if at < tasks else ():
                    deliver(edge, now + delay[edge])
                for number in sends[at] if at < tasks else ():
                    heapq.heappush(events, (now + transfers.latency[number], _LEAVES, number))
        for task in turns.starting():
            start[task], finish[task] = now, now + takes[task]
            heapq.heappush(events, (finish[task], _ENDS, task))
        if with_loads:
            network.next_end()
            loads.append((now, network.loads()))
    schedule = Schedule(plan.processor, np.array(start), np.array(finish), plan.order, np.max(finish))
    return Simulated(schedule, np.array(arrival), transfers, ends, loads)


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
