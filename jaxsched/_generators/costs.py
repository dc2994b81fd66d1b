"""Run times and data for a bare graph. Bandwidth is 1, so an edge's data is its delay."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jaxsched._generators.arguments import require_within
from jaxsched._model.problem import Problem

MEAN_TIME = 40.0


def with_poisson_costs(
    random: np.random.Generator, family: str, tasks: int, edges: ArrayLike, processors: int, ccr: float
) -> Problem:
    """The costs of the 2013 paper: each time is Poisson(40), and each edge delays by `40 * ccr`."""
    require_within(0, ccr=ccr)
    ends = np.reshape(edges, (-1, 2))
    rows = np.column_stack([ends, np.full(len(ends), MEAN_TIME * ccr)])
    return Problem.create(random.poisson(MEAN_TIME, (tasks, processors)), rows, name=f"{family}-{tasks}")


def with_spread_costs(
    random: np.random.Generator,
    family: str,
    work: ArrayLike,
    edges: ArrayLike,
    processors: int,
    ccr: float,
    heterogeneity: float,
    volume: ArrayLike | None = None,
    task_names: Sequence[str] | None = None,
) -> Problem:
    """Spreads each task's times around its work, and scales the data so that `ccr` holds exactly.

    Args:
        work: `[n]`, each task's expected time.
        edges: `[e, 2]`.
        ccr: the mean delay of an edge over the mean run time.
        heterogeneity: a time is uniform within `work * (1 +- heterogeneity / 2)`.
        volume: `[e]`, the edges' data in any unit; by default uniform from 0 up.
    """
    require_within(0, ccr=ccr)
    require_within(0, 2, heterogeneity=heterogeneity)
    work = np.asarray(work)
    times = work[:, None] * (1 + heterogeneity * random.uniform(-0.5, 0.5, (len(work), processors)))
    ends = np.reshape(edges, (-1, 2))
    volume = random.random(len(ends)) if volume is None else np.asarray(volume)
    data = volume * (ccr * times.mean() / volume.mean()) if len(ends) else volume
    name = f"{family}-{len(work)}"
    return Problem.create(times, np.column_stack([ends, data]), name=name, task_names=task_names)


def uniform_work(random: np.random.Generator, tasks: int) -> np.ndarray:
    """`[tasks]` expected times from 5 to 75."""
    return MEAN_TIME * random.uniform(1 / 8, 15 / 8, tasks)
