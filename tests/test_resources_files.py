"""Resources in files, on the command line and in pictures."""

import json
import warnings

import numpy as np
import pytest
from strategies import random_cluster

import jaxsched as js
from experiments import report
from experiments.resources_parts import instances
from experiments.under_the_table import verify
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

JOBS = """job,duration (min),depends on,threads,memory (GB),GPUs,licences,scratch (GB)
mesh,10,,4,16,0,0,100
solve a,60,mesh,8,40,0,1,300
solve b,60,mesh,8,40,0,1,300
train,30,solve a,2,8,2,,0
"""
CLUSTER = """
[[machines]]
name = "node"
count = 2
cores = 8
memory = "48 GB"
resources = { scratch = "0.5 TB" }

[[machines]]
name = "gpu"
cores = 4
resources = { gpus = 2 }

[pools]
licences = 1
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "jobs.csv").write_text(JOBS)
    (tmp_path / "cluster.toml").write_text(CLUSTER)
    return tmp_path / "jobs.csv", tmp_path / "cluster.toml"


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return js.read(*arguments, **options)


def plain(amounts):
    return {name: values.tolist() for name, values in amounts.items()}


def test_columns_become_needs_of_the_platforms_resources(files):
    with pytest.warns(UserWarning, match="no amount of licences is given for task 'train'"):
        problem = js.read(files[0], platform=files[1])
    assert problem.cores.tolist() == [4, 8, 8, 2]
    assert plain(problem.needs) == {
        "gpus": [0, 0, 0, 2],
        "licences": [0, 1, 1, 0],
        "memory": [16e9, 40e9, 40e9, 8e9],
        "scratch": [1e11, 3e11, 3e11, 0],
    }
    assert plain(problem.capacity) == {
        "gpus": [0, 0, 2],
        "memory": [48e9, 48e9, np.inf],
        "scratch": [5e11, 5e11, 0],
    }
    assert plain(problem.pools) == {"licences": 1}


def test_rules_give_cores_and_needs(files):
    files[1].write_text(CLUSTER + '[[tasks]]\nname = "solve*"\ncores = 3\nneeds = { licences = 0.5 }\n')
    problem = quietly(files[0], platform=files[1])
    assert (problem.cores.tolist(), problem.needs["licences"].tolist()) == ([4, 3, 3, 2], [0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "gpus = 2",
            "gpus = 1",
            "'train' fits no machine: it needs 2 gpus, and the largest for it, machine 'gpu', has 1",
        ),
        ("cores = 8", "cores = 6", "'solve a' fits no machine: it needs 8 cores, .* 'node-0', has 6"),
        ("licences = 1", "licences = -1", "'licences' in .pools. is -1"),
        ("licences = 1", "gpus = 1", "'gpus' is in .pools., but machines have their own"),
        ("{ gpus = 2 }", "2", "an amount for each name"),
        (
            "licences = 1",
            'licences = 1\n[[tasks]]\nname = "*"\nneeds = { fpga = 1 }',
            "needs 'fpga', but no machine",
        ),
    ],
)
def test_bad_platforms_are_refused_with_the_cause(files, old, new, message):
    files[1].write_text(CLUSTER.replace(old, new))
    with pytest.raises(js.InputError, match=message):
        quietly(files[0], platform=files[1])


def test_equal_processors_are_one_machine_for_wide_tasks(files):
    with pytest.warns(UserWarning) as heard:
        assert js.read(files[0], processors=16).machine.tolist() == [0] * 16
    said = " ".join(str(warning.message) for warning in heard)
    assert "memory is unlimited" in said and "not used: 'gpus', 'licences'" in said
    assert js.lower_bound(quietly(files[0], processors=16)) == 100
    assert js.lower_bound(quietly(files[0], processors=16, memory="64 GB")) == 130
    with pytest.raises(js.InputError, match="it needs 8 cores"):
        quietly(files[0], processors=4)


def test_a_cluster_past_the_limit_has_a_processor_a_node(files):
    files[1].write_text(CLUSTER.replace("count = 2", "count = 600"))
    problem = quietly(files[0], platform=files[1])
    assert problem.times.shape == (4, 601)
    assert (problem.needs["cores"].tolist(), problem.capacity["cores"][-2:].tolist()) == (
        [4, 8, 8, 2],
        [8, 4],
    )


def test_declared_cores_are_read_and_measured_ones_are_not(tmp_path):
    tasks = [{"id": name, "name": name, "parents": [], "children": []} for name in "ab"]
    runs = [
        {"id": "a", "runtimeInSeconds": 1, "coreCount": 3},
        {"id": "b", "runtimeInSeconds": 1, "avgCPU": 250},
    ]
    workflow = {"specification": {"tasks": tasks}, "execution": {"tasks": runs}}
    (tmp_path / "run.json").write_text(json.dumps({"schemaVersion": "1.5", "workflow": workflow}))
    (tmp_path / "run.dax").write_text(
        '<adag><job id="a" runtime="1" cores="3"/><job id="b" runtime="1"/></adag>'
    )
    for name in "run.json", "run.dax":
        assert quietly(tmp_path / name, processors=4).cores.tolist() == [3, 1]


@pytest.mark.parametrize("suffix", ["json", "dot"])
@pytest.mark.parametrize("seed", range(6))
def test_our_files_keep_resources(tmp_path, suffix, seed):
    problem = random_cluster(seed, 7, 1 + seed % 3)
    js.write(problem, tmp_path / f"problem.{suffix}")
    for back in quietly(tmp_path / f"problem.{suffix}"), quietly(js.to_networkx(problem)):
        assert (back.cores.tolist(), back.machine.tolist()) == (
            problem.cores.tolist(),
            problem.machine.tolist(),
        )
        for field in "needs", "capacity", "pools":
            assert plain(getattr(back, field)) == plain(getattr(problem, field))


def test_only_a_problem_with_resources_has_the_new_version(tmp_path):
    for problem, version in (js.generators.layered(5, 2), 1), (instances.project(5, 0), 2):
        js.write(problem, tmp_path / "problem.json")
        assert json.loads((tmp_path / "problem.json").read_text())["version"] == version


def test_the_command_reports_peaks_and_what_binds(files, run, tmp_path):
    problem = "jobs.csv", "--platform", "cluster.toml"
    status, out, _ = run("solve", *problem, "--method", "heft", "--json", "-o", "plan.csv")
    found = json.loads(out)
    assert (status, found["makespan"], found["binds"]) == (0, 130 * 60, "licences")
    peaks = {row["name"]: (row["peak"], row["capacity"], row["machine"]) for row in found["resources"]}
    assert (peaks["licences"], peaks["gpus"]) == ((1, 1, None), (2, 2, "gpu"))
    assert "no amount of licences" in found["warnings"][0] and found["assumptions"]
    out = run("solve", *problem, "--method", "heft")[1]
    assert "peak 40 GB of 48 GB on machine node-0" in out and "licences: the critical path" in out

    assert run("check", *problem, "plan.csv")[0] == 0
    (tmp_path / "cluster.toml").write_text(CLUSTER.replace("licences = 1", "licences = 2"))
    assert run("solve", *problem, "--method", "heft", "-o", "plan.csv")[0] == 0
    (tmp_path / "cluster.toml").write_text(CLUSTER)
    status, out, _ = run("check", *problem, "plan.csv")
    assert status == 1 and "hold 2 licences at 600, but the pool has 1" in out


def test_pictures_show_every_core_that_a_task_holds(tmp_path):
    problem = js.Problem.create(np.ones((3, 4)), machine=0, cores=[3, 0, 0], needs={"x": 1}, pools={"x": 3})
    plan = replay(problem, Plan(np.zeros(3, int), np.arange(3)))
    chart, strip = js.plot_gantt(problem, plan).axes
    bars = [path.vertices[:, 1] for bars in chart.collections[:2] for path in bars.get_paths()]
    assert sorted((round(y.min()), round(y.max())) for y in bars) == [(0, 2), (3, 3), (4, 4)]
    assert (strip.get_ylabel(), strip.collections[0].get_paths()[0].vertices[:, 1].max()) == ("x", 3)
    js.write(problem, tmp_path / "plan.trace.json", plan)
    events = json.loads((tmp_path / "plan.trace.json").read_text())["traceEvents"]
    assert len({event["tid"] for event in events if event["ph"] == "X"}) == 5


def test_projects_are_read_and_no_bound_is_above_a_published_schedule(data):
    for row in report.read_csv("projects/best.csv"):
        problem = js.read(data / "projects" / row["file"])
        assert len(problem.times) in (32, 122, 302) and len(problem.pools) == 4
        assert 0.7 * float(row["lower_bound"]) < js.lower_bound(problem) <= float(row["upper_bound"])
    for row in report.read_csv("clusters/best.csv"):
        assert js.lower_bound(instances.stored_cluster(row["name"])) <= float(row["best_known"])


@pytest.mark.parametrize("name", ["j301_1.sm", "RG300_1.rcp"])
def test_a_cut_project_is_refused(data, tmp_path, name):
    text = (data / "projects" / name).read_text()
    for share in 0.05, 0.3, 0.6, 0.97:
        (tmp_path / name).write_text(text[: int(share * len(text))])
        with pytest.raises(js.InputError):
            js.read(tmp_path / name)


def test_the_independent_verifier_agrees_with_the_checker(data):
    path = data / "projects" / "j301_1.sm"
    problem = js.read(path)
    plan = replay(problem, Plan(np.zeros(32, int), problem._topology.order))
    assert verify.makespan(path.read_text(), plan.start.astype(int).tolist()) == plan.makespan
    unlimited = replay(problem.replace(pools=dict.fromkeys(problem.pools, 999)), plan)
    for starts, fault in (unlimited.start, "overdrawn"), (0 * plan.start, "starts before"):
        with pytest.raises(ValueError, match=fault):
            verify.makespan(path.read_text(), starts.astype(int).tolist())
