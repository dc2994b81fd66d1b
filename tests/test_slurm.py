"""`plan.sh` on a real Slurm. A job runs until its test lets it end, so no test depends on times."""

import datetime
import os
import pathlib
import shutil
import subprocess

import numpy as np
import pytest
import slurm_cluster
from slurm_cluster import slurm  # noqa: F401

import jaxsched as js
from jaxsched._io.schedules import slurm_dependencies

# Ruff takes each use of an imported fixture for a redefinition.
# ruff: noqa: F811
pytestmark = pytest.mark.slow

INPUTS = pathlib.Path(__file__).parent / "faults/engines"
JOB = """#!/bin/bash
{directives}
printf '%s\\0' "$1" >> started
while [[ -e $1.stay ]]; do sleep 0.1; done
[[ ! -e $1.fail ]]
"""
FORK = "job,duration (min),depends on\na,10,\nb,10,a\nc,10,b\nd,10,a\n"


@pytest.fixture(autouse=True)
def plan(run):
    """Writes `plan.sh` for a file, or for the text of one. `job.sh` is there already."""
    write_job()

    def solve(source, *options):
        if isinstance(source, str):
            pathlib.Path("tasks.csv").write_text(source)
            source = "tasks.csv"
        options = options or ("--platform", INPUTS / "cluster.toml")
        status, _, err = run("solve", source, *options, "--method", "heft", "-o", "plan.sh", "-o", "plan.csv")
        assert status == 0, err

    return solve


def write_job(directives=""):
    pathlib.Path("job.sh").write_text(JOB.format(directives=directives))


def submit(*arguments, script="plan.sh", status=0, **variables):
    ended = subprocess.run(
        ["bash", script, *arguments], capture_output=True, text=True, env=os.environ | variables
    )
    assert ended.returncode == status, ended.stderr
    return ended.stdout + ended.stderr


def touch(*names):
    for name in names:
        pathlib.Path(name).touch()


def started():
    path = pathlib.Path("started")
    return path.read_text().split("\0")[:-1] if path.exists() else []


def by_name(slurm, fields, states="all"):
    """Of several jobs of one name, the last counts."""
    rows = sorted(
        (line.split("|", 2) for line in slurm.queue(f"%A|%j|{fields}", states)), key=lambda r: int(r[0])
    )
    return {name: rest for _, name, rest in rows}


def recorded():
    return [line.split()[0] for line in pathlib.Path("job.sh.jobs").read_text().splitlines()[1:]]


def wrap_sbatch(lines):
    """A PATH on which `sbatch` runs these lines first. `$real` is Slurm's own."""
    path = pathlib.Path("bin/sbatch").resolve()
    path.parent.mkdir()
    path.write_text(f'#!/bin/bash\nreal={shutil.which("sbatch")}\n{lines}\nexec "$real" "$@"\n')
    path.chmod(0o755)
    return f"{path.parent}:{os.environ['PATH']}"


def test_a_plan_ends_beside_a_busy_and_a_drained_node_and_past_a_failure_and_an_overrun(plan, slurm):
    rule = '\n[[tasks]]\nname = "side 1"\nonly = ["node-1"]\n'
    pathlib.Path("cluster.toml").write_text((INPUTS / "cluster.toml").read_text() + rule)
    plan(INPUTS / "jobs.csv", "--platform", "cluster.toml")
    slurm.call("scontrol", "update", "NodeName=node-0", "State=DRAIN", "Reason=test")
    slurm.call("sbatch", "--job-name=other", "--nodelist=node-1", "-c4", "--wrap=sleep 600")
    slurm.wait_until(lambda: slurm.queue(states="RUNNING"))
    touch("solve b.fail", "side 1.stay")
    submit()
    # The task that overruns gets the rest of the busy node, and nothing waits for it.
    slurm.wait_until(lambda: sorted(slurm.queue()) == ["other", "side 1"])
    os.remove("side 1.stay")
    slurm.wait_until(lambda: slurm.queue() == ["other"])
    states = {name: state for name, state in by_name(slurm, "%T").items() if state != "COMPLETED"}
    assert states == {"other": "RUNNING", "solve b": "FAILED", "post b": "CANCELLED", "report": "CANCELLED"}
    assert len(started()) == 14


