"""OR-Tools CP-SAT on the whole model, started from HEFT: the shortest, cheapest or least tardy plan."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

import jaxsched as js
from jaxsched._model.padding import trimmed_schedule, unpadded

# Fractional times are rounded down to this many ticks in a first schedule's length.
_TICKS = 10**7


class Answer(NamedTuple):
    """What CP-SAT found.

    Attributes:
        schedule: replayed in float64 and checked; `None` if there is none.
        bound: no makespan is shorter, or no plan cheaper.
        proven: whether the search ended. Where times are fractional, that is up to their rounding.
        progress: `(seconds, objective)` of the start and of each improvement.
    """

    schedule: js.Schedule | None
    bound: float
    proven: bool
    progress: list[tuple[float, float]]


class _Numbers(NamedTuple):
    """`[n, m]` times and earliest starts, and an edge's delay between processors, in one unit."""

    times: np.ndarray
    earliest: np.ndarray
    delay: Callable[..., np.ndarray]


def solve(problem: js.Problem, seconds: float, workers: int = 2, seed: int = 0) -> Answer:
    """Searches for `seconds`. HEFT and building the model come on top."""
    first, problem = trimmed_schedule(js.heft(problem)), unpadded(problem)
    exact = _numbers(problem, lambda values: values)
    heft = None
    if np.isfinite(first.makespan):
        heft = _replay(problem, exact, np.asarray(first.processor), np.asarray(first.order))
    length = heft.makespan if heft else _serial_length(problem, exact)
    scale = 1.0 if _is_whole(problem, exact) or not length else _TICKS / length
    ticks = _numbers(problem, lambda values: np.floor(values * scale))
    hint = _replay(problem, ticks, heft.processor, heft.order) if heft else None
    model = _Model(problem, ticks, math.ceil(hint.makespan if hint else length * scale))
    if hint:
        model.hint(hint)

    recorder = _Recorder(scale, [(0.0, float(heft.makespan))] if heft else [])
    solver, status = _run(model.model, recorder, seconds, workers, seed)
    if status == cp_model.INFEASIBLE:
        return Answer(None, math.inf, True, [])
    found = [heft] if heft else []
    if status != cp_model.UNKNOWN:
        found.append(_replay(problem, exact, *model.plan(solver)))
    best = min(found, key=lambda schedule: schedule.makespan, default=None)
    if best:
        js.check(problem, best)
    return Answer(best, solver.best_objective_bound / scale, status == cp_model.OPTIMAL, recorder.progress)


def cheapest(problem: js.Problem, deadline: float, seconds: float, workers: int = 2, seed: int = 0) -> Answer:
    """The cheapest plan that ends by `deadline`. Starts are free, so a machine may be rented late.

    Fractional times are rounded up, so that the plan is truly in time. Its bound holds up to that rounding.
    """
    first, problem = trimmed_schedule(js.heft(problem)), unpadded(problem)
    whole = (
        _is_whole(problem, _numbers(problem, lambda values: values))
        and not (problem.billing_period % 1).any()
    )
    # A power of ten keeps billing periods whole.
    scale = 1.0 if whole else 10.0 ** math.floor(math.log10(_TICKS / deadline))
    ticks = _numbers(problem, lambda values: np.ceil(np.round(values * scale, 6)))
    model = _PricedModel(problem, ticks, math.floor(deadline * scale), scale)
    if np.isfinite(first.makespan):
        hint = _replay(problem, ticks, np.asarray(first.processor), np.asarray(first.order))
        if hint.makespan <= model.horizon:
            model.hint(hint)

    recorder = _Recorder(1.0, [])
    solver, status = _run(model.model, recorder, seconds, workers, seed)
    if status in (cp_model.INFEASIBLE, cp_model.UNKNOWN):
        proven = status == cp_model.INFEASIBLE
        return Answer(None, math.inf if proven else 0.0, proven, [])
    processor, order = model.plan(solver)
    start = np.array([solver.value(time) for time in model.start]) / scale
    finish = start + problem.times[np.arange(len(start)), processor]
    schedule = js.Schedule(processor, start, finish, order, finish.max())
    js.check(problem, schedule)
    return Answer(schedule, solver.best_objective_bound, status == cp_model.OPTIMAL, recorder.progress)


