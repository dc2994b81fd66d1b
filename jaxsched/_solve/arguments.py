"""Validates the arguments of `solve`."""

import math
import numbers
from typing import Any

import jax
import numpy as np

from jaxsched._evolve.config import Config
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.padding import trimmed_schedule
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.methods import METHODS


def validate(seconds: Any, seed: Any, generations: Any, method: Any, config: Any) -> None:
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf):
        raise InputError(f"seconds must be a number above 0, but is {seconds!r}")
    require_whole(0, seed=seed, generations=generations or 0)
    if method not in tuple(METHODS):
        raise InputError(f"there is no method {method!r}; there are {', '.join(METHODS)}")
    if config is not None and not isinstance(config, Config):
        raise InputError(f"config must be a Config, but is {config!r}")


def limit(name: str, value: Any) -> float | None:
    """Takes a scalar array too, such as another schedule's makespan."""
    if value is None:
        return None
    number = np.asarray(value) if hasattr(value, "dtype") or isinstance(value, numbers.Real) else np.array(())
    if number.shape or number.dtype.kind not in "iuf" or not number >= 0:
        raise InputError(f"{name} must be a number, 0 or more, but is {value!r}")
    return float(number)


def paired(problem: Any, initial: Any) -> tuple[list[Problem], list[Any]]:
    """The problems, and the initial schedules of each."""
    if isinstance(problem, Problem):
        return [problem], [initial]
    if not isinstance(problem, list | tuple) or not all(isinstance(one, Problem) for one in problem):
        raise InputError("solve takes a Problem or a list of them; jaxsched.read makes one from a file")
    if initial is not None and not (isinstance(initial, list | tuple) and len(initial) == len(problem)):
        raise InputError(f"initial must have one entry for each of the {len(problem)} problems")
    return list(problem), list(initial or [None] * len(problem))


def usable(problem: Problem, schedule: Schedule) -> Schedule:
    """An initial schedule without padding. Its times may be out of date, but not its processors and order."""
    schedule, (tasks, processors) = trimmed_schedule(jax.device_get(schedule)), problem.times.shape
    if np.shape(schedule.processor) != (tasks,) or np.max(schedule.processor) >= processors:
        raise InputError(f"an initial schedule is not one of {tasks} tasks on {processors} processors")
    parent, child = np.argsort(schedule.order)[problem.edges].T
    if not np.array_equal(np.sort(schedule.order), np.arange(tasks)) or (child < parent).any():
        raise InputError("an initial schedule's order is not a topological order of this problem's tasks")
    return schedule
