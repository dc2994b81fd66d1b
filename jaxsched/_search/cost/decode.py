"""Decodes one plan with prices in mind, and works out its bill. All is scalar loops, for one CPU core."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import choose, get, larger, product, put
from jaxsched._heuristics.tariff import UNUSED, Tariff, added_time
from jaxsched._timing.graph import Graph, transfer_time
from jaxsched._timing.timelines.gaps import Slot, Timeline, earliest_slot, empty_timeline, occupy

# A free task that is in time anywhere still prefers to finish early, by this much.
_HASTE = 0.02
# Up to this many tasks, plain insertion sorts fastest.
_SHORT = 128


class Leases(NamedTuple):
    """`[k]` first starts and last finishes of the machines; `UNUSED` for one that runs nothing."""

    opens: Array
    closes: Array

    @classmethod
    def none(cls, machines: int) -> "Leases":
        return cls(*(jnp.full(machines, end, jnp.float32) for end in UNUSED))

    @property
    def used(self) -> Array:
        return self.closes >= self.opens


class Draft(NamedTuple):
    """A plan to decode.

    A free task takes the processor with the least sum of its finish beyond `target` and of its charges,
    which are in units of time.

    Attributes:
        pins: `[n]`, each task's processor, or `FREE`.
        turn: `[n]`; tasks are placed by rising turn, which must not fall along an edge.
        target: `[n]`.
        toll: `[m]`, the charge for each unit of run time.
        fee: `[k]`, the charge for using a machine at all.
        rent: `[k]`, the charge for each unit of time that is billed beyond the `paid` leases.
        worth: the charge for each unit of money that its inputs' transfers cost.
    """

    pins: Array
    turn: Array
    target: Array
    toll: Array
    fee: Array
    rent: Array
    paid: Leases
    worth: Array


class Decoded(NamedTuple):
    """A decoded plan, in which each task starts as soon as it may.

    Attributes:
        processor: `[n]`; likewise `start` and `finish`.
        order: `[n]`, topological and each processor's own.
        latest: `[n]`, the start after which a task would make itself or another miss its aim.
        leases: with each machine's first tasks put off as far as they can be.
        running: the money for busy time and transfers.
        work: the energy of busy time.
    """

    processor: Array
    order: Array
    start: Array
    finish: Array
    latest: Array
    leases: Leases
    running: Array
    work: Array


def decode(
    graph: Graph, tariff: Tariff, draft: Draft, order: Array, aim: Array, due: Array, patient: Array
) -> Decoded:
    """Places the tasks, and then looks back from the end for how late each could be.

    Args:
        order: `[n]`, topological. It breaks ties, and the closer it is to the draft's turns, the faster.
        aim: `[n]`, the times that `Decoded.latest` counts back from.
        due: `[n]`, beyond which no task is put off.
        patient: whether putting tasks off may lengthen the schedule.
    """
    order = _sorted(graph, order, draft.turn)
    line, leases = _forward(graph, tariff, draft, order)
    start, zero = line.closes[: len(order)], jnp.float32(0)
    # By their middles, a task that is too short for float32 still comes before one with the same start.
    plan = Decoded(
        line.processor,
        _sorted(graph, order, start + line.finish),
        start,
        line.finish,
        aim,
        leases,
        zero,
        zero,
    )
    bound = larger(jnp.where(patient, due, jnp.minimum(due, line.finish.max())), line.finish)
    return _backward(graph, tariff, plan, bound)


def _smaller(a: Array, b: Array) -> Array:
    return jnp.where(a < b, a, b)


def _forward(graph: Graph, tariff: Tariff, draft: Draft, order: Array) -> tuple[Timeline, Leases]:
    n, m = graph.times.shape

    def slot_on(line: Timeline, task: Array, processor: Array) -> tuple[Slot, Array]:
        """The earliest slot, and the price of the inputs' transfers."""

        def receive(arc: Array, sofar: tuple[Array, Array]) -> tuple[Array, Array]:
            parent, data = get(graph.neighbour, arc), get(graph.data, arc)
            pair = get(line.processor, parent), processor
            arrival = get(line.finish, parent) + transfer_time(get(graph.links, 0, *pair), data)
            return larger(arrival, sofar[0]), sofar[1] + get(tariff.transfer_price, *pair) * data

        first = get(graph.margin, 0, task, processor), jnp.float32(0)
        ready, money = lax.fori_loop(*graph.arcs(0, task), receive, first)
        return earliest_slot(line, processor, ready, get(graph.times, task, processor), graph.gaps), money

    def place_task(turn: Array, state: tuple[Timeline, Leases]) -> tuple[Timeline, Leases]:
        line, leases = state
        task = get(order, turn)

        def consider(processor: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            slot, money = slot_on(line, task, processor)
            machine, time = get(tariff.machine, processor), get(graph.times, task, processor)
            opens = _smaller(get(leases.opens, machine), get(draft.paid.opens, machine))
            closes = larger(get(leases.closes, machine), get(draft.paid.closes, machine))
            billed = added_time(opens, closes, slot.start, slot.finish, get(tariff.billing_period, machine))
            charge = (
                get(draft.toll, processor) * time + get(draft.rent, machine) * billed + draft.worth * money
            )
            late = larger(slot.finish - get(draft.target, task), 0.0) + _HASTE * slot.finish
            merit = late + charge + get(draft.fee, machine)
            return choose((time < jnp.inf) & ((merit < best[0]) | (best[1] < 0)), (merit, processor), best)

        pin = get(draft.pins, task)
        pin = jnp.where(get(graph.times, task, jnp.maximum(pin, 0)) < jnp.inf, pin, -1)
        choices = jnp.where(pin < 0, graph.processors, 0)
        processor = lax.fori_loop(jnp.int32(0), choices, consider, (jnp.float32(jnp.inf), pin))[1]
        slot, machine = slot_on(line, task, processor)[0], get(tariff.machine, processor)
        occupies = get(graph.times, task, processor) > 0
        opens, closes = (
            jnp.where(occupies, slot.start, UNUSED[0]),
            jnp.where(occupies, slot.finish, UNUSED[1]),
        )
        return occupy(line, task, slot), Leases(
            put(leases.opens, machine, _smaller(opens, get(leases.opens, machine))),
            put(leases.closes, machine, larger(closes, get(leases.closes, machine))),
        )

    first = empty_timeline(n, jnp.zeros(m, jnp.float32)), Leases.none(len(tariff.rent))
    return lax.fori_loop(jnp.int32(0), graph.tasks, place_task, first)


def _backward(graph: Graph, tariff: Tariff, plan: Decoded, bound: Array) -> Decoded:
    """Fills in `latest`, the leases' opening and the sums. No task is put off to finish after `bound`."""
    n, m = graph.times.shape
    ends = jnp.where(tariff.rent > 0, plan.leases.closes, jnp.inf)

    # Each row holds two starts: the latest for the aim, and the latest that ends no lease later.
    def step_back(steps: Array, state: tuple[Any, ...]) -> tuple[Any, ...]:
        starts, following, opens, running, work = state
        task = get(plan.order, graph.tasks - 1 - steps)
        processor = get(plan.processor, task)
        machine, time = get(tariff.machine, processor), get(graph.times, task, processor)

        def send(arc: Array, sofar: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            child, data = get(graph.neighbour, arc), get(graph.data, arc)
            pair = processor, get(plan.processor, child)
            delay = transfer_time(get(graph.links, 0, *pair), data)
            latest, held = (_smaller(get(starts[row], child) - delay, sofar[row]) for row in (0, 1))
            return latest, held, sofar[2] + get(tariff.transfer_price, *pair) * data

        # A task of time 0 stands in no queue and holds no lease.
        queue, lease = choose(time > 0, (processor, machine), (jnp.int32(m), jnp.int32(len(ends))))
        own = (
            get(plan.latest, task),
            _smaller(get(bound, task), jnp.where(time > 0, get(ends, machine), jnp.inf)),
        )
        first = (
            _smaller(own[row], jnp.where(time > 0, get(following[row], queue), jnp.inf)) for row in (0, 1)
        )
        *finishes, money = lax.fori_loop(
            *graph.arcs(1, task), send, (*first, get(tariff.price, processor) * time)
        )
        return (
            tuple(put(starts[row], task, finishes[row] - time) for row in (0, 1)),
            tuple(put(following[row], queue, finishes[row] - time) for row in (0, 1)),
            put(opens, lease, _smaller(finishes[1] - time, get(opens, lease))),
            running + money,
            work + product(get(tariff.power, processor), time),
        )

    unset, never, zero = jnp.zeros(n, jnp.float32), jnp.full(m + 1, jnp.inf, jnp.float32), jnp.float32(0)
    state = (unset, unset), (never, never), jnp.full(len(ends) + 1, jnp.inf, jnp.float32), zero, zero
    starts, _, opens, running, work = lax.fori_loop(jnp.int32(0), graph.tasks, step_back, state)
    opens = jnp.where(tariff.rent > 0, larger(opens[:-1], plan.leases.opens), plan.leases.opens)
    return plan._replace(
        latest=starts[0], leases=plan.leases._replace(opens=opens), running=running, work=work
    )


def _sorted(graph: Graph, order: Array, key: Array) -> Array:
    """`[n]`, `order` sorted stably by the tasks' `[n]` keys.

    It is Shell's sort, which is linear on what is nearly sorted. XLA's own would break up the loop nest.
    """
    keys = key.at[order].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def sweep(state: tuple[Array, Array]) -> tuple[Array, Array]:
        places, gap = state

        def insert(end: Array, places: Array) -> Array:
            place = get(places, end)
            own = get(keys, place)

            def is_later(at: Array, places: Array) -> Array:
                other = get(places, jnp.maximum(at - gap, 0))
                return (at >= gap) & (
                    (get(keys, other) > own) | ((get(keys, other) == own) & (other > place))
                )

            def shift(carry: tuple[Array, Array]) -> tuple[Array, Array]:
                at, places = carry
                return at - gap, put(places, at, get(places, at - gap))

            at, places = lax.while_loop(lambda carry: is_later(*carry), shift, (end, places))
            return put(places, at, place)

        return lax.fori_loop(gap, graph.tasks, insert, places), (gap + 2) // 4

    widest = 1
    while widest * _SHORT < len(order):
        widest = 4 * widest + 1
    first = jnp.arange(len(order), dtype=jnp.int32), jnp.int32(widest)
    places = lax.while_loop(lambda state: state[1] > 0, sweep, first)[0]
    return order.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)
