"""How much a plan may hold on top of what Dask holds. This runs in Dask's scheduler, on its own records.

Dask's order needs its peak whatever the plan has left in memory. So the plan gets as much again, and no more.
"""

import collections
import heapq
import itertools
import math
from collections.abc import Collection, Hashable, Mapping, Sequence

import dask
from distributed.scheduler import TaskState, WorkerState

# A result this small is less than Dask's own record of its task.
_TRIVIAL_BYTES = 1000
# A task adds to memory if its result is this many times its share of its inputs.
_GROWTH = 1.25
# Each result that was seen vouches for the size of so many unfinished ones of its kind. A kind may mix
# sizes, so unless Dask too keeps them all, that ends at so many for each thread.
_VOUCHES_FOR, _VOUCHED_PER_THREAD = 4, 2
# Dask's peak is worked out anew at most so often in a run, since that visits every task.
_MOST_PEAKS = 200
# Dask spills by default at this share of a worker's limit.
_SPILLS_AT = 0.6


def spilling_share() -> float:
    """The share of a worker's memory from which on it writes results to disk."""
    return dask.config.get("distributed.worker.memory.target") or _SPILLS_AT


def lifetimes(tasks: Sequence[TaskState], threads: int, queued: bool) -> dict[TaskState, tuple[int, int]]:
    """The first step at which Dask's order holds each result, and the first at which it no longer does.

    Every task takes one step, so that wrong times cannot make Dask seem to hold more than it does.

    Args:
        queued: whether a task without parents waits until no other is ready, as in Dask's queue.
    """
    own = set(tasks)
    waiting = {task: len(task.dependencies & own) for task in tasks}
    ranked = sorted(tasks, key=lambda task: (queued and not waiting[task], (task.priority or ())[1:]))
    rank = {task: at for at, task in enumerate(ranked)}
    ready, born, step = [rank[task] for task in ranked if not waiting[task]], {}, 0
    while ready:
        for task in [ranked[heapq.heappop(ready)] for _ in range(min(threads, len(ready)))]:
            born[task] = step
            for child in task.dependents & own:
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, rank[child])
        step += 1
    return {
        task: (
            first,
            step if task.who_wants else max(map(born.__getitem__, task.dependents & own), default=step),
        )
        for task, first in born.items()
    }


def _peak(order: Mapping[TaskState, tuple[int, int]], sizes: Mapping[TaskState, float]) -> float:
    changes = [0.0] * (len(order) + 1)
    for task, (first, end) in order.items():
        changes[first] += sizes[task]
        changes[end] -= sizes[task]
    return max(itertools.accumulate(changes))


class Sizes:
    """The bytes of results: as they turned out, or as given, or as others of their kind turned out."""

    def __init__(self, given: Mapping[Hashable, float]) -> None:
        self.given = given
        self.seen: collections.Counter[Hashable] = collections.Counter()
        self._true: dict[Hashable, float] = {}
        self._sum: dict[Hashable, float] = collections.defaultdict(float)
        self._most: dict[Hashable, float] = collections.defaultdict(float)
        self._most_over: dict[Hashable, float] = collections.defaultdict(float)

    @staticmethod
    def kind(task: TaskState) -> Hashable:
        """Even under one name, a graph's sources and its sinks are seldom of one size."""
        return task.prefix.name, bool(task.dependencies), bool(task.dependents)

    def learn(self, task: TaskState) -> None:
        """Notes the size of a task that has just ended."""
        kind, size = self.kind(task), task.get_nbytes()
        self._true[task.key] = size
        self.seen[kind] += 1
        self._sum[kind] += size
        self._most[kind] = max(self._most[kind], size)
        self._most_over[kind] = max(self._most_over[kind], size - self.given.get(task.key, size))

    def high(self, task: TaskState) -> float:
        """For what the plan holds, a guess errs upwards. It is 0 if nothing is known."""
        if task.state == "memory":
            return _counted(task.get_nbytes())
        kind = self.kind(task)
        return _counted(
            self.given[task.key] + self._most_over[kind] if task.key in self.given else self._most[kind]
        )

    def likely(self, task: TaskState) -> float:
        """For what Dask would hold, it must not."""
        if task.key in self._true:
            return _counted(self._true[task.key])
        kind = self.kind(task)
        mean = self._sum[kind] / self.seen[kind] if self.seen[kind] else math.inf
        return _counted(min(mean, self.given.get(task.key, mean if self.seen[kind] else 0)))

    def grows(self, task: TaskState) -> bool:
        """Whether a ready task adds to memory. One of unknown size may, if it reads next to nothing."""
        share = sum(self.high(parent) / len(parent.dependents) for parent in task.dependencies)
        known = task.key in self.given or self.seen[self.kind(task)]
        return self.high(task) > _GROWTH * share if known else not _counted(share)


def _counted(size: float) -> float:
    return size if size > _TRIVIAL_BYTES else 0


class Reserve:
    """Room that is kept for the inputs of long tasks.

    Attributes:
        long: the tasks that would hold up the whole run if they began late, or on a slow worker.
    """

    def __init__(self, long: Collection[TaskState]) -> None:
        self.long, self._leading, self._bytes = set(long), set(long), 0.0
        fresh = list(long)
        while fresh:
            parents = fresh.pop().dependencies - self._leading
            self._leading |= parents
            fresh += parents

    def leads_to_long(self, task: TaskState) -> bool:
        """Whether it is a long task, or one of their ancestors."""
        return task in self._leading

    def update(self, sizes: Sizes) -> None:
        """Sums up the inputs of the long tasks that no worker has yet."""
        coming = (task for task in self.long if task.state in ("released", "waiting"))
        self._bytes = sum(map(sizes.high, {parent for task in coming for parent in task.dependencies}))

    def kept_from(self, task: TaskState) -> float:
        """The bytes that this task must leave free."""
        return 0 if task in self._leading else self._bytes


