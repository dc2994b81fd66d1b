"""What we write comes back the same, and other libraries read it too."""

import csv
import json
import os
import subprocess
import sys

import networkx
import numpy as np
import pandas
import pydot
import pytest
from samples import EDGES, NAMES, WORK, edges_by_name, plan, saved

import jaxsched as js
from jaxsched._model.fields import FIELDS

ODD_NAMES = ["=1+1", 'a"b', "$x$", "[red]", "'=1+1", " é,\n;", "ends in \\", "node", "-1"]
FULL = js.Problem.create(
    [[0.1, np.inf, 1e-7], [2, 3e20, 1 / 3], *[[1, 1, 1]] * 7],
    [(1, 0, 2.5), (0, 8, 5e9), (6, 7, 0)],
    bandwidth=[[0, 0, 3], [np.inf, 0, 1], [2, 2, 0]],
    latency=0.25,
    release=np.arange(27).reshape(9, 3),
    available=[0, 1, 2],
    due=[np.inf, *range(8)],
    machine=[0, 0, 1],
    task_names=ODD_NAMES,
    processor_names=["@p", "q", "r"],
    machine_names=["+m", "n"],
    name='the "plan"',
    extras={"weights": np.arange(9) / 2},
)
EQUAL = js.Problem.create([[1, 1], [2.5, 2.5]], [(0, 1, 4)], bandwidth=2, task_names=["a", "b"])
ODD = js.Problem.create(np.full((9, 2), 0.1), [(1, 0, 0)], task_names=ODD_NAMES, processor_names=["=p", "q"])
ODD_PLAN = plan(ODD, [0, 1] * 4 + [0], [0.1, 0, *np.arange(2, 9) / 3])


def assert_same(found, problem):
    for key in *FIELDS, "edges", "machine":
        one, other = getattr(found, key), getattr(problem, key)
        read = ~np.eye(len(one), dtype=bool) if key in ("bandwidth", "latency") else ...
        np.testing.assert_array_equal(one[read], other[read], key)
    for key in "name", "task_names", "processor_names", "machine_names":
        assert getattr(found, key) == getattr(problem, key)
    np.testing.assert_equal(found.extras, problem.extras)


@pytest.mark.parametrize("problem", [FULL, EQUAL], ids=["full", "equal"])
@pytest.mark.parametrize("name", ["p.json", "p.DOT"])
def test_a_problem_comes_back_exactly(tmp_path, problem, name):
    js.write(problem, tmp_path / name)
    assert_same(js.read(tmp_path / name), problem)
    assert "version" in (tmp_path / name).read_text(encoding="utf-8")


def test_pydot_reads_our_dot(tmp_path):
    problem = js.Problem.create([[1], [2], [3], [4]], [(0, 1, 5)], task_names=ODD_NAMES[:4])
    js.write(problem, tmp_path / "p.dot")
    [graph] = pydot.graph_from_dot_file(tmp_path / "p.dot")
    weights = {
        json.loads(node.get_name()): node.get("Weight") for node in graph.get_nodes() if node.get("Weight")
    }
    assert weights == {"=1+1": "1", 'a"b': "2", "$x$": "3", "[red]": "4"}


@pytest.mark.parametrize("name", ["s.json", "s.csv"])
def test_a_schedule_comes_back_exactly(tmp_path, name):
    js.write(ODD, tmp_path / name, ODD_PLAN)
    found = js.read_schedule(tmp_path / name, ODD)
    js.check(ODD, found)
    for key in "processor", "start", "finish", "order", "makespan":
        np.testing.assert_array_equal(getattr(found, key), getattr(ODD_PLAN, key))


