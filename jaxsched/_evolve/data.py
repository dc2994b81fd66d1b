"""What the scheduling recipes work from."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.assignments import Choices
from jaxsched._evolve.config import Config
from jaxsched._heuristics.heft import mean_costs
from jaxsched._model.arrays import AnyArray
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._objectives.completion import due_of_tasks
from jaxsched._objectives.limits import Limits
from jaxsched._objectives.objective import Objective, objective_of
from jaxsched._timing.graph import GAPS_IN_SEARCH, Graph, graph_of


class SearchData(NamedTuple):
    """A problem, laid out in float32 for a search.

    Attributes:
        mean_time: `[n]`, each task's mean over the processors, as in HEFT.
        mean_delay: `[e]`, each edge's mean over the links.
        typical_time: the mean of `mean_time`.
        typical_delay: the mean of `mean_delay`.
        least_load: the work of each processor if all tasks ran at their fastest, evenly spread.
        room: how far the makespan is above a lower bound, or `inf` if none is known.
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
        if problem.modes and cfg._has_own_genes:
            raise InputError("your own parts see a processor for each task, and so cannot plan for modes")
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
    def uses_windows(self) -> bool:
        """Whether the default algorithm improves by windows, which know only processors and the makespan."""
        is_plain = all(
            one is None for one in (self.limits, self.graph.resources, self.graph.rules, self.graph.deadline)
        )
        return self.objective.is_makespan and is_plain and not self.cfg.neighbourhoods


def limits_in(problem: Problem, cfg: Config) -> Limits | None:
    """The limits that a config's deadline sets, if it has one."""
    if cfg.deadline is None:
        return None
    objective = objective_of(cfg.objective)
    due = jnp.minimum(due_of_tasks(problem), cfg.deadline)
    due = due if objective.due_is_limit and not objective.is_makespan else jnp.full_like(due, cfg.deadline)
    scale = jnp.where(cfg.deadline < jnp.inf, jnp.maximum(cfg.deadline, 1e-9), 1.0)
    return Limits(due, jnp.inf, scale, 1.0)
