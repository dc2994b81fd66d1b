"""Each format gives what was written into it by hand, and bad files name their fault."""

import json
import warnings

import numpy as np
import pytest
from samples import EDGES, GRAPHS, NAMES, OTHERS, WORK, edges_by_name, saved

import jaxsched as js

ALL = GRAPHS | OTHERS


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    "resave",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", " \n\n").encode(),
    ],
    ids=["clean", "bom", "crlf", "spaces"],
)
def test_every_format_gives_the_same_graph_whatever_its_suffix(tmp_path, name, resave):
    problem = js.read(saved(tmp_path, "no_suffix", resave(GRAPHS[name])), processors=2)
    assert problem.task_names == tuple(NAMES)
    assert problem.times.tolist() == [[time, time] for time in WORK]
    assert edges_by_name(problem) == EDGES


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("wfformat.json", None, 125e6),
        ("pegasus.xml", "1 Gbit/s", 125e6),
        ("pegasus.xml", "1 GB/s", 1e9),
        ("pegasus.xml", "2 MiB/s", 2 * 2**20),
        ("pegasus.xml", "80 Mbps", 1e7),
        ("graph.dot", None, 1),
        ("own.json", 4, 4),
        ("saga.json", None, 5),
    ],
)
def test_bandwidth(tmp_path, name, given, expected):
    problem = js.read(saved(tmp_path, name, GRAPHS[name]), processors=2, bandwidth=given)
    assert problem.bandwidth[0, 1] == problem.bandwidth[1, 0] == expected


def test_one_bandwidth_keeps_missing_and_free_links(tmp_path):
    text = '{"times": [[1, 1, 1]], "bandwidth": [[0, 0, 2], [null, 0, 2], [2, 2, 0]]}'
    bandwidth = js.read(saved(tmp_path, "p.json", text), bandwidth=7).bandwidth
    assert (bandwidth[0, 1], bandwidth[1, 0], bandwidth[2, 0]) == (0, np.inf, 7)


def test_saga_divides_by_node_speeds_unless_processors_are_given(tmp_path):
    path = saved(tmp_path, "g.json", GRAPHS["saga.json"].replace('"speed": 1', '"speed": 4', 1))
    assert js.read(path).times[0].tolist() == [0.5, 2]
    assert js.read(path, processors=3).times[0].tolist() == [2, 2, 2]


def test_negative_values_in_a_recorded_file_become_0_with_one_warning(tmp_path):
    text = GRAPHS["pegasus.xml"].replace('"3.5"', '"-3.5"').replace('"20"', '"-20"')
    with pytest.warns(UserWarning, match="1 negative run time") as caught:
        problem = js.read(saved(tmp_path, "w.xml", text), processors=1)
    assert len(caught) == 1
    assert "2 negative file sizes" in str(caught[0].message)
    assert problem.times[1, 0] == edges_by_name(problem)["fetch", "right"] == 0


def test_an_edge_has_the_size_that_the_writer_states(tmp_path):
    text = GRAPHS["pegasus.xml"].replace('link="input" size="10"', 'link="input" size="99"')
    assert edges_by_name(js.read(saved(tmp_path, "w.xml", text), processors=1)) == EDGES


def test_the_dot_language(tmp_path):
    text = r"""/* a -> z */ strict digraph {
      rankdir = LR; TargetSystem = "Homogeneous-3"
      node [weight=1e1, label=<<b>x</b>>] edge [weight=.5]
      # z -> a
      a -> {b; "c \"d\""} -> e:port:n  // e -> a
      subgraph cluster { node [weight=7]; "f" + "g"; b }
      a -> b [weight=2][color="]"]
      "node" -> e
      e [weight=3 label="two \
lines"]
    }"""
    problem = js.read(saved(tmp_path, "g.gv", text))
    times = dict(zip(problem.task_names, problem.times[:, 2], strict=True))
    assert times == {"a": 10, "b": 10, 'c "d"': 10, "e": 3, "fg": 7, "node": 10}
    light = [("a", 'c "d"'), ("b", "e"), ('c "d"', "e"), ("node", "e")]
    assert edges_by_name(problem) == {("a", "b"): 2} | dict.fromkeys(light, 0.5)


