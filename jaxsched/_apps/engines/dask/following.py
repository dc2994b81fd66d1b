"""The scheduler plugin that runs a ready task by the plan if memory allows, and else leaves it to Dask.

No task waits for memory, so a run cannot stall on it. One of unknown size may wait for a free thread, and a
long one for its turn.
"""

import collections
import heapq
import statistics
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import distributed
from dask._task_spec import Task
from distributed.scheduler import TaskState

from jaxsched._apps.engines.dask.memory import Allowance, Reserve, Sizes
from jaxsched._apps.engines.dask.stealing import Shield
from jaxsched._apps.engines.dask.step import Step
from jaxsched._apps.engines.dask.turns import Turns

_STIMULUS = "jaxsched"
# Dask keeps a task in the state `no-worker` for as long as it is restricted to this.
_NOWHERE = "jaxsched-waits-to-learn-sizes"
# A long task takes this many times the mean.
_LONG = 3

# By planned worker, a heap of turns and keys.
_Lines = dict[str, list[tuple[int, Any]]]


class Follower(distributed.SchedulerPlugin):
    """For one graph, whose tasks come with the plan's priorities, and which is known by its `wanted` keys."""

    def __init__(
        self, steps: Mapping[Hashable, Step], wanted: Collection[Hashable], tolerance: float
    ) -> None:
        self._steps, self._wanted, self._tolerance = steps, set(wanted), tolerance
        # Dask's full form of the plan's priorities. It is empty before the run and after it.
        self._priorities: dict[Hashable, Any] = {}
        self._held: _Lines = collections.defaultdict(list)
        # The plan may yet get those that are still in Dask's queue.
        self._left: _Lines = collections.defaultdict(list)

    def update_graph(self, scheduler: Any, *, keys: set[Any], tasks: list[Any], **_: Any) -> None:  # type: ignore[override]
        """Dask calls this before any of the tasks starts."""
        if self._priorities or not self._wanted <= keys:
            return
        # A task that another computation has begun is not ours to move.
        own = [
            task for key in tasks if key in self._steps and (task := scheduler.tasks[key]).state == "released"
        ]
        sizes = Sizes({key: step.size for key, step in self._steps.items() if step.size is not None})
        reserve = Reserve(self._long_among(own))
        self._scheduler, self._allowance = scheduler, Allowance(own, sizes, reserve, scheduler.total_nthreads)
        self._shield = Shield(scheduler, self._steps, self._tolerance, self._look_again_soon)
        self._priorities = {task.key: task.priority for task in own}
        self._turns = Turns({key: self._steps[key] for key in self._priorities})
        ready = [task for task in own if all(parent.who_has for parent in task.dependencies)]
        self._decide(ready, is_start=True)
        self._look_again_soon()

    def transition(self, key: Hashable, start: str, finish: str, *_: Any, **__: Any) -> None:
        """Dask calls this before it sends off the tasks that have become ready."""
        if not self._priorities:
            return
        task, own = self._scheduler.tasks[key], key in self._priorities
        if finish == "memory":
            if own:
                self._allowance.settle(task)
                self._shield.ended(task)
                # If the result is lost, it is made again in Dask's order.
                self._unplan(task)
            self._decide([one for one in task.dependents if one.state == "waiting" and not one.waiting_on])
            self._look_again()
        elif own and finish == "processing":
            self._shield.sent(task)
        elif own and start in ("memory", "processing"):
            self._allowance.drop(task)
            if start == "processing":
                self._look_again_soon()

    def add_worker(self, scheduler: Any, worker: str) -> None:
        """The plan is not for these workers."""
        if self._priorities:
            self._shield.lift()

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        """Dask calls this when a worker leaves, which also upsets the plan."""
        self.add_worker(scheduler, worker)

    def hand_back(self) -> None:
        """Leaves all that has not started to Dask. If the run was cut short, another may want those tasks."""
        tasks = [self._scheduler.tasks[key] for key in self._priorities if key in self._scheduler.tasks]
        held = [task for task in tasks if self._is_held(task)]
        for task in tasks:
            if task.state != "processing":
                self._unplan(task)
        self._priorities = {}
        self._resubmit([task for task in held if task.state == "no-worker"])

    def _long_among(self, tasks: list[TaskState]) -> list[TaskState]:
        """The tasks that are far longer than the others, and would hold up the run on a slow worker."""
        slowest = {task: step.slowest for task in tasks if (step := self._steps[task.key]).pinned}
        least = max(self._tolerance, _LONG * statistics.fmean(slowest.values() or [0]))
        return [task for task, seconds in slowest.items() if seconds > least]

    def _decide(self, ready: list[TaskState], is_start: bool = False) -> None:
        """At the start Dask has sorted the tasks by the plan. Held a moment, they come in its own order."""
        own = [task for task in ready if task.key in self._priorities]
        for task in sorted(own, key=lambda task: self._steps[task.key].place):
            step = self._steps[task.key]
            if not (fits := self._fits(task)) and not (is_start and step.pinned):
                self._leave(task)
            elif not fits or self._must_wait(task, behind=self._held[step.worker]):
                task.worker_restrictions, task.loose_restrictions = {_NOWHERE}, False
                heapq.heappush(self._held[step.worker], (step.place, task.key))
                self._shield.held(task.key)
            else:
                self._plan_or_leave(task)

    def _fits(self, task: TaskState) -> bool:
        """Whether there is room, and fetching the true inputs is quicker than the task."""
        step = self._steps[task.key]
        if (worker := self._scheduler.workers.get(step.worker)) not in self._scheduler.running:
            return False
        sizes = self._allowance.sizes
        fetched = sum(sizes.high(parent) for parent in task.dependencies if parent not in worker.has_what)
        return fetched <= step.seconds * self._scheduler.bandwidth and self._allowance.has_room(task, worker)

    def _is_one_guess_too_many(self, task: TaskState) -> bool:
        return self._allowance.is_one_guess_too_many(
            task, self._scheduler.workers[self._steps[task.key].worker]
        )

    def _must_wait(self, task: TaskState, behind: Sequence[tuple[int, Any]] = ()) -> bool:
        """For the sizes of others, or for its turn. With a timeout set, Dask would fail a task that waits."""
        step = self._steps[task.key]
        could_be_stolen = self._scheduler.idle and task.key not in self._shield.shielded
        if not step.pinned or could_be_stolen or self._scheduler.no_workers_timeout:
            return False
        if self._shield.is_on_plan(task.key) and self._turns.is_early(step):
            return True
        return self._is_one_guess_too_many(task) or any(place < step.place for place, _ in behind[:1])

    def _is_held(self, task: TaskState) -> bool:
        return task.worker_restrictions == {_NOWHERE}

    def _plan_or_leave(self, task: TaskState) -> None:
        """The worker is only preferred, so its death strands nothing."""
        if self._is_one_guess_too_many(task):
            return self._leave(task)
        step = self._steps[task.key]
        self._allowance.book(task, self._scheduler.workers[step.worker])
        task.priority = self._priorities[task.key]
        if step.pinned:
            task.worker_restrictions, task.loose_restrictions = {step.worker}, True

    def _unplan(self, task: TaskState) -> None:
        self._turns.strike(task.key)
        step = self._steps[task.key]
        task.priority = (-step.priority, *self._priorities[task.key][1:])
        if step.pinned and (task.loose_restrictions or self._is_held(task)):
            task.worker_restrictions, task.loose_restrictions = None, False

    def _leave(self, task: TaskState) -> None:
        self._unplan(task)
        step = self._steps[task.key]
        # Room that comes free goes first to what a long task waits for.
        turn = step.place - len(self._steps) * self._allowance.reserve.leads_to_long(task)
        heapq.heappush(self._left[step.worker], (turn, task.key))
        if not self._allowance.follows_plan(task):
            return
        if step.pinned and isinstance(task.run_spec, Task) and self._allowance.sizes.grows(task):
            # Dask would have held it back by queueing its inputs. This has Dask queue the task itself.
            task.run_spec._data_producer = True
        else:
            self._allowance.inherit(task)

    def _look_again_soon(self) -> None:
        self._scheduler.loop.add_callback(self._look_again)

    def _look_again(self) -> None:
        """Decides anew on tasks that no worker has, before Dask hands out a slot that has just opened."""
        if not self._priorities:
            return
        self._resubmit(self._advance(self._held, self._let_go) + self._advance(self._left, self._take_back))

    def _advance(self, lines: _Lines, step: Callable[[TaskState], bool]) -> list[TaskState]:
        """Takes tasks off each line, by the plan, until `step` fails. Returns those that Dask had parked."""
        heads, taken = sorted((line[0], worker) for worker, line in lines.items() if line), []
        while heads:
            (_, key), worker = heapq.heappop(heads)
            if (task := self._scheduler.tasks.get(key)) is not None:
                if not step(task):
                    continue
                taken.append(task)
            heapq.heappop(lines[worker])
            if lines[worker]:
                heapq.heappush(heads, (lines[worker][0], worker))
        return [task for task in taken if task.state in ("no-worker", "queued")]

    def _let_go(self, task: TaskState) -> bool:
        """Whether a held task need wait no longer."""
        if not self._is_held(task):
            return True
        if not self._fits(task):
            self._leave(task)
        elif not self._must_wait(task):
            self._plan_or_leave(task)
        return not self._is_held(task)

    def _take_back(self, task: TaskState) -> bool:
        """Whether a task that was left to Dask has gone to a worker, or else goes by the plan after all."""
        if task.state != "queued":
            # One that has just been left is placed by Dask first.
            return task.state not in ("no-worker", "waiting")
        if taken := self._fits(task) and not self._is_one_guess_too_many(task) and self._is_due(task):
            self._plan_or_leave(task)
        return taken

    def _is_due(self, task: TaskState) -> bool:
        """Dask has meanwhile given the worker other tasks, so it may never get to all that were planned."""
        worker = self._scheduler.workers[self._steps[task.key].worker]
        return len(worker.processing) <= worker.nthreads or self._allowance.reserve.leads_to_long(task)

    def _resubmit(self, tasks: list[TaskState]) -> None:
        """Has Dask place them anew. It takes them from the end."""
        ordered = sorted(tasks, key=lambda task: task.priority or (), reverse=True)
        self._scheduler.transitions({task.key: "released" for task in ordered}, _STIMULUS)
