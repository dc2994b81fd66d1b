"""Who goes on. Each rule gives `[population]` indices into the parents followed by the children."""

import jax.numpy as jnp
from jax import Array


def fittest(key: Array, parents: Array, children: Array) -> Array:
    """The better half of both `[population]` fitnesses, the best first."""
    return jnp.argsort(jnp.concatenate([parents, children]))[: len(parents)]
