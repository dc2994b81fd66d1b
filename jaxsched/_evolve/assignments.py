"""Random assignments of tasks to the processors that they may use."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._timing.graph import Graph, on


class Choices(NamedTuple):
    """Task `t` may run on `processors[t, :number[t]]`; the shapes are `[n, m]` and `[n]`."""

    processors: Array
    number: Array

    @classmethod
    def of(cls, graph: Graph) -> "Choices":
        allowed = jnp.isfinite(graph.times)
        n, m = allowed.shape
        column = jnp.where(allowed, allowed.cumsum(axis=1) - 1, m)
        processors = jnp.zeros((n, m), jnp.int32).at[jnp.arange(n)[:, None], column]
        index = jnp.arange(m, dtype=jnp.int32)[None]
        return cls(processors.set(index, mode="drop"), jnp.where(graph.real, allowed.sum(axis=1), 1))

    def draw(self, key: Array) -> Array:
        """`[n]`, a random processor for every task."""
        return on(self.processors, _below(key, self.number))

    def draw_other(self, key: Array, task: Array, processor: Array) -> Array:
        """A random processor for one task, other than its present one if there is any."""
        last = self.number[task] - 1
        drawn = self.processors[task, _below(key, last)]
        return jnp.where(drawn == processor, self.processors[task, last], drawn)


def pick(key: Array, weight: Array) -> Array:
    """An index drawn in proportion to `[k]` weights or booleans; 0 if there is none to draw."""
    total = jnp.cumsum(jnp.float32(weight))
    return jnp.argmax((total > jax.random.uniform(key, dtype=jnp.float32) * total[-1]) & (weight > 0))


def _below(key: Array, limit: Array) -> Array:
    return jnp.int32(jax.random.uniform(key, limit.shape, jnp.float32) * limit)
