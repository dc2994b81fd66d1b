"""`dag-suite`: each method's gap to the best known makespans, against time."""

import functools

import numpy as np

import jaxsched as js
from experiments import report


def run(options):
    rows = report.read_csv("dag-suite/reference.csv")
    problems = [js.read(report.data_folder() / "dag-suite" / row["file"]) for row in rows]
    best, cp_sat = (np.array([float(row[name]) for row in rows]) for name in ("best_known", "cp_sat_60s"))
    compiling = []

    def ours(method, seconds, problem, seed):
        solution = js.solve(problem, seconds, seed=seed, method=method)
        compiling.append(solution.compile_seconds)
        if solution.seconds > 1.1 * seconds or (method == "auto" and solution.seconds < 0.9 * seconds):
            print(f"{problem.name}, {method}, given {seconds:g} s: {solution}")
        return solution.makespan

    def measure(name, seconds, method, seeds=options.seeds):
        found[name, seconds] = np.array(
            [[method(seconds, p, seed) for p in problems] for seed in range(seeds)]
        )
        print(f"{name}, {seconds:g} s: {report.spread(gaps(found[name, seconds]).mean(axis=1))}%", flush=True)

    def gaps(makespans, reference=best):
        return 100 * (makespans / reference[None] - 1)

    found = {}
    measure("HEFT", 0, lambda _, problem, seed: js.solve(problem, method="heft").makespan, seeds=1)
    for seconds in options.seconds:
        measure("jaxsched", seconds, functools.partial(ours, "auto"))
    for seconds in options.paper_seconds:
        measure("Config.paper()", seconds, functools.partial(ours, "paper"))
    if options.cp_sat_seconds:
        found |= _cp_sat(problems, options)

    labels = [f"{name}, {seconds:g} s" if seconds else name for name, seconds in found]
    by_instance = np.array([gaps(makespans).mean(axis=0) for makespans in found.values()]).T
    cells = [[p.name, *(f"{gap:.1f}" for gap in row)] for p, row in zip(problems, by_instance, strict=True)]
    report.print_table("dag-suite: gap to the best known (%), mean over seeds", ["instance", *labels], cells)
    proven = best == np.array([float(row["lower_bound"]) for row in rows])
    summary = [
        [
            label,
            len(m),
            report.spread(gaps(m).mean(axis=1)),
            f"{gaps(m, cp_sat).mean(axis=0).max():+.1f}",
            f"{(m == best[None])[:, proven].sum()} of {proven.sum() * len(m)}",
        ]
        for label, m in zip(labels, found.values(), strict=True)
    ]
    header = (
        "method",
        "seeds",
        "mean gap (%)",
        "worst against CP-SAT's recorded 60 s (%)",
        "proven optima found",
    )
    report.print_table(f"dag-suite; compiling took at most {max(compiling):.1f} s a size", header, summary)


def _cp_sat(problems, options):
    """One run for the longest time gives the shorter ones too."""
    from experiments.peers import cp_sat

    longest = max(options.cp_sat_seconds)
    runs = [[cp_sat.solve(p, longest, 2, seed).progress for p in problems] for seed in range(options.seeds)]
    return {
        ("CP-SAT", limit): np.array(
            [[min(m for at, m in steps if at <= limit) for steps in run] for run in runs]
        )
        for limit in options.cp_sat_seconds
    }
