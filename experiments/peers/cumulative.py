"""OR-Tools CP-SAT on problems with resources: an interval a task and machine, a cumulative a resource."""

import dataclasses
import itertools

import numpy as np
from ortools.sat.python import cp_model

import jaxsched as js
from experiments.peers.cp_sat import Answer
from jaxsched._model.by_site import by_site
from jaxsched._model.resources import resources_of
from jaxsched._timing.cores import with_cores
from jaxsched._timing.links import delay
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay


def solve(
    problem: js.Problem,
    seconds: float,
    workers: int = 2,
    ticks: int = 1,
    first=None,
    deadline=None,
    budget=None,
) -> Answer:
    """Searches from the `first` schedule, by default HEFT's. Each machine's cores must be alike.

    Args:
        ticks: all times and delays must be whole when multiplied by this.
        deadline: with it, the cost is what is made small. With it or a `budget`, prices must be whole.
    """
    sites, first = by_site(problem), first or js.solve(problem, method="heft").schedule
    (n, k), horizon, model = (
        sites.times.shape,
        round((deadline or first.makespan) * ticks),
        cp_model.CpModel(),
    )
    assert k == len(sites.rent), "a machine has cores that are not alike"
    earliest = np.maximum(sites.release.reshape(n, -1), sites.available) * ticks
    start, end = ([model.new_int_var(0, horizon, "") for _ in range(n)] for _ in range(2))
    on, interval, hinted = [{} for _ in range(n)], {}, problem.machine[first.processor]
    for task, machine in np.argwhere(np.isfinite(sites.times)).tolist():
        there, time = model.new_bool_var(""), round(sites.times[task, machine] * ticks)
        on[task][machine] = there
        interval[task, machine] = model.new_optional_fixed_size_interval_var(start[task], time, there, "")
        model.add(start[task] >= round(earliest[task, machine])).only_enforce_if(there)
        model.add_hint(there, bool(hinted[task] == machine))
    for task in range(n):
        model.add_exactly_one(on[task].values())
        times = (round(sites.times[task, machine] * ticks) * there for machine, there in on[task].items())
        model.add(end[task] == start[task] + sum(times))
        model.add_hint(start[task], round(first.start[task] * ticks))
        model.add_hint(end[task], round(first.finish[task] * ticks))
    for (parent, child), data in zip(sites.edges.tolist(), sites.data, strict=True):
        _add_edge(
            model,
            delay(sites, *np.ogrid[:k, :k], data) * ticks,
            end[parent],
            start[child],
            on[parent],
            on[child],
        )
    for resource in resources_of(sites):
        for holder, capacity in enumerate(resource.capacity):
            cells = [
                cell for cell in interval if resource.holder(cell[1]) == holder and resource.need[cell[0]]
            ]
            if np.isfinite(capacity) and cells:
                *need, room = _whole(resource.need[[task for task, _ in cells]], capacity)
                model.add_cumulative([interval[cell] for cell in cells], need, room)
    makespan = model.new_int_var(0, horizon, "")
    model.add_max_equality(makespan, end)
    model.add_hint(makespan, horizon)
    bill = _bill(model, sites, on, start, end, horizon) if deadline or budget else 0
    if budget:
        model.add(bill <= int(budget))
    model.minimize(bill if deadline else makespan)

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, workers
    status, found = solver.solve(model), first
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        machine = [next(at for at, there in own.items() if solver.value(there)) for own in on]
        starts, ends = (np.array([solver.value(one) for one in times]) for times in (start, end))
        order = sites._topology.order
        # Where rent counts, a task may be put off on purpose.
        timed = dataclasses.replace(sites, release=starts / ticks) if deadline or budget else sites
        found = replay(timed, Plan(np.array(machine), order[np.lexsort((ends[order], starts[order]))]))
        found = found if sites is problem else with_cores(problem, found)
    js.check(problem, found)
    return Answer(found, solver.best_objective_bound / ticks, status == cp_model.OPTIMAL, [])


def _bill(model, sites, on, start, end, horizon):
    """Busy time, and each machine's rent from its first start to its last finish, in whole periods."""
    parts = []
    for machine, (price, rent, period) in enumerate(
        zip(sites.price, sites.rent, sites.billing_period, strict=True)
    ):
        opens, periods, period = (
            model.new_int_var(0, horizon, ""),
            model.new_int_var(0, horizon, ""),
            int(period) or 1,
        )
        parts.append(int(rent) * period * periods)
        for task in (task for task, own in enumerate(on) if machine in own):
            there = on[task][machine]
            parts.append(int(price * sites.cores[task] * sites.times[task, machine]) * there)
            model.add(opens <= start[task]).only_enforce_if(there)
            model.add(opens + period * periods >= end[task]).only_enforce_if(there)
    return sum(parts)


def _add_edge(model, delays, end, start, senders, receivers):
    """Where every remote delay is the same, one constraint a machine serves, and else one a pair."""
    model.add(start >= end)
    remote = np.unique(delays[~np.eye(len(delays), dtype=bool)])
    if len(remote) == 1:
        for machine, there in senders.items():
            away = [~receivers[machine]] if machine in receivers else []
            model.add(start >= end + round(remote[0])).only_enforce_if(there, *away)
        return
    for one, other in itertools.product(senders, receivers):
        model.add(start >= end + round(delays[one, other])).only_enforce_if(senders[one], receivers[other])


def _whole(need, capacity):
    """The needs and then the capacity. Amounts that are not small and whole get room for their rounding."""
    values = np.append(need, capacity)
    if (values % 1).any() or capacity > 1e6:
        values = np.append(np.minimum(need / capacity, 2) * 1e9, 1e9 + len(need))
    return np.rint(values).astype(int).tolist()