def test_the_order_becomes_priorities_and_pinning_keeps_the_planned_nodes(plan, slurm):
    plan(INPUTS / "jobs.csv")
    submit("--begin=now+1hour")
    nice, priority = ({k: int(v) for k, v in by_name(slurm, field).items()} for field in ("%y", "%Q"))
    assert sorted(nice.values()) == list(range(16))
    assert priority["solve a"] > priority["solve d"] > priority["report"]
    assert set(by_name(slurm, "%n").values()) == {""}
    slurm.clear()
    os.remove("job.sh.jobs")
    plan(INPUTS / "jobs.csv", "--platform", INPUTS / "cluster.toml", "--pin")
    submit("--hold")
    rows = (line.split(",") for line in pathlib.Path("plan.csv").read_text().splitlines()[1:])
    assert by_name(slurm, "%n") == {row[0]: row[2] for row in rows}


def test_the_files_requests_reach_slurm_though_no_machine_counts_them(plan, slurm):
    plan(INPUTS / "need.csv", "--processors", 8)
    submit("--hold")
    assert by_name(slurm, "%l %m %b %c") == {
        "mesh": "20:00:00 40G gres:gpu:1 4",
        "solve": "2:00:00 40G gres:gpu:1 8",
    }
    plan(INPUTS / "late_start.csv", "--processors", 1)
    submit()
    begin = datetime.datetime.fromisoformat(by_name(slurm, "%S")["a"])
    assert 595 < (begin - datetime.datetime.now()).total_seconds() / 60 <= 600


@pytest.mark.parametrize(
    ("arguments", "directives", "variables"),
    [
        (["job.sh", "-t", "7", "--mem-per-cpu=1G", "-c2"], "", {}),
        ([], "#SBATCH --time 7 # minutes\n\n#SBATCH --mem-per-cpu=1G -c 2", {}),
        (["-c", "2"], "", {"SBATCH_TIMELIMIT": "7", "SBATCH_MEM_PER_CPU": "1G"}),
    ],
)
def test_the_users_options_win_wherever_they_are_given(plan, slurm, arguments, directives, variables):
    plan(INPUTS / "need.csv", "--processors", 8)
    write_job(directives)
    first = slurm.call("sbatch", "--parsable", "--hold", "--wrap=true").strip()
    submit(*arguments, f"--dependency=afterok:{first}", **variables)
    jobs = by_name(slurm, "%l %m %c %b %E")
    assert jobs["mesh"] == f"7:00 1G 2 gres:gpu:1 afterok:{first}(unfulfilled)"
    assert jobs["solve"] == f"7:00 1G 2 gres:gpu:1 afterok:{recorded()[0]}(unfulfilled)"


def test_the_margin_stays_within_the_partition_and_a_task_that_cannot_is_refused(plan, slurm):
    plan(INPUTS / "need.csv", "--processors", 8)
    assert "mesh takes 600 min, but partition short allows 1" in submit("-p", "short", status=1)
    assert not slurm.queue()
    plan("job,duration (s)\na,20\n")
    submit("--partition=short", "--hold")
    assert by_name(slurm, "%l") == {"a": "1:00"}


def test_names_stay_text_and_a_job_keeps_to_the_nodes_that_it_may_use(slurm):
    names = ["a b", "$(touch x); `y`", "it's\n-é", "@", "a[$(touch x)]", ""]
    times = np.ones((len(names), 3))
    times[:, 0] = np.inf
    problem = js.Problem.create(
        times, [(0, 1)], task_names=names, machine_names=slurm_cluster.NODES,
        needs={"license/matlab": [1, 0, 0, 0, 0, 0]}, pools={"license/matlab": 1},
    )  # fmt: skip
    js.write(problem, "plan.sh", js.heft(problem), seconds_per_unit=1)
    os.rename("job.sh", "my job.sh")
    submit("my job.sh")
    assert "submitted 0 jobs" in submit("my job.sh")
    slurm.wait_until(lambda: not slurm.queue())
    assert sorted(started()) == sorted(names)
    assert set(slurm.queue("%x", "all")) == {"node-0"}
    assert slurm.queue("%W", "all").count("matlab:1") == 1
    assert not os.path.exists("x")


