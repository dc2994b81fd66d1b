"""Damaged and oversized files give our own error, and cost little memory."""

import contextlib
import re
import tracemalloc

import hypothesis
import pytest
from hypothesis import strategies as st
from samples import GRAPHS, OTHERS, PLATFORM, TIME_TABLE, plan, saved

import jaxsched as js
from jaxsched._io.text import sizes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
JUNK = [
    *(b"", b"NaN", b"-1", b"0", b"1e999", b"1e-320", b"9" * 5000, b"null", b"true", b"[]", b"{}", b"[[1]]"),
    *(
        b'"',
        b'""',
        b"<",
        b"{",
        b"}",
        b",",
        b";",
        b"\n",
        b"\x00",
        b"\xff",
        b"->",
        b"inf",
        b"\xc2\xb2",
        b'"fetch"',
    ),
]


@st.composite
def damaged(draw, text):
    """The text with a few of its tokens replaced, swapped or cut off."""
    tokens = re.findall(rb'"[^"\n]*"|[\w.]+|\s+|.', text.encode())
    places = st.integers(0, len(tokens) - 1)
    for _ in range(draw(st.integers(1, 3))):
        tokens[draw(places)] = draw(st.sampled_from(JUNK) | st.sampled_from(tuple(tokens)))
    return b"".join(tokens[: draw(st.none() | st.none() | places)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@contextlib.contextmanager
def only_our_error(*names):
    try:
        yield
    except js.InputError as error:
        assert any(name in str(error) for name in names)


@pytest.mark.parametrize(("name", "text"), (GRAPHS | OTHERS).items(), ids=list(GRAPHS | OTHERS))
@hypothesis.settings(max_examples=100)
@hypothesis.given(data=st.data())
def test_a_damaged_problem(folder, name, text, data):
    with only_our_error(name):
        problem = js.read(saved(folder, name, data.draw(damaged(text))), processors=2)
        assert (problem.times >= 0).all()


@pytest.mark.parametrize(
    ("option", "main", "text"),
    [
        ("platform", GRAPHS["wfformat.json"], PLATFORM + '[[inputs]]\nfiles = "*"\nat = ["gpu"]\n'),
        ("edges", TIME_TABLE, "from,to,data\nfetch,left,1.5\nleft,ship,2\n"),
        ("bandwidth", TIME_TABLE, "P,cpu,gpu\ncpu,0,4\ngpu,8,0\nStartup,1,2\n"),
    ],
    ids=["platform", "edges", "bandwidth"],
)
@hypothesis.settings(max_examples=100)
@hypothesis.given(data=st.data())
def test_a_damaged_second_file(folder, option, main, text, data):
    with only_our_error("first", "second"):
        js.read(saved(folder, "first", main), **{option: saved(folder, "second", data.draw(damaged(text)))})


@pytest.mark.parametrize("name", ["plan.json", "plan.csv"])
@hypothesis.settings(max_examples=100)
@hypothesis.given(data=st.data())
def test_a_damaged_schedule(folder, name, data):
    problem = js.Problem.create([[1, 2], [3, 4]], [(0, 1, 1)], task_names=["fetch", "ship"])
    js.write(problem, folder / name, plan(problem, [0, 1], [0, 2]))
    saved(folder, name, data.draw(damaged((folder / name).read_text())))
    with only_our_error(name), contextlib.suppress(js.InvalidScheduleError):
        js.check(problem, js.read_schedule(folder / name, problem))


def _entities():
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return f'<!DOCTYPE adag [<!ENTITY e0 "x">{levels}]><adag name="&e9;"/>'


def _aliases(form, width, depth):
    levels = (f"k{at + 1}: &a{at + 1} " + form.format(", ".join([f"*a{at}"] * width)) for at in range(depth))
    return "\n".join(["pegasus: &a0 {x: 1}", *levels])


_MANY = sizes.TASKS + 100
_NODES = " ".join(map(str, range(3000)))
HOSTILE = {
    "entities.xml": (_entities, "entities are not allowed"),
    "deep.xml": (lambda: "<adag>" + "<a>" * 100_000, "nested"),
    "deep.json": (lambda: '{"times": ' + "[" * 100_000, "nested"),
    "entities.graphml": (lambda: _entities().replace("adag", "graphml"), "entities are not allowed"),
    "deep.graphml": (lambda: "<graphml>" + "<a>" * 100_000, "nested"),
    "deep.gml": (lambda: "graph [" + " a [" * 100_000, "nested"),
    "long.gml": (lambda: "graph [" + " node []" * _MANY, "more tasks than"),
    "long.graphml": (lambda: "<graphml>" + "<node />" * _MANY, "more tasks than"),
    "deep.yml": (lambda: "pegasus: " + "[" * 100_000, "nest"),
    "endless.yml": (lambda: "pegasus: &a [*a]", "nested"),
    "chained.yml": (lambda: _aliases("[{}]", 1, 100), "nested"),
    "aliases.yml": (lambda: _aliases("[{}]", 10, 9), "aliases stand for more"),
    "merges.yml": (lambda: _aliases("{{<<: [{}]}}", 10, 9), "aliases stand for more"),
    "long.yml": (lambda: "pegasus: 5\njobs:" + "\n- type: job" * _MANY, "more tasks than"),
    "deep.dot": (lambda: "digraph " + "{" * 2000 + "}" * 2000, "nested"),
    "product.dot": (lambda: f"digraph {{ {{{_NODES}}} -> {{{_NODES}}} }}", "9,000,000 edges"),
    "target.dot": (lambda: 'digraph { TargetSystem="Homogeneous-999999999"; a [weight=1] }', "processors"),
    "header.stg": (lambda: "999999999\n0 0 0\n", "tasks are more than"),
    "header.0": (lambda: "100000 4000\n1.5\n", "400,000,000 run times"),
    "long.json": (lambda: '{"times": [' + "[1]," * _MANY + "[1]]}", "tasks are more than"),
    "wide.json": (lambda: '{"times": [[' + "1," * sizes.PROCESSORS + "1]]}", "4,097 processors"),
    "long.csv": (lambda: "task,time\n" + "a,1\n" * _MANY, "more tasks than"),
    "long.xml": (lambda: "<adag>" + "<job />" * _MANY, "more tasks than"),
    "long.dot": (lambda: "digraph {" + "\na []" * _MANY, "more tasks than"),
}


def _peak_bytes_of_refusal(path, message, **options):
    tracemalloc.start()
    try:
        with pytest.raises(js.InputError, match=message):
            js.read(path, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", HOSTILE)
def test_too_much_is_refused_before_it_is_allocated(tmp_path, name):
    content, message = HOSTILE[name]
    assert _peak_bytes_of_refusal(saved(tmp_path, name, content()), message) < 10e6


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(sizes.FILE_BYTES + 1)
    assert _peak_bytes_of_refusal(tmp_path / "huge.json", "larger than the limit") < 1e6


def test_too_many_cells_are_refused_before_the_matrix_is_made(tmp_path):
    path = saved(tmp_path, "t.csv", "task,time\n" + "".join(f"{task},1\n" for task in range(2**15 + 1)))
    assert _peak_bytes_of_refusal(path, "run times", processors=4096) < 50e6


@pytest.mark.parametrize(
    "text", ["a = " + "[" * 100_000, "a" + ".a" * 100_000 + " = 1"], ids=["arrays", "keys"]
)
def test_a_deep_platform_is_refused(tmp_path, text):
    path, platform = saved(tmp_path, "g.dot", GRAPHS["graph.dot"]), saved(tmp_path, "p.toml", text)
    assert _peak_bytes_of_refusal(path, "nested", platform=platform) < 10e6
