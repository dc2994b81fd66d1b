import numpy as np
import pytest

import jaxsched as js
from jaxsched._cli.app import main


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
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tmp_path, capsys, line, cause):
    assert status_of(line, tmp_path / "problem.json") == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
