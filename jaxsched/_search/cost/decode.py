"""Decodes one plan with prices in mind, and works out its bill. All is scalar loops, for one CPU core."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import get, larger, product, put
from jaxsched._backend.sorting import sorted_by
from jaxsched._objectives.money import Leases, Tariff, added_cost, inputs_cost
from jaxsched._timing.graph import Graph, on
from jaxsched._timing.links import table_delay
from jaxsched._timing.paths import soonest
from jaxsched._timing.place import reverse
from jaxsched._timing.step import FREE, Line, Slot, View, step

# A free task that is in time anywhere still prefers to finish early, by this much.
_HASTE = 0.02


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
    order = sorted_by(order, draft.turn, graph.tasks)
    processor, start, finish, leases, running, work = _forward(graph, tariff, draft, order)
    # By their middles, a task that is too short for float32 still comes before one with the same start.
    order = sorted_by(order, start + finish, graph.tasks)
    time, machine = on(graph.times, processor), tariff.machine[processor]
    latest_starts = functools.partial(_latest_starts, graph, processor, reverse(graph, order), time)

    # Rented machines open as late as they can without closing later.
    rented = (tariff.rent[machine] > 0) & (time > 0)
    bound = larger(jnp.where(patient, due, jnp.minimum(due, finish.max())), finish)
    held = latest_starts(jnp.minimum(bound, jnp.where(rented, leases.closes[machine], jnp.inf)))

    def open_by(task: Array, opens: Array) -> Array:
        own, sofar = jnp.where(get(rented, task), get(held, task), jnp.inf), get(opens, get(machine, task))
        return put(opens, get(machine, task), jnp.minimum(own, sofar))

    opens = lax.fori_loop(jnp.int32(0), graph.tasks, open_by, Leases.none(len(tariff.rent)).opens)
    leases = leases._replace(opens=jnp.where(tariff.rent > 0, larger(opens, leases.opens), leases.opens))
    return Decoded(processor, order, start, finish, latest_starts(aim), leases, running, work)


def _forward(graph: Graph, tariff: Tariff, draft: Draft, order: Array) -> tuple[Any, ...]:
    """`[n]` processors, starts and finishes, the leases, and `Decoded.running` and `Decoded.work`."""
    view = View.of(graph)

    def place_task(
        turn: Array, state: tuple[Line, Leases, Array, Array]
    ) -> tuple[Line, Leases, Array, Array]:
        line, leases, running, work = state
        task = get(order, turn)
        pin = get(draft.pins, task)
        pin = jnp.where(view.time(task, jnp.maximum(pin, 0)) < jnp.inf, pin, FREE)

        def charged(slot: Slot) -> Array:
            machine, time = get(tariff.machine, slot.processor), view.time(task, slot.processor)
            lease = _of(leases, machine).covering(*_of(draft.paid, machine))
            rates = (
                get(draft.toll, slot.processor),
                get(draft.rent, machine),
                get(tariff.billing_period, machine),
            )
            charge = added_cost(*rates, lease, slot.start, time)
            charge += draft.worth * inputs_cost(view, tariff, line, task, slot.processor)
            late = larger(slot.finish - get(draft.target, task), 0.0) + _HASTE * slot.finish
            return jnp.where(time < jnp.inf, late + charge + get(draft.fee, machine), jnp.inf)

        def cost(slot: Slot) -> Array:
            # Most tasks are pinned, and have nothing to compare.
            return lax.cond(pin < 0, charged, lambda slot: slot.finish, slot)

        line, slot = step(view, line, task, pin, cost)
        machine, time = get(tariff.machine, slot.processor), view.time(task, slot.processor)
        lease = _of(leases, machine).covering(slot.start, slot.finish, time > 0)
        money = get(tariff.price, slot.processor) * time + inputs_cost(
            view, tariff, line, task, slot.processor
        )
        return (
            line,
            Leases(put(leases.opens, machine, lease.opens), put(leases.closes, machine, lease.closes)),
            running + money,
            work + product(get(tariff.power, slot.processor), time),
        )

    first = view.timeline.empty(graph), Leases.none(len(tariff.rent)), jnp.float32(0), jnp.float32(0)
    line, *bill = lax.fori_loop(jnp.int32(0), graph.tasks, place_task, first)
    return line.processor, view.timeline.starts(line), line.finish, *bill


def _of(leases: Leases, machine: Array) -> Leases:
    return Leases(get(leases.opens, machine), get(leases.closes, machine))


def _latest_starts(graph: Graph, processor: Array, backward: Array, time: Array, bound: Array) -> Array:
    """`[n]`, if each task keeps its turn in the `backward` order, and ends by its `[n]` bound."""

    def arc(index: Array, task: Array) -> tuple[Array, Array]:
        child = get(graph.neighbour, index)
        link = get(graph.links, 0, get(processor, task), get(processor, child))
        return child, table_delay(link, get(graph.data, index))

    queues = graph.times.shape[1]
    queue = jnp.where(time > 0, processor, queues)
    latest = -soonest(functools.partial(graph.arcs, 1), arc, backward, queue, queues, time, -bound)[1]
    return jnp.where(graph.real, latest, 0)
