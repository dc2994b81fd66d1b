"""A makespan over assignment probabilities."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._gradients.network import positions_in
from jaxsched._gradients.softness import soft_larger, soft_max, validate_temperature
from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._timing.links import link_table


@standard_promotion
def relaxed_makespan(
    problem: Problem, probabilities: ArrayLike, order: ArrayLike, temperature: ArrayLike = 0.0
) -> Array:
    """The makespan if each task is spread over the processors, differentiable in how it is spread.

    Each finish, each delay and the time at which each processor falls free is replaced by its mean. With
    one-hot rows and temperature 0 the result is `makespan` of that assignment in that order.

    Args:
        probabilities: `[n, m]`. Each row is scaled to sum to 1 over the processors that the task may use.
            A missing link counts as a delay longer than any schedule. The result is `inf` if a task has
            no weight where it may run, or an edge none on links that exist.
        order: `[n]`, topological, such as `heft(problem).order`. Processors take their tasks in it.
        temperature: a time; above 0 every maximum is smooth.
    """
    sizes = sizes_of(problem)
    require_support("relaxed_makespan", problem)
    spread, order = jnp.asarray(probabilities, float), jnp.asarray(order)
    if spread.shape != (sizes["n"], sizes["m"]):
        raise InputError(f"probabilities has shape {spread.shape}, but must have shape {problem.times.shape}")
    if order.shape != (sizes["n"],) or not jnp.issubdtype(order.dtype, jnp.integer):
        raise InputError(f"order must list the indices of the {sizes['n']} tasks, as a schedule's does")
    if not is_traced(spread) and not (jax.device_get(spread) >= 0).all():
        raise InputError("probabilities must not be negative or NaN; of logits, take jax.nn.softmax")
    validate_temperature(temperature)
    return _relaxed_makespan(problem, spread, jnp.int32(order), jnp.asarray(temperature, float))


@jax.jit
def _relaxed_makespan(problem: Problem, spread: Array, order: Array, temperature: Array) -> Array:
    (n, m), topology = problem.times.shape, problem._topology
    tasks = jnp.arange(n, dtype=jnp.int32)
    real = tasks < topology.tasks
    allowed = jnp.isfinite(problem.times) & real[:, None]
    times = jnp.where(allowed, jnp.asarray(problem.times, float), 0)
    spread = jnp.where(allowed, spread, 0)
    total = spread.sum(axis=1, keepdims=True)
    spread /= jnp.where(total > 0, total, 1)
    release, available = jnp.asarray(problem.release, float), jnp.asarray(problem.available, float)
    release, available = jnp.broadcast_arrays(release.reshape(n, -1), available[None])
    earliest = soft_larger(release, available, temperature)

    parent, child = jnp.asarray(problem.edges).T
    real_edge = jnp.arange(len(parent)) < topology.edges
    delay, linked = _mean_delays(problem, spread, times, jnp.where(allowed, earliest, 0))
    position, listed = positions_in(problem, order)
    feasible = ((total[:, 0] > 0) | ~real).all() & (linked | ~real_edge).all() & listed

    # One scan of fixed length has a reverse derivative: each task's edges, then the task itself.
    steps = jnp.argsort(position[jnp.concatenate([child, tasks])], stable=True)
    rows = (
        jnp.concatenate([parent, tasks]),
        jnp.concatenate([jnp.zeros_like(real_edge), jnp.ones_like(real)]),
        jnp.concatenate([jnp.where(real_edge[:, None], delay, -jnp.inf), earliest]),
        jnp.concatenate([jnp.zeros_like(delay), times]),
        jnp.concatenate([jnp.zeros_like(delay), spread]),
    )

    def advance(state: tuple[Array, ...], row: tuple[Array, ...]) -> tuple[tuple[Array, ...], None]:
        finishes, ready, free = state
        task, runs, wait, time, share = row
        ready = soft_larger(jnp.where(runs, 0, finishes[task]) + wait, ready, temperature)
        finish = soft_larger(ready, jnp.where(time > 0, free, -jnp.inf), temperature) + time
        busy = jnp.where(time > 0, share, 0)
        free = (1 - busy) * free + busy * finish
        finishes = finishes.at[task].add(jnp.sum(share * finish))
        return (finishes, jnp.where(runs, 0, ready), free), None

    state: tuple[Array, ...] = jnp.zeros(n), jnp.zeros(m), jnp.zeros(m)
    finishes = lax.scan(advance, state, tuple(column[steps] for column in rows))[0][0]
    last = real.at[parent].min(~real_edge)
    return jnp.where(feasible, soft_max(jnp.where(last, finishes, -jnp.inf), temperature), jnp.inf)


def _mean_delays(problem: Problem, spread: Array, times: Array, earliest: Array) -> tuple[Array, Array]:
    """`[e, m]`, each edge's mean delay to each processor, and `[e]`, whether it may have a link at all."""
    data, (latency, pace, missing) = jnp.asarray(problem.data, float), link_table(problem)
    transfers = problem._topology.edges * latency.max() + data.sum() * pace.max()
    horizon = earliest.max() + times.max(axis=1).sum() + transfers
    parent, child = jnp.asarray(problem.edges).T

    def from_parent(table: Array) -> Array:
        # A GPU would otherwise multiply in reduced precision.
        return jnp.matmul(spread, table, precision="highest")[parent]

    delay = from_parent(jnp.where(missing, horizon, latency)) + data[:, None] * from_parent(pace)
    return delay, ((from_parent(jnp.where(missing, 0.0, 1.0)) > 0) & (spread[child] > 0)).any(axis=1)
