"""The searches for independent tasks as methods of `solve`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsched._bounds.load import bound_at_prices
from jaxsched._bounds.prices import TUNING_STEPS, exact_prices, tuned_prices
from jaxsched._objectives.objective import MAKESPAN
from jaxsched._search.independent import gpals, priced
from jaxsched._search.independent.exchanges import Bag, bag_of
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.chains import Chains, key_for
from jaxsched._solve.devices.compiling import run_program, warm_up
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.store import Store
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.request import CONFIG, INITIAL, LIMITS, PAPER_CONFIG, Request, objective_feature
from jaxsched._solve.starts import heft_plan

_TRIAL_STEPS, _SHARE_FOR_PRICES = 4, 0.5
_EXPECTED_SECONDS = 1e-3
# So small a problem gets its bound before anything compiles, although the search finds prices of its own.
_CELLS_BOUNDED_AT_ONCE = 2**11


def _priced_search(incumbent: Incumbent) -> None:
    """Our own search. HEFT's schedule and the user's stand until it finds a shorter one."""
    request, problem = incumbent.request, incumbent.request.problem
    store = Store(incumbent, "priced", Chains.SAVED)
    for schedule in *request.initial, heft_plan(incumbent):
        incumbent.offer(schedule)
    incumbent.record(evaluations=store.saved is None)
    exact = exact_prices(problem.times)
    if exact is not None or problem.times.size <= _CELLS_BOUNDED_AT_ONCE:
        incumbent.raise_bound(bound_at_prices(problem, exact))
        if incumbent.optimal:
            return
    bag = bag_of(request.padded, jnp.float32)
    price = _affordable_prices(request, bag)
    if exact is None:
        incumbent.raise_bound(bound_at_prices(problem, np.asarray(price)[: len(problem.available)]))
    if store.worth_searching():
        prices, chain = run_program(request.clock, priced.first_chain, key_for(request), bag, price)
        count = sizing.islands() if request.timed else 1
        incumbent.record(device=sizing.device_name(count))
        store.run(Chains(request, [chain] * count, bag, prices, store.saved), 1, _EXPECTED_SECONDS)


def _affordable_prices(request: Request, bag: Bag) -> Array:
    """`[m]` tuned prices, in fewer steps than usual if those would take over half of the time left."""
    clock = request.clock
    warm_up(clock, tuned_prices, bag.times, bag.available, 0)
    began = clock.seconds
    rough = tuned_prices(bag.times, bag.available, _TRIAL_STEPS).block_until_ready()
    each = max(clock.seconds - began, 1e-9) / _TRIAL_STEPS
    steps = int(min(TUNING_STEPS, _SHARE_FOR_PRICES * (request.seconds - clock.seconds) / each))
    return tuned_prices(bag.times, bag.available, steps) if steps > _TRIAL_STEPS else rough


def _gpals(name: str, start: str) -> Method:
    """The method that runs gPALS as published, from one of its two starts."""
    first_chain = jax.jit(functools.partial(gpals.first_chain, start=start, dtype=jnp.float32))

    def run(incumbent: Incumbent) -> None:
        request, store = incumbent.request, Store(incumbent, f"gpals from {start}", Chains.SAVED)
        heft_plan(incumbent)
        chain, bag = (
            run_program(request.clock, first_chain, request.padded),
            bag_of(request.padded, jnp.float32),
        )
        store.run(Chains(request, [chain], bag, None, store.saved), 1, _EXPECTED_SECONDS)

    options = dict.fromkeys(
        (*ANY_OBJECTIVE, LIMITS, INITIAL, CONFIG, PAPER_CONFIG),
        "gPALS shortens the makespan from its own start: give no objective, limit, config or initial",
    )
    return Method(name, run, [objective_feature(MAKESPAN)], gpals.REASONS | options)


PRICED = Method("auto", _priced_search, (objective_feature(MAKESPAN), INITIAL))
GPALS = _gpals("gpals", "min_min"), _gpals("gpals_mct", "mct")
