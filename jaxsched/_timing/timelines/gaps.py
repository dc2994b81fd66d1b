"""The idle gaps of each processor, and how one task is fitted into them. Twin of `gaps.cuh`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._backend.scalars import choose, get, larger, put
from jaxsched._timing.graph import Graph


class Timeline(NamedTuple):
    """A schedule in the making, with each processor's gaps as a list linked from the last one back.

    Gap `t` is the one that closes when task `t` starts, gap `n + p` is the open end of processor `p`,
    and gap `n + m` ends every list. Tasks that follow each other without a pause leave no gap to visit.

    Attributes:
        processor: `[n]`.
        finish: `[n]`.
        opens: `[n + m + 1]`, when each gap begins.
        closes: `[n + m + 1]`, when it ends; the first `n` are the tasks' starts.
        previous: `[n + m + 1]`, the gap before it on the same processor.
    """

    processor: Array
    finish: Array
    opens: Array
    closes: Array
    previous: Array


class Slot(NamedTuple):
    """A place for a task: in `gap`, which `opens` at that time and follows the gap `previous`."""

    processor: Array
    start: Array
    finish: Array
    gap: Array
    opens: Array
    previous: Array


def empty_timeline(tasks: int, free_from: Array) -> Timeline:
    """No task placed yet, on processors that are free from the `[m]` given times."""
    zeros, nowhere = jnp.zeros(tasks, free_from.dtype), tasks + len(free_from)
    end = jnp.full(1, -jnp.inf, free_from.dtype)
    return Timeline(
        processor=jnp.zeros(tasks, jnp.int32),
        finish=zeros,
        opens=jnp.concatenate([zeros, free_from, end]),
        closes=jnp.concatenate([zeros, jnp.full_like(free_from, jnp.inf), end]),
        previous=jnp.full(nowhere + 1, nowhere, jnp.int32),
    )


def empty(graph: Graph, backward: ArrayLike = 0) -> Timeline:
    return empty_timeline(len(graph.times), jnp.zeros_like(graph.times[0]))


def starts(line: Timeline) -> Array:
    return line.closes[: len(line.finish)]


def candidates(graph: Graph, pin: Array) -> tuple[Array, Array]:
    """The first of the processors that a task with this pin may take, and the one after the last."""
    first = jnp.clip(pin, 0, graph.processors - 1)
    return first, jnp.where(pin < 0, graph.processors, first + 1)


def processor_of(graph: Graph, candidate: Array) -> Array:
    return candidate


def no_slot(graph: Graph, processor: Array, time: Array) -> Slot:
    return Slot(processor, time, time, processor, time, processor)


def earliest_slot(
    graph: Graph, line: Timeline, task: Array, processor: Array, ready: Array, time: Array
) -> Slot:
    """The earliest of the processor's last `graph.gaps` gaps, or its end, that holds `time` after `ready`."""

    def slot_in(gap: Array) -> Slot:
        opens = get(line.opens, gap)
        start = larger(ready, opens)
        return Slot(processor, start, start + time, gap, opens, get(line.previous, gap))

    def may_fit(state: tuple[Slot, Array, Array]) -> Array:
        _, gap, visited = state
        return (get(line.closes, gap) >= ready + time) & (visited < graph.gaps)

    def step_back(state: tuple[Slot, Array, Array]) -> tuple[Slot, Array, Array]:
        best, gap, visited = state
        slot = slot_in(gap)
        return choose(slot.finish <= get(line.closes, gap), slot, best), slot.previous, visited + 1

    # A task of time 0 occupies nothing: it goes into the gap that ends the lists, open since ever.
    nowhere = len(line.opens) - 1
    last = slot_in(jnp.where(time > 0, len(line.finish) + processor, nowhere))
    return lax.while_loop(may_fit, step_back, (last, last.previous, jnp.int32(0)))[0]


def occupy(graph: Graph, line: Timeline, task: Array, slot: Slot) -> Timeline:
    """Puts the task into the slot. What is left of the gap before it becomes the task's own gap."""
    nowhere = len(line.opens) - 1
    # Writes to the gap that ends the lists go to the task's own instead, which nothing links to.
    gap = jnp.where(slot.gap == nowhere, task, slot.gap)
    before = jnp.where(slot.start > slot.opens, task, slot.previous)
    return Timeline(
        processor=put(line.processor, task, slot.processor),
        finish=put(line.finish, task, slot.finish),
        opens=put(put(line.opens, task, slot.opens), gap, slot.finish),
        closes=put(line.closes, task, slot.start),
        previous=put(put(line.previous, task, slot.previous), gap, before),
    )


def timeline_bytes(tasks: int, processors: int) -> int:
    """The size of the kernels' `Timeline`."""
    index = 2 if tasks + processors < 2**16 else 4
    return (8 + index) * (tasks + processors + 1) + (4 + index) * tasks + 2
