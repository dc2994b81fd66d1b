"""Tasks that hold cores, memory and pools: published projects, clusters, and growth, beside CP-SAT.

python -m experiments.resources [j120 j30 rg300 clusters slurm growth] [--seconds 5] [--cp-sat-seconds 5]
python -m experiments.resources records --seconds 5
"""

import concurrent.futures
import functools
import multiprocessing
import pathlib
import resource
import time

import numpy as np

import jaxsched as js
from experiments import report
from experiments.resources_parts import instances

HERE = pathlib.Path(__file__).parent


def peer(problem, options):
    """CP-SAT's makespan, or NaN if it is left out."""
    if not options.cp_sat_seconds:
        return np.nan
    from experiments.peers import cumulative

    return cumulative.solve(problem, options.cp_sat_seconds, options.workers).schedule.makespan


def published(prefix):
    rows = [row for row in report.read_csv("projects/best.csv") if row["file"].lower().startswith(prefix)]
    return [(row, js.read(report.data_folder() / "projects" / row["file"])) for row in rows]


def projects(prefix, options):
    """A run ends once it has a proven optimum, since nothing is left to find."""
    table, compiling = [], 0.0
    for row, problem in published(prefix):
        least, best = float(row["lower_bound"]), float(row["upper_bound"])
        ours = [report.solve_until(problem, options.seconds, least, seed) for seed in range(options.seeds)]
        assert ours[0].lower_bound <= best
        compiling += ours[0].compile_seconds
        makespans = ours[0].lower_bound, ours[0].heft_makespan, peer(problem, options)
        table.append(
            [100 * (makespan / best - 1) for makespan in (*makespans, *(one.makespan for one in ours))]
        )
    gaps = np.array(table)
    report.print_table(
        f"{prefix}: per cent over the best published in {options.seconds:g} s; {compiling:.0f} s compiling",
        ("instances", "our bound", "HEFT", "CP-SAT", "jaxsched", "at the best", "under it"),
        [
            [
                len(gaps),
                *(f"{gap:.2f}" for gap in gaps.mean(axis=0)[:3]),
                report.spread(gaps.mean(axis=0)[3:]),
                *(report.spread(count.sum(axis=0), ".0f") for count in (gaps[:, 3:] == 0, gaps[:, 3:] < 0)),
            ]
        ],
    )


def records(options):
    """Keeps each schedule of an open j120 instance that is under the table, and under those kept before."""
    for row, problem in published("j120"):
        if row["lower_bound"] != row["upper_bound"]:
            file, found = (
                HERE / "under_the_table" / f"{row['name']}.txt",
                js.solve(problem, options.seconds, seed=options.seeds),
            )
            print(row["name"], row["upper_bound"], found.makespan, flush=True)
            if found.makespan < float(file.read_text().split()[-1] if file.exists() else row["upper_bound"]):
                file.write_text(" ".join(f"{start:.0f}" for start in found.schedule.start) + "\n")


def clusters(options):
    rows, gaps = [], []
    for row in report.read_csv("clusters/best.csv"):
        problem, best = instances.stored_cluster(row["name"]), float(row["best_known"])
        ours = [js.solve(problem, options.seconds, seed=seed) for seed in range(options.seeds)]
        assert ours[0].lower_bound <= best
        makespans = (
            ours[0].lower_bound,
            ours[0].heft_makespan,
            float(row["cpsat_60s"]),
            peer(problem, options),
        )
        gaps.append(
            [100 * (makespan / best - 1) for makespan in (*makespans, *(one.makespan for one in ours))]
        )
        rows.append([row["name"], gaps[-1], f"{ours[0].compile_seconds:.0f}"])
    report.print_table(
        f"Clusters: per cent over the best known in {options.seconds:g} s",
        ("instance", "our bound", "HEFT", "CP-SAT, 60 s", "CP-SAT", "jaxsched", "compiling"),
        [
            [name, *(f"{gap:.2f}" for gap in own[:4]), report.spread(own[4:]), compiling]
            for name, own, compiling in [*rows, ["mean", np.mean(gaps, axis=0), ""]]
        ],
    )


def slurm(options):
    problem = js.read(report.data_folder() / "runs/slurm/batch.csv", platform=HERE / "platforms/slurm.toml")
    ours = [js.solve(problem, options.seconds, seed=seed) for seed in range(options.seeds)]
    minutes = [
        f"{time / 60:.0f}" for time in (ours[0].lower_bound, ours[0].heft_makespan, peer(problem, options))
    ]
    report.print_table(
        f"The Slurm batch in {options.seconds:g} s, in minutes",
        ("our bound", "HEFT", "CP-SAT", "jaxsched"),
        [[*minutes, report.spread((one.makespan / 60 for one in ours), ".0f")]],
    )


def _one_size(tasks, cores, seconds):
    began = time.perf_counter()
    problem = instances.workflow(tasks, 64, 0, width=20, cores=cores)
    made = time.perf_counter() - began
    first, found = js.solve(problem, method="heft"), js.solve(problem, seconds)
    gaps = (
        f"{100 * (makespan / first.makespan - 1):.2f}" for makespan in (found.lower_bound, found.makespan)
    )
    times = (f"{taken:.2f}" for taken in (made, first.seconds, found.seconds, found.compile_seconds))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return [tasks, cores, *gaps, *times, f"{found.evaluations / found.seconds:,.0f}", f"{memory:.2f}"]


def growth(options):
    """Each size has a process of its own, so that its peak memory shows."""
    rows = []
    for size in (1000, 16), (10_000, 16), (10_000, 64):
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows.append(process.submit(_one_size, *size, options.seconds).result())
    report.print_table(
        "64 machines: per cent over HEFT, seconds, and the host's peak memory in GB",
        ("tasks", "cores", "bound", "search", "create", "HEFT", "solve", "compiling", "passes/s", "memory"),
        rows,
    )


PARTS = {prefix: functools.partial(projects, prefix) for prefix in ("j120", "j30", "rg300")}
PARTS |= {part.__name__: part for part in (clusters, slurm, growth, records)}


if __name__ == "__main__":
    report.run_parts(__doc__, PARTS, cpu_seconds=5)