def least_tardy(
    problem: js.Problem, weights: np.ndarray, seconds: float, workers: int = 2, seed: int = 0
) -> Answer:
    """The plan of least weighted tardiness. Times are rounded down to a hundredth, and then replayed."""
    first, problem, scale = trimmed_schedule(js.heft(problem)), unpadded(problem), 100.0
    ticks = _numbers(problem, lambda values: np.floor(values * scale))
    hint = _replay(problem, ticks, np.asarray(first.processor), np.asarray(first.order))
    model = _Model(problem, ticks, math.ceil(2 * hint.makespan))
    model.hint(hint)
    late = [model.model.new_int_var(0, model.horizon, "") for _ in weights]
    for own, finish, due, hinted in zip(
        late, model.finish, np.ceil(problem.due * scale), hint.finish, strict=True
    ):
        model.model.add(own >= finish - int(due))
        model.model.add_hint(own, int(max(hinted - due, 0)))
    model.model.minimize(cp_model.LinearExpr.weighted_sum(late, weights.tolist()))

    recorder = _Recorder(scale, [])
    solver, status = _run(model.model, recorder, seconds, workers, seed)
    plan = (hint.processor, hint.order) if status == cp_model.UNKNOWN else model.plan(solver)
    schedule = _replay(problem, _numbers(problem, lambda values: values), *plan)
    js.check(problem, schedule)
    return Answer(
        schedule, solver.best_objective_bound / scale, status == cp_model.OPTIMAL, recorder.progress
    )


def _run(
    model: cp_model.CpModel, recorder: "_Recorder", seconds: float, workers: int, seed: int
) -> tuple[cp_model.CpSolver, cp_model.CpSolverStatus]:
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = workers
    solver.parameters.random_seed = seed
    status = solver.solve(model, recorder)
    if status == cp_model.MODEL_INVALID:
        raise ValueError(f"CP-SAT refuses the model: {model.validate()}")
    return solver, status


class _Model:
    """A start a task, an optional interval a task and processor, and no overlap on any processor."""

    def __init__(self, problem: js.Problem, numbers: _Numbers, horizon: int) -> None:
        self.problem, self.numbers, self.horizon = problem, numbers, horizon
        self.model = model = cp_model.CpModel()
        self.start, self.finish, self.duration = (
            [model.new_int_var(0, horizon, "") for _ in problem.times] for _ in range(3)
        )
        self.makespan = model.new_int_var(0, horizon, "")
        fits = numbers.earliest + numbers.times <= horizon
        self.on = [{p: model.new_bool_var("") for p in np.flatnonzero(row).tolist()} for row in fits]
        self.local: dict[tuple[int, int], cp_model.IntVar] = {}
        self._add_tasks()
        self._add_processors()
        processors = np.arange(problem.times.shape[1])
        for edge, (parent, child) in enumerate(problem.edges.tolist()):
            self._add_edge(parent, child, numbers.delay(edge, processors[:, None], processors))
        model.minimize(self.makespan)

    def _chosen(self, task: int, values: np.ndarray) -> cp_model.LinearExpr:
        """The entry of `[m]` values for the task's processor."""
        return sum(int(min(values[p], self.horizon + 1)) * on for p, on in self.on[task].items())

    def _add_tasks(self) -> None:
        model, has_children = self.model, set(self.problem.edges[:, 0].tolist())
        whole_intervals = []
        for task, choices in enumerate(self.on):
            start, duration, finish = self.start[task], self.duration[task], self.finish[task]
            model.add_exactly_one(choices.values())
            model.add(duration == self._chosen(task, self.numbers.times[task]))
            whole_intervals.append(model.new_interval_var(start, duration, finish, ""))
            if self.numbers.earliest[task].any():
                model.add(start >= self._chosen(task, self.numbers.earliest[task]))
            if task not in has_children:
                model.add(self.makespan >= finish)
        # Redundant, but it reasons about the load before any processor is chosen.
        model.add_cumulative(whole_intervals, [1] * len(self.on), self.problem.times.shape[1])

    def _add_processors(self) -> None:
        for p, times in enumerate(self.numbers.times.T):
            # A task of time 0 occupies nothing.
            tasks = [task for task, choices in enumerate(self.on) if p in choices and times[task]]
            rows = [(self.start[task], int(times[task]), self.on[task][p]) for task in tasks]
            self.model.add_no_overlap(
                self.model.new_optional_fixed_size_interval_var(*row, "") for row in rows
            )
            self.model.add(self.makespan >= sum(time * on for _, time, on in rows))

    def _add_edge(self, parent: int, child: int, delay: np.ndarray) -> None:
        """`delay` is `[m, m]`. Where all links are alike, one literal an edge says all."""
        model, wait = self.model, self.start[child] - self.finish[parent]
        model.add(wait >= 0)
        remote = delay[~np.eye(len(delay), dtype=bool)]
        if not remote.any():
            return
        if (remote != remote[0]).any():
            for p, on in self.on[parent].items():
                model.add(wait >= self._chosen(child, delay[p])).only_enforce_if(on)
            return
        if (parent, child) not in self.local:
            local = self.local[parent, child] = model.new_bool_var("")
            for p in self.on[parent].keys() | self.on[child].keys():
                one, other = (self.on[task].get(p, model.new_constant(0)) for task in (parent, child))
                for clause in (~local, ~one, other), (~local, one, ~other), (local, ~one, ~other):
                    model.add_bool_or(clause)
        model.add(wait >= int(min(remote[0], self.horizon + 1)) * (1 - self.local[parent, child]))

    def hint(self, schedule: js.Schedule) -> None:
        """Gives every variable a value, so that the schedule counts as a first solution."""
        add, processor = self.model.add_hint, schedule.processor.tolist()
        for task, (start, finish) in enumerate(zip(schedule.start, schedule.finish, strict=True)):
            add(self.start[task], int(start))
            add(self.finish[task], int(finish))
            add(self.duration[task], int(finish - start))
            for p, on in self.on[task].items():
                add(on, p == processor[task])
        for (parent, child), local in self.local.items():
            add(local, processor[parent] == processor[child])
        add(self.makespan, int(schedule.makespan))

    def plan(self, solver: cp_model.CpSolver) -> tuple[np.ndarray, np.ndarray]:
        """`[n]` processors and an `[n]` order from the solver's answer."""
        processor = [next(p for p, on in choices.items() if solver.value(on)) for choices in self.on]
        start, finish = ([solver.value(time) for time in times] for times in (self.start, self.finish))
        return np.array(processor), np.lexsort((np.argsort(self.problem._topology.order), finish, start))


