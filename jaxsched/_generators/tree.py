"""Trees that spread from a root, or gather into one."""

import numpy as np

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import uniform_work, with_spread_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem


def tree(
    size: int,
    processors: int = 8,
    *,
    degree: int = 2,
    inward: bool = False,
    ccr: float = 1.0,
    heterogeneity: float = 1.0,
    seed: int = 0,
) -> Problem:
    """A balanced tree of `size` tasks with `degree` branches a task.

    The root comes first, or with `inward` last, as in a reduction. `ccr` and `heterogeneity` are as
    in `layered`.
    """
    require_whole(size=size, degree=degree)
    random = generator_for(size, processors, seed)
    branch = np.arange(1, size)
    edges = np.column_stack([(branch - 1) // degree, branch])
    if inward:
        edges = size - 1 - edges[::-1, ::-1]
    family, work = "in-tree" if inward else "out-tree", uniform_work(random, size)
    return with_spread_costs(random, family, work, edges, processors, ccr, heterogeneity)
