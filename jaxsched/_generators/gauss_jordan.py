"""Gauss-Jordan elimination."""

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import with_poisson_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem


def gauss_jordan(size: int, processors: int = 8, *, ccr: float = 0.25, seed: int = 0) -> Problem:
    """Elimination on `size` columns: `size * (size + 1) / 2` tasks, so 6 gives GJ-21 and 9 GJ-45.

    Each step updates the columns from its pivot on, and waits for the pivot and the same column of
    the step before. Times are Poisson(40), and each edge delays by `40 * ccr`.
    """
    require_whole(size=size)
    random = generator_for(size * (size + 1) // 2, processors, seed)
    cells = [(step, column) for step in range(size) for column in range(step, size)]
    task = {cell: number for number, cell in enumerate(cells)}
    edges = [
        (task[step - 1, source], task[step, column])
        for step, column in cells[size:]
        for source in (step - 1, column)
    ]
    return with_poisson_costs(random, "gauss-jordan", len(cells), edges, processors, ccr)