def test_daggen_counts_flop_and_bytes(tmp_path):
    text = '// x\ndigraph G {\n1 [size="3000000000", alpha="2"]\n1 -> 2 [size ="64"]\n2 [size="500000000"]\n}'
    problem = js.read(saved(tmp_path, "g.dot", text), processors=2)
    assert (problem.times[:, 0].tolist(), problem.data[0], problem.bandwidth[0, 1]) == ([3, 0.5], 64, 125e6)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (OTHERS["graph.stg"], [0, 4, 5, 0]),
        ("4\n0 0 0\n1 4 1 0\n2 5 1 0\n3 0 2 1 2\n", [0, 4, 5, 0]),
        ("2 2\n1 4 0\n2 5 0\n3 0 2 1 2\n", [4, 5, 0]),
    ],
    ids=["plain", "dummies counted", "no entry"],
)
def test_stg_keeps_its_dummies(tmp_path, text, times):
    problem = js.read(saved(tmp_path, "no_suffix", text), processors=2)
    assert problem.times[:, 1].tolist() == times
    assert {("1", "3"), ("2", "3")} <= edges_by_name(problem).keys()


@pytest.mark.parametrize(
    ("text", "processors"),
    [
        (OTHERS["matrix.0"], None),
        (OTHERS["matrix.0"].replace("3 2", "3 2 0").replace(".", ","), None),
        (OTHERS["matrix.0"].removeprefix("3 2\n").replace("\n", "\r\n"), 2),
        ("1.5 2.5\n3.5 4.5\n0 6.5\n", None),
        ("3 2\n1.5 2.5\n3.5 4.5\n0 6.5\n", None),
    ],
)
def test_etc_matrices(tmp_path, text, processors):
    problem = js.read(saved(tmp_path, "u_c_hihi.0", text), processors=processors)
    assert problem.times.tolist() == [[1.5, 2.5], [3.5, 4.5], [0, 6.5]]


def test_the_format_can_be_named(tmp_path):
    path = saved(tmp_path, "misnamed.csv", OTHERS["graph.stg"])
    assert len(js.read(path, processors=2, format="STG").edges) == 4
    with pytest.raises(js.InputError, match="no format 'yaml'"):
        js.read(path, format="yaml")


