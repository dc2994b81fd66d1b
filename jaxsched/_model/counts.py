"""What users hand in: arguments that must be whole numbers, and the results of their own functions."""

import numbers
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError


def require_whole(least: int = 1, **values: object) -> None:
    """Raises unless each value is a whole number from `least` up."""
    for name, value in values.items():
        if not isinstance(value, numbers.Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, but is {value!r}")


def require_count(name: str, value: object, least: int) -> None:
    """Validates a count that enters a compiled program. It may be traced, and must fit int32."""
    if not is_traced(value):
        require_whole(least, **{name: value})
        if isinstance(value, numbers.Integral) and int(value) >= 2**31:
            raise InputError(f"{name} must be below {2**31}, but is {value}")


def checked(
    role: str, function: Callable[..., Any], result: Any, shape: tuple[int, ...], dtype: DTypeLike
) -> Array:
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
