"""Random layered graphs."""

import numpy as np

from jaxsched._generators.arguments import generator_for, require_within
from jaxsched._generators.costs import uniform_work, with_spread_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem
from jaxsched._model.size_limits import check_size


def layered(
    size: int,
    processors: int = 8,
    *,
    shape: float = 1.0,
    density: float = 2.5,
    ccr: float = 1.0,
    heterogeneity: float = 1.0,
    seed: int = 0,
) -> Problem:
    """`size` tasks in layers. Each has a parent in the layer above, and any others in the two above.

    Args:
        shape: there are `sqrt(size) / shape` layers, so above 1 is wide and below 1 is deep.
        density: the mean count of parents, where the layers above hold as many.
        ccr: the mean delay of an edge over the mean run time.
        heterogeneity: from 0 (equal processors) to 2. A task's times lie within half of this
            around its mean, as a share of it.
    """
    require_whole(size=size)
    require_within(1e-6, shape=shape)
    require_within(1, 1000, density=density)
    random = generator_for(size, processors, seed)
    layers = int(np.clip(round(size**0.5 / shape), 1, size))
    widths = 1 + random.multinomial(size - layers, np.full(layers, 1 / layers))
    first = [0, *widths.cumsum().tolist()]
    # Only this family can have too many edges without too many tasks. Their count is first the expected one.
    within_reach = widths[:-1] + np.pad(widths, (1, 0))[:-2]
    check_size(edges=int(widths[1:] @ np.minimum(density, within_reach)))

    edges = []
    for layer in range(1, layers):
        oldest, above, own, end = first[max(layer - 2, 0)], *first[layer - 1 : layer + 2]
        for task in range(own, end):
            nearest = int(random.integers(above, own))
            choices = own - oldest - 1
            others = oldest + random.choice(choices, min(random.poisson(density - 1), choices), replace=False)
            edges += [(parent, task) for parent in sorted([nearest, *(others + (others >= nearest))])]
    check_size(edges=len(edges))
    work = uniform_work(random, size)
    return with_spread_costs(random, "layered", work, edges, processors, ccr, heterogeneity)
