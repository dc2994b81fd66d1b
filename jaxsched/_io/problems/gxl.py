"""GXL: XML with nodes and edges, each with a `Weight`."""

from jaxsched._io.problems import attributed
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import sizes, xml_tree
from jaxsched._model.errors import InputError


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"<node\s", content)
    graphs = list(xml_tree.parse(content, "gxl").all("graph"))
    if len(graphs) != 1:
        raise InputError(f"the file holds {len(graphs)} graphs, but must hold one")
    [top] = graphs
    if top.attributes.get("edgemode", "").endswith("undirected"):
        raise InputError(f"line {top.line}: the graph is undirected, so it does not say which task is first")
    graph = attributed.ParsedGraph(top.attributes.get("id"), _attributes(top))
    for node in top.all("node"):
        name = node.required("id")
        if name in graph.nodes:
            raise InputError(f"line {node.line} repeats the task name {name!r}")
        graph.nodes[name] = _attributes(node)
    graph.edges = [
        (edge.required("from"), edge.required("to"), _attributes(edge)) for edge in top.all("edge")
    ]
    return attributed.to_workflow(graph)


def _attributes(element: xml_tree.Element) -> attributed.Attributes:
    return {
        attribute.required("name").lower(): attribute.children[-1].text
        if attribute.children
        else attribute.text
        for attribute in element.all("attr")
    }
