"""The heuristics of SAGA (`anrg-saga`), run as a library. Their plans are replayed in our model."""

import logging
import signal
import time

import numpy as np
import saga
import saga.schedulers

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

_NOT_HEURISTICS = {"BruteForceScheduler", "SMTScheduler", "HybridScheduler"}
NAMES = sorted({name for name in dir(saga.schedulers) if name.endswith("Scheduler")} - _NOT_HEURISTICS)
_LOCAL_SPEED = 1e30


def best_of_all(problem, seconds_each):
    """The least makespan, the seconds that all heuristics took, and how many gave a plan in time.

    SAGA gives each processor one speed, so the problem's columns must be proportional.
    """
    logging.disable(logging.WARNING)
    tasks, processors = problem.times.shape
    speed = problem.times[:, 0].sum() / problem.times.sum(axis=0)
    np.testing.assert_allclose(
        problem.times * speed[None], np.repeat(problem.times[:, :1], processors, axis=1)
    )
    links = [
        (str(p), str(q), _LOCAL_SPEED if p == q else problem.bandwidth[p, q])
        for p in range(processors)
        for q in range(p, processors)
    ]
    network = saga.Network.create([(str(p), speed[p]) for p in range(processors)], links)
    edges = [(str(u), str(v), data) for (u, v), data in zip(problem.edges, problem.data, strict=True)]
    graph = saga.TaskGraph.create([(str(t), problem.times[t, 0]) for t in range(tasks)], edges)

    began = time.perf_counter()
    plans = [_within(seconds_each, getattr(saga.schedulers, name), network, graph) for name in NAMES]
    seconds = time.perf_counter() - began
    makespans = [_replayed(problem, plan) for plan in plans if plan is not None]
    return min(makespans, default=np.inf), seconds, len(makespans)


def _within(seconds, scheduler, network, graph):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return scheduler().schedule(network, graph)
    except Exception:  # Besides running out of time, some heuristics fail on some graphs.
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _replayed(problem, plan):
    processor, start = np.zeros(len(problem.times), int), np.zeros(len(problem.times))
    for task in (task for queue in plan.mapping.values() for task in queue if task.name.isdigit()):
        processor[int(task.name)], start[int(task.name)] = int(task.node), task.start
    order = problem._topology.order
    for task in order:
        parents = problem.edges[problem.edges[:, 1] == task, 0]
        start[task] = start[parents].max(initial=start[task])
    schedule = replay(problem, Plan(processor, order[np.argsort(start[order], kind="stable")]))
    js.check(problem, schedule)
    return float(schedule.makespan)
