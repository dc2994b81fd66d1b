"""A price for each processor's time, at which the cheapest choices of all tasks balance the loads.

Whatever the prices, no schedule pays less than every task's cheapest choice, which bounds the makespan.
The best prices are the dual solution of the linear programme in which tasks may be split.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from jaxsched._model.arrays import AnyArray, namespace

# The first steps are long, since a few scarce processors may have to carry nearly all of the price.
_FIRST_HEAT, LAST_HEAT = 1.0, 0.001
TUNING_STEPS = 80
_TINY = 1e-30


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


@jax.jit
def tuned_prices(times: Array, available: Array, steps: Array | int) -> Array:
    """`[m]` prices, summing to 1, found by Adam while each task's soft choice of processor hardens.

    Args:
        times: `[n, m]`; `inf` forbids. Rows of 0 and columns of `inf` are padding and change nothing.
        available: `[m]`, time that each processor cannot use.
    """
    first = _speed_prices(times)
    usable = first > 0
    log_times = jnp.log(jnp.maximum(times, _TINY))
    finite_times = jnp.where(jnp.isfinite(times), times, 0)
    available = available - jnp.where(usable, available, jnp.inf).min()
    adam = optax.scale_by_adam(b1=0.7, b2=0.95)
    # Too few steps could not settle after long ones, and would end worse than they began.
    first_heat = _FIRST_HEAT * jnp.minimum(steps / TUNING_STEPS, 1)

    def step(count: Array, state: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        log_prices, moments = state
        heat = jnp.asarray(first_heat * (LAST_HEAT / first_heat) ** (count / steps), times.dtype)
        share = jax.nn.softmax(-(log_times + log_prices[None]) / heat, axis=1)
        load = (share * finite_times).sum(axis=0)
        prices = jax.nn.softmax(log_prices, where=usable)
        room = jnp.maximum(water_level(prices @ load, prices, available) - available, 0)
        excess = (load - room) / (load + room + _TINY)
        direction, moments = adam.update(excess, moments)
        return log_prices + heat * direction, moments

    log_prices = jnp.log(jnp.where(usable, first, 1))
    log_prices, _ = lax.fori_loop(0, steps, step, (log_prices, adam.init(log_prices)))
    return jax.nn.softmax(log_prices, where=usable)


def water_level(work: AnyArray, prices: AnyArray, idle: AnyArray) -> AnyArray:
    """The time by which processors with `[m]` prices, each after its `[m]` idle time, have earned `work`."""
    xp = namespace(work, prices, idle)
    order = xp.argsort(idle)
    paid, wasted = prices[order].cumsum(), (prices * idle)[order].cumsum()
    return xp.where(paid > 0, (work + wasted) / xp.where(paid > 0, paid, 1), np.inf).min()
