"""A problem as the core reads it. `model.h` says what each array means, and `reading.h` checks it."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from jaxsched._bounds.prices import prices_for
from jaxsched._bounds.reachability import linked_cells
from jaxsched._core import library
from jaxsched._core.lines import NO_LINE
from jaxsched._core.resource_tables import only_processors, rule_resources, site_resources, unary_resource
from jaxsched._core.rule_tables import fixed_starts, rule_arrays
from jaxsched._model.by_site import possible_times
from jaxsched._model.ports import bandwidth_of
from jaxsched._model.problem import Problem
from jaxsched._model.rules.modes import by_mode
from jaxsched._model.rules.plain import times_by_mode
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import parents_first
from jaxsched._timing.cores import with_cores, with_first_cores
from jaxsched._timing.graph import GAPS_IN_ONE_PASS
from jaxsched._timing.margins import urgency_of, waits_of_rules
from jaxsched._timing.plan import Plan

Arrays = dict[str, Any]
# A grid holds four amounts of a byte each, tasks of up to this time, and so many units of time in all.
_BYTE_GUARDS, _LONGEST_IN_GRID, _MOST_GRID_CELLS = 0x80808080, 32, 2**15
_NONE = np.zeros(0)


class Score(NamedTuple):
    """Plans rank by their `excess` over the limits, then by the objective's `value`, then by `makespan`."""

    excess: float
    value: float
    makespan: float


class Placed(NamedTuple):
    """A plan as the core has timed and scored it, in its own modes and from its own origin. All are `[n]`,
    but for the `[3]` score and the `[1]` time by which it breaks the rules.
    """

    mode: np.ndarray
    order: np.ndarray
    start: np.ndarray
    finish: np.ndarray
    score: np.ndarray
    breach: np.ndarray

    @classmethod
    def blank(cls, *shape: int) -> "Placed":
        """Arrays for the core to write into: `[n]`, or `[count, n]` for many plans."""
        (mode, order), (start, finish) = np.zeros((2, *shape), np.int32), np.zeros((2, *shape))
        return cls(mode, order, start, finish, np.zeros((*shape[:-1], 3)), np.zeros((*shape[:-1], 1)))

    @property
    def rating(self) -> Score:
        return Score(*self.score.tolist())


