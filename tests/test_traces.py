"""Nextflow's trace with its DAG, and Slurm's accounts."""

import csv
import datetime

import numpy as np
import pytest

import jaxsched as js
from jaxsched._io.reading import load

# Name, status, seconds from 10:00 to the submit, duration, realtime.
TASKS = [
    ("W:TRIM (s1)", "COMPLETED", 0, 10, 9),
    ("W:TRIM (s10)", "COMPLETED", 0, 12, 11),
    ("W:INDEX", "COMPLETED", 0, 15, 14),
    ("W:MAP (s1)", "FAILED", 16, 2, 1),
    ("W:MAP (s10)", "COMPLETED", 16, 90, 89),
    ("W:MAP (s1)", "COMPLETED", 19, 30, 29),
    ("W:QC:REPORT", "COMPLETED", 107, 3, 2),
]
DOT = """digraph "dag" {
v0 [shape=point,label="",xlabel="Channel.of"]; v1 [label="W:TRIM"]; v2 [label="W:INDEX"];
v3 [shape=circle,label="",xlabel="join"]; v4 [label="W:MAP"];
v5 [label="W:SKIPPED"]; v6 [label="W:QC:REPORT"];
v0 -> v1 [label="reads"]; v1 -> v3; v2 -> v3; v3 -> v4; v4 -> v5; v5 -> v6 }"""
MERMAID = """<html><pre class="mermaid">\nflowchart TB
    subgraph " "\n    v0["Channel.of"]\n    end
    subgraph W\n    v1([TRIM])\n    v2(["INDEX"])\n    v3(( ))\n    v4([MAP])
    subgraph "W:QC [QC]"\n    v6([REPORT])\n    end\n    end
    v0 -->|reads| v1\n    v1 --> v3\n    v2 --> v3\n    v3 --> v4\n    v4 --> v6\n</pre></html>"""
EDGES = [(0, 4), (1, 3), (2, 3), (2, 4), (3, 5), (4, 5)]


def trace(folder, raw=False, fields="name status submit duration realtime %cpu peak_rss", tasks=TASKS):
    def time(seconds):
        return str(1000 * seconds) if raw else f"{seconds // 60}m {seconds % 60}s".removeprefix("0m ")

    def moment(seconds):
        at = datetime.datetime(2026, 1, 5, 10, tzinfo=datetime.UTC) + datetime.timedelta(seconds=seconds)
        return str(int(1000 * at.timestamp())) if raw else f"{at:%Y-%m-%d %H:%M:%S}.000"

    lines = [fields.split()]
    for number, (name, status, submit, duration, realtime) in enumerate(tasks):
        process, _, tag = name.partition(" (")
        row = {
            "name": name,
            "status": status,
            "process": process,
            "tag": tag[:-1] or "-",
            "task_id": str(number),
        }
        row |= {"submit": moment(submit), "start": moment(submit + 1), "complete": moment(submit + duration)}
        row |= {"duration": time(duration), "realtime": time(realtime), "exit": str(int(status == "FAILED"))}
        row |= {"%cpu": "180.0" + "%" * (not raw), "peak_rss": str(2**30) if raw else "1 GB", "cpus": "3"}
        lines.append([row[field] for field in lines[0]])
    (folder / "trace.txt").write_text("".join("\t".join(line) + "\n" for line in lines))
    return folder / "trace.txt"


def with_dag(file, text=DOT, **options):
    (dag := file.parent / "dag").write_text(text)
    loaded = load(file, edges=dag, **{"processors": 4} | options)
    return loaded, sorted(map(tuple, loaded.problem.edges.tolist()))


@pytest.mark.parametrize("dag", [DOT, MERMAID], ids=["dot", "mermaid"])
@pytest.mark.parametrize("raw", [False, True])
def test_edges_follow_tags_through_operators(tmp_path, raw, dag):
    loaded, edges = with_dag(trace(tmp_path, raw), dag, memory="8 GB")
    assert edges == EDGES
    assert loaded.problem.times[:, 0].tolist() == [9, 11, 14, 89, 29, 2]
    assert (loaded.problem.cores.tolist(), loaded.problem.needs["memory"].tolist()) == ([2] * 6, [2**30] * 6)
    assert loaded.workflow.recorded_makespan == 110
    assert "inferred" in loaded.workflow.reading[-1] and "%cpu" in loaded.workflow.assumptions[0]


@pytest.mark.parametrize(
    "fields", ["task_id process tag exit start complete realtime", "name status realtime cpus"]
)
def test_any_choice_of_fields(tmp_path, fields):
    loaded, edges = with_dag(trace(tmp_path, fields=fields))
    assert edges == EDGES
    assert any("not all be checked" in warning for warning in loaded.workflow.warnings) == (
        "start" not in fields
    )
    assert loaded.problem.cores[0] == (3 if "cpus" in fields else 1)


