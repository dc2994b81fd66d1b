"""Independent tasks: the two ways to draw a matrix of expected times to compute (Ali et al., 2000)."""

import numpy as np

from jaxsched._generators.arguments import generator_for, require_within
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

# The columns that are sorted in every row, so that these machines rank alike for all tasks.
_SORTED_COLUMNS = {
    "consistent": slice(None),
    "semi-consistent": slice(None, None, 2),
    "inconsistent": slice(0),
}


def etc_range(
    size: int,
    processors: int = 8,
    *,
    task_range: float = 3000.0,
    machine_range: float = 1000.0,
    consistency: str = "consistent",
    seed: int = 0,
) -> Problem:
    """`size` independent tasks. A time is its task's `U(1, task_range)` times its own `U(1, machine_range)`.

    Args:
        consistency: "consistent" (a machine that is faster for one task is faster for all),
            "semi-consistent" (that holds among the even machines) or "inconsistent".
    """
    require_whole(size=size)
    require_within(1, task_range=task_range, machine_range=machine_range)
    random = generator_for(size, processors, seed)
    times = random.uniform(1, task_range, (size, 1)) * random.uniform(1, machine_range, (size, processors))
    return _arranged("etc-range", times, consistency)


def etc_cv(
    size: int,
    processors: int = 8,
    *,
    task_cv: float = 0.6,
    machine_cv: float = 0.6,
    consistency: str = "consistent",
    seed: int = 0,
) -> Problem:
    """`size` independent tasks with gamma-distributed times of mean 100.

    Args:
        task_cv: the coefficient of variation of the tasks' means.
        machine_cv: that of one task's times around its mean.
        consistency: as in `etc_range`.
    """
    require_whole(size=size)
    require_within(1e-6, 10, task_cv=task_cv, machine_cv=machine_cv)
    random = generator_for(size, processors, seed)
    means = random.gamma(task_cv**-2, 100 * task_cv**2, (size, 1))
    times = means * random.gamma(machine_cv**-2, machine_cv**2, (size, processors))
    return _arranged("etc-cv", times, consistency)


def _arranged(family: str, times: np.ndarray, consistency: str) -> Problem:
    if consistency not in _SORTED_COLUMNS:
        raise InputError(f"consistency is {consistency!r}, but must be one of {', '.join(_SORTED_COLUMNS)}")
    times[:, _SORTED_COLUMNS[consistency]].sort(axis=1)
    return Problem.create(times, name=f"{family}-{len(times)}x{times.shape[1]}-{consistency}")
