"""Problems with resources: generated ones, on which the search is tuned, and the stored clusters."""

import json

import numpy as np

import jaxsched as js
from experiments import report


def on_cluster(times, edges, need, capacity, licences):
    """`[n, k]` times, `[n, 4]` cores, memory, GPUs and licences, and `[k, 3]` of the first three."""
    need, capacity = np.asarray(need), np.asarray(capacity)
    machine = np.repeat(np.arange(len(capacity)), capacity[:, 0])
    return js.Problem.create(
        np.asarray(times, float)[:, machine],
        edges,
        np.where(machine[:, None] == machine, np.inf, 1),
        machine=machine,
        cores=need[:, 0],
        needs={"memory": need[:, 1], "gpus": need[:, 2], "licences": need[:, 3]},
        capacity={"memory": capacity[:, 1], "gpus": capacity[:, 2]},
        pools={"licences": licences},
    )


def stored_cluster(name):
    stored = json.loads((report.data_folder() / "clusters" / f"{name}.json").read_text())
    return on_cluster(*(stored[key] for key in ("times", "edges", "need", "capacity", "licences")))


def project(tasks, seed, density=0.75, strength=0.2):
    """A project on four pools. A task needs each with the chance `density`.

    At a `strength` of 0 a pool holds the largest need, and at 1 all that the earliest starts need at once.
    """
    random = np.random.default_rng(seed)
    time = random.integers(1, 11, tasks)
    edges = {
        (int(random.integers(max(child - tasks // 4, 0), child)), child)
        for child in range(3, tasks)
        for _ in range(random.integers(1, 3))
    }
    need = random.integers(1, 11, (4, tasks)) * (random.random((4, tasks)) < density)
    start = np.zeros(tasks)
    for parent, child in sorted(edges, key=lambda edge: edge[1]):
        start[child] = max(start[child], start[parent] + time[parent])
    peak = (need @ ((start[:, None] <= start) & (start < (start + time)[:, None]))).max(axis=1)
    pools = np.rint(10 + strength * (peak - 10))
    needs, pools = (dict(zip("abcd", rows, strict=True)) for rows in (need, pools))
    return js.Problem.create(time[:, None], sorted(edges), cores=0, needs=needs, pools=pools)


def batch(tasks, machines, seed):
    """Long jobs, mostly independent, of which some need the GPUs of every fourth machine or a licence."""
    random = np.random.default_rng(seed)
    cores = np.ceil(24 * random.random(tasks) ** 1.5).astype(int)
    gpus = random.integers(1, 3, tasks) * (random.random(tasks) < 0.15)
    memory = np.minimum(cores * random.integers(2, 9, tasks), 120)
    need = np.column_stack([cores, memory, gpus, random.random(tasks) < 0.12])
    capacity = [[32, 256, 4] if machine % 4 == 3 else [32, 128, 0] for machine in range(machines)]
    children = np.flatnonzero(random.random(tasks) < 0.2)
    edges = [(random.integers(child), child, random.integers(500)) for child in children if child]
    times = np.tile(np.ceil(random.gamma(2.5, 1600, (tasks, 1))), machines)
    return on_cluster(times, edges, need, capacity, max(machines // 2, 1))


def workflow(tasks, machines, seed, width=4.0, cores=None):
    """A layered graph on machines of four kinds and speeds, or all with so many `cores`."""
    random = np.random.default_rng(seed)
    edges = js.generators.layered(tasks, 1, shape=width, density=2, seed=seed).edges
    kinds = np.array([[32, 128, 0], [16, 64, 0], [24, 96, 0], [8, 256, 0]])[np.arange(machines) % 4]
    capacity = np.array([[cores, 4 * cores, 0]] * machines) if cores else kinds
    speed = np.array([1, 1.5, 1.2, 0.8])[np.arange(machines) % 4]
    wide = random.choice([1, 2, 4, 6, 8, 12], tasks)
    need = np.column_stack([wide, random.integers(1, 61, tasks), 0 * wide, 0 * wide])
    times = np.ceil(random.lognormal(5.6, 0.7, (tasks, 1)) / speed)
    return on_cluster(
        times, np.column_stack([edges, random.integers(50, size=len(edges))]), need, capacity, 0
    )
