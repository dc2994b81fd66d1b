"""Job shops and flexible ones against their published records, beside CP-SAT.

python -m experiments.shops jobshop flexible-jobshop [--seconds 10] [--seeds 2] [--cp-sat-seconds 10]
"""

import functools
import pathlib

import numpy as np

import jaxsched as js
from experiments import report

KEPT = pathlib.Path(__file__).parent / "under_the_table" / "shops"
# These are too easy to tell methods apart, or far larger than the rest.
OUTSIDE_THE_SAMPLE = {"ft06", "ft10", "ta71", "kacem1", "mk01", "behnke56"}


def peer(problem, options):
    """CP-SAT's makespan, or NaN if it is left out."""
    if not options.cp_sat_seconds:
        return np.nan
    from experiments.peers import cp_sat

    return cp_sat.solve(problem, options.cp_sat_seconds, options.workers).schedule.makespan


def keep_if_under(name, problem, solution, best):
    """Keeps a schedule that is under the table, and under the one kept before."""
    if (file := KEPT / f"{name}.txt").exists():
        machine, start = np.loadtxt(file, int).T
        columns = [problem.processor_names.index(f"M{own}") for own in machine]
        best = (start + problem.times[np.arange(len(start)), columns]).max()
    if solution.makespan < best:
        pairs = zip(solution.schedule.processor, solution.schedule.start, strict=True)
        lines = (f"{problem.processor_names[at].removeprefix('M')} {start:.0f}\n" for at, start in pairs)
        file.write_text("".join(lines))


def published(folder, options):
    """A run ends once it has a proven optimum, since nothing is left to find."""
    rows, sample = [], []
    for row in report.read_csv(f"{folder}/best.csv"):
        problem, best = js.read(report.data_folder() / folder / row["file"]), float(row["upper_bound"])
        in_sample = row["name"] not in OUTSIDE_THE_SAMPLE
        runs = [
            report.solve_until(problem, options.seconds, float(row["lower_bound"]), seed)
            for seed in range(options.seeds)
        ]
        keep_if_under(row["name"], problem, min(runs, key=lambda run: run.makespan), best)
        others = runs[0].lower_bound, runs[0].heft_makespan, peer(problem, options) if in_sample else np.nan
        gaps = 100 * (np.array([*others, *(run.makespan for run in runs)]) / best - 1)
        sample += [gaps] * in_sample
        rows.append([row["name"], gaps, f"{runs[0].compile_seconds:.0f}"])
    report.print_table(
        f"{folder}: per cent over the best published in {options.seconds:g} s",
        ("instance", "our bound", "HEFT", "CP-SAT", "jaxsched", "compiling"),
        [
            [name, *(f"{gap:.2f}" for gap in gaps[:3]), report.spread(gaps[3:]), compiling]
            for name, gaps, compiling in [*rows, ["the sample", np.mean(sample, axis=0), ""]]
        ],
    )


PARTS = {folder: functools.partial(published, folder) for folder in ("jobshop", "flexible-jobshop")}


if __name__ == "__main__":
    report.run_parts(__doc__, PARTS, cpu_seconds=10)
