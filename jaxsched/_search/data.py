"""What the scheduling recipes work from."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._heuristics.heft import mean_costs
from jaxsched._model.arrays import AnyArray
from jaxsched._model.problem import Problem
from jaxsched._model.shops import is_shop
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.objective import Objective, objective_of
from jaxsched._objectives.ranking import fitness_of
from jaxsched._search.assignments import Choices
from jaxsched._search.config import Config
from jaxsched._search.parts import Part, guarded
from jaxsched._timing.genes import split_genes
from jaxsched._timing.graph import GAPS_IN_SEARCH, Graph, graph_of
from jaxsched._timing.place import Placement, schedule_of
from jaxsched._timing.step import FREE

PAPER, WINDOWS, PACKING, TABU, COUNTERS = "paper", "windows", "packing", "tabu", "counters"


def algorithm_for(problem: Problem, cfg: Config, only_length: bool) -> str:
    """Which recipe searches. A user's own parts need genes that are processors, and so the windows'."""
    if cfg._paper:
        return PAPER
    if not only_length or cfg._reads_problem:
        return WINDOWS
    if problem._ports:
        return COUNTERS
    return PACKING if problem._sites else TABU if is_shop(problem._shop) else WINDOWS


class SearchData(NamedTuple):
    """A problem, laid out in float32 for a search.

    Attributes:
        mean_time: `[n]`, as in HEFT; likewise `mean_delay`, `[e]`.
        typical_time: the mean of the first; likewise `typical_delay`.
        least_load: the work of each processor if all tasks ran at their fastest, evenly spread.
        room: the most that can be gained, where a lower bound is known.
    """

    problem: Problem
    cfg: Config
    graph: Graph
    choices: Choices
    mean_time: Array
    mean_delay: Array
    typical_time: Array
    typical_delay: Array
    least_load: Array
    room: AnyArray
    limits: Limits | None = None

    @classmethod
    def of(cls, problem: Problem, cfg: Config) -> "SearchData":
        graph = graph_of(problem, jnp.float32, GAPS_IN_SEARCH)
        time, delay = mean_costs(problem, graph)
        typical = time.sum() / graph.tasks, delay.sum() / jnp.maximum(problem._topology.edges, 1)
        least_load = graph.times.min(axis=1).sum() / graph.processors
        least_load *= 0 if graph.resources else 1
        return cls(
            problem, cfg, graph, Choices.of(graph), time, delay, *typical, least_load, jnp.float32(jnp.inf)
        )

    @property
    def objective(self) -> Objective:
        return objective_of(self.cfg.objective)

    @property
    def only_length(self) -> bool:
        """Whether the makespan is all that counts."""
        return self.objective.is_makespan and self.limits is None

    @property
    def algorithm(self) -> str:
        return algorithm_for(self.problem, self.cfg, self.only_length)

    @property
    def reverses(self) -> bool:
        """Whether the default algorithm places plans from their end too."""
        return self.only_length and self.graph.resources is None

    def fitness(self, placed: Placement) -> Array:
        return fitness_of(self.objective, self.limits, self.problem, self.graph, placed)

    def fitness_of_genes(self, genes: Array, placed: Placement) -> Array:
        """`fitness`, but infinite if a user's part has named a processor that there is not."""
        if not self.cfg._reads_problem:
            return self.fitness(placed)
        processor = split_genes(genes)[0]
        return jnp.where(
            ((processor >= FREE) & (processor < self.graph.processors)).all(), self.fitness(placed), jnp.inf
        )

    def users(self, role: str, function: Part) -> Part:
        """A user's function of `(key, problem, ...)` as one of `(key, ...)` that gives `[n]` processors."""
        call = guarded(role, function, self.graph.times.shape[:1])
        return lambda key, *rest: jnp.where(self.graph.real, call(key, self.problem, *rest), 0)

    def users_neighbourhoods(self) -> list[Part]:
        """Each of the config's neighbourhoods as `(key, placement) -> [n]` processors."""

        def neighbour(function: Part, key: Array, placed: Placement) -> Array:
            return self.users("neighbourhood", function)(key, schedule_of(self.graph, placed))

        return [functools.partial(neighbour, function) for function in self.cfg.neighbourhoods or ()]
