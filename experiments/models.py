"""Shops and projects with lags, setups, calendars and modes, against their records and beside PyJobShop.

python -m experiments.models classes factories [--seconds 5] [--seeds 2] [--cp-sat-seconds 5]
"""

import functools
import time

import jax
import numpy as np
import pyjobshop

import jaxsched as js
from experiments import report
from experiments.models_parts import instances


def peer(data, options):
    """PyJobShop's objective with CP-SAT. It is NaN without a plan, and `inf` if it is left out."""
    # For more tasks, building its model takes far longer than the search.
    if not options.cp_sat_seconds or data.num_tasks > (260 if data.constraints.same_sequence else 1000):
        return np.inf
    found = pyjobshop.solve(
        data, time_limit=options.cp_sat_seconds, display=False, num_workers=options.workers
    )
    return found.objective if found.objective < np.inf else np.nan


def ours(problem, objective, options, optimum=0.0, **settings):
    """The objective for each seed."""
    for seed in range(options.seeds):
        try:
            found = report.solve_until(
                problem, options.seconds, optimum, seed, objective=objective, **settings
            )
        except js.NoScheduleError:
            yield np.nan
        else:
            yield found.objective


def _mean(gaps):
    """`gaps` are `[instances, seeds]`. It says how many instances got no plan."""
    missing, counts = np.isnan(gaps).any(axis=1), np.isfinite(gaps).all(axis=1)
    if not counts.any():
        return "-"
    means = gaps[counts].mean(axis=0)
    text = report.spread(means) if len(means) > 1 else f"{means[0]:.2f}"
    text += f" on {counts.sum()}" * (not counts.all())
    return text + f"; no plan for {missing.sum()}" * bool(missing.any())


def classes(options, names=tuple(instances.CLASSES)):
    """A run ends once it has a proven optimum, since nothing is left to find."""
    table = []
    for name in names:
        gaps = []
        for row in report.read_csv(f"models/{name}/best.csv"):
            if row["best_known"] == "infeasible":
                continue
            data = instances.CLASSES[name](path := report.data_folder() / "models" / name / row["instance"])
            problem = instances.with_calendars(path) if name == "calendars" else js.read(data)
            objective = "tardiness" if name.startswith("tardiness") else "makespan"
            solve = functools.partial(ours, problem, objective, options, float(row["lower_bound"] or 0))
            alone = solve(exact=False) if name in ("time-lags", "open-shop") else [np.inf] * options.seeds
            values = np.array([peer(data, options), *solve(), *alone])
            gaps.append(100 * (values / float(row["best_known"]) - 1))
            print(name, row["instance"], gaps[-1].round(2), flush=True)
        table.append([name, len(gaps), *map(_mean, np.split(np.array(gaps), [1, 1 + options.seeds], axis=1))])
    header = "class", "instances", "PyJobShop", "jaxsched", "the core alone"
    report.print_table(f"Per cent over the best published in {options.seconds:g} s", header, table)


def factories(options):
    rows = []
    for orders, stations in (12, 8), (25, 8), (80, 16):
        data = instances.factory(orders, stations, seed=0)
        found = report.spread(ours(js.read(data), "tardiness", options), ".0f")
        rows.append([orders, stations, f"{peer(data, options):.0f}", found])
    header = "orders", "stations", "PyJobShop", "jaxsched"
    report.print_table(f"Weighted tardiness in {options.seconds:g} s", header, rows)


def batch(options, count=1000, checked=50):
    """Factories of 12 orders as one batch of `evolve`, and as a list for `solve`."""
    problems = [js.read(instances.factory(12, 8, seed)) for seed in range(count)]
    config, keys = (
        js.Config(population=16, generations=10, objective="tardiness"),
        jax.random.split(jax.random.key(0), count),
    )
    search = jax.jit(jax.vmap(lambda key, problem: js.evolve(key, problem, config)))
    timing = report.timed(functools.partial(search, keys, js.stack(problems)), repeats=1)
    results = js.unstack(timing.result)[:checked]
    for problem, result in zip(problems, results, strict=False):
        js.check(problem, result.schedule)
    mean = np.mean([result.objective for result in results])
    rows = [["`evolve`", f"{count / timing.median:.0f}", f"{mean:.0f}", f"{timing.compile_seconds:.0f}"]]
    began = time.perf_counter()
    solutions = js.solve(problems, generations=2, objective="tardiness")
    mean = np.mean([solution.objective for solution in solutions[:checked]])
    rows.append(["`solve`", f"{count / (time.perf_counter() - began):.0f}", f"{mean:.0f}", ""])
    report.print_table(f"{count} factories", ("", "a second", "mean tardiness", "compiling"), rows)


PARTS = {part.__name__: part for part in (classes, factories, batch)} | {
    name: functools.partial(classes, names=[name]) for name in instances.CLASSES
}

if __name__ == "__main__":
    report.run_parts(__doc__, PARTS, cpu_seconds=5)
