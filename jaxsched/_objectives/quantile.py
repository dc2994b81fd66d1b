"""A quantile of the makespan when run times vary."""

import dataclasses
import numbers
import statistics
from collections.abc import Callable
from types import ModuleType
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtri

from jaxsched._backend.keys import bits_at
from jaxsched._backend.scalars import computed_once
from jaxsched._gradients.makespan import with_gradient
from jaxsched._model.arrays import AnyArray, fitted, is_traced
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.noise import as_noise, noise_table
from jaxsched._model.padding import trimmed_schedule, unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._objectives.measure import Measure
from jaxsched._objectives.objective import Objective
from jaxsched._timing.graph import Graph, decoded_delays, graph_of, on
from jaxsched._timing.paths import finishes_in_runs
from jaxsched._timing.place import Placement, by_time
from jaxsched._timing.plan import Plan, earliest_starts
from jaxsched._timing.replay import longest_paths
from jaxsched._timing.waits import fixed_waits

# A plan that is picked by few runs is fitted to them, and loses on others. So the value has many more.
RUNS_A_SAMPLE = 32
# The derivative is the mean of those of this many runs around the quantile.
_NEAREST = 32


def quantile(
    key: Any, noise: Any, q: float, samples: int = 64
) -> Callable[[Problem, Schedule | Result], AnyArray]:
    """The makespan that a share `q` of a plan's runs keep to, when run times vary as in `simulate`.

    Its value comes from `32 * samples` runs that the key fixes. It refuses resources and ports.

    Args:
        key: a JAX key or a whole number.
        noise: one number, `[n]` for the tasks, `[1, m]` for the processors, or `[n, m]`.
        q: above 0 and below 1.
        samples: the runs by which a search judges a move. They are drawn anew in each generation.
    """
    require_whole(2, samples=samples)
    if not is_traced(q) and not (isinstance(q, numbers.Real) and 0 < float(q) < 1):
        raise InputError(f"q must be a number above 0 and below 1, such as 0.95, but is {q!r}")
    try:
        if isinstance(key, numbers.Integral):
            words: AnyArray = np.array([int(key)], "<i8").view("<u4")
        else:
            words = jax.random.bits(key, (2,), jnp.uint32)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"key must be a JAX key or a whole number, but is {key!r}") from None
    return Quantile(words, as_noise(noise), q if is_traced(q) else float(q), int(samples))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Quantile(Measure):
    name = "quantile"
    words: AnyArray
    noise: AnyArray
    q: AnyArray
    samples: int = dataclasses.field(metadata={"static": True})

    @standard_promotion
    def __call__(self, problem: Problem, schedule: Schedule | Result) -> AnyArray:
        schedule = schedule_in(schedule)
        if is_traced(self, problem, schedule):
            return self._traced(problem, schedule)
        real, plan = unpadded(problem), trimmed_schedule(jax.device_get(schedule))
        noise = self.fitted(problem, real.times.shape).noise
        if np.isinf(plan.makespan):
            return np.float64(np.inf)
        draws = _normal(np.asarray(self.words), len(noise), self._runs, np).astype(np.float64)
        cells = np.arange(len(noise)), plan.processor
        time, own = real.times[cells], noise[cells][:, None]
        times = time[:, None] * np.exp(own * draws - own**2 / 2)
        waits, earliest = fixed_waits(real, Plan.of(plan), time), earliest_starts(real, plan.processor)
        starts = longest_paths(waits, plan.order, times, np.broadcast_to(earliest[:, None], times.shape))
        return np.sort((starts + times).max(axis=0))[int(self.q * self._runs)]

    def fitted(self, problem: Problem, shape: tuple[int, ...]) -> Self:
        return dataclasses.replace(self, noise=fitted(self._table(problem), shape, 0, np.float64))

    def record(self) -> Objective:
        return Objective(
            self.name, self, before_origin=lambda problem, origin: origin, estimator=self._estimator
        )

    def cautious(self, problem: Problem) -> Problem:
        """A concrete problem with longer times where they vary more, and the same if all vary alike."""
        margin = np.exp(max(statistics.NormalDist().inv_cdf(float(self.q)), 0.5) / 3 * self._table(problem))
        return problem.replace(times=problem.times * (margin / np.median(margin)))

    @property
    def _runs(self) -> int:
        return RUNS_A_SAMPLE * self.samples

    def _table(self, problem: Problem) -> AnyArray:
        require_support("objectives.quantile", problem)
        return noise_table(self.noise, problem.times.shape)

    def _estimator(self, problem: Problem, graph: Graph, salt: Array) -> Callable[[Placement], Array]:
        """Estimates the quantile from the mean and spread of few runs, which vary less than it does."""
        draws = _normal(self.words + salt, len(graph.times), self.samples).astype(graph.times.dtype)
        noise, spreads = jnp.asarray(self._table(problem), draws.dtype), ndtri(jnp.float32(self.q))

        def estimate(placed: Placement) -> Array:
            order = by_time(graph, placed.order, placed.start, placed.finish)
            ends = _makespans(
                problem, graph, Plan(placed.processor, order), _factors(noise, placed.processor, draws)
            )
            return ends.mean() + spreads * ends.std()

        return estimate

    def _traced(self, problem: Problem, schedule: Schedule) -> Array:
        graph, processor = graph_of(problem), jnp.maximum(schedule.processor, 0)
        noise = jnp.asarray(self._table(problem), float)
        factors = _factors(noise, processor, _normal(self.words, len(processor), self._runs))
        ends = _makespans(problem, graph, Plan(processor, schedule.order), factors)
        ranked, rank = jnp.argsort(ends), jnp.int32(self.q * self._runs)

        def in_run(run: Array) -> Array:
            times = jnp.where(jnp.isinf(problem.times), 0, problem.times) * factors[:, run, None]
            return with_gradient(problem.replace(times=times), schedule).makespan

        # This is 0, and has the derivative.
        slopes = jax.vmap(in_run)(
            lax.dynamic_slice_in_dim(ranked, jnp.maximum(rank - _NEAREST // 2, 0), _NEAREST)
        )
        value = ends[ranked[rank]] + (slopes - lax.stop_gradient(slopes)).mean()
        return jnp.where(schedule.makespan < jnp.inf, value, jnp.inf)


def _normal(words: AnyArray, tasks: int, runs: int, xp: ModuleType = jnp) -> AnyArray:
    """`[tasks, runs]` float32 by Box and Muller, in pairs of opposite sign. Padding changes no task's row."""
    pairs = -(-runs // 2)
    counters = 2 * xp.arange(tasks * pairs, dtype=np.uint32).reshape(tasks, pairs)
    radius, angle = (
        ((bits_at(words, counters + k) >> 9).astype(np.float32) + 0.5) * 2.0**-23 for k in (0, 1)
    )
    half = xp.sqrt(-2 * xp.log(radius)) * xp.cos(2 * np.pi * angle)
    half = half if xp is np else computed_once(half)
    return xp.concatenate([half, -half], axis=1)[:, :runs]


def _factors(noise: Array, processor: Array, draws: Array) -> Array:
    """`[n, runs]`, by which the times are stretched."""
    own = on(noise, processor)[:, None]
    return jnp.exp(own * draws - own**2 / 2)


def _makespans(problem: Problem, graph: Graph, plan: Plan, factors: Array) -> Array:
    """`[runs]`, the plan's makespan under each column of the `[n, runs]` factors."""
    times, delay = (
        on(graph.times, plan.processor)[:, None] * factors,
        decoded_delays(problem, graph, plan.processor),
    )
    return finishes_in_runs(problem, graph, plan, times, delay, on(graph.margin[0], plan.processor)).max(
        axis=0
    )
