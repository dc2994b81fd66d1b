"""`explain`, `replan` and `check --now`, run as a user runs them."""

import json
import pathlib
import statistics

import numpy as np
import pytest
from hypothesis import assume, given
from strategies import problems

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay, slack

NAMES = ["=fetch", "[b]", "c", "d"]
TIMES, EDGES = [[2, 2], [3, 3], [6, 6], [1, 1]], [(0, 1, 1), (0, 2, 1), (1, 3, 1), (2, 3, 1)]
MACHINES = {"processor_names": ["left", "right"]}
REPLAN = "replan", "run.json", "plan.csv", "--method", "heft"


@pytest.fixture
def run(run):
    """The critical path is the first task, a transfer, c and d."""
    problem = js.Problem.create(TIMES, EDGES, task_names=NAMES, **MACHINES)
    js.write(problem, "run.json")
    for name in "plan.csv", "plan.json":
        js.write(problem, name, replay(problem, Plan([0, 0, 1, 1], [0, 1, 2, 3])))
    return run


def test_explain_without_variation_is_the_critical_path(run):
    found = json.loads(run("explain", "run.json", "plan.csv", "--vary", "0", "--json")[1])
    assert [tuple(step.values()) for step in found["critical_path"]] == [
        ("=fetch", "nothing"),
        ("c", "data"),
        ("d", "data"),
    ]
    assert [task["slack"] for task in found["tasks"]] == [0, 3, 0, 0]
    assert [task["share"] for task in found["tasks"]] == [0.2, 0, 0.6, 0.1]
    assert found["machines"] == [{"name": "right", "share": 0.7}, {"name": "left", "share": 0.2}]
    assert found["links"] == [{"from": "left", "to": "right", "share": 0.1}]
    assert found["replays"]["median"] == found["replays"]["p95"] == 10


def test_explain_agrees_with_a_simulation_of_its_own(run):
    found = json.loads(run("explain", "run.json", "plan.json", "--vary", "50%", "--json")[1])
    sigma = np.sqrt(np.log(1.25))
    a, b, c, d = np.array([[2], [3], [6], [1]]) * np.random.default_rng(1).lognormal(0, sigma, (4, 10**5))
    ends = (a + np.maximum(b, c) + d) / np.sqrt(1.25) + 1
    assert found["replays"]["median"] == pytest.approx(statistics.median(ends), rel=0.03)
    assert found["replays"]["p95"] == pytest.approx(np.percentile(ends, 95), rel=0.06)
    assert found["tasks"][1]["critical"] == pytest.approx(np.mean(b > c), abs=0.04)
    status, out, _ = run("explain", "run.json", "plan.json", "--top", "2")
    assert not status and "of which the 2 longest" in out and "and 2 more" in out and "=fetch" in out


@given(problems(8, 3, missing_links=False))
def test_slack_is_how_late_a_task_may_start(problem):
    plan = replay(problem, Plan(problem.times.argmin(axis=1), problem._topology.order))
    assume(plan.makespan)
    for task, spare in enumerate(slack(problem, plan)):
        release = np.array(problem.release)
        release[task] = plan.start[task] + spare + 1
        assert replay(problem.replace(release=release), plan).makespan == plan.makespan + 1


def test_replan_after_a_loss_passes_check_from_then_on(run):
    plan = pathlib.Path("plan.csv")
    plan.write_text(plan.read_text().replace("left,0.0,2.0", "left,0.0,1.5"))
    status, out, _ = run(*REPLAN, "--now", 4, "--lost", "right", "-o", "new.json")
    assert not status and "1 finished, 1 running, 2 planned" in out and "1 to run again, 1 " in out
    tasks = json.loads(pathlib.Path("new.json").read_text())["tasks"]
    assert [(task["machine"], task["finish"]) for task in tasks] == [("left", t) for t in (1.5, 5, 11, 12)]
    assert run("check", "run.json", "new.json", "--now", 4)[0] == 0
    assert run("check", "run.json", "new.json")[0] == 1


def test_replan_finds_tasks_by_name_wherever_new_ones_stand(run):
    edges = [(parent + 1, child + 1, data) for parent, child, data in EDGES]
    js.write(js.Problem.create([[1, 9], *TIMES], edges, task_names=["new", *NAMES], **MACHINES), "run.json")
    found = json.loads(run(*REPLAN, "--now", 4, "--json")[1])
    assert [(task["name"], task["start"]) for task in found["tasks"][:3]] == [
        ("new", 5),
        ("=fetch", 0),
        ("[b]", 2),
    ]


def test_replan_notices_renumbered_machines_and_unknown_tasks(run):
    js.write(js.Problem.create(TIMES, EDGES, task_names=NAMES, processor_names=["right", "left"]), "run.json")
    assert "add new ones last" in run(*REPLAN, "--now", 4)[2]
    js.write(js.Problem.create(TIMES[:3], task_names=NAMES[:3], **MACHINES), "run.json")
    status, _, error = run(*REPLAN, "--now", 4)
    assert status == 2 and "which the problem has not" in error


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*REPLAN, "--now", -1), "must not be negative"),
        ((*REPLAN, "--now", 4, "--lost", "middle"), "such as left, right"),
        ((*REPLAN, "--now", 4, "--lost", 0, "--lost", 1), "has lost every processor"),
        ((*REPLAN, "--now", 4, "-o", "plan.csv"), "also an input"),
        (("explain", "run.json", "plan.csv", "--vary", "nan"), "--vary"),
        (("explain", "run.json", "plan.csv", "--samples", 0), "--samples"),
        (("explain", "run.json", "plan.csv", "--seconds", 1), "no search"),
        (("explain", "run.json", "plan.csv", "--bandwidth", 0.5), "infeasible"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, words):
    status, out, error = run(*arguments)
    assert (status, out) == (2, "") and words in error
