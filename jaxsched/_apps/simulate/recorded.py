"""What recorded runs tell: how much each task's time varies, and the engine's delays and the bandwidth."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._model.display import single, task_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem, with_ports
from jaxsched._model.resources import CORES
from jaxsched._timing.replay import replay

# The bandwidths that are tried, as multiples of the one that is assumed.
_BANDWIDTHS = (1, 10, 0.1)
# The shares of a delay that are tried as each task's overhead, and as the spacing of starts. One run cannot
# tell them apart, and the first mix carries over best to runs of other sizes.
_MIXES = (1.0, 0.03), (1.0, 0.0), (0.0, 1.0)
_CLOSE_ENOUGH, _MOST_STEPS = 0.005, 8


def fit_noise(problem: Problem, runs: Iterable[Problem]) -> np.ndarray:
    """`[n]` noise for `simulate`: the standard deviation of the logarithm of each task's recorded times.

    A task that fewer than two runs have gets the root mean square of the others'.

    Args:
        runs: recorded runs of one workflow, as `read` gives them. Tasks are matched by name.
    """
    logarithms: dict[str, list[float]] = collections.defaultdict(list)
    for run in map(single, runs):
        for name, time in zip(task_names_of(run), run.times.min(axis=1).tolist(), strict=True):
            logarithms[name] += [math.log(time)] if time else []
    own = [logarithms[name] for name in task_names_of(single(problem))]
    noise = np.array([np.std(values, ddof=1) if len(values) > 1 else np.nan for values in own])
    if np.isnan(noise).all():
        raise InputError("no task's name is in two of the runs: give several runs of this workflow")
    return np.nan_to_num(noise, nan=math.sqrt(np.nanmean(noise**2)))


class Recorded(NamedTuple):
    """A run that took `makespan` on machines with these `cores`. `tasks` has them on one processor."""

    tasks: Problem
    cores: Sequence[int]
    makespan: float

    def predicted(self, overhead: float, spacing: float, bandwidth: float) -> float:
        """HEFT's simulated makespan on those machines, with starts at least `spacing` apart."""
        tasks, machine = self.tasks, np.repeat(np.arange(len(self.cores)), self.cores)
        problem = Problem.create(
            np.repeat(tasks.times + overhead, len(machine), axis=1),
            np.column_stack([tasks.edges, tasks.data]),
            np.where(machine[:, None] == machine, np.inf, bandwidth),
            machine=machine,
            cores=np.minimum(tasks.needs[CORES], max(self.cores)),
        )
        shared = dataclasses.replace(problem, port=np.full(len(self.cores), bandwidth), _files=tasks._files)
        shared = with_ports(shared)
        return float(replay(shared, heft_on_host(shared), spacing=spacing).makespan)


class Fit(NamedTuple):
    """`error` is the root mean square of the logarithms of the predicted makespans over the recorded."""

    overhead: float
    spacing: float
    bandwidth: float
    error: float


def calibrated(runs: Sequence[Recorded], bandwidth: float, is_known: bool) -> Fit:
    """The best fit. Other mixes and bandwidths are tried only if the first does not fit the runs."""
    fits = []
    factors = _BANDWIDTHS[: 1 if is_known or all(len(run.cores) == 1 for run in runs) else None]
    for factor, mix in itertools.product(factors, _MIXES):
        fits.append(fitted(runs, bandwidth * factor, mix))
        if fits[-1].error <= 4 * _CLOSE_ENOUGH:
            break
    return min(fits, key=lambda fit: fit.error)


def fitted(runs: Sequence[Recorded], bandwidth: float, mix: tuple[float, float]) -> Fit:
    """The secant method, to the delay at which the predictions are right in the geometric mean."""
    fits: list[Fit] = []

    def ratio(delay: float) -> float:
        engine = mix[0] * delay, mix[1] * delay
        errors = np.log([max(run.predicted(*engine, bandwidth), 1e-9) / run.makespan for run in runs])
        fits.append(Fit(*engine, bandwidth, math.sqrt(np.mean(errors**2))))
        return math.exp(errors.mean())

    before, delay = (0.0, ratio(0.0)), runs[0].makespan / len(runs[0].tasks.times)
    for _ in range(_MOST_STEPS if before[1] < 1 else 0):
        if abs((found := ratio(delay)) - 1) <= _CLOSE_ENOUGH or found == before[1]:
            break
        slope = (found - before[1]) / (delay - before[0])
        before, delay = (delay, found), max(delay + (1 - found) / slope, delay / 10)
    return min(fits, key=lambda fit: fit.error)
