"""The JSON of SAGA and DAGBench: a task graph, and a network of nodes with a speed each."""

from typing import Any

import numpy as np

from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import json_text, sizes
from jaxsched._io.text.source import as_text
from jaxsched._io.text.values import identifier, member, number, records
from jaxsched._model.errors import InputError


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb'"cost"\s*:', content)
    document = json_text.parse(as_text(content))
    graph = member(document, "task_graph", dict, "the file")
    tasks, costs = _named_numbers(records(graph, "tasks", "task_graph"), "task", "cost")
    edges = []
    for position, edge in enumerate(records(graph, "dependencies", "task_graph"), 1):
        where = f"dependency {position}"
        edges.append((*_ends(edge, tasks, where), number(edge.get("size"), f"the size of {where}")))
    name = str(document.get("name") or "") or None
    workflow = Workflow(times=costs, edges=edges, name=name, task_names=tasks.names)
    workflow.reading.append("run times from each task's cost over its node's speed, with no unit")
    if "network" in document:
        _add_network(workflow, member(document, "network", dict, "the file"))
    return workflow


def _add_network(workflow: Workflow, network: dict[str, Any]) -> None:
    nodes, speeds = _named_numbers(records(network, "nodes", "network"), "node", "speed")
    sizes.check_size(processors=len(speeds))
    if not speeds.all():
        raise InputError(f"the speed of node {nodes.names[speeds.argmin()]!r} is 0")
    bandwidth = np.full((len(speeds), len(speeds)), np.nan)
    for position, link in enumerate(records(network, "edges", "network"), 1):
        where = f"link {position}"
        # SAGA writes an infinite speed as null.
        speed = np.inf if link.get("speed", "") is None else link.get("speed")
        bandwidth[_ends(link, nodes, where)] = (
            speed if speed == np.inf else number(speed, f"the speed of {where}")
        )
    # A link that is listed one way only serves both.
    bandwidth = np.where(np.isnan(bandwidth), bandwidth.T, bandwidth)
    workflow.speeds = speeds
    workflow.arguments = {
        "bandwidth": np.where(np.isnan(bandwidth), 0, bandwidth),
        "processor_names": nodes.names,
    }
    if np.isfinite(bandwidth.diagonal()).any():
        workflow.assumptions.append("transfers within a node are free, whatever its link to itself says")


def _named_numbers(items: list[dict[str, Any]], noun: str, key: str) -> tuple[Numbering, np.ndarray]:
    names = [identifier(item.get("name"), f"the name of {noun} {at}") for at, item in enumerate(items, 1)]
    numbers = [
        number(item.get(key), f"the {key} of {noun} {name!r}")
        for name, item in zip(names, items, strict=True)
    ]
    return Numbering(names, noun), np.array(numbers)


def _ends(edge: dict[str, Any], numbering: Numbering, where: str) -> tuple[int, int]:
    return numbering.find(edge.get("source"), where), numbering.find(edge.get("target"), where)