@pytest.mark.parametrize("mishap", ["failure", "cancellation"])
def test_a_pool_holds_when_the_job_between_two_holders_never_runs(slurm, mishap):
    problem = js.read(INPUTS / "pool.csv", platform=INPUTS / "pool.toml")
    assert problem.task_names == ("A", "X", "B", "B2", "A2", "C")
    start = np.array([0.0, 0, 20, 30, 20, 30])
    schedule = js.Schedule(np.arange(6), start, start + problem.times[:, 0], np.arange(6), 45.0)
    js.write(problem, "plan.sh", schedule, seconds_per_unit=1)
    touch("A.stay", *["X.fail"] * (mishap == "failure"))
    submit()
    if mishap == "cancellation":
        slurm.call("scancel", "--name=B")
    slurm.wait_until(lambda: by_name(slurm, "%T")["B2"] == "CANCELLED")
    # Slurm has had the chance to start C once a later job has run.
    slurm.call("sbatch", "--job-name=later", "--wrap=true")
    slurm.wait_until(lambda: "later" not in slurm.queue())
    assert by_name(slurm, "%T")["C"] == "PENDING"
    os.remove("A.stay")
    slurm.wait_until(lambda: "C" in started())


def test_a_gather_through_gates_waits_for_every_parent(plan, slurm, monkeypatch):
    monkeypatch.setattr(slurm_dependencies, "MOST_WAITS", 3)
    parents = [f"p{at}" for at in range(7)]
    plan(
        "job,duration (s),depends on\n" + "".join(f"{p},1,\n" for p in parents) + f"all,1,{';'.join(parents)}"
    )
    write_job("#SBATCH --partition=short")
    touch("p3.stay")
    submit()
    assert slurm.queue("%P", "all") == ["short"] * 11
    slurm.wait_until(lambda: sorted(slurm.queue()) == ["all", "jaxsched-gate", "p3"])
    os.remove("p3.stay")
    slurm.wait_until(lambda: "all" in started())
    assert sorted(started()[:-1]) == parents


def test_after_a_rejection_all_is_on_record_and_a_second_run_submits_the_rest(plan, slurm):
    plan(FORK)
    touch("a.stay")
    path = wrap_sbatch("[[ ${*: -1} != b ]] || set -- --mem=9T --wrap=true")
    said = submit(status=1, PATH=path)
    assert ("sbatch rejected b" in said, "scancel" in said) == (True, True)
    assert recorded() == slurm.queue("%A") != []
    submit()
    assert "submitted 0 jobs" in submit()
    assert sorted(recorded()) == sorted(slurm.queue("%A"))
    assert sorted(slurm.queue()) == ["a", "b", "c", "d"]
    assert by_name(slurm, "%E")["b"] == f"afterok:{recorded()[0]}(unfulfilled)"


def test_a_job_whose_id_was_lost_is_found_and_not_submitted_twice(plan, slurm):
    """The answer for one job is lost, and the script is killed as it submits another."""
    plan(FORK)
    lose = '[[ ${*: -1} != a ]] || { "$real" "$@" > /dev/null; exit 1; }'
    kill = '[[ ${*: -1} != b ]] || { "$real" "$@" > /dev/null; kill "$(cat pid)"; exit 1; }'
    pathlib.Path("outer.sh").write_text("echo $$ > pid; exec bash plan.sh --hold")
    submit(script="outer.sh", status=130, PATH=wrap_sbatch(f"{lose}\n{kill}"))
    assert sorted(recorded()) == sorted(slurm.queue("%A"))
    submit("--hold")
    assert sorted(slurm.queue()) == ["a", "b", "c", "d"]


