"""gPALS, from each of its starts, as methods of `solve`."""

import functools

import jax
import jax.numpy as jnp

from jaxsched._evolve.independent import gpals
from jaxsched._evolve.independent.exchanges import bag_of
from jaxsched._model.entry_points import SUPPORT
from jaxsched._model.features import reasons_of
from jaxsched._objectives.objective import MAKESPAN
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.chains import ChainRunner
from jaxsched._solve.devices.compiling import run_program
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.store import Store
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.request import CONFIG, INITIAL, LIMITS, PAPER_CONFIG, objective_feature
from jaxsched._solve.starts import heft_plan

_EXPECTED_SECONDS = 1e-3


def _gpals(name: str, start: str) -> Method:
    """The method that runs gPALS as published, from one of its two starts."""
    first_chain = jax.jit(functools.partial(gpals.first_chain, start=start, dtype=jnp.float32))

    def run(incumbent: Incumbent) -> None:
        request, store = incumbent.request, Store(incumbent, f"gpals from {start}")
        heft_plan(incumbent)
        incumbent.record(device=sizing.device_name(), search="gPALS")
        chain, bag = (
            run_program(request.clock, first_chain, request.padded),
            bag_of(request.padded, jnp.float32),
        )
        store.run(ChainRunner(request, chain, bag, store.saved), 1, _EXPECTED_SECONDS)

    options = dict.fromkeys(
        (*ANY_OBJECTIVE, LIMITS, INITIAL, CONFIG, PAPER_CONFIG),
        "gPALS shortens the makespan from its own start: give no objective, limit, config or initial",
    )
    return Method(
        name, run, [*SUPPORT["gpals"].handled, objective_feature(MAKESPAN)], reasons_of("gpals") | options
    )


GPALS = _gpals("gpals", "min_min"), _gpals("gpals_mct", "mct")