def test_a_workflow_without_dependencies_is_suspect_but_a_matrix_is_not(tmp_path):
    with pytest.warns(UserWarning, match="no dependencies at all"):
        js.read(saved(tmp_path, "g.dot", "digraph { a [weight=1] b [weight=2] }"), processors=2)
    with warnings.catch_warnings(action="error"):
        js.read(saved(tmp_path, "m.0", OTHERS["matrix.0"]))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "wfformat.json",
            '"parents": []',
            '"parents": ["ship"]',
            "cycle: 'fetch' -> .* -> 'ship' -> 'fetch'",
        ),
        ("wfformat.json", '"parents": []', '"parents": ["ghost"]', "'fetch'.* unknown task 'ghost'"),
        ("wfformat.json", '"id": "left"', '"id": "fetch"', "task 2 .* repeats the task name 'fetch'"),
        ("wfformat.json", "3.5", "NaN", "run time of task 'left' is nan"),
        ("wfformat.json", '"1.5"', '"2.0"', "WfFormat 2.0"),
        ("wfformat.json", '"execution"', '"other"', "needs run times"),
        ("old_wfformat.json", '"runtime": 3.5,', "", "run time of task 'left' is missing"),
        ("own.json", "3.5", "NaN", "task 'left' on processor 0 is nan"),
        ("own.json", "3.5", "true", r"times\[1\]\[0\] is True"),
        ("own.json", "{", '{"version": 99, "future": 1,', "format version 99.*upgrade"),
        ("own.json", "{", '{"edges": [],', "'edges' stands twice"),
        ("own.json", '"left"', r'"\ud800"', "half of a character"),
        ("saga.json", '"source": "left"', '"source": "lift"', "dependency 3 names the unknown task 'lift'"),
        ("saga.json", '"speed": 1', '"speed": 0', "speed of node 'a' is 0"),
        ("pegasus.xml", '<parent ref="left"', '<parent ref="x"', "line 21 names the unknown task 'x'"),
        ("pegasus.xml", 'id="left"', 'id="fetch"', "line 7 repeats the task name 'fetch'"),
        ("pegasus.xml", '"3.5"', '"NaN"', "job 'left' on line 7 is 'NaN'"),
        ("graph.gxl", 'id="left"', 'id="fetch"', "line 3 repeats"),
        ("graph.gxl", 'to="left"', 'to="x"', "unknown task 'x'"),
        ("graph.dot", "ship [Weight=1];", "", "'ship' is unknown or has no run time"),
        ("graph.dot", "ship [Weight=1];", "left [Weight=1];", "'left' is repeated"),
        ("graph.dot", "=3.5", "=-3.5", "weight of task 'left' is -3.5"),
        ("graph.dot", "fetch -> left", "fetch => left", "line 4: not valid DOT"),
        ("graph.dot", 'digraph "g" {', "graph g { a -- b", "undirected"),
        ("graph.stg", "2 1 2", "2 1 7", "line 5 names the unknown task '7'"),
        ("graph.stg", "3 0 2 1 2\n", "", "states 2 tasks.* 3 follow"),
        ("matrix.0", "4.5", "nan", "line 5 is 'nan'"),
        ("matrix.0", "6.5\n", "", "need 6 run times, but there are 5"),
        ("list.csv", "3.5,fetch", "3.5,fetsh", "line 3, column 'depends on' names the unknown task 'fetsh'"),
        ("list.csv", "fetch,2,", "fetch,2,left", "cycle: 'fetch' -> 'left' -> 'fetch'"),
        ("list.csv", "left,3.5", "fetch,3.5", "line 3 repeats the task name 'fetch'"),
        ("list.csv", "3.5", "", "line 3, column 'duration' is empty"),
        ("table.csv", "3.5", "NaN", "line 3, column 'cpu' is 'NaN'"),
        ("table.csv", "3.5,1", ",", "'left' cannot run on any processor"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(tmp_path, name, old, new, message):
    with pytest.raises(js.InputError, match=f"{name}: .*{message}"):
        js.read(saved(tmp_path, name, ALL[name].replace(old, new, 1)), processors=2)


# YAML has no mark at its end.
@pytest.mark.parametrize("name", [name for name in GRAPHS if name != "pegasus.yml"])
def test_a_truncated_file_is_called_so_wherever_it_ends(tmp_path, name):
    text = GRAPHS[name]
    for end in range(len(text) // 2, len(text) - 1, 7):
        with pytest.raises(js.InputError, match=r"line \d+.*truncated"):
            js.read(saved(tmp_path, name, text[:end]), processors=2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (GRAPHS["wfformat.json"], {}, "processor count is missing"),
        (GRAPHS["own.json"], {"processors": 3}, "its own 2 processors"),
        (GRAPHS["graph.dot"], {"processors": 0}, "at least 1"),
        (GRAPHS["graph.dot"], {"processors": 2, "bandwidth": "1 gb/s"}, "read like"),
        ("1.5\n2.5\n3.5\n", {}, "give the processor count"),
        ("task,duration\ncafé,1\n".encode("cp1252"), {}, "line 2 is not UTF-8"),
        (b"PK\x03\x04", {}, "workbook"),
        (" \n", {}, "empty"),
        ("just words", {}, "not recognised"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, content, options, message):
    with pytest.raises(js.InputError, match=message):
        js.read(saved(tmp_path, "file", content), **options)


def test_own_json_takes_null_for_infinity(tmp_path):
    document = {"times": [[1, None]], "bandwidth": None, "due": [None], "name": None}
    problem = js.read(saved(tmp_path, "p.json", json.dumps(document)))
    assert problem.times[0, 1] == problem.bandwidth[0, 1] == problem.due[0] == np.inf
