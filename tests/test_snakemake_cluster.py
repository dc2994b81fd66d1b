"""Snakemake's real Slurm executor with our scheduler, on a real Slurm."""

import json

import pytest
from slurm_cluster import slurm  # noqa: F401
from snakemake_runs import peak, runner

pytestmark = pytest.mark.slow


def test_local_limits_hold_and_jobs_need_no_plugin_and_waiting_is_no_run_time(slurm, tmp_path, monkeypatch):  # noqa: F811
    """The job waits 10 s in the queue, and is polled only some seconds after its end."""
    text = """
        import sys
        # Without the plugin, a job's Snakemake would refuse `--scheduler jaxsched`.
        assert not workflow.remote_exec or "jaxsched" not in sys.argv, sys.argv
        localrules: local
        rule all:
            input: expand("l{n}", n=range(3)), "remote"
        rule remote:
            output: "remote"
            resources: mem_mb=500, slurm_partition="long", slurm_extra="--begin=now+10"
            shell: "sleep 2; touch {output}"
        rule local:
            output: "l{n}"
            resources: mem_mb=1000
            shell: work(0.3)
    """
    executor = "--executor", "slurm", "--slurm-no-account", "--slurm-status-command", "squeue"
    polling = "--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"
    limits = "--jobs", "8", "--local-cores", "4", "--resources", "mem_mb=1000"
    _, events = runner(tmp_path)(text, *executor, *polling, *limits, "--scheduler-jaxsched-plan", "plan.json")
    assert peak(events, {"l": 1}) == 1
    learnt = json.loads((tmp_path / ".snakemake/jaxsched/times-1.json").read_text())["remote"]["remote"]
    monkeypatch.setenv("SLURM_TIME_FORMAT", "%s")
    [(start, end)] = [map(int, line.split()) for line in slurm.queue("%S %e", "all")]
    # Slurm counts whole seconds.
    assert 1.5 <= learnt <= end - start + 1
    [shown] = [
        task for task in json.loads((tmp_path / "plan.json").read_text())["tasks"] if task["name"] == "remote"
    ]
    assert shown["finish"] - shown["start"] >= learnt + 9
