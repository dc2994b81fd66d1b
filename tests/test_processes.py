"""Two real processes on loopback, through the command line."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import jax
import pytest

import jaxsched as js

pytestmark = pytest.mark.slow
PROBLEM = js.generators.layered(30, 4, ccr=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    js.write(PROBLEM, folder / "problem.json")
    return folder


@contextlib.contextmanager
def pair(folder, *options, second=()):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "JAX_COMPILATION_CACHE_DIR": str(folder / "cache"),
    }
    # The paper's algorithm compiles soonest.
    command = [sys.executable, "-c", "from jaxsched._cli.app import main; main()", "solve", "problem.json"]
    command += ["--method", "paper", "--coordinator", address, "--processes", "2", *options, "--process-id"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [
        subprocess.Popen([*command, *own], cwd=folder, env=environment, **pipes)
        for own in (["0"], ["1", *second])
    ]
    try:
        yield both
    finally:
        for process in both:
            process.kill()
            process.communicate()


def test_only_the_first_process_prints_and_writes(folder):
    with pair(folder, "--seconds", "1", "--json", second=["--output", "unwanted.json"]) as (first, second):
        (printed, errors), (silence, _) = first.communicate(timeout=240), second.communicate(timeout=60)
        assert (first.returncode, second.returncode) == (0, 0), errors
    assert silence == "" and not (folder / "unwanted.json").exists()
    (folder / "plan.json").write_text(printed)
    js.check(PROBLEM, js.read_schedule(folder / "plan.json", PROBLEM))
    assert json.loads(printed)["makespan"] < 1.2 * js.heft(PROBLEM).makespan


def test_if_one_dies_the_other_says_so_and_the_run_resumes_on_other_devices(folder):
    checkpoint = folder / "run.npz"
    with pair(folder, "--seconds", "1000", "--checkpoint", checkpoint.name) as (first, second):
        while not checkpoint.exists():
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.1)
        second.kill()
        errors = first.communicate(timeout=120)[1]
    # A device that waits on a connection that is not yet open hears of it only through JAX's heartbeat.
    words = "lost one of its processes" if first.returncode == 3 else "stopped sending heartbeats"
    assert first.returncode and words in errors and "Traceback" not in errors, errors
    resumed = js.solve(
        PROBLEM, generations=0, method="paper", checkpoint=checkpoint, devices=jax.devices()[:3]
    )
    assert len(resumed.history) > 0 and resumed.makespan == pytest.approx(resumed.history.min())


def test_sigterm_to_one_ends_both_with_the_best_so_far(folder):
    with pair(folder, "--seconds", "1000", "--checkpoint", "term.npz", "-o", "term.csv") as (first, second):
        while not (folder / "term.npz").exists():
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.1)
        second.terminate()
        printed, errors = first.communicate(timeout=120)
        assert (first.returncode, second.wait(60), "stopped by" in printed) == (0, 0, True), errors
    js.check(PROBLEM, js.read_schedule(folder / "term.csv", PROBLEM))


def test_processes_with_different_options_refuse_to_search(folder):
    with pair(folder, second=["--seed", "1"]) as both:
        errors = [process.communicate(timeout=120)[1] for process in both]
        assert all(process.returncode for process in both)
    assert "different problems, options or checkpoints" in "".join(errors)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--processes 2", "go together"),
        ("--coordinator here --processes 2 --process-id 0", "HOST:PORT"),
        ("--coordinator 127.0.0.1:1 --processes 2 --process-id 2", "under --processes"),
        ("--slurm", "srun did not start"),
    ],
)
def test_bad_options_are_named_before_anything_connects(folder, options, cause, run, monkeypatch):
    monkeypatch.delenv("SLURM_STEP_NODELIST", raising=False)
    status, _, errors = run("solve", folder / "problem.json", *options.split())
    assert status == 2 and cause in errors
