"""The searches for independent tasks as methods of `solve`."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._bounds.load import bound_at_prices
from jaxsched._bounds.prices import TUNING_STEPS, exact_prices, tuned_prices
from jaxsched._model.errors import InputError
from jaxsched._search.independent import gpals, priced
from jaxsched._search.independent.exchanges import Bag, bag_of
from jaxsched._solve.devices import sizing
from jaxsched._solve.loop.run import Store, drive
from jaxsched._solve.methods.chains import Chains, key_for
from jaxsched._solve.methods.one_pass import measure_heft
from jaxsched._solve.request import Job

_TRIAL_STEPS, _SHARE_FOR_PRICES = 4, 0.5
_EXPECTED_SECONDS = 1e-3

_first_gpals_chain = {
    start: jax.jit(functools.partial(gpals.first_chain, start=start, dtype=jnp.float32))
    for start in gpals.STARTS
}


def only_loads_matter(job: Job) -> bool:
    plain = job.objective == "makespan" and job.config is None and not job.constrained
    return plain and gpals.is_independent(job.problem)


def priced_search(job: Job) -> None:
    """Our own search. HEFT's schedule and the user's stand until it finds a shorter one."""
    store = Store(job, "priced")
    for schedule in *job.initial, measure_heft(job):
        job.offer(schedule)
    job.evaluations += store.saved is None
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
    market, chain = job.run(priced.first_chain, key_for(job), bag, prices)
    # Under a count of generations the result must not depend on the machine.
    job.workers = sizing.islands() if math.isfinite(job.seconds) else 1
    drive(job, Chains(job, chain, bag, market, store.saved), store, 1, _EXPECTED_SECONDS)


def gpals_search(start: str) -> Callable[[Job], None]:
    """The method that runs gPALS as published, from one of its two starts."""

    def method(job: Job) -> None:
        gpals.require_independent(job.problem)
        if not only_loads_matter(job) or job.initial:
            raise InputError(
                "gPALS shortens the makespan from its own start: give no objective, limit, config or initial"
            )
        store = Store(job, f"gpals from {start}")
        measure_heft(job)
        chain = job.run(_first_gpals_chain[start], job.padded)
        chains = Chains(job, chain, bag_of(job.padded, jnp.float32), None, store.saved)
        drive(job, chains, store, 1, _EXPECTED_SECONDS)

    return method


def _affordable_prices(job: Job, bag: Bag) -> Array:
    """`[m]` tuned prices, in fewer steps than usual if those would take over half of the time left."""
    job.warm_up(tuned_prices, bag.times, bag.available, 0)
    began = job.clock.seconds
    rough = tuned_prices(bag.times, bag.available, _TRIAL_STEPS).block_until_ready()
    each = max(job.clock.seconds - began, 1e-9) / _TRIAL_STEPS
    steps = int(min(TUNING_STEPS, _SHARE_FOR_PRICES * (job.seconds - job.clock.seconds) / each))
    return tuned_prices(bag.times, bag.available, steps) if steps > _TRIAL_STEPS else rough
