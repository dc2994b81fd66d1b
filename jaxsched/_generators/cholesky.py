"""Tiled Cholesky factorisation."""

import math
from collections.abc import Iterator

import numpy as np

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import with_spread_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem

_Tile = tuple[int, int]

# In the ratio of the kernels' floating-point operations.
_WORK = {"potrf": 10.0, "trsm": 30.0, "syrk": 30.0, "gemm": 60.0}


def cholesky(
    size: int, processors: int = 8, *, ccr: float = 1.0, heterogeneity: float = 1.0, seed: int = 0
) -> Problem:
    """Factorises a matrix of `size` x `size` tiles: `size * (size + 1) * (size + 2) / 6` tasks.

    Every edge carries one tile. `ccr` and `heterogeneity` are as in `layered`.
    """
    require_whole(size=size)
    random = generator_for(math.comb(size + 2, 3), processors, seed)
    last_writer: dict[_Tile, int] = {}
    names, work, edges = [], [], []
    for task, (kernel, step, written, read) in enumerate(_kernel_calls(size)):
        edges += [(last_writer[tile], task) for tile in (*read, written) if tile in last_writer]
        last_writer[written] = task
        names.append(f"{kernel}_{step}_{written[0]}_{written[1]}")
        work.append(_WORK[kernel])
    volume = np.ones(len(edges))
    return with_spread_costs(random, "cholesky", work, edges, processors, ccr, heterogeneity, volume, names)


def _kernel_calls(size: int) -> Iterator[tuple[str, int, _Tile, list[_Tile]]]:
    """The sequential algorithm: each call's kernel, its step, the tile it updates and those it reads."""
    for step in range(size):
        yield "potrf", step, (step, step), []
        for row in range(step + 1, size):
            yield "trsm", step, (row, step), [(step, step)]
        for row in range(step + 1, size):
            yield "syrk", step, (row, row), [(row, step)]
            for column in range(step + 1, row):
                yield "gemm", step, (row, column), [(row, step), (column, step)]
