"""Chains of exchanges between independent tasks, which run side by side."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._search.advance import advanced
from jaxsched._search.independent import gpals, priced
from jaxsched._search.independent.exchanges import Bag, Best, Chain, best_makespan
from jaxsched._solve.devices.compiling import warm_up
from jaxsched._solve.devices.threads import side_by_side
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.loop.run import Report
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan


def key_for(request: Request, *path: int) -> Array:
    return jax.random.wrap_key_data(jnp.asarray(request.random_words(*path)), impl="threefry2x32")


@jax.jit
def _advance(
    key: Array,
    chain: Chain,
    bag: Bag,
    prices: priced.Prices | None,
    done: Array,
    count: Array,
    progress: Array,
) -> tuple[Chain, Array]:
    def generation(number: Array, chain: Chain) -> Chain:
        own_key = jax.random.fold_in(key, done + number)
        if prices is None:
            return gpals.next_generation(own_key, chain, bag)
        return priced.next_generation(own_key, chain, bag, prices, progress[number])

    return advanced(generation, chain, count, best_makespan, len(progress))


class Chains:
    """The `Runner` of chains, each in a thread: of the priced search, or without prices of gPALS."""

    SAVED = "population", "fitness", "surcharges"

    def __init__(
        self,
        request: Request,
        chains: list[Chain],
        bag: Bag,
        prices: priced.Prices | None,
        saved: Snapshot | None,
    ) -> None:
        self._request, self._chains, self._bag, self._prices = request, jax.device_get(chains), bag, prices
        if saved is not None:
            self._restore(saved)
        self._keys = [key_for(request, number) for number in range(len(chains))]
        warm_up(request.clock, _advance, *self._arguments(0, 0, np.zeros(0)))

    @property
    def best_fitness(self) -> np.float32:
        return np.float32(self._leader().makespan)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        calls = [self._arguments(number, generation, progress) for number in range(len(self._chains))]
        self._chains, histories = zip(*side_by_side(_advance, calls, len(calls)), strict=True)
        each = (
            gpals.EXCHANGES_A_GENERATION if self._prices is None else priced.exchanges_a_generation(self._bag)
        )
        return Report(
            np.min(histories, axis=0), len(calls) * len(progress) * each / len(self._request.problem.times)
        )

    def best_plans(self) -> list[Plan]:
        return [Plan(self._leader().processor, np.arange(len(self._bag.times)))]

    def snapshot(self) -> Snapshot:
        """A chain has two rows: its present and its best processors."""
        (n, m), chains = self._request.problem.times.shape, self._chains
        return {
            "population": np.array([[chain.processor[:n], chain.best.processor[:n]] for chain in chains]),
            "fitness": np.array([chain.best.makespan for chain in chains]),
            "surcharges": np.array([chain.surcharge[:m] for chain in chains]),
        }

    def _restore(self, saved: Snapshot) -> None:
        """Takes over the saved chains, the best first, in this request's number and padding."""
        like, (population, fitness, surcharges) = self._chains[0], (saved[name] for name in self.SAVED)

        def padded(values: np.ndarray, fresh: Any) -> Any:
            return np.concatenate([values, fresh[len(values) :]], dtype=fresh.dtype)

        self._chains = [
            Chain(
                padded(population[row, 0], like.processor),
                Best(padded(population[row, 1], like.processor), fitness[row]),
                padded(surcharges[row], like.surcharge),
            )
            for row in np.resize(np.argsort(fitness), len(self._chains))
        ]

    def _leader(self) -> Best:
        return min((chain.best for chain in self._chains), key=lambda best: float(best.makespan))

    def _arguments(self, number: int, generation: int, progress: np.ndarray) -> tuple[Any, ...]:
        own = self._keys[number], self._chains[number]
        return *own, self._bag, self._prices, np.int32(generation), *as_cooling(progress)
