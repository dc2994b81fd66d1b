"""Guards around a user's own parts, so that a wrong result names the function that gave it."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxsched._backend.keys import standard_key
from jaxsched._model.errors import InputError

Part = Callable[..., Any]


def checked(role: str, function: Part, result: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """A function's result, cast to `dtype`. It must have `shape`, and be whole if `dtype` is."""
    whole = jnp.issubdtype(dtype, jnp.integer)
    found = f"a {type(result).__name__}"
    if isinstance(result, int | float) or hasattr(result, "dtype"):
        result = jnp.asarray(result)
        if result.shape == shape and (jnp.issubdtype(result.dtype, jnp.integer) or not whole):
            return result.astype(dtype)
        found = f"{result.dtype} of shape {result.shape}"
    wanted = f"{'integers' if whole else 'numbers'} of shape {shape}" if shape else "one number"
    name = getattr(function, "__name__", repr(function))
    raise InputError(f"the {role} function {name} returned {found}, but must return {wanted}")


def guarded(role: str, function: Part, shape: tuple[int, ...], dtype: DTypeLike = jnp.int32) -> Part:
    """A user's function of `(key, ...)`, with its result `checked`."""
    return lambda key, *rest: checked(role, function, function(standard_key(key), *rest), shape, dtype)
