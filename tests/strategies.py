"""Random problems with every awkward feature."""

import numpy as np
from hypothesis import strategies as st

import jaxsched as js
from jaxsched._model.by_site import possible_times
from jaxsched._model.padding import resize
from jaxsched._model.topology import parents_first
from jaxsched._timing.plan import Plan


def random_problem(seed, tasks, processors, *, missing_links=True, whole=True):
    """Zero times, forbidden processors, missing links, repeated edges and shuffled numbering.

    With `whole`, all times and delays are multiples of a quarter, so float32 is exact.
    """
    rng = np.random.default_rng(seed)

    def numbers(high, *shape):
        return rng.integers(0, high, shape).astype(float) if whole else rng.uniform(0, high, shape)

    def sometimes(share, *shape):
        return rng.random(shape) < share * rng.integers(2)

    times = np.where(
        sometimes(0.3, tasks, processors) | sometimes(0.2, tasks, 1), 0, numbers(10, tasks, processors)
    )
    forbidden = sometimes(0.4, tasks, processors)
    forbidden[np.arange(tasks), rng.integers(processors, size=tasks)] = False
    pairs = np.sort(rng.integers(tasks, size=(rng.integers(2 * tasks + 1), 2)), axis=1)
    pairs = rng.permutation(tasks)[pairs[pairs[:, 0] < pairs[:, 1]]]
    bandwidth = rng.choice([0.5, 1, 2, 4, np.inf], (processors, processors))
    release_shape = (tasks,) if rng.integers(2) else (tasks, processors)
    return js.Problem.create(
        np.where(forbidden, np.inf, times),
        np.column_stack([pairs, numbers(8, len(pairs))]),
        np.where(sometimes(0.3 * missing_links, processors, processors), 0, bandwidth),
        numbers(3, processors, processors) * rng.integers(2),
        release=numbers(12, *release_shape) * sometimes(0.4, *release_shape),
        available=numbers(8, processors) * rng.integers(2),
    )


def problems(max_tasks=6, max_processors=3, **features):
    return st.builds(
        random_problem,
        st.integers(0, 2**32 - 1),
        st.integers(1, max_tasks),
        st.integers(1, max_processors),
        **{name: st.just(value) for name, value in features.items()},
    )


def padded(problem, tasks=16, processors=4):
    """The problem in one fixed shape, so that a property test compiles once."""
    release = np.broadcast_to(problem.release.reshape(len(problem.times), -1), problem.times.shape)
    return resize(problem.replace(release=release), {"n": tasks, "m": processors, "e": 2 * tasks})


def random_cluster(seed, tasks, machines, *, whole=True, inner_links=False):
    """`random_problem` on machines of 1 to 3 cores, with zero cores, tenths, bytes and a pool.

    With `inner_links`, data also takes time between the cores of a machine.
    """
    rng, plain = (
        np.random.default_rng([seed, 1]),
        random_problem(seed, tasks, machines, whole=whole, missing_links=False),
    )
    width = rng.integers(1, 4, machines)
    host, home = np.repeat(np.arange(machines), width), np.isfinite(plain.times).argmax(axis=1)
    unit = rng.choice([1, 0.1, 1 / 3, 2**33 + 1])
    memory, pool = rng.integers(2, 7, machines), rng.integers(1, 4)
    inside = host[:, None] == host[None]
    return js.Problem.create(
        plain.times[:, host],
        np.column_stack([plain.edges, plain.data]),
        np.where(inside, 2 if inner_links else np.inf, plain.bandwidth[np.ix_(host, host)]),
        np.where(inside, 0, plain.latency[np.ix_(host, host)]),
        release=np.broadcast_to(plain.release.reshape(tasks, -1), plain.times.shape)[:, host],
        available=plain.available[host],
        machine=host,
        cores=rng.integers(0, width[home] + 1),
        needs={
            "memory": rng.integers(0, memory[home] + 1) * unit,
            "licences": rng.uniform(0, pool, tasks) if rng.integers(2) else rng.integers(0, pool + 1, tasks),
        },
        capacity={"memory": np.where(rng.random(machines) < 0.15, np.inf, memory * unit)},
        pools={"licences": pool},
    )


