"""Seeded families of problems. Each is `family(size, processors=8, *, ..., seed=0) -> Problem`.

`__all__` lists them. Beside them, `random_graph`, `random_shop` and `random_project` take a JAX key, and
`dtlz1` to `dtlz4` are for `dbea`.
"""

from jaxsched._generators.cholesky import cholesky
from jaxsched._generators.dtlz import dtlz1 as dtlz1
from jaxsched._generators.dtlz import dtlz2 as dtlz2
from jaxsched._generators.dtlz import dtlz3 as dtlz3
from jaxsched._generators.dtlz import dtlz4 as dtlz4
from jaxsched._generators.etc import etc_cv, etc_range
from jaxsched._generators.fft import fft
from jaxsched._generators.fork_join import fork_join
from jaxsched._generators.gauss_jordan import gauss_jordan
from jaxsched._generators.laplace import laplace
from jaxsched._generators.layered import layered
from jaxsched._generators.montage import montage
from jaxsched._generators.random_graph import random_graph as random_graph
from jaxsched._generators.random_shop import random_project as random_project
from jaxsched._generators.random_shop import random_shop as random_shop
from jaxsched._generators.tree import tree

__all__ = [
    "cholesky",
    "etc_cv",
    "etc_range",
    "fft",
    "fork_join",
    "gauss_jordan",
    "laplace",
    "layered",
    "montage",
    "tree",
]
