"""An estimate of a plan under sharing: each port adds up its work. Twin of `counters.cuh`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend.scalars import get, larger, product, put
from jaxsched._model.problem import Problem
from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay


class Tables(NamedTuple):
    """A problem on its `g` sites, in float32. The kernel takes the fields by position; see `Ports` for most.

    Attributes:
        times: `[n, g]`; likewise `earliest`.
        links: `[g, g, 2]`, as in `Graph`, whose `arcs` and `neighbour` these are too.
        machine: `[g]`.
        pace: `[k]`, each port's time for a unit of data.
        child: `[f]`, each item's; likewise `size`.
        units: `[o * u]`, and `holder` has the index of each holder's first.
    """

    times: Array
    earliest: Array
    links: Array
    machine: Array
    pace: Array
    arcs: Array
    neighbour: Array
    offsets: Array
    child: Array
    size: Array
    parcel: Array
    holder: Array
    take: Array
    units: Array
    tasks: Array
    sites: Array

    @classmethod
    def of(cls, problem: Problem, graph: Graph) -> "Tables":
        assert problem._ports
        offsets, edge, share, parcel, _, leader, count, holder, take, units = map(jnp.asarray, problem._ports)
        real = jnp.arange(len(leader)) < count
        tables = cls(
            jnp.where(real[None], graph.times[:, leader], jnp.inf),
            graph.margin[0][:, leader],
            graph.links[0][leader][:, leader],
            jnp.asarray(problem.machine)[leader],
            1 / jnp.asarray(problem.port, jnp.float32),
            *(graph.offsets, graph.neighbour, offsets, jnp.asarray(problem.edges)[edge, 1]),
            jnp.float32(share) * jnp.asarray(problem.data, jnp.float32)[edge],
            *(parcel, holder * units.shape[1], take, jnp.float32(units.ravel()), graph.tasks, count),
        )
        return lax.stop_gradient(tables)


class Shift(NamedTuple):
    """The task at one place of an order goes to another, and those between close up."""

    source: Array
    target: Array

    def origin(self, place: Array) -> Array:
        """The old place of the task that comes to this one."""
        closed = place + jnp.int32((self.source <= place) & (place < self.target))
        closed -= jnp.int32((self.target < place) & (place <= self.source))
        return jnp.where(place == self.target, self.source, closed)


class _Line(NamedTuple):
    """Until a task is placed, its `start` is when its inputs so far arrive. The ports' arrays are `[k]`."""

    start: Array
    units: Array
    up: Array
    down: Array
    served: Array
    makespan: Array
    total: Array


def estimate(tables: Tables, site: Array, order: Array, shift: Shift) -> tuple[Array, Array]:
    """A score and `[n]` starts. The score is `2n` makespans and, against plateaus, all the finishes."""

    def place(turn: Array, line: _Line) -> _Line:
        task = get(order, shift.origin(turn))
        here = get(site, task)
        time, ready = (
            get(tables.times, task, here),
            larger(get(line.start, task), get(tables.earliest, task, here)),
        )
        start, units = _occupied(tables, line.units, task, here, ready, time)
        finish = start + time
        line = _sent(
            tables, line._replace(start=put(line.start, task, start), units=units), site, task, finish
        )
        return line._replace(makespan=larger(finish, line.makespan), total=line.total + finish)

    zero, ports = jnp.float32(0), jnp.zeros_like(tables.pace)
    first = _Line(
        jnp.zeros(len(order), jnp.float32),
        tables.units,
        ports,
        ports,
        jnp.full(len(ports), -1, jnp.int32),
        zero,
        zero,
    )
    last = lax.fori_loop(jnp.int32(0), tables.tasks, place, first)
    return product(last.makespan, jnp.float32(2 * tables.tasks)) + last.total, last.start


def _occupied(
    tables: Tables, units: Array, task: Array, site: Array, ready: Array, time: Array
) -> tuple[Array, Array]:
    """The task's start, and the units after it has taken the latest of those that are free by then."""
    draws = [
        (get(tables.holder, site, at), jnp.where(time > 0, get(tables.take, task, site, at), 0))
        for at in range(tables.holder.shape[1])
    ]
    for first, count in draws:
        ready = jnp.where(count > 0, larger(get(units, first + jnp.maximum(count, 1) - 1), ready), ready)
    for first, count in draws:
        units = _taken(units, first, count, ready, ready + time)
    return ready, units


def _taken(units: Array, first: Array, count: Array, start: Array, finish: Array) -> Array:
    def close_up(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        units, at, later = state
        units = put(units, at, jnp.where(later <= start, get(units, at), later))
        return units, at + 1, get(units, at + 1 + count)

    goes_on = (count > 0) & (finish < jnp.inf)
    state = units, first, get(units, first + count)
    units, at, _ = lax.while_loop(lambda state: goes_on & (state[2] < finish), close_up, state)
    return lax.fori_loop(at, at + count, lambda at, units: put(units, at, finish), units)


def _sent(tables: Tables, line: _Line, site: Array, task: Array, finish: Array) -> _Line:
    """A task's transfers share its port, so all count as leaving with the last."""
    here, items = get(site, task), (get(tables.offsets, task), get(tables.offsets, task + 1))
    machine = get(tables.machine, here)

    def bound_for(item: Array, served: Array, mark: Array) -> tuple[Array, Array, Array, Array]:
        """The child's machine, whether the item is sent, its size unless on its way, and the marks."""
        there, size = get(tables.machine, get(site, get(tables.child, item))), get(tables.size, item)
        is_sent = (there != machine) & (size > 0)
        return (
            there,
            is_sent,
            jnp.where(is_sent & (get(served, there) != mark), size, 0),
            put(served, there, mark),
        )

    def add_up(item: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        _, _, size, served = bound_for(item, state[1], 2 * get(tables.parcel, item))
        return state[0] + size, served

    total, served = lax.fori_loop(*items, add_up, (jnp.float32(0), line.served))
    up = get(line.up, machine)
    up = jnp.where(total > 0, larger(up, finish) + product(total, get(tables.pace, machine)), up)

    def deliver(item: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        (start, downs, served), child = state, get(tables.child, item)
        there, is_sent, size, served = bound_for(item, served, 2 * get(tables.parcel, item) + 1)
        down, link = get(downs, there), get(tables.links, here, get(site, child))
        down = jnp.where(size > 0, larger(down, finish) + product(size, get(tables.pace, there)), down)
        alone = finish + table_delay(link, get(tables.size, item))
        arrives = jnp.where(is_sent, larger(larger(up, down) + link[0], alone), alone)
        return put(start, child, larger(arrives, get(start, child))), put(downs, there, down), served

    start, down, served = lax.fori_loop(*items, deliver, (line.start, line.down, served))
    return line._replace(start=start, up=put(line.up, machine, up), down=down, served=served)
