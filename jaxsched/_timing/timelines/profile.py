"""What is free of each resource over time, and how one task is fitted in. Twin of `profile.cuh`."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.kernels import WARP
from jaxsched._backend.scalars import choose, get, larger, put
from jaxsched._timing.graph import Graph
from jaxsched._timing.resources import Resources

Words = tuple[Array, ...]


class ResourceProfile(NamedTuple):
    """A schedule in the making. Each row is a ring of stretches of time, the last of which is all free.

    Attributes:
        processor: `[n]`; likewise `start` and `finish`.
        begins: `[stretches]`, when each begins. After a row's last comes one that begins at `inf`.
        free: `W` times `[stretches]`, what is left in each.
        made: `[R]`, the stretches that each row has had.
    """

    processor: Array
    start: Array
    finish: Array
    begins: Array
    free: Words
    made: Array


class ResourceSlot(NamedTuple):
    """A place for a task. It starts in stretch `at` of its row, at each of the `L` levels."""

    processor: Array
    start: Array
    finish: Array
    at: tuple[Array, ...]


class _Row(NamedTuple):
    """What a task asks of one row."""

    row: Array
    base: Array
    mask: Array
    need: Words
    guard: Words

    @classmethod
    def all_of(
        cls, resources: Resources, processor: Array, task: Array, running: bool = False
    ) -> list["_Row"]:
        site, (levels, words) = get(resources.site, processor), resources.guard.shape
        table, index = (resources.held, (task,)) if running else (resources.need, (task, site))
        rows = []
        for level in range(levels):
            row = get(resources.rows, site, level)
            need = tuple(get(table, *index, level, word) for word in range(words))
            guard = tuple(get(resources.guard, level, word) for word in range(words))
            rows.append(cls(row, get(resources.base, row), get(resources.mask, row), need, guard))
        return rows

    def cell(self, stretch: Array) -> Array:
        return self.base + (stretch & self.mask)

    @property
    def used(self) -> Array:
        return sum((need != 0 for need in self.need[1:]), self.need[0] != 0)


def _resources(graph: Graph) -> Resources:
    assert graph.resources is not None
    return graph.resources


def empty(graph: Graph, backward: ArrayLike = 0) -> ResourceProfile:
    """No task placed yet. Going forward, those that began earlier hold their part."""
    resources, zeros = _resources(graph), jnp.zeros_like(graph.times[:, 0])
    size, rows = resources.stretches, len(resources.base)
    line = ResourceProfile(
        *(jnp.zeros(len(zeros), jnp.int32), zeros, zeros),
        begins=jnp.full(size, jnp.inf, zeros.dtype),
        free=tuple(jnp.zeros(size, jnp.uint32) for _ in range(resources.full.shape[1])),
        made=jnp.ones(rows, jnp.int32),
    )

    def open_row(row: Array, line: ResourceProfile) -> ResourceProfile:
        full = tuple(get(resources.full, row, word) for word in range(len(line.free)))
        return _written(line, get(resources.base, row), jnp.zeros((), zeros.dtype), full)

    def hold(task: Array, line: ResourceProfile) -> ResourceProfile:
        until = get(resources.until, task)
        for row in _Row.all_of(resources, get(resources.running, task), task, running=True):
            start, at = _first_fit(line, row, jnp.zeros_like(until), jnp.zeros_like(until), anyway=True)
            line = _taken(line, row, at, start, until)
        return line

    line = lax.fori_loop(jnp.int32(0), jnp.int32(rows), open_row, line)
    if len(resources.until) == 1:
        return line
    return lax.fori_loop(jnp.int32(0), jnp.int32(jnp.where(backward, 0, len(resources.until))), hold, line)


def starts(line: ResourceProfile) -> Array:
    return line.start


def candidates(graph: Graph, pin: Array) -> tuple[Array, Array]:
    """The first of the sites that a task with this pin may take, and the one after the last."""
    resources = _resources(graph)
    own = get(resources.site, jnp.clip(pin, 0, graph.processors - 1))
    return jnp.where(pin < 0, 0, own), jnp.where(pin < 0, resources.count, own + 1)


def processor_of(graph: Graph, candidate: Array) -> Array:
    return get(_resources(graph).leader, candidate)


def no_slot(graph: Graph, processor: Array, time: Array) -> ResourceSlot:
    return ResourceSlot(processor, time, time, (processor,) * len(_resources(graph).guard))


def earliest_slot(
    graph: Graph, line: ResourceProfile, task: Array, processor: Array, ready: Array, time: Array
) -> ResourceSlot:
    """The first moment from `ready` on at which all of the task's rows have room for `time`."""
    rows = _Row.all_of(_resources(graph), processor, task)

    def each_row(state: tuple[Array, Array, tuple[Array, ...]]) -> tuple[Array, Array, tuple[Array, ...]]:
        start, found = state[1], []
        for row in rows:
            found.append(_first_fit(line, row, start, time))
            start = found[-1][0]
        return found[0][0], start, tuple(at for _, at in found)

    state = jnp.full_like(ready, -1), ready, (processor,) * len(rows)
    # Where a later row puts the task off, the earlier ones must be asked again.
    _, start, at = lax.while_loop(lambda s: s[0] < s[1], each_row, state) if rows[1:] else each_row(state)
    # A task that is too short to show in the sum still takes its turn.
    finish = jnp.where(time > 0, larger(start + time, jnp.nextafter(start, jnp.inf)), start)
    return ResourceSlot(processor, start, finish, at)


