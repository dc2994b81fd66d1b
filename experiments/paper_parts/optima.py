"""The columns that the paper lacks: HEFT, our default, and CP-SAT with its proofs."""

import numpy as np

import jaxsched as js
from experiments.paper_parts.benchmarks import BENCHMARKS, MATRICES, checked_speedup
from experiments.report import print_table, solve_until

OUR_SECONDS, CP_SAT_SECONDS = 5, 5


def report() -> None:
    from experiments.peers import cp_sat  # Only this part needs OR-Tools.

    rows = []
    for benchmark in BENCHMARKS:
        speedups, proven, equalled = [], 0, 0
        for problem in benchmark.problems():
            peer = cp_sat.solve(problem, CP_SAT_SECONDS)
            ours = solve_until(problem, OUR_SECONDS, peer.schedule.makespan if peer.proven else 0)
            schedules = js.heft(problem), ours.schedule, peer.schedule
            speedups.append([checked_speedup(problem, schedule) for schedule in schedules])
            proven += peer.proven
            equalled += peer.proven and ours.makespan == peer.schedule.makespan
        rows.append(
            [benchmark.name, *(f"{mean:.3f}" for mean in np.mean(speedups, axis=0)), proven, equalled]
        )
    header = "graph", "HEFT", f"default, {OUR_SECONDS} s", f"CP-SAT, {CP_SAT_SECONDS} s", "proven", "equalled"
    print_table(f"speedup_q: mean of {MATRICES} matrices, seed 0", header, rows)
