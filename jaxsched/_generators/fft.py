"""The fast Fourier transform."""

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import with_poisson_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem


def fft(size: int, processors: int = 8, *, ccr: float = 0.25, seed: int = 0) -> Problem:
    """A transform of `size` points, a power of two: a tree of calls, then `log2(size)` butterfly rows.

    4 points give FFT-15. Times are Poisson(40), and each edge delays by `40 * ccr`.
    """
    require_whole(size=size)
    if size & (size - 1):
        raise InputError(f"size is {size}, but must be a power of two")
    calls, rows = 2 * size - 1, int(size).bit_length() - 1
    tasks = calls + rows * size
    random = generator_for(tasks, processors, seed)
    edges = [((call - 1) // 2, call) for call in range(1, calls)]
    for row in range(rows):
        above = calls + (row - 1) * size
        edges += [
            (above + source, above + size + point)
            for point in range(size)
            for source in (point, point ^ (1 << row))
        ]
    return with_poisson_costs(random, "fft", tasks, edges, processors, ccr)
