"""A move for bills: a machine's rent or idle power is saved only once all of its tasks have left."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.assignments import pick
from jaxsched._model.problem import Problem
from jaxsched._timing.graph import Graph, on


def empty_machine(key: Array, problem: Problem, graph: Graph, processor: Array) -> Array:
    """`[n]` processors, with every task moved off one machine of the `[n]` assignment, which has no `FREE`.

    The machine is drawn from those in use, and from those with rent or idle power if there are any. Its
    tasks go to other machines in use, the faster the likelier. One that none of these can run goes to
    any other machine, or else stays.
    """
    machine_key, target_key = jax.random.split(key)
    machine = jnp.asarray(problem.machine)
    busy = graph.real & (on(graph.times, processor) > 0)
    used = jnp.zeros(len(problem.rent), bool).at[machine[processor]].max(busy)
    paid = used & (jnp.asarray(problem.rent) + problem.idle_power > 0)
    emptied = pick(machine_key, jnp.where(paid.any(), paid, used))

    possible = jnp.isfinite(graph.times) & (machine != emptied)[None]
    in_use = possible & used[machine][None]
    allowed = jnp.where(in_use.any(axis=1, keepdims=True), in_use, possible)
    # The first of several exponential clocks to ring is drawn in proportion to its rate.
    clocks = graph.times * jax.random.exponential(target_key, graph.times.shape, jnp.float32)
    target = jnp.where(allowed, clocks, jnp.inf).argmin(axis=1).astype(processor.dtype)
    return jnp.where(graph.real & (machine[processor] == emptied) & allowed.any(axis=1), target, processor)
