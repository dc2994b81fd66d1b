"""The tasks that a running plan has left, as a problem of their own."""

import numpy as np

from jaxsched._apps.replan.past import Past
from jaxsched._model.errors import NoScheduleError
from jaxsched._model.padding import bucket
from jaxsched._model.part import part_of
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.schedule import Schedule
from jaxsched._timing.links import delay
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay


class Remainder:
    """The past is folded into release and available times.

    Attributes:
        tasks: the whole problem's index of each task that is left.
        problem: those tasks, then spare ones of time 0. These keep it in the whole problem's size bucket,
            so that a run compiles once however far it has come.
        first_plan: the old plan for `problem`, mended if it must be. It may still be infeasible.
        unchanged: whether the old plan needed no mending.
    """

    def __init__(self, whole: Problem, past: Past) -> None:
        self._past, self.tasks = past, np.flatnonzero(~past.stays)
        earliest = _earliest_starts(whole, past)[self.tasks]
        times = np.where(np.isinf(earliest), np.inf, whole.times[self.tasks])
        _refuse_homeless(whole, past, self.tasks[np.isinf(times).all(axis=1)])

        available = earliest.min(axis=0, where=np.isfinite(times), initial=np.inf)
        spare = max(_fewest_in_bucket(len(whole.times)) - len(self.tasks), 0)
        spare_times = np.where(np.arange(len(available)) == available.argmin(), 0, np.inf)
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

        old = past.processor[self.tasks]
        processor = np.append(old, np.full(spare, available.argmin()))
        order = np.searchsorted(self.tasks, past.order[~past.stays[past.order]])
        order = np.append(np.arange(spare) + len(order), order)
        self.first_plan = replay(self.problem, Plan(np.maximum(processor, 0), order))
        self.unchanged = bool((old >= 0).all() and np.isfinite(self.first_plan.makespan))
        if not self.unchanged:
            self.first_plan = replay(self.problem, Plan(_mended(self.problem, processor, order), order))

    def joined(self, plan: Schedule) -> Schedule:
        """The whole schedule: the past, and then this plan for `problem`."""
        past, count = self._past, len(self.tasks)
        processor, start, finish = past.processor.astype(np.int32), past.start.copy(), past.finish.copy()
        for whole, part in (processor, plan.processor), (start, plan.start), (finish, plan.finish):
            whole[self.tasks] = part[:count]
        order = np.append(past.order[past.stays[past.order]], self.tasks[plan.order[plan.order < count]])
        return Schedule(processor, start, finish, order.astype(np.int32), finish.max())


def _fewest_in_bucket(tasks: int) -> int:
    """The fewest tasks that `solve` pads to the same size as this many."""
    size = bucket(tasks, 32)
    return next(fewer for fewer in range(1, tasks + 1) if bucket(fewer, 32) == size)


def _earliest_starts(whole: Problem, past: Past) -> np.ndarray:
    """`[n, m]`, given the tasks that stay; `inf` on a lost processor, or one that an input cannot reach."""
    free = np.where(past.lost, np.inf, np.maximum(whole.available, past.now))
    earliest = np.maximum(whole.release.reshape(len(whole.times), -1), free)
    running = past.stays & (past.finish > past.now)
    np.maximum.at(free, past.processor[running], past.finish[running])
    earliest = np.where(whole.times > 0, np.maximum(earliest, free), earliest)

    parent, child = whole.edges.T
    crossing = np.flatnonzero(past.stays[parent] & ~past.stays[child])
    np.maximum.at(earliest, child[crossing], _arrivals(whole, crossing, past.processor, past.finish))
    return earliest


def _arrivals(problem: Problem, edges: np.ndarray, processor: np.ndarray, finish: np.ndarray) -> np.ndarray:
    """`[len(edges), m]`, when each edge's data can be on each processor."""
    parent, everywhere = problem.edges[edges, :1], np.arange(len(problem.available))[None]
    return finish[parent] + delay(problem, processor[parent], everywhere, problem.data[edges, None])


def _refuse_homeless(whole: Problem, past: Past, homeless: np.ndarray) -> None:
    for task in homeless[:1]:
        left = (np.isfinite(whole.times[task]) & ~past.lost).any()
        cause = "has no link from its inputs to any processor" if left else "has lost every processor"
        raise NoScheduleError(
            "no feasible schedule was found, and one is impossible: "
            f"{labels_of(whole).task(task)} {cause} that can run it",
            impossible=True,
        )


def _mended(problem: Problem, processor: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`[n]` processors. A task without one that it can use goes where, in its turn, it ends first."""
    processor, finish, free = processor.copy(), np.zeros(len(order)), problem.available.copy()
    inward, offsets = problem._topology.edge_index[0], problem._topology.offsets[0]
    for task in order.tolist():
        arrival = _arrivals(problem, inward[offsets[task] : offsets[task + 1]], processor, finish)
        ends = np.vstack([arrival, problem.release[task], free]).max(axis=0) + problem.times[task]
        if processor[task] < 0 or np.isinf(ends[processor[task]]):
            processor[task] = np.lexsort((problem.times[task], ends))[0]
        finish[task] = ends[processor[task]]
        if problem.times[task, processor[task]]:
            free[processor[task]] = finish[task]
    return processor
