"""`snakemake`: the Snakefile of `runs/snakemake`, with its sleeps tripled. Times are of the whole command."""

import concurrent.futures
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time

import numpy as np

from experiments import report

# Each way's scheduler, and whether it is a first run, which has no benchmark files.
WAYS = {
    "the default (ilp)": ("ilp", False),
    "greedy": ("greedy", False),
    "jaxsched": ("jaxsched", False),
    "jaxsched, a first run": ("jaxsched", True),
}


def _seconds(folder, scheduler):
    """Nothing is compiled beforehand: the cache is an empty folder."""
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--forceall",
        "--cores",
        "16",
        "--resources",
        "mem_mb=48000",
    ]
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        ended = subprocess.run(
            [*command, "--scheduler", scheduler],
            cwd=folder,
            env=os.environ | {"XDG_CACHE_HOME": cache},
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - began
    if ended.returncode or re.search("jaxsched failed|[Ff]alling back", ended.stderr):
        sys.exit(ended.stderr)
    return seconds


def _repeat(text, wait):
    """The first run leaves the benchmark files for the others."""
    time.sleep(wait)
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "Snakefile").write_text(text)
        order = sorted(WAYS, key=lambda name: not WAYS[name][1])
        return {name: _seconds(folder, WAYS[name][0]) for name in order}


def run(options):
    """The jobs only sleep, so the repeats run at once, a little apart and each in a folder of its own."""
    text = (report.data_folder() / "runs/snakemake/Snakefile").read_text()
    text = re.sub(r"sleep (\S+);", rf"sleep $(awk 'BEGIN {{{{ print {3 * options.stretch} * \1 }}}}');", text)
    with concurrent.futures.ThreadPoolExecutor(options.repeats) as pool:
        runs = list(
            pool.map(_repeat, [text] * options.repeats, 40 * options.stretch * np.arange(options.repeats))
        )
    seconds = {name: np.array([run[name] for run in runs]) for name in WAYS}
    default = next(iter(seconds.values())).mean()
    rows = [
        [name, report.spread(own, ".1f"), f"{100 * (1 - own.mean() / default):.1f}"]
        for name, own in seconds.items()
    ]
    report.print_table("Snakemake", ("scheduler", "seconds", "% shorter than the default"), rows)
