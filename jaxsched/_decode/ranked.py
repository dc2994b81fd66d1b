"""The decoder of the 2013 paper: a scan for ranks, and a scan for the makespan."""

import jax.numpy as jnp
from jax import Array

from jaxsched._decode.graph import Graph, edge_delays, on
from jaxsched._decode.place import Placement
from jaxsched._decode.propagate import by_rank, propagate
from jaxsched._model.problem import Problem


def ranked(problem: Problem, graph: Graph, processor: Array) -> Placement:
    """Appends each task to its `[n]` processor, by falling upward rank under that assignment."""
    time, delay = on(graph.times, processor), edge_delays(problem, graph, processor)
    _, rank = propagate(problem, graph, time, delay, backward=1)
    order = by_rank(problem, graph, rank)
    earliest = on(graph.margin[0], processor)
    start, finish = propagate(problem, graph, time, delay, earliest=earliest, queues=(processor, order))
    return Placement(processor, start, finish, order, jnp.int32(0), finish.max())
