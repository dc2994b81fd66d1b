"""Measures of a schedule, in pure JAX. Padding is never counted."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.resources import for_each_core
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._timing.links import edge_delays


@jax.jit
@standard_promotion
def speedup(problem: Problem, schedule: Schedule | Result) -> Array:
    """The 2013 paper's speedup_q: the time of all tasks on the best single processor, over the makespan.

    It is `inf` if no processor can run every task.
    """
    require_support("metrics", problem)
    return _ratio(problem.times.sum(axis=0).min(), schedule_in(schedule).makespan)


@jax.jit
@standard_promotion
def schedule_length_ratio(problem: Problem, schedule: Schedule | Result) -> Array:
    """The makespan over the longest path, with each task at its fastest and transfers free. At least 1."""
    require_support("metrics", problem)
    fastest = problem.times.min(axis=1)
    position = jnp.argsort(problem._topology.order)
    in_order = jnp.argsort(position[problem.edges[:, 1]])

    def relax(finish: Array, edge: tuple[Array, Array]) -> tuple[Array, None]:
        (parent, child), real = edge
        return finish.at[child].max(jnp.where(real, finish[parent] + fastest[child], 0)), None

    finish, _ = lax.scan(relax, fastest, (problem.edges[in_order], in_order < problem._topology.edges))
    return _ratio(schedule_in(schedule).makespan, finish.max())


@jax.jit
@standard_promotion
def utilisation(problem: Problem, schedule: Schedule | Result) -> Array:
    """The share of all processors' time, from 0 to the makespan, in which they run tasks."""
    require_support("metrics", problem)
    schedule, tasks = schedule_in(schedule), jnp.arange(len(problem.times))
    busy = jnp.where(tasks < problem._topology.tasks, problem.times[tasks, schedule.processor], 0)
    return _ratio(for_each_core(problem, busy).sum(), problem._topology.processors * schedule.makespan)


@jax.jit
@standard_promotion
def transfer_time(problem: Problem, schedule: Schedule | Result) -> Array:
    """The sum of the delays on all edges between two processors. Transfers overlap, so it may be large."""
    require_support("metrics", problem)
    return edge_delays(problem, schedule_in(schedule).processor).sum()


def _ratio(above: Array, below: Array) -> Array:
    """A quotient in which 0 over 0 is 1: where no task takes time, nothing is gained or lost."""
    return jnp.where((above == 0) & (below == 0), 1, above / below)
