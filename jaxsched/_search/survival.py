"""Who goes on. Each rule gives `[population]` indices into the parents followed by the children."""

import jax.numpy as jnp
from jax import Array, lax


def fittest(key: Array, parents: Array, children: Array) -> Array:
    """The better half of both `[population]` fitnesses, the best first."""
    # Against a sort, a bitonic network and a merge, this wins or ties at every size: see docs/paper.md.
    return lax.top_k(-jnp.concatenate([parents, children]), len(parents))[1]
