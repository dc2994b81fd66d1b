"""Figure 5: time and quality on GJ-21 against generations, population and sampling rate."""

import functools
import pathlib

import jax
import numpy as np
from matplotlib.figure import Figure

import jaxsched as js
from experiments.paper_parts.benchmarks import GJ_21, checked_speedup, compile_all
from experiments.report import print_table, timed


def draw(path: pathlib.Path, populations: list[int], runs: int) -> None:
    sweeps = {
        "generations": [10, 25, 100, 400],
        "population": populations[::2],
        "sampling_rate": [0.0, 0.1, 0.5, 1.0],
    }
    problems, keys = GJ_21.problems(), jax.random.split(jax.random.key(0), runs)
    points = [(name, value) for name, values in sweeps.items() for value in values]
    configs = [js.Config.paper(**{"population": 256, name: value}) for name, value in points]
    programs = compile_all(js.evolve.lower(keys[0], problems[0], cfg) for cfg in configs)

    searches = list(zip(programs, configs, strict=True))
    timings = [timed(functools.partial(program, keys[0], problems[0], cfg)) for program, cfg in searches]
    measured = {}
    for point, (program, cfg), timing in zip(points, searches, timings, strict=True):
        quality = [[checked_speedup(p, program(key, p, cfg).schedule) for p in problems] for key in keys]
        by_run = np.mean(quality, axis=1)
        measured[point] = 1e3 * timing.median, by_run.mean(), np.ptp(by_run) / 2
    rows = [[*point, f"{t:.1f}", f"{q:.3f} ± {half:.3f}"] for point, (t, q, half) in measured.items()]
    title = f"Figure 5: GJ-21, from population 256 and 100 generations (± half the range of {runs} runs)"
    print_table(title, ("setting", "value", "ms", "speedup_q"), rows)

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots(2, len(sweeps), sharex="col", sharey="row")
    for (above, below), (name, values) in zip(axes.T, sweeps.items(), strict=True):
        millis, quality, half = np.array([measured[name, value] for value in values]).T
        above.errorbar(values, quality, half, marker="o", capsize=3)
        below.semilogy(values, millis, marker="o", color="tab:orange")
        below.set(xlabel=name.replace("_", " "), xscale="linear" if name == "sampling_rate" else "log")
        below.set_xticks(values, [f"{value:g}" for value in values])
        below.set_xticks([], minor=True)
    for axis in axes.flat:
        axis.grid(alpha=0.3)
    axes[0, 0].set_ylabel("speedup_q")
    axes[1, 0].set_ylabel("time of one run, ms")
    figure.suptitle(f"Config.paper() on GJ-21 ({jax.devices()[0].device_kind})")
    figure.savefig(path, dpi=100)
