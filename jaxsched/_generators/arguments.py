"""What the generators demand of their arguments."""

import math
import numbers

import numpy as np

from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.size_limits import check_size


def require_within(least: float, most: float = math.inf, **values: float) -> None:
    """Raises unless each value is a finite number from `least` to `most`."""
    for name, value in values.items():
        if not (isinstance(value, numbers.Real) and math.isfinite(value) and least <= value <= most):
            rule = f"from {least:g} to {most:g}" if math.isfinite(most) else f"of at least {least:g}"
            raise InputError(f"{name} is {value!r}, but must be a number {rule}")


def generator_for(tasks: int, processors: int, seed: int) -> np.random.Generator:
    """The random numbers for one problem. A mistyped size is refused here, before it fills the memory."""
    require_whole(processors=processors)
    require_whole(0, seed=seed)
    check_size(int(tasks), int(processors))
    return np.random.default_rng(seed)
