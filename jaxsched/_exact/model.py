"""A `Statement` as a model of CP-SAT. Each kind of problem gets only the variables that it needs."""

import collections
import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from jaxsched._exact.statement import Disk, Found, Holder, Statement

# Up to so many pairs of tasks that share a machine each get a variable for their order, which learning likes.
_MOST_PAIRS = 2500


class Model:
    """With only the `kept` limits, if any are named, and with those eased by one variable if it `gives`.

    Attributes:
        objective: the statement's, or else that variable.
    """

    def __init__(
        self, problem: Statement, horizon: int, kept: Collection[str] | None = None, gives: bool = False
    ) -> None:
        self.problem, self.horizon, self.cp = problem, horizon, cp_model.CpModel()
        self._options = np.split(np.arange(len(problem.task)), np.flatnonzero(np.diff(problem.task)) + 1)
        self.start = [self._variable() for _ in self._options]
        self.chosen: list[Any] = []
        self._length, self.finish = map(list, zip(*map(self._add_task, range(len(self.start))), strict=True))
        self._intervals: dict[tuple[int, ...], Any] = {}
        self._before: dict[tuple[int, int], Any] = collections.defaultdict(lambda: self.cp.new_bool_var(""))
        self._setups: list[Any] = []
        self._makespan = self._variable()
        for task in set(range(len(self.start))) - {*problem.edges[:, 0].tolist()}:
            self.cp.add(self._makespan >= self.finish[task])
        for (parent, child), delays in zip(problem.edges.tolist(), problem.delays, strict=True):
            self._add_edge(parent, child, delays)
        for source, point, length in problem.lags.tolist():
            self.cp.add(self._point(point) >= self._point(source) + length)
        give = self._variable() if gives else 0
        for limit in (one for one in problem.limits if kept is None or one.name in kept):
            self.cp.add(self._point(limit.point) + give >= self._point(limit.source) + limit.length)
        for stock in (one for one in problem.stocks if kept is None or one.name in kept):
            self.cp.add(cp_model.LinearExpr.weighted_sum(self.chosen, stock.use.tolist()) <= stock.amount)
        pairs = sum(len(one.options) ** 2 // 2 for one in problem.holders if one.capacity == 1)
        for holder in problem.holders:
            self._add_holder(holder, pairs <= _MOST_PAIRS)
        for disk in problem.disks:
            self._add_disk(disk)
        self._add_all_processors()
        for sites in problem.alike:
            self._break_symmetry(sites)
        self.objective = give if gives else self._objective()

    def hint(self, found: Found) -> None:
        for start, value in zip(self.start, found.start.tolist(), strict=True):
            self.cp.add_hint(start, min(value, self.horizon))

    def found(self, solver: Any) -> Found:
        option = np.flatnonzero([solver.boolean_value(one) for one in self.chosen])
        return Found(
            option, np.array([solver.value(one) for one in self.start]), solver.value(self.objective)
        )

    def _variable(self) -> Any:
        return self.cp.new_int_var(0, self.horizon, "")

    def _point(self, point: int) -> Any:
        return 0 if point < 0 else (self.finish if point % 2 else self.start)[point // 2]

    def _add_task(self, task: int) -> tuple[Any, Any]:
        """Returns its length and its finish."""
        problem, cp, options, start = self.problem, self.cp, self._options[task], self.start[task]
        chosen = [cp.new_bool_var("") for _ in options] if len(options) > 1 else [cp.new_constant(1)]
        cp.add_exactly_one(chosen)
        self.chosen += chosen
        times = problem.time[options].tolist()
        cp.add(start >= int(problem.release[options].min()))
        for option, literal, time in zip(options, chosen, times, strict=True):
            least = 1 if problem.pauses[task] else time
            barred = [
                [begins - least + 1, ends - 1] for begins, ends in problem.closures[option].tolist() if time
            ]
            if barred or problem.release[option] > problem.release[options].min():
                barred.append([-1, int(problem.release[option]) - 1])
                cp.add_linear_expression_in_domain(
                    start, cp_model.Domain.from_intervals(barred).complement()
                ).only_enforce_if(literal)
        if len({*times}) == 1 and not problem.pauses[task]:
            return times[0], start + times[0]
        domain = (
            cp_model.Domain(min(times), max(self.horizon, *times))
            if problem.pauses[task]
            else cp_model.Domain.from_values(times)
        )
        length, finish, work = (
            cp.new_int_var_from_domain(domain, ""),
            self._variable(),
            cp_model.LinearExpr.weighted_sum(chosen, times),
        )
        cp.add(length >= work if problem.pauses[task] else length == work)
        cp.add(finish == start + length)
        for option, literal in zip(options, chosen, strict=True) if problem.pauses[task] else ():
            self._add_pauses(int(option), literal, length)
        return length, finish

    def _add_pauses(self, option: int, is_chosen: Any, length: Any) -> None:
        """The length depends on the openings in which the task starts and ends."""
        cp, problem, time = self.cp, self.problem, int(self.problem.time[option])
        shut = cp_model.Domain.from_intervals((problem.closures[option] - [0, 1]).tolist())
        openings = shut.complement().intersection_with(cp_model.Domain(0, 3 * self.horizon + time))
        first, last = np.reshape(openings.flattened_intervals(), (-1, 2)).T
        closed_before = first - np.append(0, (last + 1 - first).cumsum()[:-1])
        added = closed_before[None] - closed_before[:, None]
        earliest = np.maximum(first[:, None], first[None] + 1 - max(time, 1) - added)
        latest = np.minimum(last[:, None], last[None] + 1 - max(time, 1) - added)
        fits, cases = (earliest <= latest) & (earliest <= self.horizon), []
        for pause in np.unique(added[fits]).tolist():
            cases.append(case := cp.new_bool_var(""))
            spans = np.stack([earliest, latest], axis=-1)[fits & (added == pause)].tolist()
            start = self.start[problem.task[option]]
            cp.add_linear_expression_in_domain(start, cp_model.Domain.from_intervals(spans)).only_enforce_if(
                case
            )
            cp.add(
                length >= time + pause if problem.may_last_longer else length == time + pause
            ).only_enforce_if(case)
        cp.add_exactly_one([*cases, ~is_chosen])

    def _any_of(self, options: Any) -> Any:
        """A literal for whether one of these options of one task is chosen."""
        if len(options) == len(self._options[self.problem.task[options[0]]]):
            return self.cp.new_constant(1)
        if len(options) == 1:
            return self.chosen[options[0]]
        literal = self.cp.new_bool_var("")
        self.cp.add(literal == sum(self.chosen[option] for option in options))
        return literal

    def _interval(self, options: tuple[int, ...]) -> tuple[Any, Any]:
        """The interval of a task if it takes one of these options, and a literal for whether it does."""
        if options not in self._intervals:
            task, times = self.problem.task[options[0]], {*self.problem.time[list(options)].tolist()}
            there, start = self._any_of(options), self.start[task]
            if len(times) == 1 and not self.problem.pauses[task]:
                interval = self.cp.new_optional_fixed_size_interval_var(start, times.pop(), there, "")
            else:
                interval = self.cp.new_optional_interval_var(
                    start, self._length[task], self.finish[task], there, ""
                )
            self._intervals[options] = interval, there
        return self._intervals[options]

    def _on_sites(self, task: int) -> dict[int, Any]:
        options, site = self._options[task], self.problem.site
        return {
            own: self._interval(tuple(options[site[options] == own]))[1]
            for own in np.unique(site[options]).tolist()
        }

    def _add_edge(self, parent: int, child: int, delays: np.ndarray) -> None:
        cp, gap = self.cp, self.start[child] - self.finish[parent]
        cp.add(gap >= 0)
        if not delays.any():
            return
        senders, receivers = self._on_sites(parent), self._on_sites(child)
        remote = {
            (one, other): int(delays[one, other]) for one in senders for other in receivers if one != other
        }
        least, apart = min((time for time in remote.values() if time >= 0), default=0), cp.new_bool_var("")
        cp.add(gap >= least).only_enforce_if(apart)
        for ends, others in (senders, receivers), (receivers, senders):
            for site, there in ends.items():
                cp.add_bool_or([~there, apart, *([others[site]] if site in others else [])])
                cp.add_bool_or([~there, ~apart, ~others[site]] if site in others else [True])
        for (one, other), time in (pair for pair in remote.items() if pair[1] != least):
            both = [senders[one], receivers[other]]
            (cp.add(gap >= time) if time >= 0 else cp.add_bool_or([])).only_enforce_if(both)

    def _add_holder(self, holder: Holder, in_pairs: bool) -> None:
        problem, cp, users = self.problem, self.cp, collections.defaultdict(list)
        for at, (option, amount) in enumerate(
            zip(holder.options.tolist(), holder.amounts.tolist(), strict=True)
        ):
            users[problem.task[option], amount, problem.time[option] > 0].append((option, at))
        both = {key: self._interval(tuple(option for option, _ in own)) for key, own in users.items()}
        # CP-SAT would keep even an empty interval out of the others.
        lasting = [key for key in users if key[2]]
        intervals, amounts = [both[key][0] for key in lasting], [key[1] for key in lasting]
        if any(len(self._options[task]) > 1 for task, *_ in users):
            area = (problem.time[holder.options] * holder.amounts.astype(float)).sum()
            if area < 2**60 and holder.capacity * self.horizon < 2**60:
                loads = (problem.time[holder.options] * holder.amounts).tolist()
                cp.add(
                    cp_model.LinearExpr.weighted_sum([self.chosen[one] for one in holder.options], loads)
                    <= holder.capacity * self._makespan
                )
        if holder.capacity > 1:
            for begins, ends, amount in holder.absences.tolist():
                intervals.append(cp.new_fixed_size_interval_var(begins, ends - begins, ""))
                amounts.append(amount)
            cp.add_cumulative(intervals, amounts, holder.capacity)
            return
        cp.add_no_overlap(intervals)
        turns = [(int(key[0]), both[key][1], own[0][1]) for key, own in users.items()]
        if (
            holder.setups is not None
            or holder.in_order
            or (in_pairs and all(len(self._options[task]) == 1 for task, *_ in turns))
        ):
            self._add_sequence(holder, turns)

    def _add_sequence(self, holder: Holder, turns: list[tuple[int, Any, int]]) -> None:
        """Each of the `turns` is a task, a literal for whether it is here, and its index in the setups."""
        cp, job, index = self.cp, self.problem.job, [at for *_, at in turns]
        setups = (
            np.zeros((len(turns) + 1, len(turns)), int)
            if holder.setups is None
            else holder.setups[[*index, -1]][:, index]
        )
        # Between any two tasks lies at least the shortest way through others.
        least = setups.copy()
        for via in range(len(turns)):
            own = self.problem.time[holder.options][self.problem.task[holder.options] == turns[via][0]].min()
            least = np.minimum(least, least[:, via, None] + own + least[via])
        for at, (task, there, _) in enumerate(turns):
            cp.add(self.start[task] >= int(least[-1, at])).only_enforce_if(there)
        for (at, (one, here, _)), (to, (other, there, _)) in itertools.combinations(enumerate(turns), 2):
            if one == other:
                continue
            jobs = int(job[one]), int(job[other])
            is_shared = holder.in_order and min(jobs) >= 0 and jobs[0] != jobs[1]
            first = (
                (self._before[jobs] if jobs[0] < jobs[1] else ~self._before[jobs[::-1]])
                if is_shared
                else cp.new_bool_var("")
            )
            cp.add(self.start[other] >= self.finish[one] + int(least[at, to])).only_enforce_if(
                [first, here, there]
            )
            cp.add(self.start[one] >= self.finish[other] + int(least[to, at])).only_enforce_if(
                [~first, here, there]
            )
        is_longer = (least < setups) & (np.arange(len(setups))[:, None] != np.arange(len(turns)))
        if is_longer.any() or (self.problem.setup_time and setups.any()):
            self._add_circuit(turns, setups)

    def _add_circuit(self, turns: list[tuple[int, Any, int]], setups: np.ndarray) -> None:
        """Says which task follows which directly. The last node begins and ends the sequence."""
        cp, depot = self.cp, len(turns)
        arcs = [(depot, depot, is_idle := cp.new_bool_var(""))]
        for to, (task, there, _) in enumerate(turns):
            arcs += [(to, to, ~there), (to, depot, cp.new_bool_var(""))]
            cp.add_implication(is_idle, ~there)
            for at in (at for at in range(depot + 1) if at != to):
                arcs.append((at, to, follows := cp.new_bool_var("")))
                free = 0 if at == depot else self.finish[turns[at][0]]
                cp.add(self.start[task] >= free + int(setups[at, to])).only_enforce_if(follows)
                self._setups.append(int(setups[at, to]) * follows)
        cp.add_circuit(arcs)

    def _add_disk(self, disk: Disk) -> None:
        """An output is held from its task's start until that and all its children have ended."""
        problem, intervals, amounts = self.problem, [], []
        for task in np.intersect1d(problem.task[disk.options], np.flatnonzero(disk.keeps)).tolist():
            gone, there = self._variable(), self._any_of(disk.options[problem.task[disk.options] == task])
            for reader in task, *problem.edges[problem.edges[:, 0] == task, 1].tolist():
                self.cp.add(gone >= self.finish[reader])
            intervals.append(
                self.cp.new_optional_interval_var(self.start[task], self._variable(), gone, there, "")
            )
            amounts.append(int(disk.keeps[task]))
        self.cp.add_cumulative(intervals, amounts, disk.size)

    def _add_all_processors(self) -> None:
        """However tasks are spread over the processors, no more run at once than there are."""
        problem, holds = self.problem, np.zeros(len(self.problem.task), bool)
        machines = [one for one in problem.holders if one.capacity == 1]
        for holder in machines:
            holds[holder.options] = problem.time[holder.options] > 0
        tasks = [tuple(options.tolist()) for options in self._options if holds[options].all()]
        if len(machines) < len(tasks) and any(len(options) > 1 for options in tasks):
            self.cp.add_cumulative(
                [self._interval(options)[0] for options in tasks], [1] * len(tasks), len(machines)
            )

    def _break_symmetry(self, sites: list[int]) -> None:
        """Of sites that are alike, each is first used by a longer task than the next one is."""
        earlier: list[dict[int, Any]] = []
        for task in np.argsort(
            [-self.problem.time[options].max() for options in self._options], kind="stable"
        ):
            if sites[0] in (on := self._on_sites(task)):
                for before, site in itertools.pairwise(sites):
                    self.cp.add_bool_or([~on[site], *(one[before] for one in earlier)])
                earlier.append(on)

    def _objective(self) -> Any:
        cp, problem = self.cp, self.problem
        terms = [problem.makespan * self._makespan, problem.setup_time * sum(self._setups)]
        greatest = cp.new_int_var(
            0, self.horizon * max((job.max_lateness for job in problem.jobs), default=0), ""
        )
        for job in problem.jobs:
            flow, late, is_late = self._variable(), self._variable(), cp.new_bool_var("")
            for task in job.tasks:
                cp.add(flow >= self.finish[task] - job.release) if job.flow_time else None
                cp.add(late >= self.finish[task] - job.due) if job.due >= 0 else None
            cp.add(late == 0).only_enforce_if(~is_late)
            cp.add(greatest >= job.max_lateness * late)
            terms += [job.flow_time * flow, job.tardiness * late, job.late_jobs * is_late]
        return sum(terms) + greatest
