"""The scan decoder of a problem with rules. `_earliest_slot` says when a task may start."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._timing.graph import Graph
from jaxsched._timing.links import table_delay
from jaxsched._timing.rule_tables import RuleTables
from jaxsched._timing.step import FREE
from jaxsched._timing.timelines.stretches import Stretches

# Greatest lags may have all tasks placed again this often, and once more for each group that they tie.
_PATIENCE = 8
# A free task would rather end this much later than break a rule by one unit of time.
_BREACH_CHARGE = 1e3


class Decoded(NamedTuple):
    """Each task's option, start and finish, the order taken, and the time by which the plan breaks rules."""

    option: Array
    start: Array
    finish: Array
    order: Array
    breach: Array


class _Pass(NamedTuple):
    """A schedule in the making.

    Attributes:
        points: `[n, 2]` starts and finishes, which are `-inf` until a task is placed.
        waiting: `[n]`, how many of its predecessors each task waits for; -1 once it is placed.
        free_from: `[H]`, when the holders that append are done with their tasks.
        spare: `[q]`, what is left of the stocks if each free task takes the least that it can.
    """

    stretches: Stretches
    option: Array
    points: Array
    waiting: Array
    free_from: Array
    spare: Array


def any_mode(processor: Array) -> Array:
    """The pin of a task that is tied to a processor, but free in its mode."""
    return FREE - 1 - processor


def place_by_rules(graph: Graph, order: Array, pins: Array, bias: Array, replays: bool = False) -> Decoded:
    """In turn, the first task of the `[n]` order whose predecessors are placed takes its earliest slot.

    Fixed tasks come first, and the tasks of a group come together. Where a greatest lag breaks, its
    first task is pushed, and all are placed again.

    Args:
        pins: `[n]`, each an option, `FREE` or `any_mode`.
        replays: whether every processor keeps to the order as it is given.
    """
    rules, tasks = _rules(graph), len(order)
    group, turn = rules.layout.group, jnp.where(graph.real, jnp.argsort(order), tasks)
    rank = jnp.full(tasks, tasks, turn.dtype).at[group].min(turn)[group]
    keys = rules.fixed, ~graph.real, turn if replays else rank, turn
    priority = jnp.argsort(jnp.lexsort(keys[::-1]))
    if replays:
        graph = graph._replace(rules=rules._replace(appends=rules.layout.capacity == 1))
    first = jnp.zeros((tasks, 2), graph.times.dtype)
    if rules.lags is None:
        return _judged(graph, *_one_pass(graph, priority, pins, bias, first), None if replays else rank)

    def again(state: tuple) -> tuple:
        count, pushed, (last, _), _ = state
        plan = _one_pass(graph, priority, jnp.where(count > 0, last.option, pins), bias, pushed)
        wanted = _settled(rules, plan[0].points)
        is_soon = wanted > plan[0].points
        return count + 1, jnp.where(is_soon, wanted, pushed), plan, is_soon.any()

    patience = _PATIENCE + (tasks if replays else (jnp.bincount(group, length=tasks) > 1).sum())
    blank = _empty(graph, pins), jnp.zeros(tasks, jnp.int32)
    state = lax.while_loop(
        lambda s: s[3] & (s[0] < patience), again, (jnp.int32(0), first, blank, jnp.bool_(True))
    )
    return _judged(graph, *state[2], None if replays else rank)


def _rules(graph: Graph) -> RuleTables:
    assert graph.rules is not None
    return graph.rules


def _least_use(graph: Graph, pins: Array) -> Array:
    """`[n, q]`, the least of each stock that the pins let each task take."""
    rules = _rules(graph)
    ways = jnp.where(pins[:, None] >= 0, pins[:, None], rules.options) % rules.ways
    return jnp.take_along_axis(rules.layout.use, ways[..., None], axis=1).min(axis=1)


