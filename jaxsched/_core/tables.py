"""A problem as the core reads it. `model.h` says what each array means, and `reading.h` checks it."""

import functools
from typing import Any, NamedTuple

import numpy as np

from jaxsched._bounds.prices import prices_for
from jaxsched._bounds.reachability import linked_cells
from jaxsched._core import library
from jaxsched._model.by_site import possible_times
from jaxsched._model.ports import bandwidth_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._model.sites import Sites
from jaxsched._timing.cores import with_cores
from jaxsched._timing.graph import GAPS_IN_ONE_PASS, GAPS_IN_SEARCH
from jaxsched._timing.plan import Plan

Arrays = dict[str, Any]
# A profile remembers at least this many stretches, and more while a pass takes under so many steps.
_FEWEST_STRETCHES, _STEPS_A_PASS = 64, 2**22
# A grid holds four amounts of a byte each, tasks of up to this time, and so many units of time in all.
_BYTE_GUARDS, _LONGEST_IN_GRID, _MOST_GRID_CELLS = 0x80808080, 32, 2**15
_NONE = np.zeros(0)


class Score(NamedTuple):
    """Plans rank by their `excess` over the limits, then by the objective's `value`, then by `makespan`."""

    excess: float
    value: float
    makespan: float


class Placed(NamedTuple):
    """A plan as the core has timed and scored it, in its own modes and from its own origin. All are `[n]`."""

    mode: np.ndarray
    order: np.ndarray
    start: np.ndarray
    finish: np.ndarray
    score: np.ndarray

    @classmethod
    def blank(cls, *shape: int) -> "Placed":
        """Arrays for the core to write into: `[n]`, or `[count, n]` for many plans."""
        (mode, order), (start, finish) = np.zeros((2, *shape), np.int32), np.zeros((2, *shape))
        return cls(mode, order, start, finish, np.zeros((*shape[:-1], 3)))

    @property
    def rating(self) -> Score:
        return Score(*self.score.tolist())


