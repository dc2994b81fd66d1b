"""Who hands resources to whom. In a plan's order, each task takes the units that fall free first.

Tasks that wait for those whose units they take can never overdraw, whatever their times. If the order is
that of a feasible schedule's starts, no task starts later than it does there.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._model.arrays import AnyArray
from jaxsched._model.sites import Sites
from jaxsched._timing.plan import Plan

_NOBODY = -1


class Waits(NamedTuple):
    """`[a]` arcs. The `target` starts no sooner than `delay` after the `source` ends, if it `exists`."""

    source: AnyArray
    target: AnyArray
    delay: AnyArray
    exists: AnyArray


def drawn(sites: Sites, processor: AnyArray, need: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
    """`[tasks, r]` each: the row that a task draws on, how much that has, and how much the task takes."""
    site = sites.site[processor]
    capacity = sites.capacity[site]
    return sites.layout.rows[site][:, sites.layout.level], capacity, need.clip(max=capacity)


def traced_handovers(sites: Sites, plan: Plan, time: Array, earliest: Array, others: Waits) -> Waits:
    """The waits for units, given the `others`, in `O(r n^2)` and without gradients."""
    sites, plan, time, earliest, others = lax.stop_gradient(
        jax.tree.map(jnp.asarray, (sites, plan, time, earliest, others))
    )
    row, capacity, amount = drawn(sites, plan.processor, jnp.where((time > 0)[:, None], sites.need, 0))
    n, resources = amount.shape

    def take(task: Array, resource: Array, finish: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        held, same_row = state[0], row[:, resource] == row[task, resource]
        untouched = capacity[task, resource] - held[:, resource].sum(where=same_row, dtype=jnp.int32)

        def from_one(state: tuple[Array, ...]) -> tuple[Array, ...]:
            wanted, held, count, ends, last_taker, start = state
            giver = jnp.int32(jnp.where(same_row & (held[:, resource] > 0), finish, jnp.inf).argmin())
            taken = jnp.minimum(wanted, held[giver, resource])
            return (
                # An infeasible plan may have no giver that ever ends.
                jnp.where(taken > 0, wanted - taken, 0),
                held.at[giver, resource].add(-taken),
                count + jnp.int32(last_taker[giver] != task),
                ends.at[count].set(jnp.where(last_taker[giver] != task, jnp.stack([giver, task]), 0)),
                last_taker.at[giver].set(task),
                jnp.maximum(start, finish[giver]),
            )

        return lax.while_loop(lambda s: s[0] > 0, from_one, (amount[task, resource] - untouched, *state))[1:]

    def start_task(state: tuple[Array, ...], task: Array) -> tuple[tuple[Array, ...], None]:
        finish, *books = state
        arrivals = jnp.where(others.exists & (others.target == task), finish[others.source] + others.delay, 0)
        ready = jnp.maximum(earliest[task], arrivals.max(initial=0)).astype(finish.dtype)
        held, *books, start = lax.fori_loop(
            0, resources, lambda resource, state: take(task, resource, finish, state), (*books, ready)
        )
        return (finish.at[task].set(start + time[task]), held.at[task].set(amount[task]), *books), None

    # Each arc either empties its giver, or is its taker's last for that resource.
    ends = jnp.zeros((2 * n * resources, 2), jnp.int32)
    first: Any
    first = jnp.zeros_like(time), jnp.zeros_like(amount), jnp.int32(0), ends, jnp.full(n, _NOBODY, jnp.int32)
    _, _, count, ends, _ = lax.scan(start_task, first, jnp.int32(plan.order))[0]
    return Waits(ends[:, 0], ends[:, 1], jnp.zeros(len(ends), time.dtype), jnp.arange(len(ends)) < count)
