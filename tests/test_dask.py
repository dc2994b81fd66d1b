"""A real `LocalCluster` on loopback follows our plans."""

import dataclasses
import io
import operator
import pickle
import threading
import time
from unittest import mock

import dask
import dask.array
import dask.bag
import dask.dataframe
import distributed
import numpy as np
import pandas
import pytest

import jaxsched as js
import jaxsched.dask
from experiments.engines_parts.dask_graphs import CHUNK, GRAPHS, measured
from experiments.engines_parts.on_dask import models
from jaxsched._apps.engines.dask import following, graph, planning, stealing
from jaxsched._apps.engines.dask.step import Step

LOCAL = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "silence_logs": 50}
LOCAL |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
# In-process workers share these with the tests.
LOG, GATE = [], threading.Event()


def started(stealing):
    # Stealing would make placements depend on this machine's load.
    with (
        dask.config.set({"distributed.scheduler.work-stealing": stealing}),
        dask.config.set({"distributed.scheduler.work-stealing-interval": "50ms"}),
        dask.config.set(
            {"distributed.scheduler.validate": True, "distributed.worker.profile.enabled": False}
        ),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    yield from started(stealing=False)


@pytest.fixture
def own_client():
    yield from started(stealing=True)


@pytest.fixture
def always_planned(monkeypatch):
    monkeypatch.setattr(planning, "worth_planning", lambda _: True)


def logged(name, *parents, seconds=0.03):
    LOG.append((name, distributed.get_worker().name))
    time.sleep(seconds)
    return name


def task(name, *parents):
    return dask.delayed(logged)(name, *parents, dask_key_name=name)


@pytest.fixture(autouse=True)
def clean(client):
    while client.cluster.scheduler.tasks:
        time.sleep(0.01)
    LOG.clear()
    GATE.clear()


def test_each_worker_runs_its_tasks_in_the_order_of_the_plan(client, monkeypatch):
    times = {f"job-{at}": seconds for at, seconds in enumerate([3, 3, 2, 2, 2, 9])}
    tasks, known = [task(name) for name in times], {"client": client, "times": times, "speeds": {1: 2.5}}
    problem, plan = jaxsched.dask.plan(*tasks, **known)
    js.check(problem, plan)
    assert not LOG
    # Six units on the slow worker and 15 on the fast one is a perfect split.
    assert plan.makespan == pytest.approx(6)
    monkeypatch.setattr(planning, "planned", lambda *_: (problem, plan))
    assert jaxsched.dask.compute(*tasks, **known) == tuple(times)
    for worker in 0, 1:
        planned = [problem.task_names[at] for at in plan.order if plan.processor[at] == worker]
        assert [name for name, where in LOG if where == worker] == planned


def test_every_kind_of_collection_gives_what_dask_does(client, always_planned):
    def both(*things):
        with distributed.get_task_stream(client) as stream:
            expected = dask.compute(*things)
        return jaxsched.dask.compute(*things, client=client, times=stream.data), expected

    ones, stored = dask.array.ones((8, 8), chunks=4), dask.array.arange(8, chunks=4).persist()
    distributed.wait(stored)
    assert jaxsched.dask.plan(stored + 1, client=client, times={"add": 1})[0].release.any()
    arrays = {"array": (ones @ ones.T).rechunk((8, 2)).sum(axis=0), "plain": 3}
    bag = dask.bag.from_sequence(range(9), npartitions=3).map(abs).fold(operator.add)
    np.testing.assert_equal(*both(arrays, bag, [dask.delayed(operator.add)(stored.sum(), 1)]))
    frame = dask.dataframe.from_pandas(pandas.DataFrame({"a": np.arange(40) % 7, "b": range(40)}), 4)
    found, expected = both(frame.shuffle("a").groupby("a").b.max(), frame.b.sum())
    pandas.testing.assert_series_equal(found[0], expected[0])
    assert found[1] == 780
    assert jaxsched.dask.compute(1, "a", client=client, times={}) == (1, "a")


def test_times_by_key_by_prefix_and_by_default(client):
    tasks = [task(name) for name in ("a-1", "a-2", "a-3", "b-1", "c-1")]
    times = {"a-1": 1, "a-2": 3, "b": 10}
    problem, _ = jaxsched.dask.plan(task("d-1", *tasks), client=client, times=times, sizes={"a": 5e6})
    assert problem.task_names == ("a-1", "a-2", "a-3", "b-1", "c-1", "d-1")
    assert problem.times[:, 0].tolist() == [1, 3, 2, 10, 4, 4]
    assert problem.data.tolist() == [5e6] * 3 + [1024] * 2


def test_a_stream_is_corrected_for_the_speed_of_its_workers(client):
    span = {"action": "compute", "start": 5, "stop": 7}
    records = [{"key": "a-1", "startstops": [span], "worker": client.cluster.workers[1].address, "nbytes": 9}]
    problem, _ = jaxsched.dask.plan(task("b-1", task("a-2")), client=client, times=records, speeds={1: 4})
    assert (problem.times[0].tolist(), problem.data.tolist()) == ([8, 2], [9])


def test_resources_restrictions_and_priorities_are_kept(client):
    client.sync(client.cluster.workers[0].set_resources, GPU=1)
    with dask.annotate(resources={"GPU": 1}):
        tasks = [task("train-1")]
    with dask.annotate(workers=[client.cluster.workers[0].address], priority=5):
        tasks.append(task("urgent-1"))
    known = {"client": client, "times": {"train": 9, "urgent": 1}, "speeds": {1: 100}}
    problem, plan = jaxsched.dask.plan(*tasks, **known)
    assert (problem.capacity["GPU"].tolist(), plan.processor.tolist()) == ([1, 0], [0, 0])
    jaxsched.dask.compute(*tasks, **known)
    assert LOG == [("urgent-1", 0), ("train-1", 0)]


def test_an_exception_arrives_as_it_is(client):
    with pytest.raises(ZeroDivisionError):
        broken = dask.delayed(operator.truediv)(1, 0)
        jaxsched.dask.compute(task("a-1", broken), client=client, times={"truediv": 1}, speeds={0: 2})


@pytest.mark.parametrize(("times", "most", "cause"), [({"x": 1}, 9, "prefixes"), ({"a": 1}, 1, "limit of 1")])
def test_what_cannot_be_planned_runs_with_a_warning(client, monkeypatch, times, most, cause):
    monkeypatch.setattr(graph, "MOST_TASKS", most)
    with pytest.warns(UserWarning, match=f"without a plan.*{cause}"):
        assert jaxsched.dask.compute(task("a-2", task("a-1")), client=client, times=times) == ("a-2",)
    with pytest.raises(js.InputError, match=cause):
        jaxsched.dask.plan(task("a-2", task("a-1")), client=client, times=times)


@pytest.mark.parametrize(
    "bad", [{"times": {"a": -1}}, {"times": 3}, {"speeds": {"x": 2}}, {"speeds": {0: 0}}, {"seconds": 0}]
)
def test_bad_arguments_are_refused_before_anything_runs(client, bad):
    with pytest.raises(js.InputError, match=next(iter(bad))):
        jaxsched.dask.compute(task("a-1"), client=client, **{"times": {"a": 1}} | bad)
    assert not LOG


def test_the_search_runs_when_asked(client):
    tasks = [task("b-1", task("a-1")), *(task(f"c-{at}") for at in range(3))]
    _, plan = jaxsched.dask.plan(*tasks, client=client, times={"a": 3, "b": 3, "c": 4, "c-0": 2}, seconds=0.2)
    assert plan.makespan == pytest.approx(8, abs=0.02)


def opening(name):
    logged(name)
    GATE.set()


def gated(name):
    LOG.append((name, distributed.get_worker().name))
    GATE.wait(30)


@pytest.mark.parametrize("is_overdue", [False, True])
def test_a_long_task_waits_for_its_turn_but_not_for_ever(client, always_planned, monkeypatch, is_overdue):
    """`last` is ready at once, and its worker is idle. If `first` is overdue, it is waiting for `last`."""
    first = dask.delayed(gated if is_overdue else logged)("first", dask_key_name="first")
    last = dask.delayed(opening)("last", dask_key_name="last")
    plan = js.Schedule(
        np.array([1, 0, 0]), np.array([0, 0.4, 0.2]), np.array([0.2, 0.6, 0.4]), np.array([0, 2, 1]), 0.6
    )
    monkeypatch.setattr(planning, "planned", lambda problem, *_: (problem, plan))
    monkeypatch.setattr(stealing, "_SECONDS", 0.1 if is_overdue else 60)
    jaxsched.dask.compute(task("next", first), last, client=client, times={"first": 0.2})
    assert [name for name, where in LOG if where == 0] == (
        ["last", "next"] if is_overdue else ["next", "last"]
    )


def test_an_idle_worker_steals_only_once_the_run_has_left_its_plan(own_client, always_planned, monkeypatch):
    def workers_used(speed):
        """The plan gives one worker `first` and the other all the rest, which take longer than it thinks."""
        LOG.clear()
        tasks = [dask.delayed(logged)(at, seconds=0.2) for at in range(8)]
        first = dask.delayed(abs)(1, dask_key_name="first")
        times = {"logged": 0.001, "first": 0.02}
        jaxsched.dask.compute(first, *tasks, client=own_client, times=times, speeds={1: speed})
        return len({where for _, where in LOG})

    assert (workers_used(1), workers_used(100)) == (2, 1)
    monkeypatch.setattr(stealing, "_SECONDS", 60)
    assert workers_used(1) == 1
    assert not [name for name in own_client.cluster.scheduler.plugins if "jaxsched" in name]


def test_a_dead_worker_strands_nothing(own_client):
    def kill():
        while not LOG:
            time.sleep(0.01)
        cluster = own_client.cluster
        cluster.sync(cluster.scheduler.remove_worker, cluster.workers[1].address, stimulus_id="death")
        GATE.set()

    first = dask.delayed(gated)("a-0", dask_key_name="a-0")
    tasks, killer = [task(f"a-{at}", first) for at in (1, 2, 3)], threading.Thread(target=kill)
    killer.start()
    assert jaxsched.dask.compute(*tasks, client=own_client, times={"a": 1}, speeds={1: 50}) == (
        "a-1",
        "a-2",
        "a-3",
    )
    killer.join()
    assert LOG[0] == ("a-0", 1)
    assert {where for _, where in LOG[1:]} == {0}


@pytest.mark.parametrize(
    ("name", "speeds"),
    [("wide_map", (1, 1))] + [pytest.param(name, (2, 0.5), marks=pytest.mark.slow) for name in GRAPHS],
)
def test_a_plan_holds_at_most_twice_what_dask_does(client, always_planned, name, speeds):
    things = GRAPHS[name](32, 0.01, speeds)
    with distributed.get_task_stream(client) as earlier:
        _, dasks, expected = measured(client, lambda: client.compute(things, sync=True))
    assert dasks.total < 16 * CHUNK
    for sizes in None, {}:
        known = {"client": client, "times": earlier, "sizes": sizes, "speeds": dict(enumerate(speeds))}
        _, ours, found = measured(client, lambda known=known: jaxsched.dask.compute(*things, **known))
        np.testing.assert_equal(list(found), expected)
        assert ours.total <= 2 * dasks.total + CHUNK / 10


@pytest.mark.parametrize("wanted", [54, 6])
def test_with_small_results_every_task_runs_where_it_is_planned(client, monkeypatch, wanted):
    (seconds, edges), tasks = models(0), []
    for at in range(len(seconds)):
        parents = (tasks[parent] for parent, child in edges if child == at)
        tasks.append(dask.delayed(logged)(f"job-{at}", *parents, seconds=0, dask_key_name=f"job-{at}"))
    times = {f"job-{at}": own for at, own in enumerate(seconds)}
    known = {"client": client, "times": times, "speeds": {1: 3}}
    problem, plan = jaxsched.dask.plan(*tasks[-wanted:], **known)
    # A search against the clock may find another plan each time.
    monkeypatch.setattr(planning, "planned", lambda *_: (problem, plan))
    jaxsched.dask.compute(*tasks[-wanted:], **known)
    assert dict(LOG) == dict(zip(problem.task_names, plan.processor.tolist(), strict=True))


def large(name):
    logged(name, seconds=0.005)
    return np.ones(CHUNK, "u1")


@pytest.mark.parametrize("sizes", [{"load": CHUNK, "use": 8}, None])
def test_the_long_branch_still_goes_first_when_memory_is_short(client, sizes):
    loads = [dask.delayed(large)(at, dask_key_name=("load", at)) for at in range(24)]
    uses = [dask.delayed(len)(load, dask_key_name=("use", at)) for at, load in enumerate(loads)]
    times = {"load": 1, "use": 1, ("use", 11): 40}
    jaxsched.dask.compute(*uses, client=client, times=times, sizes=sizes)
    # It is in the middle of Dask's order. At the start, Dask may send each worker two of its own choice.
    assert 11 in [name for name, _ in LOG[:6]]


@pytest.mark.parametrize("sizes", [{"load": CHUNK, "use": 8}, None])
def test_a_long_task_gets_the_fast_worker_when_memory_is_short(client, sizes):
    """Dask would run it beside its inputs, which only the slow worker may load."""
    loads = [dask.delayed(large)(at, dask_key_name=("load", at)) for at in range(24)]
    with dask.annotate(workers=[client.cluster.workers[1].address]):
        loads[10:12] = [dask.delayed(large)(at, dask_key_name=("load", at)) for at in (10, 11)]
    uses = [
        dask.delayed(logged)(f"use-{at}", *loads[at : at + 2], seconds=0, dask_key_name=("use", at))
        for at in range(0, 24, 2)
    ]
    times = {"load": 1, "use": 1, ("use", 10): 40}
    jaxsched.dask.compute(*uses, client=client, times=times, sizes=sizes, speeds={0: 4})
    assert dict(LOG)["use-10"] == 0


def test_ctrl_c_during_the_search_starts_no_task(client, monkeypatch):
    solve = planning.solve
    monkeypatch.setattr(
        planning, "solve", lambda *given, **seed: dataclasses.replace(solve(*given, **seed), interrupted=True)
    )
    with pytest.raises(KeyboardInterrupt):
        jaxsched.dask.compute(task("a-1"), client=client, times={"a": 1}, seconds=1)
    assert not LOG


class Huge:
    """Dask counts it as 2.2 GB."""

    def __init__(self, _):
        time.sleep(0.02)

    def __sizeof__(self):
        return 2_200_000_000


def test_a_plan_makes_no_worker_spill_where_dask_does_not(always_planned):
    local = LOCAL | {"n_workers": 4, "threads_per_worker": 1}
    with (
        # Dask cuts a limit that is above this machine's memory.
        mock.patch("distributed.system.MEMORY_LIMIT", 10**11),
        distributed.LocalCluster(memory_limit="100GB", **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        # The plan wants all 66 GB on one worker, which would spill at 60.
        parts = [dask.delayed(Huge)(at, dask_key_name=("huge", at)) for at in range(30)]
        for sizes in {"huge": 2.2e9}, None:
            known = {"client": client, "times": {"huge": 1}, "sizes": sizes, "speeds": {0: 100}}
            assert not jaxsched.dask.plan(*parts, **known)[1].processor.any()
            _, peak, _ = measured(client, lambda known=known: jaxsched.dask.compute(*parts, **known))
            assert 66e9 / 4 < peak.on_one < 60e9


def test_a_run_that_is_cut_short_holds_back_no_task_of_another(client, always_planned, monkeypatch):
    first = dask.delayed(gated)("a-0", dask_key_name="a-0")
    others, futures = [task(f"a-{at}") for at in (1, 2)], []

    def interrupted(*_, **__):
        while not LOG:
            time.sleep(0.01)
        # Their sizes are unknown, so they wait for the one that runs.
        assert len(client.cluster.scheduler.unrunnable) == 2
        futures.extend(client.compute(others))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(client, "gather", interrupted)
        jaxsched.dask.compute(first, *others, client=client, times={"a": 1, "a-0": 2}, speeds={1: 50})
    GATE.set()
    assert [future.result(timeout=30) for future in futures] == ["a-1", "a-2"]


def test_the_scheduler_needs_no_jaxsched():
    modules = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.partition(".")[0])
            return super().find_class(module, name)

    plugin = following.Follower({"a": Step(0, "w", True, 1, 1, 1, None, 0)}, ["a"], 1)
    Reader(io.BytesIO(distributed.protocol.pickle.dumps(plugin))).load()
    assert "distributed" in modules
    assert not modules & {"jaxsched", "jax", "numpy"}


def test_the_plan_keeps_to_each_workers_memory_or_says_that_none_can():
    pairs = [task(f"use-{at}", task(f"load-{at}")) for at in range(6)]
    times = {"load": 1, "use": 0.1} | {f"use-{at}": 5 for at in range(2)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=3, memory_limit="100GB", **LOCAL) as cluster,
        distributed.Client(cluster) as client,
    ):
        limit = next(iter(client.scheduler_info()["workers"].values()))["memory_limit"]
        problem, plan = jaxsched.dask.plan(*pairs, times=times, sizes={"load": 0.4 * limit, "use": 0})
        held = [at for at, name in enumerate(problem.task_names) if name.startswith("load")]
        until = {parent: plan.finish[child] for parent, child in problem.edges.tolist()}
        for one in held:
            beside = [at for at in held if plan.start[at] <= plan.start[one] < until[at]]
            assert len(beside) == len({*problem.machine[plan.processor[beside]].tolist()})
        LOG.clear()
        with pytest.raises(js.InputError, match=r"'use-0' needs .* Nothing has run"):
            jaxsched.dask.compute(*pairs, times=times, sizes={"load": 0.6 * limit, "use": 0.6 * limit})
        assert not LOG