class Tables:
    """A mode is a site if there are sites, and else a processor. With rules a site has one for each way.

    Attributes:
        problem: without padding.
        origin: the moment from which the core counts time.
        arrays: all of the core's model, with the makespan as its goal.
    """

    def __init__(self, problem: Problem, origin: float = 0.0) -> None:
        self.problem, self.origin, sites, rules = problem, origin, problem._sites, problem._rules
        processors = np.arange(len(problem.machine), dtype=np.int32)
        self._leader: np.ndarray = sites.leader if sites else processors
        self._mode: np.ndarray = sites.site if sites else processors
        self._ways = rules.need.shape[1] if rules else 1
        if rules:
            leader, site = np.unique(rules.leader, return_inverse=True)
            self._leader, self._mode = leader.repeat(self._ways), site * self._ways
            times = times_by_mode(problem)[..., leader].swapaxes(1, 2).reshape(len(problem.times), -1)
        else:
            times = self.by_mode(possible_times(problem))
        if not problem.modes and not problem._begun and (cells := linked_cells(problem)) is not None:
            times = np.where(self.by_mode(cells), times, np.inf)
        arrays = site_resources(sites, origin) if sites else only_processors(len(times))
        head = self._heads(times, arrays["is_exclusive"])
        arrays |= _choices(times) | self._graph(times, head) | self._transfers() | self._tariff()
        arrays |= {"has_rules": False, "urgency": urgency_of(problem, times.min(axis=1), origin)} | NO_LINE
        if rules:
            arrays |= rule_arrays(problem, self._leader, times, arrays["horizon"])
            arrays |= rule_resources(
                rules, self._leader, arrays["horizon"], not (rules.rewinds or len(arrays["fixed"]))
            )
            # Lags alone may put a task off, which the decoder need not find out by going back.
            self._own_head, head = head, np.maximum(head, rules.head[:, None]) if problem.lags else head
        arrays |= {"tasks": len(times), "modes": len(self._leader), "machines": len(problem.rent)}
        arrays |= {"times": times, "head": head, "tail": 0.0, "machine": problem.machine[self._leader]}
        arrays["grid_length"] = _grid_length(arrays)
        self.arrays = as_arguments(arrays | _shortest(len(times)) | {"prices": _NONE})

    @functools.cached_property
    def prices(self) -> np.ndarray:
        """`[m]`, those of the lower bound if only each mode's load counts, and else empty."""
        arrays = self.arrays
        times, head = arrays["times"], np.atleast_2d(arrays["head"])
        shares = arrays["guard"].size or not arrays["is_exclusive"].all()
        if arrays["neighbour"].size or arrays["has_rules"] or shares or (head != head[0]).any():
            return _NONE
        return prices_for(times, np.broadcast_to(head[0], times.shape[1]))

    def by_mode(self, table: np.ndarray) -> np.ndarray:
        """The columns of the processors that stand for modes."""
        return table if len(self._leader) == table.shape[-1] and self._ways == 1 else table[..., self._leader]

    def given(self, plan: Plan | Schedule) -> Placed:
        """A plan of the problem for the core to time. A task whose processor is -1 is free."""
        placed = Placed.blank(len(plan.order))
        placed.mode[:] = np.where(plan.processor < 0, -1, self._mode[plan.processor])
        placed.order[:] = plan.order
        if rules := self.problem._rules:
            way = np.asarray(getattr(plan, "mode", 0))
            placed.mode[:] = np.where((placed.mode < 0) | (way >= self._ways), -1, placed.mode + way)
            pairs = np.column_stack([rules.earlier, rules.later])[rules.earlier != rules.later]
            placed.order[:] = parents_first(pairs, placed.order)
        return placed

    def place(self, plan: Plan | Schedule | None = None, **goal: Any) -> Placed:
        """Times and scores a plan, or else makes HEFT's. `goal` replaces some of the `arrays`."""
        tasks = len(self.problem.times)
        placed = self.given(plan or Plan(np.full(tasks, -1), self.problem._topology.order))
        settings = {"as_heft": plan is None, "gaps": GAPS_IN_ONE_PASS}
        library.call("place", **self.arrays | goal | settings | placed._asdict())
        return placed

    def schedule(self, placed: Placed) -> Schedule:
        """The core's plan on the problem's processors. Without rules, only its replay is exact."""
        if self.problem._rules:
            return self._schedule_by_rules(
                placed, placed.breach[0] == 0 and placed.finish.max() < self.arrays["horizon"]
            )
        order = placed.order[np.lexsort((placed.finish[placed.order], placed.start[placed.order]))]
        start, finish = placed.start + self.origin, placed.finish + self.origin
        schedule = Schedule(placed.mode, start, finish, order, finish.max())
        return with_cores(self.problem, schedule) if len(self._leader) < len(self._mode) else schedule

    def retime(self, plan: Schedule, stretch: np.ndarray | float = 1.0, judges: bool = False) -> Schedule:
        """`replay` for a problem with rules. With greatest lags, no task starts before the plan says.

        Unless it `judges`, the makespan is finite even if windows or greatest lags break.
        """
        arrays, plan = self.arrays, dataclasses.replace(plan, order=np.asarray(plan.order))
        times, head = arrays["times"] * np.reshape(stretch, (-1, 1)), self._own_head
        if arrays["patience"]:
            head = np.maximum(head, np.where(fixed_starts(self.problem) < np.inf, 0, plan.start)[:, None])
        changes = {
            "times": times,
            "head": head,
            "lead": 0 * arrays["lead"],
            "appends": 0 * arrays["appends"] + 1,
        }
        changes |= {"has_one_order": False, "grid_length": 0, "horizon": np.inf, "gaps": GAPS_IN_ONE_PASS}
        placed = self.given(plan)
        library.call("place", **arrays | changes | placed._asdict(), as_heft=False)
        schedule = self._schedule_by_rules(placed, not (judges and placed.breach[0]))
        is_kept = (placed.mode == self.given(plan).mode).all() and placed.finish.max() < arrays[
            "horizon"
        ] * np.max(stretch, initial=1)
        return schedule if is_kept else dataclasses.replace(schedule, makespan=np.inf)

    def _schedule_by_rules(self, placed: Placed, is_feasible: bool) -> Schedule:
        problem, (processor, way) = self.problem, (self._leader[placed.mode], placed.mode % self._ways)
        start, finish = placed.start.copy(), placed.finish.copy()
        if begun := problem._begun:
            # A task that stays on its site is offered its old core.
            stays = begun.stay | (self._mode[begun.processor] == self._mode[processor])
            processor, finish = (
                np.where(stays, begun.processor, processor),
                np.where(begun.stay, begun.finish, finish),
            )
        order = parents_first(
            problem.edges, placed.order[np.lexsort((finish[placed.order], start[placed.order]))]
        )
        schedule = Schedule(
            processor.astype(np.int32), start, finish, order, finish.max() if is_feasible else np.inf, way
        )
        if len(self._leader) == len(self._mode) * self._ways:
            return schedule
        assert problem._rules
        cores = by_mode(problem)["cores"][np.arange(len(way)), way]
        return with_first_cores(schedule, problem._rules.leader, cores)

    def _heads(self, times: np.ndarray, is_exclusive: np.ndarray) -> np.ndarray:
        """The soonest starts: one number, `[n, 1]`, `[1, m]` or `[n, m]`."""
        problem, sites = self.problem, self.problem._sites
        release = problem.release[:, None] if problem.release.ndim == 1 else self.by_mode(problem.release)
        available = self.by_mode(problem.available)
        # The core tells a row from a column by its size.
        if len(release) != len(available) and (release == release[0]).all():
            release = release[:1]
        head = np.maximum(release, available[None] if np.ptp(available) else available[0])
        if sites and (resource := unary_resource(sites)) is not None and sites.running.until.any():
            busy_until, running = np.zeros(len(self._leader)), sites.running
            np.maximum.at(
                busy_until, self._mode[running.processor], running.until * running.need[:, resource]
            )
            head = np.maximum(head, busy_until * (is_exclusive[:, None] & (times > 0)))
        if problem._rules and (is_fixed := (fixed := fixed_starts(problem)) < np.inf).any():
            # A fixed task that is not yet released breaks its latest start, but one that has begun cannot.
            head = np.where(problem._begun.stay[:, None], 0, head) if problem._begun else head
            head = np.maximum(head, np.where(is_fixed, fixed, 0)[:, None])
        head = np.maximum(head - self.origin, 0)
        return head if np.ptp(head) else head[0, 0]

    def _links(self, table: np.ndarray, local: float) -> np.ndarray:
        """`[m, m]` between modes. Cores are handed out afterwards, so a site's own link always counts."""
        leader = self._leader[:: self._ways]
        links, second = table[np.ix_(leader, leader)].astype(float), leader.copy()
        np.maximum.at(second, self._mode // self._ways, np.arange(len(self._mode), dtype=second.dtype))
        np.fill_diagonal(links, np.where(second > leader, table[leader, second], local))
        return links if self._ways == 1 else links.repeat(self._ways, 0).repeat(self._ways, 1)

    def _graph(self, times: np.ndarray, head: np.ndarray) -> Arrays:
        """The arcs and links in both directions, and the means by which tasks are ranked."""
        problem, topology = self.problem, self.problem._topology
        (inward, outward), allowed = topology.edge_index, times < np.inf
        latency = pace = np.zeros((0, 0))
        missing = np.zeros((0, 0), bool)
        is_free = not problem.latency.any() and not problem.data.any() and problem.bandwidth.all()
        if len(problem.edges) and not is_free:
            bandwidth = self._links(bandwidth_of(problem), np.inf)
            missing = bandwidth == 0
            latency = np.where(missing, 0, self._links(problem.latency, 0))
            pace = 1 / np.where(missing, np.inf, bandwidth)
        remote = ~missing & ~np.eye(len(missing), dtype=bool)
        mean_latency, mean_pace = (
            table.sum(where=remote) / max(int(remote.sum()), 1) for table in (latency, pace)
        )
        mean_time = times.sum(axis=1, where=allowed) / np.maximum(allowed.sum(axis=1), 1)

        slowest = np.maximum(pace.max(initial=0), (1 / problem.port).max())
        delays = len(problem.edges) * latency.max(initial=0) + problem.data.sum() * slowest
        running = problem._sites.running.until.max() if problem._sites else 0
        running += waits_of_rules(problem)
        horizon = (
            2 * (np.max(head) + times.max(axis=1, where=allowed, initial=0).sum() + delays + running) + 1
        )
        latency = np.where(missing, horizon, latency)
        has_delays = latency.any() or (pace.any() and problem.data.any())
        return {
            "topological": topology.order,
            "offsets": topology.offsets,
            "neighbour": [problem.edges[inward, 0], problem.edges[outward, 1]],
            "data": problem.data[topology.edge_index],
            "latency": [latency, latency.T] if has_delays else _NONE,
            "pace": [pace, pace.T] if has_delays else _NONE,
            "mean_time": mean_time,
            "mean_latency": mean_latency,
            "mean_pace": mean_pace,
            "typical_time": mean_time.mean(),
            "typical_delay": mean_latency + mean_pace * problem.data.sum() / max(len(problem.data), 1),
            "least_load": times.min(axis=1).sum() / times.shape[1],
            "horizon": horizon,
        }

    def _transfers(self) -> Arrays:
        problem = self.problem
        if not (ports := problem._ports):
            return {"item_child": np.zeros(0, np.int32)}
        size = ports.share * problem.data[ports.edge]
        sent = np.flatnonzero(size > 0)
        return {
            "item_offsets": np.searchsorted(sent, ports.offsets),
            "item_child": problem.edges[ports.edge[sent], 1],
            "item_parcel": ports.parcel[sent],
            "item_size": size[sent],
            "port_pace": 1 / problem.port,
        }

    def _tariff(self) -> Arrays:
        problem = self.problem
        transfer_price = (
            self._links(problem.transfer_price, 0)
            if problem.data.any() and problem.transfer_price.any()
            else _NONE
        )
        return {
            "cores": by_mode(problem)["cores"] if problem.modes else problem.cores,
            "price": self.by_mode(problem.price),
            "power": self.by_mode(problem.power),
            "rent": problem.rent,
            "billing_period": problem.billing_period,
            "idle_power": problem.idle_power,
            "transfer_price": transfer_price if transfer_price.any() else _NONE,
            "has_rent": problem.rent.any(),
        }


def as_arguments(arrays: Arrays) -> dict[str, np.ndarray]:
    """The core keeps pointers into these, so they must not be copies that last only for a call."""
    return {name: library.as_argument(values) for name, values in arrays.items()}


def _shortest(tasks: int) -> Arrays:
    """The goal that is the makespan alone."""
    goal: Arrays = dict.fromkeys(("cost", "energy", "tardiness", "flow_time", "quantile"), 0.0)
    goal |= dict.fromkeys(("late_jobs", "max_lateness", "setup_time"), 0.0) | {"due": np.zeros(tasks)}
    goal |= dict.fromkeys(("job_weight", "job_flow_weight", "job_due", "job_release"), _NONE)
    goal |= {"job_offsets": [0], "job_tasks": _NONE.astype(np.int32)}
    goal |= {"makespan": 1.0, "noise": 0.0, "deviations": 0.0, "samples": 0, "rewards_waiting": False}
    return goal | {"deadline": _NONE, "budget": np.inf, "least": 0.0, "time_scale": 1.0, "money_scale": 1.0}


def _grid_length(arrays: Arrays) -> int:
    """How long a grid must be to stand in for the profiles, or 0 if none can."""
    guards = arrays["guard"].tolist()
    is_in_bytes = guards and all(guard & _BYTE_GUARDS == guard for guard in guards)
    if arrays["has_rules"] and not arrays["is_reversible"]:
        return 0
    if not is_in_bytes or any(len(arrays[name]) for name in ("latency", "item_child", "running_mode")):
        return 0
    times, head = np.where(arrays["times"] < np.inf, arrays["times"], 0), arrays["head"]
    length = np.max(head) + times.max(axis=1).sum() + 1
    is_small = times.max() <= _LONGEST_IN_GRID and length * len(arrays["capacity"]) <= _MOST_GRID_CELLS
    return int(length) if is_small and not np.any(times % 1) and not np.any(head % 1) else 0


def _choices(times: np.ndarray) -> Arrays:
    """The tasks that can take every mode share one list."""
    allowed, modes = times < np.inf, times.shape[1]
    count = allowed.sum(axis=1)
    own = np.where(count < modes, count, 0)
    return {
        "choice": np.append(np.arange(modes), allowed[own > 0].nonzero()[1]),
        "choice_first": np.where(own > 0, modes + own.cumsum() - own, 0),
        "choice_count": count,
    }
