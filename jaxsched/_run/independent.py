"""The searches for independent tasks as methods of `solve`: against the clock, with checkpoints."""

import concurrent.futures
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsched._heuristics.bounds import bound_at_prices
from jaxsched._heuristics.prices import TUNING_STEPS, exact_prices, tuned_prices
from jaxsched._model.errors import InputError
from jaxsched._model.schedule import Schedule
from jaxsched._run import checkpoint, sizing
from jaxsched._run.archipelago import MOST_GENERATIONS_AT_ONCE
from jaxsched._run.job import Job
from jaxsched._run.one_pass import measure_heft
from jaxsched._run.pace import Pace
from jaxsched._search.independent import gpals, priced
from jaxsched._search.independent.exchanges import Bag, Best, Chain, bag_of

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
_TRIAL_STEPS, _SHARE_FOR_PRICES = 4, 0.5
# In float32 a makespan this close to the target may meet it in float64.
_ROUNDING = 1e-5

_first_gpals_chain = {
    start: jax.jit(functools.partial(gpals.first_chain, start=start, dtype=jnp.float32))
    for start in gpals.STARTS
}


def only_loads_matter(job: Job) -> bool:
    return job.objective == "makespan" and job.config is None and gpals.is_independent(job.problem)


def priced_search(job: Job) -> None:
    """Our own search. HEFT's schedule and the user's stand until it finds a shorter one."""
    store = _Store(job, "priced")
    for schedule in *job.initial, measure_heft(job):
        job.offer(schedule)
    job.evaluations += 1
    exact = exact_prices(job.problem.times)
    if exact is not None:
        job.bound = bound_at_prices(job.problem, exact)
        if job.optimal:
            return
    bag = bag_of(job.padded, jnp.float32)
    prices = _affordable_prices(job, bag)
    if exact is None:
        job.bound = bound_at_prices(job.problem, np.asarray(prices)[: len(job.problem.available)])
    if job.optimal or (job.clock.seconds >= job.seconds and store.saved is None):
        return
    market, chain = _run(job, priced.open_market, _key(job), bag, prices)
    # Under a count of generations the result must not depend on the machine.
    job.workers = sizing.islands() if math.isfinite(job.seconds) else 1
    _search(job, store, [chain] * job.workers, bag, market, priced.exchanges_a_generation(bag))


def gpals_search(start: str) -> Callable[[Job], None]:
    """The method that runs gPALS as published, from one of its two starts."""

    def method(job: Job) -> None:
        gpals.require_independent(job.problem)
        if not only_loads_matter(job) or job.initial:
            raise InputError(
                "gPALS shortens the makespan from its own start: give no objective, config or initial"
            )
        store = _Store(job, f"gpals from {start}")
        measure_heft(job)
        chain = _run(job, _first_gpals_chain[start], job.padded)
        _search(job, store, [chain], bag_of(job.padded, jnp.float32), None, gpals.EXCHANGES_A_GENERATION)

    return method


def _run(job: Job, program: Callable[..., Any], *arguments: Any) -> Any:
    job.warm_up(program, *arguments)
    return jax.block_until_ready(program(*arguments))


def _key(job: Job, *path: int) -> Array:
    words = np.random.SeedSequence(job.seed, spawn_key=path).generate_state(2)
    return jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32")


def _affordable_prices(job: Job, bag: Bag) -> Array:
    """`[m]` tuned prices, in fewer steps than usual if those would take over half of the time left."""
    job.warm_up(tuned_prices, bag.times, bag.available, 0)
    began = job.clock.seconds
    rough = tuned_prices(bag.times, bag.available, _TRIAL_STEPS).block_until_ready()
    each = max(job.clock.seconds - began, 1e-9) / _TRIAL_STEPS
    steps = int(min(TUNING_STEPS, _SHARE_FOR_PRICES * (job.seconds - job.clock.seconds) / each))
    return tuned_prices(bag.times, bag.available, steps) if steps > _TRIAL_STEPS else rough


