"""What a search makes small: one record for each objective, and the table of their names."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from jaxsched._bounds.money import least_cost, least_energy
from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.counts import checked
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import completion, least, money
from jaxsched._objectives.measure import Measure
from jaxsched._timing.setups import setup_time


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Objective:
    """All that the rest of the library knows of an objective.

    Attributes:
        measure: `(problem, schedule) -> number`, in NumPy or traced.
        least: `problem ->` a value that no plan is under. The makespan's is `lower_bound`.
        lacking: `problem ->` why every plan's value is 0, if it is.
        rates: `problem ->` one whose prices are what this objective charges. They steer placement.
        shifts_with_origin: `problem ->` whether plans rank the same when time counts from a later origin.
        before_origin: `(problem, origin) ->` what a value then lacks.
        estimator: `(problem, graph, salt) -> (placement -> number)`, a cheaper stand-in for judging moves.
        is_makespan: whether it is, so that a plan may also be placed from its end.
        is_users: whether `measure` is a user's function.
        rewards_waiting: whether a longer schedule of the same plan may be better.
        due_is_limit: whether, under limits, tasks must end by their due times.
    """

    name: str
    measure: Callable[..., Any]
    least: Callable[[Problem], float] = lambda problem: 0.0
    lacking: Callable[[Problem], str | None] = lambda problem: None
    rates: Callable[[Problem], Problem] | None = None
    shifts_with_origin: Callable[[Problem], bool] = lambda problem: True
    before_origin: Callable[[Problem, float], float] = lambda problem, origin: 0.0
    estimator: Callable[..., Callable[..., Any]] | None = None
    is_makespan: bool = False
    is_users: bool = False
    rewards_waiting: bool = False
    due_is_limit: bool = True

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Objective) and (self.name, self.measure) == (other.name, other.measure)

    def __hash__(self) -> int:
        return hash((self.name, self.measure))

    @property
    def given(self) -> str | Callable[..., Any]:
        """What `objective_of` makes this record from."""
        return self.measure if self.is_users or isinstance(self.measure, Measure) else self.name

    def fitted(self, problem: Problem, shape: tuple[int, ...]) -> "Objective":
        """With its own numbers, if it has any, as `Measure.fitted` gives them."""
        return self.measure.fitted(problem, shape).record() if isinstance(self.measure, Measure) else self

    @property
    def is_priced(self) -> bool:
        """Whether it is a bill. Due times are then limits, and of two equal bills the shorter plan wins."""
        return self.rates is not None

    def value(self, problem: Problem, schedule: Schedule) -> AnyArray:
        """A schedule's value, which is `inf` if it is infeasible or the value is NaN."""
        value = self.measure(problem, schedule)
        if self.is_users:
            value = checked("objective", self.measure, value, (), float)
        xp = namespace(value, schedule)
        return xp.where(xp.isfinite(schedule.makespan) & ~xp.isnan(value), value, xp.inf)


def _power_as_prices(problem: Problem) -> Problem:
    free: Any = {name: 0 * getattr(problem, name) for name in ("billing_period", "transfer_price")}
    return dataclasses.replace(problem, price=problem.power, rent=problem.idle_power, **free)


MAKESPAN = Objective(
    "makespan",
    lambda problem, schedule: schedule.makespan,
    before_origin=lambda problem, origin: origin,
    is_makespan=True,
)
COST = Objective(
    "cost",
    money.cost,
    least_cost,
    lambda problem: (
        None if money.has_prices(problem) else "no price or rent is given, as a platform file can"
    ),
    rates=lambda problem: problem,
    rewards_waiting=True,
)
ENERGY = Objective(
    "energy",
    money.energy,
    least_energy,
    lambda problem: None if money.has_power(problem) else "no power is given, as a platform file can",
    rates=_power_as_prices,
    # Machines draw idle power from time 0.
    shifts_with_origin=lambda problem: not problem.idle_power.any(),
)
TARDINESS = Objective(
    "tardiness",
    completion.tardiness,
    least.least_tardiness,
    lacking=completion.lacks_due_times,
    due_is_limit=False,
)
FLOW_TIME = Objective(
    "flow_time", completion.flow_time, least.least_flow_time, before_origin=completion.flow_before
)
LATE_JOBS = dataclasses.replace(
    TARDINESS, name="late_jobs", measure=completion.late_jobs, least=least.least_late_jobs
)
MAX_LATENESS = dataclasses.replace(
    TARDINESS, name="max_lateness", measure=completion.max_lateness, least=least.least_max_lateness
)
SETUP_TIME = Objective(
    "setup_time",
    setup_time,
    lacking=lambda problem: "no setups are given" if problem.setups is None else None,
)
OBJECTIVES = {
    one.name: one
    for one in (MAKESPAN, COST, ENERGY, TARDINESS, FLOW_TIME, LATE_JOBS, MAX_LATENESS, SETUP_TIME)
}


def objective_of(given: object, unnamed: str = "function") -> Objective:
    """The record for what a user gave: a name, one of `jaxsched.objectives`, or a function."""
    if isinstance(given, Measure):
        return given.record()
    if callable(given):
        return Objective(getattr(given, "__name__", unnamed), given, _unbounded, is_users=True)
    if not isinstance(given, str) or given not in OBJECTIVES:
        raise InputError(f"objective must be {', '.join(OBJECTIVES)} or a function, but is {given!r}")
    return OBJECTIVES[given]


def _unbounded(problem: Problem) -> float:
    return -math.inf
