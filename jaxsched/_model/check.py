"""The checker: float64 NumPy and `_core/check.cpp`, which share no logic with the decoders."""

import math
import numbers
from collections.abc import Iterator

import numpy as np

from jaxsched._core import library
from jaxsched._model.check_ports import shared_arrivals
from jaxsched._model.errors import InputError, InvalidScheduleError
from jaxsched._model.features import require_support
from jaxsched._model.fields import LARGEST
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.resources import CORES, TOLERANCE, Resource, has_resources, resources_of
from jaxsched._model.rules.check import absences, broken_rules
from jaxsched._model.rules.modes import each_mode, in_modes
from jaxsched._model.schedule import Result, Schedule, schedule_in

_ROUNDINGS = 4
# One transfer's rounding delays all that share a port with it.
_SHARED_ROUNDINGS, _LEAST_SHARED_ROUNDING = 64, 1e-9
_FAULTS_SHOWN = 5


def check(problem: Problem, schedule: Schedule | Result, now: float | None = None) -> None:
    """Raises `InvalidScheduleError`, naming the tasks at fault, unless the schedule is feasible.

    Two times may be off by 4 roundings: `4 * eps` of the schedule's own dtype, relative to the
    larger of the two. Being late after `due` is no fault. With ports, each transfer leaves when its parent
    ends and gets its fair share; its arrival may be off by 256 roundings, or by 1e-9.

    Args:
        now: judge only the future. What started before is taken as it stands, except that a task that
            still runs must get at least its time, have its processor to itself, and keeps all that it holds.
    """
    schedule = schedule_in(schedule)
    now = -math.inf if now is None else as_moment(now)
    require_support("check", problem)
    padded_tasks = len(problem.times)
    problem = unpadded(problem)
    tasks = len(problem.times)
    arrays = {
        name: np.asarray(getattr(schedule, name))
        for name in ("processor", "start", "finish", "order", "mode")
    }
    for name, values in arrays.items():
        if values.shape not in ((tasks,), (padded_tasks,)):
            raise InvalidScheduleError(f"{name} has shape {values.shape}, but the problem has {tasks} tasks")
    dtype = arrays["finish"].dtype
    slack = _ROUNDINGS * float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
    plan = Judged(problem, slack, now, *(values[:tasks].astype(np.float64) for values in arrays.values()))

    # Each group of rules relies on the groups before it.
    for faults in plan.bad_indices(), plan.bad_places(), plan.bad_times(float(schedule.makespan)):
        found = list(faults)
        if found:
            more = len(found) - _FAULTS_SHOWN
            shown = found[:_FAULTS_SHOWN] + ([f"and {more} more"] if more > 0 else [])
            raise InvalidScheduleError(f"the schedule is infeasible: {'; '.join(shown)}")


def as_moment(now: object) -> float:
    """A user's `now`, which may be an array's element, as a number."""
    value = now.item() if hasattr(now, "item") and np.ndim(now) == 0 else now  # type: ignore[arg-type]
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= LARGEST:
        raise InputError(f"now must be a time from 0 to {LARGEST:g}, but is {now!r}")
    return float(value)


