import csv
import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import brute_force
from strategies import padded, problems

import jaxsched as js
from jaxsched._bounds import paths

INF = np.inf


def on_equal_processors(problem):
    """The same graph where every processor is like the first that can run each task."""
    times = np.broadcast_to(problem.times.min(axis=1, keepdims=True), problem.times.shape)
    return js.Problem.create(times, np.column_stack([problem.edges, problem.data]))


@settings(max_examples=200)
@given(problems() | problems(whole=False), st.booleans())
def test_the_bound_never_passes_the_optimum(problem, equal):
    problem = on_equal_processors(problem) if equal else problem
    assert js.lower_bound(problem) <= brute_force(problem)


@given(problems())
def test_the_plain_paths_of_large_graphs_are_true_too(problem):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "_MOST_EDGE_CELLS", 0)
        bound = js.lower_bound(problem)
    assert bound <= brute_force(problem)


@given(problems())
def test_padding_changes_nothing(problem):
    assert js.lower_bound(padded(problem)) == pytest.approx(js.lower_bound(problem))


def equal(times, processors):
    return np.repeat(np.array(times, float)[:, None], processors, axis=1)


TIGHT = {
    "a transfer or a slow processor": js.Problem.create([[1, 9], [9, 1]], [(0, 1, 5)]),
    "parents that queue": js.Problem.create(equal([3, 3, 3, 1], 4), [(t, 3, 20) for t in range(3)]),
    "children that queue": js.Problem.create(equal([1, 3, 3, 3], 4), [(0, t, 20) for t in (1, 2, 3)]),
    "a repeated edge": js.Problem.create(equal([3, 1], 2), [(0, 1, 20), (0, 1, 30)]),
    "a wide middle": js.Problem.create(
        equal([5, 2, 2, 2, 2, 7], 2), [edge for t in (1, 2, 3, 4) for edge in ((0, t), (t, 5))]
    ),
    "a late second processor": js.Problem.create(equal([1] * 7, 2), [(0, t, 2) for t in range(1, 7)]),
    "two tasks that must share": js.Problem.create(equal([5, 5, 5], 2)),
    "one machine of a shop": js.Problem.create(
        [[2, INF, INF], [INF, 5, INF], [INF, INF, 1], [INF, 4, INF], [INF, INF, 3], [1, INF, INF]],
        [(0, 1, 0), (1, 2, 0), (4, 3, 0), (3, 5, 0)],
    ),
    "two machines of a flexible shop": js.Problem.create(
        [[3, INF, INF], *[[INF, 2, 2]] * 4, [1, INF, INF], [1, INF, INF]], [(0, t, 0) for t in range(1, 5)]
    ),
    "rounding up": js.Problem.create(equal([2, 2, 1, 1, 1], 2)),
    "a busy processor": js.Problem.create(equal([1] * 6, 3), available=[0, 2, 50]),
    "late tasks": js.Problem.create(equal([1] * 5, 2), release=[0, 9, 9, 9, 9]),
    "one scarce processor": js.Problem.create([[4, INF, INF]] * 3 + [[1, 2, 2]] * 3),
    "a dead end": js.Problem.create([[1, INF], [INF, 1]], [(0, 1)], bandwidth=0),
}


@pytest.mark.parametrize("case", TIGHT)
def test_each_argument_reaches_the_optimum_where_it_applies(case):
    assert js.lower_bound(TIGHT[case]) == brute_force(TIGHT[case])


def test_a_long_chain_is_bounded_by_its_length():
    times = np.random.default_rng(0).uniform(1, 2, 20_000)
    chain = js.Problem.create(equal(times, 4), [(task, task + 1, 1) for task in range(len(times) - 1)])
    assert math.fsum(times) * (1 - 1e-9) <= js.lower_bound(chain) <= math.fsum(times)


def test_prices_come_within_a_thousandth_of_the_linear_programme(data):
    with open(data / "etc/computed.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("braun")]
    assert len(rows) == 12
    for row in rows:
        problem = js.Problem.create(np.loadtxt(data / "etc" / row["file"]).reshape(512, 16))
        assert 0.999 <= js.lower_bound(problem) / float(row["lp_bound"]) <= 1


def preemptive_makespan(head, time, tail):
    """Jackson's rule, a unit of time at a step: of the released tasks, run the one with the longest tail."""
    left, now, makespan = time.copy(), 0, 0
    while left.any():
        ready, now = np.flatnonzero((left > 0) & (head <= now)), now + 1
        if len(ready):
            task = ready[tail[ready].argmax()]
            left[task] -= 1
            makespan = max(makespan, now + tail[task])
    return makespan


@given(st.integers(0, 999), st.integers(2, 8), st.integers(2, 5))
def test_a_job_shops_bound_is_at_least_jacksons(seed, jobs, machines):
    random = np.random.default_rng(seed)
    time = random.integers(1, 10, (jobs, machines))
    machine = random.permuted(np.tile(np.arange(machines), (jobs, 1)), axis=1)
    head, tail = time.cumsum(axis=1) - time, time.sum(axis=1, keepdims=True) - time.cumsum(axis=1)
    times = np.where(machine.reshape(-1, 1) == np.arange(machines)[None], time.reshape(-1, 1), INF)
    problem = js.Problem.create(times, [(t - 1, t, 0) for t in range(time.size) if t % machines])
    masks = (machine == one for one in range(machines))
    assert js.lower_bound(problem) >= max(preemptive_makespan(head[on], time[on], tail[on]) for on in masks)


@pytest.mark.parametrize("shops", ["jobshop", "flexible-jobshop"])
def test_shops_bounds_are_near_their_records_and_never_above(data, shops):
    rows = list(csv.DictReader((data / shops / "best.csv").read_text().splitlines()))
    shares = [js.lower_bound(js.read(data / shops / row["file"])) / float(row["upper_bound"]) for row in rows]
    assert np.mean(shares) >= 0.88
    assert max(shares) <= 1


def test_a_deep_graph_pays_for_the_transfers_that_it_cannot_avoid():
    tasks = np.arange(4000)
    times = np.where(tasks[:, None] % 2 == np.arange(2), 1, np.inf)
    chain = js.Problem.create(times, np.column_stack([tasks[:-1], tasks[1:], np.full(3999, 2)]))
    assert js.lower_bound(chain) == 4000 + 2 * 3999


def test_a_stack_has_the_bounds_of_its_problems():
    each = [
        js.generators.layered(10, 2),
        js.generators.tree(7, 3),
        js.Problem.create(np.ones((4, 3)), needs={"licences": 1}, pools={"licences": 2}),
    ]
    for some in each[:2], each:
        assert js.lower_bound(js.stack(some)).tolist() == [js.lower_bound(one) for one in some]
    square = jax.tree.map(lambda leaf: np.stack([leaf] * 3), js.stack(each[:2]))
    assert js.lower_bound(square).tolist() == [[js.lower_bound(one) for one in each[:2]]] * 3


def test_a_function_of_the_host_gives_advice_that_works():
    stack = js.stack([js.generators.layered(10, 2)] * 2)
    with pytest.raises(js.InputError, match=r"problems: jaxsched\.unstack gives"):
        js.solve(stack)
    for function in js.lower_bound, js.solve:
        with pytest.raises(js.InputError, match="outside jit, vmap"):
            jax.vmap(function)(stack)
