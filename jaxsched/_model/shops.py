"""Which problems are shops: those whose order on each processor is harder to choose than the processors."""

import numpy as np

from jaxsched._model.arrays import AnyArray

# The answer is a leaf's dtype. That is known while tracing, and unlike a static field it lets problems of
# both kinds be stacked leaf by leaf, which gives a stack that is no shop.
SHOP, NO_SHOP = np.True_, np.int32(0)


def shop_mark(times: np.ndarray, edges: np.ndarray) -> AnyArray:
    """`SHOP` or `NO_SHOP`, for `[n, m]` times and `[e, 2]` edges without padding."""
    return SHOP if np.isfinite(times).sum(axis=1).mean() < times.shape[1] * .6 else NO_SHOP


def is_shop(mark: AnyArray) -> bool:
    """Whether a mark, which may be traced or stacked, is `SHOP`."""
    return np.result_type(mark) == bool
