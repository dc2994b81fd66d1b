"""Guards around a user's own parts, so that a wrong result names the function that gave it."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxsched._backend.keys import standard_key
from jaxsched._model.counts import checked

Part = Callable[..., Any]


def guarded(role: str, function: Part, shape: tuple[int, ...], dtype: DTypeLike = jnp.int32) -> Part:
    """A user's function of `(key, ...)`, with its result `checked`."""
    return lambda key, *rest: checked(role, function, function(standard_key(key), *rest), shape, dtype)
