"""What a one-pass scheduler's times still lack: derivatives, or with ports the simulation."""

import functools
from collections.abc import Callable
from typing import Any

from jaxsched._gradients.makespan import with_gradient
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.sharing.traced import as_simulated


def fully_timed(scheduler: Callable[..., Schedule]) -> Callable[..., Schedule]:
    @functools.wraps(scheduler)
    def timed(problem: Problem, *arguments: Any) -> Schedule:
        return (as_simulated if problem._ports else with_gradient)(problem, scheduler(problem, *arguments))

    return timed
