"""Our search for independent tasks: start from the cheapest choices at tuned prices, and anneal.

An exchange is scored by what it does to `sum(price * exp(load / width))`. While the width is large that
is the priced work, which the lower bound says must be small; as it shrinks it becomes the makespan.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._bounds.prices import LAST_HEAT, water_level
from jaxsched._search.independent import exchanges
from jaxsched._search.independent.exchanges import STEPS_A_GENERATION, Assignment, Bag, Best, Chain, Exchange

# A group offers one task these swaps with likely partners, swaps with any, and moves.
_LIKELY_SWAPS, _OTHER_SWAPS, _MOVES = 64, 16, 4
_FEWEST_GROUPS = 8
_NOISE_DRAWS = 4096
# The cooling, in typical task times. The last stretch only evens out the loads.
_PROGRESS = 0.0, 0.85, 1.0
_WIDTH = 5.0, 0.3, 0.003
_TEMPERATURE = 0.04, 0.004, 1e-5
# A processor that keeps passing the best makespan grows dearer, until it gives up a task too large to trade.
_SURCHARGE_RATE, _SURCHARGE_DECAY, _NEAR_THE_BEST = 0.02, 0.001, 0.02
_TINY = 1e-30


class Prices(NamedTuple):
    """What the prices say, fixed for a whole search.

    Attributes:
        log_prices: `[m]`.
        partners: `[m, likely swaps]`, the tasks that lose least by joining or leaving each processor.
        targets: `[n, moves]`, each task's cheapest processors.
        overhang: `[m]`, how long after the lower bound a processor becomes available.
        unit: a typical task's time.
        longest: the longest task's.
        noise: Gumbel draws, reused because fresh ones would cost more than the scores.
    """

    log_prices: Array
    partners: Array
    targets: Array
    overhang: Array
    unit: Array
    longest: Array
    noise: Array


@jax.jit
def first_chain(key: Array, bag: Bag, price: Array) -> tuple[Prices, Chain]:
    """Gives each task its cheapest processor at `[m]` prices."""
    (n, m), dtype = bag.times.shape, bag.times.dtype
    tie_key, noise_key = jax.random.split(key)
    price = jnp.maximum(price / price.max(), 1e-12)
    work, earning = bag.times * price[None], jnp.where(jnp.arange(m) < bag.processors, price, 0)
    overhang = jnp.maximum(bag.available - water_level(work.min(axis=1).sum(), earning, bag.available), 0)
    # The prices balance soft choices, so ties are drawn as softly: equal processors share the tasks evenly.
    blur = jnp.exp(-LAST_HEAT * jax.random.gumbel(tie_key, (n, m), dtype))
    # No price keeps a task of time 0 off a processor that comes too late, so the wait is charged too.
    cost = (work + overhang[None] + _TINY) * blur
    cheapest, targets = lax.top_k(-cost, min(_MOVES, m))
    first, second = -cheapest[:, :1], -cheapest[:, min(1, m - 1), None]
    regret = jnp.where(bag.real[:, None], jnp.where(cost == first, second, cost) - first, jnp.inf)
    partners = lax.top_k(-regret.T, min(_LIKELY_SWAPS, n))[1]

    start = exchanges.assignment_of(bag, targets[:, 0])
    paid = jnp.where(bag.real, price[start.processor], 0)
    prices = Prices(
        log_prices=jnp.log(price),
        partners=jnp.minimum(partners, bag.tasks - 1),
        targets=targets,
        overhang=overhang,
        unit=paid @ start.time / paid.sum() + _TINY,
        longest=start.time.max(),
        noise=jax.random.gumbel(noise_key, (_NOISE_DRAWS,), dtype),
    )
    return prices, exchanges.chain_from(bag, start.processor)


def exchanges_a_generation(bag: Bag) -> int:
    n, m = bag.times.shape
    return STEPS_A_GENERATION * _groups(bag) * (min(_LIKELY_SWAPS, n) + _OTHER_SWAPS + min(_MOVES, m))


def _groups(bag: Bag) -> int:
    return max(len(bag.available), _FEWEST_GROUPS)


def next_generation(key: Array, chain: Chain, bag: Bag, prices: Prices, progress: Array) -> Chain:
    """A few steps at one stage of the cooling; `progress` runs from 0 to 1."""
    widths, temperatures = (
        prices.unit * jnp.array(knots, prices.unit.dtype) for knots in (_WIDTH, _TEMPERATURE)
    )
    # At first even the longest task must be able to move.
    width = _cooled(widths.at[0].max(prices.longest), progress)
    temperature = _cooled(temperatures, progress)

    def step(
        carry: tuple[Assignment, Best, Array], draws: Array
    ) -> tuple[tuple[Assignment, Best, Array], None]:
        now, best, surcharge = carry
        offers = _offers(bag, prices, now, draws)
        change = _change(bag, prices, now, offers, prices.log_prices + surcharge, width)
        runs = functools.partial(lax.dynamic_slice_in_dim, prices.noise, slice_size=change.shape[1])
        noise = jax.vmap(runs)(draws[2] % (_NOISE_DRAWS - change.shape[1]))
        winners, score = exchanges.best_of_each_group(offers, change - temperature / bag.processors * noise)
        now = exchanges.make(bag, now, winners, _unrivalled(now, winners, score))
        excess = jnp.clip((now.load - best.makespan) / prices.unit + _NEAR_THE_BEST, 0, 1)
        surcharge = (1 - _SURCHARGE_DECAY) * surcharge + _SURCHARGE_RATE * excess * (now.size > 0)
        return (now, exchanges.keep_best(best, now), surcharge), None

    draws = jnp.int32(jax.random.bits(key, (STEPS_A_GENERATION, 3, _groups(bag)), jnp.uint32) >> 2)
    first = exchanges.assignment_of(bag, chain.processor), chain.best, chain.surcharge
    (now, best, surcharge), _ = lax.scan(step, first, draws)
    return Chain(now.processor, best, surcharge)


def _cooled(knots: Array, progress: Array) -> Array:
    return jnp.exp(
        jnp.interp(progress.astype(knots.dtype), jnp.array(_PROGRESS, knots.dtype), jnp.log(knots))
    )


def _offers(bag: Bag, prices: Prices, now: Assignment, draws: Array) -> Exchange:
    """`[groups, candidates]` exchanges, each group's of one random task."""
    task = draws[0] % bag.tasks
    others = (draws[1][:, None] + jnp.arange(_OTHER_SWAPS, dtype=jnp.int32)[None]) % bag.tasks
    partners = jnp.hstack([prices.partners[now.processor[task]], others])
    moves = prices.targets[task]
    nobody = jnp.full_like(moves, len(now.time))
    return Exchange(
        task[:, None], jnp.hstack([partners, nobody]), jnp.hstack([now.processor[partners], moves])
    )


