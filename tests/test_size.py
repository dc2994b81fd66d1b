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
    assert found["knee"] == pytest.approx(
        expected | {"utilisation": 9 / 16, "cost": 24, "too_small": None, "name": None}
    )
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


def cohort(samples):
    """An index, two steps for each sample, a joint call for each of 3 chromosomes, and a report."""
    rows = ["task,rule,duration (s),after", "index,index,5,"]
    rows += (f"trim {at},trim,2,\nalign {at},align,10,trim {at};index" for at in range(samples))
    aligned = ";".join(f"align {at}" for at in range(samples))
    rows += (f"call {at},call,4,{aligned}" for at in range(3))
    return "\n".join([*rows, "report,report,1,call 0;call 1;call 2"])


@pytest.mark.parametrize("samples", [2, 4, 10, 12])
def test_scaling_gives_the_workflow_that_so_many_samples_would_have(tmp_path, samples):
    import networkx

    problems = []
    for count in 4, samples:
        (tmp_path / "run.csv").write_text(cohort(count))
        problems.append(js.read(tmp_path / "run.csv", processors=1))
    found = js.size(problems[0], [4], samples=samples, generations=1)
    assert (found.per_sample, found.recorded_samples) == (("trim", "align"), 4)
    graphs = js.to_networkx(found.knee.problem), js.to_networkx(problems[1])
    assert networkx.is_isomorphic(*graphs, node_match=lambda one, other: one["weight"] == other["weight"])


def test_the_engines_overhead_and_rate_of_starts_count():
    problem = js.Problem.create([[1.0]] * 8)
    found = [
        js.size(problem, [8], generations=1, **more).knee for more in ({"overhead": 2}, {"start_rate": 0.5})
    ]
    assert [one.makespan for one in found] == [3, 15]


def test_requests_are_planned_for_and_lower_ones_shown(run, tmp_path):
    fields = "task_id\tname\tstatus\trealtime\tpeak_rss"
    rows = [f"{at}\tALIGN (s{at})\tCOMPLETED\t10s\t1 GB" for at in range(8)]
    (tmp_path / "used.txt").write_text("\n".join([fields, *rows]))
    (tmp_path / "asked.txt").write_text("\n".join([f"{fields}\tmemory", *(f"{row}\t8 GB" for row in rows)]))
    (tmp_path / "types.csv").write_text(
        "Instance type;vCPUs;RAM (GiB);Price per hour\nbig;8;64;$3,6\nlean;8;16;$0,72"
    )
    options = "--machines", "types.csv", "--generations", 1, "--json"
    status, _, error = run("size", "used.txt", *options)
    assert status == 2 and "--request used" in error
    for given in ("asked.txt",), ("used.txt", "--request", "used", "--request", "ALIGN*=8GiB"):
        found = json.loads(run("size", *given, *options)[1])
        assert [(one["name"], one["makespan"]) for one in found["sizes"]] == [("lean", 40), ("big", 10)]
        assert [one["cost"] for one in found["sizes"]] == pytest.approx([0.008, 0.01])
        assert [one["makespan"] for one in found["with_lower_requests"]] == [10, 10]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Total,12,48", "line 4, column 'name' names no machine"),
        (",2,8", "line 4, column 'name' names no machine"),
        ("tiny,2,n/a", "line 4, column 'memory (GB)' must give"),
    ],
)
def test_a_row_that_is_no_machine_is_not_offered_for_rent(run, tmp_path, row, cause):
    (tmp_path / "tasks.csv").write_text("task,duration (s)\na,1\nb,2\n")
    (tmp_path / "types.csv").write_text(f"name,cores,memory (GB)\nsmall,4,16\nbig,8,32\n{row}\n")
    status, _, error = run("size", "tasks.csv", "--machines", "types.csv", "--generations", 1)
    assert status == 2 and cause in " ".join(error.split())
