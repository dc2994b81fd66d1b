"""The files that NetworkX writes: GraphML and GML, which it parses for us, and node-link JSON."""

import contextlib
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

from jaxsched._io.problems import attributed, gxl, networkx_graphs
from jaxsched._io.problems.attributed import ParsedGraph
from jaxsched._io.problems.workflow import Hints, Numbering
from jaxsched._io.text import json_text, sizes, xml_tree
from jaxsched._io.text.source import TRUNCATED, as_text
from jaxsched._io.text.values import identifier, records
from jaxsched._model.errors import InputError


@contextlib.contextmanager
def _networkx(format: str) -> Iterator[Any]:
    """NetworkX, whose parsers tell of a damaged file by whatever exception they run into."""
    import networkx

    try:
        with warnings.catch_warnings(action="ignore"):
            yield networkx
    except (networkx.NetworkXError, ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
        cause = f"{error} is unknown" if isinstance(error, KeyError) else str(error)
        raise InputError(f"not valid {format}: {cause[:200]}") from None


def parse_graphml(content: bytes, hints: Hints) -> ParsedGraph:
    sizes.check_marks(rb"<node\s", content)
    # NetworkX would expand entities, drop nested graphs and merge repeated nodes.
    top = gxl.only_graph(xml_tree.parse(content, "graphml"))
    numbering = Numbering()
    for node in top.all("node"):
        numbering.add(node.required("id"), f"line {node.line}")
    for edge, end in itertools.product(top.all("edge"), ("source", "target")):
        numbering.find(edge.required(end), f"line {edge.line}")
    with _networkx("GraphML") as networkx:
        source = networkx.read_graphml(io.BytesIO(content))
    return networkx_graphs.parsed(source, hints)


def parse_gml(content: bytes, hints: Hints) -> ParsedGraph:
    sizes.check_marks(rb"\bnode\s*+\[", content)
    text, depth = as_text(content), 0
    for mark in re.findall(r'"[^"]*+"|#.*|([][])', text):
        depth += (mark == "[") - (mark == "]")
        if depth > sizes.NESTING:
            raise InputError(f"the GML is nested more than {sizes.NESTING} deep")
    if depth > 0:
        raise InputError(f"line {len(text.splitlines())}: {TRUNCATED}")
    with _networkx("GML") as networkx:
        source = networkx.parse_gml(text, label=None)
    labels = {node: str(label) for node, label in source.nodes(data="label") if label is not None}
    return networkx_graphs.parsed(source, hints, labels if len({*labels.values()}) == len(source) else None)


def parse_node_link(content: bytes, hints: Hints) -> ParsedGraph:
    """`networkx.node_link_graph` is not used, as it would merge repeated nodes and add unknown ones."""
    document = json_text.parse(as_text(content))
    if not document.get("directed", True):
        raise InputError(attributed.UNDIRECTED)
    own = document["graph"] if isinstance(document.get("graph"), dict) else {}
    graph = ParsedGraph(str(own.get("name") or "") or None, attributed.meaningful(own, hints))
    for at, node in enumerate(records(document, "nodes", "the graph")):
        name = _name(node.get("id", node.get("name", at)), f"the id of node {at + 1}")
        graph.add_node(name, attributed.meaningful(node, hints), f"node {at + 1}")
    for key in [key for key in ("edges", "links") if key in document] or ["edges"]:
        for at, edge in enumerate(records(document, key, "the graph"), 1):
            parent, child = (_name(edge.get(end), f"the {end} of edge {at}") for end in ("source", "target"))
            graph.edges.append((parent, child, attributed.meaningful(edge, hints)))
    return graph


def _name(node: Any, what: str) -> str:
    """A node that is a tuple is written as a list."""
    return str(tuple(node)) if isinstance(node, list) else identifier(node, what)
