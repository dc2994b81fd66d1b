"""One call of `solve`: what was asked, and the best that any method has offered so far."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsched._heuristics.bounds import lower_bound
from jaxsched._model.padding import bucket, resize
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.schedule import Schedule
from jaxsched._run.clock import Clock
from jaxsched._run.replay import replay
from jaxsched._search.config import Config
from jaxsched._search.objectives import objective_of

# A makespan this close to the bound, relatively, is optimal: float64 sums differ by as much.
_OPTIMAL = 1e-9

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
        best: in float64; `None` until a feasible schedule is offered. `value` is its objective.
        workers: how many threads or devices searched.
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
    best: Schedule | None = None
    value: float = math.inf
    heft_makespan: float = math.inf
    evaluations: float = 0.0
    history: list[float] = dataclasses.field(default_factory=list)
    workers: int = 1

    @functools.cached_property
    def bound(self) -> float:
        """No makespan is shorter."""
        return lower_bound(self.problem)

    @functools.cached_property
    def origin(self) -> float:
        """The first time at which anything can start. The search counts from it, for float32's sake."""
        if self._plain:
            return 0.0
        return float(max(self.problem.release.min(), self.problem.available.min()))

    @functools.cached_property
    def padded(self) -> Problem:
        """The problem as programs get it: on the device, counted from `origin`, and of a bucket's size."""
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
        return jax.device_put(resize(shifted, {"n": n, "m": bucket(sizes["m"], 4), "e": e}))

    @property
    def _plain(self) -> bool:
        """A user's functions see the problem as it was given."""
        return callable(self.objective) or (self.config is not None and self.config._reads_problem)

    @property
    def target(self) -> float:
        """An objective that cannot be beaten."""
        if self.objective == "makespan":
            return self.bound + _OPTIMAL * (self.bound - self.origin) + 4 * math.ulp(self.bound)
        return 0.0 if self.objective == "tardiness" else -math.inf

    @property
    def optimal(self) -> bool:
        return self.best is not None and self.value <= self.target

    def offer(self, plan: Schedule) -> Schedule:
        """Replays a plan's processors and order in float64, and keeps the result if it is the best so far."""
        schedule = replay(self.problem, plan.processor, plan.order)
        if math.isfinite(schedule.makespan):
            value = float(objective_of(self.objective, self.problem, schedule))
            if self.best is None or value < self.value:
                self.best, self.value = schedule, value
        return schedule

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
