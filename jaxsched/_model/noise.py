"""How much run times vary: the standard deviation of the logarithm of a factor whose mean is 1."""

from typing import Any

import numpy as np

from jaxsched._model import fields
from jaxsched._model.arrays import AnyArray, is_traced, namespace
from jaxsched._model.errors import InputError

_MOST = 5


def as_noise(noise: Any) -> AnyArray:
    """An array, validated unless it is traced."""
    if is_traced(noise):
        return namespace(noise).asarray(noise, float)
    values = fields.as_floats("noise", noise)
    if not ((values >= 0) & (values <= _MOST)).all():
        worst = values.max() if values.min() >= 0 else values.min()
        rule = f"be at most {_MOST}: 0.3 is about 30%" if worst > 0 else "not be negative or NaN"
        raise InputError(f"noise is {worst:g}, but must {rule}")
    return values


def noise_table(noise: AnyArray, shape: tuple[int, ...]) -> AnyArray:
    """`[n, m]` from one number, `[n]`, `[m]`, `[n, 1]`, `[1, m]` or `[n, m]`. If both fit, `[n]` is meant."""
    (n, m), given = shape, np.shape(noise)
    if given not in ((), (n,), (m,), (n, 1), (1, m), (n, m)):
        raise InputError(
            f"noise has shape {given}, but must be one number, one for each of {n} tasks or of {m} "
            "processors, or a table of both"
        )
    return namespace(noise).broadcast_to(noise[:, None] if given == (n,) else noise, shape)
