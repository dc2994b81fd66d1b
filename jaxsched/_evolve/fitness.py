"""The fitness of a plan in a search, of which lower is better."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._evolve.data import SearchData
from jaxsched._objectives.ranking import fitness_of
from jaxsched._timing.genes import split_genes
from jaxsched._timing.place import Placement
from jaxsched._timing.step import FREE


def fitness(search: SearchData, placed: Placement) -> Array:
    return fitness_of(search.objective, search.limits, search.problem, search.graph, placed)


def fitness_of_genes(search: SearchData, genes: Array, placed: Placement) -> Array:
    """The fitness of the genes' placement, or `inf` if a user's part named a processor that there is not."""
    if not search.cfg._reads_problem:
        return fitness(search, placed)
    processor = split_genes(genes)[0]
    exists = (processor >= FREE) & (processor < search.graph.processors)
    return jnp.where(exists.all(), fitness(search, placed), jnp.inf)


def scorer(search: SearchData, progress: Array) -> Callable[[Placement], Array]:
    """The fitness by which a generation judges its many moves. It uses the objective's estimate, if any."""
    objective, problem, graph = search.objective, search.problem, search.graph
    salt = lax.bitcast_convert_type(progress + 1, jnp.uint32)
    estimate = objective.estimator and objective.estimator(problem, graph, salt)
    lacks_links = (graph.links[0, ..., 0] >= graph.horizon).any()
    return lambda placed: fitness_of(objective, search.limits, problem, graph, placed, estimate, lacks_links)
