"""The moment from which a search counts time, since float32 cannot tell seconds apart at an epoch's size."""

import numpy as np

from jaxsched._model.problem import Problem


def origin_of(problem: Problem, only_length: bool) -> float:
    """The first moment at which anything can start, in a problem without padding.

    Args:
        only_length: whether the makespan is all that counts. Tasks that could all be done long before the
            last release may then wait, so the origin is at most twice all the work before it.
    """
    if not problem.release.any() and not problem.available.any():
        return 0.0
    allowed = np.isfinite(problem.times)
    earliest = np.maximum(problem.release.reshape(len(allowed), -1), problem.available[None])
    earliest = earliest.min(axis=1, where=allowed, initial=np.inf)
    first = earliest[np.diff(problem._topology.offsets[0]) == 0].min()
    if not only_length:
        return float(first)
    remote = (problem.bandwidth > 0) & ~np.eye(len(problem.available), dtype=bool)
    work = problem.times.max(axis=1, where=allowed, initial=0).sum()
    work += len(problem.data) * problem.latency.max(where=remote, initial=0)
    work += problem.data.sum() / problem.bandwidth.min(where=remote, initial=np.inf)
    return float(max(first, earliest.max() - 2 * work))
