"""A problem as a graph with attributes, for DOT and NetworkX. `attributed.py` reads it back."""

import json

import numpy as np

from jaxsched._io.problems import native
from jaxsched._io.problems.attributed import ParsedGraph
from jaxsched._model.display import task_names_of
from jaxsched._model.problem import Problem


def to_graph(problem: Problem) -> ParsedGraph:
    """The whole problem. `weight` is for other tools: a task's mean time, and an edge's data."""
    document = native.to_document(problem)
    names, times = task_names_of(problem), np.asarray(problem.times, np.float64)
    graph = ParsedGraph(problem.name)
    equal = bool((times == times[:, :1]).all())
    means = times[:, 0] if equal else times.mean(axis=1, where=np.isfinite(times))
    for name, mean, row in zip(names, means.tolist(), times, strict=True):
        graph.nodes[name] = {"weight": mean} if equal else {"weight": mean, "times": row.tolist()}
    graph.edges = [
        (names[parent], names[child], {"weight": data}) for parent, child, data in document["edges"]
    ]
    if equal:
        graph.attributes["TargetSystem"] = f"Homogeneous-{times.shape[1]}"
    rest = {
        key: value for key, value in document.items() if key not in ("times", "edges", "name", "task_names")
    }
    graph.attributes["jaxsched"] = json.dumps(rest)
    return graph
