"""What a mix of features costs: those that do not bind, tight deadlines, bills with resources, and size.

python -m experiments.mixes [idle] [deadlines] [bills] [large] [--seconds 1] [--seeds 2] [--cp-sat-seconds 10]
"""

import time

import numpy as np

import jaxsched as js
from experiments import report
from experiments.resources_parts import instances
from experiments.shops_parts.instances import flexible_shop, job_shop

KINDS = {
    "graph": lambda: js.generators.layered(200, 8, seed=7),
    "job shop": lambda: job_shop(15, 15, seed=7),
    "flexible shop": lambda: flexible_shop(15, 10, 10, 3, 0.4, seed=7),
    "project": lambda: instances.project(90, seed=7),
    "cluster": lambda: instances.workflow(150, 4, seed=7),
    "independent": lambda: js.generators.etc_cv(256, 16, seed=7),
}


def _with_idle_pool(problem):
    """Two tasks could overdraw it, but one waits for the other anyway. Without edges, one task needs it."""
    need = np.zeros(len(problem.times))
    need[problem.edges[0] if len(problem.edges) else 0] = 1
    return problem.replace(needs=problem.needs | {"idle": need}, pools=problem.pools | {"idle": 1})


IDLE = {
    "deadline": lambda problem, plain: (problem, {"deadline": 10 * plain}),
    "budget": lambda problem, plain: (problem.replace(price=1.0, rent=1.0), {"budget": 1e12}),
    "ports": lambda problem, plain: (problem.replace(port=1e9), {}),
    "pool": lambda problem, plain: (_with_idle_pool(problem), {}),
}


def idle(options):
    def mean_makespan(problem, limits):
        return np.mean([js.solve(problem, options.seconds, seed=seed, **limits).makespan for seed in seeds])

    seeds, losses = range(options.seeds), {}
    for kind, make in KINDS.items():
        plain = mean_makespan(problem := make(), {})
        losses[kind] = [100 * (mean_makespan(*add(problem, plain)) / plain - 1) for add in IDLE.values()]
    everything = np.array(list(losses.values()))
    report.print_table(
        f"Per cent lost to a feature that does not bind, in {options.seconds:g} s: "
        f"{everything.mean():.2f} on average, and {everything.max():.2f} at worst",
        ["kind", *IDLE],
        [[kind, *(f"{loss:.2f}" for loss in own)] for kind, own in losses.items()],
    )


def deadlines(options):
    def is_met(problem, deadline, seed):
        try:
            return js.solve(problem, options.seconds, seed=seed, deadline=deadline).makespan <= deadline
        except js.NoScheduleError:
            return False

    rows = []
    for kind, make in KINDS.items():
        deadline = 1.03 * js.solve(problem := make(), options.seconds).makespan
        both = problem, problem.replace(price=1.0 + problem.machine)
        rows.append(
            [kind, *(sum(is_met(one, deadline, seed + 1) for seed in range(options.seeds)) for one in both)]
        )
    title = f"Of {options.seeds} seeds, those that meet a deadline 3% over the plain search's makespan"
    report.print_table(title, ["kind", "without prices", "for the least cost"], rows)


def _priced_cluster(seed):
    """8 to 20 tasks with cores, memory and a licence, on three machines that cost more if they are faster."""
    random, tasks = np.random.default_rng(seed), 8 + 4 * (seed % 4)
    edges = js.generators.layered(tasks, 1, seed=seed).edges
    need = np.column_stack([random.integers(1, high, tasks) for high in (4, 9, 2, 3)]) - [0, 0, 1, 1]
    times = np.ceil(random.integers(4, 30, (tasks, 1)) / np.array([1, 1.5, 2.5]))
    links = np.column_stack([edges, random.integers(5, size=len(edges))])
    problem = instances.on_cluster(times, links, need, [[3, 10, 0], [4, 12, 0], [4, 8, 0]], 2)
    return problem.replace(
        price=np.array([0, 1, 2])[problem.machine], rent=[1, 2, 4], billing_period=[10, 0, 5]
    )


def bills(options):
    from experiments.peers import cumulative

    rows, gaps = [], []
    for seed in range(12):
        heft = js.solve(problem := _priced_cluster(seed), method="heft")
        deadline = np.ceil(1.4 * heft.makespan)
        cheapest = cumulative.solve(problem, options.cp_sat_seconds, options.workers, deadline=deadline)
        least = js.cost(problem, cheapest.schedule)
        budget = (least + js.cost(problem, heft)) / 2
        shortest = cumulative.solve(
            problem, options.cp_sat_seconds, options.workers, first=cheapest.schedule, budget=budget
        )
        ours = (
            js.solve(problem, options.seconds, **limit).objective
            for limit in ({"deadline": deadline}, {"budget": budget})
        )
        gaps.append(
            [
                100 * (own / peer - 1)
                for own, peer in zip(ours, (least, shortest.schedule.makespan), strict=True)
            ]
        )
        cells = (
            f"{gap:.2f}{'*' * peer.proven}" for gap, peer in zip(gaps[-1], (cheapest, shortest), strict=True)
        )
        rows.append([len(problem.times), *cells])
    report.print_table(
        f"Per cent over CP-SAT's {options.cp_sat_seconds:g} s, in {options.seconds:g} s; * is a proof",
        ["tasks", "cost within a deadline", "makespan within a budget"],
        [*rows, ["mean", *(f"{gap:.2f}" for gap in np.mean(gaps, axis=0))]],
    )


LARGE = {
    "a graph on 16 processors": lambda tasks: js.generators.layered(tasks, 16),
    "ports, 4 machines": lambda tasks: js.generators.layered(tasks, 4).replace(port=1.0),
    "memory, 16 machines of 16 cores": lambda tasks: instances.workflow(tasks, 16, 0, cores=16),
}


def large(options):
    def timed(problem, **limit):
        began = time.perf_counter()
        return js.solve(problem, **limit), time.perf_counter() - began

    rows = []
    for kind, make in LARGE.items():
        small, big = make(5_000), make(50_000)
        before, after = (min(timed(one, generations=0)[1] for _ in range(2)) for one in (small, big))
        solution, seconds = timed(big, seconds=4)
        gain = 100 * (1 - solution.makespan / solution.heft_makespan)
        rows.append([kind, *(f"{figure:.2f}" for figure in (before, after, after / before, seconds, gain))])
    header = "first plan at 5,000", "at 50,000", "growth", "`seconds=4` at 50,000", "per cent under HEFT"
    report.print_table("Seconds of a whole call, with the bound and the check", ["kind", *header], rows)


if __name__ == "__main__":
    report.run_parts(
        __doc__, {part.__name__: part for part in (idle, deadlines, bills, large)}, cpu_seconds=1
    )
