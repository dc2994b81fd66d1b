"""`dask` and `dask-memory`: graphs of sleeps on a `LocalCluster`. All times include planning."""

import concurrent.futures
import contextlib
import functools
import multiprocessing
import time

import numpy as np

import jaxsched as js
from experiments import report
from experiments.engines_parts import recorded

EQUAL, UNEQUAL = (1, 1, 1, 1), (2, 2, 0.5, 0.5)
# No more than there are cases, or the barrier would never fill.
_AT_ONCE = 8
_PARTS, _LOAD_SECONDS = 40, 0.4


def models(seed):
    """Cleans 12 parts, and trains 6 models of very unequal length on pairs of them."""
    rng, edges = np.random.default_rng(seed), []
    spans = [(0.1, 0.5)] * 12 + [(0.1, 0.6)] * 24 + [(0.3, 0.8)] * 6 + [(0.5, 4)] * 6 + [(0.2, 0.5)] * 6
    for part in range(12):
        edges += [(part, 12 + part), (12 + part, 24 + part), (12 + part, 36 + part // 2)]
    edges += [(task, task + 6) for task in range(36, 48)]
    return rng.uniform(*np.transpose(spans)), edges


def layered(seed, tasks=60, spread=1.0):
    edges = js.generators.layered(tasks, 4, seed=seed).edges.tolist()
    return np.random.default_rng(seed).lognormal(-1, spread, tasks), edges


def as_recorded(name, seed):
    """The tasks are numbered so that parents come first."""
    problem = recorded.workflow(name, processors=1)
    order = problem._topology.order
    return problem.times[order, 0], np.argsort(order)[problem.edges].tolist()


def even(seed):
    return np.full(400, 0.1), [(task, task + 200) for task in range(200)]


# Each has a graph, the workers' speeds, about how long it takes, and the error in the times that we are told.
CASES = {
    "models, equal workers": (models, EQUAL, 30, 0),
    "models, unequal workers": (models, UNEQUAL, 30, 0),
    "layered, equal workers": (layered, EQUAL, 30, 0),
    "layered, unequal workers": (layered, UNEQUAL, 30, 0),
    "layered, unequal, times off by 30%": (layered, UNEQUAL, 30, 0.3),
    "layered, equal, times off by 100%": (layered, EQUAL, 60, 1.0),
    "1,000 tasks, equal workers": (lambda seed: layered(seed, 1000), EQUAL, 60, 0),
    "even": (even, EQUAL, 60, 0),
} | {
    f"{name.partition('-')[0]}, 8 equal workers": (functools.partial(as_recorded, name), 2 * EQUAL, 15, 0)
    for name in recorded.NAMES
}


def _sleep(seconds, speeds, *parents):
    import distributed

    time.sleep(seconds / speeds[distributed.get_worker().name])


@contextlib.contextmanager
def _client(workers):
    import dask
    import distributed

    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    local |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with (
        # These would keep the cores busy while the tasks sleep.
        dask.config.set(
            {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
        ),
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def _times(name, seed, stretch):
    """Dask's own seconds, ours, our plan's and the lower bound, on a cluster of their own."""
    import dask

    import jaxsched.dask

    graph, speeds, length, error = CASES[name]
    seconds, edges = graph(seed)
    seconds *= stretch * length * sum(speeds) / seconds.sum()
    told = seconds * np.random.default_rng(seed).lognormal(-(error**2) / 2, error, len(seconds))

    def built(prefix):
        tasks = []
        for task, own in enumerate(seconds.tolist()):
            parents = (tasks[parent] for parent, child in edges if child == task)
            tasks.append(dask.delayed(_sleep)(own, speeds, *parents, dask_key_name=f"{prefix}-{task}"))
        return tasks

    known = {
        "times": {f"ours-{task}": own for task, own in enumerate(told)},
        "speeds": dict(enumerate(speeds)),
    }
    with _client(len(speeds)):
        theirs, ours, found = built("theirs"), built("ours"), []
        for compute in lambda: dask.compute(*theirs), lambda: jaxsched.dask.compute(*ours, **known):
            began = time.perf_counter()
            compute()
            found.append(time.perf_counter() - began)
        return *found, (planned := jaxsched.dask.plan(*ours, **known))[1].makespan, js.lower_bound(planned[0])


def _peaks(name, speeds, stretch):
    """`[3, 2]` seconds and chunks held: by Dask, by a plan that knows the sizes, and by one that does not."""
    import dask
    import distributed

    import jaxsched.dask
    from experiments.engines_parts.dask_graphs import CHUNK, GRAPHS, measured

    graph = GRAPHS[name](_PARTS, _LOAD_SECONDS * stretch, speeds)
    with _client(len(speeds)) as client:
        with distributed.get_task_stream() as earlier:
            runs = [measured(client, lambda: dask.compute(*graph))]
        known = {"times": earlier, "speeds": dict(enumerate(speeds))}
        runs.append(measured(client, lambda: jaxsched.dask.compute(*graph, **known)))
        runs.append(measured(client, lambda: jaxsched.dask.compute(*graph, **known, sizes={})))
    return [(seconds, peak.total / CHUNK) for seconds, peak, _ in runs]


def _import_all(barrier):
    import jaxsched.dask  # noqa: F401

    barrier.wait()


def _pool():
    """The cases only sleep, so several run at once, after all imports."""
    context = multiprocessing.get_context("spawn")
    return concurrent.futures.ProcessPoolExecutor(
        _AT_ONCE, context, _import_all, (context.Barrier(_AT_ONCE),)
    )


def run_memory(options):
    """Times are learnt from Dask's own run."""
    from experiments.engines_parts.dask_graphs import GRAPHS

    with _pool() as pool:
        runs = {
            (name, workers): [
                pool.submit(_peaks, name, speeds, options.stretch) for _ in range(options.repeats)
            ]
            for name in GRAPHS
            for workers, speeds in (("equal", EQUAL), ("unequal", UNEQUAL))
        }
        rows = []
        for case, own in runs.items():
            seconds, held = np.array([one.result() for one in own]).T
            columns = seconds[0], *(100 * (1 - seconds[1:] / seconds[0])), *held
            rows.append([*case, *(report.spread(column, ".0f") for column in columns)])
    titles = "Dask, s", "% shorter", "without sizes", "Dask holds, MiB", "ours", "without sizes"
    report.print_table("Dask's memory", ("graph", "workers", *titles), rows)


def run(options):
    """Each repeat has another graph."""
    with _pool() as pool:
        runs = {
            name: [pool.submit(_times, name, seed, options.stretch) for seed in range(options.repeats)]
            for name in CASES
        }
        rows = []
        for name, own in runs.items():
            theirs, ours, plan, bound = np.array([one.result() for one in own]).T
            shares = 100 * (1 - ours / theirs), 100 * (1 - bound / theirs), 100 * (ours / plan - 1)
            rows.append([name, *(report.spread(column, ".1f") for column in (theirs, ours, *shares))])
    report.print_table(
        "Dask", ("graph", "Dask, s", "ours, s", "% shorter", "at most", "% over our plan"), rows
    )
