"""Rents machines as late as a plan allows, in float64 on the host."""

import dataclasses

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._timing.replay import latest_finishes, replay


def rented_late(problem: Problem, schedule: Schedule, due: np.ndarray) -> Schedule:
    """The schedule with each machine's first tasks put off, as far as that saves rent.

    Processors and order stay. No lease ends later, and no task is put off past its `[n]` due time.
    """
    closes, cell = (
        np.maximum(money.leases(problem, schedule).closes, 0),
        (np.arange(len(due)), schedule.processor),
    )
    time, machine = problem.times[cell], problem.machine[schedule.processor]
    rented = (problem.rent[machine] > 0) & (time > 0)
    bound = np.maximum(np.minimum(due, np.where(rented, closes[machine], np.inf)), schedule.finish)
    opens = closes.copy()
    np.minimum.at(opens, machine[rented], (latest_finishes(problem, schedule, bound) - time)[rented])
    # The rest of a billing period is paid for anyway, so the machine may as well start that much sooner.
    lease, rounding = money.Leases(opens, closes), money.rounding_of(problem, schedule)
    opens = np.minimum(closes - money.billed_time(lease, problem.billing_period, rounding), opens)
    release = np.maximum(problem.release[cell[: problem.release.ndim]], np.where(rented, opens[machine], 0))
    return replay(dataclasses.replace(problem, release=release), schedule)
