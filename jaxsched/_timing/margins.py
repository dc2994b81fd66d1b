"""Times that deadlines and rules add to a problem's own, in NumPy or traced."""

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem


def urgency_of(problem: Problem, fastest: AnyArray, origin: float = 0.0) -> AnyArray:
    """`[n]`, the time that must follow each task for its deadline and its lags, given its `[n]` least time.

    A list rule adds this to its rank. A deadline after which all tasks could have run in turn adds nothing.
    """
    xp = namespace(problem, fastest)
    fastest = xp.where(fastest < np.inf, fastest, 0)
    urgency = (
        xp.zeros_like(fastest) if problem._rules is None else xp.maximum(problem._rules.tail - fastest, 0)
    )
    for limit, own in (problem.deadline, 0), (problem.latest_start, fastest), (problem.fixed_start, fastest):
        if limit is not None:
            urgency = xp.maximum(urgency, fastest.sum() - (limit + own - origin))
    return urgency.astype(fastest.dtype)


def waits_of_rules(problem: Problem) -> AnyArray:
    """No plan in which each task starts as soon as it may waits longer than this for the rules, in all."""
    if not (rules := problem._rules):
        return 0
    xp = namespace(problem)

    def finite(values: AnyArray) -> AnyArray:
        return xp.where(xp.isfinite(values), xp.abs(values), 0)

    waits = finite(rules.moments).max(initial=0) + finite(rules.head).max()
    if problem.lags:
        waits += finite(xp.maximum(problem.lags.least, -problem.lags.most)).sum()
    if problem.setups is not None:
        waits += len(problem.times) * xp.maximum(
            problem.setups.max(initial=0), problem.first_setup.max(initial=0)
        )
    return waits + (0 if problem.fixed_start is None else finite(problem.fixed_start).max())
