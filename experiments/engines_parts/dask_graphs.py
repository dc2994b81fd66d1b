"""Graphs of large results, of which Dask holds a few at a time. A load sleeps for `seconds` at speed 1."""

import time

import dask
import dask.array
import dask.dataframe
import distributed
import numpy as np
import pandas

CHUNK = 2**20


def sleep(seconds, speeds):
    time.sleep(seconds / speeds[distributed.get_worker().name])


def _made(size, seconds, speeds, *parents):
    sleep(seconds, speeds)
    return np.ones(size, "u1")


def _tasks(speeds):
    def task(name, size, seconds, *parents):
        return dask.delayed(_made)(size, seconds, speeds, *parents, dask_key_name=name)

    return task


def _uneven(at, seconds):
    """One task in 20 takes 25 times as long."""
    return seconds * (25 if at % 20 == 17 else 1)


def wide_map(parts, seconds, speeds):
    task = _tasks(speeds)
    loads = [task(("load", at), CHUNK, seconds) for at in range(parts)]
    return [task(("use", at), 8, _uneven(at, seconds / 2), load) for at, load in enumerate(loads)]


def pairs(parts, seconds, speeds):
    """By their length, all the left halves come before the right ones."""
    task = _tasks(speeds)
    left = [task(("left", at), CHUNK, seconds) for at in range(parts)]
    right = [task(("right", at), CHUNK, seconds / 4) for at in range(parts)]
    return [task(("join", at), 8, _uneven(at, seconds / 2), left[at], right[at]) for at in range(parts)]


def small_to_large(parts, seconds, speeds):
    """Dask queues the small sources, and only so holds back the large results."""
    task = _tasks(speeds)
    paths = [task(("path", at), 8, seconds / 4) for at in range(parts)]
    loads = [task(("load", at), CHUNK, seconds, path) for at, path in enumerate(paths)]
    return [task(("use", at), 8, _uneven(at, seconds / 2), load) for at, load in enumerate(loads)]


def tree(parts, seconds, speeds):
    task, depth = _tasks(speeds), 0
    level = [task(("load", at), CHUNK, _uneven(at, seconds)) for at in range(parts)]
    while len(level) > 1:
        depth += 1
        level = [
            task(("merge", depth, at), CHUNK, seconds / 4, *level[at : at + 2])
            for at in range(0, len(level), 2)
        ]
    return level


def shared_input(parts, seconds, speeds):
    task = _tasks(speeds)
    data = task("data", CHUNK, seconds)
    return [task(("fit", at), 8, _uneven(at, seconds), data) for at in range(parts)]


def _load_block(seconds, speeds, block_id):
    return _made(CHUNK, seconds, speeds)


def _use_block(block, seconds, speeds, block_id):
    sleep(_uneven(block_id[0], seconds), speeds)
    return block[:1].copy()


def array(parts, seconds, speeds):
    """Two reductions of one array, so that loading is not fused away."""
    meta = np.ones(0, "u1")
    data = dask.array.map_blocks(_load_block, seconds, speeds, chunks=((CHUNK,) * parts,), meta=meta)
    return [data.map_blocks(_use_block, seconds / 2, speeds, chunks=(1,), meta=meta).sum(), data.max()]


def _load_frame(at, seconds, speeds):
    sleep(seconds, speeds)
    return pandas.DataFrame({"part": np.full(CHUNK // 8, at)})


def _use_frame(frame, seconds, speeds):
    sleep(_uneven(frame.part.iloc[0], seconds), speeds)
    return frame.head(1).copy()


def dataframe(parts, seconds, speeds):
    meta = pandas.DataFrame({"part": np.ones(0, "i8")})
    loads = [
        dask.delayed(_load_frame)(at, seconds, speeds, dask_key_name=("load", at)) for at in range(parts)
    ]
    data = dask.dataframe.from_delayed(loads, meta=meta, verify_meta=False)
    return [data.map_partitions(_use_frame, seconds / 2, speeds, meta=meta).part.sum(), data.part.max()]


GRAPHS = {
    one.__name__: one for one in (wide_map, pairs, small_to_large, tree, shared_input, array, dataframe)
}


class Peak(distributed.SchedulerPlugin):
    """The most bytes of results that the cluster, and that one worker, has held. Copies count."""

    name = "peak"

    def start(self, scheduler):
        self.workers, self.total, self.on_one = scheduler.workers, 0, 0

    def transition(self, *_, **__):
        held = [worker.nbytes for worker in self.workers.values()]
        self.total, self.on_one = max(self.total, sum(held)), max([self.on_one, *held])


def measured(client, compute):
    """The seconds that `compute()` takes on an empty `LocalCluster`, its `Peak`, and what it returns."""
    scheduler = client.cluster.scheduler
    while scheduler.tasks:
        time.sleep(0.01)
    client.register_plugin(Peak())
    peak, began = scheduler.plugins[Peak.name], time.perf_counter()
    result = compute()
    seconds = time.perf_counter() - began
    client.unregister_scheduler_plugin(Peak.name)
    return seconds, peak, result
