"""`simulate` and `criticality`."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import retimed
from jaxsched._model import fields
from jaxsched._model.arrays import is_traced
from jaxsched._model.check import check
from jaxsched._model.counts import require_whole
from jaxsched._model.display import plan_of, single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.noise import as_noise, noise_table
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._model.stacking import unstack
from jaxsched._solve import arguments
from jaxsched._timing.replay import replay
from jaxsched._timing.waits import critical_path


def simulate(
    problem: Problem,
    schedule: Schedule | Result,
    *,
    key: Any = None,
    noise: Any = 0.0,
    samples: int | None = None,
    start_rate: float | None = None,
) -> Schedule:
    """The plan as it would run: the same processors and order, and each task as soon as it may.

    A transfer leaves when its parent ends, waits for the latency, and flows at its max-min fair share of the
    two ports. It runs on the host in float64, and so not under `jit`.

    Args:
        schedule: only its processors, modes and order are read. But with greatest lags its waits are meant,
            and no task starts before it says. With noise, greatest lags and windows may break.
        key: a JAX key or a whole number, for the noise; by default 0.
        noise: one number, `[n]` for the tasks, `[1, m]` for the processors, or `[n, m]`. Each run time is
            multiplied by a log-normal factor of mean 1, whose logarithm has this standard deviation.
        samples: how many runs. Each array of the result then has a row for each.
        start_rate: the most tasks that the workflow engine starts in a unit of time. A problem with timing
            rules, such as lags or setups, is refused.

    Raises:
        InvalidScheduleError: if the plan cannot run, whatever its times.
    """
    if is_traced(problem, schedule, key, noise):
        raise InputError("simulate runs on the host, so call it outside jit, vmap and grad")
    problem = single(problem)
    require_support("simulate", problem)
    plan = runnable(problem, schedule)
    require_whole(samples=1 if samples is None else samples)
    values, tasks = fields.as_floats("noise", noise), np.arange(len(plan.order))
    if values.shape == tasks.shape:
        # Only here are the tasks' names known.
        fields.validate_range("noise", values, "n", labels_of(problem), infinite=False)
    own = noise_table(as_noise(values), problem.times.shape)[tasks, plan.processor]
    runs = list(
        noisy_runs(problem, plan, own, samples or 1, _generator(key), spacing_of(problem, start_rate))
    )
    return runs[0] if samples is None else jax.tree.map(lambda *rows: np.stack(rows), *runs)


def criticality(problem: Problem, runs: Schedule) -> np.ndarray:
    """`[n]`, the share of the runs from `simulate` in which each task is on the critical path."""
    problem, runs = single(problem), schedule_in(runs, "runs")
    require_support("criticality", problem)
    each = unstack(runs) if np.ndim(runs.makespan) else [runs]
    paths = [critical_path(problem, plan_of(problem, run)) for run in each]
    return np.bincount(np.concatenate(paths), minlength=len(problem.times)) / len(each)


def runnable(problem: Problem, given: Schedule | Result) -> Schedule:
    """A user's plan for a problem without padding. The checker judges its processors and order."""
    plan, free = plan_of(problem, given), without_ports(problem)
    is_order = np.array_equal(np.sort(plan.order), np.arange(len(plan.order)))
    # Whether a run keeps its deadlines is for the simulation to show.
    check(dataclasses.replace(free, deadline=None), retimed(free, plan) if is_order else plan)
    return plan


def spacing_of(problem: Problem, start_rate: Any) -> float:
    """The least time from one start to the next."""
    if (rate := arguments.limit("start_rate", start_rate)) is None:
        return 0.0
    if not rate:
        raise InputError("start_rate must be above 0")
    if problem._rules:
        raise InputError("start_rate is for workflows: a late start could break this problem's timing rules")
    return 1 / rate


def noisy_runs(
    problem: Problem,
    plan: Schedule,
    noise: np.ndarray | float,
    count: int,
    random: np.random.Generator,
    spacing: float = 0.0,
) -> Iterator[Schedule]:
    tables = Tables(problem) if problem._rules else None

    def run(stretch: np.ndarray | float) -> Schedule:
        return tables.retime(plan, stretch) if tables else replay(problem, plan, stretch, spacing)

    if not np.any(noise):
        yield from [run(1.0)] * count
        return
    for _ in range(count):
        yield run(random.lognormal(-(noise**2) / 2, noise, len(problem.times)))


def _generator(key: Any) -> np.random.Generator:
    try:
        words = jax.random.key_data(key) if isinstance(key, jax.Array) else key
        return np.random.default_rng(np.ravel(0 if key is None else words).tolist())
    except (TypeError, ValueError):
        raise InputError(f"key must be a JAX key or a whole number, 0 or more, but is {key!r}") from None
