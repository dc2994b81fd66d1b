"""`sinnen` and `saga`: small problems with proven optima, and with the best of SAGA's heuristics."""

import numpy as np

import jaxsched as js
from experiments import report

SECONDS = 1.0


def sinnen(options):
    rows = report.read_csv("sinnen/optimal.csv")
    found, seconds = [0] * options.small_seeds, []
    for row in rows:
        problem, optimum = (
            js.read(report.data_folder() / "sinnen" / row["file"]),
            float(row["optimal_length"]),
        )
        for seed in range(options.small_seeds):
            solution = report.solve_until(problem, SECONDS, optimum, seed)
            found[seed] += bool(solution.makespan <= optimum)
            seconds.append(solution.seconds)
            if solution.makespan > optimum:
                print(f"{row['file']}, seed {seed}: {solution.makespan:g} for {optimum:g}", flush=True)
    print(f"\nsinnen: of {len(rows)} proven optima, found in {SECONDS:g} s, by seed: {found}")
    print(
        f"Half took under {np.median(seconds):.3f} s, and 95% under {np.quantile(seconds, 0.95):.3f} s",
        flush=True,
    )


def _saga_problem(name):
    """DAGBench files bring their networks. Recorded workflows get 16 processors of four speeds."""
    if name.startswith("dagbench"):
        return js.read(report.data_folder() / name)
    return js.read(report.data_folder() / name, processors=16).scaled(speed=np.repeat([1, 1.5, 2, 3], 4))


def saga(options):
    rows = report.read_csv("saga/reference.csv")
    problems = [_saga_problem(row["file"]) for row in rows]
    solutions = [[js.solve(p, SECONDS, seed=seed) for p in problems] for seed in range(options.small_seeds)]
    ours = np.array([[solution.makespan for solution in run] for run in solutions])
    peers = {"recorded, 10 s a heuristic": np.array([float(row["saga_best"]) for row in rows])}
    if options.saga_seconds:
        from experiments.peers import saga

        makespans, seconds, _ = np.array(
            [saga.best_of_all(problem, options.saga_seconds) for problem in problems]
        ).T
        peers[f"run here, {options.saga_seconds:g} s a heuristic ({seconds.mean():.1f} s a problem)"] = (
            makespans
        )
    table = []
    for name, theirs in peers.items():
        # The recorded makespans are rounded.
        longer, shorter = ours > theirs[None] * (1 + 1e-6), ours < theirs[None] * (1 - 1e-6)
        for seed, index in np.argwhere(longer):
            print(f"{rows[index]['file']}, seed {seed}: {ours[seed, index]:.8g} for {theirs[index]:.8g}")
        gain = report.spread(100 * (1 - ours / theirs[None]).mean(axis=1))
        table.append([name, longer.sum(axis=1), shorter.sum(axis=1), gain])
    proven = sum(solution.optimal for solution in solutions[0])
    title = f"saga: {len(rows)} problems in {SECONDS:g} s, of which {proven} end at the bound"
    report.print_table(title, ["SAGA's best", "ours is longer", "ours is shorter", "mean gain (%)"], table)
