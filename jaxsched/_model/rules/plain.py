"""Problems without rules that stand in for one with them, in NumPy and without padding."""

import dataclasses
from typing import Any

import numpy as np

from jaxsched._model.fields import OPTIONAL, RECORDS, machine_names_in
from jaxsched._model.problem import Problem, laid_out
from jaxsched._model.resources import has_resources
from jaxsched._model.rules.modes import by_mode, in_modes
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import build_topology

_GOAL_FIELDS = "job", "job_weight", "job_release", "job_due"


def times_by_mode(problem: Problem) -> np.ndarray:
    """`[n, v, m]`, with `inf` where a task cannot run. One that has begun can run only as it does."""
    assert problem._rules
    times = np.where(problem._rules.fits, by_mode(problem)["times"], np.inf)
    if begun := problem._begun:
        tasks = np.flatnonzero(begun.stay)
        times[tasks] = np.inf
        # A site's first processor stands for the others, so each of them gets the time.
        leader, took = problem._rules.leader, begun.finish[tasks] - begun.start[tasks]
        is_there = leader == leader[begun.processor[tasks], None]
        times[tasks, begun.mode[tasks]] = np.where(is_there, took[:, None], np.inf)
    return times


def as_scheduled(problem: Problem, schedule: Schedule) -> Problem:
    """What each task holds under this schedule, and for how long. A machine that is also held is a pool."""
    if not problem._rules:
        return problem
    chosen, time = in_modes(problem, schedule.mode), schedule.finish - schedule.start
    is_own = problem.machine[schedule.processor, None] == np.arange(len(problem.rent))
    return _plain(
        chosen,
        np.zeros_like(is_own) if chosen.holds is None else chosen.holds > 0,
        is_own & (chosen.cores > 0)[:, None],
        times=np.where(
            (problem.times < np.inf).any(axis=0) | is_own.any(axis=0)[problem.machine], time[:, None], np.inf
        ),
        release=np.zeros(len(time)),
        available=0 * problem.available,
    )


def relaxed(problem: Problem) -> Problem:
    """The problem in which each task has the least time and needs of its modes. No plan is worse there."""
    if not (rules := problem._rules):
        return problem
    tables, times = by_mode(problem), times_by_mode(problem)
    exists, release = (times < np.inf).any(axis=2), np.maximum(problem.release.T, rules.head).T
    if begun := problem._begun:
        # What has begun may break any rule, so it only holds up what follows it.
        times = np.where(begun.stay[:, None, None], np.where(times < np.inf, 0, np.inf), times)
        release = np.where(begun.stay, begun.finish, release.T).T
        # A core that is lost must stay unusable, so its finished tasks go to the machine's other cores.
        others = (problem.machine == problem.machine[begun.processor, None]) & ~begun.lost
        moved = begun.stay & begun.lost[begun.processor] & others.any(axis=1)
        times[moved] = np.where(others[moved, None], 0, np.inf)

    def least(table: np.ndarray) -> np.ndarray:
        return np.where(exists.T, table.T, np.inf).min(axis=-2).T

    fastest, cores = times.min(axis=1), least(tables["cores"])
    on = (fastest < np.inf) @ (problem.machine[:, None] == np.arange(len(problem.rent)))
    changes: dict[str, Any] = {
        "needs": {name: least(need) for name, need in tables["needs"].items()},
        "cores": cores,
    }
    if (lags := problem.lags) and not len(problem.edges):
        # Without data and with free links, an edge says no more than such a lag.
        follows = (lags.from_finish > lags.to_finish) & (lags.least >= 0)
        follows &= np.argsort(rules.order)[lags.before] < np.argsort(rules.order)[lags.after]
        follows &= ~begun.stay[lags.after] if begun else True
        edges = np.column_stack([lags.before[follows], lags.after[follows]])
        changes |= {
            "edges": edges,
            "data": np.zeros(len(edges)),
            "_topology": build_topology(edges, len(fastest), fastest.shape[1], None),
        }
        changes |= {"latency": 0 * problem.latency, "bandwidth": np.ones_like(problem.bandwidth)}
    return _plain(
        dataclasses.replace(problem, **changes),
        least(tables["holds"]) > 0,
        on & (on.sum(axis=1) == 1)[:, None] & (cores > 0)[:, None],
        times=fastest,
        release=release,
    )


def _plain(problem: Problem, holds: np.ndarray, is_own: np.ndarray, **changes: Any) -> Problem:
    """`[n, k]` say which further machines each task `holds`, and which one its processor is part of."""
    names = machine_names_in(problem) or [f"machine {at}" for at in range(len(problem.rent))]
    held = {names[int(at)]: (holds | is_own)[:, at] * 1.0 for at in np.flatnonzero(holds.any(axis=0))}
    changes |= {name: None for name in (*OPTIONAL, *RECORDS, "_begun") if name not in _GOAL_FIELDS}
    needs = {name: need for name, need in problem.needs.items() if name not in problem.stocks}
    if held or has_resources(problem):
        changes |= {
            "needs": needs | held,
            "pools": problem.pools | dict.fromkeys(held, np.array(1.0)),
            "stocks": {},
        }
    return laid_out(dataclasses.replace(problem, **changes))
