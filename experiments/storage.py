"""The makespan within a limit on storage, beside a depth-first order and HEFT.

python -m experiments.storage samples recorded [--seconds 2] [--seeds 3]
"""

import numpy as np

import jaxsched as js
from experiments import report
from experiments.engines_parts import recorded as workflows
from jaxsched._model.rules.thrift import thrifty_order
from jaxsched._objectives.storage import STORAGE

CORES = 8


def _depth_first(problem):
    """The peak of that order with one task at a time, and the priorities that give it."""
    peak, order = thrifty_order(problem.keeps, problem.edges, *problem.edges.T, problem._topology.order)
    return peak, -np.argsort(order)


def _listed(problem, priority):
    """Each task goes where it ends first, in the order of the priorities and within the problem's limit."""
    return js.evaluate(problem, np.full(len(priority), -1), priority)


def samples(options):
    """30 samples of three steps on 8 cores. A sample keeps two files, and there is room for six samples."""
    gaps = []
    for seed in range(options.seeds):
        random = np.random.default_rng(seed)
        times = np.tile([2, 10, 3], 30) * random.lognormal(0, 0.3, 90)
        edges = [(task, task + 1) for task in range(90) if task % 3 < 2]
        keeps = np.tile([1, 1, 0], 30) * np.repeat(random.uniform(0.5, 1.5, 30), 3)
        for cores in 4, 8:
            problem = js.Problem.create(times[:, None].repeat(cores, 1), edges, keeps=keeps, storage=12)
            plans = _listed(problem, _depth_first(problem)[1]), js.solve(problem, options.seconds, seed=seed)
            bounds = times.sum() / cores, js.lower_bound(problem)
            gaps.append(
                [100 * (value / bounds[0] - 1) for value in (bounds[1], *(one.makespan for one in plans))]
            )
    columns = np.reshape(gaps, (-1, 2, 3)).transpose(1, 2, 0)
    rows = [[cores, *map(report.spread, own)] for cores, own in zip((4, 8), columns, strict=True)]
    report.print_table(
        "Per cent over the load bound", ("cores", "our bound", "depth first", "jaxsched"), rows
    )


def recorded(options):
    """Each cell is the makespan and the peak, as shares of those of HEFT without a limit."""
    rows = []
    for name in workflows.NAMES:
        problem = workflows.workflow(name, processors=CORES, bandwidth="inf", storage="inf")
        heft, (least, priority) = js.solve(problem, method="heft").schedule, _depth_first(problem)
        most, free = STORAGE.value(problem, heft), _listed(problem, priority)

        def cell(plans, problem=problem, heft=heft, most=most):
            peak = max(STORAGE.value(problem, plan) for plan in plans)
            return f"{np.mean([plan.makespan for plan in plans]) / heft.makespan:.2f} at {peak / most:.2f}"

        rows.append([name.partition("-")[0], len(priority), cell([free])])
        for limit in (least + most) / 2, least * 1.001:
            own = problem.replace(storage=limit)
            found = [js.solve(own, options.seconds, seed=seed).schedule for seed in range(options.seeds)]
            rows[-1] += cell([_listed(own, priority)]), cell(found)
    header = "depth first", "the same, halfway", "jaxsched, halfway", "depth first, least", "jaxsched, least"
    report.print_table("Makespan at peak storage", ("workflow", "tasks", *header), rows)


if __name__ == "__main__":
    report.run_parts(__doc__, {"samples": samples, "recorded": recorded}, cpu_seconds=2)
