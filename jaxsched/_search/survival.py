"""Who goes on. Each rule gives `[population]` indices into the parents followed by the children."""

import jax.numpy as jnp
from jax import Array, lax


def fittest(key: Array, parents: Array, children: Array) -> Array:
    """The better half of both `[population]` fitnesses, the best first."""
    # No other way to sort is notably faster at any size, on either device: see docs/paper.md.
    return lax.top_k(-jnp.concatenate([parents, children]), len(parents))[1]
