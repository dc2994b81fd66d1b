"""The best that any method has found for a request."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from jaxsched._core.tables import Placed
from jaxsched._exact.statement import Clash
from jaxsched._model.arrays import AnyArray
from jaxsched._model.check import check
from jaxsched._model.errors import InvalidScheduleError
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.completion import tardiness
from jaxsched._objectives.money import cost, leases
from jaxsched._objectives.ranking import INFEASIBLE, Rating
from jaxsched._objectives.weighted_sum import WeightedSum
from jaxsched._solve.devices.cpu import cpu_name
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.request import Request
from jaxsched._timing.moved import price_of_moves
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.replay import replay
from jaxsched._timing.sharing.simulation import redispatched

# A makespan this close to the bound, relatively, is optimal: float64 sums differ by as much.
_OPTIMAL = 1e-9
# CP-SAT's bounds are whole numbers of a unit, and so are off only by the rounding of a sum.
_PROVED = 1e-12
# Bills this close, relatively, are equal.
_TIE = 1e-12
# In float32 a fitness this close to the target may meet it in float64.
_ROUNDING = 1e-5


class Incumbent:
    """It changes only through the offers, `raise_bound`, `record` and `restore`.

    Attributes:
        leader: the best feasible schedule in float64, even if it is beyond the limits, with its `rating`.
        closest: of the plans that break a rule the one that does so least, after by how much.
        clash: the limits that are proven not to hold together, with the `give` in the problem's time.
        is_settled: whether the search for an equally good plan that is less late is over.
        history: the best objective after each generation.
        evaluations: the work done, in passes over all tasks.
        device: where the search ran, in words.
        searches: the names of those that have run.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.leader: Schedule | None = None
        self.rating = Rating(math.inf, math.inf, math.inf)
        self.history: list[float] = []
        self.evaluations, self.heft_makespan, self.device = 0.0, math.inf, cpu_name(1)
        self.searches: list[str] = []
        self.closest: tuple[float, Schedule] | None = None
        # Where moves have a price, a tie is no reason for one.
        self.is_settled, self._proved = bool(request.problem._begun and request.problem._begun.old), -math.inf
        self.clash: Clash | None = None
        self._bound: float | None = None

    def offer(self, plan: Plan | Schedule) -> Schedule:
        """Replays a plan's processors and order in float64, and keeps the result if it is the best so far."""
        if not self.request.problem._rules:
            return self.offer_replayed(replay(self.request.problem, plan))
        tables = self.request.tables
        run = self.offer_placed(tables.place(plan))
        # Only a plan's own times may show how its greatest lags hold. A replay does not keep to one order.
        if isinstance(plan, Schedule) and (tables.arrays["patience"] or run.makespan > plan.makespan):
            with contextlib.suppress(InvalidScheduleError):
                check(self.request.problem, again := tables.retime(plan, judges=True), self.request.now)
                run = min(run, self.offer_replayed(again), key=lambda one: one.makespan)
        return run

    def offer_placed(self, placed: Placed) -> Schedule:
        """Offers a plan of the request's own tables, for a problem with rules."""
        schedule, breach = self.request.tables.schedule(placed), placed.breach[0]
        if breach and self.leader is None and (self.closest is None or breach < self.closest[0]):
            self.closest = breach, dataclasses.replace(schedule, makespan=schedule.finish.max())
        return self.offer_replayed(schedule)

    def offer_replayed(self, schedule: Schedule) -> Schedule:
        for timing in self._timings(schedule) if math.isfinite(schedule.makespan) else ():
            rating = self.rate(timing)
            if (
                self.leader is None
                or rating.beats(self.rating, self._tie)
                or self._is_prompter(timing, rating)
            ):
                self.leader, self.rating = timing, rating
        return schedule

    def _is_prompter(self, schedule: Schedule, rating: Rating) -> bool:
        """Of two plans that are equally good, the one that is less late wins."""
        problem, leader = self.request.problem, self.leader
        is_equal = leader is not None and rating[:2] == self.rating[:2] and not self.request.due_counts
        return is_equal and tardiness(problem, schedule) < tardiness(problem, leader)  # type: ignore[arg-type]

    def offer_sites(self, plan: Plan | Schedule) -> Schedule:
        """With ports, offers the plan's sites with the cores and the order that suit its transfers."""
        run = redispatched(self.request.on_sites, plan)
        return self.offer(run) if self._rents_late or self.rate(run).beats(self.rating, _TIE) else run

    def snapshot(self) -> Snapshot:
        """The leader and its rating. Without a leader the rating is infinite."""
        tasks = len(self.request.problem.times)
        indices, times = np.zeros(tasks, np.int32), np.zeros(tasks)
        leader = self.leader or Schedule(indices, times, times, indices, 0.0)
        return dataclasses.asdict(leader) | {"rating": np.array(self.rating, float)}

    def restore(self, state: Snapshot) -> None:
        """Takes over a `snapshot` with its very times, unless the leader is better."""
        if math.isfinite(state["rating"][-1]):
            arrays = {field.name: state[field.name][()] for field in dataclasses.fields(Schedule)}
            check(dataclasses.replace(self.request.problem, deadline=None), schedule := Schedule(**arrays))
            if not self.rating.beats(rating := self.rate(schedule), self._tie):
                self.leader, self.rating = schedule, rating

    def raise_bound(self, bound: float) -> None:
        """Given before `bound` is first read, it spares computing the general one."""
        self._bound = max(bound, self._bound or 0.0)

    def raise_objective_bound(self, bound: float) -> None:
        """No plan within the limits has a lower objective."""
        self._proved = max(bound, self._proved)

    def record(
        self,
        evaluations: float = 0.0,
        history: Iterable[float] = (),
        heft: float = math.inf,
        device: str = "",
        search: str = "",
    ) -> None:
        """Adds to the work and the history, and notes HEFT's makespan, the device or a search's name."""
        self.evaluations += float(evaluations)
        self.history += map(float, history)
        self.heft_makespan, self.device = min(float(heft), self.heft_makespan), device or self.device
        self.searches += [search] * bool(search and search not in self.searches)

    def rate(self, schedule: Schedule) -> Rating:
        request = self.request
        if math.isinf(schedule.makespan):
            return Rating(math.inf, math.inf, math.inf)
        excess = request.limits.excess(request.problem, schedule) if request.constrained else 0.0
        value = request.objective.value(request.problem, schedule) + price_of_moves(request.problem, schedule)
        return Rating(float(excess), float(value), schedule.makespan)

    @property
    def best(self) -> Schedule | None:
        """The leader, if it is within the limits."""
        return None if self.rating.excess else self.leader

    @property
    def value(self) -> float:
        """The objective of the `best`."""
        return math.inf if self.rating.excess else self.rating.value

    @property
    def bound(self) -> float:
        """No makespan is shorter."""
        if self._bound is None:
            self._bound = self.request.lower_bound
        return self._bound

    @property
    def target(self) -> float:
        """An objective that cannot be beaten, or need not be."""
        own = self._shortest if self.request.objective.is_makespan else self._least
        return max(own, self._proved * (1 + _PROVED))

    @property
    def objective_bound(self) -> float:
        """No plan's objective is lower."""
        own = self.bound if self.request.objective.is_makespan else self._least / (1 + _OPTIMAL)
        return min(max(own, self._proved), self.value)

    @property
    def proven(self) -> bool:
        """Whether no schedule has a lower objective than the best."""
        return self.best is not None and self.value <= self.target

    @property
    def optimal(self) -> bool:
        """Whether nothing is left to search for. Of equally cheap plans, the shorter is better."""
        if self.request.objective.is_priced:
            return self.proven and self.rating.makespan <= self._shortest
        return self.proven and not self.may_be_prompter

    @property
    def may_be_prompter(self) -> bool:
        """Whether the best plan is late for some due time that neither the objective nor a limit minds."""
        request = self.request
        is_open = (
            request.objective.due_is_limit
            and not request.due_counts
            and (isinstance(request.objective.given, str | WeightedSum))
        )
        return (
            is_open
            and not self.is_settled
            and self.best is not None
            and tardiness(request.problem, self.best) > 0
        )

    @property
    def offset(self) -> float:
        """What a search's fitness lacks of the objective, since it counts time from the origin."""
        return self.request.objective.before_origin(self.request.problem, self.request.origin)

    def in_user_units(self, fitness: AnyArray) -> np.ndarray:
        return np.where(fitness < INFEASIBLE, np.float64(fitness) + self.offset, np.inf)

    def may_be_optimal(self, fitness: np.float32) -> bool:
        return bool(self.in_user_units(fitness) <= self.target + _ROUNDING * abs(fitness))

    @property
    def _shortest(self) -> float:
        return self.bound + _OPTIMAL * (self.bound - self.request.origin) + 4 * math.ulp(self.bound)

    @functools.cached_property
    def _least(self) -> float:
        objective, least = self.request.objective, self.request.objective.least(self.request.by_site)
        if isinstance(objective.measure, WeightedSum):
            least += sum(
                weight * self.bound for term, weight in objective.measure.parts() if term.is_makespan
            )
        return least * (1 + _OPTIMAL)

    @property
    def _tie(self) -> float | None:
        return _TIE if self.request.objective.is_priced else None

    @property
    def _rents_late(self) -> bool:
        problem = self.request.problem
        return self.request.constrained and bool(problem.rent.any()) and not problem._rules

    def _timings(self, soonest: Schedule) -> Iterator[Schedule]:
        """Where rent counts, the plan also with machines rented late: at no delay, and at any allowed."""
        yield soonest
        request, problem = self.request, self.request.problem
        for waits in {False, request.objective.rewards_waiting} if self._rents_late else ():
            goal = {"cost": 1.0, "deadline": request.limits.due - request.origin, "rewards_waiting": waits}
            late = request.tables.schedule(request.tables.place(soonest, **goal))
            opens = np.where(problem.rent > 0, leases(problem, late).opens, 0)[
                problem.machine[late.processor]
            ]
            release = np.maximum(
                earliest_starts(problem, late.processor), np.where(late.finish > late.start, opens, 0)
            )
            later = replay(dataclasses.replace(problem, release=release), late)
            if cost(problem, later) < cost(problem, soonest):
                yield later
