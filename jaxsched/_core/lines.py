"""Finds out whether a model is a flow shop, for which `search/jobs.h` moves whole jobs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsched._model.problem import Problem

NO_LINE = {
    "line_task": np.zeros(0, np.int32),
    "line_job": np.zeros(0, np.int32),
    "line_stages": 1,
    "never_waits": False,
}
# Its tables have a number for each pair of jobs and each stage.
_MOST_CELLS = 2**25
_OTHER_GOALS = "cost", "energy", "late_jobs", "max_lateness", "setup_time", "quantile"


def line_of(problem: Problem, arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The core's `Line`: chains of tasks through the same machines, with nothing else to hold them up."""
    tasks, lags = len(problem.times), problem.lags
    others = (
        problem.closed,
        problem.modes,
        problem.holds,
        problem.latest_start,
        problem.fixed_start,
        problem._begun,
        problem.storage if problem._rules else None,
    )
    is_simple = all(one is None for one in others) and not any(arrays[name] for name in _OTHER_GOALS)
    is_simple &= not any(arrays[name].size for name in ("guard", "latency", "deadline", "item_child"))
    if (
        not is_simple
        or (arrays["choice_count"] > 1).any()
        or (problem.cores != 1).any()
        or arrays["budget"] < np.inf
    ):
        return NO_LINE
    links, never_waits = problem.edges, False
    if lags:
        never_waits = bool((lags.most == 0).all())
        if not (
            (lags.from_finish > lags.to_finish) & (lags.least == 0) & (never_waits | (lags.most == np.inf))
        ).all():
            return NO_LINE
        links = np.unique(np.vstack([links, np.column_stack([lags.before, lags.after])]), axis=0)
        if never_waits and len(np.unique(lags.before)) < len(links):
            return NO_LINE
    following, jobs = np.full(tasks + 1, tasks), tasks - len(links)
    following[links[:, 0]] = links[:, 1]
    if jobs < 2 or tasks % jobs or any(len(np.unique(ends)) < len(links) for ends in links.T):
        return NO_LINE
    columns = [np.setdiff1d(np.arange(tasks), links[:, 1])]
    while len(columns) < tasks // jobs:
        columns.append(following[columns[-1]])
    task = np.column_stack(columns)
    if (task == tasks).any() or (task.shape[1] == 1 and problem.setups is None):
        return NO_LINE
    machine, time = arrays["times"].argmin(axis=1)[task], arrays["times"].min(axis=1)[task]
    if (
        (machine != machine[0]).any()
        or len({*machine[0]}) < task.shape[1]
        or (problem._rules and not time.all())
    ):
        return NO_LINE
    is_sum, release = (
        arrays["tardiness"] or arrays["flow_time"],
        problem.release.reshape(tasks, -1).max(axis=1)[task],
    )
    job = _goal_jobs(arrays, task) if is_sum else np.zeros(0, np.int32)
    # Tails know no release times, and gaps no sums.
    is_timed = (
        (release > release[:, :1]).any() or np.ptp(problem.available) or (not is_sum and np.ptp(release))
    )
    is_large = (never_waits or problem.setups is not None) and jobs**2 * task.shape[1] > _MOST_CELLS
    if job is None or is_timed or is_large or (is_sum and (never_waits or arrays["makespan"])):
        return NO_LINE
    return {"line_task": task, "line_job": job, "line_stages": task.shape[1], "never_waits": never_waits}


def _goal_jobs(arrays: Mapping[str, np.ndarray], task: np.ndarray) -> np.ndarray | None:
    """For each chain, the goal's job that ends with it. It is `None` if some job is not of that kind."""
    ends, job = arrays["job_tasks"], np.full(task.size, -1)
    job[ends] = np.arange(len(ends))
    is_plain = len(ends) == len(arrays["job_weight"]) == np.count_nonzero(job[task[:, -1]] >= 0)
    return job[task[:, -1]] if is_plain else None
