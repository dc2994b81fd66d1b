"""The derivatives of a schedule with rules. Each start follows from one wait that binds, and so on back."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._model.problem import Problem
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.rules.network import Arcs, arcs_of
from jaxsched._model.schedule import Schedule
from jaxsched._timing.links import edge_delays
from jaxsched._timing.plan import earliest_starts
from jaxsched._timing.setups import turns_of

# A wait binds if it is met within so many roundings.
_ROUNDINGS = 8


def linearised(problem: Problem, schedule: Schedule) -> Schedule:
    """The same schedule, with times that are differentiable in the problem's numbers.

    A start at the end of a closure does not move. Of waits that tie, one takes the whole derivative.
    """
    schedule, tasks = lax.stop_gradient(schedule), jnp.arange(len(schedule.start), dtype=jnp.int32)
    is_feasible, processor = schedule.makespan < jnp.inf, jnp.maximum(schedule.processor, 0)
    points = jnp.where(is_feasible, jnp.stack([schedule.start, schedule.finish], axis=1), 0)
    time = jnp.asarray(in_modes(problem, schedule.mode).times, float)[tasks, processor]
    time = _change(jnp.where(is_feasible & (time < jnp.inf), time, 0))
    source, target, length = _waits(problem, schedule, processor, points)

    # The point `2 n` is time 0, and task `n` stands for it.
    flat, length = (
        jnp.append(points.ravel(), jnp.zeros(2, points.dtype)),
        jnp.where(jnp.isfinite(length), length, -1e30),
    )
    binds = lax.stop_gradient(flat[source] + length) >= flat[target] - _ROUNDINGS * jnp.finfo(
        flat.dtype
    ).eps * jnp.maximum(flat[source], flat[target])
    moments = jnp.asarray(problem._rules.moments, points.dtype) if problem._rules else points[:0, 0]
    is_held = jnp.ones(len(tasks), bool).at[target // 2].min(~binds) | jnp.isin(points[:, 0], moments)
    cause = _causes(source // 2, target // 2, binds, is_held)

    own_time = jnp.append(time, 0)
    step = (
        _change(length)
        + jnp.where(source % 2 > 0, own_time[source // 2], 0)
        - jnp.where(target % 2 > 0, own_time[target // 2], 0)
    )
    shift = jnp.append(jnp.where(cause >= 0, step[cause], 0), 0)
    parent = jnp.append(jnp.where(cause >= 0, source[cause] // 2, len(tasks)), len(tasks))
    for _ in range(len(tasks).bit_length()):
        shift, parent = shift + shift[parent], parent[parent]
    start, finish = schedule.start + shift[:-1], schedule.finish + shift[:-1] + time
    return dataclasses.replace(
        schedule, start=start, finish=finish, makespan=jnp.where(is_feasible, finish.max(), jnp.inf)
    )


def _change(values: Array) -> Array:
    """Zeros with the values' derivatives."""
    return values - lax.stop_gradient(values)


def _waits(problem: Problem, schedule: Schedule, processor: Array, points: Array) -> Arcs:
    """All that a start or a finish may wait for. A wait that does not exist has the length `-inf`."""
    tasks, (parent, child) = jnp.arange(len(processor), dtype=jnp.int32), jnp.asarray(problem.edges).T
    turns, zero = turns_of(problem, schedule), jnp.full_like(tasks, 2 * len(tasks))
    opens = jnp.where(turns.before < 0, jnp.asarray(problem.available, float)[turns.processor], 0)
    waits = [
        (zero, 2 * tasks, earliest_starts(problem, processor)),
        (2 * parent + 1, 2 * child, jnp.where(problem.edge_mask, edge_delays(problem, processor), -jnp.inf)),
        (
            jnp.where(turns.before < 0, zero[0], 2 * turns.before + 1),
            2 * turns.task,
            jnp.where(turns.exists, opens + turns.setup, -jnp.inf),
        ),
        _for_resources(problem, schedule.mode, processor, points),
        *([arcs_of(jax.tree.map(jnp.asarray, problem.lags))] if problem.lags else []),
        *([] if problem.fixed_start is None else [(zero, 2 * tasks, jnp.asarray(problem.fixed_start))]),
    ]
    source, target, length = zip(*waits, strict=True)
    return Arcs(
        jnp.concatenate(source, dtype=jnp.int32),
        jnp.concatenate(target, dtype=jnp.int32),
        jnp.concatenate(length, dtype=points.dtype),
    )


def _for_resources(problem: Problem, mode: Array, processor: Array, points: Array) -> Arcs:
    """Each task waits for one that ends as it starts, if what that one holds was lacking until then."""
    rules, (start, finish) = jax.tree.map(jnp.asarray, problem._rules), points.T
    tasks = jnp.arange(len(start), dtype=jnp.int32)
    holder = rules.holder[processor]
    need = jnp.where(
        (finish > start)[:, None], jnp.minimum(rules.need[tasks, mode], rules.capacity[holder]), 0
    )
    held = jnp.zeros((len(start), len(rules.capacity)), jnp.int32).at[tasks[:, None], holder].add(need)
    away_from, away_until = (
        rules.moments[ends].astype(start.dtype) for ends in (rules.away_first, rules.away_last)
    )

    def giver(task: Array) -> Array:
        gone = jnp.where(
            (away_from < start[task]) & (start[task] <= away_until), jnp.maximum(rules.away_amount, 0), 0
        )
        used = held.sum(
            axis=0, where=((start < start[task]) & (finish >= start[task]))[:, None], dtype=jnp.int32
        )
        lacked = (held[task] > 0) & (used.at[rules.away_holder].add(gone) + held[task] > rules.capacity)
        gives = ((held > 0) & lacked[None]).any(axis=1) & (finish == start[task])
        return jnp.where(gives.any(), jnp.int32(gives.argmax()), -1)

    before = lax.map(giver, tasks)
    return Arcs(2 * jnp.maximum(before, 0) + 1, 2 * tasks, jnp.where(before < 0, -jnp.inf, 0))


def _causes(source: Array, target: Array, binds: Array, is_held: Array) -> Array:
    """`[n]`, the arc by which a search from time 0 and from the held tasks first reaches each task."""

    def spread(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        reached, cause, _ = state
        arcs = jnp.where(
            binds & reached[source] & ~reached[target], jnp.arange(len(source), dtype=jnp.int32), -1
        )
        found = jnp.full_like(cause, -1).at[target].max(arcs)
        # Those that are held come last, so that one which also waits for another task follows that.
        new = jnp.where((found >= 0).any(), found >= 0, jnp.append(is_held, True) & ~reached)
        return reached | new, jnp.maximum(cause, found), new.any()

    reached = jnp.arange(len(is_held) + 1) == len(is_held)
    return lax.while_loop(
        lambda state: state[2], spread, (reached, jnp.full(len(reached), -1, jnp.int32), jnp.bool_(True))
    )[1][:-1]
