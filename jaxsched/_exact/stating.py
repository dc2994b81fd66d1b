"""From a problem to its `Statement`. What that cannot say is left out, which keeps a bound a bound."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxsched._exact.statement import Disk, Found, Holder, Job, Limit, Statement, Stock
from jaxsched._exact.ticks import Ticks
from jaxsched._model.fields import labels_of
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.rules.calendars import SHUT
from jaxsched._model.rules.layout import rules_of
from jaxsched._model.rules.network import arcs_of
from jaxsched._model.rules.plain import times_by_mode
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.completion import Orders
from jaxsched._timing.links import delay
from jaxsched._timing.margins import waits_of_rules

OBJECTIVES = "makespan", "setup_time", "flow_time", "tardiness", "late_jobs", "max_lateness"
# The horizon has at most so many ticks if they are exact, and else about the second number.
_MOST_TICKS, _ROUNDED_TICKS = 2**30, 2**24
_MOST_WEIGHT = 2**16
# Amounts of more units than this may have been rounded up.
_EXACT_UNITS = 100_000
_POINTS = "start", "finish"


class Translation:
    """A problem without padding in both forms.

    Attributes:
        ticks: of time.
        scale: a unit of the objective, in the statement's.
        slack: by how much rounding can have lowered a plan's objective there.
    """

    def __init__(
        self,
        problem: Problem,
        weights: Mapping[str, float],
        orders: Orders,
        deadlines: Mapping[str, np.ndarray],
    ) -> None:
        """`weights` are those of the `OBJECTIVES`. Each of the `deadlines` has a name and `[n]` times."""
        problem = without_ports(problem)
        if not problem._rules:
            problem = dataclasses.replace(problem, _sites=None)
            problem = dataclasses.replace(problem, _rules=rules_of(problem))
        assert problem._rules
        self._problem, self._rules = problem, problem._rules
        self._leader = np.unique(self._rules.leader)
        times = times_by_mode(problem)[..., self._leader]
        self._task, self._mode, self._site = np.nonzero(times < np.inf)
        self._processor, self._time = self._leader[self._site], times[times < np.inf]
        self._pauses = (
            np.zeros(len(times), bool) if problem.pauses is None or not problem.closed else problem.pauses > 0
        )
        earliest = np.maximum(problem.release.reshape(len(times), -1), problem.available[None])
        release = earliest[self._task, self._processor]
        if problem.holds is not None or problem.modes:
            release = np.maximum(release, self._opens())
        delays = delay(
            problem, self._leader[None, :, None], self._leader[None, None], problem.data[:, None, None]
        )
        horizon = (
            release.max()
            + times.max(axis=(1, 2), where=times < np.inf, initial=0).sum()
            + waits_of_rules(problem)
        )
        horizon = max(horizon + delays.max(axis=(1, 2), where=delays < np.inf, initial=0).sum(), 1e-300)

        counted = [orders.release, orders.due] if any(map(weights.get, OBJECTIVES[2:])) else []
        lags = arcs_of(problem.lags) if problem.lags else np.zeros((3, 0), int)
        numbers = [self._time, release, delays, lags[2], self._rules.moments[:-1], *counted]
        numbers += [problem.setups, problem.first_setup, problem.fixed_start, problem.available]
        values = np.concatenate([np.ravel(one) for one in numbers if one is not None])
        self.ticks = Ticks.of(values[values <= horizon], horizon, _MOST_TICKS, _ROUNDED_TICKS)
        self._horizon, down = horizon, self.ticks.down
        repeats = problem.closed is not None and bool((problem.closed.every < np.inf).any())
        arcs = [Limit(*row) for row in self._lags(*lags)]
        self.statement = Statement(
            task=self._task,
            site=self._site,
            time=down(self._time),
            release=down(release),
            closures=list(self._closures()),
            pauses=self._pauses,
            may_last_longer=not self.ticks.is_exact or repeats,
            edges=problem.edges,
            delays=np.where(delays < np.inf, down(np.where(delays < np.inf, delays, 0)), -1),
            lags=np.array([one[1:] for one in arcs if not one.name], int).reshape(-1, 3),
            limits=[one for one in arcs if one.name] + list(self._windows(deadlines)),
            holders=list(self._holders()),
            stocks=list(self._stocks()),
            disks=list(self._disks()),
            job=np.full(len(times), -1) if problem.job is None else problem.job,
            alike=[] if np.ndim(problem.storage) else self._alike(times, earliest[:, self._leader], delays),
            horizon=int(self.ticks.up(horizon)) + 1,
            **self._objective(weights, orders),
        )

    def schedule(self, found: Found) -> Schedule:
        """The schedule of an answer. Its processors stand for sites, and its times are rounded."""
        start = found.start / self.ticks.scale
        finish = start + self._time[found.option]
        order = self._problem._topology.order
        order = order[np.lexsort((finish[order] > start[order], start[order]))]
        return Schedule(
            self._processor[found.option], start, finish, order, finish.max(), self._mode[found.option]
        )

    def found(self, schedule: Schedule, value: int) -> Found:
        own = (self._mode == schedule.mode[self._task]) & (
            self._processor == self._rules.leader[schedule.processor][self._task]
        )
        return Found(np.flatnonzero(own), self.ticks.down(schedule.start), value)

    def _disks(self) -> Iterator[Disk]:
        rules = self._rules
        for disk in np.flatnonzero(rules.disk_size):
            size = int(rules.disk_size[disk])
            rounding = 2 * (size > _EXACT_UNITS)
            options = np.flatnonzero(rules.disk[self._processor] == disk)
            yield Disk(size + rounding, options, np.maximum(rules.keeps - rounding, 0))

    def _need(self, holder: int) -> np.ndarray:
        """`[o]`, what each option takes of a holder."""
        rules = self._rules
        need = (rules.need[self._task, self._mode] * (rules.holder[self._processor] == holder)).sum(axis=1)
        return np.minimum(need, rules.capacity[holder]) * (self._time > 0)

    def _opens(self) -> np.ndarray:
        """`[o]`, when all processors that an option holds are available."""
        rules, opens = self._rules, np.zeros(len(self._rules.capacity))
        opens[rules.holder[:, 0]] = self._problem.available
        holds = (rules.need[self._task, self._mode] > 0) & (self._time > 0)[:, None]
        return (opens[rules.holder[self._processor]] * holds).max(axis=1)

    def _absences(self, holder: int) -> np.ndarray:
        """`(from, until, amount)` rows in ticks. Closures repeat only as far as they are spelt out."""
        rules, closed = self._rules, self._problem.closed
        begins, ends = rules.moments[rules.away_first], rules.moments[rules.away_last]
        own = (rules.away_holder == holder) & (begins < self._horizon)
        own &= (ends < np.inf) | (closed is None or bool((closed.every == np.inf).all()))
        rows = np.column_stack(
            [
                self.ticks.up(begins[own]),
                self.ticks.down(np.minimum(ends[own], 2 * self._horizon + 1)),
                rules.away_amount[own],
            ]
        )
        return rows[rows[:, 0] < rows[:, 1]]

    def _closures(self) -> Iterator[np.ndarray]:
        rules = self._rules
        shut = {
            own: (rows := self._absences(own))[rows[:, 2] == SHUT, :2] for own in np.unique(rules.away_holder)
        }
        for task, mode, processor, time in zip(
            self._task, self._mode, self._processor, self._time, strict=True
        ):
            uses = (rules.need[task, mode] > 0) | (np.arange(rules.need.shape[2]) == 0)
            stops = rules.holder[processor, uses] if shut and time > 0 else ()
            yield np.vstack([np.zeros((0, 2), int), *(shut[own] for own in stops if own in shut)])

    def _holders(self) -> Iterator[Holder]:
        problem, rules = self._problem, self._rules
        for holder in np.flatnonzero(rules.capacity).tolist():
            need, machine, spare = (
                self._need(holder),
                rules.owner[holder],
                int(rules.capacity[holder] > _EXACT_UNITS),
            )
            if not len(options := np.flatnonzero(need)):
                continue
            absences, setups = self._absences(holder), None
            if (
                machine >= 0
                and problem.setups is not None
                and (problem.setups[machine].any() or problem.first_setup[machine].any())
            ):
                family = problem.family[self._task[options]]
                between = problem.setups[machine][np.ix_(family, family)] * (family >= 0)[:, None]
                setups = self.ticks.down(
                    np.vstack([between, problem.first_setup[machine, family]]) * (family >= 0)
                )
            in_order = machine >= 0 and problem.same_order is not None and bool(problem.same_order[machine])
            partly = absences[absences[:, 2] > 0] - [0, 0, spare]
            yield Holder(
                int(rules.capacity[holder]) + spare, options, need[options] - spare, partly, setups, in_order
            )

    def _stocks(self) -> Iterator[Stock]:
        problem, rules = self._problem, self._rules
        used = problem.needs.keys() | (problem.modes.needs if problem.modes else ())
        names = [name for name in sorted(used & problem.stocks.keys()) if problem.stocks[name] < np.inf]
        for at, name in enumerate(names):
            spare = 2 * int(rules.stock[at] > _EXACT_UNITS)
            use = np.maximum(rules.use[self._task, self._mode, at] - spare, 0)
            yield Stock(f"the stock of {name} is {problem.stocks[name]:g}", use, int(rules.stock[at]) + spare)

    def _lags(
        self, source: np.ndarray, target: np.ndarray, length: np.ndarray
    ) -> Iterator[tuple[str, int, int, int]]:
        """The lags, of which the greatest ones have a name. A rounded finish may be a tick too soon."""
        name = labels_of(self._problem).task
        for first, second, least in zip(source.tolist(), target.tolist(), length.tolist(), strict=True):
            if least > -self._horizon:
                one, other = (f"the {_POINTS[at % 2]} of {name(at // 2)}" for at in (first, second))
                words = f"{one} is at most {abs(least):g} after {other}"
                leads_back = least < 0 or (least == 0 and second % 2 > first % 2)
                yield (
                    words * leads_back,
                    first,
                    second,
                    int(self.ticks.down(least)) - (second % 2 and not self.ticks.is_exact),
                )

    def _windows(self, deadlines: Mapping[str, np.ndarray]) -> Iterator[Limit]:
        problem, name = self._problem, labels_of(self._problem).task
        latest = [(words, times, 1) for words, times in deadlines.items()]
        latest += [
            ("{} starts by {:g}", problem.latest_start, 0),
            ("{} starts at {:g}", problem.fixed_start, 0),
        ]
        for words, times, point in latest:
            for task in () if times is None else np.flatnonzero(times < self._horizon).tolist():
                # A limit need not be a whole number of ticks, and must have room for rounding.
                tick = math.floor(times[task] * self.ticks.scale * (1 + 1e-12))
                yield Limit(words.format(name(task), times[task]), 2 * task + point, -1, -tick)
                if times is problem.fixed_start:
                    yield Limit(
                        words.format(name(task), times[task]), -1, 2 * task, int(self.ticks.down(times[task]))
                    )

    def _alike(self, times: np.ndarray, earliest: np.ndarray, delays: np.ndarray) -> list[list[int]]:
        problem, holder = self._problem, self._rules.holder[self._leader]
        if any(
            one is not None for one in (problem.closed, problem.setups, problem.holds, problem.same_order)
        ) or (problem.modes and problem.modes.holds.any()):
            return []
        is_own = (holder[:, None] == holder).sum(axis=1) == 1
        capacity = self._rules.capacity[holder]

        def can_trade(one: int, other: int) -> bool:
            traded = np.arange(len(holder))
            traded[[one, other]] = other, one
            is_same = all(
                np.array_equal(table[..., one], table[..., other]) for table in (times, earliest, capacity.T)
            )
            is_same = is_same and bool(((holder[one] == holder[other]) | (is_own[one] & is_own[other])).all())
            return is_same and np.array_equal(delays, delays[:, traded][..., traded])

        classes: list[list[int]] = []
        for site in range(len(holder)):
            if (own := next((own for own in classes if can_trade(own[0], site)), None)) is None:
                classes.append(own := [])
            own.append(site)
        return [own for own in classes if len(own) > 1]

    def _objective(self, weights: Mapping[str, float], orders: Orders) -> dict[str, Any]:
        """A count of late jobs has no unit of time, so its weight is for each tick."""
        tasks, job, ticks = len(self._pauses), self._problem.job, self.ticks
        can_be_late = orders.weight * (orders.due < self._horizon)
        table = np.array([orders.flow_weight, can_be_late, can_be_late * ticks.scale, can_be_late])
        table *= np.array([weights.get(name, 0.0) for name in OBJECTIVES[2:]])[:, None]
        own = np.array([weights.get(name, 0.0) for name in OBJECTIVES[:2]])
        every = np.append(table, own)
        by_tick = table[2].max() / max(self._horizon * ticks.scale, 1)
        largest = max(np.delete(table, 2, axis=0).max(), own.max(), by_tick, 1e-300)
        units = Ticks.of(every, largest, _MOST_WEIGHT, _MOST_WEIGHT)
        self.scale = ticks.scale * units.scale
        self.slack = 0 if ticks.is_exact else 4 * tasks * int(units.up(every.sum() - table[2].sum()))
        jobs = [
            Job(
                [at] if at < tasks else np.flatnonzero(job == at - tasks).tolist(),
                int(ticks.up(orders.release[at])) if table[0, at] else 0,
                int(ticks.up(orders.due[at])) if table[1:, at].any() else -1,
                *units.down(table[:, at]).tolist(),
            )
            for at in np.flatnonzero(table.any(axis=0)).tolist()
        ]
        return {"jobs": jobs} | dict(zip(OBJECTIVES, units.down(own).tolist(), strict=False))
