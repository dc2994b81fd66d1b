"""Independent tasks: Min-Min, gPALS, our default and HiGHS, side by side at equal time, starts included.

python -m experiments.independent braun [--seconds 2]
python -m experiments.independent 8192x256:20 [32768x1024:3 ...] [--gpals-seconds 30] [--highs]
python -m experiments.independent braun 8192x256 --generations 100
"""

import argparse
import csv
import time
from collections.abc import Iterator

import numpy as np

import jaxsched as js
from experiments.peers import highs
from experiments.report import data_folder, hardware, print_table, spread

# The share under Min-Min that Iturriaga et al. report after 30 s of search, which their start precedes.
PUBLISHED = {(8192, 256): 7.72, (16384, 512): 7.91, (32768, 1024): 8.18}


def braun_matrices() -> Iterator[tuple[str, js.Problem, float]]:
    """Each one's name, problem and LP bound."""
    folder = data_folder() / "etc"
    with open(folder / "computed.csv") as file:
        references = [row for row in csv.DictReader(file) if row["file"].startswith("braun")]
    for row in references:
        yield row["file"].split("/")[1], js.read(folder / row["file"]), float(row["lp_bound"])


def size_of(case: str) -> tuple[int, ...]:
    return tuple(map(int, case.partition(":")[0].split("x")))


def at_fixed_work(case: str, generations: int, seeds: int) -> None:
    """The default alone. Its makespans do not depend on the machine, nor on what else runs there."""
    cases = braun_matrices() if case == "braun" else [(case, js.generators.etc_cv(*size_of(case)), None)]
    names, table = [], []
    for name, problem, lp_bound in cases:
        began = time.process_time()
        ours = [js.solve(problem, generations=generations, seed=seed) for seed in range(seeds)]
        seconds, makespan = (time.process_time() - began) / seeds, np.mean([run.makespan for run in ours])
        over = makespan / (lp_bound or ours[0].lower_bound) - 1
        under = 1 - makespan / js.solve(problem, method="min_min").makespan
        names.append(name)
        table.append([100 * over, 100 * under, seconds])
    rows = zip([*names, "mean"], [*table, np.mean(table, axis=0)], strict=True)
    print_table(
        f"The default in {generations} generations (mean of {seeds} seeds)",
        ("matrix", "% over the bound", "% under Min-Min", "CPU seconds"),
        [[name, *(f"{value:.2f}" for value in values)] for name, values in rows],
    )


def braun(seconds: float, seeds: int) -> None:
    rows, table, by_seed = [], [], []
    for name, problem, lp_bound in braun_matrices():
        ours = [js.solve(problem, seconds, seed=seed) for seed in range(seeds)]
        min_min, gpals = (js.solve(problem, seconds, method=method) for method in ("min_min", "gpals"))
        mip = highs.solve(problem, seconds)
        by_seed.append([100 * (solution.makespan / lp_bound - 1) for solution in ours])
        makespans = ours[0].lower_bound, min_min.makespan, gpals.makespan, mip.makespan if mip else np.inf
        table.append([100 * (makespan / lp_bound - 1) for makespan in makespans])
        rows.append([name, table[-1], by_seed[-1]])
    rows.append(["mean", np.mean(table, axis=0), np.mean(by_seed, axis=0)])
    print_table(
        f"Per cent over the LP bound in {seconds:g} s (default: {seeds} seeds; the others: one run)",
        ("matrix", "our bound", "Min-Min", "gPALS", "HiGHS", "default"),
        [
            [name, f"{gaps[0]:.3f}", *(f"{gap:.2f}" for gap in gaps[1:]), spread(own)]
            for name, gaps, own in rows
        ],
    )


def generated(size: tuple[int, ...], seconds: float, options: argparse.Namespace) -> None:
    problem = js.generators.etc_cv(*size)
    ours = [js.solve(problem, seconds, seed=seed) for seed in range(options.seeds)]
    min_min = js.solve(problem, method="min_min")
    results = {"Min-Min": [min_min], "default": ours}
    results["gPALS from Min-Min"] = [js.solve(problem, seconds, method="gpals")]
    results["gPALS from MCT"] = [js.solve(problem, seconds, method="gpals_mct")]
    if options.gpals_seconds:
        results["gPALS from Min-Min, longer"] = [js.solve(problem, options.gpals_seconds, method="gpals")]

    def quality(makespans: list[float]) -> list[str]:
        return [
            spread(gaps) if len(gaps) > 1 else f"{gaps[0]:.2f}"
            for gaps in (
                100 * (1 - np.array(makespans) / min_min.makespan),
                100 * (np.array(makespans) / ours[0].lower_bound - 1),
            )
        ]

    rows = [
        [
            name,
            *quality([run.makespan for run in runs]),
            f"{max(run.seconds for run in runs):.2f}",
            f"{runs[0].compile_seconds:.1f}",
        ]
        for name, runs in results.items()
    ]
    if options.highs:
        mip = highs.solve(problem, seconds)
        rows.append(
            ["HiGHS", *(quality([mip.makespan]) if mip else ["no schedule", ""]), f"{seconds:.2f}", ""]
        )
    if size in PUBLISHED:
        rows.append(["gPALS in its paper", PUBLISHED[size], "", "", ""])
    header = "method", "% under Min-Min", "% over the bound", "seconds", "compiling, s"
    print_table(f"{problem.name}, seed 0 (default: {options.seeds} seeds; the others: one run)", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", help="braun, or TASKSxPROCESSORS:SECONDS for a generated matrix")
    parser.add_argument("--seconds", type=float, default=2, help="for each of Braun's matrices")
    parser.add_argument("--generations", type=int, help="run only the default, and give its CPU seconds")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--gpals-seconds", type=float, help="one more run of gPALS, of this length")
    parser.add_argument("--highs", action="store_true", help="on generated matrices too; it takes gigabytes")
    options = parser.parse_args()
    print(hardware())
    for case in options.cases:
        if options.generations:
            at_fixed_work(case, options.generations, options.seeds)
        elif case == "braun":
            braun(options.seconds, options.seeds)
        else:
            generated(size_of(case), float(case.split(":")[1]), options)


if __name__ == "__main__":
    main()
