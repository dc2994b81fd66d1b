"""Outputs on disk, in whole amounts."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.amounts import in_units
from jaxsched._model.errors import ImpossibleError
from jaxsched._model.fields import labels_of
from jaxsched._model.resources import TOLERANCE
from jaxsched._model.rules.thrift import thrifty_order

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

NAME = "storage"


def can_fill(problem: "Problem") -> bool:
    """Whether all outputs together are more than some disk holds."""
    if problem.keeps is None or problem.storage is None:
        return False
    return bool(np.sum(problem.keeps) > np.min(problem.storage) * (1 + TOLERANCE))


def disks_of(problem: "Problem") -> np.ndarray:
    """`[m]`, the disk on which each processor's outputs lie."""
    return problem.machine * int(np.ndim(problem.storage) > 0)


def has_room(problem: "Problem") -> np.ndarray:
    """`[n, m]`. Raises if a task cannot run anywhere with its output, and on one disk with its inputs."""
    if not can_fill(problem):
        return np.ones(problem.times.shape, bool)
    limit, wanted = np.ravel(problem.storage) * (1 + TOLERANCE), problem.keeps.copy()
    parent, child = np.unique(problem.edges, axis=0).T
    together = wanted + np.bincount(child, problem.keeps[parent], len(wanted))
    takes_time = problem.times.min(axis=1) > 0
    takes_time &= problem.modes is None or (problem.modes.times > 0).all(axis=(1, 2))
    takes_time &= problem._begun is None or ~problem._begun.stay
    for task in np.argsort(-together * takes_time)[:1]:
        if takes_time[task] and together[task] > limit.sum():
            raise ImpossibleError(
                f"{labels_of(problem).task(task)} needs {together[task]:,.15g} of storage for its inputs and "
                f"its output, but there is only {np.sum(problem.storage):,.15g}"
            )
    return (wanted[:, None] <= limit[disks_of(problem)]) | ~takes_time[:, None]


def laid_out(problem: "Problem", earlier: np.ndarray, later: np.ndarray, order: np.ndarray) -> dict[str, Any]:
    """The fields of `Rules` for storage. `order` is topological in the `[p]` precedences."""
    if not can_fill(problem):
        zeros = np.zeros(len(order))
        return {"keeps": zeros, "thrift": zeros, "disk": 0 * problem.machine, "disk_size": np.zeros(0)}
    limit = np.ravel(problem.storage)
    # What no disk can hold must not pass for what just fills one.
    keeps, size = in_units(
        problem.keeps, np.where(limit < problem.keeps.sum(), np.maximum(limit, 1e-300), np.inf)
    )
    keeps = keeps + (problem.keeps > limit[limit < np.inf].max() * (1 + TOLERANCE))
    # No sum may overflow 32 bits.
    unit = max(np.ceil(keeps.sum(dtype=float) / 2**30), 1)
    return {
        "keeps": np.ceil(keeps / unit),
        "thrift": np.argsort(thrifty_order(problem.keeps, problem.edges, earlier, later, order)[1]),
        "disk": disks_of(problem),
        "disk_size": np.maximum(size // unit, size > 0),
    }
