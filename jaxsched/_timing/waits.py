"""Who waits for whom under a plan, and the critical path that follows."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import Plan


class Waits(NamedTuple):
    """Arcs, each `[a]`: the `e` edges, and then the waits for a processor.

    The `target` starts no sooner than `delay` after the `source` ends, where the arc `exists`.
    """

    source: AnyArray
    target: AnyArray
    delay: AnyArray
    exists: AnyArray


def waits_of(problem: Problem, plan: Plan, time: AnyArray) -> Waits:
    """In NumPy or traced. A task waits for the one before it on its processor, unless its `[n]` time is 0."""
    xp = namespace(problem, plan, time)
    parent, child = xp.asarray(problem.edges).T
    queue = xp.where(time > 0, plan.processor, -1)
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


def critical_path(problem: Problem, schedule: Schedule) -> list[int]:
    """The tasks from the first to the one that ends last, each waiting for the one before it.

    The chain begins at a task that waits for none. Problem and schedule must be in NumPy, without padding.
    """
    source, target, delay, exists = waits_of(problem, Plan.of(schedule), schedule.finish - schedule.start)
    ready = schedule.finish[source] + delay
    # Schedules from the search are in float32. Of a task's causes the latest is kept, and of equals an edge.
    tight = np.flatnonzero(exists & (ready >= schedule.start[target] * (1 - 1e-6)))
    tight = tight[np.lexsort((tight < len(problem.edges), ready[tight]))]
    cause = dict(zip(target[tight].tolist(), source[tight].tolist(), strict=True))
    path = [int(schedule.order[::-1][schedule.finish[schedule.order[::-1]].argmax()])]
    while path[-1] in cause:
        path.append(cause.pop(path[-1]))
    return path[::-1]
