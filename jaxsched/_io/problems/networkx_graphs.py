"""NetworkX graphs in and out. NetworkX is imported only to make one."""

import functools
from collections.abc import Mapping
from typing import Any

from jaxsched._io.problems import attributed
from jaxsched._io.problems.attributed import ParsedGraph
from jaxsched._io.problems.attributed_writer import to_graph
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.schedules import write
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule


def parsed(source: Any, hints: Hints, names: Mapping[Any, str] | None = None) -> ParsedGraph:
    """`names` are those of the nodes, if these are not their own."""
    if not source.is_directed():
        raise InputError(attributed.UNDIRECTED)
    names = names or {node: str(node) for node in source}
    keep = functools.partial(attributed.meaningful, hints=hints)
    # These hold the defaults of a GraphML file.
    defaults = (source.graph.get(key) for key in ("node_default", "edge_default"))
    for_nodes, for_edges = (keep(values) if isinstance(values, dict) else {} for values in defaults)
    graph = ParsedGraph(str(source.name) or None, keep(source.graph))
    for position, (node, attributes) in enumerate(source.nodes(data=True), 1):
        graph.add_node(names[node], for_nodes | keep(attributes), f"node {position}")
    graph.edges = [
        (names[u], names[v], for_edges | keep(attributes)) for u, v, attributes in source.edges(data=True)
    ]
    return graph


def to_networkx(problem: Problem, schedule: Schedule | Result | None = None) -> Any:
    """The problem as a `networkx.DiGraph`, which `from_networkx` takes back. Nodes are the tasks' names.

    A node has `weight`, its mean time, and `times` if processors differ. An edge has `weight`, its data;
    of two edges between the same tasks the larger stays. A schedule adds its columns to the nodes.
    """
    import networkx

    problem = single(problem)
    require_support("to_networkx", problem)
    graph = to_graph(problem)
    result = networkx.DiGraph(name=graph.name or "", **graph.attributes)
    result.add_nodes_from(graph.nodes.items())
    for parent, child, attributes in graph.edges:
        if attributes["weight"] >= result.get_edge_data(parent, child, attributes)["weight"]:
            result.add_edge(parent, child, **attributes)
    for row in write.rows_of(problem, schedule) if schedule is not None else ():
        result.nodes[row.pop("name")].update(row)
    return result
