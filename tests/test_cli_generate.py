import tracemalloc

import numpy as np
import pytest

import jaxsched as js
from jaxsched._cli.app import main
from jaxsched._io.text import sizes


def status_of(line, path):
    with pytest.raises(SystemExit) as stop:
        main(["generate", *line.split(), "--output", str(path)])
    return stop.value.code


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gauss-jordan 4", js.generators.gauss_jordan(4)),
        (
            "tree 9 --inward --degree 3 --ccr 2 --seed 7",
            js.generators.tree(9, inward=True, degree=3, ccr=2, seed=7),
        ),
        ("etc-cv 5 --processors 3 --task-cv 0.1", js.generators.etc_cv(5, 3, task_cv=0.1)),
    ],
)
def test_the_file_holds_the_generators_problem(tmp_path, line, expected):
    assert status_of(line, tmp_path / "problem.json") == 0
    problem = js.read(tmp_path / "problem.json")
    for field in "times", "edges", "data":
        np.testing.assert_array_equal(getattr(problem, field), getattr(expected, field))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("grid 4", "no family 'grid'"),
        ("fft 4 --shape 2", "--shape does not apply"),
        ("fft 6", "power of two"),
        ("layered 10 --processors 100000", "100,000 processors are more than the limit of 4,096"),
        ("layered 200001", "200,001 tasks are more than the limit of 200,000"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tmp_path, capsys, line, cause):
    assert status_of(line, tmp_path / "problem.json") == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["problem.json", "problem.dot"])
def test_a_file_that_would_be_too_long_is_refused_before_its_run_times_are_drawn(tmp_path, capsys, name):
    tracemalloc.start()
    try:
        assert status_of("etc-cv 20000 --processors 4000", tmp_path / name) == 2
        assert tracemalloc.get_traced_memory()[1] < 20_000 * 4000
    finally:
        tracemalloc.stop()
    assert "more than the limit of 1,073,741,824" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["problem.json", "problem.dot"])
@pytest.mark.parametrize("heterogeneity", [0, 1])
def test_a_problem_is_written_just_if_its_file_can_be_read(tmp_path, monkeypatch, name, heterogeneity):
    problem, path = js.generators.tree(150, 20, heterogeneity=heterogeneity), tmp_path / name
    js.write(problem, path)
    monkeypatch.setattr(sizes, "FILE_BYTES", path.stat().st_size)
    js.write(problem, path)
    monkeypatch.setattr(sizes, "FILE_BYTES", path.stat().st_size - 1)
    with pytest.raises(js.InputError, match="bytes, more than the limit"):
        js.write(problem, path)


def test_too_many_tasks_are_not_written(tmp_path):
    with pytest.raises(js.InputError, match="200,001 tasks"):
        js.write(js.Problem.create(np.ones((200_001, 1))), tmp_path / "problem.json")
    assert not list(tmp_path.iterdir())
