"""What both scheduling recipes work from."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsched._decode.graph import GAPS_IN_SEARCH, Graph, graph_of
from jaxsched._decode.place import Placement, schedule_of
from jaxsched._model.problem import Problem
from jaxsched._search.assignments import Choices
from jaxsched._search.config import Config
from jaxsched._search.objectives import fitness_of
from jaxsched._search.parts import checked


class Setting(NamedTuple):
    """A problem, laid out in float32 for a search with `cfg`."""

    problem: Problem
    cfg: Config
    graph: Graph
    choices: Choices

    @classmethod
    def of(cls, problem: Problem, cfg: Config) -> "Setting":
        graph = graph_of(problem, jnp.float32, GAPS_IN_SEARCH)
        return cls(problem, cfg, graph, Choices.of(graph))

    def fitness(self, placed: Placement) -> Array:
        return fitness_of(self.cfg.objective, self.problem, self.graph, placed)

    def users(self, role: str, function: Callable[..., Any]) -> Callable[..., Array]:
        """A user's function of `(key, problem, ...)` as one of `(key, ...)` that gives `[n]` processors."""
        guarded = checked(role, function, self.graph.times.shape[:1], jnp.int32)
        return lambda key, *rest: jnp.where(self.graph.real, guarded(key, self.problem, *rest), 0)

    def users_neighbourhoods(self) -> list[Callable[[Array, Placement], Array]]:
        def neighbour(function: Callable[..., Any], key: Array, placed: Placement) -> Array:
            return self.users("neighbourhood", function)(key, schedule_of(self.graph, placed))

        return [functools.partial(neighbour, function) for function in self.cfg.neighbourhoods or ()]
