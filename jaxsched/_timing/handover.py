"""Who hands resources to whom. In a plan's order, each task takes the units that fall free first.

Tasks that wait for those whose units they take can never overdraw, whatever their times. If the order is
that of a feasible schedule's starts, no task starts later than it does there.
"""

import collections
import heapq
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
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


def handovers(
    sites: Sites, plan: Plan, time: np.ndarray, earliest: np.ndarray, others: Waits
) -> tuple[Waits, np.ndarray]:
    """The waits for units, and the `[n]` starts under those and the `others`, in NumPy."""
    # For each row and resource, a heap of (when it falls free, who holds it, how much).
    ledger: dict[tuple[int, int], list[tuple[float, int, int]]] = {}

    def take(draws: list[list[int]]) -> list[tuple[float, int]]:
        givers = []
        for resource, (row, capacity, amount) in enumerate(draws):
            heap = ledger.setdefault((row, resource), [(0.0, _NOBODY, capacity)])
            while amount > 0:
                free, giver, held = heapq.heappop(heap)
                givers.append((free, giver))
                if (amount := amount - held) < 0:
                    heapq.heappush(heap, (free, giver, -amount))
        return givers

    def hold(draws: list[list[int]], task: int, until: float) -> None:
        for resource, (row, _, amount) in enumerate(draws):
            if amount:
                heapq.heappush(ledger[row, resource], (until, task, amount))

    running = np.stack(drawn(sites, sites.running.processor, sites.running.need), axis=2).tolist()
    for draws, until in zip(running, sites.running.until.tolist(), strict=True):
        take(draws)
        hold(draws, _NOBODY, until)
    inputs, arcs = collections.defaultdict(list), set()
    for source, target, delay in zip(*(column[others.exists].tolist() for column in others[:3]), strict=True):
        inputs[target].append((source, delay))
    start, takes = earliest.tolist(), time.tolist()
    draws_of = np.stack(drawn(sites, plan.processor, sites.need * (time > 0)[:, None]), axis=2).tolist()
    for task in plan.order.tolist():
        givers = take(draws_of[task])
        arrivals = (start[source] + takes[source] + delay for source, delay in inputs[task])
        start[task] = max([start[task], *arrivals, *(free for free, _ in givers)])
        hold(draws_of[task], task, start[task] + takes[task])
        arcs |= {(giver, task) for _, giver in givers if giver != _NOBODY}
    source, target = np.array(sorted(arcs), int).reshape(-1, 2).T
    return Waits(source, target, np.zeros(len(arcs)), np.ones(len(arcs), bool)), np.array(start)


def traced_handovers(sites: Sites, plan: Plan, time: Array, earliest: Array, others: Waits) -> Waits:
    """The waits of `handovers`, in `O(r n^2)` and without gradients."""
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
