"""Hands out a site's cores once the times are known: by rising start, each task takes the lowest free."""

import dataclasses

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsched._core import library
from jaxsched._model.problem import Problem
from jaxsched._model.rules.plain import as_scheduled
from jaxsched._model.schedule import Schedule


def handed_out(
    site: Array, cores: Array, running: Array, processor: Array, start: Array, finish: Array, order: Array
) -> Array:
    """`[n]`, each task's first core, given `[n]` processors that stand for sites and the order of starts.

    Args:
        site: `[m]`, each processor's.
        cores: `[n]`, how many each task holds.
        running: `[m]`, until when each processor is busy; `inf` for padding.
    """

    def take(busy_until: Array, task: Array) -> tuple[Array, Array]:
        free = (site == site[processor[task]]) & (busy_until <= start[task])
        taken = free & (jnp.int32(free).cumsum() <= cores[task]) & (finish[task] > start[task])
        first = jnp.where(taken.any(), jnp.int32(taken.argmax()), processor[task])
        return jnp.where(taken, finish[task], busy_until), first

    return processor.at[order].set(lax.scan(take, running, order)[1])


def cores_held(problem: Problem, schedule: Schedule) -> list[np.ndarray]:
    """The processors that each task holds, in NumPy and without padding.

    The one that the schedule names comes first, if it is free. A task that holds none has that one alone.
    """
    held, first, count = _handed_out_on_host(problem, schedule)
    return [held[at : at + own] for at, own in zip(first.tolist(), count.tolist(), strict=True)]


def _handed_out_on_host(problem: Problem, schedule: Schedule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All tasks' cores in one array, with the `[n]` index of each task's first, and the `[n]` counts."""
    tasks, sites = np.arange(len(schedule.processor)), problem._sites
    if not sites or not sites.merged:
        return schedule.processor, tasks, np.ones_like(tasks)
    busy_until = np.zeros(len(sites.site))
    np.maximum.at(busy_until, sites.running.processor, sites.running.until)
    return _handed_out(
        schedule, sites.site, problem.cores * (problem.times[tasks, schedule.processor] > 0), busy_until
    )


def _handed_out(
    schedule: Schedule, site: np.ndarray, cores: np.ndarray, busy_until: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = np.minimum(cores, len(site)).astype(np.int32)
    room = np.maximum(count, 1)
    held, first = np.repeat(schedule.processor, room).astype(np.int32), room.cumsum() - room
    library.call(
        "hand_out_cores",
        site=site,
        busy_until=busy_until,
        order=np.lexsort((schedule.finish, schedule.start)),
        processor=schedule.processor,
        start=np.asarray(schedule.start, float),
        finish=np.asarray(schedule.finish, float),
        held=held,
        first=first,
        count=count,
    )
    return held, first, np.maximum(count, 1)


def with_first_cores(schedule: Schedule, site: np.ndarray, cores: np.ndarray) -> Schedule:
    """A schedule that names any processor of each task's site, given `[m]` sites and `[n]` cores."""
    held, first, _ = _handed_out(
        schedule, site, cores * (schedule.finish > schedule.start), np.zeros(len(site))
    )
    return dataclasses.replace(schedule, processor=held[first])


def lanes_of(problem: Problem, schedule: Schedule) -> tuple[list[np.ndarray], np.ndarray]:
    """For pictures: the rows that each task covers, and the machine of each row.

    The processors come first. Tasks that hold none get further rows, so that no two overlap.
    """
    problem = as_scheduled(problem, schedule)
    rows, machines = cores_held(problem, schedule), problem.machine.tolist()
    busy_until = [np.inf] * len(machines)
    for task in filter((problem.cores == 0).__getitem__, np.lexsort((schedule.finish, schedule.start))):
        own = problem.machine[schedule.processor[task]]
        free = np.flatnonzero(np.equal(machines, own) & (busy_until <= schedule.start[task]))
        rows[task] = np.append(free, len(machines))[:1]
        if not len(free):
            machines.append(own)
            busy_until.append(0)
        busy_until[rows[task][0]] = schedule.finish[task]
    return rows, np.array(machines)


def with_cores(problem: Problem, schedule: Schedule) -> Schedule:
    """A schedule of `by_site(problem)` as one of the problem."""
    assert problem._sites
    on_leaders = dataclasses.replace(schedule, processor=problem._sites.leader[schedule.processor])
    held, first, _ = _handed_out_on_host(problem, on_leaders)
    order = schedule.order[np.lexsort((schedule.finish[schedule.order], schedule.start[schedule.order]))]
    return dataclasses.replace(schedule, processor=held[first], order=order)
