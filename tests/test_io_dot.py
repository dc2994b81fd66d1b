"""Our DOT against Graphviz itself, in both directions."""

import json
import pathlib
import random
import shutil
import subprocess

import numpy as np
import pytest

import jaxsched as js
from jaxsched._io.problems import dot
from jaxsched._io.problems.workflow import Hints

needs_graphviz = pytest.mark.skipif(not shutil.which("gvpr"), reason="Graphviz is not installed")
NODES = ["a", "b", "C", "_d1", "é", "7", "-1.5", '"a"', '"x y"', '"p" + "q"', '"node"', '"q\\"r"', "<h>"]
GAPS = [" ", "\n", " /* } */ ", " // {\n", "\t"]
# For each graph: its nodes with their memory, and its edges with their data.
LISTING = r"""BEG_G { printf("graph\n") }
N { printf("%s|%s\n", $.name, aget($, "mem")) }
E { printf("%s|%s|%s\n", $.tail.name, $.head.name, aget($, "data")) }"""


def random_graph(draw):
    def value():
        return draw.choice(["1", "2.5", '"3"', ".5", '""', "44"])

    def attributes(key):
        pairs = [f"{key}={value()}", f"{key} = {value()}", "color=red", 'label="]; x"']
        chosen = draw.sample(pairs, draw.randint(0, 2))
        return f"[{draw.choice([', ', '; ', ' ', '][']).join(chosen)}]"

    def end(depth):
        if depth < 3 and draw.random() < 0.3:
            return draw.choice(["", "subgraph", "subgraph s", 'Subgraph "s"', "subgraph t"]) + body(depth + 1)
        names = draw.sample(NODES, draw.choice([1, 1, 1, 2, 3]))
        return ", ".join(name + draw.choice(["", "", "", ":p", ":p:n"]) for name in names)

    def statement(depth):
        kind = draw.randrange(7)
        if kind < 3:
            return [f"node {attributes('mem')}", f"EDGE {attributes('data')}", "rankdir=LR"][kind]
        if kind < 5:
            return end(depth) + draw.choice(["", attributes("mem")])
        arrow = draw.choice(["->", f"{draw.choice(GAPS)}-> "])
        return arrow.join(end(depth) for _ in range(draw.randint(2, 3))) + draw.choice(
            ["", attributes("data")]
        )

    def body(depth):
        lines = (
            statement(depth) + draw.choice([";", ""]) + draw.choice(GAPS)
            for _ in range(draw.randint(0, 6 - depth))
        )
        return " {" + "".join(lines) + "}"

    return draw.choice(["digraph", "strict digraph g", 'DiGraph "g h"']) + body(0) + "\n"


def graphviz(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout


@needs_graphviz
def test_random_graphs_are_read_as_graphviz_reads_them():
    texts = [random_graph(random.Random(seed)) for seed in range(400)]
    listings = graphviz("gvpr", "-q", LISTING, text="".join(texts)).split("graph\n")[1:]
    assert sum(map(len, listings)) > 40_000
    for text, listing in zip(texts, listings, strict=True):
        graph = dot.parse(text.encode(), Hints())
        ours = [f"{name}|{values.get('mem', '')}" for name, values in graph.nodes.items()]
        ours += [f"{u}|{v}|{values.get('data', '')}" for u, v, values in graph.edges]
        assert sorted(ours) == sorted(listing.splitlines()), text


@needs_graphviz
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_graphviz_opens_what_we_write_and_we_read_what_it_writes_back(tmp_path):
    folder = pathlib.Path(__file__).parent / "faults/misread"
    wide = js.read(folder / "csv_two_tasks.csv", platform=folder / "four_nodes.toml")
    names = ['a "b"', "\U0001f600" * 5000, "node"]
    odd = js.Problem.create([[1e-7, np.inf], [1e20, 2], [3, 3]], [(0, 2, 1e-9), (1, 2, 5)], task_names=names)
    for problem in wide, odd:
        js.write(problem, tmp_path / "ours.dot")
        drawn = json.loads(graphviz("dot", "-Tdot_json", tmp_path / "ours.dot"))
        assert tuple(node["name"] for node in drawn["objects"]) == problem.task_names
        (tmp_path / "theirs.dot").write_text(graphviz("dot", "-Tcanon", tmp_path / "ours.dot"), "utf-8")
        again = js.read(tmp_path / "theirs.dot")
        order = [again.task_names.index(name) for name in problem.task_names]
        np.testing.assert_array_equal(again.times[order], problem.times)
        np.testing.assert_array_equal(again.machine, problem.machine)
        assert sorted(again.data) == sorted(problem.data)


def test_no_pattern_has_a_possessive_group():
    """Before Python 3.11.5 they match wrongly, and reading never returned."""
    for path in pathlib.Path(js.__file__).parent.rglob("*.py"):
        code = path.read_text("utf-8").replace("`(?:pattern)*+`", "")
        assert not any(mark in code for mark in (")*+", ")++", ")?+", "}*+", "}++")), path
