"""The wavefront of a Laplace equation solver."""

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import with_poisson_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem


def laplace(size: int, processors: int = 8, *, ccr: float = 0.25, seed: int = 0) -> Problem:
    """A `size` x `size` grid, each cell after its upper and left neighbours: 4 gives L-16, 6 L-36.

    Times are Poisson(40), and each edge delays by `40 * ccr`.
    """
    require_whole(size=size)
    tasks = size * size
    random = generator_for(tasks, processors, seed)
    edges = [(cell - size, cell) for cell in range(size, tasks)]
    edges += [(cell - 1, cell) for cell in range(tasks) if cell % size]
    return with_poisson_costs(random, "laplace", tasks, edges, processors, ccr)