class _PricedModel(_Model):
    """The same, with the horizon as the deadline, a lease for each rented machine, and the bill to lower."""

    def __init__(self, problem: js.Problem, numbers: _Numbers, horizon: int, scale: float) -> None:
        super().__init__(problem, numbers, horizon)
        self.leases: list[tuple[int, int, list[cp_model.IntVar]]] = []
        self.crossings: list[tuple[int, list[int], int, list[int], cp_model.IntVar]] = []
        for task in np.flatnonzero(problem.due < np.inf):
            self.model.add(self.finish[task] <= math.floor(problem.due[task] * scale))
        busy = sum(
            problem.price[p] * problem.times[task, p] * on
            for task, choices in enumerate(self.on)
            for p, on in choices.items()
        )
        rent = sum(self._rent(machine, scale) for machine in np.flatnonzero(problem.rent))
        self.model.minimize(busy + rent + sum(map(self._transfer, range(len(problem.edges)))))

    def _rent(self, machine: int, scale: float) -> cp_model.LinearExpr:
        model, times = self.model, self.numbers.times
        period = max(round(self.problem.billing_period[machine] * scale), 1)
        opens, closes = (model.new_int_var(0, self.horizon, "") for _ in range(2))
        periods = model.new_int_var(0, -(-self.horizon // period), "")
        model.add(closes - opens <= period * periods)
        for p in np.flatnonzero(self.problem.machine == machine).tolist():
            tasks = [task for task, choices in enumerate(self.on) if p in choices and times[task, p]]
            for task in tasks:
                model.add(self.start[task] >= opens).only_enforce_if(self.on[task][p])
                model.add(self.finish[task] <= closes).only_enforce_if(self.on[task][p])
            # Redundant, but it gives the linear relaxation a price for each task.
            model.add(sum(int(times[task, p]) * self.on[task][p] for task in tasks) <= period * periods)
        self.leases.append((machine, period, [opens, closes, periods]))
        return self.problem.rent[machine] * period / scale * periods

    def _transfer(self, edge: int) -> cp_model.LinearExpr:
        """One literal for each price and set of receivers that some senders have in common."""
        parent, child = self.problem.edges[edge].tolist()
        prices = self.problem.transfer_price * self.problem.data[edge]
        np.fill_diagonal(prices, 0)
        groups: dict[tuple[float, tuple[int, ...]], list[int]] = {}
        for p in self.on[parent]:
            for price in set(prices[p].tolist()) - {0.0}:
                receivers = tuple(q for q in self.on[child] if prices[p, q] == price)
                groups.setdefault((price, receivers), []).append(p)
        total = 0
        for (price, receivers), senders in groups.items():
            paid = self.model.new_bool_var("")
            ends = [*(self.on[parent][p] for p in senders), *(self.on[child][q] for q in receivers)]
            self.model.add(paid >= sum(ends) - 1)
            self.crossings.append((parent, senders, child, list(receivers), paid))
            total += price * paid
        return total

    def hint(self, schedule: js.Schedule) -> None:
        super().hint(schedule)
        processor = schedule.processor
        for machine, period, variables in self.leases:
            there = (self.problem.machine[processor] == machine) & (schedule.finish > schedule.start)
            closes = int(schedule.finish.max(where=there, initial=0))
            opens = int(schedule.start.min(where=there, initial=closes))
            for variable, value in zip(
                variables, (opens, closes, -((opens - closes) // period)), strict=True
            ):
                self.model.add_hint(variable, value)
        for parent, senders, child, receivers, paid in self.crossings:
            self.model.add_hint(paid, processor[parent] in senders and processor[child] in receivers)


class _Recorder(cp_model.CpSolverSolutionCallback):
    def __init__(self, scale: float, progress: list[tuple[float, float]]) -> None:
        super().__init__()
        self.scale, self.progress = scale, progress

    def on_solution_callback(self) -> None:
        self.progress.append((self.wall_time, self.objective_value / self.scale))


def _numbers(problem: js.Problem, convert: Callable[[np.ndarray], np.ndarray]) -> _Numbers:
    def delay(edge: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        bandwidth = problem.bandwidth[source, target]
        remote = problem.latency[source, target] + problem.data[edge] / np.where(bandwidth > 0, bandwidth, 1)
        return convert(np.where(source == target, 0, np.where(bandwidth > 0, remote, np.inf)))

    earliest = np.maximum(problem.release.reshape(len(problem.times), -1), problem.available)
    return _Numbers(convert(problem.times), convert(earliest), delay)


def _all_delays(problem: js.Problem, numbers: _Numbers) -> list[np.ndarray]:
    """For each edge, its distinct finite delays."""
    processors = np.arange(problem.times.shape[1])
    tables = (numbers.delay(edge, processors[:, None], processors) for edge in range(len(problem.edges)))
    return [np.unique(table[table < np.inf]) for table in tables]


def _is_whole(problem: js.Problem, numbers: _Numbers) -> bool:
    arrays = numbers.times, numbers.earliest, *_all_delays(problem, numbers)
    return all((values == np.floor(values)).all() for values in arrays)


def _serial_length(problem: js.Problem, numbers: _Numbers) -> float:
    """A length in which any feasible assignment can run."""
    work = numbers.times.max(axis=1, where=numbers.times < np.inf, initial=0).sum()
    return numbers.earliest.max() + work + sum(delays.max() for delays in _all_delays(problem, numbers))


def _replay(problem: js.Problem, numbers: _Numbers, processor: np.ndarray, order: np.ndarray) -> js.Schedule:
    """Starts each task in turn as soon as it may."""
    tasks = np.arange(len(order))
    time, start = numbers.times[tasks, processor], numbers.earliest[tasks, processor]
    inputs: list[list[tuple[int, float]]] = [[] for _ in tasks]
    for edge, (parent, child) in enumerate(problem.edges.tolist()):
        inputs[child].append((parent, float(numbers.delay(edge, processor[parent], processor[child]))))
    free = np.zeros(problem.times.shape[1])
    for task in order:
        start[task] = max(
            [start[task], *(start[parent] + time[parent] + wait for parent, wait in inputs[task])]
        )
        if time[task]:
            start[task] = max(start[task], free[processor[task]])
            free[processor[task]] = start[task] + time[task]
    return js.Schedule(processor, start, start + time, order, (start + time).max())
