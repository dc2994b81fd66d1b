"""Any name survives what we write and read back, and leaves a chart well-formed."""

from xml.etree import ElementTree

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from samples import plan

import jaxsched as js

LETTERS = st.sampled_from([*"\r\n\t\x00\x0b\x1c\x85\u2028\ufeff\ufffe\uffff ,;|\"'\\=#<e1\u0301\u00e9"])
NAMES = st.lists(st.text(LETTERS, max_size=5) | st.text(max_size=3), min_size=3, max_size=3, unique=True)


def named(names):
    problem = js.Problem.create(np.ones((3, 3)), [(0, 1, 0)], task_names=names, processor_names=names)
    return problem, plan(problem, [2, 0, 1], [0, 1, 2])


@hypothesis.settings(max_examples=150)
@hypothesis.example(["a\rb", "a\nb", "a\r\nb"])
@hypothesis.example(["", " ", "a\\\r\n"])
@hypothesis.given(NAMES)
def test_names_come_back(tmp_path_factory, names):
    problem, schedule = named(names)
    folder = tmp_path_factory.getbasetemp()
    for path in folder / "problem.json", folder / "problem.dot":
        js.write(problem, path)
        assert js.read(path).task_names == js.read(path).processor_names == tuple(names)
    for path in folder / "plan.json", folder / "plan.csv":
        js.write(problem, path, schedule)
        assert js.read_schedule(path, problem).processor.tolist() == [2, 0, 1]


def test_half_a_character_is_not_written(tmp_path):
    with pytest.raises(js.InputError, match="half of a character"):
        js.write(named(["a", "b", "\udce9"])[0], tmp_path / "problem.json")


@pytest.mark.filterwarnings("ignore:Glyph")
def test_charts_are_well_formed(tmp_path):
    problem, schedule = named(["a\ufffe\uffff", "b\udce9\x00", "<c\r&"])
    js.plot_gantt(problem, schedule, tmp_path / "gantt.svg")
    js.plot_graph(problem, tmp_path / "graph.svg")
    for path in tmp_path / "gantt.svg", tmp_path / "graph.svg":
        assert r"a\ufffe\uffff" in "".join(ElementTree.parse(path).getroot().itertext())