class Judged:
    """A schedule beside its problem. Each method yields one sentence a fault."""

    def __init__(self, problem: Problem, slack: float, now: float, *columns: np.ndarray) -> None:
        self.given_processor, self.start, self.finish, self.order, self.mode = columns
        self.known_mode = np.isin(
            self.mode, np.arange(1 + (problem.modes.cores.shape[1] if problem.modes else 0))
        )
        # A core counts if any mode can use it.
        self.cores = next(resources_of(each_mode(problem) if problem.modes else problem)).capacity
        problem = in_modes(problem, np.where(self.known_mode, self.mode, 0).astype(int))
        self.problem, self.slack, self.labels = problem, slack, labels_of(problem)
        self.tasks = np.arange(len(self.start))
        self.known = np.isin(self.given_processor, np.arange(problem.times.shape[1]))
        self.processor = np.where(self.known, self.given_processor, 0).astype(int)
        self.duration = problem.times[self.tasks, self.processor]
        self.source, self.target = problem.edges.T
        self.link = self.processor[self.source], self.processor[self.target]
        self.remote = self.link[0] != self.link[1]
        self.now, self.ahead = now, ~(self.start < now)
        self.unfinished = self.ahead | (self.finish > now)
        self.holds = np.where(self.ahead, self.duration > 0, self.unfinished)
        self.pauses = (self.duration > 0) & (
            problem.closed is not None and problem.pauses is not None and problem.pauses > 0
        )

    def capacity_of(self, resource: str, machine: int) -> float:
        """The capacity of a machine's cores, or of a pool if the machine is -1."""
        if machine < 0:
            return float(self.problem.pools.get(resource, np.inf))
        return max(self.problem.capacity.get(CORES, self.cores)[machine], 1)

    def before(self, time: np.ndarray, limit: np.ndarray, judged: np.ndarray | bool = True) -> np.ndarray:
        """The judged indices at which `time` is before `limit` by more than rounding."""
        time, limit = np.where(judged, time, 0), np.where(judged, limit, 0)
        return np.flatnonzero(time < limit - self.slack * np.maximum(np.abs(time), np.abs(limit)))

    def bad_indices(self) -> Iterator[str]:
        for task in np.flatnonzero(~self.known):
            yield f"{self.labels.task(task)} is on the unknown processor {self.given_processor[task]:g}"
        for task in np.flatnonzero(~self.known_mode):
            yield f"{self.labels.task(task)} is in the unknown mode {self.mode[task]:g}"
        for task in np.setdiff1d(self.tasks, self.order):
            yield f"{self.labels.task(task)} is missing from the order"

    def bad_places(self) -> Iterator[str]:
        name, processor = self.labels.task, self.labels.processor
        for task in np.flatnonzero(np.isinf(self.duration) & self.unfinished):
            mode = f" in mode {self.mode[task]:g}" if self.mode[task] else ""
            yield f"{name(task)} cannot run on {processor(self.processor[task])}{mode}"
        for edge in np.flatnonzero(
            self.remote & self.ahead[self.target] & (self.problem.bandwidth[self.link] == 0)
        ):
            yield (
                f"{name(self.target[edge])} follows {name(self.source[edge])}, but there is no link "
                f"from {processor(self.link[0][edge])} to {processor(self.link[1][edge])}"
            )
        for task in np.flatnonzero(~np.isfinite(self.start) | ~np.isfinite(self.finish)):
            yield f"{name(task)} has no finite start and finish"

    def bad_times(self, makespan: float) -> Iterator[str]:
        problem, name, start, finish = self.problem, self.labels.task, self.start, self.finish
        end = start + self.duration
        for task in self.before(finish, start, ~self.unfinished):
            yield f"{name(task)} ends at {finish[task]:.10g}, before it starts at {start[task]:.10g}"
        for task in np.union1d(
            self.before(finish, end, self.unfinished), self.before(end, finish, self.ahead & ~self.pauses)
        ):
            given, needed = finish[task] - start[task], self.duration[task]
            yield f"{name(task)} is given {given:.10g}, but takes {needed:.10g}"
        release = (
            problem.release if problem.release.ndim == 1 else problem.release[self.tasks, self.processor]
        )
        for task in self.before(start, release, self.ahead):
            yield f"{name(task)} starts at {start[task]:.10g}, before its release at {release[task]:.10g}"
        for task in self.before(start, problem.available[self.processor], self.ahead):
            where = self.labels.processor(self.processor[task])
            yield f"{name(task)} starts at {start[task]:.10g}, before {where} is available"
        yield from self._early_children()
        yield from self._overlaps()
        yield from self._overdrafts() if has_resources(problem) or problem.closed else ()
        yield from broken_rules(self)
        if not abs(makespan - finish.max()) <= self.slack * finish.max():
            yield f"the makespan is given as {makespan:.10g}, but the last task ends at {finish.max():.10g}"

    def _early_children(self) -> Iterator[str]:
        problem, name = self.problem, self.labels.task
        sent = self.remote & self.ahead[self.target]
        bandwidth = np.where(sent, problem.bandwidth[self.link], 1.0)
        delay = np.where(sent, problem.latency[self.link] + problem.data / bandwidth, 0.0)
        arrival = self.finish[self.source] + delay
        if problem._ports:
            shared = shared_arrivals(problem, self.processor, self.finish) * sent
            arrival = np.maximum(
                arrival, shared * (1 - max(_SHARED_ROUNDINGS * self.slack, _LEAST_SHARED_ROUNDING))
            )
        judged = self.ahead[self.target] | self.unfinished[self.source]
        for edge in self.before(self.start[self.target], arrival, judged):
            yield (
                f"{name(self.target[edge])} starts at {self.start[self.target[edge]]:.10g}, before its "
                f"input from {name(self.source[edge])} arrives at {arrival[edge]:.10g}"
            )
        position = np.argsort(self.order)
        for edge in np.flatnonzero(position[self.target] < position[self.source]):
            yield f"the order has {name(self.target[edge])} before its parent, {name(self.source[edge])}"

    def _overlaps(self) -> Iterator[str]:
        """In the stated order, each task on a processor must start after the one before it ends."""
        busy = self.order.astype(int)
        busy = busy[(self.holds & (self.problem.cores > 0))[busy]]
        busy = busy[np.argsort(self.processor[busy], kind="stable")]
        shared = self.processor[busy[:-1]] == self.processor[busy[1:]]
        first, second = busy[:-1][shared], busy[1:][shared]
        for pair in self.before(self.start[second], self.finish[first]):
            one, other = first[pair], second[pair]
            fault = "overlap" if self.finish[other] > self.start[one] else "run against the stated order"
            where = self.labels.processor(self.processor[one])
            yield f"{self.labels.task(one)} and {self.labels.task(other)} {fault} on {where}"

    def _overdrafts(self) -> Iterator[str]:
        """When a task starts, it and those that still run must together hold no more than there is."""
        tasks = len(self.tasks)

        def name(user: int) -> str:
            return self.labels.task(user) if user < tasks else "a closure"

        cores, *others = resources_of(self.problem)
        for resource in cores._replace(capacity=self.cores), *others:
            own_columns = (
                resource.holder(self.problem.machine[self.processor]),
                self.start,
                self.finish,
                resource.need * self.holds,
            )
            holder, start, finish, need = map(
                np.concatenate, zip(own_columns, *self._partly_away(resource), strict=True)
            )
            gone, ahead = (
                np.minimum(finish, LARGEST) * (1 - self.slack * np.sign(finish)),
                ~(start < self.now),
            )
            users = np.flatnonzero(need > 0)
            users = users[np.lexsort((finish[users], start[users], holder[users]))]
            held, beside = np.zeros(len(users)), np.zeros((len(users), 3), np.int32)
            columns = {"holder": holder, "start": start, "gone": gone, "need": need}
            own = {key: column[users] for key, column in columns.items()}
            library.call("held_at_starts", **own, held=held, beside=beside)
            has = resource.capacity[holder[users]]
            for at in np.flatnonzero((held > has * (1 + TOLERANCE)) & ahead[users]):
                task, running = users[at], users[beside[at][beside[at] >= 0]]
                # What has begun is taken as it stands, even if it runs into a closure.
                if (
                    task >= tasks
                    and not (
                        ahead
                        & (holder == holder[task])
                        & (need > 0)
                        & (start <= start[task])
                        & (gone > start[task])
                    )[:tasks].any()
                ):
                    continue
                rest = [name(one) for one in running[:2]] + ["more"] * (len(running) > 2)
                where = "the pool" if resource.is_pool else self.labels.machine(holder[task])
                yield (
                    f"{' and '.join([name(task), *rest])} hold{'s' * (not rest)} {held[at]:,.15g} "
                    f"{resource.name} at {start[task]:.10g}, but {where} has {has[at]:,.15g}"
                )

    def _partly_away(self, resource: Resource) -> Iterator[tuple[np.ndarray, ...]]:
        """Closures that leave something over, as tasks: their holders, starts, finishes and amounts."""
        if (closed := self.problem.closed) and (resource.is_pool or resource.name == CORES):
            for machine in [-1] if resource.is_pool else np.unique(closed.machine[closed.machine >= 0]):
                begins, ends, gone = absences(self, resource.name, machine)
                partly = gone < min(self.capacity_of(resource.name, machine), 1e30) * (1 - TOLERANCE)
                yield np.full(partly.sum(), max(machine, 0)), begins[partly], ends[partly], gone[partly]
