"""The cheapest plan that meets a deadline: `solve(deadline=)` beside CP-SAT and the list schedulers.

python -m experiments.deadline [--seconds 3] [--peer-seconds 60] [--seeds 3] [--keep FILE] [NAME ...]
"""

import argparse
import json
import pathlib

import numpy as np

import jaxsched as js
from experiments import report

PLATFORM = pathlib.Path(__file__).parent / "platforms" / "local_and_cloud.toml"
NAMES = ("Montage_50", "Sipht_60", "CyberShake_100", "Epigenomics_100", "Inspiral_100", "layered-100x8-ccr1")
DEADLINE_OVER_HEFT = 1.3


def problem_named(name):
    """Pegasus workflows run on local machines with a cloud. Layered graphs pay for busy time."""
    if not name.startswith("layered"):
        return js.read(report.data_folder() / "dax" / f"{name}.xml", platform=PLATFORM)
    problem = js.read(report.data_folder() / "dag-suite" / f"{name}.json")
    return problem.replace(price=np.arange(len(problem.price)) // 2)


def peer_answer(name, problem, deadline, options):
    """CP-SAT's cost and bound, from the file of kept answers if it has them."""
    kept = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    key = f"{name} by {deadline:.6g} in {options.peer_seconds:g} s"
    if key not in kept:
        from experiments.peers import cp_sat

        answer = cp_sat.cheapest(problem, deadline, options.peer_seconds)
        cost = js.cost(problem, answer.schedule) if answer.schedule else np.inf
        kept[key] = {"cost": cost, "bound": answer.bound, "progress": answer.progress}
        if options.keep:
            options.keep.write_text(json.dumps(kept))
    return kept[key]


def row_for(name, options):
    problem = problem_named(name)
    heft = js.solve(problem, method="heft")
    deadline = DEADLINE_OVER_HEFT * heft.makespan
    peer = peer_answer(name, problem, deadline, options)
    ours = [js.solve(problem, options.seconds, deadline=deadline, seed=seed) for seed in range(options.seeds)]
    costs = np.array([js.cost(problem, solution.schedule) for solution in ours])
    figures = deadline, js.cost(problem, heft.schedule), peer["bound"], peer["cost"], costs.mean()
    over = report.spread(100 * (costs / peer["cost"] - 1), "+.1f")
    return [name, *(f"{figure:.5g}" for figure in figures), over]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--peer-seconds", type=float, default=60)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--keep", type=pathlib.Path, help="a JSON file that keeps CP-SAT's answers between runs"
    )
    options = parser.parse_args()
    print(report.hardware())
    header = "deadline", "HEFT's cost", "CP-SAT's bound", "CP-SAT's cost", "our cost", "over CP-SAT (%)"
    report.print_table(
        f"ours in {options.seconds:g} s with {options.seeds} seeds, CP-SAT in {options.peer_seconds:g} s",
        ["graph", *header],
        [row_for(name, options) for name in options.names],
    )


if __name__ == "__main__":
    main()
