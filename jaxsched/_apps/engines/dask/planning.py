"""Plans for no longer than the plan is likely to save. Compiling counts, since the run waits for it."""

import math
import random
import statistics

import numpy as np

from jaxsched._apps.engines.dask.workers import Workers
from jaxsched._bounds.makespan import lower_bound
from jaxsched._heuristics.on_host import heft_on_host, host_seconds, upward_ranks
from jaxsched._model.by_site import by_site
from jaxsched._model.check import check
from jaxsched._model.padding import in_bucket
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import signature_of
from jaxsched._solve.solve import solve

# Planning gets the lesser of these shares: of the makespan, and of its distance from the lower bound.
_OF_MAKESPAN, _OF_GAP = 0.02, 0.25
_MOST_SECONDS, _MOST_ON_HOST, _COMPILE_SECONDS = 60.0, 2.0, 25.0
_LEAST_GAIN, _HEAT = 0.05, 0.03
_UNNOTICED_SECONDS = 0.2
# In each of some trial runs, a task is late by up to these seconds and this share of its time.
_JITTERS, _LATE_SECONDS, _LATE_SHARE = 4, 0.02, 0.02
# The shapes of the problems for which this process has compiled the search.
_COMPILED: set[object] = set()


def worth_planning(problem: Problem) -> bool:
    """Not if any scheduler that leaves no thread idle ends near the optimum, by Graham's bound."""
    if problem._sites or np.isinf(problem.times).any():
        return True
    quickest, slowest = (
        upward_ranks(problem, times, 0 * problem.data).max()
        for times in (problem.times.min(axis=1), problem.times.max(axis=1))
    )
    with np.errstate(divide="ignore"):
        load = 1 / (1 / problem.times.sum(axis=0)).sum()
    least = max(quickest, load)
    affordable = 2 * host_seconds(problem) <= max(_OF_MAKESPAN * least, _UNNOTICED_SECONDS)
    return affordable and load + slowest > (1 + _LEAST_GAIN) * least


def planned(problem: Problem, seconds: float | None = None) -> Schedule:
    """A checked schedule, as the workers would run it. With `seconds`, `solve` searches for so long."""
    workers, shape = Workers(problem), signature_of(in_bucket(by_site(problem), 0.0))

    def as_run(plan: Schedule) -> Schedule:
        # A task of time 0 holds nothing in our model, but to Dask it does.
        given = zip(problem.machine[plan.processor].tolist(), workers.choices, strict=True)
        return workers.run(
            [own if own in others else others[0] for own, others in given],
            plan.start.tolist(),
            [0.0] * len(plan.start),
        )

    first = heft_on_host(problem)
    best = as_run(first)
    allowed = min(_OF_MAKESPAN * best.makespan, _OF_GAP * (best.makespan - lower_bound(problem)))
    if seconds is None:
        seconds = min(allowed - _MOST_ON_HOST - _COMPILE_SECONDS * (shape not in _COMPILED), _MOST_SECONDS)
    if seconds > 0:
        solution = solve(problem, seconds, initial=first)
        _COMPILED.update([shape] if len(solution.history) else [])
        best = min(best, as_run(solution.schedule), key=lambda plan: plan.makespan)
    best = _annealed(problem, workers, best, int(min(allowed, _MOST_ON_HOST) / _run_seconds(problem)))
    check(problem, best)
    return best


def _run_seconds(problem: Problem) -> float:
    """As `host_seconds`, for `Workers.run`."""
    return 3e-5 + 2e-6 * len(problem.times) + 5e-7 * len(problem.edges)


def _annealed(problem: Problem, workers: Workers, first: Schedule, runs: int) -> Schedule:
    """A move gives a task another worker or turn, or has it trade workers with one that starts near it.

    A worker that falls free a moment too soon takes another task than it should. So each move is also judged
    with tasks that run a little late.
    """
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
