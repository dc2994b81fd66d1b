"""Some of a problem's tasks as a problem of their own."""

from typing import Any

import numpy as np

from jaxsched._model.display import task_names_of
from jaxsched._model.fields import Field, mapped
from jaxsched._model.ports import files_of
from jaxsched._model.problem import Problem


def part_of(problem: Problem, tasks: np.ndarray, spare: int = 0, **tables: np.ndarray) -> Problem:
    """The tasks of these indices, in this order, with their names and the edges among them.

    Args:
        problem: without padding.
        spare: this many tasks without edges are appended. Their fields hold what padding does.
        tables: fields of the new problem, in place of the old one's.
    """
    index = np.full(len(problem.times), -1)
    index[tasks] = np.arange(len(tasks))
    kept = (index[problem.edges] >= 0).all(axis=1)

    def in_part(values: np.ndarray, axes: str, field: Field) -> np.ndarray:
        for at, axis in enumerate(axes):
            if axis == "n":
                widths = [(0, spare * (other == at)) for other in range(len(axes))]
                values = np.pad(values.take(tasks, at), widths, constant_values=field.default)
            elif axis == "e":
                values = values.compress(kept, at)
        return values

    numbers: dict[str, Any] = mapped(problem, in_part) | tables
    if problem.holds is not None:
        numbers["holds"] = np.argwhere(numbers["holds"])
    if problem.same_order is not None:
        numbers["same_order"] = np.flatnonzero(problem.same_order)
    if (lags := problem.lags) and len(
        own := np.flatnonzero(np.minimum(index[lags.before], index[lags.after]) >= 0)
    ):
        numbers["lags"] = lags.replace(before=index[lags.before], after=index[lags.after])._taken("l", own)
    if problem.modes:
        numbers["modes"] = problem.modes._taken("n", tasks)._resized({"n": len(tasks) + spare})
    files = files_of(problem)
    files[:, :2] = index[files[:, :2].astype(int)]
    names = task_names_of(problem)
    # Longer than any other name, and so none of them.
    prefix = "_" * max(map(len, names)) if spare else ""
    return Problem.create(
        edges=np.column_stack([index[problem.edges[kept]], numbers.pop("data")]),
        files=files[(files >= 0).all(axis=1)],
        machine=problem.machine,
        task_names=[*(names[task] for task in tasks), *(f"{prefix}{number}" for number in range(spare))],
        processor_names=problem.processor_names,
        machine_names=problem.machine_names,
        job_names=problem.job_names,
        family_names=problem.family_names,
        timescale=problem.timescale,
        closed=problem.closed,
        **numbers,
    )
