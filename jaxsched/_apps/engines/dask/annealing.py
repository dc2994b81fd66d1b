"""A short search in plain Python, on the model of Dask's workers. It compiles nothing."""

import math
import random
import statistics

import numpy as np

from jaxsched._apps.engines.dask.workers import Workers
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule

_HEAT = 0.03
# In each of some trial runs, a task is late by up to these seconds and this share of its time.
_JITTERS, _LATE_SECONDS, _LATE_SHARE = 4, 0.02, 0.02


def _run_seconds(problem: Problem) -> float:
    """As `host_seconds`, for `Workers.run`."""
    return 3e-5 + 2e-6 * len(problem.times) + 5e-7 * len(problem.edges)


def annealed(problem: Problem, workers: Workers, first: Schedule, seconds: float) -> Schedule:
    """A move gives a task another worker or turn, or has it trade workers with one that starts near it.

    A worker that falls free a moment too soon takes another task than it should. So each move is also judged
    with tasks that run a little late.
    """
    runs = int(seconds / _run_seconds(problem))
    rng, tasks, unit = random.Random(0), len(first.order), first.makespan or 1
    late = _LATE_SECONDS + _LATE_SHARE * problem.times.min(axis=1)
    jitters = (late * np.random.default_rng(0).random((_JITTERS, tasks))).tolist()

    def score(plan: Schedule) -> float:
        # The makespan alone is flat for most moves.
        return float(np.mean((plan.finish / unit) ** 16) ** (1 / 16) + plan.makespan / unit)

    def robust_score(plan: Schedule) -> float:
        worker_of, turn = problem.machine[plan.processor].tolist(), plan.start.tolist()
        return statistics.fmean(score(workers.run(worker_of, turn, jitter)) for jitter in jitters)

    if runs <= _JITTERS:
        return first
    best = last = first
    least = own = robust_score(first)
    left, on_time = runs, score(first)
    while left > 0:
        tried = workers.run(*_moved(rng, problem, workers, last), [0.0] * tasks)
        luck, left = -_HEAT * left / runs / tasks * math.log(1 - rng.random()), left - 1
        if score(tried) <= (on_time + own) / 2 + luck and not np.array_equal(tried.start, last.start):
            found, left = robust_score(tried), left - _JITTERS
            if found <= own + luck:
                last, own, on_time = tried, found, score(tried)
            if found < least:
                best, least = tried, found
    return best


def _moved(
    rng: random.Random, problem: Problem, workers: Workers, plan: Schedule
) -> tuple[list[int], list[float]]:
    """`[n]` workers and turns."""
    worker_of, turn, tasks = problem.machine[plan.processor].tolist(), plan.start.tolist(), len(plan.order)
    place, kind = rng.randrange(tasks), rng.random()
    near = min(max(place + round(rng.gauss(0, 2 + problem.times.shape[1])), 0), tasks - 1)
    task, other = plan.order[place], plan.order[near]
    if kind < 0.35:
        worker_of[task] = rng.choice(workers.choices[task])
    elif kind < 0.7 and workers.choices[task] == workers.choices[other]:
        worker_of[task], worker_of[other] = worker_of[other], worker_of[task]
        turn[task], turn[other] = turn[other], turn[task]
    else:
        turn[task] = turn[other] - 1e-9
    return worker_of, turn
