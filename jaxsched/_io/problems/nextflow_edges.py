"""The edges between a Nextflow run's tasks, inferred from its DAG, which joins only processes."""

import collections
import html
import itertools
import re
from collections.abc import Iterator

import numpy as np

from jaxsched._io.problems.attributed import ParsedGraph
from jaxsched._io.problems.workflow import Edges, Run
from jaxsched._io.text import sizes
from jaxsched._io.text.source import as_text
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError

_Words = tuple[str, ...]
_MOST_WORDS = 12


def from_mermaid(content: bytes) -> ParsedGraph | None:
    """The DAG in Nextflow's `.mmd` or `.html`. A subgraph is a workflow, and a stadium a process."""
    if not re.search(rb"(?m)^(?:\xef\xbb\xbf)?\s*flowchart [A-Z]{2}\s*$", content):
        return None
    graph, workflows = ParsedGraph(), []
    for line in map(str.strip, html.unescape(as_text(content)).splitlines()):
        if opened := re.match(r'subgraph "?([\w:]*)', line):
            workflows.append(opened[1].rpartition(":")[2])
        elif line == "end":
            del workflows[-1:]
        elif edge := re.fullmatch(r"(\w+) *-->(?:\|.*\|)? *(\w+)", line):
            graph.edges.append((edge[1], edge[2], {}))
        elif node := re.fullmatch(r'(\w+)\(\["?(.+?)"?\]\)', line):
            graph.nodes[node[1]] = {"label": ":".join(filter(None, [*workflows, node[2]]))}
    return graph


def joins_processes(graph: ParsedGraph, task_names: list[str]) -> bool:
    """A graph of the tasks themselves has no other nodes, and needs no inference."""
    ends, names = {end for edge in graph.edges for end in edge[:2]}, set(task_names)
    return not all({node, graph.nodes.get(node, {}).get("label")} & names for node in ends)


def inferred(graph: ParsedGraph, run: Run) -> Edges:
    """Each task waits for some tasks of each process upstream, but for none that ended after it began."""
    if not all(run.process):
        raise InputError("the trace needs the field 'name' or 'process' to be joined with a DAG")
    tasks = collections.defaultdict(list)
    for task, process in enumerate(run.process):
        tasks[process].append(task)
    node_of = _nodes_of(graph, list(tasks))
    rows: list[tuple[int, int, str, str]] = []
    refuted = 0
    for upstream, process in _process_edges(graph, node_of):
        everyone = np.array(tasks[upstream])
        for child, likely in _likely_parents(run, tasks[upstream], tasks[process]):
            parents = _ended_before(run, child, np.array(likely, int))
            refuted += len(likely) - len(parents)
            parents = parents if len(parents) else _ended_before(run, child, everyone)
            rows += [(parent, child, "", "") for parent in parents.tolist()]
            sizes.check_size(edges=len(rows))
    warnings, reading = [], f"{counted(len(rows), 'edge')} between tasks inferred from the DAG of processes"
    if np.isnan(run.began).any() or np.isnan(run.ended).any():
        warnings.append(
            "the inferred edges could not all be checked against the run: that needs the trace's 'submit', "
            "'start' or 'complete', as Nextflow wrote it"
        )
    else:
        reading += ", and checked against the run: no child began before its parent ended"
    reading += f" (it ruled out {refuted:,} more)" * bool(refuted)
    if refuted > len(rows):
        raise InputError(
            "the run contradicts most of the edges that the DAG suggests: are both of one pipeline?"
        )
    if absent := [process for process in tasks if process not in node_of]:
        others = f" and {len(absent) - 1} more" * (len(absent) > 1)
        raise InputError(
            f"the DAG lacks the process {shown(absent[0])}{others}, whose tasks would get no edges: give the "
            "DAG of this run, or delete their lines from the trace"
        )
    return Edges(rows, [0.0] * len(rows), reading=[reading], warnings=warnings)


def _nodes_of(graph: ParsedGraph, processes: list[str]) -> dict[str, str]:
    """Each process's node. A label may leave out the outer workflows' names."""
    labels = collections.defaultdict(list)
    for node, attributes in graph.nodes.items():
        labels[str(attributes.get("label", node))].append(node)
    found = {}
    for process in processes:
        path = process.split(":")
        spellings = (":".join(path[first:]) for first in range(len(path)))
        if nodes := next((labels[name] for name in spellings if name in labels), None):
            found[process] = nodes[0]
            if len(nodes) > 1:
                raise InputError(f"several nodes may be the process {shown(process)}: use a DAG in DOT")
    if not found:
        raise InputError(f"no node is a process of the trace, such as {shown(processes[0])}")
    return found


def _process_edges(graph: ParsedGraph, node_of: dict[str, str]) -> Iterator[tuple[str, str]]:
    """They lead through operators, and through processes that completed no task."""
    before, processes = collections.defaultdict(list), collections.defaultdict(list)
    for source, target, _ in graph.edges:
        before[target].append(source)
    for process, node in node_of.items():
        processes[node].append(process)
    for process, own in node_of.items():
        pending, seen = list(before[own]), {own}
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield from ((upstream, process) for upstream in processes[node])
                pending += [] if processes[node] else before[node]


def _likely_parents(run: Run, parents: list[int], children: list[int]) -> Iterator[tuple[int, list[int]]]:
    """For each child, the parents with its tag; or else those whose tag holds its own, or is part of it."""
    whole, holding = collections.defaultdict(list), collections.defaultdict(list)
    for parent in parents:
        whole[words := _words(run.tags[parent])].append(parent)
        for part in _parts(words):
            holding[part].append(parent)

    def related(words: _Words) -> list[int]:
        return whole[words] or sorted(
            {*holding[words], *(one for part in _parts(words) for one in whole[part])}
        )

    likely = [related(words) if (words := _words(run.tags[child])) else [] for child in children]
    if len(parents) == len(children) and not any(likely):
        # A channel is a queue, so without tags the first parent to end feeds the first child to begin.
        children = sorted(children, key=run.began.__getitem__)
        likely = [[parent] for parent in sorted(parents, key=run.ended.__getitem__)]
    return zip(children, likely, strict=True)


def _words(tag: str) -> _Words:
    return tuple(re.findall(r"[^\W_]+", tag))


def _parts(words: _Words) -> set[_Words]:
    ends = itertools.combinations(range(min(len(words), _MOST_WORDS) + 1), 2)
    return {words[first:last] for first, last in ends}


def _ended_before(run: Run, child: int, tasks: np.ndarray) -> np.ndarray:
    """A task of unknown times may have."""
    return tasks[~(run.ended[tasks] > run.began[child])]
