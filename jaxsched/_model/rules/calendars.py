"""Closures as stretches of time in which a holder lacks some of its capacity, or all of it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxsched._model.records import Closures

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

# This amount says that the holder is closed, so that tasks which may pause do.
SHUT = -1
_MOST_REPEATS = 2**20
_LEAST_OPEN_SHARE = 0.02


class Away(NamedTuple):
    """`[a]` stretches. Those of one holder lie apart and in order, once they are `merged`."""

    holder: np.ndarray
    begins: np.ndarray
    ends: np.ndarray
    amount: np.ndarray


def horizon_of(problem: "Problem", longest: np.ndarray) -> float:
    """A time by which tasks of these `[n]` lengths are done even one by one; `inf` if nothing repeats."""
    closed = problem.closed
    if closed is None or not (repeats := closed.every < np.inf).any():
        return np.inf

    def finite(*arrays: np.ndarray | None) -> np.ndarray:
        values = np.concatenate([np.ravel(one) for one in arrays if one is not None])
        return np.abs(values[np.isfinite(values)])

    remote = (problem.bandwidth > 0) & ~np.eye(len(problem.available), dtype=bool)
    work = longest.sum() + problem.data.sum() / problem.bandwidth.min(where=remote, initial=np.inf)
    work += len(problem.data) * problem.latency.max(where=remote, initial=0)
    work += 0 if problem.lags is None else finite(np.maximum(problem.lags.least, -problem.lags.most)).sum()
    if problem.setups is not None:
        work += len(longest) * max(problem.setups.max(initial=0), problem.first_setup.max(initial=0))
    first = finite(closed.begins, closed.ends, problem.release, problem.available, problem.fixed_start).max()
    every, shares = closed.every[repeats], (closed.ends - closed.begins)[repeats] / closed.every[repeats]
    # Machines are closed side by side, but a task may need its machine and several pools at once.
    by_holder = np.bincount(closed.machine[repeats] + 1, shares, 2)
    open_share = max(1 - by_holder[0] - by_holder[1:].max(), _LEAST_OPEN_SHARE)
    wanted = work / open_share + (len(longest) + 2) * every.max()
    return float(first + min(wanted, _MOST_REPEATS / (1 / every).sum()))


def repeated(closed: Closures, horizon: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each time that a closure happens before the horizon: its row, its beginning and its end."""
    repeats = closed.every < np.inf
    every = np.where(repeats, closed.every, 1)
    count = np.minimum(
        np.where(repeats, np.ceil((horizon - closed.begins) / every), 1), _MOST_REPEATS
    ).astype(int)
    row = np.repeat(np.arange(len(count)), count)
    later = every[row] * (np.arange(len(row)) - (count.cumsum() - count)[row])
    return row, closed.begins[row] + later, closed.ends[row] + later


def merged(closures: Away, running: Away, capacity: np.ndarray) -> Away:
    """What is away in all, given each holder's capacity. Tasks that are `running` never shut a holder."""
    parts = []
    for holder in np.union1d(closures.holder, running.holder).astype(int):
        own = [Away(*(column[one.holder == holder] for column in one)) for one in (closures, running)]
        moments = np.unique(np.concatenate([times for one in own for times in (one.begins, one.ends)]))

        def total(one: Away, amount: np.ndarray, moments: np.ndarray = moments) -> np.ndarray:
            ups, downs = (
                np.bincount(moments.searchsorted(times), amount, len(moments)) for times in one[1:3]
            )
            return (ups - downs).cumsum()[:-1]

        has, gone = capacity[holder], total(own[0], np.maximum(own[0].amount, 0))
        is_shut = (total(own[0], own[0].amount == SHUT) > 0) | ((gone >= has) & (has > 0))
        amount = np.where(is_shut, SHUT, np.minimum(gone + total(own[1], own[1].amount), has))
        changes = np.flatnonzero(np.diff(amount, prepend=np.nan, append=np.nan))
        first, last = (ends[amount[changes[:-1]] != 0] for ends in (changes[:-1], changes[1:]))
        parts.append((np.full(len(first), holder), moments[first], moments[last], amount[first]))
    return Away(*map(np.concatenate, zip(*parts, strict=True))) if parts else closures


def openings(away: Away, holder: int, spare: int) -> np.ndarray:
    """The lengths of the stretches in which a holder lacks no more than the `spare` amount."""
    blocks = (away.holder == holder) & ((away.amount == SHUT) | (away.amount > spare))
    opens, closes = np.append(0, away.ends[blocks]), np.append(away.begins[blocks], np.inf)
    return closes[opens < np.inf] - opens[opens < np.inf]
