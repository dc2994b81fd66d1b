"""A result survives signals, full disks and closed streams."""

import concurrent.futures
import os
import shutil
import signal
import subprocess
import sys

import pytest
from released import BAG
from samples import TASK_LIST, saved

import jaxsched as js
from jaxsched._cli import searching
from jaxsched._solve.loop import store

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices")
both_signals = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
HEFT = "--processors", "2", "--method", "heft"
PROGRAM = sys.executable, "-c", "from jaxsched._cli.app import main; main()"


@pytest.fixture(autouse=True)
def usual_handlers():
    """A shell starts a background job with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def search(halfway, **options):
    def progress(done, best):
        if done >= 0.5:
            halfway()

    return js.solve(BAG, generations=32, method="gpals", _progress=progress, **options)


def test_a_failed_checkpoint_warns_once_and_the_search_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.warns(UserWarning, match="there is no folder") as warned:
        solution = search(lambda: shutil.rmtree(tmp_path, ignore_errors=True), checkpoint=tmp_path / "c.npz")
    assert (len(warned), len(solution.history), solution.interrupted) == (1, 32, False)


@both_signals
def test_a_signal_gives_the_best_so_far_and_a_checkpoint(number, tmp_path):
    solution = search(lambda: signal.raise_signal(number), checkpoint=tmp_path / "c.npz")
    assert (solution.interrupted, len(solution.history)) == (True, 16)
    assert (tmp_path / "c.npz").exists()


def test_a_users_own_handler_of_sigterm_stays():
    heard = []
    signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        assert not search(lambda: signal.raise_signal(signal.SIGTERM)).interrupted and heard
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def test_solve_runs_outside_the_main_thread():
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        js.check(BAG, thread.submit(js.solve, BAG, method="heft").result())


@both_signals
def test_a_signal_before_a_later_problem_has_a_plan_keeps_the_earlier_results(number):
    problems = [BAG.replace(times=BAG.times * factor) for factor in (1, 2, 4)]
    signals = [number]

    def objective(problem, schedule):
        if signals and problem.times[0, 0] == problems[1].times[0, 0]:
            signal.raise_signal(signals.pop())
        return schedule.makespan

    solutions = js.solve(problems, method="heft", objective=objective)
    assert [solution.interrupted for solution in solutions] == [False, True, True]
    for problem, solution in zip(problems, solutions, strict=True):
        js.check(problem, solution)


@pytest.mark.parametrize("inside_solve", [False, True])
def test_sigterm_ends_invest_with_its_best_round(inside_solve):
    calls = []

    def scheduler(problem):
        calls.append(problem)
        if len(calls) == 2 and inside_solve:
            return search(lambda: signal.raise_signal(signal.SIGTERM))
        if len(calls) == 3:
            signal.raise_signal(signal.SIGTERM)
        return js.solve(problem, method="heft")

    assert len(js.invest(BAG, 1, scheduler=scheduler).history) == 2
    assert len(calls) == 3 - inside_solve


def test_each_output_is_tried_whatever_becomes_of_the_others(run, tmp_path, monkeypatch):
    def search_and_lose_a_folder(problem, title, **settings):
        (tmp_path / "gone").rmdir()
        return js.solve(problem, **settings)

    (tmp_path / "gone").mkdir()
    monkeypatch.setattr(searching, "search", search_and_lose_a_folder)
    files = "-o", "gone/a.json", "-o", "b.csv", "--gantt", "gone/c.svg", "--convergence", "d.svg"
    status, out, err = run("solve", saved(tmp_path, "t.csv", TASK_LIST), *HEFT, *files)
    assert (status, "(checked" in out) == (2, True)
    assert [line.split()[3] for line in err.splitlines()] == ["gone/a.json:", "gone/c.svg:"]
    assert sorted(os.listdir()) == ["b.csv", "d.svg", "t.csv"]


def in_a_shell(folder, redirection, *arguments, **streams):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = "sh", "-c", f'exec "$@" {redirection}', "sh", *PROGRAM, *arguments
    return subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize(
    ("redirection", "arguments", "reason"),
    [
        (">/dev/full", ["solve", "t.csv", *HEFT, "--json", "-o", "plan.csv"], "No space left on device"),
        (">&-", ["info", "t.csv", "--graph", "graph.svg"], "Bad file descriptor"),
        ("", ["convert", "t.csv", "--processors", "2", "problem.json"], "Broken pipe"),
    ],
)
def test_a_full_or_closed_standard_output_gets_one_line(tmp_path, redirection, arguments, reason):
    saved(tmp_path, "t.csv", TASK_LIST)
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_shell(tmp_path, redirection, *arguments, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, f"error: cannot write to standard output: {reason}\n")
    assert (tmp_path / arguments[-1]).stat().st_size


def test_help_to_a_full_device_gets_one_line(tmp_path):
    done = in_a_shell(tmp_path, ">/dev/full", "--help")
    assert (done.returncode, done.stderr.count("\n"), "No space left" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_an_error_that_cannot_be_shown_keeps_its_status(tmp_path, redirection):
    done = in_a_shell(tmp_path, redirection, "info", "absent.json", stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (2, "")
