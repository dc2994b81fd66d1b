"""HiGHS on the assignment programme of independent tasks: a binary a task and processor."""

import numpy as np
from scipy import optimize, sparse

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay


def solve(problem: js.Problem, seconds: float) -> js.Schedule | None:
    """The best schedule that it has after `seconds`, if any. Building the model comes on top."""
    n, m = problem.times.shape
    # Its tolerances are absolute.
    times = problem.times / problem.times.min(axis=1).mean()
    task, processor = np.nonzero(np.isfinite(times))
    cell = np.arange(len(task))
    once = sparse.coo_array((np.ones(len(cell)), (task, cell)), (n, len(cell) + 1))
    loads = sparse.hstack(
        [sparse.coo_array((times[task, processor], (processor, cell)), (m, len(cell))), -np.ones((m, 1))]
    )
    is_makespan = np.append(np.zeros(len(cell)), 1)
    answer = optimize.milp(
        is_makespan,
        integrality=1 - is_makespan,
        bounds=optimize.Bounds(0, np.where(is_makespan, np.inf, 1)),
        constraints=[optimize.LinearConstraint(once, 1, 1), optimize.LinearConstraint(loads, ub=0)],
        options={"time_limit": seconds},
    )
    if answer.x is None:
        return None
    schedule = replay(problem, Plan(processor[answer.x[:-1] > 0.5], np.arange(n)))
    js.check(problem, schedule)
    return schedule
