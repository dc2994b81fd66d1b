"""What a plan's makespan hangs on, as rows for a table or for JSON."""

import collections
from typing import Any

import numpy as np

from jaxsched._apps.simulate.shares import port_shares, sampled_runs
from jaxsched._gradients.samples import Samples, sampled_replays
from jaxsched._model.display import machine_names_of, names_by_machine, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.reasons import Reasons
from jaxsched._timing.causes import RESOURCE, slack_by_rules
from jaxsched._timing.replay import slack
from jaxsched._timing.waits import last_task

Row = dict[str, Any]
# Slack under this share of the makespan is rounding.
_ROUNDING = 1e-12


def explanation(problem: Problem, plan: Schedule, variation: float, count: int, seed: int) -> Row:
    """The critical path, each task's slack, and the shares of the makespan in `count` sampled replays.

    A share is the derivative of the logarithm of the mean makespan by that of a duration. The plan must
    be feasible and without needless waiting, as a replay is.
    """
    samples = (sampled_runs if problem._ports or problem._rules else sampled_replays)(
        problem, plan, variation, count, seed
    )
    mean = float(samples.makespans.mean())
    median, high = np.percentile(samples.makespans, [50, 95]).tolist()
    tasks = _tasks(problem, plan, samples, mean or 1.0)
    machines = np.array(machine_names_of(problem), object)[plan.processor]
    ends = [tuple(pair) for pair in machines[problem.edges].tolist()]
    return {
        "makespan": float(plan.makespan),
        "replays": {
            "samples": len(samples.makespans),
            "variation": variation,
            "mean": mean,
            "median": median,
            "p95": high,
        },
        "critical_path": _path(problem, plan),
        "tasks": tasks,
        "machines": [
            {"name": name, "share": time / mean} for name, time in _totals(machines, samples.task_time)
        ],
        "links": [
            {"from": sender, "to": receiver, "share": time / mean}
            for (sender, receiver), time in _totals(ends, samples.edge_time)
        ],
    } | ({"ports": _ports(problem, plan)} if problem._ports else {})


def _ports(problem: Problem, plan: Schedule) -> list[Row]:
    names = names_by_machine(problem)
    return [{"name": name, "share": share} for name, share in _totals(names, port_shares(problem, plan))]


def _tasks(problem: Problem, plan: Schedule, samples: Samples, mean: float) -> list[Row]:
    machines, spare = machine_names_of(problem), (slack_by_rules if problem._rules else slack)(problem, plan)
    columns = {
        "name": task_names_of(problem),
        "processor": plan.processor.tolist(),
        "machine": [machines[processor] for processor in plan.processor],
        "start": plan.start.tolist(),
        "finish": plan.finish.tolist(),
        "slack": np.where(spare > _ROUNDING * plan.makespan, spare, 0).tolist(),
        "critical": samples.critical.tolist(),
        "share": (samples.task_time / mean).tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _path(problem: Problem, plan: Schedule) -> list[Row]:
    """Each task with what it waits for: a resource's name, or one of the words of `causes.py`."""
    names, path = task_names_of(problem), Reasons(problem, plan).chain(last_task(plan))
    return [
        {"name": names[one.task], "waits_for": one.of if one.kind == RESOURCE else one.kind} for one in path
    ]


def _totals(keys: Any, times: np.ndarray) -> list[tuple[Any, float]]:
    """The keys that have any time, each with its sum, the largest first."""
    totals: dict[Any, float] = collections.defaultdict(float)
    for index in np.flatnonzero(times):
        totals[keys[index]] += float(times[index])
    return sorted(totals.items(), key=lambda item: -item[1])
