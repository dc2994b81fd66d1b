"""The loss for a model of run times: how long its plans really take."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._gradients.makespan import makespan
from jaxsched._heuristics.heft import heft
from jaxsched._model.arrays import is_traced
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._timing.sharing.traced import as_simulated


@standard_promotion
def regret(
    key: Array,
    predicted: Problem,
    true: Problem,
    scheduler: Callable[[Problem], Schedule | Result] = heft,
    sigma: ArrayLike = 0.1,
    samples: int = 64,
) -> Array:
    """The mean true makespan of the plans that the scheduler makes from noisy copies of the prediction.

    A plan changes in jumps, and so has no gradient. That of this mean is estimated from the copies,
    for the predicted `times` and `data`. It is noisy, so take a new key for each step of training.

    Args:
        predicted: the true problem's graph with other numbers, as from `true.replace(times=...)`.
        scheduler: runs under `vmap`.
        sigma: of the log-normal factor on each predicted number.
        samples: how many copies, at least 2. They come in pairs with opposite noise.
    """
    require_whole(2, samples=samples)
    require_support("regret", predicted)
    require_support("regret", true)
    if sizes_of(predicted) != sizes_of(true):
        raise InputError(f"predicted and true must be one graph, but are {predicted} and {true}")
    if not is_traced(sigma) and not (jnp.ndim(sigma) == 0 and 0 < float(sigma) < jnp.inf):  # type: ignore[arg-type]
        raise InputError(f"sigma must be a number above 0, but is {sigma!r}")
    fixed, numbers = lax.stop_gradient(predicted), (jnp.asarray(predicted.times), jnp.asarray(predicted.data))
    # The cores of a site must stay alike.
    site = jnp.asarray(fixed._sites.site) if fixed._sites else jnp.arange(numbers[0].shape[1])
    halves = [
        jax.random.normal(own, (-(-samples // 2), *values.shape))
        for own, values in zip(jax.random.split(key), numbers, strict=True)
    ]
    noise = [jnp.concatenate([half, -half])[:samples] for half in (halves[0][..., site], halves[1])]

    def really(on_times: Array, on_data: Array) -> Array:
        times, data = fixed.times * jnp.exp(sigma * on_times), fixed.data * jnp.exp(sigma * on_data)
        plan = schedule_in(
            scheduler(dataclasses.replace(fixed, times=times, data=data)), "the scheduler's result"
        )
        return as_simulated(true, plan).makespan if true._ports else makespan(true, plan)

    makespans = jax.vmap(really)(*noise)
    finite = jnp.isfinite(makespans)
    excess = lax.stop_gradient(jnp.where(finite, makespans - makespans.mean(where=finite), 0))
    slopes = [jnp.tensordot(excess, own, 1) / (samples * sigma) for own in noise]
    slopes[0] /= jnp.bincount(site, length=len(site))[site][None]
    # Each term is 0, and has the slope as its derivative by the logarithms.
    return makespans.mean() + sum(
        (slope * _no_change(values)).sum() for slope, values in zip(slopes, numbers, strict=True)
    )


def _no_change(values: Array) -> Array:
    logarithm = jnp.log(jnp.where(jnp.isfinite(values) & (values > 0), values, 1))
    return logarithm - lax.stop_gradient(logarithm)