@jax.jit
def _advance(
    key: Array,
    chain: Chain,
    bag: Bag,
    market: priced.Market | None,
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


def _search(
    job: Job, store: "_Store", chains: list[Chain], bag: Bag, market: priced.Market | None, exchanges: int
) -> None:
    """Runs the chains side by side, each in a thread, until the job's time or generations are used up."""
    chains = store.restored(jax.device_get(chains))
    keys = [_key(job, number) for number in range(len(chains))]
    pace = Pace(job, 1, 1e-3, store.seconds)

    def arguments(number: int, progress: np.ndarray) -> tuple[Any, ...]:
        cooling = np.pad(progress, (0, MOST_GENERATIONS_AT_ONCE - len(progress))).astype(np.float32)
        return (
            keys[number],
            chains[number],
            bag,
            market,
            np.int32(len(job.history)),
            np.int32(len(progress)),
            cooling,
        )

    job.warm_up(_advance, *arguments(0, np.zeros(0)))
    offered = math.inf
    try:
        with concurrent.futures.ThreadPoolExecutor(len(chains)) as threads:
            while True:
                makespan = float(_leader(chains).makespan)
                if makespan < offered and makespan * (1 - _ROUNDING) + job.origin <= job.target:
                    _offer(job, _leader(chains))
                    offered = makespan
                job.progress(pace.progress, min(makespan + job.origin, job.value))
                progress, began = pace.next_run(), pace.seconds
                if job.optimal or not len(progress):
                    break
                calls = [arguments(number, progress) for number in range(len(chains))]
                results = list(threads.map(lambda call: jax.device_get(_advance(*call)), calls))
                chains = [chain for chain, _ in results]
                history = np.min([history for _, history in results], axis=0)[: len(progress)]
                job.history += np.minimum(history.astype(float) + job.origin, job.value).tolist()
                job.evaluations += len(chains) * len(progress) * exchanges / len(job.problem.times)
                pace.record(len(progress), pace.seconds - began)
                if pace.seconds >= store.seconds + _SECONDS_BETWEEN_CHECKPOINTS:
                    store.save(chains, pace.seconds)
    finally:
        _offer(job, _leader(chains))
    store.save(chains, pace.seconds)


def _leader(chains: list[Chain]) -> Best:
    return min((chain.best for chain in chains), key=lambda best: float(best.makespan))


def _offer(job: Job, best: Best) -> None:
    job.offer(Schedule(best.processor, None, None, np.arange(len(best.processor)), None))


class _Store:
    """The job's checkpoint file, if any. A chain has two rows: its present and its best processors."""

    def __init__(self, job: Job, search: str) -> None:
        self._job, self.saved, self.seconds = job, None, 0.0
        if job.checkpoint is not None:
            self._owner = checkpoint.fingerprint(job.problem), f"{search} for makespan"
            self.saved = checkpoint.load(job.checkpoint, *self._owner)

    def save(self, chains: list[Chain], seconds: float) -> None:
        job, self.seconds = self._job, seconds
        if job.checkpoint is not None:
            (n, m), best = job.problem.times.shape, _leader(chains)
            state = checkpoint.Checkpoint(
                population=np.array([[chain.processor[:n], chain.best.processor[:n]] for chain in chains]),
                fitness=np.array([chain.best.makespan for chain in chains]),
                best=np.array([best.processor[:n]]),
                best_fitness=np.asarray(best.makespan),
                history=np.array(job.history),
                evaluations=np.asarray(job.evaluations),
                seconds=np.asarray(seconds),
                surcharges=np.array([chain.surcharge[:m] for chain in chains]),
            )
            checkpoint.save(job.checkpoint, *self._owner, state)

    def restored(self, fresh: list[Chain]) -> list[Chain]:
        """The saved chains, the best first, in the number and padding of the `fresh` ones."""
        if (saved := self.saved) is None:
            return fresh
        self._job.history, self._job.evaluations = saved.history.tolist(), float(saved.evaluations)
        self.seconds = float(saved.seconds)

        def padded(values: np.ndarray, like: Any) -> Any:
            return np.concatenate([values, like[len(values) :]], dtype=like.dtype)

        return [
            Chain(
                padded(saved.population[row, 0], like.processor),
                Best(padded(saved.population[row, 1], like.processor), saved.fitness[row]),
                padded(saved.surcharges[row], like.surcharge),
            )
            for like, row in zip(fresh, np.resize(np.argsort(saved.fitness), len(fresh)), strict=True)
        ]
