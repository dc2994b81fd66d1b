"""What is done without compiling, and that the core decodes as the scan does."""

import contextlib
import json
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import clusters, padded, padded_cluster, problems, random_plan

import jaxsched as js
from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._model.padding import sited
from jaxsched._model.resources import has_resources

CHAIN = js.Problem.create([[4, 9], [3, 6], [5, 5]], [(0, 1, 2), (1, 2, 1)])


@contextlib.contextmanager
def nothing_compiles():
    heard = []

    def hear(event, seconds, **details):
        heard.extend([details] * ("/compile/" in event))

    jax.monitoring.register_event_duration_secs_listener(hear)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(hear)
    assert not heard


@pytest.mark.parametrize(
    ("problem", "least"),
    [
        (CHAIN, 12),
        (js.Problem.create([[2, 7, 7], [9, 3, 8], [5, 5, 3]]), 3),
        (js.Problem.create(np.ones((4, 3)), needs={"licences": 1}, pools={"licences": 2}), 2),
    ],
    ids=["graph", "independent", "resources"],
)
def test_a_first_plan_that_meets_the_bound_compiles_nothing(problem, least):
    with nothing_compiles():
        solution = js.solve(problem)
    assert (solution.optimal, solution.makespan, solution.compile_seconds) == (True, least, 0)


def test_the_heft_command_compiles_nothing(run):
    js.write(js.generators.layered(333, 11), "graph.json")
    with nothing_compiles():
        status, text, _ = run("solve", "graph.json", "--method", "heft", "--json")
    assert status == 0 and len(json.loads(text)["tasks"]) == 333


@given(problems(16, 4, whole=False))
def test_heft_on_the_host_chooses_as_the_scan_does(problem):
    host, scan = heft_on_host(problem), js.heft(padded(problem))
    assert np.isinf(host.makespan) == np.isinf(scan.makespan)
    if np.isfinite(host.makespan):
        np.testing.assert_array_equal(host.processor, scan.processor[: len(host.order)])
        np.testing.assert_allclose(host.finish, scan.finish[: len(host.order)], rtol=1e-5)


@given(clusters(14, 3))
def test_heft_on_the_host_shares_resources_as_the_scan_does(problem):
    host, scan = heft_on_host(problem), js.heft(padded_cluster(problem))
    np.testing.assert_allclose(host.finish, scan.finish[: len(host.order)], rtol=1e-5)


@given(
    clusters(14, 3) | clusters(14, 3, inner_links=True) | problems(16, 4, missing_links=False), st.integers(0)
)
def test_the_core_times_any_plan_as_the_scan_does(problem, seed):
    plan, large = (
        random_plan(problem, seed),
        padded_cluster(problem) if has_resources(problem) else padded(problem),
    )
    # In the scan, a site's links count only where it has resources to share.
    problem = sited(problem) if has_resources(problem) else problem
    processor, order = plan.resized(len(large.times))
    scan = js.evaluate(large, processor, -np.argsort(order).astype(float))
    np.testing.assert_array_equal(Tables(problem).place(plan).finish, scan.finish[: len(plan.order)])


GRAPH = js.generators.layered(40, 4).replace(price=[1, 2, 3, 4], rent=1, power=2)
WITH_MEMORY = GRAPH.replace(needs={"memory": np.arange(40) % 7}, pools={"memory": 9})


@pytest.mark.parametrize(
    "call",
    [
        lambda: js.solve(js.generators.layered(3000, 32), generations=1),
        lambda: js.solve(js.generators.etc_cv(300, 8), generations=1),
        lambda: js.solve(WITH_MEMORY.replace(port=1.0), generations=2, deadline=1e4, budget=1e6),
        lambda: js.solve([GRAPH, WITH_MEMORY], generations=1, objective="energy", config=js.Config()),
        lambda: js.solve(GRAPH, generations=4, objective=js.objectives.quantile(0, 0.3, 0.9)),
        lambda: js.solve(GRAPH, generations=1, objective=js.objectives.flow_time(np.arange(40))),
        lambda: js.replan(WITH_MEMORY, js.solve(WITH_MEMORY, method="heft"), 100, [0], generations=1),
        lambda: js.size(js.Problem.create(GRAPH.times[:, :1], GRAPH.edges), [2, 3], generations=1),
    ],
    ids=["large", "independent", "everything", "list", "quantile", "weights", "replan", "size"],
)
def test_solve_and_what_is_built_on_it_compile_nothing(call):
    with nothing_compiles():
        call()


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe on Linux alone")
def test_solve_starts_no_backend_and_so_works_in_a_forked_process():
    code = """if True:
        import multiprocessing, jax._src.xla_bridge, jaxsched as js
        problem = js.generators.layered(40, 4)
        ours = js.solve(problem, generations=2).makespan
        with multiprocessing.get_context("fork").Pool(1) as pool:
            theirs = pool.apply_async(js.solve, (problem,), {"generations": 2}).get(60).makespan
        print(ours == theirs, jax._src.xla_bridge.backends_are_initialized())"""
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], text=True) == "True False\n"


def test_the_first_plan_is_announced_before_the_search():
    def announce(first, bound):
        heard.extend([first, bound])
        raise KeyboardInterrupt

    problem, heard = js.generators.layered(77, 5), []
    with nothing_compiles():
        solution = js.solve(problem, _announce=announce)
    assert solution.interrupted and heard == [solution.heft_makespan, solution.lower_bound]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(js.InputError, match=r"cannot be kept in .*file"):
        js.enable_cache(tmp_path / "file")
