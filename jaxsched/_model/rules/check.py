"""The checker's account of the rules, from the problem's own fields. Each function judges one of them."""

import graphlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.resources import CORES, TOLERANCE

if TYPE_CHECKING:
    from jaxsched._model.check import Judged

_POINTS = "start", "finish"
# A task that pauses adds up its time from several parts.
_PAUSE_ROUNDINGS = 8


def broken_rules(plan: "Judged") -> Iterator[str]:
    """A sentence for each fault."""
    problem = plan.problem
    for rule, applies in (
        (_lags, problem.lags),
        (_windows, problem.deadline is not None or problem._rules),
        (_held_machines, problem.holds),
        (_setups, problem.setups),
        (_closures, problem.closed),
        (_stocks, problem.stocks or None),
        (_same_order, problem.same_order),
        (_storage, None if problem.keeps is None else problem.storage),
    ):
        yield from () if applies is None else rule(plan)


def _lags(plan: "Judged") -> Iterator[str]:
    lags, name, points = plan.problem.lags, plan.labels.task, np.stack([plan.start, plan.finish])
    assert lags
    first, second = points[lags.from_finish, lags.before], points[lags.to_finish, lags.after]
    slack, judged = plan.slack * np.maximum(first, second), plan.ahead[lags.before] | plan.ahead[lags.after]
    for word, bound, over in (
        ("least", lags.least, first + lags.least - second),
        ("most", lags.most, second - first - lags.most),
    ):
        for at in np.flatnonzero((over > slack) & judged):
            yield (
                f"the {_POINTS[lags.to_finish[at]]} of {name(lags.after[at])} is "
                f"{second[at] - first[at]:.10g} after the {_POINTS[lags.from_finish[at]]} of "
                f"{name(lags.before[at])}, but must be at {word} "
                f"{bound[at]:.10g} after it"
            )


def _windows(plan: "Judged") -> Iterator[str]:
    problem, name = plan.problem, plan.labels.task
    for limit, time, verb, noun in (
        (problem.deadline, plan.finish, "ends", "deadline"),
        (problem.latest_start, plan.start, "starts", "latest start"),
        (problem.fixed_start, plan.start, "starts", "fixed start"),
    ):
        for task in () if limit is None else plan.before(limit, time, plan.ahead & (limit < np.inf)):
            yield f"{name(task)} {verb} at {time[task]:.10g}, after its {noun} at {limit[task]:.10g}"
    if (fixed := problem.fixed_start) is not None:
        for task in plan.before(plan.start, fixed, plan.ahead & (fixed < np.inf)):
            begins = plan.start[task]
            yield f"{name(task)} starts at {begins:.10g}, before its fixed start at {fixed[task]:.10g}"


