"""Longest paths whose derivatives, forward and reverse, cost one more pass over the arcs."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import get, put
from jaxsched._gradients.softness import soft_larger, weight


class Arcs(NamedTuple):
    """Who waits for whom, each `[a]`. The arcs into a task come before any out of it."""

    source: Array
    target: Array
    real: Array


@jax.custom_jvp
def soonest_starts(arcs: Arcs, time: Array, delay: Array, earliest: Array, temperature: Array) -> Array:
    """`[n]`, for each task the soft maximum of `earliest` and of its arcs' arrivals.

    Args:
        time: `[n]`, finite; likewise `earliest`.
        delay: `[a]`, from the source's finish to the arrival.
    """

    def wait(start: Array, arc: tuple[Arcs, Array]) -> tuple[Array, None]:
        (source, target, real), length = arc
        arrival = jnp.where(real, get(start, source) + get(time, source) + length, -jnp.inf)
        return put(start, target, soft_larger(get(start, target), arrival, temperature)), None

    return lax.scan(wait, earliest, (arcs, delay))[0]


@soonest_starts.defjvp
def _soonest_starts_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """A start moves by the weighted mean of what its causes move, which is a triangular linear system."""
    arcs, time, delay, earliest, temperature = primals
    _, time_change, delay_change, earliest_change, temperature_change = tangents
    start = soonest_starts(*primals)
    source, target, real = arcs

    arrival = jnp.where(real, (start + time)[source] + delay, -jnp.inf)
    # Computed twice, they might be rounded differently, and then none would equal their maximum.
    earliest, arrival = lax.optimization_barrier((earliest, arrival))
    top = lax.stop_gradient(earliest.at[target].max(arrival))
    own, theirs = weight(earliest, top, temperature), weight(arrival, top[target], temperature)
    total = own.at[target].add(theirs)
    own, theirs = own / total, theirs / total[target]

    entropy = _entropy(own).at[target].add(_entropy(theirs))
    direct = own * earliest_change + entropy * temperature_change
    direct = direct.at[target].add(theirs * (time_change[source] + delay_change))
    return start, lax.custom_linear_solve(
        lambda change: change.at[target].add(-theirs * change[source]),
        direct,
        solve=lambda _, change: _carry_along(change, source, target, theirs, reverse=False),
        transpose_solve=lambda _, change: _carry_along(change, target, source, theirs, reverse=True),
    )


def _entropy(share: Array) -> Array:
    return -share * jnp.log(jnp.where(share > 0, share, 1))


def _carry_along(values: Array, giver: Array, taker: Array, share: Array, reverse: bool) -> Array:
    """Arc by arc, adds a share of the giver's value to the taker's."""

    def carry(values: Array, arc: tuple[Array, Array, Array]) -> tuple[Array, None]:
        giver, taker, share = arc
        return put(values, taker, get(values, taker) + share * get(values, giver)), None

    return lax.scan(carry, values, (giver, taker, share), reverse=reverse)[0]
