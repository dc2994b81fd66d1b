"""The Metropolis rule, by which every local search accepts a worse plan. `slide.cu` has its twin."""

from jax import Array
from jax.typing import ArrayLike

from jaxsched._backend import hashing
from jaxsched._backend.scalars import product


def threshold(seed: Array, temperature: ArrayLike) -> Array:
    """The rise in score that one move is allowed. Each `temperature` of rise halves the move's chance.

    Args:
        seed: uint32, of which this takes draw 7.
    """
    return product(32 - hashing.log2(hashing.roll(seed, 7) | 1), temperature)
