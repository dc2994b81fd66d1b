"""Which problems are shops: those whose order on each processor is harder to choose than the processors."""

import jax.numpy as jnp
import numpy as np

from jaxsched._model.arrays import AnyArray

# The answer is a leaf's dtype. That is known while tracing, and unlike a static field it lets problems of
# both kinds be stacked leaf by leaf, which gives a stack that is no shop.
SHOP, NO_SHOP = np.True_, np.int32(0)
# Beyond this many second and further choices, the windows find the processors sooner.
_MOST_ALTERNATIVES = 600
# A step of the walk times all tasks again, and a move in a window only a few.
_MOST_TASKS = 3000


def shop_mark(times: np.ndarray) -> AnyArray:
    """`SHOP` or `NO_SHOP`, for `[n, m]` times without padding."""
    if len(times) > _MOST_TASKS:
        return NO_SHOP
    allowed = np.isfinite(times).sum()
    return SHOP if allowed <= min(times.size / 2, len(times) + _MOST_ALTERNATIVES) else NO_SHOP


def is_shop(mark: AnyArray) -> bool:
    """Whether a mark, which may be traced or stacked, is `SHOP`."""
    return jnp.result_type(mark) == np.bool_