class Allowance:
    """The results that are in memory because of the plan, or soon will be, and the room for more."""

    def __init__(self, tasks: Sequence[TaskState], sizes: Sizes, reserve: Reserve, threads: int) -> None:
        self.sizes, self.reserve, self._threads = sizes, reserve, max(threads, 1)
        self._tasks = set(tasks)
        self._orders = [lifetimes(tasks, self._threads, queued) for queued in (False, True)]
        self._peak, self._news = 0.0, math.inf
        # Bytes by result and worker, and their sums.
        self._charges: dict[TaskState, dict[str, float]] = {}
        self._on: dict[str, float] = collections.defaultdict(float)
        self._total = 0.0
        # Each unfinished task whose size is a guess counts against its kind, or else against its worker.
        self._guesses: dict[TaskState, Hashable] = {}
        self._guessed: collections.Counter[Hashable] = collections.Counter()

    def has_room(self, task: TaskState, worker: WorkerState) -> bool:
        """Whether a ready task fits, and its worker can still take a share of Dask's peak and not spill."""
        if not (more := sum(self._needed(task, worker).values())):
            return True
        peak = self._dasks_peak()
        is_short = self._total + more > peak - self.reserve.kept_from(task)
        if is_short and not self._takes_a_thread_from_dask(task, worker):
            return False
        booked = self._on[worker.address]
        # Dask sends a worker its next task before the last one's result is used, and not every worker alike.
        dasks = min(2 * worker.nthreads / self._threads, 1) * peak
        used = worker.memory.unmanaged_old + booked + max(dasks, worker.nbytes - booked)
        return not worker.memory_limit or used + more <= spilling_share() * worker.memory_limit

    def is_one_guess_too_many(self, task: TaskState, worker: WorkerState) -> bool:
        """A worker gets one task for each thread whose size nothing vouches for. Dask would run as many."""
        # A task that has seceded holds no thread, and may be waiting for this one.
        running = self._guessed[worker.address] - len(worker.long_running)
        return self._guess(task, worker) == worker.address and running >= worker.nthreads

    def book(self, task: TaskState, worker: WorkerState) -> None:
        """Charges what a ready task will hold on this worker."""
        self.drop(task)
        for (result, address), size in self._needed(task, worker).items():
            self._charge(result, address, size)
        self._guesses[task] = self._guess(task, worker)
        self._guessed[self._guesses[task]] += 1

    def follows_plan(self, task: TaskState) -> bool:
        """Whether it may be ready sooner than in Dask's order, because of an input that is booked."""
        return any(parent in self._charges for parent in task.dependencies)

    def inherit(self, task: TaskState) -> None:
        """Books a task's result once it is there, room or not, since it takes the place of booked inputs."""
        self._charges.setdefault(task, {})

    def settle(self, task: TaskState) -> None:
        """Puts the true size of a task that has ended in place of the guess."""
        self.sizes.learn(task)
        self._news += 1
        if task in self._charges:
            self.drop(task)
            for worker in task.who_has or ():
                self._charge(task, worker.address, self.sizes.high(task))
        for parent in task.dependencies:
            if not parent.waiters and not parent.who_wants:
                self.drop(parent)

    def drop(self, task: TaskState) -> None:
        """Gives back what was booked for a result."""
        for address, size in self._charges.pop(task, {}).items():
            self._on[address] -= size
            self._total -= size
        if task in self._guesses:
            self._guessed[self._guesses.pop(task)] -= 1

    def _takes_a_thread_from_dask(self, task: TaskState, worker: WorkerState) -> bool:
        """A long task that adds nothing, one to a thread, holds only what Dask's own would hold there."""
        long = self.reserve.long
        if task not in long or self.sizes.grows(task):
            return False
        there = sum(worker.address in self._charges.get(other, ()) for other in self._guesses.keys() & long)
        return there < worker.nthreads

    def _charge(self, task: TaskState, address: str, size: float) -> None:
        self._charges.setdefault(task, {})[address] = size
        self._on[address] += size
        self._total += size

    def _guess(self, task: TaskState, worker: WorkerState) -> Hashable:
        """What the task counts against until it ends."""
        if task.key in self.sizes.given:
            return None
        kind = self.sizes.kind(task)
        most = math.inf if task.who_wants else _VOUCHED_PER_THREAD * self._threads
        return (
            kind if self._guessed[kind] < min(_VOUCHES_FOR * self.sizes.seen[kind], most) else worker.address
        )

    def _needed(self, task: TaskState, worker: WorkerState) -> dict[tuple[TaskState, str], float]:
        """The bytes not booked yet: of its result, of the inputs that wait for it, and of their copies."""
        charges, freed = {}, 0.0
        for parent in task.dependencies:
            # Dask too copies an input to every worker if there is a task for every thread that reads it.
            if len(parent.dependents) > self._threads:
                continue
            size, holders = self.sizes.high(parent), {one.address for one in parent.who_has or ()}
            waits = holders if parent in self._tasks else set()
            for address in (waits | {worker.address} - holders).difference(self._charges.get(parent, ())):
                charges[parent, address] = size
            freed += size * (parent.waiters == {task} and not parent.who_wants)
        if worker.address not in self._charges.get(task, ()):
            charges[task, worker.address] = max(self.sizes.high(task) - freed, 0)
        return charges

    def _dasks_peak(self) -> float:
        if self._news * _MOST_PEAKS >= len(self._tasks):
            sizes = {task: self.sizes.likely(task) for task in self._tasks}
            self._peak, self._news = min(_peak(order, sizes) for order in self._orders), 0
            self.reserve.update(self.sizes)
        return self._peak
