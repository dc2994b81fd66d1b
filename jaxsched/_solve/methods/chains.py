"""Chains of exchanges between independent tasks, which run side by side, each in a thread."""

import concurrent.futures
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsched._model.schedule import Schedule
from jaxsched._search.independent import gpals, priced
from jaxsched._search.independent.exchanges import Bag, Best, Chain
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.request import Job


def key_for(job: Job, *path: int) -> Array:
    return jax.random.wrap_key_data(jnp.asarray(job.random_words(*path)), impl="threefry2x32")


@jax.jit
def _advance(
    key: Array,
    chain: Chain,
    bag: Bag,
    market: priced.Prices | None,
    done: Array,
    count: Array,
    progress: Array,
) -> tuple[Chain, Array]:
    """`count` more generations, of gPALS if there is no market. Returns the best makespan after each too."""

    def generation(number: Array, carry: tuple[Chain, Array]) -> tuple[Chain, Array]:
        own_key = jax.random.fold_in(key, done + number)
        if market is None:
            chain = gpals.next_generation(own_key, carry[0], bag)
        else:
            chain = priced.next_generation(own_key, carry[0], bag, market, progress[number])
        return chain, carry[1].at[number].set(chain.best.makespan)

    return lax.fori_loop(jnp.int32(0), count, generation, (chain, jnp.zeros_like(progress)))


class Chains:
    """One chain for each of the job's workers: of the priced search, or of gPALS if there is no market."""

    def __init__(
        self, job: Job, first: Chain, bag: Bag, market: priced.Prices | None, saved: Snapshot | None
    ) -> None:
        self._job, self._bag, self._market = job, bag, market
        self._chains = [jax.device_get(first)] * job.workers
        if saved is not None:
            self._restore(saved)
        self._keys = [key_for(job, number) for number in range(job.workers)]
        job.warm_up(_advance, *self._arguments(0, 0, np.zeros(0)))

    @property
    def best_fitness(self) -> np.float32:
        return np.float32(self._leader().makespan)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        job = self._job
        calls = [self._arguments(number, generation, progress) for number in range(job.workers)]
        with concurrent.futures.ThreadPoolExecutor(job.workers) as threads:
            results = list(threads.map(lambda call: jax.device_get(_advance(*call)), calls))
        self._chains = [chain for chain, _ in results]
        exchanges = (
            gpals.EXCHANGES_A_GENERATION if self._market is None else priced.exchanges_a_generation(self._bag)
        )
        job.evaluations += job.workers * len(progress) * exchanges / len(job.problem.times)
        return np.min([history for _, history in results], axis=0)[: len(progress)]

    def best_plan(self) -> Schedule:
        processor = self._leader().processor
        return Schedule(processor, None, None, np.arange(len(processor)), None)

    def snapshot(self) -> Snapshot:
        """A chain has two rows: its present and its best processors."""
        (n, m), chains = self._job.problem.times.shape, self._chains
        return Snapshot(
            population=np.array([[chain.processor[:n], chain.best.processor[:n]] for chain in chains]),
            fitness=np.array([chain.best.makespan for chain in chains]),
            best=np.array([self._leader().processor[:n]]),
            best_fitness=np.asarray(self.best_fitness),
            surcharges=np.array([chain.surcharge[:m] for chain in chains]),
        )

    def _restore(self, saved: Snapshot) -> None:
        """Takes over the saved chains, the best first, in this job's number and padding."""
        like = self._chains[0]

        def padded(values: np.ndarray, fresh: Any) -> Any:
            return np.concatenate([values, fresh[len(values) :]], dtype=fresh.dtype)

        self._chains = [
            Chain(
                padded(saved.population[row, 0], like.processor),
                Best(padded(saved.population[row, 1], like.processor), saved.fitness[row]),
                padded(saved.surcharges[row], like.surcharge),
            )
            for row in np.resize(np.argsort(saved.fitness), len(self._chains))
        ]

    def _leader(self) -> Best:
        return min((chain.best for chain in self._chains), key=lambda best: float(best.makespan))

    def _arguments(self, number: int, generation: int, progress: np.ndarray) -> tuple[Any, ...]:
        own = self._keys[number], self._chains[number]
        return *own, self._bag, self._market, np.int32(generation), *as_cooling(progress)
