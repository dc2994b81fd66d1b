"""Ready-made parts for `Config`."""

from jaxsched._search.operators import (
    one_point_crossover,
    roulette,
    tournament,
    two_point_crossover,
    uniform_crossover,
)

__all__ = ["one_point_crossover", "roulette", "tournament", "two_point_crossover", "uniform_crossover"]
