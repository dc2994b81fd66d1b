"""Guards around a user's own parts, so that a wrong result names the function that gave it."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxsched._model.errors import InputError


def checked(
    role: str, function: Callable[..., Any], shape: tuple[int, ...], dtype: DTypeLike
) -> Callable[..., Array]:
    """`function`, with its result cast to `dtype`. It must have `shape`, and be whole if `dtype` is."""
    whole = jnp.issubdtype(dtype, jnp.integer)
    name = getattr(function, "__name__", repr(function))

    def call(*arguments: Any) -> Array:
        result = function(*arguments)
        if isinstance(result, int | float) or hasattr(result, "dtype"):
            result = jnp.asarray(result)
            if result.shape == shape and (jnp.issubdtype(result.dtype, jnp.integer) or not whole):
                return result.astype(dtype)
            found = f"{result.dtype} of shape {result.shape}"
        else:
            found = f"a {type(result).__name__}"
        wanted = f"{'integers' if whole else 'numbers'} of shape {shape}" if shape else "one number"
        raise InputError(f"the {role} function {name} returned {found}, but must return {wanted}")

    return call


def checked_selection(function: Callable[..., Any]) -> Callable[[Array, Array, int], Array]:
    return lambda key, fitness, count: checked("selection", function, (count,), jnp.int32)(
        key, fitness, count
    )


def checked_survival(function: Callable[..., Any]) -> Callable[[Array, Array, Array], Array]:
    return lambda key, *fitness: checked("survival", function, fitness[0].shape, jnp.int32)(key, *fitness)
