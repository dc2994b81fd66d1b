"""A price for each processor's time, at which the cheapest choices of all tasks balance the loads.

Whatever the prices, no schedule pays less than every task's cheapest choice, which bounds the makespan.
The best prices are the dual solution of the linear programme in which tasks may be split.
"""

import functools

import jax
import numpy as np
from jax import Array, lax

from jaxsched._model.arrays import AnyArray, namespace

# The first steps are long, since a few scarce processors may have to carry nearly all of the price.
_FIRST_HEAT, LAST_HEAT = 1.0, 0.001
TUNING_STEPS = 80
_TINY = 1e-30
# Of Adam's two moments.
_DECAYS = 0.7, 0.95


def _speed_prices(times: AnyArray) -> AnyArray:
    """`[m]` prices in proportion to speed, summing to 1: the best ones where all tasks rank speeds alike.

    A processor on which nothing can run costs 0.
    """
    xp = namespace(times)
    allowed = xp.isfinite(times)
    fastest = xp.where(allowed, times.min(axis=1, keepdims=True), 0).sum(axis=0)
    own = xp.where(allowed, times, 0).sum(axis=0)
    speed = xp.where(allowed.any(axis=0), xp.maximum((fastest + _TINY) / (own + _TINY), _TINY), 0)
    return speed / speed.sum()


def exact_prices(times: np.ndarray) -> np.ndarray | None:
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


def tuned_prices_on_host(times: np.ndarray, available: np.ndarray) -> np.ndarray:
    """`tuned_prices` in NumPy, which is sooner done than compiled on all but large tables."""
    return _tuned(times, available, TUNING_STEPS)


@jax.jit
def tuned_prices(times: Array, available: Array, steps: Array | int) -> Array:
    """`[m]` prices, summing to 1, found by Adam while each task's soft choice of processor hardens.

    Args:
        times: `[n, m]`; `inf` forbids. Rows of 0 and columns of `inf` are padding and change nothing.
        available: `[m]`, time that each processor cannot use.
    """
    return _tuned(times, available, steps)


def _tuned(times: AnyArray, available: AnyArray, steps: AnyArray) -> AnyArray:
    xp, first = namespace(times), _speed_prices(times)
    usable = first > 0
    log_times = xp.log(xp.maximum(times, _TINY))
    finite_times = xp.where(xp.isfinite(times), times, 0)
    available = available - xp.where(usable, available, xp.inf).min()
    # Too few steps could not settle after long ones, and would end worse than they began.
    first_heat = _FIRST_HEAT * xp.minimum(steps / TUNING_STEPS, 1)

    def step(count: AnyArray, state: tuple[AnyArray, ...]) -> tuple[AnyArray, ...]:
        log_prices, mean, square = state
        heat = xp.asarray(first_heat * (LAST_HEAT / first_heat) ** (count / steps), times.dtype)
        load = (_softmax(-(log_times + log_prices[None]) / heat) * finite_times).sum(axis=0)
        prices = _softmax(xp.where(usable, log_prices, -xp.inf))
        room = xp.maximum(water_level(prices @ load, prices, available) - available, 0)
        excess = (load - room) / (load + room + _TINY)
        mean, square = (
            (1 - _DECAYS[0]) * excess + _DECAYS[0] * mean,
            (1 - _DECAYS[1]) * excess**2 + _DECAYS[1] * square,
        )
        weights = [xp.asarray(1 - decay ** (count + 1), times.dtype) for decay in _DECAYS]
        direction = mean / weights[0] / (xp.sqrt(square / weights[1]) + 1e-8)
        return log_prices + heat * direction, mean, square

    state: tuple[AnyArray, ...] = xp.log(xp.where(usable, first, 1)), 0 * first, 0 * first
    if xp is np:
        state = functools.reduce(lambda state, count: step(count, state), range(steps), state)
    else:
        state = lax.fori_loop(0, steps, step, state)
    return _softmax(xp.where(usable, state[0], -xp.inf))


def _softmax(values: AnyArray) -> AnyArray:
    powers = namespace(values).exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def water_level(work: AnyArray, prices: AnyArray, idle: AnyArray) -> AnyArray:
    """The time by which processors with `[m]` prices, each after its `[m]` idle time, have earned `work`."""
    xp = namespace(work, prices, idle)
    order = xp.argsort(idle)
    paid, wasted = prices[order].cumsum(), (prices * idle)[order].cumsum()
    return xp.where(paid > 0, (work + wasted) / xp.where(paid > 0, paid, 1), np.inf).min()
