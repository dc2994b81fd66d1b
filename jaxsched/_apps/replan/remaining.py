"""The tasks that a running plan has left, as a problem of their own."""

import dataclasses

import numpy as np

from jaxsched._apps.replan.progress import Past
from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import listed
from jaxsched._model.by_site import possible_times
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.part import part_of
from jaxsched._model.problem import Problem, labels_of, with_ports
from jaxsched._model.resources import resources_of
from jaxsched._model.schedule import Schedule
from jaxsched._model.sites import Running, sites_of
from jaxsched._timing.links import delay, edge_delays
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay
from jaxsched._timing.sharing.simulation import Begun, simulated
from jaxsched._timing.step import FREE


class Remainder:
    """The past is folded into release and available times, and into the resources that running tasks hold.

    Attributes:
        tasks: the whole problem's index of each task that is left.
        problem: those tasks or, if none is left, a spare one of time 0.
        first_plan: the old plan for `problem`, mended if it must be. It may still be infeasible.
        unchanged: whether the old plan needed no mending.
    """

    def __init__(self, whole: Problem, past: Past) -> None:
        self._whole, self._past, self.tasks = whole, past, np.flatnonzero(~past.stays)
        earliest = _earliest_starts(whole, past)[self.tasks]
        times = np.where(np.isinf(earliest), np.inf, possible_times(whole)[self.tasks])
        if whole._sites:
            left = np.bincount(whole.machine, ~past.lost)[whole.machine]
            times[(whole.cores[self.tasks, None] > left) & (times > 0)] = np.inf
        _refuse_homeless(whole, past, self.tasks[np.isinf(times).all(axis=1)])

        available = earliest.min(axis=0, where=np.isfinite(times), initial=np.inf)
        spare = int(not len(self.tasks))
        spare_times = np.where(_site_of(whole) == _site_of(whole)[available.argmin()], 0, np.inf)
        spare_times[past.lost & (np.arange(len(available)) != available.argmin())] = np.inf
        # A release that says no more than `available` would keep independent tasks from their own search.
        release = np.where(np.isfinite(times) & (earliest > available), earliest, 0)
        self.problem = part_of(
            whole,
            self.tasks,
            spare,
            times=np.vstack([times, np.tile(spare_times, (spare, 1))]),
            release=np.pad(release, ((0, spare), (0, 0))),
            available=np.where(np.isinf(available), past.now, available),
        )
        if whole._sites:
            self.problem = with_ports(_with_running(self.problem, whole, past))

        old = past.processor[self.tasks]
        processor = np.append(old, np.full(spare, available.argmin()))
        order = np.searchsorted(self.tasks, past.order[~past.stays[past.order]])
        order = np.append(np.arange(spare) + len(order), order)
        self.first_plan = replay(self.problem, Plan(np.maximum(processor, 0), order))
        self.unchanged = bool((old >= 0).all() and np.isfinite(self.first_plan.makespan))
        if not self.unchanged:
            self.first_plan = _mended(self.problem, Plan(processor, order))

    def joined(self, plan: Schedule) -> Schedule:
        """The whole schedule: the past, and then this plan for `problem`."""
        past, count = self._past, len(self.tasks)
        processor, start, finish = past.processor.astype(np.int32), past.start.copy(), past.finish.copy()
        for column, part in (processor, plan.processor), (start, plan.start), (finish, plan.finish):
            column[self.tasks] = part[:count]
        order = np.append(past.order[past.stays[past.order]], self.tasks[plan.order[plan.order < count]])
        whole = Schedule(processor, start, finish, order.astype(np.int32), finish.max())
        if not self._whole._ports or np.isinf(whole.makespan):
            return whole
        # The rest knows nothing of the transfers of the past, which may still be under way.
        time = self._whole.times[np.arange(len(start)), processor]
        return simulated(
            self._whole, Plan.of(whole), time, start, Begun(past.stays, whole, past.now)
        ).schedule


def _site_of(problem: Problem) -> np.ndarray:
    return problem._sites.site if problem._sites else np.arange(len(problem.machine))


def _with_running(rest: Problem, whole: Problem, past: Past) -> Problem:
    running = past.stays & (past.finish > past.now)
    need = np.column_stack([one.need[running] for one in resources_of(whole)])
    held = Running(past.processor[running], past.finish[running], need)
    return dataclasses.replace(
        rest, _sites=sites_of(dataclasses.replace(rest, _sites=None), labels_of(rest), held)
    )


def _earliest_starts(whole: Problem, past: Past) -> np.ndarray:
    """`[n, m]`, given the tasks that stay; `inf` on a lost processor, or one that an input cannot reach."""
    free = np.where(past.lost, np.inf, np.maximum(whole.available, past.now))
    earliest = np.maximum(whole.release.reshape(len(whole.times), -1), free)
    running = past.stays & (past.finish > past.now) & (not whole._sites)
    np.maximum.at(free, past.processor[running], past.finish[running])
    earliest = np.where(whole.times > 0, np.maximum(earliest, free), earliest)

    parent, child = whole.edges.T
    crossing = np.flatnonzero(past.stays[parent] & ~past.stays[child])
    sender, everywhere = parent[crossing, None], np.arange(len(free))[None]
    delays = delay(whole, past.processor[sender], everywhere, whole.data[crossing, None])
    np.maximum.at(earliest, child[crossing], past.finish[sender] + delays)
    # The cores of a site must stay alike, so an input has arrived once it has reached them all.
    for site in np.flatnonzero(whole._sites.width > 1) if whole._sites else ():
        cores = (_site_of(whole) == site) & ~past.lost
        earliest[:, cores] = earliest[:, cores].max(axis=1, keepdims=True, initial=0)
    return earliest


def _refuse_homeless(whole: Problem, past: Past, homeless: np.ndarray) -> None:
    for task in homeless[:1]:
        left = (np.isfinite(possible_times(whole)[task]) & ~past.lost).sum() >= max(whole.cores[task], 1)
        cause = "has no link from its inputs to any processor" if left else "has lost every processor"
        raise NoScheduleError(
            "no feasible schedule was found, and one is impossible: "
            f"{labels_of(whole).task(task)} {cause} that can run it",
            impossible=True,
        )


def _mended(problem: Problem, plan: Plan) -> Schedule:
    """The plan, in which a task without a usable processor goes where, in its turn, it ends first."""
    # An edge that has lost its link frees its child.
    broken = problem.edges[np.isinf(edge_delays(problem, np.maximum(plan.processor, 0))), 1]
    pins = np.where(np.isin(np.arange(len(plan.order)), broken), FREE, plan.processor)
    return listed(Tables(problem), Plan(pins, plan.order))
