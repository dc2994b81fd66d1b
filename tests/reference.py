"""Slow, plain schedulers in Python, which share nothing with the library."""

import itertools
import math

import numpy as np


def delay(problem, data, p, q):
    if p == q:
        return 0.0
    bandwidth = problem.bandwidth[p, q]
    return problem.latency[p, q] + data / bandwidth if bandwidth else math.inf


def ready_time(problem, task, p, processor, finish):
    release = problem.release[task] if problem.release.ndim == 1 else problem.release[task, p]
    arrivals = [
        finish[u] + delay(problem, data, processor[u], p)
        for (u, v), data in zip(problem.edges.tolist(), problem.data, strict=True)
        if v == task
    ]
    return max([release, problem.available[p], *arrivals])


def append_in_order(problem, processor, order):
    """Finish times when each task in turn goes to the end of its processor's queue."""
    finish, free = np.zeros(len(order)), {}
    for task in order:
        p = processor[task]
        finish[task] = ready_time(problem, task, p, processor, finish)
        if problem.times[task, p]:
            finish[task] = free[p] = max(finish[task], free.get(p, 0.0)) + problem.times[task, p]
    return finish


def insert_in_order(problem, pins, order, bias=0.0):
    """Processors and finish times of list scheduling with gap insertion; a pin of -1 is free."""
    n, m = problem.times.shape
    processor, finish, busy = np.zeros(n, int), np.zeros(n), [[] for _ in range(m)]
    for task in order:
        offers = []
        for p in range(m) if pins[task] < 0 else [pins[task]]:
            start, time = ready_time(problem, task, p, processor, finish), problem.times[task, p]
            for begin, end in sorted(busy[p]) if time else []:
                if start + time > begin:
                    start = max(start, end)
            offers.append((start + time + (bias * time if bias else 0), p, start, time))
        _, processor[task], start, time = min(offers)
        finish[task] = start + time
        if time:
            busy[processor[task]].append((start, start + time))
    return processor, finish


def brute_force(problem):
    """The least makespan over every assignment in every order; `inf` if none is feasible."""
    n, m = problem.times.shape
    parents = [{u for u, v in problem.edges.tolist() if v == task} for task in range(n)]
    processor, finish, best = {}, {}, math.inf

    def extend(free, last_start, makespan):
        nonlocal best
        if len(processor) == n:
            best = makespan
        ready = [task for task in range(n) if task not in processor and parents[task] <= processor.keys()]
        for task, p in itertools.product(ready, range(m)):
            time = problem.times[task, p]
            start = max(ready_time(problem, task, p, processor, finish), free[p] if time else 0.0)
            # Every schedule without needless waiting is met in the order of its starts.
            if start >= last_start and max(makespan, start + time) < best:
                processor[task], finish[task] = p, start + time
                later = [*free[:p], start + time, *free[p + 1 :]] if time else free
                extend(later, start, max(makespan, start + time))
                del processor[task]

    extend([0.0] * m, 0.0, 0.0)
    return best
