"""What to say when no plan was found, or none within the limits."""

import math

import numpy as np

from jaxsched._bounds.money import least_cost
from jaxsched._bounds.paths import soonest_finishes
from jaxsched._bounds.reachability import linked_assignment
from jaxsched._exact.statement import Clash
from jaxsched._model.check import check
from jaxsched._model.errors import InvalidScheduleError, NoScheduleError
from jaxsched._model.problem import labels_of
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._objectives.limits import MONEY_ROUNDING, TIME_ROUNDING
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request

_MOST_NAMED = 8


def no_schedule_error(incumbent: Incumbent, method: str) -> NoScheduleError:
    clash, closest = incumbent.clash, incumbent.leader or (incumbent.closest and incumbent.closest[1])
    proofs = [_in_words(clash)] if clash else []
    if closest:
        describe = _limits_error if incumbent.leader else _rules_error
        message, proofs = describe(incumbent.request, closest, incumbent.bound, proofs)
        return NoScheduleError(message, bool(proofs), closest, clash.names if clash else ())
    if clash:
        return NoScheduleError(
            f"no feasible schedule was found, and {_verdict(proofs)}", True, clash=clash.names
        )
    possible = (
        not incumbent.request.problem._rules and linked_assignment(incumbent.request.problem) is not None
    )
    outlook = 'one exists, and the method "auto" finds it' if possible else "one may still exist"
    return NoScheduleError(f'no feasible schedule was found by the method "{method}", but {outlook}')


def _in_words(clash: Clash) -> str:
    if not clash.names:
        return "the tasks do not fit with their links, least lags and closures"
    more = f"; and {len(clash.names) - _MOST_NAMED} more" * (len(clash.names) > _MOST_NAMED)
    listed, several = "; ".join(clash.names[:_MOST_NAMED]) + more, len(clash.names) > 1
    words = f"these cannot all hold: {listed}" if several else f"this cannot hold: {listed}"
    words += " (any fewer of them could)" * (several and clash.is_smallest)
    return words + f". {'Each' if several else 'It'} would have to give by {clash.give:.6g}" * (
        clash.give > 0
    )


def _verdict(proofs: list[str]) -> str:
    return f"that is impossible, since {' and '.join(proofs)}" if proofs else "one may still exist"


def _rules_error(
    request: Request, closest: Schedule, bound: float, proofs: list[str]
) -> tuple[str, list[str]]:
    """Says which rules the `closest` plan breaks."""
    if not proofs and bound == math.inf:
        proofs = ["the closures leave too little time"]
    faults = "a task finds no opening"
    try:
        check(request.problem, closest, request.now)
    except InvalidScheduleError as error:
        faults = str(error).partition(": ")[2]
    return (
        f"no plan that keeps to the rules was found, and {_verdict(proofs)}. In the closest, {faults}",
        proofs,
    )


def _limits_error(
    request: Request, closest: Schedule, bound: float, proven: list[str]
) -> tuple[str, list[str]]:
    """Says by how much the `closest` plan misses, and whether a bound shows that all must."""
    problem, limits = request.problem, request.limits
    deadline, budget = (math.inf if limit is None else limit for limit in (request.deadline, request.budget))
    misses, proofs, name = [], [], labels_of(problem).task
    factor, unit = problem.timescale.display(0) if problem.timescale else (1.0, "")

    def times(value: float, limit: float) -> list[str]:
        return [f"{text} {unit}".strip() for text in _gap(factor * value, factor * limit)]

    if closest.makespan > deadline * (1 + TIME_ROUNDING):
        misses.append(
            "ends at {}, which is {} after the deadline of {}".format(*times(closest.makespan, deadline))
        )
    late = np.where(limits.due < deadline, closest.finish - limits.due, 0)
    if (count := int((late > 0).sum())) and (task := int(late.argmax())) >= 0:
        ends, by, due = times(closest.finish[task], float(f"{limits.due[task]:.13g}"))
        others = f" ({count} tasks are late in all)" if count > 1 else ""
        misses.append(f"ends {name(task)} at {ends}, which is {by} after it is due at {due}{others}")
    if (cost := money.cost(problem, closest)) > limits.budget:
        misses.append("costs {}, which is {} over the budget of {}".format(*_gap(cost, budget)))

    if bound > deadline * (1 + TIME_ROUNDING):
        proofs.append(f"no plan can end before {times(bound, deadline)[0]}")
    elif count:
        soonest = soonest_finishes(problem)
        if (hopeless := soonest * (1 - MONEY_ROUNDING) > limits.due).any():
            task = int(hopeless.argmax())
            proofs.append(f"{name(task)} cannot end before {times(soonest[task], limits.due[task])[0]}")
    if (floor := least_cost(request.by_site)) > limits.budget:
        proofs.append(f"no plan can cost less than {_gap(floor, budget)[0]}")
    proofs += proven
    return (
        f"no plan within the limits was found, and {_verdict(proofs)}. The closest {', and '.join(misses)}",
        proofs,
    )


def _gap(value: float, limit: float) -> tuple[str, str, str]:
    """A value, its excess over a limit, and the limit, with enough digits to tell the two apart."""
    digits = next((d for d in range(6, 17) if f"{value:.{d - 1}g}" != f"{limit:.{d - 1}g}"), 17)
    digits = max(digits, min(len(f"{value:.0f}"), 15))
    return f"{value:.{digits}g}", f"{value - limit:.{min(digits, 6)}g}", f"{limit:.{digits}g}"