def _first_fit(
    line: ResourceProfile, row: _Row, ready: Array, time: Array, anyway: bool = False
) -> tuple[Array, Array]:
    """The earliest start in one row, and its stretch. It looks from the row's end back to `ready`."""
    count = get(line.made, row.row)
    first = jnp.maximum(count + 2 - row.mask, 0)

    def look(state: tuple[Array, ...]) -> tuple[Array, ...]:
        stretch, _, limit, best, at = state
        cell = row.cell(stretch)
        begins, fits = get(line.begins, cell), jnp.bool_(True)
        for free, need, guard in zip(line.free, row.need, row.guard, strict=True):
            fits &= (get(free, cell) - need) & guard == guard
        start = larger(begins, ready)
        best, at = choose(fits & (start + time <= limit), (start, stretch), (best, at))
        return stretch - 1, begins, jnp.where(fits, limit, begins), best, at

    never = jnp.full_like(ready, jnp.inf)
    last = jnp.where(row.used & (anyway | ((time > 0) & (time < jnp.inf))), count - 1, -1)
    state: tuple[Array, ...] = last, never, never, ready, last
    *_, start, at = lax.while_loop(lambda state: (state[0] >= first) & (state[1] > ready), look, state)
    return start, at


def occupy(graph: Graph, line: ResourceProfile, task: Array, slot: ResourceSlot) -> ResourceProfile:
    for row, at in zip(_Row.all_of(_resources(graph), slot.processor, task), slot.at, strict=True):
        line = _taken(line, row, at, slot.start, slot.finish)
    return line._replace(
        processor=put(line.processor, task, slot.processor),
        start=put(line.start, task, slot.start),
        finish=put(line.finish, task, slot.finish),
    )


def _taken(line: ResourceProfile, row: _Row, at: Array, start: Array, finish: Array) -> ResourceProfile:
    """Takes the need from the row between two times, of which the first lies in stretch `at`."""
    holds, count = row.used & (start < finish) & (finish < jnp.inf), get(line.made, row.row)

    # Read outside this loop, the beginnings would be read after `fill`, from a copy of the whole array.
    def onward(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        end, begins, head = state
        return end + 1, get(line.begins, row.cell(end + 1)), head | (begins < start)

    state = at, jnp.where(holds, get(line.begins, row.cell(at)), finish), jnp.bool_(False)
    end, begins, split = lax.while_loop(lambda state: state[1] < finish, onward, state)
    head, tail = jnp.int32(split), jnp.int32(begins > finish)

    # From the end down, each place gets the stretch that now belongs there.
    def fill(state: tuple[Array, ResourceProfile]) -> tuple[Array, ResourceProfile]:
        place, line = state
        after = place >= end + head
        cell = row.cell(place - head - jnp.where(after, tail, 0))
        begins = larger(get(line.begins, cell), jnp.where(after, finish, start))
        free = (
            get(free, cell) - jnp.where(after, 0, need)
            for free, need in zip(line.free, row.need, strict=True)
        )
        return place - 1, _written(line, row.cell(place), begins, tuple(free))

    top = jnp.where(head + tail > 0, count + head + tail, end - 1)
    line = lax.while_loop(lambda state: state[0] >= at + head, fill, (top, line))[1]
    return line._replace(made=put(line.made, row.row, count + head + tail))


def _written(line: ResourceProfile, cell: Array, begins: Array, free: Words) -> ResourceProfile:
    words = tuple(put(old, cell, new) for old, new in zip(line.free, free, strict=True))
    return line._replace(begins=put(line.begins, cell, begins), free=words)


def profile_sizes(graphs: Graph) -> tuple[dict[str, int], dict[str, int]]:
    """For a batch of graphs, the constants of `profile.cuh`, and the sizes by their axes' letters."""
    resources, (_, n, m) = _resources(graphs), graphs.times.shape
    sizes = dict(zip("nsLW", resources.need.shape[1:], strict=True))
    sizes |= {"R": resources.base.shape[1], "T": resources.stretches, "h": resources.until.shape[1]}
    names = "SITES", "LEVELS", "WORDS", "ROWS", "STRETCHES", "RUNNING"
    constants = {"N": n, "M": m, "ARCS": graphs.neighbour.shape[1], "LANES": WARP, "GROUPS": 1}
    return constants | {name: sizes[axis] for name, axis in zip(names, "sLWRTh", strict=True)}, sizes


def profile_bytes(sizes: Mapping[str, int]) -> int:
    """The size of the kernels' `Profile`."""
    return 4 * (3 * sizes["n"] + sizes["R"] + (1 + sizes["W"]) * sizes["T"])