def test_a_second_run_leaves_out_the_children_of_a_failure_and_does_not_guess(plan, slurm):
    plan(FORK)
    touch("a.fail")
    submit(status=1, PATH=wrap_sbatch("[[ ${*: -1} == a ]] || exit 1"))
    slurm.wait_until(lambda: not slurm.queue())
    said = submit(status=1)
    assert ("1 of those failed" in said, "3 were left out" in said) == (True, True)
    record = pathlib.Path("job.sh.jobs")
    record.write_text(record.read_text().replace(f"\n{recorded()[0]}\t", "\n9999\t"))
    assert "no longer knows how job 9999 (a) ended" in submit(status=1)
    assert slurm.queue(states="all") == ["a"]
    record.write_text(record.read_text().replace("\n9999\t", "\ndone\t"))
    assert "submitted 3 jobs" in submit("--hold")


def test_a_new_plan_submits_only_what_has_not_started_in_place_of_the_old_jobs(plan, run, slurm):
    plan(FORK)
    touch("b.stay")
    submit()
    slurm.wait_until(lambda: sorted(slurm.queue()) == ["b", "c"])
    old = by_name(slurm, "%A")
    with open("tasks.csv", "a") as tasks:
        tasks.write("e,10,b\n")
    options = "--platform", INPUTS / "cluster.toml", "--method", "heft", "--lost", "node-2", "-o", "new.sh"
    assert run("replan", "tasks.csv", "plan.csv", "--now", 700.1, *options)[0] == 0
    assert "submitted 2 jobs" in submit(script="new.sh")
    assert "submitted 0 jobs" in submit(script="new.sh")
    assert "submitted 0 jobs" in submit()
    waits = f"afterok:{old['b']}(unfulfilled) node-2"
    assert by_name(slurm, "%E %x", "PENDING") == {"c": waits, "e": waits}
    assert slurm.queue("%A", "CANCELLED") == [old["c"]]
    os.remove("b.stay")
    slurm.wait_until(lambda: not slurm.queue())
    assert sorted(started()) == ["a", "b", "c", "d", "e"]


def test_slurm_is_believed_where_the_schedule_is_wrong_and_a_failed_task_can_run_again(plan, run, slurm):
    def replan(now):
        options = "--platform", INPUTS / "cluster.toml", "--method", "heft", "-o", "new.sh"
        assert run("replan", "tasks.csv", "plan.csv", "--now", now, *options)[0] == 0

    plan(FORK)
    submit("--hold")
    replan(700)
    touch("a.fail", "a.stay")
    submit(script="new.sh", status=1, PATH=wrap_sbatch("exit 1"))
    assert "submitted 4 jobs" in submit(script="new.sh")
    os.remove("a.stay")
    slurm.wait_until(lambda: not slurm.queue())
    replan(1100)
    assert "1 were left out" in submit(script="new.sh", status=1)
    replan(0)
    assert "submitted 4 jobs" in submit("--hold", script="new.sh")


def test_without_a_record_a_new_plan_finds_the_running_tasks_by_name(plan, run, slurm):
    plan(FORK)
    touch("b.stay")
    running = slurm.call("sbatch", "--parsable", "--job-name=b", "job.sh", "b").strip()
    options = "--platform", INPUTS / "cluster.toml", "--method", "heft", "-o", "new.sh"
    run("replan", "tasks.csv", "plan.csv", "--now", 700, *options)
    assert "submitted 1 jobs" in submit(script="new.sh")
    assert by_name(slurm, "%E")["c"] == f"afterok:{running}(unfulfilled)"


def test_the_fixture_leaves_a_machines_own_slurm_alone(monkeypatch, tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=mine\n")
    monkeypatch.setattr(slurm_cluster, "_SETTINGS", tmp_path)
    with pytest.raises(slurm_cluster.UnavailableError), slurm_cluster.cluster():
        pass
    assert (tmp_path / "slurm.conf").read_text() == "ClusterName=mine\n"