def test_an_edge_that_the_run_contradicts_is_left_out(tmp_path):
    late = [("W:TRIM (s1)", "COMPLETED", 0, 50, 49), *TASKS[1:]]
    loaded, edges = with_dag(trace(tmp_path, tasks=late))
    assert (0, 4) not in edges and "ruled out 1" in loaded.workflow.reading[-1]


def test_without_tags_the_first_to_end_feeds_the_first_to_begin(tmp_path):
    spans = {"TRIM (1)": (0, 9), "TRIM (2)": (0, 5), "MAP (1)": (20, 1), "MAP (2)": (21, 1)}
    tasks = [(f"W:{name}", "CACHED", *span, 1) for name, span in spans.items()]
    loaded, edges = with_dag(trace(tmp_path, tasks=tasks))
    assert (edges, loaded.workflow.recorded_makespan) == ([(0, 3), (1, 2)], None)


def test_another_pipelines_dag_is_refused(tmp_path):
    with pytest.raises(js.InputError, match="no node is a process"):
        with_dag(trace(tmp_path), DOT.replace("W:", "X_"))


def test_measured_cores_shrink_to_the_machine(tmp_path):
    loaded, _ = with_dag(trace(tmp_path), processors=1)
    wide = with_dag(trace(tmp_path), processors=64)[0].problem
    assert loaded.problem.cores.max() == 1 < wide.cores.max()
    assert loaded.problem.times[:, 0].tolist() == (wide.times[:, 0] * wide.cores).tolist()


def test_no_child_of_a_real_run_began_before_its_parent_ended(data):
    folder = data / "runs/chipseq"
    loaded = load(folder / "execution_trace.txt", edges=folder / "pipeline_dag.dot", processors=16)
    with (folder / "execution_trace.txt").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["status"] == "COMPLETED"]
    submit = np.array([datetime.datetime.fromisoformat(row["submit"]).timestamp() for row in rows])
    parent, child = loaded.problem.edges.T
    assert len(parent) > len(rows) == 258
    assert (submit[parent] + loaded.problem.times[parent, 0] <= submit[child] + 1).all()
    assert round(loaded.workflow.recorded_makespan) == 1986


ACCOUNTS = """JobID|JobName|Elapsed|Timelimit|ReqMem|MaxRSS|AllocTRES|State|
7|a|14:02|01:00:00|2Gc||cpu=4,gres/gpu:a100=2,gres/gpu=2,node=1|COMPLETED|
7.batch|batch|14:02|||9K|cpu=4|COMPLETED|
8_1|b|1-00:00:01|UNLIMITED|1G||cpu=8,license/ansys=1,mem=500M,node=1|COMPLETED|
9|c|00:00:03|01:00:00|0?||cpu=1,node=1|COMPLETED|
9.0|step|00:00:02|||3M|cpu=1|COMPLETED|
9.extern|extern|00:00:03|||1M|cpu=1|COMPLETED|
10|d|00:00:09|01:00:00|1G||cpu=1,node=1|CANCELLED by 5|
11_[1-9]|e|00:00:00|01:00:00|1G|||PENDING|
"""


def test_accounts_with_steps_and_tres(tmp_path):
    (tmp_path / "jobs.txt").write_text(ACCOUNTS)
    platform = '[[machines]]\nname = "n"\ncores = 8\nmemory = "9 GiB"\nresources = {gpus = 2}'
    platform += '\n[pools]\n"license/ansys" = 1'
    (tmp_path / "p.toml").write_text(platform)
    loaded = load(tmp_path / "jobs.txt", platform=tmp_path / "p.toml")
    problem = loaded.problem
    assert (problem.task_names, problem.times[:, 0].tolist()) == (("7", "8_1", "9"), [842, 86401, 3])
    assert problem.cores.tolist() == [4, 8, 1]
    needs = {"memory": [2**33, 500 * 2**20, 3 * 2**20], "gpus": [2, 0, 0], "license/ansys": [0, 1, 0]}
    assert {name: need.tolist() for name, need in problem.needs.items()} == needs
    assert loaded.workflow.warnings == ["2 jobs that did not complete left out: 1 CANCELLED, 1 PENDING"]


def test_the_command_says_that_edges_are_inferred(run, tmp_path):
    (tmp_path / "dag.dot").write_text(DOT)
    status, out, _ = run("info", trace(tmp_path), "--edges", "dag.dot")
    assert (status, "no child began before its parent ended" in out) == (0, True)


def test_reworded_headers_and_lists_that_are_no_accounts(tmp_path):
    (tmp_path / "a.csv").write_text("Job ID,Elapsed\n7,00:00:05\n7.batch,00:00:05\n")
    assert js.read(tmp_path / "a.csv", processors=1).task_names == ("7",)
    (tmp_path / "b.csv").write_text("JobID,Elapsed,machine\n7,5,lathe\n8,5,mill\n")
    assert js.read(tmp_path / "b.csv").processor_names == ("lathe", "mill")
