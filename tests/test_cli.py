"""The commands, run as a user runs them. Problems are of one size where they can be, to compile little."""

import contextlib
import json
import os
import pathlib
import subprocess
import sys

import pytest
from samples import GRAPHS, NAMES, TASK_LIST, saved

import jaxsched as js
from jaxsched._cli import searching

BAD = pathlib.Path(__file__).parent / "tiny/bad"
HEFT = "--processors", "2", "--method", "heft"


@pytest.fixture
def run(run, tmp_path):
    saved(tmp_path, "run.json", GRAPHS["wfformat.json"])
    return run


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cycle", "'fetch' -> 'build' -> 'ship'"),
        ("self_edge", "task 1 depends on itself"),
        ("unknown_task", "edge 0 (0 -> 2)"),
        ("negative_index", "edge 0 (0 -> -1)"),
        ("negative_time", "task 0 on processor 1"),
        ("negative_data", "edge 0"),
        ("runs_nowhere", "task 1 cannot run"),
        ("ragged", "row 1"),
        ("no_tasks", "no tasks"),
        ("wrong_bandwidth_shape", "(3, 3), but must be one number or have shape (2, 2)"),
        ("unreachable", "no feasible schedule"),
        ("misspelt_key", "'bandwith'"),
        ("absent", "No such file"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(run, name, words):
    status, out, err = run("solve", BAD / f"{name}.json", "--json")
    assert (status, out) == (2, "")
    assert f"{name}.json: " in err
    assert words in err


def test_the_summary(run):
    status, out, err = run("solve", "run.json", *HEFT)
    assert (status, err) == (0, "")
    lines = dict(line.split(maxsplit=1) for line in out.splitlines() if line[:1].strip())
    assert lines["makespan"].startswith("1,203.25 s (checked")
    assert lines["recorded"].startswith("1,500 s")
    assert lines["right"].split()[1:] == ["2", "1,202.25"]
    assert "125 MB/s" in out


def test_json_is_one_object_whose_priorities_give_the_plan_again(run):
    result = json.loads(run("solve", "run.json", *HEFT, "--json")[1])
    assert result.keys() == {
        "version",
        "makespan",
        "lower_bound",
        "objective_bound",
        "optimal",
        "seconds",
        "warnings",
        "assumptions",
        "unit",
        "problem",
        "tasks",
    }
    columns = {key: [task[key] for task in result["tasks"]] for key in result["tasks"][0]}
    assert list(columns) == ["name", "processor", "machine", "start", "finish", "priority"]
    assert columns["name"] == NAMES
    again = js.evaluate(js.read("run.json", processors=2), columns["processor"], columns["priority"])
    assert again.start.tolist() == pytest.approx(columns["start"])


def test_check_takes_what_solve_wrote_and_exits_with_1_once_it_is_edited(run, tmp_path):
    charts = "--gantt", "g.png", "--convergence", "c.pdf"
    assert run("solve", "run.json", *HEFT, "-o", "s.json", "-o", "s.csv", *charts)[0] == 0
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
    for name in "s.json", "s.csv":
        assert run("check", "run.json", name, "--processors", 2)[0] == 0
        saved(tmp_path, name, (tmp_path / name).read_text().replace("1202.25", "1000"))
        status, out, _ = run("check", "run.json", name, "--processors", 2)
        assert (status, "task 'right' is given 998" in out) == (1, True)
    assert run("check", "run.json", "run.json", "--processors", 2)[0] == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--output", "nowhere/s.json"], "no folder"),
        (["--output", "s.txt"], "must end in"),
        (["--output", "run.json"], "also an input"),
        (["--output", "s.json", "--checkpoint", "s.json"], "also another output"),
        (["--gantt", "g.gif"], "must end in"),
        (["--checkpoint", "."], "folder"),
        (["--method", "magic"], "no method 'magic'"),
    ],
)
def test_a_bad_option_is_reported_before_the_search(run, monkeypatch, arguments, words):
    monkeypatch.setattr(js, "solve", lambda *_, **__: pytest.fail("the search began"))
    status, _, err = run("solve", "run.json", "--processors", 2, *arguments)
    assert (status, words in err) == (2, True)


