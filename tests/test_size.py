"""`size`, and the list scheduler on the host."""

import json

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from strategies import random_cluster, random_problem

import jaxsched as js
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._solve.devices import compiling

# Four tasks of an hour that may run together, and then a fifth.
JOBS = (
    "job,duration (min),after,cores,memory (GB)\n"
    + "".join(f"{n},60,,2,10\n" for n in "abcd")
    + "e,60,a b c d,1,1"
)


@pytest.fixture
def jobs(tmp_path):
    (tmp_path / "jobs.csv").write_text(JOBS)
    return tmp_path / "jobs.csv"


def test_each_size_its_cost_the_knee_and_the_cheapest_in_time(run, jobs):
    prices = "--core-price", "1/h", "--gb-price", "$0.1/h", "--deadline", "3 h"
    status, out, _ = run(
        "size", jobs, "--cores", "16,1,4,8", "--memory", "20GB,40 GB", *prices, "--json", "--plot", "p.svg"
    )
    found = json.loads(out)
    assert status == 0 and "knee" in (jobs.parent / "p.svg").read_text()
    assert [row["makespan"] for row in found["sizes"]] == [None, None, 180, 180, 180, 120, 180, 120]
    assert found["sizes"][0]["too_small"] == "task 'a' needs 2 cores, and 3 more do not fit"
    expected = {"cores": 8, "memory": 4e10, "makespan": 120, "lower_bound": 120, "peak_memory": 4e10}
    assert found["knee"] == pytest.approx(expected | {"utilisation": 9 / 16, "cost": 24, "too_small": None})
    assert [found["smallest"][key] for key in ("cores", "memory", "cost")] == pytest.approx([4, 2e10, 18])


def test_the_table(run, jobs):
    _, out, _ = run("size", jobs, "--cores", "4", "--memory", "5GB,64GB", "--deadline", 100)
    assert (
        "too small: task 'a' needs 10 GB of memory" in out and "none of these sizes can end within 100" in out
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cores 1", "every size is too small"),
        ("--cores 4,x", "--cores"),
        ("--cores 4 --memory lots", "--memory"),
        ("--cores 4 --gb-price 1/h", "amounts of memory"),
        ("--cores 9999", "limit"),
        ("--cores 4 --processors 2", "No such option"),
    ],
)
def test_refusals(run, jobs, arguments, cause):
    status, _, err = run("size", jobs, *arguments.split())
    assert (status, cause in err) == (2, True)


def test_unequal_processors_are_refused():
    with pytest.raises(js.InputError, match="times differ"):
        js.size(js.Problem.create([[1, 2]]), [2])


@pytest.mark.slow
def test_a_real_run_compiles_once(data):
    folder = data / "runs/chipseq"
    with pytest.warns(UserWarning):
        problem = js.read(
            folder / "execution_trace.txt", edges=folder / "pipeline_dag.dot", processors=2, memory="1 TB"
        )
    js.size(problem, [4], generations=1)
    compiled = len(compiling._WARM)
    sizes = js.size(problem, [2, 4, 8, 16], generations=2).sizes
    assert len(compiling._WARM) == compiled
    # The data set's own figures are those of a list schedule.
    for size, listed in zip(sizes, [1220, 644, 356, 241], strict=True):
        js.check(size.problem, size.solution)
        assert 0.85 * listed < size.makespan <= listed


@hypothesis.given(st.integers(0, 10**6))
def test_heft_on_the_host_is_feasible_with_resources(seed):
    problem = random_cluster(seed, 14, 3, whole=seed % 2, inner_links=seed % 3 == 0)
    js.check(problem, heft_on_host(problem))


@pytest.mark.parametrize("seed", range(8))
def test_heft_on_the_host_equals_the_scan(seed):
    problem = random_problem(seed, 11, 3, whole=False, missing_links=False)
    np.testing.assert_allclose(heft_on_host(problem).finish, js.heft(problem).finish, rtol=1e-5)
