"""What is done without compiling, and `enable_cache`."""

import contextlib
import json

import jax
import numpy as np
import pytest
from hypothesis import given
from strategies import clusters, padded, padded_cluster, problems

import jaxsched as js
from jaxsched._bounds import prices
from jaxsched._heuristics.on_host import heft_on_host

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


@given(problems(16, 4, missing_links=False, whole=False))
def test_heft_on_the_host_chooses_as_the_scan_does(problem):
    host, scan = heft_on_host(problem, np.float32), js.heft(padded(problem))
    np.testing.assert_array_equal(host.processor, scan.processor[: len(host.order)])
    np.testing.assert_allclose(host.finish, scan.finish[: len(host.order)], rtol=1e-5)


@given(clusters(14, 3))
def test_heft_on_the_host_shares_resources_as_the_scan_does(problem):
    host, scan = heft_on_host(problem, np.float32), js.heft(padded_cluster(problem))
    np.testing.assert_allclose(host.finish, scan.finish[: len(host.order)], rtol=1e-5)


def test_prices_on_the_host_bound_as_well_as_compiled_ones():
    times = js.generators.layered(96, 8).times
    both = prices.tuned_prices_on_host(times, np.zeros(8)), prices.tuned_prices(times, np.zeros(8), 80)
    host, compiled = ((times * np.asarray(own)).min(axis=1).sum() for own in both)
    assert host == pytest.approx(compiled, rel=1e-4) and host > times.min(axis=1).sum() / 8


def test_the_first_plan_is_announced_before_the_search_compiles():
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
