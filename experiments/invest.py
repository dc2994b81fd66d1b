"""`invest` beside even splits, and beside random search with as many scheduler calls.

python -m experiments.invest
"""

import warnings

import numpy as np

import jaxsched as js
from experiments.report import data_folder, hardware, print_table, spread, timed
from jaxsched._apps.invest.upgrades import Upgrades, upgrades_of
from jaxsched._timing.replay import replay

WORKFLOWS = "Montage_100", "CyberShake_100", "Epigenomics_100"
MACHINES, BANDWIDTH = 8, 5e6
# The budget would double every machine. Doubling a link costs a tenth of a machine.
BUDGET, PRICES = 8.0, {"speed_price": 1.0, "bandwidth_price": 0.1}
CALLS, SEEDS = 40, 10


def heft_makespan(problem: js.Problem, upgrades: Upgrades, shares: np.ndarray) -> float:
    bought = upgrades.bought(problem, shares / shares.sum())
    plan = js.heft(bought)
    plan = replay(bought, plan)
    js.check(bought, plan)
    return float(plan.makespan)


def random_search(problem: js.Problem, upgrades: Upgrades, seed: int) -> float:
    """Draws the machines' part of the budget, and how evenly it is split among machines and among links."""
    random = np.random.default_rng(seed)

    def shares() -> np.ndarray:
        part, evenness = random.random(), 10 ** random.uniform(-1, 1)
        machines, links = (
            random.dirichlet([evenness] * n) for n in (MACHINES, len(upgrades.items) - MACHINES)
        )
        return np.append(part * machines, (1 - part) * links)

    return min(heft_makespan(problem, upgrades, shares()) for _ in range(CALLS))


def row(name: str) -> list[str]:
    problem = js.read(data_folder() / f"dax/{name}.xml", processors=MACHINES, bandwidth=BANDWIDTH)
    upgrades = upgrades_of(problem, BUDGET, **PRICES)
    splits = np.ones(len(upgrades.items)), 1.0 * (upgrades.items < MACHINES)
    ours = timed(lambda: js.invest(problem, BUDGET, rounds=CALLS, **PRICES))
    return [
        name,
        *(f"{heft_makespan(problem, upgrades, shares):.1f}" for shares in splits),
        spread((random_search(problem, upgrades, seed) for seed in range(SEEDS)), ".1f"),
        f"{ours.result.makespan:.1f}",
        f"{ours.result.links.sum() / BUDGET:.0%}",
        f"{ours.median:.2f} + {ours.compile_seconds:.1f}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(hardware())
    header = "workflow", "even", "even, machines only", "random search", "invest", "on links", "s + compiling"
    print_table(f"Makespan in seconds, after {CALLS} calls of HEFT", header, map(row, WORKFLOWS))
