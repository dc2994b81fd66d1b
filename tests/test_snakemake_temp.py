"""A run keeps at most twice the `temp()` files of Snakemake's greedy scheduler."""

import heapq
import random
import types

import pytest
from snakemake.scheduling import greedy
from snakemake_runs import runner

from jaxsched._apps.engines.snakemake import dispatch
from jaxsched._apps.engines.snakemake.jobs import Job
from jaxsched._apps.engines.snakemake.temp_files import TempFiles

CORES, SAMPLES = 8, 24
# Each rule's cores, seconds, jobs for a sample, parents, and the size of its file if that is temporary.
SHAPES = {
    "pair": {"a": (1, 1, 1, "", 1), "b": (1, 1, 1, "a", 0)},
    "chain": {"a": (1, 3, 1, "", 1), "b": (2, 1, 1, "a", 2), "c": (1, 2, 1, "b", 1), "d": (1, 1, 1, "c", 0)},
    "scatter": {"a": (1, 1, 1, "", 9), "b": (1, 2, 4, "a", 5), "c": (1, 1, 1, "b", 0)},
    "diamond": {"a": (2, 2, 1, "", 1), "b": (1, 1, 1, "a", 1), "c": (1, 3, 1, "ab", 0)},
    "small files kept to the end": {"a": (1, 1, 1, "", 100), "b": (1, 1, 3, "a", 1), "z": (1, 1, 0, "b", 0)},
}


def workflow(shape):
    """The jobs, parents first, with their seconds and sizes. A rule of 0 jobs a sample gathers all."""
    draw, seconds, sizes = random.Random(0), {}, {}
    for sample in range(SAMPLES):
        for rule, (cores, usual, count, parents, size) in SHAPES[shape].items():
            for part in range(count or sample == SAMPLES - 1):
                job = Job(f"{rule}{sample}.{part}", rule, [sample], 0, {"cores": cores})
                job.parents = [
                    one for one in seconds if one.rule in parents and (one.members == [sample] or not count)
                ]
                job.makes = {job.name: rule} if size else {}
                job.reads = {path for one in job.parents for path in one.makes}
                seconds[job], sizes[job.name] = usual * draw.uniform(0.5, 2), size
    return seconds, sizes


def simulated(seconds, sizes, choose):
    """The makespan, and the most files and bytes at once."""
    now, running, files, size = 0.0, [], 0, 0
    while any(job.ended is None for job in seconds):
        ready = [job for job in seconds if job.began is None and all(one.ended for one in job.parents)]
        free = {"cores": CORES - sum(job.needs["cores"] for *_, job in running)}
        for job in choose(ready, free, {job: end - now for end, _, job in running}):
            job.began = now
            heapq.heappush(running, (now + seconds[job], job.name, job))
        made = {path for job in seconds if job.began is not None for path in job.makes}
        held = made & {path for job in seconds if job.ended is None for path in (*job.reads, *job.makes)}
        files, size = max(files, len(held)), max(size, sum(map(sizes.get, held)))
        now, _, job = heapq.heappop(running)
        job.ended = now
    return now, files, size


class TempPath(str):
    def is_flagged(self, flag):
        return flag == "temp"


def by_greedy(shape):
    seconds, sizes = workflow(shape)
    scheduler = greedy.Scheduler(None, greedy.SchedulerSettings(), None)

    def choose(ready, free, left):
        theirs = [
            types.SimpleNamespace(
                job=job, priority=0, scheduler_resources=job.needs, input=[*map(TempPath, job.reads)]
            )
            for job in ready
        ]
        return [one.job for one in scheduler.select_jobs(theirs, [], free, sizes)]

    return simulated(seconds, sizes, choose)


def by_us(shape, known):
    seconds, sizes = workflow(shape)
    guess = seconds.get if known else lambda job: 2.0
    order = list(dispatch.longest_path_first(list(seconds), guess))
    temp = TempFiles(order, {"cores": CORES}, guess)

    def choose(ready, free, left):
        waiting = {job: place for place, job in enumerate(order) if job.began is None}
        return dispatch.choose(waiting, ready, free, left, guess, temp, lookahead=4)

    return simulated(seconds, sizes, choose)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_at_most_twice_the_files_and_bytes_of_greedy_in_about_its_time(shape, known):
    (makespan, files, size), theirs = by_us(shape, known), by_greedy(shape)
    assert files <= 2 * theirs[1]
    assert size <= 2 * theirs[2]
    assert makespan <= 1.1 * theirs[0]


@pytest.mark.slow
def test_a_real_run_keeps_at_most_twice_the_files_of_greedy(tmp_path):
    text = """
        rule all:
            input: expand("out/{s}", s=range(24))
        rule unpack:
            output: temp("tmp/{s}")
            shell: "touch {output}; sleep 0.1; ls tmp | wc -l >> events"
        rule use:
            input: "tmp/{s}"
            output: "out/{s}"
            shell: "sleep 0.1; touch {output}"
    """
    ours, theirs = (
        max(map(int, runner(tmp_path)(text, "-Fc4", "--scheduler", name)[1]))
        for name in ("jaxsched", "greedy")
    )
    assert ours <= 2 * theirs