class Tables:
    """A mode is a site if the problem has sites, and else a processor.

    Attributes:
        problem: without padding.
        origin: the moment from which the core counts time.
        arrays: all of the core's model, with the makespan as its goal.
    """

    def __init__(self, problem: Problem, origin: float = 0.0) -> None:
        self.problem, self.origin, sites = problem, origin, problem._sites
        processors = np.arange(len(problem.machine), dtype=np.int32)
        self._leader: np.ndarray = sites.leader if sites else processors
        self._mode: np.ndarray = sites.site if sites else processors
        times = self.by_mode(possible_times(problem))
        if (cells := linked_cells(problem)) is not None:
            times = np.where(self.by_mode(cells), times, np.inf)
        arrays = _resources(sites, origin) if sites else _only_processors(len(times))
        head = self._heads(times, arrays["is_exclusive"])
        arrays |= _choices(times) | self._graph(times, head) | self._transfers() | self._tariff()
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
        if arrays["neighbour"].size or shares or (head != head[0]).any():
            return _NONE
        return prices_for(times, np.broadcast_to(head[0], times.shape[1]))

    def by_mode(self, table: np.ndarray) -> np.ndarray:
        """The columns of the processors that stand for modes."""
        return table if len(self._leader) == table.shape[-1] else table[..., self._leader]

    def given(self, plan: Plan | Schedule) -> Placed:
        """A plan of the problem for the core to time. A task whose processor is -1 is free."""
        placed = Placed.blank(len(plan.order))
        placed.mode[:] = np.where(plan.processor < 0, -1, self._mode[plan.processor])
        placed.order[:] = plan.order
        return placed

    def place(self, plan: Plan | Schedule | None = None, **goal: Any) -> Placed:
        """Times and scores a plan, or else makes HEFT's. `goal` replaces some of the `arrays`."""
        tasks = len(self.problem.times)
        placed = self.given(plan or Plan(np.full(tasks, -1), self.problem._topology.order))
        settings = {"as_heft": plan is None, "gaps": GAPS_IN_ONE_PASS}
        library.call("place", **self.arrays | goal | settings | placed._asdict())
        return placed

    def schedule(self, placed: Placed) -> Schedule:
        """The core's plan on the problem's processors. Only its replay is exact."""
        order = placed.order[np.lexsort((placed.finish[placed.order], placed.start[placed.order]))]
        start, finish = placed.start + self.origin, placed.finish + self.origin
        schedule = Schedule(placed.mode, start, finish, order, finish.max())
        return with_cores(self.problem, schedule) if len(self._leader) < len(self._mode) else schedule

    def _heads(self, times: np.ndarray, is_exclusive: np.ndarray) -> np.ndarray:
        """The soonest starts: one number, `[n, 1]`, `[1, m]` or `[n, m]`."""
        problem, sites = self.problem, self.problem._sites
        release = problem.release[:, None] if problem.release.ndim == 1 else self.by_mode(problem.release)
        available = self.by_mode(problem.available)
        # The core tells a row from a column by its size.
        if len(release) != len(available) and (release == release[0]).all():
            release = release[:1]
        head = np.maximum(release, available[None] if np.ptp(available) else available[0])
        if sites and (resource := _unary_resource(sites)) is not None and sites.running.until.any():
            busy_until, running = np.zeros(len(self._leader)), sites.running
            np.maximum.at(
                busy_until, self._mode[running.processor], running.until * running.need[:, resource]
            )
            head = np.maximum(head, busy_until * (is_exclusive[:, None] & (times > 0)))
        head = np.maximum(head - self.origin, 0)
        return head if np.ptp(head) else head[0, 0]

    def _links(self, table: np.ndarray, local: float) -> np.ndarray:
        """`[m, m]` between modes. Cores are handed out afterwards, so a site's own link always counts."""
        links, second = table[np.ix_(self._leader, self._leader)].astype(float), self._leader.copy()
        np.maximum.at(second, self._mode, np.arange(len(self._mode), dtype=second.dtype))
        np.fill_diagonal(links, np.where(second > self._leader, table[self._leader, second], local))
        return links

    def _graph(self, times: np.ndarray, head: np.ndarray) -> Arrays:
        """The arcs and links in both directions, and the means by which tasks are ranked."""
        problem, topology = self.problem, self.problem._topology
        (inward, outward), allowed = topology.edge_index, times < np.inf
        latency = pace = np.zeros((0, 0))
        missing = np.zeros((0, 0), bool)
        if len(problem.edges):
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
        transfer_price = self._links(problem.transfer_price, 0) if problem.data.any() else _NONE
        return {
            "cores": problem.cores,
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
    goal |= dict.fromkeys(("weight", "due", "released"), np.zeros(tasks))
    goal |= {"makespan": 1.0, "noise": 0.0, "deviations": 0.0, "samples": 0, "rewards_waiting": False}
    return goal | {"deadline": _NONE, "budget": np.inf, "least": 0.0, "time_scale": 1.0, "money_scale": 1.0}


def _grid_length(arrays: Arrays) -> int:
    """How long a grid must be to stand in for the profiles, or 0 if none can."""
    guards = arrays["guard"].tolist()
    is_in_bytes = guards and all(guard & _BYTE_GUARDS == guard for guard in guards)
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


def _only_processors(tasks: int) -> Arrays:
    """The resources of a problem in which each task has a processor to itself, and needs nothing else."""
    arrays: Arrays = dict.fromkeys(
        ("guard", "need", "capacity", "limited", "running_need"), _NONE.astype("u8")
    )
    arrays |= dict.fromkeys(("profile", "running_mode"), _NONE.astype(np.int32)) | {"running_until": _NONE}
    return arrays | {
        "is_exclusive": np.ones(tasks, bool),
        "share": np.ones(tasks),
        "gaps": GAPS_IN_SEARCH,
        "stretches": 2,
    }


def _holders(sites: Sites) -> np.ndarray:
    """`[s, r]`. Sites with the same number in a column share that resource."""
    return sites.layout.rows[:, sites.layout.level]


def _is_per_site(sites: Sites) -> np.ndarray:
    """`[r]`, whether each site has its own."""
    return np.array([len(np.unique(column)) == len(column) for column in _holders(sites).T])


def _unary_resource(sites: Sites) -> int | None:
    """The first resource of which each site has exactly one."""
    found = np.flatnonzero(_is_per_site(sites) & (sites.capacity == 1).all(axis=0))
    return int(found[0]) if len(found) else None


def _resources(sites: Sites, origin: float) -> Arrays:
    """One unary resource if there is one, and the others in words, each with a profile for each holder."""
    tasks, running = len(sites.need), sites.running
    is_running = running.until > origin
    need, arrays = np.vstack([sites.need, running.need[is_running]]), _only_processors(tasks)
    unary = _unary_resource(sites)
    is_exclusive = np.zeros(len(need), bool) if unary is None else need[:, unary] > 0
    arrays["is_exclusive"] = is_exclusive[:tasks]
    # What a site has to itself cannot run short among tasks that have the site to themselves.
    can_bind = ~_is_per_site(sites) | need[~is_exclusive].any(axis=0)
    if not (words := _words(sites, np.flatnonzero(can_bind & need.any(axis=0)))):
        return arrays

    capacity: list[np.uint64] = []
    amounts, guards, profiles, limits = [], [], [], []
    at_once = 0
    for word in words:
        columns, shifts, bits = (np.array(values, np.uint64) for values in zip(*word, strict=True))
        _, first, holder = np.unique(_holders(sites)[:, columns[0]], return_index=True, return_inverse=True)
        has, takes = sites.capacity[first][:, columns].astype(np.uint64), need[:, columns].astype(np.uint64)
        guards.append((np.uint64(1) << shifts + bits).sum())
        profiles.append(len(capacity) + holder)
        capacity += list((has << shifts).sum(axis=1) + guards[-1])
        limits += list(((has > 0) * ((np.uint64(1) << bits) - np.uint64(1)) << shifts).sum(axis=1))
        amounts.append((takes << shifts).sum(axis=1))
        fitting = np.sort(takes[takes.any(axis=1)], axis=0).cumsum(axis=0) <= has.max(axis=0)
        at_once = max(at_once, int(fitting.sum(axis=0).min()))
    # A plan in the order of its starts must not be held up by what a profile has forgotten.
    stretches = max(_FEWEST_STRETCHES + 2 * at_once, _STEPS_A_PASS // (tasks * len(sites.leader)))
    return arrays | {
        "share": np.maximum((sites.need / np.maximum(sites.capacity.max(axis=0), 1)).max(axis=1), 1e-3),
        "guard": np.array(guards),
        "need": np.transpose(amounts)[:tasks],
        "profile": np.transpose(profiles),
        "capacity": capacity,
        "limited": limits,
        "running_mode": sites.site[running.processor[is_running]],
        "running_until": running.until[is_running] - origin,
        "running_need": np.transpose(amounts)[tasks:],
        "stretches": min(stretches, 2 * len(need) + 2),
    }


def _words(sites: Sites, resources: np.ndarray) -> list[list[tuple[int, int, int]]]:
    """For each word, its resources with their first bits and their widths. They have the same holders."""
    words: list[list[tuple[int, int, int]]] = []
    used, level = 0, None
    for resource in sorted(resources.tolist(), key=sites.layout.level.__getitem__):
        # Small amounts get a byte each, as a grid needs them.
        bits = max(int(sites.capacity[:, resource].max()).bit_length(), 7)
        if sites.layout.level[resource] != level or used + bits >= 64:
            used, level = 0, sites.layout.level[resource]
            words.append([])
        words[-1].append((resource, used, bits))
        used += bits + 1
    return words
