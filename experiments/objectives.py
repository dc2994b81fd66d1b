"""The search for objectives other than the makespan: python -m experiments.objectives tardiness quantile"""

import argparse

import numpy as np

import jaxsched as js
from experiments.report import print_table, run_parts, spread

# Tasks, processors, and the least and the greatest due time as shares of HEFT's makespan.
_TARDY = (40, 4, 0.2, 1.0), (40, 8, 0.1, 0.7), (40, 3, 0.4, 0.9), (100, 8, 0.2, 1.0), (300, 8, 0.2, 1.0)
_NOISY = (40, 4), (40, 8), (150, 8)
_FRESH_RUNS = 5_000


def tardiness(options: argparse.Namespace) -> None:
    rows = []
    for number, (tasks, processors, soonest, latest) in enumerate(_TARDY):
        problem = js.generators.layered(tasks, processors, seed=100 + number)
        random, heft = np.random.default_rng(number), js.solve(problem, method="heft").schedule
        problem = problem.replace(due=heft.makespan * random.uniform(soonest, latest, tasks))
        weights = random.integers(1, 11, tasks)
        objective = js.objectives.weighted_tardiness(weights)
        found = [
            js.solve(problem, options.seconds, seed=seed, objective=objective)
            for seed in range(options.seeds)
        ]
        values, peer = np.array([one.objective for one in found]), ""
        if options.cp_sat_seconds:
            from experiments.peers import cp_sat

            answer = cp_sat.least_tardy(problem, weights, options.cp_sat_seconds, options.workers)
            peer = f"{objective(problem, answer.schedule):,.0f}" + " (optimal)" * answer.proven
        over = f"{values.mean() / values.min() - 1:.2%}"
        rows.append(
            [tasks, processors, f"{objective(problem, heft):,.0f}", peer, spread(values, ",.0f"), over]
        )
    header = "tasks", "processors", "HEFT", "CP-SAT", "jaxsched", "mean over best"
    print_table(f"Weighted tardiness, {options.seeds} seeds of {options.seconds:g} s", header, rows)


def quantile(options: argparse.Namespace) -> None:
    rows = []
    for number, (tasks, processors) in enumerate(_NOISY):
        problem, seeds = js.generators.layered(tasks, processors, seed=200 + number), range(options.seeds)
        plain = [js.solve(problem, options.seconds, seed=seed) for seed in seeds]
        for name, noise in (
            ("0.1", 0.1),
            ("0.3", 0.3),
            ("0.05 or 0.6", np.resize([0.05, 0.6], (1, processors))),
        ):
            robust = [
                js.solve(
                    problem, options.seconds, seed=seed, objective=js.objectives.quantile(seed, noise, 0.95)
                )
                for seed in seeds
            ]
            before, after = (
                np.array([_fresh(problem, one, noise) for one in plans]) for plans in (plain, robust)
            )
            rows.append(
                [
                    tasks,
                    processors,
                    name,
                    spread(before, ".0f"),
                    spread(after, ".0f"),
                    spread(after / before - 1, "+.1%"),
                ]
            )
    header = "tasks", "processors", "noise", "planned for the makespan", "for the quantile", "change"
    print_table(f"The 95th percentile of {_FRESH_RUNS:,} fresh runs, {options.seeds} seeds", header, rows)


def _fresh(problem: js.Problem, solution: js.Solution, noise: np.ndarray | float) -> float:
    """By the simulator, which shares neither code nor draws with the objective."""
    runs = js.simulate(problem, solution, key=12345, noise=noise, samples=_FRESH_RUNS)
    return float(np.quantile(runs.makespan, 0.95))


if __name__ == "__main__":
    run_parts(__doc__, {"tardiness": tardiness, "quantile": quantile}, cpu_seconds=5)
