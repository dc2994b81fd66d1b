"""Fork-join graphs."""

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import uniform_work, with_spread_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem


def fork_join(
    size: int,
    processors: int = 8,
    *,
    stages: int = 1,
    ccr: float = 1.0,
    heterogeneity: float = 1.0,
    seed: int = 0,
) -> Problem:
    """A task forks into `size` and they join, `stages` times over: `stages * (size + 1) + 1` tasks.

    `ccr` and `heterogeneity` are as in `layered`.
    """
    require_whole(size=size, stages=stages)
    tasks = stages * (size + 1) + 1
    random = generator_for(tasks, processors, seed)
    edges = [
        edge
        for fork in range(0, tasks - 1, size + 1)
        for branch in range(fork + 1, fork + size + 1)
        for edge in ((fork, branch), (branch, fork + size + 1))
    ]
    work = uniform_work(random, tasks)
    return with_spread_costs(random, "fork-join", work, edges, processors, ccr, heterogeneity)
