"""How far `lower_bound` is under the proven optima, and how long it takes.

python -m experiments.bound
"""

import pathlib
import warnings
from collections.abc import Iterator

import numpy as np

import jaxsched as js
from experiments.report import data_folder, hardware, print_table, read_csv, timed


def solved(folder: pathlib.Path) -> Iterator[tuple[str, js.Problem, float]]:
    """Each problem with the name of its set and its optimum, or else its best known makespan."""
    for row in read_csv("tiny/reference.csv"):
        yield "tiny", js.read(folder / "tiny" / row["file"]), float(row["optimum"])
    for row in read_csv("stg/reference.csv"):
        if row["proven_optimal"] == "1":
            problem = js.read(folder / "stg" / row["file"], processors=int(row["processors"]))
            yield "stg", problem, float(row["upper"])
    for row in read_csv("sinnen/optimal.csv"):
        problem = js.read(folder / "sinnen" / row["file"], processors=int(row["processors"]))
        yield "sinnen", problem, float(row["optimal_length"])
    for row in read_csv("dag-suite/reference.csv"):
        name = "dag-suite, proven" if row["best_known"] == row["lower_bound"] else "dag-suite, best known"
        yield name, js.read(folder / "dag-suite" / row["file"]), float(row["best_known"])
    for shops in "jobshop", "flexible-jobshop":
        for row in read_csv(f"{shops}/best.csv"):
            yield f"{shops}, best known", js.read(folder / shops / row["file"]), float(row["upper_bound"])


def plain_bound(problem: js.Problem) -> float:
    """The textbook's: the longest path without transfers, or the mean load, with each task at its fastest."""
    fastest = problem.times.min(axis=1)
    finish = fastest.copy()
    position = np.argsort(problem._topology.order)
    for parent, child in problem.edges[np.argsort(position[problem.edges[:, 1]])]:
        finish[child] = max(finish[child], finish[parent] + fastest[child])
    return max(finish.max(), fastest.sum() / problem.times.shape[1])


def distances() -> None:
    gaps: dict[str, list[list[float]]] = {}
    for name, problem, optimum in solved(data_folder()):
        bounds = plain_bound(problem), js.lower_bound(problem)
        assert bounds[1] <= optimum, f"the bound {bounds[1]} of {problem} passes its optimum, {optimum}"
        gaps.setdefault(name, []).append([1 - bound / optimum if optimum else 0 for bound in bounds])
    rows = []
    for name, pairs in gaps.items():
        plain, ours = np.array(pairs).T
        shares = (f"{share:.2%}" for share in (plain.mean(), ours.mean(), ours.max()))
        rows.append([name, len(ours), *shares, np.count_nonzero(ours < 1e-9)])
    header = "set", "problems", "path or load, mean", "ours, mean", "ours, worst", "equal"
    print_table("Distance under the optimum", header, rows)


def speed() -> None:
    rows = []
    for tasks, processors in (30, 4), (1000, 16), (10_000, 64), (100_000, 64):
        problem = js.generators.layered(tasks, processors)
        run = timed(lambda problem=problem: js.lower_bound(problem), repeats=5)
        took = f"{1e3 * run.median:.1f} ± {500 * np.ptp(run.seconds):.1f}"
        rows.append([f"{tasks} x {processors}", took, f"{run.compile_seconds:.1f}"])
    title = "Time on layered graphs (median of 5 runs ± half their range)"
    print_table(title, ("tasks x processors", "ms", "compiling, s"), rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*no dependencies at all")
    print(hardware())
    distances()
    speed()
