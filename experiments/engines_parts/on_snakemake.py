"""`snakemake`: the Snakefile of `runs/snakemake`, with its sleeps tripled. Times are of the whole command.

It runs as it is, and with the files between `trim` and `call` marked `temp()`.
"""

import concurrent.futures
import pathlib
import re
import shutil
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


def _measured(folder, scheduler, limits=("--cores", "16", "--resources", "mem_mb=48000")):
    """The seconds, the most files, and the per cent by which the first forecast is off."""
    command = [sys.executable, "-m", "snakemake", "--forceall", *limits, "--scheduler", scheduler]
    began = time.perf_counter()
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if ended.returncode or re.search("jaxsched failed|[Ff]alling back", ended.stderr):
        sys.exit(ended.stderr)
    forecast = re.search(r"expects the end in (\d+) s", ended.stderr)
    return (
        seconds,
        _most_temp_files(ended.stderr),
        100 * (int(forecast[1]) / seconds - 1) if forecast else np.nan,
    )


def _repeat(text, earlier):
    """The jobs only sleep, so the ways run side by side. Other work on the machine then slows all alike."""
    with tempfile.TemporaryDirectory() as top, concurrent.futures.ThreadPoolExecutor(len(WAYS)) as pool:
        runs = {}
        for at, (name, (scheduler, is_first)) in enumerate(WAYS.items()):
            (folder := pathlib.Path(top, str(at))).mkdir()
            if not is_first:
                shutil.copytree(earlier, folder, dirs_exist_ok=True)
            (folder / "Snakefile").write_text(text)
            runs[name] = pool.submit(_measured, folder, scheduler)
        return {name: one.result() for name, one in runs.items()}


def run(options):
    """A quick run with ample cores leaves the benchmark files for the others."""
    text = (report.data_folder() / "runs/snakemake/Snakefile").read_text()
    text = re.sub(r"sleep (\S+);", rf"sleep $(awk 'BEGIN {{{{ print {3 * options.stretch} * \1 }}}}');", text)
    texts = {
        "Snakemake": text,
        "Snakemake, with temp() files": re.sub(rf'output: ("\S+\.(?:{_TEMP})")', r"output: temp(\1)", text),
    }
    with tempfile.TemporaryDirectory() as earlier:
        pathlib.Path(earlier, "Snakefile").write_text(text)
        _measured(earlier, "greedy", ("--cores", "128"))
        for title, own in texts.items():
            _print(title, [_repeat(own, earlier) for _ in range(options.repeats)])


def _print(title, runs):
    measured = {name: np.array([run[name] for run in runs]).T for name in WAYS}
    default = next(iter(measured.values()))[0].mean()
    rows = [
        [
            name,
            report.spread(seconds, ".1f"),
            f"{100 * (1 - seconds.mean() / default):.1f}",
            report.spread(files, ".0f"),
            report.spread(forecast, ".0f"),
        ]
        for name, (seconds, files, forecast) in measured.items()
    ]
    report.print_table(
        title,
        ("scheduler", "seconds", "% shorter than the default", "most such files at once", "forecast, % off"),
        rows,
    )
