"""Which algorithm a config stands for, and how its genes are read."""

from jax import Array

from jaxsched._evolve.config import Config
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.default.recipe import default_recipe
from jaxsched._evolve.genetic.paper import paper_recipe, ranked
from jaxsched._evolve.loop import Recipe
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.genes import decode_genes
from jaxsched._timing.graph import Graph
from jaxsched._timing.place import schedule_of


def recipe_for(search: SearchData, seeds: Array) -> Recipe:
    """The config's recipe, with `[k, length]` genes for its first generation."""
    if search.cfg._paper:
        return paper_recipe(search, seeds)
    return default_recipe(search, seeds)


def schedule_from(problem: Problem, graph: Graph, cfg: Config, genes: Array) -> Schedule:
    """The schedule that one individual stands for."""
    return schedule_of(graph, ranked(problem, graph, genes) if cfg._paper else decode_genes(graph, genes))
