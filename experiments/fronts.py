"""`pareto` with its defaults beside the list schedulers, on real workflows and local machines with a cloud.

python -m experiments.fronts [--seeds 3]
"""

import argparse
import warnings

import jax
import numpy as np

import jaxsched as js
from experiments import report
from experiments.deadline import PLATFORM
from jaxsched._apps.front import exact_front
from jaxsched._objectives.objective import objective_of

WORKFLOWS = "Montage_100", "CyberShake_100", "Epigenomics_100", "Inspiral_100", "Sipht_100"
BASELINES = "heft", "cheapest_first", "cost_weighted"


def row_for(name, seeds):
    problem = js.read(report.data_folder() / "dax" / f"{name}.xml", platform=PLATFORM)
    plans = [js.solve(problem, method=method).schedule for method in BASELINES]
    baselines = np.array([[plan.makespan, js.cost(problem, plan)] for plan in plans])
    fronts = []

    def search():
        fronts.append(jax.device_get(js.pareto(jax.random.key(len(fronts)), problem)))

    timing = report.timed(search, seeds - 1)
    # Replayed in float64, and checked.
    points = [
        exact_front(
            problem, list(map(objective_of, front.names)), list(map(front.schedule, range(front.valid.sum())))
        ).objectives
        for front in fronts
    ]
    matched = sum(
        (own <= point[None] * (1 + 1e-9)).all(axis=1).any() for own in points for point in baselines
    )
    makespan, cost = baselines[0]
    savings = [
        100 * (1 - own[own[:, 0] <= makespan * (1 + 1e-9), 1].min(initial=np.inf) / cost) for own in points
    ]
    return [
        name,
        report.spread(map(len, points), ".0f"),
        f"{matched} of {len(baselines) * seeds}",
        report.spread(savings, ".1f"),
        report.spread((100 * (1 - own[0, 0] / makespan) for own in points), ".1f"),
        f"{timing.median:.1f} + {timing.compile_seconds:.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="2 or more")
    seeds = parser.parse_args().seeds
    warnings.simplefilter("ignore")
    print(report.hardware(), flush=True)
    header = (
        "workflow",
        "points",
        "baselines matched",
        "saved at HEFT's makespan (%)",
        "fastest under HEFT (%)",
        "s + compiling",
    )
    report.print_table(
        f"Fronts of makespan and cost, {seeds} seeds", header, [row_for(name, seeds) for name in WORKFLOWS]
    )


if __name__ == "__main__":
    main()
