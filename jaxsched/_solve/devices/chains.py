"""Runs a chain of gPALS's exchanges between independent tasks."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._evolve.advance import advanced
from jaxsched._evolve.independent import gpals
from jaxsched._evolve.independent.exchanges import Bag, Best, Chain, best_makespan
from jaxsched._solve.devices.compiling import warm_up
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.loop.run import Report
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan


@jax.jit
def _advance(
    key: Array, chain: Chain, bag: Bag, done: Array, count: Array, progress: Array
) -> tuple[Chain, Array]:
    def generation(number: Array, chain: Chain) -> Chain:
        return gpals.next_generation(jax.random.fold_in(key, done + number), chain, bag)

    return advanced(generation, chain, count, best_makespan, len(progress))


class ChainRunner:
    """The `Runner` of gPALS."""

    def __init__(self, request: Request, chain: Chain, bag: Bag, saved: Snapshot | None) -> None:
        self._tasks, self._chain, self._bag = len(request.problem.times), jax.device_get(chain), bag
        if saved is not None:
            rows = np.array([self._chain.processor] * 2)
            rows[:, : self._tasks] = saved["population"][0]
            self._chain = Chain(rows[0], Best(rows[1], saved["fitness"][0]))
        self._key = jax.random.wrap_key_data(jnp.asarray(request.random_words(0)), impl="threefry2x32")
        warm_up(request.clock, _advance, *self._arguments(0, np.zeros(0)))

    @property
    def best_fitness(self) -> np.float32:
        return np.float32(self._chain.best.makespan)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        self._chain, history = jax.device_get(_advance(*self._arguments(generation, progress)))
        return Report(history, len(progress) * gpals.EXCHANGES_A_GENERATION / self._tasks)

    def best_plans(self) -> list[Plan]:
        return [Plan(self._chain.best.processor, np.arange(len(self._bag.times)))]

    def snapshot(self) -> Snapshot:
        """The chain has two rows: its present and its best processors."""
        chain = self._chain
        return {
            "population": np.array([[chain.processor, chain.best.processor]])[..., : self._tasks],
            "fitness": np.array([chain.best.makespan]),
        }

    def _arguments(self, generation: int, progress: np.ndarray) -> tuple[Any, ...]:
        return self._key, self._chain, self._bag, np.int32(generation), *as_cooling(progress)
