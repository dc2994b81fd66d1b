"""The deadline and budget of one call of `solve`: what they demand, and what to say if they are missed."""

import math

import numpy as np

from jaxsched._heuristics.margins import heads_and_tails
from jaxsched._model import money
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.schedule import Schedule
from jaxsched._search.limits import Limits

# In float64, 0.1 + 0.2 must meet a limit of 0.3.
TIME_ROUNDING, _MONEY_ROUNDING = 1e-14, 1e-12


def limits_of(problem: Problem, deadline: float, budget: float, due_counts: bool, duration: float) -> Limits:
    """The limits with room for rounding. `duration` is a time that no plan is shorter than."""
    due = np.minimum(problem.due if due_counts else np.full_like(problem.due, np.inf), deadline)
    return Limits(
        due=due * (1 + TIME_ROUNDING),
        budget=budget * (1 + _MONEY_ROUNDING),
        time=duration if 0 < duration < math.inf else 1.0,
        money=typical_cost(problem) or 1.0,
    )


def _rates(problem: Problem, busy: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """`[n, m]`, what each task must at least pay: its own rate, and its core's share of the machine's."""
    rate = busy + (standing / np.maximum(np.bincount(problem.machine), 1))[problem.machine]
    allowed = np.isfinite(problem.times)
    return np.where(allowed, np.where(allowed, problem.times, 0) * rate, np.inf)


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


def missed(
    problem: Problem,
    limits: Limits,
    deadline: float | None,
    budget: float | None,
    closest: Schedule,
    bound: float,
) -> NoScheduleError:
    """Says by how much the `closest` plan misses, and whether a bound shows that all must."""
    deadline, budget = (math.inf if limit is None else limit for limit in (deadline, budget))
    misses, proofs, name = [], [], labels_of(problem).task
    if closest.makespan > deadline * (1 + TIME_ROUNDING):
        misses.append(
            "ends at {}, which is {} after the deadline of {}".format(*_gap(closest.makespan, deadline))
        )
    late = np.where(problem.due < deadline, closest.finish - limits.due, 0)
    if (count := int((late > 0).sum())) and (task := int(late.argmax())) >= 0:
        ends, by, due = _gap(closest.finish[task], problem.due[task])
        others = f" ({count} tasks are late in all)" if count > 1 else ""
        misses.append(f"ends {name(task)} at {ends}, which is {by} after it is due at {due}{others}")
    if (cost := money.cost(problem, closest)) > limits.budget:
        misses.append("costs {}, which is {} over the budget of {}".format(*_gap(cost, budget)))

    if bound > deadline * (1 + TIME_ROUNDING):
        proofs.append(f"no plan can end before {_gap(bound, deadline)[0]}")
    elif count:
        soonest = (heads_and_tails(problem)[0].always + problem.times).min(axis=1)
        if (hopeless := soonest * (1 - _MONEY_ROUNDING) > limits.due).any():
            task = int(hopeless.argmax())
            proofs.append(f"{name(task)} cannot end before {_gap(soonest[task], limits.due[task])[0]}")
    if (floor := least_cost(problem)) > limits.budget:
        proofs.append(f"no plan can cost less than {_gap(floor, budget)[0]}")
    verdict = f"that is impossible, since {' and '.join(proofs)}" if proofs else "one may still exist"
    return NoScheduleError(
        f"no plan within the limits was found, and {verdict}. The closest {', and '.join(misses)}",
        bool(proofs),
    )


def _gap(value: float, limit: float) -> tuple[str, str, str]:
    """A value, its excess over a limit, and the limit, with enough digits to tell the two apart."""
    digits = next((d for d in range(6, 17) if f"{value:.{d - 1}g}" != f"{limit:.{d - 1}g}"), 17)
    digits = max(digits, min(len(f"{value:.0f}"), 15))
    return f"{value:.{digits}g}", f"{value - limit:.{min(digits, 6)}g}", f"{limit:.{digits}g}"
