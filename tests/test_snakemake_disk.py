"""The plugin's limit on storage, what it learns of sizes, and its forecast, in real runs of Snakemake."""

import json
import math
import re

import pytest
from snakemake_runs import runner, starts

from jaxsched._apps.engines.snakemake.banker import File
from jaxsched._apps.engines.snakemake.forecast import rest_of
from jaxsched._apps.engines.snakemake.inputs import Growth
from jaxsched._apps.engines.snakemake.jobs import Job
from jaxsched._cli.planner import answer

LIMIT = "--scheduler-jaxsched-storage"
# Each job notes the bytes on disk. The second step writes three times what the first does.
CHAINS = """
    NOTE = "; sleep 0.1; cat tmp/* 2> /dev/null | wc -c >> events || true"
    rule all:
        input: expand("out/{s}", s=range(12)), expand("stats/{s}", s=range(12))
    rule fetch:
        output: temp("tmp/{s}.raw"), "stats/{s}"
        shell: "touch {output}; head -c 1000 /dev/zero > {output[0]}" + NOTE
    rule unpack:
        input: "tmp/{s}.raw"
        output: temp("tmp/{s}.full")
        shell: "head -c 3000 /dev/zero > {output}" + NOTE
    rule use:
        input: "tmp/{s}.full"
        output: "out/{s}"
        shell: "test {wildcards.s} != ${{BAD:-none}}; touch {output}" + NOTE
"""


@pytest.mark.slow
def test_the_bytes_stay_within_the_limit_from_the_first_run_on(tmp_path, monkeypatch):
    snakemake = runner(tmp_path)
    assert max(map(int, snakemake(CHAINS, "-c8", "--scheduler", "greedy")[1])) > 13_000
    for _ in range(2):
        assert 6000 < max(map(int, snakemake(CHAINS, "-Fc8", LIMIT, "13kB")[1])) <= 13_000
    log, events = snakemake(CHAINS, "-Fc8", LIMIT, "3.5kB", status=1)
    assert "the best needs 4 kB" in log and not events

    # A failed job's input stays on disk, in this run and at the start of the next.
    monkeypatch.setenv("BAD", "3")
    assert max(map(int, snakemake(CHAINS, "-Fkc8", LIMIT, "8kB", status=1)[1])) <= 8000
    assert (tmp_path / "tmp/3.full").exists()
    monkeypatch.delenv("BAD")
    assert max(map(int, snakemake(CHAINS, "-c8", LIMIT, "8kB")[1])) <= 8000


@pytest.mark.slow
def test_an_unseen_samples_time_follows_the_size_of_its_input(tmp_path):
    text = """
        rule all:
            input: expand("{s}.out", s=glob_wildcards("{s}.in").s)
        rule first:
            input: "{s}.in", "reference"
            output: "{s}.mid"
            shell: work(0.5)
        rule second:
            input: "{s}.mid"
            output: "{s}.out"
            shell: work(0)
    """
    (tmp_path / "reference").write_bytes(bytes(10**6))
    (tmp_path / "old.in").write_bytes(bytes(100))
    runner(tmp_path)(text, "-c1")
    times = {"first": {"first (s=old)": 1}, "second": {"second (s=old)": 2}}
    (tmp_path / ".snakemake/jaxsched/times-1.json").write_text(json.dumps(times))
    for name, size in ("p", 50), ("q", 400), ("w", 150):
        (tmp_path / f"{name}.in").write_bytes(bytes(size))
    log, events = runner(tmp_path)(text, "-c1")
    assert starts(events)[0] == "q.mid"
    # Six times the bytes of the old sample, which took 3 s.
    assert re.search(r"expects the end in 18 s \(13 s to 24 s\)", log)


def test_a_limit_needs_a_unit(tmp_path):
    assert "must read like 500GB" in runner(tmp_path)(CHAINS, "-c1", LIMIT, "500", status=1)[0]


def test_growth_finds_the_power_and_does_without_sizes():
    growth = Growth({"a": 4, "b": 36, "c": 7}, {"a": 10, "b": 30})
    assert [growth.likely(50), growth.highest(20)] == pytest.approx([100, 16])
    assert [growth.likely(0), growth.highest(0)] == pytest.approx([47 / 3, 36])


def test_a_forecast_waits_for_cores_parents_and_room():
    a, b, c, d = (Job(name, name, [], 0, {"cores": 1}) for name in "abcd")
    b.parents, d.parents, a.began = [a], [c], 0
    seconds, files = {a: 1, b: 2, c: 4, d: 8}, [File([a, b], amount=5), File([c, d], amount=5)]
    cases = (1, math.inf), (2, 10), (2, 9)
    assert [rest_of(seconds, {"cores": cores}, files, room) for cores, room in cases] == [15, 12, 15]


def test_the_search_holds_a_file_only_for_its_readers():
    """Job 4 waits for both makers but reads neither's file, or no order would fit."""
    request = {"now": 0, "seconds": 0.05, "names": [*"01234"], "spans": [(0, 1)] * 5, "priorities": [0] * 5}
    request |= {
        "edges": [(0, 2), (1, 3), (0, 4), (1, 4)],
        "reads": [(0, 2), (1, 3)],
        "keeps": [5, 5, 0, 0, 0],
    }
    request |= {"needs": {"_cores": [1] * 5}, "pools": {"_cores": 4}}
    assert answer(request | {"storage": 9})["order"][:3] in ([0, 2, 1], [1, 3, 0])
    assert answer(request | {"storage": 4})["order"] == []
