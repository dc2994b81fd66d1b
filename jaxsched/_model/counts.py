"""Arguments that must be whole numbers."""

import numbers

from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError


def require_whole(least: int = 1, **values: object) -> None:
    """Raises unless each value is a whole number from `least` up."""
    for name, value in values.items():
        if not isinstance(value, numbers.Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, but is {value!r}")


def require_count(name: str, value: object, least: int) -> None:
    """Likewise for a count that enters a compiled program: it may be traced, and must fit int32."""
    if not is_traced(value):
        require_whole(least, **{name: value})
        if isinstance(value, numbers.Integral) and int(value) >= 2**31:
            raise InputError(f"{name} must be below {2**31}, but is {value}")