def _empty(graph: Graph, pins: Array) -> _Pass:
    rules, tasks, dtype = _rules(graph), len(pins), graph.times.dtype
    return _Pass(
        Stretches.empty(rules.layout, tasks, dtype, rules.setups is not None),
        jnp.zeros(tasks, jnp.int32),
        jnp.full((tasks, 2), -jnp.inf, dtype),
        rules.precedes.sum(axis=0, dtype=jnp.int32),
        rules.opens,
        rules.layout.stock - _least_use(graph, pins).sum(axis=0, dtype=jnp.int32),
    )


def _one_pass(graph: Graph, priority: Array, pins: Array, bias: Array, pushed: Array) -> tuple[_Pass, Array]:
    """Places all tasks, none before its `[n, 2]` pushed start and finish. Also returns their order."""
    rules, least = _rules(graph), _least_use(graph, pins)
    layout, typical = rules.layout, graph.times.min(axis=1).mean()

    def place_next(plan: _Pass, _: None) -> tuple[_Pass, Array]:
        is_ready = (plan.waiting == 0) | ((plan.waiting > 0) & (rules.fixed < jnp.inf))
        task = jnp.int32(jnp.where(is_ready, priority, len(priority)).argmin())
        pin, options = pins[task], rules.options[task]
        options = jnp.where(pin >= 0, pin, options)
        roomy, lacking = _room_on_disks(graph, plan, task, options)
        soonest = jnp.maximum(pushed[task][None], jnp.stack([roomy, 0 * roomy], axis=1))
        start, finish = jax.vmap(functools.partial(_earliest_slot, graph, plan, task))(soonest, options)
        more = layout.use[task, options % rules.ways] - least[task][None]
        breach = typical * jnp.maximum(more - plan.spare[None], 0).sum(axis=1).astype(typical.dtype)
        breach += typical * lacking
        breach += jnp.maximum(jnp.minimum(start, graph.horizon) - rules.latest[task], 0)
        charge = (
            finish
            + graph.margin[1, task, options]
            + bias * graph.times[task, options]
            + _BREACH_CHARGE * breach
        )
        allowed = (pin >= FREE) | (any_mode(options // rules.ways) == pin)
        best = jnp.where(allowed & (finish < jnp.inf), charge, jnp.inf).argmin()
        # A task that finds no slot ends at the horizon, and so makes the plan infeasible.
        point = jnp.where(
            allowed[best], jnp.minimum(jnp.stack([start[best], finish[best]]), graph.horizon), graph.horizon
        )
        holder, need = _drawn(graph, task, options[best])
        amount = jnp.zeros_like(layout.capacity).at[holder].add(need)
        follows = (amount > 0) & rules.appends & (rules.fixed[task] == jnp.inf)
        return _Pass(
            plan.stretches.booked(task, amount, *point),
            plan.option.at[task].set(options[best]),
            plan.points.at[task].set(point),
            (plan.waiting - jnp.int32(rules.precedes[task])).at[task].set(-1),
            jnp.where(follows, point[1], plan.free_from),
            plan.spare - more[best],
        ), task

    return lax.scan(place_next, _empty(graph, pins), length=len(pins))


def _on_disks(graph: Graph, plan: _Pass, disk: Array) -> tuple[Array, Array, Array]:
    """The `[2 n]` moments at which outputs come or go, by how much, and what some `[d]` disks then hold.

    An output never goes while a child is not placed.
    """
    rules, (start, finish) = _rules(graph), plan.points.T
    (parent, child), is_placed = rules.edges.T, plan.waiting < 0
    read = jnp.where(child < 0, -jnp.inf, jnp.where(is_placed[child], finish[child], jnp.inf))
    moments = jnp.append(start, finish.at[parent].max(read))
    amounts = jnp.append(rules.layout.keeps * is_placed, -rules.layout.keeps * is_placed)
    order = jnp.lexsort((amounts, moments))
    is_own = jnp.tile(rules.layout.disk[plan.option // rules.ways], 2)[order][None] == disk[:, None]
    amounts = jnp.where(is_own & (moments[order] < jnp.inf)[None], amounts[order][None], 0)
    return moments[order], amounts, amounts.cumsum(axis=1, dtype=jnp.int32)


def _room_on_disks(graph: Graph, plan: _Pass, task: Array, options: Array) -> tuple[Array, Array]:
    """For each option: from when on the task's output has room for good, and the share that never has."""
    layout, zeros = _rules(graph).layout, jnp.zeros(len(options), graph.times.dtype)
    if not len(layout.disk_size):
        return zeros, zeros
    disk, keeps = layout.disk[options // _rules(graph).ways], layout.keeps[task]
    (moments, amounts, held), size = _on_disks(graph, plan, disk), layout.disk_size[disk]
    binds, lacking = (size > 0) & (keeps > 0), jnp.maximum(held[:, -1] + keeps - size, 0)
    was_full = (held - amounts > (size + lacking - keeps)[:, None]) & (amounts < 0) & binds[:, None]
    share = jnp.where(binds, lacking, 0).astype(zeros.dtype) / jnp.maximum(keeps, 1).astype(zeros.dtype)
    return jnp.where(was_full, moments[None], 0).max(axis=1), share


def _drawn(graph: Graph, task: Array, option: Array) -> tuple[Array, Array]:
    """The `[r]` holders from which a task takes its resources, and how much."""
    layout, (processor, way) = _rules(graph).layout, jnp.divmod(option, _rules(graph).ways)
    holder = layout.holder[processor]
    return holder, jnp.where(
        graph.times[task, option] > 0, jnp.minimum(layout.need[task, way], layout.capacity[holder]), 0
    )


def _arrivals(graph: Graph, plan: _Pass, receiver: Array) -> Array:
    """`[e]`, when each edge's data would be at this option, or at these."""
    rules, parent = _rules(graph), _rules(graph).edges[:, 0]
    return plan.points[parent, 1] + table_delay(graph.links[0, plan.option[parent], receiver], rules.data)


def _earliest_slot(
    graph: Graph, plan: _Pass, task: Array, pushed: Array, option: Array
) -> tuple[Array, Array]:
    """The task waits for its release, its inputs, its lags and its setups, and then for all that it holds."""
    rules, stretches, (holder, need) = _rules(graph), plan.stretches, _drawn(graph, task, option)
    soonest = pushed.at[0].max(_arrivals(graph, plan, option).max(where=rules.edges[:, 1] == task, initial=0))
    if (lags := rules.lags) is not None:
        own = lags.target[None] == 2 * task + jnp.arange(2, dtype=jnp.int32)[:, None]
        wanted = (plan.points.ravel()[lags.source] + lags.length)[None]
        soonest = jnp.maximum(soonest, jnp.where(own, wanted, 0).max(axis=1, initial=0))
    is_fixed = rules.fixed[task] < jnp.inf
    ready, soonest_end = jnp.where(is_fixed, jnp.stack([rules.fixed[task], 0]), soonest)
    ready = jnp.maximum(ready, graph.margin[0, task, option])
    ready = jnp.maximum(ready, plan.free_from[holder].max(where=need > 0, initial=0))
    room: Array | float = jnp.inf
    if stretches.before is not None and stretches.after is not None:
        before, after, machine = stretches.before[holder], stretches.after[holder], holder[:, None]
        has_setups = ((need > 0) & (rules.layout.owner[holder] >= 0))[:, None]
        free = jnp.where(before < 0, rules.opens[machine], plan.points[before, 1]) + rules.setup(
            machine, before, task
        )
        ready = jnp.maximum(ready, jnp.where(has_setups, free, 0).max(axis=0))
        room = jnp.where(
            has_setups & (after >= 0), plan.points[after, 0] - rules.setup(machine, task, after), jnp.inf
        ).min(axis=0)
    pauses = None if rules.pauses is None else rules.pauses[task]
    return stretches.first_fit(holder, need, ready, soonest_end, graph.times[task, option], pauses, room)


def _shortfall(wanted: Array, actual: Array, other: Array | float = 0.0) -> Array:
    """By how much a time is too soon, beyond its rounding and that of the `other` time that it follows."""
    return jnp.where(
        wanted - actual > 2 * jnp.finfo(actual.dtype).eps * jnp.maximum(actual, other), wanted - actual, 0
    )


def _settled(rules: RuleTables, points: Array) -> Array:
    """The `[n, 2]` points, put off until the lags hold, as if nothing else could be in the way."""
    lags = rules.lags
    assert lags is not None

    def relax(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        count, flat, _ = state
        wanted = flat[lags.source] + lags.length
        missing = jnp.where(
            rules.fixed[lags.target // 2] < jnp.inf,
            0,
            _shortfall(wanted, flat[lags.target], flat[lags.source]),
        )
        old, new = (
            one.reshape(-1, 2) for one in (flat, flat.at[lags.target].max(jnp.where(missing > 0, wanted, 0)))
        )
        moved = jnp.maximum(
            new, jnp.where((new > old).any(axis=1, keepdims=True), new[:, ::-1] + (old - old[:, ::-1]), 0)
        )
        moved = moved if rules.pauses is None else jnp.where(rules.pauses[:, None], new, moved)
        return count + 1, moved.ravel(), missing.any()

    state = jnp.int32(0), points.ravel(), jnp.bool_(True)
    return lax.while_loop(lambda s: s[2] & (s[0] < len(points)), relax, state)[1].reshape(-1, 2)


def _judged(graph: Graph, plan: _Pass, order: Array, rank: Array | None) -> Decoded:
    """Adds up what the plan breaks. With the `[n]` rank of each task's job, that includes their order."""
    rules, (start, finish), typical = _rules(graph), plan.points.T, graph.times.min(axis=1).mean()
    child = rules.edges[:, 1]
    breach = _shortfall(_arrivals(graph, plan, plan.option[child]), start[child]).sum(where=child >= 0)
    breach += _shortfall(start, jnp.minimum(rules.latest, start)).sum()
    use = rules.layout.use.max(axis=1).astype(typical.dtype).mean(axis=0)
    breach += (
        jnp.maximum(typical, 1e-9) * jnp.maximum(-plan.spare, 0).astype(use.dtype) / jnp.maximum(use, 1)
    ).sum()
    if (lags := rules.lags) is not None:
        earlier, later = plan.points.ravel()[lags.source], plan.points.ravel()[lags.target]
        breach += _shortfall(earlier + lags.length, later, earlier).sum()
    if len(size := rules.layout.disk_size):
        _, amounts, held = _on_disks(graph, plan, jnp.arange(len(size), dtype=jnp.int32))
        over = jnp.where((amounts > 0) & (size > 0)[:, None], jnp.maximum(held - size[:, None], 0), 0)
        breach += (
            jnp.maximum(typical, 1e-9)
            * over.astype(use.dtype).sum()
            / rules.layout.keeps.max(initial=1).astype(use.dtype)
        )
    if rules.in_order is not None and rank is not None:
        holder, need = jax.vmap(functools.partial(_drawn, graph))(jnp.arange(len(start)), plan.option)
        holds = (
            jnp.zeros((len(start), len(rules.opens)))
            .at[jnp.arange(len(start))[:, None], holder]
            .add(need.astype(float))
        )
        holds = jnp.where(rules.in_order[None], holds, 0)
        swapped = (holds @ holds.T > 0) & (start[:, None] < start[None]) & (rank[:, None] > rank[None])
        breach += typical * swapped.any(axis=0).sum().astype(typical.dtype)
    return Decoded(plan.option, start, finish, order, breach)