def _change(
    bag: Bag, prices: Prices, now: Assignment, offers: Exchange, log_prices: Array, width: Array
) -> Array:
    """What each exchange adds to the priced soft maximum of the loads, to first order."""
    source, target = now.processor[offers.task], offers.target
    source_load, target_load = exchanges.loads_after(bag, now, offers)
    # A processor that comes late does not hold up the schedule while it is empty.
    emptied = (offers.partner == len(now.time)) & (now.size[source] == 1)
    source_load -= jnp.where(emptied, prices.overhang[source], 0)
    load = now.load - jnp.where(now.size == 0, prices.overhang, 0)

    top = load.max()
    exponent = log_prices + (load - top) / width
    shift = jax.nn.logsumexp(exponent)
    weight, offset = jnp.exp(exponent - shift), log_prices - shift

    def gain(processor: Array, new_load: Array) -> Array:
        return jnp.exp(offset[processor] + (new_load - top) / width) - weight[processor]

    return jnp.where(
        source == target, jnp.inf, width * (gain(source, source_load) + gain(target, target_load))
    )


def _unrivalled(now: Assignment, winners: Exchange, score: Array) -> Array:
    """`[groups]`: the exchanges that gain, and gain more than any other on both of their processors."""
    ends, group = jnp.stack([now.processor[winners.task], winners.target]), jnp.arange(len(score))

    def is_least(values: Array) -> Array:
        least = jnp.full(len(now.load), jnp.inf, values.dtype).at[ends].min(jnp.stack([values, values]))
        return (least[ends] == values[None]).all(axis=0)

    leads = (score < 0) & is_least(score)
    # Equal scores go to the first group.
    return leads & is_least(jnp.where(leads, group, jnp.inf))
