"""A price for each processor's time, at which the cheapest choices of all tasks balance the loads.

Whatever the prices, no schedule pays less than every task's cheapest choice, which bounds the makespan.
The best prices are the dual solution of the linear programme in which tasks may be split.
"""

import math

import numpy as np

from jaxsched._core import library

# Prices are tuned on a sample of this many tasks a processor, in at most this many cells.
_SAMPLED_TASKS, _SAMPLED_CELLS = 256, 2**25
_TINY = 1e-30


def prices_for(times: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """`[m]` prices above 0 for `[n, m]` times, on processors that are `idle` for so long."""
    prices = _exact_prices(times)
    if prices is None:
        # A sample of the tasks gives nearly the same prices, and any give a true bound.
        stride = math.ceil(max(len(times) / (_SAMPLED_TASKS * len(idle)), times.size / _SAMPLED_CELLS))
        prices = _speed_prices(times[::stride])
        library.call("tune_prices", times=times[::stride], idle=(idle - idle.min()) / stride, prices=prices)
    return np.maximum(prices, 1e-12 * prices.max()) / prices.sum()


def _speed_prices(times: np.ndarray) -> np.ndarray:
    """`[m]` prices in proportion to speed, summing to 1: the best ones where all tasks rank speeds alike.

    A processor on which nothing can run costs 0.
    """
    allowed = np.isfinite(times)
    fastest = np.broadcast_to(times.min(axis=1, keepdims=True), times.shape).sum(axis=0, where=allowed)
    own = times.sum(axis=0, where=allowed, dtype=float)
    speed = np.where(allowed.any(axis=0), np.maximum((fastest + _TINY) / (own + _TINY), _TINY), 0)
    return speed / speed.sum()


def _exact_prices(times: np.ndarray) -> np.ndarray | None:
    """`[m]` prices by speed if they are the best ones, as on equal or proportional processors; else `None`.

    They are, if splitting each task so that all its parts take equally long meets their bound.
    """
    # A few tasks are nearly always enough to say no.
    for rows in times[:64], times:
        prices = _speed_prices(rows)
        with np.errstate(divide="ignore", over="ignore"):
            split = (1 / (1 / rows).sum(axis=1)).sum()
        if split > (1 + 1e-9) * (rows * np.maximum(prices, _TINY)).min(axis=1).sum():
            return None
    return prices
