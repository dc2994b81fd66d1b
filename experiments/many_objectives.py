"""`dbea` beside Table 1 of the cuDBEA paper, and beside pymoo's NSGA-III.

python -m experiments.many_objectives [table] [peer] [time] [--seeds 10] [--peer-seeds 3]
"""

import argparse
import time

import jax
import numpy as np

import jaxsched as js
from experiments import report

GENERATIONS = 1000
FUNCTIONS = {"dtlz1": (js.generators.dtlz1, 7), "dtlz2": (js.generators.dtlz2, 12)}
DIVISIONS = 12, 13, 19, 23, 30, 34, 44
# Asafuddoula, Singh and Ray (2016), Table 1: the mean hypervolume, and each row's reference point.
PUBLISHED = {
    "dtlz1": [
        (0.78621, 0.5023),
        (0.78972, 0.5015),
        (0.80035, 0.5002),
        (0.80602, 0.5002),
        (0.98412, 1.138),
        (0.95976, 0.8311),
        (0.84205, 0.5231),
    ],
    "dtlz2": [
        (0.40912, 1),
        (0.41418, 1),
        (0.43176, 1),
        (0.43691, 1),
        (0.44399, 1),
        (0.45526, 1.0043),
        (0.45317, 1.0002),
    ],
}


def search(name, divisions, seed):
    function, variables = FUNCTIONS[name]
    return js.dbea(jax.random.key(seed), function, 0, np.ones(variables), divisions, GENERATIONS)


def hypervolume(points, reference):
    import moocore

    return moocore.hypervolume(np.asarray(points, np.float64), ref=reference) / reference**3


def volumes(name, divisions, reference, seeds):
    fronts = [jax.device_get(search(name, divisions, seed)) for seed in range(seeds)]
    return np.array([hypervolume(front.objectives[front.valid], reference) for front in fronts])


def population(divisions):
    return (divisions + 1) * (divisions + 2) // 2


def table(options):
    rows = [
        [
            f"{name.upper()} ({population(divisions)})",
            published,
            report.spread(volumes(name, divisions, reference, options.seeds), ".5f"),
        ]
        for name in FUNCTIONS
        for divisions, (published, reference) in zip(DIVISIONS, PUBLISHED[name], strict=True)
    ]
    report.print_table(f"Hypervolume over {options.seeds} seeds", ["row", "the paper", "dbea"], rows)


def nsga3(name, divisions, seed):
    """Its points and seconds. The first population counts as a generation there."""
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from pymoo.util.ref_dirs import get_reference_directions

    algorithm = NSGA3(get_reference_directions("das-dennis", 3, n_partitions=divisions))
    problem, began = get_problem(name, n_var=FUNCTIONS[name][1], n_obj=3), time.perf_counter()
    points = minimize(problem, algorithm, ("n_gen", GENERATIONS + 1), seed=seed).F
    return points, time.perf_counter() - began


def peer(options):
    rows = []
    for name in FUNCTIONS:
        for divisions in options.peer_divisions:
            reference = PUBLISHED[name][DIVISIONS.index(divisions)][1]
            ours = report.timed(lambda: search(name, divisions, 0))  # noqa: B023
            points, seconds = zip(
                *(nsga3(name, divisions, seed) for seed in range(options.peer_seeds)), strict=True
            )
            rows.append(
                [
                    f"{name.upper()} ({population(divisions)})",
                    report.spread(volumes(name, divisions, reference, options.peer_seeds), ".4f"),
                    report.spread((hypervolume(front, reference) for front in points), ".4f"),
                    f"{ours.median:.2f} + {ours.compile_seconds:.1f}",
                    f"{np.median(seconds):.1f}",
                    f"{np.median(seconds) / ours.median:.0f}",
                ]
            )
    header = "row", "dbea", "NSGA-III", "dbea, s + compiling", "NSGA-III, s", "ratio"
    report.print_table(f"Hypervolume at equal evaluations, {options.peer_seeds} seeds", header, rows)


def largest(options):
    for name in FUNCTIONS:
        timing = report.timed(lambda: search(name, DIVISIONS[-1], 0), 5)  # noqa: B023
        seconds = report.spread(timing.seconds, ".3f")
        print(f"{name.upper()} (1035): {seconds} s; compiling {timing.compile_seconds:.1f} s")


def main():
    parts = {"table": table, "peer": peer, "time": largest}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, default=3)
    parser.add_argument("--peer-divisions", type=int, nargs="+", choices=DIVISIONS, default=[12, 23])
    options = parser.parse_args()
    print(report.hardware(), flush=True)
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
