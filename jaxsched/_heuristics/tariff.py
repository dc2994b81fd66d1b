"""A problem's prices, in the form that list schedulers read."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxsched._model.problem import Problem

# Leases of this `(opens, closes)` have no length, and any task sets both ends.
UNUSED = jnp.inf, -jnp.inf


class Tariff(NamedTuple):
    """The problem's fields of these names, without gradients. `transfer_price` is 0 on the diagonal."""

    machine: Array
    price: Array
    rent: Array
    billing_period: Array
    transfer_price: Array
    power: Array
    idle_power: Array

    @classmethod
    def of(cls, problem: Problem, dtype: DTypeLike = float) -> "Tariff":
        numbers = (lax.stop_gradient(jnp.asarray(getattr(problem, name), dtype)) for name in cls._fields[1:])
        tariff = cls(jnp.asarray(problem.machine), *numbers)
        local = jnp.eye(len(tariff.machine), dtype=bool)
        return tariff._replace(transfer_price=jnp.where(local, 0, tariff.transfer_price))


def billed_time(span: Array, period: Array) -> Array:
    """The time that is paid for a lease; none if `span` is not above 0."""
    whole = jnp.ceil(span / jnp.where(period > 0, period, 1)) * period
    return jnp.where(span > 0, jnp.where(period > 0, whole, span), 0)


def added_time(opens: Array, closes: Array, start: Array, finish: Array, period: Array) -> Array:
    """By how much a task from `start` to `finish` lengthens the time that is paid for a lease."""
    longer = billed_time(jnp.maximum(closes, finish) - jnp.minimum(opens, start), period)
    return jnp.where(finish > start, longer - billed_time(closes - opens, period), 0)
