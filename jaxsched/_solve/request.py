"""What one call of `solve` asks for."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxsched._bounds.load import bound_at_prices
from jaxsched._bounds.makespan import lower_bound
from jaxsched._core.tables import Tables
from jaxsched._evolve.config import Config
from jaxsched._model.by_site import by_site
from jaxsched._model.features import features_of
from jaxsched._model.padding import in_bucket, sited
from jaxsched._model.problem import Problem
from jaxsched._model.rules.plain import relaxed
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.limits import Limits, limits_of
from jaxsched._objectives.objective import MAKESPAN, Objective
from jaxsched._solve.devices.compiling import start_accelerator
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.loop.clock import Clock
from jaxsched._timing.origin import origin_of

# The features of a request, beside those of its problem and `objective_feature`.
LIMITS, INITIAL = "a deadline or a budget", "initial schedules"
CONFIG, PAPER_CONFIG = "a config", "Config.paper()"


def objective_feature(objective: Objective) -> str:
    return "an objective function" if objective.is_users else named_feature(objective.name)


def named_feature(objective: str) -> str:
    return f"the objective {objective}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """A search within a search is a `dataclasses.replace` of this, with an `Incumbent` of its own.

    Attributes:
        problem: without padding, in float64.
        seconds: the time allowed on `clock`.
        generations: the generations allowed.
        config: the user's, or `None` for one that fits the device.
        initial: the user's schedules, already checked for shape.
        progress: called with the share done and the best objective so far.
        announce: called before a search begins, with the first plan's objective and the lower bound.
        deadline: the latest makespan allowed; likewise `budget`, the highest cost.
        mesh: the user's devices.
        exact: whether CP-SAT may take part.
    """

    problem: Problem
    clock: Clock
    objective: Objective = MAKESPAN
    seconds: float = math.inf
    generations: int | None = None
    seed: int = 0
    config: Config | None = None
    initial: Sequence[Schedule] = ()
    checkpoint: str | os.PathLike[str] | None = None
    progress: Callable[[float, float], None] = lambda done, best: None
    announce: Callable[[float, float], None] = lambda first, bound: None
    deadline: float | None = None
    budget: float | None = None
    mesh: DeviceMesh | None = None
    exact: bool = False

    @functools.cached_property
    def by_site(self) -> Problem:
        """The problem without rules and with one processor for each site, on which bounds take less time."""
        return by_site(relaxed(self.problem))

    @functools.cached_property
    def tables(self) -> Tables:
        """The problem as the core gets it."""
        return Tables(self.problem, self.origin)

    @functools.cached_property
    def features(self) -> list[str]:
        """All that a method must handle, in words."""
        given = {LIMITS: self.deadline is not None or self.budget is not None, INITIAL: self.initial}
        if self.config:
            given[PAPER_CONFIG if self.config._paper else CONFIG] = True
        return [*features_of(self.problem), objective_feature(self.objective), *filter(given.get, given)]

    @property
    def constrained(self) -> bool:
        """Whether limits count: deadlines, a budget, or due times when the objective is a bill."""
        return LIMITS in self.features or self.objective.is_priced or self.problem.deadline is not None

    @property
    def due_counts(self) -> bool:
        """Whether the due times are limits too."""
        return (LIMITS in self.features or self.objective.is_priced) and self.objective.due_is_limit

    @property
    def now(self) -> float | None:
        """The moment before which all is history, if the problem is the rest of a run."""
        return self.problem._begun.now if self.problem._begun else None

    @property
    def timed(self) -> bool:
        """If not, the seed fixes the result, which may then depend on neither the clock nor the cores."""
        return math.isfinite(self.seconds)

    @property
    def in_one_process(self) -> bool:
        return self.mesh is None or self.mesh.processes == 1

    @property
    def out_of_time(self) -> bool:
        return self.clock.seconds >= self.seconds

    @functools.cached_property
    def lower_bound(self) -> float:
        """The search for independent tasks needs the bound's prices too, so they are tuned only once."""
        problem = self.problem
        if (
            len(problem.edges)
            or problem._sites
            or problem._ports
            or problem._rules
            or not self.tables.prices.size
        ):
            return lower_bound(problem)
        return bound_at_prices(problem, self.tables.prices)

    @functools.cached_property
    def origin(self) -> float:
        """The time from which the search counts."""
        if self.as_given or self.problem._rules or not self.objective.shifts_with_origin(self.problem):
            return 0.0
        return origin_of(self.by_site, self.objective.is_makespan and not self.constrained)

    @functools.cached_property
    def padded_on_host(self) -> Problem:
        """The problem as programs get it."""
        return self.problem if self.as_given or self.problem._rules else in_bucket(self.problem, self.origin)

    @functools.cached_property
    def padded(self) -> Problem:
        """`padded_on_host`, on the device. A user's `extras` stay as they are."""
        start_accelerator(self.clock)
        return self.problem if self.as_given else jax.device_put(self.padded_on_host)

    @functools.cached_property
    def on_sites(self) -> Problem:
        """The problem with sites, whether or not anything can run short."""
        return self.problem if self.problem._sites else sited(self.problem)

    @property
    def as_given(self) -> bool:
        """A user's functions see the problem as it was given."""
        return self.objective.is_users or (self.config is not None and self.config._reads_problem)

    @functools.cached_property
    def limits(self) -> Limits:
        deadline, budget = (math.inf if limit is None else limit for limit in (self.deadline, self.budget))
        duration = self.lower_bound - self.origin
        return limits_of(self.by_site, deadline, budget, self.due_counts, duration, self.problem.deadline)

    @functools.cached_property
    def padded_limits(self) -> Limits:
        due = np.full(len(self.padded_on_host.times), np.inf)
        due[: len(self.limits.due)] = self.limits.due - self.origin
        return self.limits._replace(due=due)

    def random_words(self, *path: int, count: int = 2, dtype: Any = np.uint32) -> np.ndarray:
        """Random bits that depend on the seed and the path alone, so that a resumed run draws the same."""
        return np.random.SeedSequence(self.seed, spawn_key=path).generate_state(count, dtype)
