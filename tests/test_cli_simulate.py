"""`simulate`, `calibrate`, and ports on the command line."""

import json

import pytest

import jaxsched as js

# Two jobs read one file of 100 bytes, and a third another.
DAX = """<adag><job id="a" runtime="1"><uses file="x" link="output" size="100"/>
<uses file="y" link="output" size="100"/></job>
<job id="b" runtime="50"><uses file="x" link="input" size="100"/></job>
<job id="c" runtime="50"><uses file="x" link="input" size="100"/></job>
<job id="d" runtime="50"><uses file="y" link="input" size="100"/></job></adag>"""
PLAN = "name,processor,start,finish\na,0,0,1\nb,2,2,52\nc,3,2,52\nd,4,2,52\n"
PLATFORM = 'bandwidth = 100\nmachines = [{name = "m", count = 3, cores = 2}]\n'


@pytest.fixture
def files(tmp_path):
    for name, text in {
        "w.dax": DAX,
        "plan.csv": PLAN,
        "p.toml": PLATFORM,
        "slow.toml": f"port = 1\n{PLATFORM}",
    }.items():
        (tmp_path / name).write_text(text)
    return "w.dax", "plan.csv", "--platform"


def test_a_file_goes_to_a_machine_once(run, files):
    for more, makespan in (["p.toml"], 52), (["p.toml", "--shared-links"], 53), (["slow.toml"], 251):
        status, out, _ = run("simulate", *files, *more, "--json")
        assert (status, json.loads(out)["makespan"], json.loads(out)["promised"]) == (0, makespan, 52)


def test_noise_a_deadline_and_critical_tasks(run, files, tmp_path):
    (tmp_path / "noise.csv").write_text("task,noise\nb,0.5\n")
    arguments = "simulate", *files, "p.toml", "--noise", "noise.csv", "--deadline", 52, "--samples", 1000
    found = json.loads(run(*arguments, "--json")[1])
    assert found["chance"] == pytest.approx(0.6, abs=0.05)
    assert found["tasks"][1]["critical"] == pytest.approx(1 - found["chance"])
    assert found["p5"] == 52 < found["p95"]
    assert "95th percentile" in run(*arguments)[1]
    (tmp_path / "other.dax").write_text(DAX.replace('runtime="1"', 'runtime="2"'))
    fitted = json.loads(
        run("simulate", *files, "p.toml", "--run", "w.dax", "--run", "other.dax", "--json")[1]
    )
    assert [row["noise"] for row in fitted["tasks"]] == pytest.approx([0.490129, 0, 0, 0])


@pytest.mark.parametrize("more", ["--samples 5", "--noise -1", "--noise nowhere.csv", "--run w.dax"])
def test_refusals(run, files, more):
    assert run("simulate", *files, "p.toml", *more.split())[0] == 2


def test_the_chart_and_the_trace_show_transfers_and_loads(run, files, tmp_path):
    run("simulate", *files, "slow.toml", "-o", "run.trace.json", "--gantt", "run.svg")
    assert "m-1 in" in (tmp_path / "run.svg").read_text()
    events = json.loads((tmp_path / "run.trace.json").read_text())["traceEvents"]
    assert [event["ts"] for event in events if event["ph"] == "e"] == [201e6, 201e6]
    loads = [(e["ts"], e["args"]["rate"]) for e in events if e["name"] == "port out"]
    assert loads == [(1e6, 1), (201e6, 0)]


def test_explain_names_the_port(run, files):
    out = run("explain", *files, "slow.toml", "--samples", 20)[1]
    assert "Speed up the link of machine m-0 first" in out


def recorded(folder, tasks, makespan):
    jobs = [{"name": str(at), "runtime": 10, "parents": [str(at - 1)] * bool(at)} for at in range(tasks)]
    body = {"tasks": jobs, "makespan": makespan, "machines": [{"cpu": {"count": 2}}]}
    (folder / f"{tasks}.json").write_text(json.dumps({"schemaVersion": "1.3", "workflow": body}))
    return f"{tasks}.json"


def test_calibrate_finds_the_overhead_and_predicts_another_run(run, tmp_path):
    first, second = recorded(tmp_path, 4, 60), recorded(tmp_path, 10, 140)
    found = json.loads(run("calibrate", first, "--test", second, "--json", "-o", "fit.toml")[1])
    assert found["overhead"] == pytest.approx(5)
    assert [found["runs"][1][key] for key in ("before", "predicted", "recorded")] == pytest.approx(
        [100, 150, 140]
    )
    assert js.read(second, platform="fit.toml").times.tolist() == [[15, 15]] * 10
    assert "+7%" in run("calibrate", first, "--test", second)[1]
