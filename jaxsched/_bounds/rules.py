"""What lags, setups, closures, modes and storage add to the bound of a problem without them."""

import math

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE
from jaxsched._model.rules.calendars import SHUT
from jaxsched._model.rules.plain import times_by_mode

# The bound gives up this share for rounding.
_ROUNDING = 1e-11


def rule_bound(problem: Problem) -> float:
    """The longest path through the lags, and the time by which each holder can have done its least work."""
    rules, times = problem._rules, times_by_mode(problem)
    assert rules
    bound, fastest = float((rules.head + rules.tail).max()), times.min(axis=(1, 2))
    ahead = ~problem._begun.stay if problem._begun else np.ones(len(times), bool)
    task, way, processor = np.nonzero(times < np.inf)
    first, time = np.searchsorted(task, np.arange(len(times))), times[task, way, processor]
    # A task that pauses may take longer than its time, and so leave less of its tail after it.
    rests = (
        problem.pauses is None and (times.max(axis=(1, 2), where=times < np.inf, initial=0) == fastest).all()
    )
    for holder in np.flatnonzero(rules.capacity):
        resources = np.flatnonzero((rules.holder == holder).any(axis=0))
        is_on = rules.holder[processor[:, None], resources] == holder
        need = (rules.need[task[:, None], way[:, None], resources] * is_on).sum(axis=1)
        work = np.minimum.reduceat(need * time, first) * ahead
        if (users := work > 0).any():
            may_use = np.maximum.reduceat(need * time, first) > 0
            setups = _least_setups(problem, rules.owner[holder], users, may_use)
            done = _done_by(problem, int(holder), work.sum(), rules.head[users].min(), setups)
            bound = max(bound, done + rests * (rules.tail - fastest)[users].min())
    if rules.disk_size.size and rules.disk_size.all() and not problem._begun:
        # An output is held while it is written, and then while its slowest reader runs.
        reading = np.zeros(len(fastest))
        np.maximum.at(reading, problem.edges[:, 0], fastest[problem.edges[:, 1]])
        bound = max(
            bound, problem.keeps @ (fastest + reading) / (np.sum(problem.storage) * (1 + 4 * TOLERANCE))
        )
    bound *= 1 - _ROUNDING
    return math.ceil(bound) if bound < math.inf and is_whole(problem) else bound


def is_whole(problem: Problem) -> bool:
    """Whether all times are whole numbers, and no data takes time."""
    assert problem._rules
    numbers = [problem.times, problem.release, problem.available, problem.latency, problem._rules.moments]
    numbers += [
        problem.setups,
        problem.first_setup,
        problem.fixed_start,
        problem.modes and problem.modes.times,
    ]
    numbers += [problem.lags.least, problem.lags.most] if problem.lags else []
    numbers += [problem._begun.start, problem._begun.finish] if problem._begun else []
    return not problem.data.any() and all(one is None or (one == np.floor(one)).all() for one in numbers)


def _least_setups(problem: Problem, machine: int, users: np.ndarray, may_use: np.ndarray) -> float:
    """Each family that must use the machine, but for the first, follows another that may."""
    if problem.setups is None or machine < 0 or (problem.family[may_use] < 0).any() or problem._begun:
        return 0.0
    families, others = np.unique(problem.family[users]), np.unique(problem.family[may_use])
    entries = np.where(others[:, None] == families, np.inf, problem.setups[machine][np.ix_(others, families)])
    return float(np.sort(entries.min(axis=0))[:-1].sum())


def _done_by(problem: Problem, holder: int, work: float, head: float, setups: float) -> float:
    """When a holder that begins at `head` has done the work. Setups may be done while it is closed."""
    rules = problem._rules
    assert rules
    capacity, own = (
        int(rules.capacity[holder]),
        (rules.away_holder == holder) & (rules.away_first < rules.away_last),
    )
    end, plain = head + work / capacity, head + work / capacity + setups
    stretches = (
        rules.moments[rules.away_first[own]],
        rules.moments[rules.away_last[own]],
        rules.away_amount[own],
    )
    for begins, ends, amount in zip(*(column.tolist() for column in stretches), strict=True):
        begins, share = max(begins, head), 1 if amount == SHUT else amount / capacity
        if end * (1 - _ROUNDING) <= begins:
            break
        if ends > begins:
            within = begins + (end - begins) / (1 - share) if share < 1 else math.inf
            end = min(within, end + share * (ends - begins))
    return max(end, plain)
