"""Arrays that are NumPy on the host and JAX under a transformation."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

# A NumPy or a JAX array. As a union it would need a cast at nearly every use.
AnyArray: TypeAlias = Any


def is_traced(*trees: object) -> bool:
    """Whether any leaf belongs to a running `jit`, `vmap` or `grad`."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def namespace(*trees: object) -> ModuleType:
    """NumPy, which keeps float64, unless a leaf is traced."""
    return jnp if is_traced(*trees) else np


def assert_shape(arrays: Sequence[AnyArray], shape: Sequence[int | None]) -> None:
    # It takes a sixth of a second to import, which an answer without compiling should not wait for.
    import chex

    chex.assert_shape(arrays, shape)


def fitted(values: AnyArray, shape: Sequence[int], fill: Any, dtype: type | None = None) -> np.ndarray:
    """A NumPy copy, cut to `shape` or padded to it with `fill`."""
    values = np.asarray(values)
    kept = tuple(slice(min(old, new)) for old, new in zip(values.shape, shape, strict=True))
    resized = np.full(shape, fill, dtype or values.dtype)
    resized[kept] = values[kept]
    return resized
