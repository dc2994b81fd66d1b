"""GXL: XML with nodes and edges, each with a `Weight`."""

from jaxsched._io.problems import attributed
from jaxsched._io.problems.attributed import Attributes, ParsedGraph
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import sizes, xml_tree
from jaxsched._model.errors import InputError


def parse(content: bytes, hints: Hints) -> ParsedGraph:
    sizes.check_marks(rb"<node\s", content)
    top = only_graph(xml_tree.parse(content, "gxl"))
    own = _attributes(top)

    def of(element: xml_tree.Element) -> Attributes:
        return defaults[element.tag] | attributed.meaningful(_attributes(element), hints)

    # Graphviz writes the default of all edges as an attribute of the graph, named "edge:Weight".
    defaults = {
        tag: attributed.meaningful(
            {key[5:]: value for key, value in own.items() if key[:5] == f"{tag}:"}, hints
        )
        for tag in ("node", "edge")
    }
    graph = ParsedGraph(top.attributes.get("id"), own)
    for node in top.all("node"):
        graph.add_node(node.required("id"), of(node), f"line {node.line}")
    usually = "false" if top.attributes.get("edgemode", "").endswith("undirected") else "true"
    for edge in top.all("edge"):
        if edge.attributes.get("isdirected", usually) == "false":
            raise InputError(f"line {edge.line}: {attributed.UNDIRECTED}")
        graph.edges.append((edge.required("from"), edge.required("to"), of(edge)))
    return graph


def only_graph(document: xml_tree.Element) -> xml_tree.Element:
    """The one graph of a GXL or GraphML file, if it has only plain nodes and edges."""
    graphs = list(document.all("graph"))
    if len(graphs) != 1:
        raise InputError(f"the file holds {len(graphs)} graphs, but must hold one")
    for element in graphs[0].children:
        if element.tag in ("rel", "hyperedge"):
            raise InputError(f"line {element.line}: <{element.tag}> is a hyperedge, and we read only edges")
        for inner in element.all("graph"):
            raise InputError(
                f"line {inner.line}: a nested graph has tasks within a task: make the graph flat"
            )
    return graphs[0]


def _attributes(element: xml_tree.Element) -> Attributes:
    return {
        attribute.required("name").lower(): (attribute.children or [attribute])[-1].text
        for attribute in element.all("attr")
    }
