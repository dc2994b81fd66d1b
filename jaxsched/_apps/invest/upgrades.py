"""What a budget can buy: faster machines and links."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.fields import as_floats
from jaxsched._model.problem import Problem


class Upgrades(NamedTuple):
    """What is for sale. The items are the `k` machines, and then the `k * k` cells of the links.

    Attributes:
        items: `[s]`, those for sale.
        gain: `[s]`, by how many times its own speed or bandwidth the whole budget would raise each.
    """

    items: AnyArray
    gain: AnyArray

    def bought(self, problem: Problem, shares: AnyArray) -> Problem:
        """The problem after each item for sale got its share, `[s]`, of the budget."""
        machines, links = self.laid_out(problem, shares * self.gain)
        machine = problem.machine
        return problem.scaled(1 + machines[machine], 1 + (links + links.T)[machine][:, machine])

    def laid_out(self, problem: Problem, values: AnyArray) -> tuple[AnyArray, AnyArray]:
        """`[s]` values as `[k]` for the machines and `[k, k]` for the links."""
        k = len(problem.rent)
        if namespace(values) is np:
            cells = np.bincount(self.items, values, k + k * k)
        else:
            cells = jnp.zeros(k + k * k).at[self.items].set(values)  # type: ignore[assignment]
        return cells[:k], cells[k:].reshape(k, k)


def upgrades_of(problem: Problem, budget: float, speed_price: Any, bandwidth_price: Any) -> Upgrades:
    """The machines with a price, and the links with one that are neither missing nor unlimited."""
    k, machine = len(problem.rent), problem.machine
    speed, link = (
        _prices("speed_price", speed_price, (k,)),
        _prices("bandwidth_price", bandwidth_price, (k, k)),
    )
    if not np.array_equal(link, link.T):
        raise InputError("bandwidth_price must be symmetric: a link is bought for both ways")
    limited = np.zeros((k, k), bool)
    sender, receiver = machine[np.argwhere((problem.bandwidth > 0) & (problem.bandwidth < np.inf))].T
    limited[sender, receiver] = limited[receiver, sender] = True
    exists = np.append(np.isin(np.arange(k), machine), np.triu(limited, 1))
    price = np.append(speed, link)
    items = np.flatnonzero(exists & np.isfinite(price))
    if not len(items):
        raise InputError("nothing is for sale: no machine and no limited link has a finite price")
    return Upgrades(items, budget / price[items])


def _prices(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    prices = as_floats(name, given)
    if prices.shape not in ((), shape):
        raise InputError(f"{name} has shape {prices.shape}, but must be one number or have shape {shape}")
    if prices.ndim == 2:
        np.fill_diagonal(prices, np.inf)
    if not (prices > 0).all():
        raise InputError(f"{name} must be above 0, or inf for what is not for sale")
    return np.broadcast_to(prices, shape)
