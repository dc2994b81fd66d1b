"""Anneals the sites and the order of one plan. Twin of `anneal.cu`."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing, kernels
from jaxsched._backend.batching import Decoder, batched
from jaxsched._backend.hashing import drawn_below
from jaxsched._backend.scalars import choose, get, product, put
from jaxsched._search.ports.counters import Shift, Tables, estimate

# Of ten moves, so many trade two tasks' sites; up to the next move one with its neighbours, and then alone.
_TRADES, _CLUSTERS, _MOVES = 2, 4, 7
_TRADE_REACH, _CLUSTER_STEPS = 32, 12


class Annealed(NamedTuple):
    """The last plan, as `[n]` arrays, with its starts and score by `estimate`."""

    site: Array
    order: Array
    start: Array
    score: Array


def anneal(
    tables: Tables, site: Array, order: Array, seed: Any, steps: Any, heat: Any, at_once: int
) -> Annealed:
    """Each step tries `at_once` moves, at most a warp's, and accepts the best by the Metropolis rule.

    Args:
        order: `[n]`, topological, with the padding last.
        heat: in units of the score.
    """
    own = jnp.int32(site), jnp.int32(order), jnp.uint32(seed), jnp.int32(steps), jnp.float32(heat)
    return Annealed(*_decoder(min(at_once, kernels.WARP))(tables, own))


class _Plan(NamedTuple):
    """`place` is `[n]`, each task's in the order."""

    site: Array
    order: Array
    place: Array
    score: Array


def anneal_scan(at_once: int, tables: Tables, own: Any) -> tuple[Array, ...]:
    """`anneal` for one individual, in scalar loops."""
    (site, order, seed, steps, heat), zero = own, jnp.int32(0)
    still = Shift(zero, zero)

    def step(number: Array, plan: _Plan) -> _Plan:
        def attempt(lane: Array, best: tuple[Array, ...]) -> tuple[Array, ...]:
            own_seed = hashing.roll(hashing.roll(seed, number), lane)
            site, shift = _moved(tables, plan, own_seed)
            score = estimate(tables, site, plan.order, shift)[0]
            rating = score - product(heat, 24 - hashing.log2((hashing.roll(own_seed, 0) >> 8) + 1))
            return choose(rating < best[0], (rating, score, site, *shift), best)

        _, score, site, *ends = lax.fori_loop(
            zero, at_once, attempt, (plan.score, plan.score, plan.site, *still)
        )
        return _shifted(plan._replace(site=site, score=score), Shift(*ends))

    place = lax.fori_loop(
        zero, len(order), lambda at, place: put(place, get(order, at), at), jnp.zeros_like(order)
    )
    last = lax.fori_loop(
        zero, steps, step, _Plan(site, order, place, estimate(tables, site, order, still)[0])
    )
    return last.site, last.order, estimate(tables, last.site, last.order, still)[1], last.score


