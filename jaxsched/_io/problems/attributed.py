"""Graphs whose nodes and edges carry attributes: what DOT, GXL and NetworkX have in common."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxsched._io.problems import native
from jaxsched._io.problems.workflow import Numbering, Workflow, equal_speeds
from jaxsched._io.text import json_text, sizes
from jaxsched._io.text.values import counted, number, shown, whole
from jaxsched._model import fields
from jaxsched._model.display import task_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

Attributes = dict[str, Any]

# The first that is present counts.
_TIME_KEYS = ("time", "duration", "runtime", "weight", "cost", "size")
_DATA_KEYS = ("data", "weight", "cost", "size")
_KNOWN_KEYS = {*_TIME_KEYS, *_DATA_KEYS, "times", "targetsystem", "jaxsched"}
_FLOP_PER_SECOND = 1e9


@dataclasses.dataclass
class ParsedGraph:
    """Attribute keys are in lower case when read."""

    name: str | None = None
    attributes: Attributes = dataclasses.field(default_factory=dict)
    nodes: dict[str, Attributes] = dataclasses.field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = dataclasses.field(default_factory=list)


def meaningful(attributes: Mapping[Any, Any]) -> Attributes:
    """The attributes that say something about scheduling, under keys in lower case."""
    return {name: value for key, value in attributes.items() if (name := str(key).lower()) in _KNOWN_KEYS}


def to_workflow(graph: ParsedGraph) -> Workflow:
    sizes.check_size(len(graph.nodes), edges=len(graph.edges))
    numbering = Numbering(graph.nodes)
    edges, bare = [], 0
    for parent, child, attributes in graph.edges:
        where = f"the edge {parent!r} -> {child!r}"
        key = _first_of(_DATA_KEYS, attributes)
        data = number(attributes[key], f"the {key} of {where}") if key else 0.0
        edges.append((numbering.find(parent, where), numbering.find(child, where), data))
        bare += not key
    workflow = Workflow(times=_times(graph.nodes), edges=edges, name=graph.name, task_names=numbering.names)
    if bare:
        workflow.assumptions.append(f"no data on {counted(bare, 'edge')} without {_either(_DATA_KEYS)}")
    if graph.nodes and all(
        _first_of(("times", *_TIME_KEYS), node) == "size" for node in graph.nodes.values()
    ):
        # Only daggen calls a task's work its size.
        workflow.times /= _FLOP_PER_SECOND
        workflow.counts_bytes = True
        workflow.assumptions.append("a task's size is in flop, and speed 1 is 1e9 flop a second")
    _add_processors(workflow, graph.attributes)
    return workflow


def _first_of(keys: Iterable[str], attributes: Attributes) -> str | None:
    for key in keys:
        if key in attributes:
            return key
    return None


def _either(keys: tuple[str, ...]) -> str:
    return f"{', '.join(keys[:-1])} or {keys[-1]}"


def _times(nodes: dict[str, Attributes]) -> np.ndarray:
    """`[n, m]` if the nodes have `times`, one for each processor; else `[n]`."""
    per_processor = any("times" in attributes for attributes in nodes.values())
    keys = ("times",) if per_processor else _TIME_KEYS
    rows: list[Any] = []
    for name, attributes in nodes.items():
        key = _first_of(keys, attributes)
        if not key:
            wanted = "times, as the others have" if per_processor else _either(keys)
            raise InputError(
                f"task {shown(name)} is unknown or has no run time: it needs the attribute {wanted}"
            )
        value = attributes[key]
        if per_processor:
            value = value.strip("[]()").replace(",", " ").split() if isinstance(value, str) else value
            rows.append(np.atleast_1d(fields.as_floats(f"times of task {name!r}", value)))
        else:
            rows.append(number(value, f"the {key} of task {name!r}"))
    return fields.as_floats("times", rows)


def _add_processors(workflow: Workflow, attributes: Attributes) -> None:
    """Sinnen's `TargetSystem` counts the processors; our own attribute has the rest of a problem."""
    target = re.fullmatch(r"homogeneous-(\d+)", str(attributes.get("targetsystem")).strip().lower())
    if target and workflow.times.ndim == 1:
        workflow.speeds = equal_speeds(whole(target[1], "the processor count in TargetSystem", 1))
    if "jaxsched" in attributes:
        workflow.arguments = native.to_arguments(json_text.parse(str(attributes["jaxsched"])))
        if misplaced := workflow.arguments.keys() & {"times", "edges", "name", "task_names"}:
            raise InputError(f"the graph's attribute jaxsched must not hold {min(misplaced)!r}")


def from_problem(problem: Problem) -> ParsedGraph:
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