def test_no_csv_cell_is_a_formula(tmp_path):
    js.write(ODD, tmp_path / "s.csv", ODD_PLAN)
    with (tmp_path / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert [row["name"].removeprefix("'") for row in rows] == ODD_NAMES


def test_a_schedule_saved_by_a_spreadsheet_is_read(tmp_path):
    problem = js.Problem.create([[1.5], [0], [2]], [(1, 0, 0)], task_names=["=a", "b", "c"])
    text = "My plan\r\nStart;Name;Finish;Processor\r\n1,5;c;3,5;0\r\n0;=a;1,5;0\r\n0;b;0;0\r\n"
    found = js.read_schedule(saved(tmp_path, "s.csv", text), problem)
    js.check(problem, found)
    assert (found.start.tolist(), found.order.tolist()) == ([0, 0, 1.5], [1, 0, 2])


@pytest.mark.parametrize(
    ("name", "old", "new", "error", "message"),
    [
        ("s.json", '"version": 1', '"version": 3', js.InputError, "format version 3"),
        ("s.csv", ",1\n", ",3\n", js.InputError, "format version 3"),
        ("s.json", "$x$", "$y$", js.InvalidScheduleError, "which the problem has not"),
        ("s.csv", "$x$", "node", js.InvalidScheduleError, "'node' twice"),
    ],
)
def test_another_schedule_is_refused(tmp_path, name, old, new, error, message):
    js.write(ODD, tmp_path / name, ODD_PLAN)
    saved(tmp_path, name, (tmp_path / name).read_text(encoding="utf-8").replace(old, new))
    with pytest.raises(error, match=message):
        js.read_schedule(tmp_path / name, ODD)


def test_the_trace_has_a_slice_for_each_task_on_a_named_track(tmp_path):
    js.write(ODD, tmp_path / "s.trace.json", ODD_PLAN)
    events = json.loads((tmp_path / "s.trace.json").read_bytes())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = {
        event["name"]: (tracks[event["tid"]], event["ts"], event["dur"]) for event in events if "ts" in event
    }
    assert slices.keys() == set(ODD_NAMES)
    assert (slices["=1+1"], slices['a"b']) == (("=p", 100_000, 100_000), ("q", 0, 100_000))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = saved(tmp_path, "p.json", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(js.InputError, match="No space left"):
        js.write(EQUAL, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_write_follows_a_link_and_keeps_the_permissions(tmp_path):
    path = saved(tmp_path, "p.json", "old")
    path.chmod(0o600)
    (tmp_path / "link.json").symlink_to(path)
    js.write(EQUAL, tmp_path / "link.json")
    assert_same(js.read(path), EQUAL)
    assert path.stat().st_mode & 0o777 == 0o600


def test_networkx_both_ways(tmp_path):
    graph = networkx.DiGraph()
    graph.add_nodes_from((name, {"weight": time}) for name, time in zip(NAMES, WORK, strict=True))
    graph.add_weighted_edges_from((*pair, size) for pair, size in EDGES.items())
    networkx.nx_pydot.write_dot(graph, tmp_path / "g.dot")
    for source in graph, tmp_path / "g.dot":
        problem = js.read(source, processors=2)
        assert (problem.times[:, 0].tolist(), edges_by_name(problem)) == (WORK, EDGES)
    back = js.to_networkx(problem)
    assert (back.nodes, back.adj) == (graph.nodes, graph.adj)
    assert js.to_networkx(ODD, ODD_PLAN).nodes["=1+1"]["start"] == 0.1
    np.testing.assert_array_equal(js.read(js.to_networkx(FULL)).times, FULL.times)
    with pytest.raises(js.InputError, match="undirected"):
        js.read(graph.to_undirected(), processors=2)


def test_pandas_both_ways():
    parents = [[], ["fetch"], ["fetch"], ["left", "right"]]
    tasks = pandas.DataFrame({"task": NAMES, "duration": WORK, "depends_on": parents})
    for frame in tasks, tasks.set_index("task"), tasks.set_index("task").rename_axis(None):
        problem = js.read(frame, processors=2)
        assert (problem.times[:, 0].tolist(), edges_by_name(problem).keys()) == (WORK, EDGES.keys())

    times = pandas.DataFrame([[1 / 3, None], [2, 4]])
    problem = js.read(times, edges=pandas.DataFrame({"source": [0], "target": [1], "data": [7]}))
    assert (problem.times.tolist(), edges_by_name(problem)) == ([[1 / 3, np.inf], [2, 4]], {("0", "1"): 7})
    np.testing.assert_array_equal(js.read(js.to_pandas(problem)).times, problem.times)
    assert js.to_pandas(ODD, ODD_PLAN).loc["=1+1", ["machine", "start"]].tolist() == ["=p", 0.1]


def test_importing_loads_no_optional_library():
    optional = {"lark", "matplotlib", "networkx", "pandas"}
    code = f"import sys, jaxsched._cli.program; print(*{optional} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []
