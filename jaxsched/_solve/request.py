"""One call of `solve`: what was asked, and the best that any method has offered so far."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsched._bounds.load import lower_bound
from jaxsched._bounds.money import TIME_ROUNDING, least_cost, least_energy, limits_of
from jaxsched._model.padding import bucket, resize
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.leases import rented_late
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.money import cost
from jaxsched._objectives.objective import objective_of
from jaxsched._search.config import Config
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.loop.clock import Clock
from jaxsched._timing.replay import replay

# A makespan this close to the bound, relatively, is optimal: float64 sums differ by as much.
_OPTIMAL = 1e-9
# Costs this close, relatively, are equal.
_TIE = 1e-12

# The programs that have run once, each with the shapes of its arguments.
_WARM: set[Any] = set()


@dataclasses.dataclass
class Job:
    """A method reads the request from here, and hands in schedules through `offer`.

    Attributes:
        problem: without padding, in float64.
        seconds: the time allowed on `clock`, or `inf`.
        generations: the generations allowed, or `None`.
        config: the user's, or `None` for one that fits the device.
        objective: what to make small.
        initial: the user's schedules, already checked for shape.
        progress: called with the share done and the best objective so far.
        deadline: the latest makespan allowed, if one was given; likewise `budget`, the highest cost.
        fleet: the user's devices, if any.
        enough: a makespan at which the search for a short one may stop.
        best: in float64; `None` until a feasible schedule within the limits is offered. `value` is its
            objective.
        closest: of the feasible schedules beyond the limits, the one that misses them by least.
        workers: how many threads or devices searched.
        device: where they ran, in words, unless on JAX's default device.
    """

    problem: Problem
    clock: Clock
    seconds: float
    generations: int | None
    seed: int
    config: Config | None
    objective: str | Callable[..., Any]
    initial: list[Schedule]
    checkpoint: str | os.PathLike[str] | None
    progress: Callable[[float, float], None]
    deadline: float | None = None
    budget: float | None = None
    fleet: DeviceMesh | None = None
    enough: float = -math.inf
    best: Schedule | None = None
    closest: Schedule | None = None
    value: float = math.inf
    heft_makespan: float = math.inf
    evaluations: float = 0.0
    history: list[float] = dataclasses.field(default_factory=list)
    workers: int = 1
    device: str = ""

    @functools.cached_property
    def bound(self) -> float:
        """No makespan is shorter."""
        return lower_bound(self.problem)

    @functools.cached_property
    def origin(self) -> float:
        """The first time at which anything can start. The search counts from it, for float32's sake."""
        # Machines draw idle power from time 0.
        if self._plain or (self.objective == "energy" and self.problem.idle_power.any()):
            return 0.0
        return float(max(self.problem.release.min(), self.problem.available.min()))

    @functools.cached_property
    def padded(self) -> Problem:
        """`padded_on_host`, on the device. A user's `extras` stay as they are."""
        return self.problem if self._plain else jax.device_put(self.padded_on_host)

    @functools.cached_property
    def padded_on_host(self) -> Problem:
        """The problem as programs get it: counted from `origin`, and of a bucket's size."""
        problem = self.problem
        if self._plain:
            return problem
        shifted = dataclasses.replace(
            problem,
            release=np.maximum(problem.release - self.origin, 0),
            available=np.maximum(problem.available - self.origin, 0),
            due=problem.due - self.origin,
            extras=None,
        )
        sizes = sizes_of(problem)
        n = bucket(sizes["n"], 32)
        # Padded edges cost next to nothing, so their buckets are wide.
        e = max(4 * n, 512, 1 << max(sizes["e"] - 1, 0).bit_length())
        return resize(shifted, {"n": n, "m": bucket(sizes["m"], 4), "e": e})

    @property
    def constrained(self) -> bool:
        """Whether limits count: a deadline, a budget, or due times when cost or energy is the objective."""
        return self.deadline is not None or self.budget is not None or self.objective in ("cost", "energy")

    @functools.cached_property
    def limits(self) -> Limits:
        deadline, budget = (math.inf if limit is None else limit for limit in (self.deadline, self.budget))
        due_counts = self.constrained and self.objective != "tardiness"
        return limits_of(self.problem, deadline, budget, due_counts, self.bound - self.origin)

    @functools.cached_property
    def padded_limits(self) -> Limits:
        """The limits for `padded`."""
        due = np.full(len(self.padded.times), np.inf)
        due[: len(self.limits.due)] = self.limits.due - self.origin
        return self.limits._replace(due=due)

    @property
    def _plain(self) -> bool:
        """A user's functions see the problem as it was given."""
        return callable(self.objective) or (self.config is not None and self.config._reads_problem)

    @property
    def target(self) -> float:
        """An objective that cannot be beaten, or need not be."""
        if self.objective == "makespan":
            return max(self._shortest, self.enough)
        return self._least * (1 + _OPTIMAL)

    @property
    def _shortest(self) -> float:
        return self.bound + _OPTIMAL * (self.bound - self.origin) + 4 * math.ulp(self.bound)

    @functools.cached_property
    def _least(self) -> float:
        if callable(self.objective):
            return -math.inf
        bounds = {"cost": least_cost, "energy": least_energy}
        return bounds[self.objective](self.problem) if self.objective in bounds else 0.0

    @property
    def proven(self) -> bool:
        """Whether no schedule has a lower objective than the best."""
        return self.best is not None and self.value <= self.target

    @property
    def optimal(self) -> bool:
        """Whether nothing is left to search for. Of equally cheap plans, the shorter is better."""
        if self.best is None or not self.proven:
            return False
        return self.objective not in ("cost", "energy") or self.best.makespan <= self._shortest

    def offer(self, plan: Schedule) -> Schedule:
        """Replays a plan's processors and order in float64, and keeps the result if it is the best so far."""
        schedule = replay(self.problem, plan.processor, plan.order)
        if math.isfinite(schedule.makespan):
            for timing in self._timings(schedule):
                self.keep_if_best(timing)
        return schedule

    def keep_if_best(self, schedule: Schedule) -> None:
        """Takes a feasible float64 schedule as it is."""
        excess, value, makespan = self.rank(schedule)
        if excess:
            if self.closest is None or (excess, value, makespan) < self.rank(self.closest):
                self.closest = schedule
            return
        wins = self.best is None or value < self.value
        if (
            self.best is not None
            and self.objective in ("cost", "energy")
            and math.isclose(value, self.value, rel_tol=_TIE)
        ):
            wins = (makespan, value) < (self.best.makespan, self.value)
        if wins:
            self.best, self.value = schedule, value

    def rank(self, schedule: Schedule) -> tuple[float, float, float]:
        """A float64 schedule's excess over the limits, its objective and its makespan."""
        if math.isinf(schedule.makespan):
            return math.inf, math.inf, math.inf
        excess = self.limits.excess(self.problem, schedule) if self.constrained else 0.0
        return float(excess), float(objective_of(self.objective, self.problem, schedule)), schedule.makespan

    def _timings(self, soonest: Schedule) -> list[Schedule]:
        """Where rent counts, the plan also with machines rented late: at no delay, and at any allowed."""
        if not self.constrained or not self.problem.rent.any():
            return [soonest]
        dues = [np.minimum(self.limits.due, soonest.makespan), self.limits.due][
            : 1 + (self.objective == "cost")
        ]
        later = [rented_late(self.problem, soonest, due / (1 + TIME_ROUNDING)) for due in dues]
        return [soonest, *(one for one in later if cost(self.problem, one) < cost(self.problem, soonest))]

    def random_words(self, *path: int) -> np.ndarray:
        """`[2]` uint32 that depend on the seed and the path alone, so that a resumed run draws the same."""
        return np.random.SeedSequence(self.seed, spawn_key=path).generate_state(2)

    def run(self, program: Callable[..., Any], *arguments: Any) -> Any:
        """Runs a jitted program on the clock, and compiles it off the clock."""
        self.warm_up(program, *arguments)
        return jax.block_until_ready(program(*arguments))

    def warm_up(self, program: Callable[..., Any], *arguments: Any) -> None:
        """Runs a jitted program off the clock, unless it has already run on arguments of these shapes."""
        leaves, structure = jax.tree.flatten(arguments)
        signature = program, structure, *map(jax.typeof, leaves)
        if signature not in _WARM:
            with self.clock.compiling():
                jax.block_until_ready(program(*arguments))
            _WARM.add(signature)