def _sequences(plan: "Judged", machines: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each processor of these `[k]` machines, with the tasks that hold it, by their starts."""
    problem, by_start = plan.problem, np.lexsort((plan.finish, plan.start))
    takes_time = np.where(plan.ahead, plan.duration > 0, plan.finish > plan.start)
    for processor in np.flatnonzero(machines[problem.machine]):
        holds = (plan.processor == processor) & (problem.cores > 0)
        holds |= False if problem.holds is None else problem.holds[:, problem.machine[processor]] > 0
        yield int(processor), by_start[(holds & takes_time)[by_start]]


def _held_machines(plan: "Judged") -> Iterator[str]:
    problem, name = plan.problem, plan.labels.task
    for processor, tasks in _sequences(plan, problem.holds.any(axis=0)):
        where, available = plan.labels.processor(processor), problem.available[processor]
        for at in plan.before(plan.start[tasks[1:]], plan.finish[tasks[:-1]], plan.ahead[tasks[1:]]):
            yield f"{name(tasks[at])} and {name(tasks[at + 1])} both hold {where}"
        for task in tasks[plan.before(plan.start[tasks], np.full(len(tasks), available), plan.ahead[tasks])]:
            yield f"{name(task)} starts at {plan.start[task]:.10g}, before {where} is available"
        for task in tasks[
            (plan.processor[tasks] == processor)
            & (problem.cores * problem.holds[:, problem.machine[processor]] > 0)[tasks]
        ]:
            yield f"{name(task)} runs on {where}, which it must hold beside its own"


def _setups(plan: "Judged") -> Iterator[str]:
    problem, name = plan.problem, plan.labels.task
    for processor, tasks in _sequences(plan, np.ones(len(problem.rent), bool)):
        family, machine = problem.family[tasks], problem.machine[processor]
        setup = np.append(
            problem.first_setup[machine, family[:1]], problem.setups[machine, family[:-1], family[1:]]
        )
        setup = np.where((family >= 0) & (np.append(0, family[:-1]) >= 0), setup, 0)
        free = np.append(problem.available[processor], plan.finish[tasks[:-1]])[: len(tasks)]
        for at in plan.before(plan.start[tasks], free + setup, plan.ahead[tasks] & (setup > 0)):
            yield (
                f"{name(tasks[at])} starts at {plan.start[tasks[at]]:.10g}, but "
                f"{plan.labels.processor(processor)} "
                f"needs a setup of {setup[at]:.10g} {f'after {name(tasks[at - 1])}' if at else 'first'}, "
                f"until {free[at] + setup[at]:.10g}"
            )


def absences(plan: "Judged", resource: str, machine: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The beginnings, ends and amounts of the stretches in which a pool or a machine lacks anything."""
    closed, changes = plan.problem.closed, [np.zeros((2, 0))]
    assert closed
    for at in np.flatnonzero((closed.amount.get(resource, 0) > 0) & (closed.machine == machine)):
        later = (
            np.arange(0, max(plan.finish.max(), 1e-300), closed.every[at])
            if closed.every[at] < np.inf
            else np.zeros(1)
        )
        amount = np.full(
            len(later), min(closed.amount[resource][at], plan.capacity_of(resource, machine), 1e30)
        )
        changes += [
            np.stack([closed.begins[at] + later, amount]),
            np.stack([closed.ends[at] + later, -amount]),
        ]
    times, steps = np.concatenate(changes, axis=1)
    moments, index = np.unique(times, return_inverse=True)
    gone = np.bincount(index, steps).cumsum()[:-1]
    counts = np.bincount(index, np.sign(steps)).cumsum()[:-1] > 0
    return moments[:-1][counts], moments[1:][counts], gone[counts]


def shut_spans(plan: "Judged", resource: str, machine: int) -> np.ndarray:
    """`[count, 2]`, the stretches in which all of a pool or a machine is away."""
    begins, ends, gone = absences(plan, resource, machine)
    return np.column_stack([begins, ends])[
        gone >= min(plan.capacity_of(resource, machine), 1e30) * (1 - TOLERANCE)
    ]


def _closures(plan: "Judged") -> Iterator[str]:
    problem, name, closed = plan.problem, plan.labels.task, plan.problem.closed
    assert closed
    own = problem.machine[plan.processor]
    shut = {
        plan.labels.machine(machine): (
            shut_spans(plan, CORES, machine),
            (own == machine) | (problem.holds is not None and problem.holds[:, machine] > 0),
        )
        for machine in np.unique(closed.machine[closed.machine >= 0])
    }
    shut |= {
        f"the pool {pool!r}": (shut_spans(plan, pool, -1), problem.needs[pool] > 0)
        for pool in closed.amount
        if pool in problem.pools and pool in problem.needs
    }
    for task in np.flatnonzero(plan.ahead & (plan.duration > 0)):
        start, finish, slack, met = plan.start[task], plan.finish[task], plan.slack * plan.finish[task], []
        for what, (spans, users) in shut.items():
            inside = (
                spans[
                    spans[:, 1].searchsorted(start + slack, "right") : spans[:, 0].searchsorted(
                        finish - slack
                    )
                ]
                if users[task]
                else ()
            )
            met += [(begins, ends, what) for begins, ends in inside]
        if met and (not plan.pauses[task] or min(met)[0] <= start):
            begins, ends, what = min(met)
            closure = f"{what} is closed from {begins:.10g} to {ends:.10g}"
            yield f"{name(task)} runs from {start:.10g} to {finish:.10g}, but {closure}"
        elif plan.pauses[task]:
            worked, reached = finish - start, start
            for begins, ends, _ in sorted(met):
                worked -= max(min(ends, finish) - max(begins, reached), 0)
                reached = max(reached, ends)
            if abs(worked - plan.duration[task]) > (_PAUSE_ROUNDINGS + len(met)) * slack:
                time = plan.duration[task]
                yield f"{name(task)} is given {worked:.10g} outside closures, but takes {time:.10g}"
            elif met and reached >= finish and worked >= plan.duration[task]:
                yield f"{name(task)} ends at {finish:.10g}, but is done before {max(met)[2]} closes"


def _stocks(plan: "Judged") -> Iterator[str]:
    for name, stock in plan.problem.stocks.items():
        if (used := np.sum(plan.problem.needs.get(name, 0))) > stock * (1 + 4 * TOLERANCE):
            yield f"the tasks use {used:,.15g} {name}, but the stock is {stock:,.15g}"


def _storage(plan: "Judged") -> Iterator[str]:
    problem, gone = plan.problem, plan.finish.copy()
    np.maximum.at(gone, plan.source, plan.finish[plan.target])
    gone, is_shared = gone * (1 - plan.slack), np.ndim(problem.storage) == 0
    disk = problem.machine[plan.processor] * (not is_shared)
    for own, limit in enumerate(np.ravel(problem.storage)):
        tasks = np.flatnonzero((disk == own) & (problem.keeps > 0) & (gone > plan.start))
        start, size = plan.start[tasks], problem.keeps[tasks].astype(np.longdouble)
        come, go = (
            np.append(0, size[times.argsort()].cumsum())[np.sort(times).searchsorted(start, "right")]
            for times in (start, gone[tasks])
        )
        for at in np.flatnonzero((come - go > limit * (1 + 4 * TOLERANCE)) & plan.ahead[tasks]):
            where = "the storage" if is_shared else f"the storage of {plan.labels.machine(own)}"
            yield (
                f"when {plan.labels.task(tasks[at])} starts at {start[at]:.10g}, "
                f"{float(come[at] - go[at]):,.15g} "
                f"is held, but {where} is {limit:,.15g}"
            )


def _same_order(plan: "Judged") -> Iterator[str]:
    problem, before = plan.problem, graphlib.TopologicalSorter[int]()
    for _, tasks in _sequences(plan, problem.same_order > 0):
        jobs = problem.job[tasks]
        for first, second in itertools.pairwise(jobs[jobs >= 0].tolist()):
            before.add(second, *{first} - {second})
    try:
        before.prepare()
    except graphlib.CycleError as cycle:
        names = [repr(problem.job_names[job]) if problem.job_names else str(job) for job in cycle.args[1][1:]]
        yield f"the machines do not take the jobs {', '.join(names[:8])} in one order"