def test_names_stay_text_on_the_terminal(run, tmp_path):
    text = TASK_LIST.replace("fetch", "[red]").replace("left", "$x$").replace("ship", "\x1b[2J")
    out = run("solve", saved(tmp_path, "t.csv", text), *HEFT)[1]
    assert {"[red]", "$x$", r"\x1b[2J"} <= set(out.split())


def test_info_needs_no_processors(run, tmp_path):
    facts = json.loads(run("info", "run.json", "--json", "--graph", "g.svg")[1])
    wanted = {"tasks": 4, "edges": 4, "processors": None, "depth": 3, "width": 2, "work": 1206.75, "data": 60}
    assert wanted.items() <= facts.items()
    assert ">fetch<" in (tmp_path / "g.svg").read_text()
    assert "lower bound  1,203.25 s" in run("info", "run.json", "--processors", 2)[1]


def test_convert(run):
    assert run("convert", "run.json", "p.dot", "--processors", 3, "--bandwidth", "8 kbit/s")[0] == 0
    problem = js.read("p.dot")
    assert (problem.times.shape, problem.bandwidth[0, 1]) == ((4, 3), 1000)


def test_compare_leaves_out_a_method_that_does_not_apply(run, tmp_path):
    other = saved(tmp_path, "t.csv", TASK_LIST.replace("1200.25", "9"))
    command = "compare", "run.json", other, *HEFT, "--method", "MCT", "--method", "gpals"
    _, out, err = run(*command, "--json")
    found = [(row["method"], round(row["makespan"], 2)) for row in json.loads(out)["results"]]
    assert found == [("heft", 1203.25), ("mct", 1203.25), ("heft", 12), ("mct", 12)]
    assert "left out" in err
    assert "all 2 files" in run(*command)[1]
    assert run(*command, "--seconds", -1)[0] == 2


@pytest.mark.slow
def test_ctrl_c_gives_the_best_so_far_and_a_checkpoint_is_of_one_problem(run, monkeypatch, tmp_path):
    def interrupt(**shown):
        if (tmp_path / "c.npz").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(
        searching, "progress_bar", lambda _: contextlib.nullcontext(searching._Report("", interrupt))
    )
    js.write(js.generators.montage(20, 4), "m.json")
    status, out, _ = run("solve", "m.json", "--seconds", 600, "--checkpoint", "c.npz", "-o", "s.csv")
    assert (status, "stopped by Ctrl-C" in out) == (0, True)
    assert run("check", "m.json", "s.csv")[0] == 0
    status, out, _ = run("demo", "--seconds", 0.2)
    assert (status, "(checked" in out) == (0, True)
    status, _, err = run("solve", "m.json", "--bandwidth", 3, "--checkpoint", "c.npz")
    assert (status, "another problem" in err) == (2, True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache folder as Linux does")
@pytest.mark.parametrize("usable", [True, False])
def test_programs_are_cached_if_the_folder_allows(tmp_path, usable):
    cache = tmp_path / "cache" if usable else saved(tmp_path, "a_file", "") / "cache"
    environment = {key: value for key, value in os.environ.items() if key != "JAX_COMPILATION_CACHE_DIR"}
    command = [
        sys.executable,
        "-c",
        "from jaxsched._cli.app import main; main()",
        "solve",
        *HEFT,
        "--method",
        "cpop",
    ]
    path = saved(tmp_path, "t.csv", TASK_LIST)
    done = subprocess.run(
        [*command, path], env=environment | {"XDG_CACHE_HOME": str(cache)}, capture_output=True
    )
    assert (done.returncode, b"warning" in done.stderr) == (0, False)
    assert any(tmp_path.glob("cache/jaxsched/programs/*")) == usable