def _shifted(plan: _Plan, shift: Shift) -> _Plan:
    way, task = jnp.where(shift.target > shift.source, jnp.int32(1), -1), get(plan.order, shift.source)

    def close_up(count: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        at = shift.source + way * count
        other = get(state[0], at + way)
        return put(state[0], at, other), put(state[1], other, at)

    order, place = lax.fori_loop(
        jnp.int32(0), jnp.abs(shift.target - shift.source), close_up, (plan.order, plan.place)
    )
    return plan._replace(order=put(order, shift.target, task), place=put(place, task, shift.target))


def _neighbour(tables: Tables, task: Array, seed: Array, counter: Any) -> Array:
    """A random parent or child, or the task itself if it has none."""
    (first, parents), (outward, children) = (
        (get(tables.arcs, way, task), get(tables.arcs, way, task + 1) - get(tables.arcs, way, task))
        for way in (0, 1)
    )
    drawn = drawn_below(seed, counter, parents + children)
    other = get(tables.neighbour, jnp.where(drawn < parents, first + drawn, outward + drawn - parents))
    return jnp.where(parents + children > 0, other, task)


def _moved(tables: Tables, plan: _Plan, seed: Array) -> tuple[Array, Shift]:
    """New `[n]` sites and a shift. A task stays where the new site cannot run it."""

    def sent(site: Array, task: Array, to: Array, wanted: Array) -> Array:
        return put(
            site, task, jnp.where(wanted & (get(tables.times, task, to) < jnp.inf), to, get(site, task))
        )

    at, kind = drawn_below(seed, 1, tables.tasks), drawn_below(seed, 2, 10)
    task = get(plan.order, at)
    partner = get(plan.order, lax.rem(at + 1 + drawn_below(seed, 3, _TRADE_REACH), tables.tasks))
    old, to = (
        get(plan.site, task),
        get(plan.site, jnp.where(kind < _TRADES, partner, _neighbour(tables, task, seed, 4))),
    )
    to = jnp.where(
        (to == old) & (kind >= _TRADES),
        lax.rem(old + 1 + drawn_below(seed, 5, tables.sites - 1), tables.sites),
        to,
    )
    site = sent(sent(plan.site, task, to, kind < _MOVES), partner, old, kind < _TRADES)

    def pull(count: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        other = _neighbour(tables, state[1], seed, 16 + count)
        follows = (get(state[0], other) == old) | (get(state[0], other) == to)
        return sent(state[0], other, to, follows), jnp.where(follows, other, state[1])

    pulls = jnp.where((kind >= _TRADES) & (kind < _CLUSTERS), drawn_below(seed, 6, _CLUSTER_STEPS), 0)
    site = lax.fori_loop(jnp.int32(0), pulls, pull, (site, task))[0]

    # Along the order, up to a parent or a child.
    later, shifts = (
        drawn_below(seed, 7, 2),
        (kind >= _MOVES) | ((kind >= _TRADES) & (drawn_below(seed, 8, 2) > 0)),
    )
    way = 2 * later - 1

    def limit(arc: Array, far: Array) -> Array:
        return jnp.minimum(far, way * (get(plan.place, get(tables.neighbour, arc)) - at) - 1)

    far = jnp.minimum(
        1 + drawn_below(seed, 9, tables.tasks >> 2), jnp.where(later > 0, tables.tasks - 1 - at, at)
    )
    far = lax.fori_loop(get(tables.arcs, later, task), get(tables.arcs, later, task + 1), limit, far)
    return site, Shift(at, at + jnp.where(shifts, way * far, 0))


def anneal_bytes(n: int, machines: int, units: int) -> int:
    """The working memory of one plan in the kernel: a warp's lines, and the plan itself."""
    return kernels.WARP * (6 * n + 12 * machines + 4 * units) + 12 * n


def anneal_kernel(at_once: int, tables: Tables, own: Any) -> tuple[Array, ...]:
    """`anneal_scan` in CUDA, for `[instances, population, ...]` individuals."""
    _, n, sites, resources = tables.take.shape
    machines, units = tables.pace.shape[1], tables.units.shape[1]
    sizes = {"N": n, "SITES": sites, "RESOURCES": resources, "MACHINES": machines, "UNITS": units}
    sizes |= {"ARCS": tables.neighbour.shape[1], "ITEMS": tables.child.shape[1], "AT_ONCE": at_once}
    sizes |= {"TRADES": _TRADES, "CLUSTERS": _CLUSTERS, "MOVES": _MOVES, "TRADE_REACH": _TRADE_REACH}
    sizes |= {"CLUSTER_STEPS": _CLUSTER_STEPS, "LANES": kernels.WARP, "GROUPS": 1}
    rows, size = (jnp.int32, jnp.int32, jnp.float32), anneal_bytes(n, machines, units)
    return kernels.run("_search/ports/anneal.cu", sizes, tables, own, rows, size, 1, (jnp.float32,))


@functools.cache
def _decoder(at_once: int) -> Decoder:
    return batched(functools.partial(anneal_scan, at_once), functools.partial(anneal_kernel, at_once))
