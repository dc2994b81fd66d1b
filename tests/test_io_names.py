"""Any name survives what we write and read back, and leaves a chart well-formed."""

import dataclasses
import json
from xml.etree import ElementTree

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from samples import plan

import jaxsched as js
from jaxsched._model.display import printable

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


HIDDEN = "\u202e\x7f\x9b\xad\u061c\u200b\u200d\u200f\u2028\u2067\ufdd0\ufeff\U000e0041"


@pytest.mark.parametrize("suffix", [".pdf", ".png", ".svg"])
def test_hidden_characters_are_spelt_out_in_charts(tmp_path, suffix):
    """Matplotlib would warn of those that its font lacks, and fail on U+FEFF in a PDF."""
    problem, schedule = named(["\ufeffa", "b\u202e", "\U000e0041"])
    for figure in (
        js.plot_gantt(dataclasses.replace(problem, name=HIDDEN), schedule, tmp_path / f"gantt{suffix}"),
        js.plot_graph(problem, tmp_path / f"graph{suffix}"),
    ):
        assert {text.get_text() for text in figure.axes[0].texts} == {r"\ufeffa", r"b\u202e", r"\U000e0041"}


@pytest.mark.parametrize("arguments", [[], ["--json"], [f"--{HIDDEN}"], [HIDDEN], ["--platform", HIDDEN]])
def test_no_hidden_character_reaches_the_terminal(run, arguments):
    names = [f"a{HIDDEN}", "b", "c"]
    js.write(named(names)[0], "problem.json")
    _, out, err = run("solve", "problem.json", "--method", "heft", *arguments)
    assert r"\u202e" in out + err and not set(HIDDEN) & set(out + err)
    if "--json" in arguments:
        assert [task["name"] for task in json.loads(out)["tasks"]] == names


@pytest.mark.parametrize(
    "name",
    ["caf\xe9\xa0noir", "\u6f22\u3000\u5b57", "\u0645\u06cc\u200c\u0631\u0648", "\U0001f469\u200d\U0001f52c"],
)
def test_spelling_is_left_alone(name):
    assert printable(name) == name


def test_a_name_from_right_to_left_keeps_the_numbers_of_its_row_in_order(run):
    js.write(js.Problem.create([[12]], task_names=["\u05d0\u05d1"]), "problem.json")
    rows = run("solve", "problem.json", "--method", "heft")[1].splitlines()
    assert rows[1] == "\u200e\u05d0\u05d1\u200e" + rows[1][4:] and rows[1][4:].split() == ["0", "0", "12"]
    assert len(rows[1]) - 2 == len(rows[0])
