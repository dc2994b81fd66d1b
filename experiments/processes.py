"""Passes a second of one process, and of two that search together, each held to one CPU core. Linux only.

python -m experiments.processes [--seconds 10] [--seeds 3]
"""

import argparse
import concurrent.futures
import multiprocessing
import os
import socket

import jax
import numpy as np

import jaxsched as js
from experiments import report


def search(address, count, number, options):
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[number]})
    jax.distributed.initialize(
        address, count, number, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    problem = js.generators.layered(300, 8)
    runs = [
        js.solve(problem, options.seconds, seed=seed, devices=jax.devices()) for seed in range(options.seeds)
    ]
    jax.distributed.shutdown()
    return np.array([[run.evaluations / run.seconds, run.makespan] for run in runs])


def together(count, options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with concurrent.futures.ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        jobs = [pool.submit(search, address, count, number, options) for number in range(count)]
        runs = np.array([job.result() for job in jobs])
    # Each process counts its own work, and all have the same plan.
    return runs[..., 0].sum(axis=0), runs[0, :, 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print(report.hardware())
    results = {count: together(count, options) for count in (1, 2)}
    rows = [
        [
            count,
            report.spread(rate, ".0f"),
            f"{rate.mean() / results[1][0].mean():.2f}",
            report.spread(makespan, ".1f"),
        ]
        for count, (rate, makespan) in results.items()
    ]
    header = "processes", "passes a second", "ratio", "makespan"
    report.print_table(
        f"300 tasks on 8 processors, {options.seconds:g} s, {options.seeds} seeds", header, rows
    )


if __name__ == "__main__":
    main()
