"""`snakemake`: the Snakefile of `runs/snakemake`, with its sleeps tripled. Times are of the whole command.

It runs as it is, and with the files between `trim` and `call` marked `temp()`.
"""

import concurrent.futures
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
_TEMP = "trim|bam|sorted|dedup"


def _most_temp_files(log):
    """Each counts from the start of its job until it is removed."""
    events = re.findall(rf"(output:|Removing temporary output) out/\w+\.(?:{_TEMP})\b", log)
    return np.cumsum([1 if event == "output:" else -1 for event in events]).max()


def _measured(folder, scheduler):
    """The seconds and the most files."""
    limits = "--cores", "16", "--resources", "mem_mb=48000"
    command = [sys.executable, "-m", "snakemake", "--forceall", *limits, "--scheduler", scheduler]
    began = time.perf_counter()
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if ended.returncode or re.search("jaxsched failed|[Ff]alling back", ended.stderr):
        sys.exit(ended.stderr)
    return seconds, _most_temp_files(ended.stderr)


def _repeat(text, wait):
    """The first run leaves the benchmark files for the others."""
    time.sleep(wait)
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "Snakefile").write_text(text)
        order = sorted(WAYS, key=lambda name: not WAYS[name][1])
        return {name: _measured(folder, WAYS[name][0]) for name in order}


def run(options):
    """The jobs only sleep, so the repeats run at once, a little apart and each in a folder of its own."""
    text = (report.data_folder() / "runs/snakemake/Snakefile").read_text()
    text = re.sub(r"sleep (\S+);", rf"sleep $(awk 'BEGIN {{{{ print {3 * options.stretch} * \1 }}}}');", text)
    texts = {
        "Snakemake": text,
        "Snakemake, with temp() files": re.sub(rf'output: ("\S+\.(?:{_TEMP})")', r"output: temp(\1)", text),
    }
    waits = 40 * options.stretch * np.arange(options.repeats)
    with concurrent.futures.ThreadPoolExecutor(len(texts) * options.repeats) as pool:
        runs = {
            title: pool.map(_repeat, [text] * options.repeats, waits + 20 * options.stretch * at)
            for at, (title, text) in enumerate(texts.items())
        }
    for title, repeats in runs.items():
        _print(title, list(repeats))


def _print(title, runs):
    measured = {name: np.array([run[name] for run in runs]).T for name in WAYS}
    default = next(iter(measured.values()))[0].mean()
    rows = [
        [
            name,
            report.spread(seconds, ".1f"),
            f"{100 * (1 - seconds.mean() / default):.1f}",
            report.spread(files, ".0f"),
        ]
        for name, (seconds, files) in measured.items()
    ]
    report.print_table(
        title, ("scheduler", "seconds", "% shorter than the default", "most such files at once"), rows
    )
