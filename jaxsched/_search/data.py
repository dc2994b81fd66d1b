"""What the scheduling recipes work from."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._heuristics.heft import mean_costs
from jaxsched._model.arrays import AnyArray
from jaxsched._model.problem import Problem
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.objective import Objective, objective_of
from jaxsched._objectives.ranking import fitness_of
from jaxsched._search.assignments import Choices
from jaxsched._search.config import Config
from jaxsched._search.parts import Part, guarded
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.graph import GAPS_IN_SEARCH, Graph, graph_of
from jaxsched._timing.paths import by_rank, inherited
from jaxsched._timing.place import Placement, schedule_of
from jaxsched._timing.step import FREE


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
        # The shortest plan is the likeliest to meet a deadline, and its search is the best.
        limits = None if objective_of(cfg.objective).is_makespan else limits_in(problem, cfg)
        room = jnp.float32(jnp.inf)
        return cls(problem, cfg, graph, Choices.of(graph), time, delay, *typical, least_load, room, limits)

    @property
    def objective(self) -> Objective:
        return objective_of(self.cfg.objective)

    @property
    def only_length(self) -> bool:
        """Whether the makespan is all that counts."""
        return self.objective.is_makespan and self.limits is None

    @property
    def reverses(self) -> bool:
        """Whether the default algorithm places plans from their end too."""
        return self.only_length and self.graph.resources is None

    def fitness(self, placed: Placement) -> Array:
        return fitness_of(self.objective, self.limits, self.problem, self.graph, placed)

    def scorer(self, progress: Array) -> Callable[[Placement], Array]:
        """`fitness` for judging many moves in a generation, by the objective's estimate if it has one."""
        objective, graph = self.objective, self.graph
        salt = lax.bitcast_convert_type(progress + 1, jnp.uint32)
        estimate = objective.estimator and objective.estimator(self.problem, graph, salt)
        lacks_links = (graph.links[0, ..., 0] >= graph.horizon).any()
        return lambda placed: fitness_of(
            objective, self.limits, self.problem, graph, placed, estimate, lacks_links
        )

    def fitness_of_genes(self, genes: Array, placed: Placement) -> Array:
        """`fitness`, but infinite if a user's part has named a processor that there is not."""
        if not self.cfg._reads_problem:
            return self.fitness(placed)
        processor = split_genes(genes)[0]
        return jnp.where(
            ((processor >= FREE) & (processor < self.graph.processors)).all(), self.fitness(placed), jnp.inf
        )

    def genes_in_order(self, processor: Array, turn: Array) -> Array:
        """`[2n]` genes in which a lower `[n]` turn comes first. A task pulls its ancestors forward."""
        rank = inherited(self.problem, self.graph, -turn.astype(jnp.float32))
        return join_genes(self.graph, processor, by_rank(self.problem, self.graph, rank))

    def to_users(self, genes: Array) -> Array:
        """`[2n]` genes as a user's parts get them."""
        processor, order = split_genes(genes)
        return jnp.stack([processor, jnp.int32(jnp.argsort(order))]) if self.cfg.with_order else processor

    def from_users(self, given: Array, order: Array) -> Array:
        """`[2n]` genes from a user's, in this `[n]` order if they have none."""
        return self.genes_in_order(*given) if self.cfg.with_order else join_genes(self.graph, given, order)

    def users(self, role: str, function: Part) -> Part:
        """A user's function of `(key, problem, ...)` as one of `(key, ...)` that gives genes of theirs."""
        real = jnp.stack([self.graph.real] * 2) if self.cfg.with_order else self.graph.real
        call = guarded(role, function, real.shape)
        return lambda key, *rest: jnp.where(real, call(key, self.problem, *rest), 0)

    def users_neighbourhoods(self) -> list[Part]:
        """Each of the config's neighbourhoods as `(key, placement) ->` a user's genes."""

        def neighbour(function: Part, key: Array, placed: Placement) -> Array:
            return self.users("neighbourhood", function)(key, schedule_of(self.graph, placed))

        return [functools.partial(neighbour, function) for function in self.cfg.neighbourhoods or ()]


def limits_in(problem: Problem, cfg: Config) -> Limits | None:
    """Those of a config that has a deadline."""
    if cfg.deadline is None:
        return None
    objective = objective_of(cfg.objective)
    due = jnp.minimum(problem.due, cfg.deadline)
    due = due if objective.due_is_limit and not objective.is_makespan else jnp.full_like(due, cfg.deadline)
    scale = jnp.where(cfg.deadline < jnp.inf, jnp.maximum(cfg.deadline, 1e-9), 1.0)
    return Limits(due, jnp.inf, scale, 1.0)
