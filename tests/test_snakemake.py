"""The real `snakemake` command with our scheduler, in a temporary folder."""

import csv
import json
import subprocess
import sys

import pytest
from snakemake_runs import peak, runner, starts

from jaxsched._apps.engines.snakemake import dispatch
from jaxsched._apps.engines.snakemake.jobs import Job


@pytest.fixture
def snakemake(tmp_path):
    return runner(tmp_path)


def test_times_come_from_the_snakefile_then_the_record_then_benchmarks(snakemake, tmp_path):
    text = """
        rule all:
            input: "a", "b", "c"
        rule a:
            output: "a"
            resources: runtime=1
            benchmark: "a.tsv"
            shell: work(0.5)
        rule b:
            output: "b"
            resources: runtime=3
            shell: work(0)
        rule c:
            output: "c"
            resources: runtime=2
            shell: work(1.5)
    """
    assert starts(snakemake(text, "-c1")[1]) == ["b", "c", "a"]
    record = tmp_path / ".snakemake/jaxsched/times-1.json"
    assert json.loads(record.read_text())["c"]["c"] >= 1.5
    record.write_text('{"a": {"a": 1}, "b": {"b": 2}, "c": {"c": 3}}')
    (tmp_path / "a.tsv").write_text("s\th:m:s\n1.5\t0:00:01\n1\t0:00:01\n")
    assert starts(snakemake(text, "-c1", "-F")[1]) == ["c", "a", "b"]


@pytest.mark.slow
def test_threads_memory_own_resources_and_priorities_are_kept(snakemake, tmp_path):
    text = """
        rule all:
            input: expand("{kind}{n}", kind=list("tmlg"), n=range(3)), "urgent"
        rule t:
            output: "t{n}"
            threads: 3
            resources: runtime=9
            shell: work(2)
        rule m:
            output: "m{n}"
            resources: mem_mb=600
            shell: work()
        rule l:
            output: "l{n}"
            resources: licence=1
            shell: work()
        rule g:
            input: "t0"
            output: "g{n}"
            resources: mem_mb=lambda wildcards, input: 600 + input.size
            shell: work(0.4)
        rule urgent:
            output: "urgent"
            threads: 4
            priority: 5
            resources: runtime=0
            shell: work(0)
    """
    files = "--scheduler-jaxsched-plan", "plan.csv"
    _, events = snakemake(text, "-c4", "--resources", "mem_mb=1000", "licence=1", *files)
    assert events[:2] == ["+urgent", "-urgent"]
    assert peak(events, {"t": 3, "m": 1, "l": 1, "g": 1}) == 4
    assert peak(events, {"m": 1, "g": 1}) == peak(events, {"l": 1}) == 1
    with (tmp_path / "plan.csv").open() as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert len(rows) == 14
    assert float(rows["g (n=1)"]["start"]) >= float(rows["t (n=0)"]["finish"])


@pytest.mark.slow
def test_checkpoints_pipes_retries_and_failures(snakemake):
    text = """
        def parts(wildcards):
            return expand("part{n}", n=open(checkpoints.split.get().output[0]).read().split())
        rule all:
            input: "joined", "drained", "flaky", "orphan"
        checkpoint split:
            output: "list"
            shell: "echo 1 2 3 > {output}"
        rule part:
            output: "part{n}"
            resources: runtime=lambda wildcards: int(wildcards.n)
            threads: 2
            shell: work()
        rule join:
            input: parts
            output: "joined"
            shell: work()
        rule fill:
            output: pipe("pipe")
            shell: "echo 1 > {output}"
        rule drain:
            input: "pipe"
            output: "drained"
            shell: "cat {input} > /dev/null; " + work()
        rule flaky:
            output: "flaky"
            retries: 1
            shell: "[ -e tried ] || {{ touch tried; exit 1; }}; " + work()
        rule doomed:
            output: "doomed"
            shell: "exit 1"
        rule orphan:
            input: "doomed"
            output: "orphan"
            shell: work()
    """
    log, events = snakemake(text, "-c2", "--keep-going", "--scheduler-jaxsched-plan", "plan.json", status=1)
    assert sorted(starts(events)) == ["drained", "flaky", "joined", "part1", "part2", "part3"]
    assert [name for name in starts(events) if "part" in name] == ["part3", "part2", "part1"]
    assert "jaxsched:" not in log


@pytest.mark.slow
def test_after_a_failure_of_ours_snakemake_chooses(snakemake):
    text = """
        from jaxsched._apps.engines.snakemake import dispatch
        dispatch.to_start = "BROKEN"
        rule a:
            output: "a"
            shell: work()
    """
    log, events = snakemake(text, "-c1")
    assert ("own scheduler takes over" in log, events) == (True, ["+a", "-a"])


@pytest.mark.slow
def test_the_searched_plan_keeps_cores_free_for_a_job_that_is_not_ready(snakemake):
    """A list rule would start `long` beside `short`, and so hold up `wide` and its tail."""
    text = """
        rule all:
            input: "tail", "long"
        rule gate:
            output: "gate"
            threads: 2
            resources: runtime=1000
            shell: "until grep -qs 'follows a plan' .snakemake/log/*; do sleep 0.1; done; touch gate"
        rule short:
            input: "gate"
            output: "short"
            resources: runtime=100
            shell: work(0)
        rule long:
            input: "gate"
            output: "long"
            resources: runtime=5000
            shell: work()
        rule wide:
            input: "short"
            output: "wide"
            threads: 2
            resources: runtime=100
            shell: work(0)
        rule tail:
            input: "wide"
            output: "tail"
            resources: runtime=5000
            shell: work()
    """
    assert starts(snakemake(text, "-c2")[1])[:2] == ["short", "wide"]


def jobs(**specified):
    """Each is its cores, its parents' names and its priority."""
    made = {
        name: Job(name, name, [], priority, {"cores": cores})
        for name, (cores, _, priority) in specified.items()
    }
    for name, (_, parents, _) in specified.items():
        made[name].parents = [made[parent] for parent in parents]
    return made.values()


@pytest.mark.parametrize(("seconds", "expected"), [(4, ["c"]), (6, [])])
def test_a_job_overtakes_only_if_it_delays_nobody(seconds, expected):
    a, b, c = jobs(a=(1, "", 0), b=(2, "a", 0), c=(1, "", 0))
    chosen = dispatch.to_start([b, c], [], [c], {"cores": 1}, {a: 5}, lambda job: seconds)
    assert [job.name for job in chosen] == expected


def test_a_priority_does_not_put_a_job_before_its_parent():
    order = dispatch.by_priority(jobs(a=(1, "", 0), b=(1, "a", 9), c=(1, "", 1)))
    assert [job.name for job in order] == ["c", "a", "b"]


def test_the_plugin_does_not_import_jax():
    code = "import sys, jaxsched._apps.engines.snakemake.selector; sys.exit('jax' in sys.modules)"
    assert not subprocess.run([sys.executable, "-c", code]).returncode
