"""`jaxsched run`, with the real Snakemake and the real shell."""

import csv
import os
import re
import signal
import subprocess
import sys
import time

import pytest
from slurm_cluster import slurm  # noqa: F401
from snakemake_runs import peak

PROGRAM = [sys.executable, "-c", "from jaxsched._cli.app import main; main()", "run", "tasks.csv"]


def work(name, seconds=0.1):
    return f"echo +{name} >> events; sleep {seconds}; echo -{name} >> events"


def write(folder, header, rows):
    with (folder / "tasks.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


@pytest.fixture
def tmp_path(tmp_path, request):
    """The folder's name reaches the shell too. Snakemake's executor for Slurm takes only plain ones."""
    (folder := tmp_path / ("work" if "slurm" in request.fixturenames else "my {work} $HOME")).mkdir()
    return folder


@pytest.fixture
def start(tmp_path):
    def started(*arguments):
        (tmp_path / "events").touch()
        return subprocess.Popen(
            [*PROGRAM, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    return started


@pytest.fixture
def ran(start, tmp_path):
    """Runs to the end. Gives what was printed, and the events of this run."""

    def run(*arguments, status=0):
        (tmp_path / "events").write_text("")
        process = start(*arguments)
        said = process.communicate(timeout=240)[0]
        assert process.returncode == status, said
        return said, (tmp_path / "events").read_text().split()

    return run


def test_commands_reach_the_shell_as_typed_and_names_never_do(ran, tmp_path):
    typed = "printf '%s|' \"a  b\" {x,y} '{input}' $unset_one `echo c` > out; false | true\necho é {} >> out"
    name = "$(touch stolen); ../`touch stolen` {id}"
    write(tmp_path, "name,command,after", [(name, typed, ""), ("next", "cat; cat out >&2", name)])
    ran("--cores", 2)
    expected = subprocess.run(["bash", "-c", typed.replace("out", "own")], cwd=tmp_path, check=True)
    assert not expected.returncode and (tmp_path / "out").read_text() == (tmp_path / "own").read_text()
    assert not [*tmp_path.rglob("stolen")]
    [log] = tmp_path.glob(".jaxsched/tasks.csv/logs/next-*.log")
    assert log.read_text() == (tmp_path / "out").read_text()


@pytest.mark.slow
def test_a_failure_is_named_and_only_what_is_unfinished_or_changed_runs_again(ran, tmp_path):
    rows = [
        ["a", work("a"), 1, ""],
        ["b", work("b") + "; echo broken; exit 3", 1, "a"],
        ["c", work("c"), 1, "b"],
        ["d", work("d"), 1, ""],
        ["e", work("e") + "; test -e tried || { touch tried; false; }", 1, "d"],
    ]
    write(tmp_path, "name,command,seconds,after", rows)
    said, events = ran("--cores", 1, "--retries", 1, status=1)
    assert sorted(event for event in events if event[0] == "+") == ["+a", "+b", "+b", "+d", "+e", "+e"]
    [log] = re.findall(r"task 'b' failed: see (\S+)", said)
    assert (tmp_path / log).read_text() == "broken\nexit status 3\n" and "'c' failed" not in said

    rows[1][1], rows[3][1] = work("b"), work("d", 0)
    write(tmp_path, "name,command,seconds,after", rows)
    said, events = ran("--cores", 1, "--dry-run")
    assert not events and "4 of 5 tasks" in said and "2 times as measured" in said
    assert {event[1] for event in ran("--cores", 1)[1]} == {*"bcde"}
    assert not ran("--cores", 1)[1]


@pytest.mark.slow
def test_cores_memory_pools_and_storage_hold(ran, tmp_path):
    rows = [(f"w{at}", work(f"w{at}"), 0.1, 3, "1 GB", 0, "", "") for at in range(3)]
    rows += [(f"m{at}", work(f"m{at}"), 0.1, 1, "5 GB", 0, "", "") for at in range(3)]
    rows += [(f"d{at}", work(f"d{at}"), 0.1, 1, "", 1, "", "") for at in range(3)]
    for at in range(6):
        rows += [(f"get{at}", f"echo +s{at} >> events", 0.3, 1, "", 0, "40 GB", "")]
        rows += [(f"use{at}", f"sleep 0.2; echo -s{at} >> events", 0.01, 1, "", 0, "", f"get{at}")]
    write(tmp_path, "name,command,seconds,cores,memory,db,keeps,after", rows)
    limits = "--cores", 5, "--memory", "8GB", "--pool", "db=1", "--storage"
    said, events = ran(*limits, "30GB", status=2)
    assert not events and "storage" in said
    _, events = ran(*limits, "100GB")
    assert [peak(events, {kind: 1}) for kind in "wmds"] == [1, 1, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9 of all", "kill -9 of the command alone"])
def test_it_goes_on_after_an_interruption(start, ran, tmp_path, how):
    waiting = "echo +b >> events; until test -e go; do sleep 0.05; done; echo -b >> events"
    write(tmp_path, "name,command,after", [("a", work("a"), ""), ("b", waiting, "a"), ("c", work("c"), "b")])
    first = start("--cores", 2)
    while "+b" not in (tmp_path / "events").read_text():
        assert first.poll() is None
        time.sleep(0.05)
    kill = os.kill if how.endswith("alone") else os.killpg
    kill(first.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    assert first.wait(60) == (130 if how == "Ctrl-C" else -9)
    first.stdout.close()
    second = start("--cores", 2)
    if how.endswith("alone"):
        assert "still at work" in second.stdout.readline()
    (tmp_path / "go").touch()
    assert "all 3 tasks are finished" in second.communicate(timeout=120)[0]
    again = [] if how.endswith("alone") else ["+b"]
    assert (tmp_path / "events").read_text().split() == ["+a", "-a", "+b", *again, "-b", "+c", "-c"]


@pytest.mark.slow
def test_snakemakes_executor_takes_it_to_slurm(slurm, ran, tmp_path):  # noqa: F811
    rows = [("a", "echo +a$SLURM_CPUS_PER_TASK >> events", 3, "700 MB", "")]
    write(tmp_path, "name,command,cores,memory,after", [*rows, ("b", "echo +b >> events", 1, "", "a")])
    executor = "--executor", "slurm", "--jobs", 4, "--slurm-no-account", "--slurm-status-command", "squeue"
    polling = "--slurm-init-seconds-before-status-checks", 2, "--seconds-between-status-checks", 2
    assert ran("--cores", 8, "--", *executor, *polling)[1] == ["+a3", "+b"]
    assert slurm.queue("%T", "all") == ["COMPLETED"] * 2 and "700M" in slurm.queue("%m", "all")


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("name,seconds", ("a", 1), "--column command=NAME"),
        ("name,command,seconds", ("b", "", 1), "'b' has no command"),
        ("name,command,seconds,release time", ("a", "true", 1, 5), "would not keep to them"),
        ("name,command,seconds,cores", ("a", "true", 1, 5), "5 cores"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_does(run, tmp_path, header, row, words):
    write(tmp_path, header, [row, ("z", "true", 1, 1)[: len(row)] if "command" in header else ("z", 1)])
    status, _, error = run("run", "tasks.csv", "--cores", 2, "--dry-run")
    assert status == 2 and words in error and not (tmp_path / ".jaxsched").exists()
