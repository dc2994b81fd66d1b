"""The time of one run, and speedup_c against the same algorithm compiled for one core."""

import functools
import time

import jax
import numpy as np

import jaxsched as js
from experiments.paper_parts.benchmarks import BENCHMARKS, checked_speedup, compile_all
from experiments.report import print_table, timed


def report(effective: list[int], populations: list[int]) -> None:
    """Times each graph's first matrix at its effective population, and at the largest."""
    from experiments.peers import sequential  # Only this part needs Numba.

    cases = [
        (benchmark, benchmark.problems()[0], js.Config.paper(population=size), size == own)
        for benchmark, own in zip(BENCHMARKS, effective, strict=True)
        for size in sorted({own, populations[-1]})
    ]
    key = jax.random.key(0)
    programs = compile_all(js.evolve.lower(key, problem, cfg) for _, problem, cfg, _ in cases)
    sequential.evolve(cases[0][1], population=10)

    rows = []
    for (benchmark, problem, cfg, is_effective), program in zip(cases, programs, strict=True):
        # The problem is passed from the host each time, since the paper counts transfers.
        ours = timed(functools.partial(program, key, problem, cfg), repeats=5)
        began = time.perf_counter()
        schedule = sequential.evolve(problem, cfg.population)
        one_core = time.perf_counter() - began
        quality = (checked_speedup(problem, found) for found in (ours.result.schedule, schedule))
        parallel, serial = benchmark.seconds.get(cfg.population, ("", ""))
        rows.append(
            [
                benchmark.name,
                cfg.population,
                f"{ours.median:.4f} ± {np.ptp(ours.seconds) / 2:.4f}",
                f"{one_core:.3f}",
                f"{one_core / ours.median:.1f}",
                f"yes (paper: {benchmark.effective_speedup})" if is_effective else "",
                " / ".join(f"{value:.2f}" for value in quality),
                f"{parallel} / {serial}" if parallel else "",
            ]
        )
    header = "graph", "population", "ours, s", "Numba, s", "speedup_c", "effective", "speedup_q of both"
    title = "100 generations (ours: median of 5 runs ± half their range)"
    print_table(title, [*header, "paper's GPU / CPU, s"], rows)
