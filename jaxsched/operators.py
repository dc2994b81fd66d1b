"""Ready-made parts for `Config`."""

from jaxsched._evolve.operators import (
    one_point_crossover,
    roulette,
    tournament,
    two_point_crossover,
    uniform_crossover,
)

__all__ = ["one_point_crossover", "roulette", "tournament", "two_point_crossover", "uniform_crossover"]
