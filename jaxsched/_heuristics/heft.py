"""HEFT (Topcuoglu, Hariri and Wu, 2002), and list scheduling by a user's own choices."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsched._heuristics.timed import fully_timed
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._timing.by_rules import any_mode
from jaxsched._timing.graph import Graph, graph_of
from jaxsched._timing.links import table_delay
from jaxsched._timing.margins import urgency_of
from jaxsched._timing.paths import by_rank, inherited, propagate
from jaxsched._timing.place import Placement, place, schedule_of
from jaxsched._timing.step import FREE


def mean_costs(problem: Problem, graph: Graph) -> tuple[Array, Array]:
    """`[n]` mean times over the processors allowed, and `[e]` mean delays over the links that exist."""
    time = jnp.mean(graph.times, axis=1, where=jnp.isfinite(graph.times) & graph.leading[None])
    index = jnp.arange(graph.times.shape[1])
    row, column = index[:, None], index[None]
    exists = (row != column) & graph.leading[:, None] & graph.leading[None]
    exists &= graph.links[0, ..., 0] < graph.horizon
    link = jnp.sum(graph.links[0], axis=(0, 1), where=exists[..., None]) / jnp.maximum(exists.sum(), 1)
    delay = table_delay(link, jax.lax.stop_gradient(jnp.asarray(problem.data, time.dtype)))
    return time, jnp.where(jnp.arange(len(delay)) < problem._topology.edges, delay, 0)


def mean_rank(problem: Problem, graph: Graph) -> Array:
    """`[n]`, `upward_rank` on a graph that is already laid out."""
    urgency = lax.stop_gradient(urgency_of(problem, graph.times.min(axis=1)))
    return propagate(problem, graph, *mean_costs(problem, graph), backward=1, earliest=urgency)[1]


def place_heft(problem: Problem, graph: Graph) -> Placement:
    """`heft` on a graph that is already laid out."""
    order = by_rank(problem, graph, mean_rank(problem, graph))
    return place(graph, order, jnp.full_like(order, FREE))


@jax.jit
@standard_promotion
def upward_rank(problem: Problem) -> Array:
    """`[n]`, the longest path from each task's start to the end, in mean times and mean delays."""
    require_support("upward_rank", problem)
    return mean_rank(problem, graph_of(problem))


@jax.jit
@standard_promotion
@fully_timed
def heft(problem: Problem) -> Schedule:
    """Takes tasks by falling upward rank, and gives each the gap in which it finishes first."""
    require_support("heft", problem)
    graph = graph_of(problem)
    return schedule_of(graph, place_heft(problem, graph))


@standard_promotion
def evaluate(
    problem: Problem,
    processor: ArrayLike | None = None,
    priority: ArrayLike | None = None,
    mode: ArrayLike | None = None,
) -> Schedule:
    """The schedule that follows from an assignment and priorities. With neither it is HEFT's.

    Args:
        processor: `[n]`. A task with -1 goes where it finishes first. The makespan is `inf` if a task
            is sent where it cannot run, or an edge over a missing link.
        priority: `[n]`, any real numbers, the highest placed first; by default the upward rank. A task
            inherits the priority of a descendant with a higher one. With a NaN the makespan is `inf`.
        mode: `[n]`, for the tasks that are given a processor; by default the one in which each ends first.
    """
    require_support("evaluate", problem)
    return _evaluate(
        problem,
        None if processor is None else one_for_each_task(problem, "processor", processor, whole=True),
        None if priority is None else one_for_each_task(problem, "priority", priority),
        None if mode is None else one_for_each_task(problem, "mode", mode, whole=True),
    )


def one_for_each_task(problem: Problem, name: str, given: ArrayLike, whole: bool = False) -> Array:
    """A user's `[n]` array."""
    values = jnp.asarray(given)
    if values.shape != problem.times.shape[:1]:
        raise InputError(f"{name} has shape {values.shape}, but must have shape {problem.times.shape[:1]}")
    if whole and not jnp.issubdtype(values.dtype, jnp.integer):
        raise InputError(f"{name} must hold integers, but has dtype {values.dtype}")
    return values


@jax.jit
@fully_timed
def _evaluate(
    problem: Problem, processor: Array | None, priority: Array | None, mode: Array | None
) -> Schedule:
    graph = graph_of(problem)
    rank = mean_rank(problem, graph) if priority is None else inherited(problem, graph, priority)
    pins = jnp.full(len(rank), FREE) if processor is None else jnp.where(graph.real, processor, FREE)
    known, ways = (
        (pins >= FREE) & (pins < problem._topology.processors),
        graph.rules.ways if graph.rules else 1,
    )
    known &= True if mode is None else (mode >= 0) & (mode < ways)
    if graph.rules:
        pins = graph.option_of(pins, 0 if mode is None else mode)
        pins = jnp.where(pins < 0, FREE, any_mode(pins // ways)) if mode is None else pins
    placed = place(graph, by_rank(problem, graph, rank), pins)
    known &= True if priority is None else ~(jnp.isnan(priority) & graph.real)
    return schedule_of(graph, placed._replace(finish=jnp.where(known, placed.finish, jnp.inf)))
