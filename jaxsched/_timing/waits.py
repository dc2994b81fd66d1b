"""Who waits for whom under a plan, and the critical path that follows."""

import jax
import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing import causes
from jaxsched._timing.causes import Cause
from jaxsched._timing.handover import Waits, traced_handovers
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.sharing.simulation import handovers, traffic_under


def waits_of(problem: Problem, plan: Plan, time: AnyArray, earliest: AnyArray = None) -> Waits:
    """All waits, the `e` edges first, in NumPy or traced.

    Args:
        time: `[n]`; a task of time 0 waits for its parents alone.
        earliest: `[n]`, the soonest starts, by default the problem's. They decide who takes whose resources.
    """
    waits, xp = fixed_waits(problem, plan, time), namespace(problem, plan, time)
    if not problem._sites:
        return waits
    earliest = earliest_starts(problem, plan.processor) if earliest is None else earliest
    if xp is np:
        units = handovers(problem, *jax.device_get((plan, time, earliest)))
    else:
        units = traced_handovers(problem._sites, plan, time, earliest, waits)
    return Waits(*map(xp.concatenate, zip(waits, units, strict=True)))


def fixed_waits(problem: Problem, plan: Plan, time: AnyArray) -> Waits:
    """The waits that do not depend on the times: along edges, and for the task before on the processor."""
    xp = namespace(problem, plan, time)
    parent, child = xp.asarray(problem.edges).T
    queues = time > 0
    if problem._sites:
        # A processor that stands for a whole site runs many tasks at once.
        queues &= (problem.cores > 0) & problem._sites.merged
    queue = xp.where(queues, plan.processor, -1)
    queued = plan.order[xp.argsort(queue[plan.order], stable=True)]
    before, after = queued[:-1], queued[1:]
    edges = (
        parent,
        child,
        edge_delays(problem, plan.processor),
        xp.arange(len(parent)) < problem._topology.edges,
    )
    turns = before, after, xp.zeros(len(after)), (queue[before] == queue[after]) & (queue[after] >= 0)
    return Waits(*map(xp.concatenate, zip(edges, turns, strict=True)))


def waits_under(problem: Problem, schedule: Schedule, time: np.ndarray, earliest: AnyArray = None) -> Waits:
    """`waits_of` a schedule in NumPy. With ports, an edge's delay is what its transfers take there."""
    waits = waits_of(problem, Plan.of(schedule), time, schedule.start if problem._ports else earliest)
    if problem._ports:
        waits.delay[: len(problem.edges)] = (
            traffic_under(problem, schedule).arrival - schedule.finish[problem.edges[:, 0]]
        )
    return waits


def critical_path(problem: Problem, schedule: Schedule) -> list[int]:
    """The tasks from the first to the one that ends last, each waiting for the one before it.

    The chain begins at a task that waits for none. Problem and schedule must be in NumPy, without padding.
    """
    return causes.chain_to(last_task(schedule), all_causes(problem, schedule))


def last_task(schedule: Schedule) -> int:
    return int(schedule.order[::-1][schedule.finish[schedule.order[::-1]].argmax()])


def all_causes(problem: Problem, schedule: Schedule) -> list[Cause]:
    """What each task waited for."""
    if problem._rules:
        return causes.causes_of(problem, schedule)
    time, start, edges = schedule.finish - schedule.start, schedule.start, len(problem.edges)
    source, target, delay, exists = waits_under(problem, schedule, time, start)
    ready = schedule.finish[source] + delay
    # Schedules from the search are in float32. Of a task's causes the latest is kept, and of equals an edge.
    tight = np.flatnonzero(exists & (ready >= start[target] * (1 - 1e-6)))
    tight = tight[np.lexsort((tight < edges, ready[tight]))]
    is_released = start <= earliest_starts(problem, schedule.processor) * (1 + 1e-6)
    tests = (start == 0) | ~is_released, problem.available[schedule.processor] >= start
    task, kind = np.full(len(start), -1), np.select(tests, (causes.NOTHING, causes.PROCESSOR), causes.RELEASE)
    task[target[tight]] = source[tight]
    kind[target[tight]] = np.where(
        tight < edges, causes.DATA, causes.RESOURCE if problem._sites else causes.PROCESSOR
    )
    return [*map(Cause, task.tolist(), kind.tolist())]
