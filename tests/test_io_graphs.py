"""Graphs with attributes, in whichever format: what is taken for the time, and what for the data."""

import json

import networkx
import numpy as np
import pytest
from samples import GRAPHS, edges_by_name, saved

import jaxsched as js
from jaxsched._io.reading import load


def dot(tmp_path, body, processors=1, **options):
    return load(saved(tmp_path, "g.dot", f"digraph {{ {body} }}"), processors=processors, **options)


@pytest.mark.parametrize(
    ("body", "times", "data"),
    [
        ("a [executionTime=2 weight=9] b [executionTime=3 weight=9] a -> b [comm=4]", [2, 3], 4),
        ('a [time="2 min"] b [time="1h"] a -> b [data="2 kB"]', [120, 3600], 2000),
        ("a [runtime_ms=2] b [runtime_s=3] a -> b [data_mb=1]", [0.002, 3], 1e6),
        ("a [wcet=2] b [wcet=3] a -> b", [2, 3], 0),
        ("a [label=7] b [label=2.5] a -> b [label=4]", [7, 2.5], 4),
        ('root -> a [size="-1"] a [size="2e9"]', [0, 2], 0),
    ],
)
def test_times_and_data(tmp_path, body, times, data):
    problem = dot(tmp_path, body).problem
    assert (problem.times[:, 0].tolist(), problem.data.tolist()) == (times, [data])


def test_attributes_can_be_named(tmp_path):
    loaded = dot(
        tmp_path, "a [label=1 time=9] b [label=2] a -> b [Foo=5]", columns={"time": "label", "data": "Foo"}
    )
    assert (loaded.problem.times.tolist(), loaded.problem.data.tolist()) == ([[1], [2]], [5])
    assert loaded.workflow.reading == [
        "run times from the attribute 'label', with no unit",
        "data from the attribute 'foo'",
    ]


def test_what_nodes_need(tmp_path):
    loaded = dot(tmp_path, 'a [time_min=1 threads=4 mem_mb=2 deadline="1 h"] b [time_min=1] a -> b', 4)
    assert (loaded.workflow.cores.tolist(), loaded.workflow.memory.tolist()) == ([4, 1], [2e6, 0])
    assert loaded.problem.deadline.tolist() == [60, np.inf]


def test_numbers_that_are_not_read_are_named_or_stop_the_run(tmp_path):
    assert "not used: 'gpu_time'" in dot(tmp_path, "node [time=1] a [gpu_time=2] a -> b").workflow.reading[-1]
    for body, cause in ("label=5", "data=label.*ignore=label"), ("time=5", "may give a link's lag"):
        with pytest.raises(js.InputError, match=cause):
            dot(tmp_path, f"node [time=1] a -> b [{body}]")


def test_an_edges_transfer_is_not_dropped(tmp_path):
    with pytest.raises(js.InputError, match="--column data=transfer"):
        dot(tmp_path, "node [time=1] a -> b [transfer=5]")


@pytest.mark.parametrize(
    "body", ["a [label=1] b [label=2]", "t5 [label=5] t9 [label=9]", "a [label=5] b [label=x]"]
)
def test_labels_that_may_be_names_are_no_times(tmp_path, body):
    with pytest.raises(js.InputError, match=r"no run time.*--column time="):
        dot(tmp_path, body)


def test_lines_before_the_graph_still_count(tmp_path):
    with pytest.raises(js.InputError, match="line 4: not valid DOT"):
        js.read(saved(tmp_path, "dag.txt", "Config: {'a': 1}, ok\nBuilding\ndigraph g {\na => b }"))


@pytest.mark.parametrize(
    "graph",
    [
        "digraph { 7 -> 9 [data=3] }",
        'digraph { fetch -> "pack x" [data=3] }',
        r'digraph { 0 [label="pack\nx"] 1 [label=fetch] 1 -> 0 [data=3] }',
        networkx.DiGraph([(7, 9, {"weight": 3})]),
    ],
    ids=["ids", "names", "labels", "networkx"],
)
def test_a_graph_gives_the_edges_of_a_table(tmp_path, graph):
    table = saved(tmp_path, "t.csv", "id,name,time\n9,pack x,1\n7,fetch,2\n")
    edges = saved(tmp_path, "dag", graph) if isinstance(graph, str) else graph
    assert edges_by_name(js.read(table, edges=edges, processors=1)) == {("7", "9"): 3}


@pytest.mark.parametrize(
    ("body", "message"),
    [("a -> c", "node 'c' is none of the tasks"), ("node [label=a] 1 -> 2", "several nodes have the label")],
)
def test_a_graph_that_does_not_fit_the_table(tmp_path, body, message):
    table, edges = (
        saved(tmp_path, "t.csv", "task,time\na,1\nb,2\n"),
        saved(tmp_path, "e.dot", f"digraph {{{body}}}"),
    )
    with pytest.raises(js.InputError, match=f"e.dot: {message}"):
        js.read(table, edges=edges, processors=1)


@pytest.mark.parametrize(
    "write",
    [
        networkx.write_gml,
        lambda graph, path: path.write_text(json.dumps(networkx.node_link_data(graph, edges="edges"))),
        None,
    ],
    ids=["gml", "node-link", "in memory"],
)
def test_a_problem_comes_back_from_networkx(tmp_path, write):
    problem = js.Problem.create([[1, 2], [4, 3]], [(0, 1, 5)], bandwidth=7, due=[9, 8], task_names=["a", "b"])
    if write:
        write(js.to_networkx(problem), tmp_path / "graph")
    again = js.read(tmp_path / "graph") if write else js.from_networkx(js.to_networkx(problem))
    for field in "times", "edges", "data", "bandwidth", "due", "task_names":
        np.testing.assert_array_equal(getattr(again, field), getattr(problem, field))


def test_graphml_has_defaults(tmp_path):
    graph = networkx.DiGraph([("a", "b")], node_default={"time": 2}, edge_default={"data": 5})
    graph.add_node("c", time=3)
    graph.add_edge("b", "c", data=1)
    networkx.write_graphml(graph, tmp_path / "g.xml")
    problem = js.read(tmp_path / "g.xml", processors=1)
    assert (problem.times[:, 0].tolist(), problem.data.tolist()) == ([2, 2, 3], [5, 1])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("graph.graphml", '"directed"', '"undirected"', "undirected"),
        ("graph.graphml", 'id="left"', 'id="fetch"', "repeats the task name 'fetch'"),
        ("graph.graphml", 'target="left"', 'target="x"', "unknown task 'x'"),
        ("graph.graphml", "</node>", "<graph/></node>", "nested graph"),
        ("graph.graphml", "</graph>", "<hyperedge/></graph>", "hyperedge"),
        ("graph.graphml", "3.5", "soon", "not valid GraphML.*'soon'"),
        ("graph.gml", "directed 1", "", "undirected"),
        ("graph.gml", "target 1", "target 9", "not valid GML.*9"),
        ("node_link.json", "true", "false", "undirected"),
        ("node_link.json", '"id": "left"', '"id": "fetch"', "node 2 repeats"),
        ("node_link.json", '"target": "left"', '"target": "x"', "unknown task 'x'"),
        ("node_link.json", '"links"', '"adjacency"', "has no 'edges'"),
        ("graph.gxl", "<edge ", '<edge isdirected="false" ', "undirected"),
    ],
)
def test_faults(tmp_path, name, old, new, message):
    with pytest.raises(js.InputError, match=message):
        js.read(saved(tmp_path, name, GRAPHS[name].replace(old, new, 1)), processors=2)
