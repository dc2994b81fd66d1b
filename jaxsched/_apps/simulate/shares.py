"""What a simulated makespan hangs on. With ports there is no gradient, so the shares come from more runs."""

import dataclasses
import itertools

import numpy as np

from jaxsched._apps.simulate.simulate import noisy_runs
from jaxsched._gradients.samples import Samples, sigma_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.replay import replay
from jaxsched._timing.waits import critical_path

# All runs together have about this many tasks and edges, which takes some seconds.
_MOST_SIMULATED, _FEWEST_RUNS = 200_000, 10
_FASTER = 1.1


def sampled_runs(problem: Problem, plan: Schedule, variation: float, count: int, seed: int) -> Samples:
    """`sampled_replays` for a problem with ports. A large one gets fewer than `count`."""
    tasks, edge_of = len(problem.times), {(u, v): at for at, (u, v) in enumerate(problem.edges.tolist())}
    count = min(count, max(_MOST_SIMULATED // (tasks + len(edge_of)), _FEWEST_RUNS))
    makespans, (critical, on_task), on_edge = [], np.zeros((2, tasks)), np.zeros(len(problem.edges))
    for run in noisy_runs(problem, plan, sigma_of(variation), count, np.random.default_rng(seed)):
        path = critical_path(problem, run)
        makespans.append(run.makespan)
        critical[path] += 1
        on_task[path] += (run.finish - run.start)[path]
        for pair in filter(edge_of.__contains__, itertools.pairwise(path)):
            on_edge[edge_of[pair]] += run.start[pair[1]] - run.finish[pair[0]]
    return Samples(np.array(makespans), critical / count, on_task / count, on_edge / count)


def port_shares(problem: Problem, plan: Schedule) -> np.ndarray:
    """`[k]`: by what share the plan shortens, for each share by which a port and its links get faster."""
    shares = np.zeros(len(problem.port))
    for machine in np.unique(problem.machine[plan.processor]) if plan.makespan else ():
        own = problem.machine == machine
        faster = dataclasses.replace(
            problem,
            port=problem.port * np.where(np.arange(len(shares)) == machine, _FASTER, 1),
            bandwidth=problem.bandwidth * np.where(own[:, None] != own, _FASTER, 1),
        )
        shares[machine] = np.log(plan.makespan / replay(faster, plan).makespan) / np.log(_FASTER)
    return shares
