"""Table 3: speedup_q against population. All graphs, matrices and runs of a population are one `vmap`."""

import jax
import numpy as np

import jaxsched as js
from experiments.paper_parts.benchmarks import BENCHMARKS, MATRICES, checked_speedup, compile_all
from experiments.report import print_table


def report(populations: list[int], runs: int) -> list[int]:
    """Returns each graph's effective population: the first with its greatest speedup_q, as printed."""
    problems = [problem for benchmark in BENCHMARKS for problem in benchmark.problems()]
    stack, keys = js.stack(problems), jax.random.split(jax.random.key(0), (len(problems), runs))
    batch = jax.jit(jax.vmap(jax.vmap(js.evolve, (0, None, None)), (0, 0, None)))
    configs = [js.Config.paper(population=size) for size in populations]
    programs = compile_all(batch.lower(keys, stack, cfg) for cfg in configs)

    speedup = np.zeros((len(populations), len(problems), runs))
    for row, program, cfg in zip(speedup, programs, configs, strict=True):
        results = js.unstack(program(keys, stack, cfg).schedule)
        for cell, problem, schedules in zip(row, problems, results, strict=True):
            cell[:] = [checked_speedup(problem, schedule) for schedule in js.unstack(schedules)]
    by_run = speedup.reshape(len(populations), len(BENCHMARKS), MATRICES, runs).mean(axis=2)
    mean = by_run.mean(axis=2)

    published = np.array([benchmark.speedup[: len(populations)] for benchmark in BENCHMARKS]).T
    rows = [
        [size, *(f"{ours:.2f} ({theirs:.2f})" for ours, theirs in zip(*pair, strict=True))]
        for size, *pair in zip(populations, mean, published, strict=True)
    ]
    distance = mean / published - 1
    rows.append(["furthest", *(f"{max(column, key=abs):+.1%}" for column in distance.T)])
    rows.append(["runs differ by", *(f"{widest:.2f}" for widest in np.ptp(by_run, axis=2).max(axis=0))])
    title = f"speedup_q (the paper's in brackets): mean of {MATRICES} matrices and {runs} runs"
    print_table(title, ["population", *(benchmark.name for benchmark in BENCHMARKS)], rows)
    return [populations[first] for first in mean.round(2).argmax(axis=0)]