def clusters(max_tasks=5, max_machines=2, **features):
    return st.builds(
        random_cluster,
        st.integers(0, 2**32 - 1),
        st.integers(1, max_tasks),
        st.integers(1, max_machines),
        **{name: st.just(value) for name, value in features.items()},
    )


def padded_cluster(problem, tasks=16):
    """A `random_cluster` of up to 3 machines in one fixed shape."""
    sizes = {"s": 9, "r": 3, "L": 3, "W": 2, "R": 13, "T": 64 * tasks, "merged": True}
    problem = js.unstack(js.stack([problem, js.Problem.create([[1]], cores=0)]))[0]
    return resize(problem, {"n": tasks, "m": 9, "e": 2 * tasks} | sizes)


def with_ports(seed, has_files=True):
    """Any problem, with resources for odd seeds, and with files whose sizes differ from edge to edge."""
    rng = np.random.default_rng(seed)
    base = (
        random_cluster(seed, 14, 3, whole=seed % 4 == 1, inner_links=seed % 3 == 0)
        if seed % 2
        else random_problem(seed, 14, 4, whole=seed % 4 == 0, missing_links=False)
    )
    files = [
        (*base.edges[at], rng.integers(2), base.data[at] * rng.choice([0.5, 1]))
        for at in np.unique(base.edges, True, axis=0)[1]
    ]
    names = ["bandwidth", "latency", "release", "available", "machine", "cores", "needs", "capacity", "pools"]
    port = rng.choice([0.3, 1, 7, np.inf], len(base.port))
    port[0] = 0.5
    edges = np.column_stack([base.edges, base.data])
    return js.Problem.create(
        base.times, edges, port=port, files=files * has_files, **{n: getattr(base, n) for n in names}
    )


def random_plan(problem, seed):
    """Any processor on which a task can run, and any topological order."""
    rng, (tasks, _) = np.random.default_rng(seed), problem.times.shape
    processor = np.where(np.isfinite(possible_times(problem)), rng.random(problem.times.shape), -1).argmax(
        axis=1
    )
    return Plan(
        processor.astype(np.int32), parents_first(problem.edges, rng.permutation(tasks)).astype(np.int32)
    )


def with_prices(problem, seed, rent=True):
    """The problem with due times, and with prices and power that a machine's processors share."""
    rng, machines, host = np.random.default_rng([seed, 2]), len(problem.rent), problem.machine
    return problem.replace(
        due=np.where(rng.random(len(problem.times)) < 0.4, rng.integers(10, 60, len(problem.times)), np.inf),
        price=rng.integers(0, 4, machines)[host],
        power=rng.integers(1, 4, machines)[host],
        idle_power=rng.integers(0, 3, machines),
        rent=rng.integers(0, 4, machines) * rent,
        billing_period=rng.choice([0, 5, 12], machines),
        transfer_price=(rng.integers(0, 3, (machines, machines)) * (1 - np.eye(machines)))[
            np.ix_(host, host)
        ],
    )


def random_project(seed, tasks, pools=3):
    """Small whole times and amounts, with no processor that matters."""
    rng = np.random.default_rng(seed)
    pairs = np.sort(rng.integers(tasks, size=(tasks, 2)), axis=1)
    sizes = {f"pool {number}": rng.integers(1, 128 if seed % 2 else 12) for number in range(pools)}
    return js.Problem.create(
        rng.integers(0, 33 if seed % 3 == 0 else 10, (tasks, 1)),
        pairs[pairs[:, 0] < pairs[:, 1]],
        release=rng.integers(0, 20, tasks) * rng.integers(2),
        cores=0,
        needs={name: rng.integers(0, size + 1, tasks) for name, size in sizes.items()},
        pools=sizes,
    )
