"""Quality against the wall time of the whole command, beside PyJobShop's CP-SAT, on public sets.

python -m experiments.headline [--seconds 0.2 3 12 58] [--seeds 2 2 2 1] [--plot headline.png]

Each run is a new process, timed from its start to its end. On a machine with a GPU, only jaxsched runs. Runs
are added to the file `--runs`, and those that it has already are not repeated, so one table can join two
machines.
"""

import argparse
import csv
import itertools
import json
import os
import pathlib
import pickle
import subprocess
import sys
import tempfile
import time

import jax
import numpy as np

import jaxsched as js
from experiments import report

OURS, ON_GPU, PEER = "jaxsched", "jaxsched with a GPU", "PyJobShop"
_PROGRAM = "from jaxsched._cli.app import main; main()"
# It gets its data ready-made, and so is spared reading the file.
_PEER = """import pickle, sys, pyjobshop
data = pickle.load(open(sys.argv[1], "rb"))
seconds, seed, workers = float(sys.argv[2]), *map(int, sys.argv[3:])
print(pyjobshop.solve(data, time_limit=seconds, display=False, num_workers=workers,
random_seed=seed).objective)"""  # Each set's folder and instances, which were not chosen by their results.
SETS = {
    "projects": ("projects", ("j12016_1", "j12046_1")),
    "job shops": ("jobshop", ("ta21", "ta41")),
    "flexible job shops": ("flexible-jobshop", ("mk10", "dpp11a")),
    "open shops": ("models/open-shop", ("gp10-01", "j8-per0-1")),
}


def _instances():
    for title, (folder, names) in SETS.items():
        rows = report.read_csv(f"{folder}/best.csv")
        rows = {row.get("name") or row["instance"].removesuffix(".txt"): row for row in rows}
        for name in names:
            row = rows[name]
            path = report.data_folder() / folder / (row.get("file") or row["instance"])
            yield title, name, path, float(row.get("upper_bound") or row["best_known"])


def _for_peer(title, path):
    import pyjobshop

    from experiments.models_parts import instances

    if title == "projects":
        return pyjobshop.read(path, "psplib")
    if title == "open shops":
        return instances.CLASSES["open-shop"](path)
    problem, model = js.read(path), pyjobshop.Model()
    machines, tasks = (
        [model.add_machine() for _ in problem.machine],
        [model.add_task() for _ in problem.times],
    )
    for task, machine in np.argwhere(np.isfinite(problem.times)):
        model.add_mode(tasks[task], machines[machine], int(problem.times[task, machine]))
    for parent, child in problem.edges:
        model.add_end_before_start(tasks[parent], tasks[child])
    return model.data()


def _run(solver, title, path, seconds, seed, workers):
    """The wall time and the makespan, which for us has passed the checker."""
    with tempfile.NamedTemporaryFile() as file:
        if solver == PEER:
            pickle.dump(_for_peer(title, path), file)
            file.flush()
            arguments = _PEER, file.name, seconds, seed, workers
        else:
            arguments = _PROGRAM, "solve", path, "--seconds", seconds, "--seed", seed, "--json"
            arguments += ("--format", "openshop") * (title == "open shops")
        began = time.perf_counter()
        said = subprocess.check_output([sys.executable, "-c", *map(str, arguments)], text=True)
    return time.perf_counter() - began, float(said) if solver == PEER else json.loads(said)["makespan"]


def measure(options, runs):
    solvers = (OURS, PEER) if jax.default_backend() == "cpu" else (ON_GPU,)
    for seconds, seeds in zip(options.seconds, options.seeds, strict=True):
        for seed, (title, name, path, best), solver in itertools.product(range(seeds), _instances(), solvers):
            key = [solver, title, name, f"{seconds:g}", str(seed)]
            if key not in [run[:5] for run in runs]:
                wall, makespan = _run(solver, title, path, seconds, seed, options.workers)
                runs.append([*key, f"{wall:.2f}", f"{100 * (makespan / best - 1):.3f}"])
                print(*runs[-1], flush=True)
                with options.runs.open("a", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerow(runs[-1])


def _curve(runs, solver, title=None):
    """For each time allowed: that, the mean wall time, and each seed's mean gap."""
    own = [run for run in runs if run[0] == solver and title in (None, run[1])]
    for seconds in sorted({float(run[3]) for run in own}):
        seed, wall, gap = np.array([run[4:] for run in own if float(run[3]) == seconds], float).T
        yield seconds, wall.mean(), np.array([gap[seed == one].mean() for one in np.unique(seed)])


def show(runs, path):
    from matplotlib.figure import Figure

    solvers = [solver for solver in (PEER, OURS, ON_GPU) if any(run[0] == solver for run in runs)]
    rows = [
        [
            title or "all",
            solver,
            *(f"{report.spread(gaps)} in {wall:.1f} s" for _, wall, gaps in _curve(runs, solver, title)),
        ]
        for title in (*SETS, None)
        for solver in solvers
    ]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    report.print_table("Per cent over the best published", ["set", "solver", *[""] * (width - 2)], rows)
    figure = Figure((10, 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(SETS), sharex=True), SETS, strict=True):
        for solver, colour in zip(solvers, ("#6b7280", "#1d6fb8", "#e07b1f"), strict=False):
            points = [
                (wall, gaps.mean(), gaps.min(), gaps.max()) for _, wall, gaps in _curve(runs, solver, title)
            ]
            wall, mean, least, most = np.array([one for one in points if np.isfinite(one).all()]).T
            axes.errorbar(
                wall, mean, np.abs([mean - least, most - mean]), fmt="-o", ms=4, color=colour, label=solver
            )
        axes.set(title=title, xscale="log", xlim=(0.7, 75))
        axes.set_yscale("symlog", linthresh=1)
        top = max(1.2 * axes.dataLim.y1, 1.2)
        ticks = [tick for tick in (0, 0.5, 1, 3, 10, 30, 100) if tick <= top]
        axes.set_ylim(min(axes.dataLim.y0, 0) - 0.05, top)
        axes.set_xticks([1, 3, 10, 30, 60], ["1", "3", "10", "30", "60"])
        axes.set_yticks(ticks, [f"{tick:g}%" for tick in ticks])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("seconds of the whole command", size=10)
    figure.supylabel("over the best published", size=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, nargs="*", default=[0.2, 3, 12, 58])
    parser.add_argument("--seeds", type=int, nargs="*", default=[2, 2, 2, 1], help="how many, for each time")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="CP-SAT's")
    parser.add_argument("--runs", type=pathlib.Path, default=pathlib.Path("headline.csv"))
    parser.add_argument("--plot", default="headline.png")
    options = parser.parse_args()
    print(report.hardware(), flush=True)
    runs = list(csv.reader(options.runs.read_text().splitlines())) if options.runs.exists() else []
    measure(options, runs)
    show(runs, options.plot)


if __name__ == "__main__":
    main()
