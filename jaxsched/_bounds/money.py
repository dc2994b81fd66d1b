"""The least that any plan must spend, in money and in energy."""

import numpy as np

from jaxsched._model.by_site import possible_times
from jaxsched._model.problem import Problem
from jaxsched._model.resources import cores_in_each, for_each_core


def _rates(problem: Problem, busy: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """`[n, m]`, what each task must at least pay: its own rate, and its cores' share of the machine's."""
    cores = np.bincount(problem.machine, cores_in_each(problem))
    rate, allowed = (
        busy + (standing / np.maximum(cores, 1))[problem.machine],
        np.isfinite(possible_times(problem)),
    )
    return np.where(allowed, for_each_core(problem, np.where(allowed, problem.times, 0)) * rate, np.inf)


def least_cost(problem: Problem) -> float:
    """No plan costs less: each task at its cheapest, or one task with a whole billing period."""
    alone = _rates(problem, problem.price, 0 * problem.rent)
    alone += np.where(problem.times > 0, (problem.rent * problem.billing_period)[problem.machine], 0)
    return float(max(_rates(problem, problem.price, problem.rent).min(axis=1).sum(), alone.min(axis=1).max()))


def least_energy(problem: Problem) -> float:
    """No plan uses less."""
    return float(_rates(problem, problem.power, problem.idle_power).min(axis=1).sum())


def typical_cost(problem: Problem) -> float:
    """About what a plan costs that pays no heed to prices."""
    rates = _rates(problem, problem.price, problem.rent)
    remote = ~np.eye(len(problem.price), dtype=bool)
    transfers = problem.data.sum() * np.sum(problem.transfer_price, where=remote) / remote.size
    periods = (problem.rent * problem.billing_period).sum()
    return float(rates.mean(axis=1, where=rates < np.inf).sum() + periods + transfers)
