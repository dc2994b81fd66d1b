"""Time against storage: the shortest plan under each of some limits, from the least that an order needs."""

import contextlib
from collections.abc import Callable

import numpy as np

from jaxsched._model.errors import ImpossibleError, NoScheduleError
from jaxsched._model.problem import Problem
from jaxsched._model.rules.thrift import thrifty_order
from jaxsched._model.schedule import Solution
from jaxsched._objectives.storage import STORAGE
from jaxsched._solve.solve import solve

MOST_LIMITS = 10


def under_limits(
    problem: Problem, fastest: Solution, count: int, report: Callable[[float], None], **settings: float | None
) -> list[Solution]:
    """Each search starts from the plan for the tighter limit before it. `settings` are those of each."""
    if problem.keeps is None:
        return []
    disks = np.size(problem.storage)
    least = max(
        thrifty_order(
            problem.keeps, problem.edges, problem.edges[:, 0], problem.edges[:, 1], problem._topology.order
        )[0]
        / disks,
        problem.keeps.max(),
    )
    most, found = STORAGE.value(problem, fastest.schedule), list[Solution]()
    for at, limit in enumerate(np.geomspace(least, most, count, endpoint=False) if least < most else ()):
        report(at / count)
        with contextlib.suppress(ImpossibleError, NoScheduleError):
            tighter = problem.replace(
                storage=np.minimum(limit, np.inf if problem.storage is None else problem.storage)
            )
            found.append(
                solve(tighter, initial=[one.schedule for one in found[-1:]], exact=False, **settings)
            )  # type: ignore[call-overload]
            if found[-1].interrupted:
                break
    return found
