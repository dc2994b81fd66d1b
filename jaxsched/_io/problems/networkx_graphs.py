"""NetworkX graphs in and out. NetworkX is imported only to make one."""

from typing import Any

from jaxsched._io.problems import attributed
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.schedules import write
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule


def to_workflow(source: Any) -> Workflow:
    if not source.is_directed():
        raise InputError("the graph is undirected, so it does not say which task is first")
    Numbering(map(str, source))
    keep = attributed.meaningful
    graph = attributed.ParsedGraph(
        name=str(source.name) or None,
        attributes=keep(source.graph),
        nodes={str(node): keep(attributes) for node, attributes in source.nodes(data=True)},
        edges=[
            (str(parent), str(child), keep(attributes))
            for parent, child, attributes in source.edges(data=True)
        ],
    )
    return attributed.to_workflow(graph)


def to_networkx(problem: Problem, schedule: Schedule | Result | None = None) -> Any:
    """The problem as a `networkx.DiGraph`, which `read` takes back. Nodes are the tasks' names.

    A node has `weight`, its mean time, and `times` if processors differ. An edge has `weight`, its data;
    of two edges between the same tasks the larger stays. A schedule adds its columns to the nodes.
    """
    import networkx

    problem = single(problem)
    graph = attributed.from_problem(problem)
    result = networkx.DiGraph(name=graph.name or "", **graph.attributes)
    result.add_nodes_from(graph.nodes.items())
    for parent, child, attributes in graph.edges:
        if attributes["weight"] >= result.get_edge_data(parent, child, attributes)["weight"]:
            result.add_edge(parent, child, **attributes)
    for row in write.rows_of(problem, schedule) if schedule is not None else ():
        result.nodes[row.pop("name")].update(row)
    return result
