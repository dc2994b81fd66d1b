"""What each part of the default algorithm earns, on freshly generated graphs of many shapes.

python -m experiments.ablation [--runs TASKSxPROCESSORSxGENERATIONS | SETxGENERATIONS ...] [--seeds 4]

A set is `sinnen` or `flexible-jobshop`, from the data folder.
All variants, graphs and seeds of a run are one `vmap`, which wants a GPU.
"""

import argparse
import dataclasses

import jax
import numpy as np

import jaxsched as js
from experiments import report

SETS = {"sinnen": "optimal.csv", "flexible-jobshop": "best.csv"}
VARIANTS = {
    "crossover": {"crossover_rate": 0},
    "copies of the best": {"turnover": 0},
    "accepting worse moves": {"temperature": 0, "final_temperature": 0},
    "the soft maximum": {"softness": 1e-4, "final_softness": 1e-4},
    "narrow windows": {"narrowest": 1},
    "wide windows": {"widest": 0.5},
    "freeing random tasks": {"freed": 0},
    "minding the run time": {"bias": 0},
}


def graphs(tasks, processors, seed):
    """One problem of each shape and weight of transfers, of about this size."""
    make, rng, problems = js.generators, np.random.default_rng(seed), []
    for ccr in 0.25, 1, 5:
        options = {"processors": processors, "ccr": ccr, "seed": seed}
        uneven, stretch = make.layered(tasks, **options), 10 ** rng.uniform(-5, 0, (tasks, 1))
        problems += [
            make.layered(tasks, **options),
            make.layered(tasks, shape=2, heterogeneity=0, **options),
            uneven.replace(times=uneven.times * stretch, data=uneven.data * stretch.mean()),
            make.laplace(int(tasks**0.5), **options),
            make.fork_join(tasks // 2 - 2, stages=2, **options),
            make.tree(tasks, inward=bool(seed % 2), **options),
            make.cholesky(int((6 * tasks) ** (1 / 3)) - 1, **options),
            make.montage(tasks // 6, **options),
        ]
    return problems


def problems_of(kind, seed):
    """`kind` is a size or a set."""
    if kind not in SETS:
        return graphs(*map(int, kind.split("x")), seed)
    rows = report.read_csv(f"{kind}/{SETS[kind]}")
    return [js.read(report.data_folder() / kind / row["file"]) for row in rows]


def changed(cfg, changes):
    private = {name: value for name, value in changes.items() if name in cfg._tuning._fields}
    public = {name: value for name, value in changes.items() if name not in private}
    return dataclasses.replace(cfg, **public, _tuning=cfg._tuning._replace(**private))


def makespans(problems, cfg, variants):
    """`[variants, problems]` checked makespans."""
    configs = [changed(cfg, changes) for changes in variants]
    stacked = jax.tree.map(lambda own, *leaves: np.array(leaves, type(own)), cfg, *configs)
    keys = jax.random.split(jax.random.key(0), len(problems))
    search = jax.vmap(jax.vmap(js.evolve, (None, None, 0)), (0, 0, None))
    results = search(keys, js.stack(problems), stacked)
    for problem, schedules in zip(problems, js.unstack(results.schedule), strict=True):
        for schedule in js.unstack(schedules):
            js.check(problem, schedule)
    return np.asarray(results.makespan).T


def losses(problems, cfg):
    """`[variants, problems]`, by how many per cent each variant's makespan is longer than `cfg`'s."""
    found = makespans(problems, cfg, [{}, *VARIANTS.values()])
    return 100 * (found[1:] / found[:1] - 1)


def with_error(values):
    return f"{values.mean():+.2f} ± {values.std() / len(values) ** 0.5:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", default=["50x2x100", "100x8x100", "300x16x100", "1000x16x10"])
    parser.add_argument("--seeds", type=int, default=4, help="graphs of each of the 24 kinds")
    options = parser.parse_args()
    print(report.hardware(), flush=True)
    columns = []
    for run in options.runs:
        kind, generations = run.rsplit("x", 1)
        problems = [problem for seed in range(options.seeds) for problem in problems_of(kind, seed)]
        cfg = js.Config(generations=int(generations))
        columns.append(map(with_error, losses(problems, cfg)))
    title = "Per cent longer without each part, in as many generations (± the standard error over graphs)"
    report.print_table(title, ["without", *options.runs], zip(VARIANTS, *columns, strict=True))


if __name__ == "__main__":
    main()
