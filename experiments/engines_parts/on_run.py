"""`run`: tables of sleeps under `jaxsched run`, beside Snakemake's default scheduler on the same workflow."""

import concurrent.futures
import csv
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np

import jaxsched as js
from experiments import report
from experiments.engines_parts import recorded

_PROGRAM = sys.executable, "-c", "from jaxsched._cli.app import main; main()", "run", "tasks.csv", "--again"
_CORES, _SECONDS = 8, 25


def _write_recorded(name, path):
    """The sleeps are scaled so that the lower bound is `_SECONDS`. The table states no times."""
    problem = recorded.workflow(name, processors=_CORES, bandwidth="inf")
    seconds = problem.times[:, 0] * _SECONDS / js.lower_bound(problem)
    with path.open("w", newline="") as file:
        rows = (
            (f"t{task}", f"sleep {own:.3f}", " ".join(f"t{u}" for u, v in problem.edges if v == task))
            for task, own in enumerate(seconds)
        )
        csv.writer(file).writerows([("name", "command", "after"), *rows])


def _measured(folder, cores, *more):
    """The seconds of the whole command, of its plan, of its first forecast, and of the run alone."""
    began = time.perf_counter()
    ended = subprocess.run(
        [*_PROGRAM, "--cores", str(cores), *more], cwd=folder, capture_output=True, text=True, check=True
    )
    said = ended.stdout + ended.stderr
    figures = (re.search(rf"{words} ([\d.,]+) s", said) for words in ("plan +", "the end in", "after"))
    return time.perf_counter() - began, *(
        float(one[1].replace(",", "")) if one else np.nan for one in figures
    )


def _compared(write, cores, repeats):
    """`[repeats, 4]` figures of second runs and of the default's. They only sleep, so both run at once."""
    with tempfile.TemporaryDirectory() as top, concurrent.futures.ThreadPoolExecutor(2) as pool:
        ours, theirs = (pathlib.Path(top, name) for name in ("ours", "theirs"))
        for folder in ours, theirs:
            (folder / "done").mkdir(parents=True)
            write(folder / "tasks.csv")
        # A first run with ample cores learns the times sooner.
        _measured(ours, 2 * cores)
        runs = []
        for _ in range(repeats):
            default = pool.submit(_measured, theirs, cores, "--", "--scheduler", "ilp")
            runs.append((_measured(ours, cores), default.result()))
        return np.array(runs).transpose(1, 2, 0)


def _overhead():
    """The whole command for one task that does nothing, and what each further one adds in a chain."""
    seconds = []
    for count in 1, 101:
        with tempfile.TemporaryDirectory() as folder:
            rows = (f"t{at},true,0.01,{f't{at - 1}' * bool(at)}\n" for at in range(count))
            pathlib.Path(folder, "tasks.csv").write_text("name,command,seconds,after\n" + "".join(rows))
            seconds.append(_measured(folder, 1)[0])
    print(f"\nOverhead: {seconds[0]:.1f} s to start, and {(seconds[1] - seconds[0]) * 10:.0f} ms a task")


def run(options):
    _overhead()
    table = report.data_folder() / "faults/engines/commands.csv"
    cases = {"200 commands of 1 to 8 cores": (lambda path: shutil.copy(table, path), 16)}
    for name in recorded.NAMES:
        cases[name.partition("-")[0]] = lambda path, name=name: _write_recorded(name, path), _CORES
    rows = []
    for name, case in cases.items():
        (whole, plan, forecast, alone), theirs = _compared(*case, options.repeats)
        shares = 100 * np.array([1 - whole / theirs[0], alone / plan - 1, forecast / alone - 1])
        rows.append([name, *(report.spread(one, ".1f") for one in (theirs[0], whole, *shares))])
        print(rows[-1], flush=True)
    header = "table", "default, s", "ours, s", "% shorter", "run over its plan, %", "first forecast, % off"
    report.print_table("jaxsched run", header, rows)
