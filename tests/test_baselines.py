"""The one-pass schedulers beside HEFT."""

import csv

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import ready_time
from strategies import padded, problems

import jaxsched as js
from jaxsched._heuristics.min_min import chunked_min_min
from jaxsched._heuristics.peft import optimistic_costs
from jaxsched._model.padding import trimmed_schedule
from jaxsched._timing.graph import graph_of

BASELINES = [js.cpop, js.peft, js.mct, js.min_min, js.max_min, js.sufferage]
URGENCY = {
    js.mct: lambda finish: 0,
    js.min_min: lambda finish: -min(finish),
    js.max_min: min,
    js.sufferage: lambda finish: sorted(finish)[1] - min(finish),
}


def run(method, problem):
    """In one padded shape, so that each method compiles once."""
    return trimmed_schedule(jax.device_get(method(padded(problem, 64, 6))))


def greedy(problem, urgency):
    """Processors, when the most urgent ready task is appended where it ends first, by trying all pairs."""
    n, m = problem.times.shape
    processor, finish, free = {}, {}, np.zeros(m)
    while len(processor) < n:
        blocked = {child for parent, child in problem.edges.tolist() if parent not in processor}
        offers = {
            task: [max(free[p], ready_time(problem, task, p, processor, finish)) for p in range(m)]
            + problem.times[task]
            for task in sorted(set(range(n)) - blocked - processor.keys())
        }
        task = max(offers, key=lambda task: urgency(offers[task]))
        processor[task] = offers[task].argmin()
        finish[task] = free[processor[task]] = offers[task].min()
    return [processor[task] for task in range(n)]


def distinct_times(seed, tasks, processors):
    """Whole numbers that float32 adds exactly, spread so widely that ties are rare; some are forbidden."""
    random = np.random.default_rng(seed)
    times = random.integers(1, 1000, (tasks, 1)) * random.integers(1, 200, (tasks, processors))
    return np.where((random.random(times.shape) < 0.2) & (np.arange(processors) > 0), np.inf, times)


def paper_example(data, graph):
    times, matrix = (
        np.genfromtxt(data / f"heft_peft/{graph}_task_{table}.csv", delimiter=",")[1:, 1:]
        for table in ("exe_time", "connectivity")
    )
    return js.Problem.create(times, np.column_stack([np.argwhere(matrix), matrix[matrix > 0]]))


@pytest.mark.parametrize("method", BASELINES)
@given(problem=problems(max_tasks=12, max_processors=4, missing_links=False))
def test_schedules_are_feasible(method, problem):
    js.check(problem, run(method, problem))


@pytest.mark.parametrize(
    ("method", "graph", "makespan"), [(js.cpop, "canonicalgraph", 86), (js.peft, "peftgraph", 122)]
)
def test_the_published_schedules_come_out(data, method, graph, makespan):
    with open(data / "heft_peft/schedules.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["algorithm"] == method.__name__.upper()]
    schedule = run(method, paper_example(data, graph))
    assert schedule.makespan == makespan
    assert schedule.processor.tolist() == [int(row["processor"]) for row in rows]
    assert schedule.start.tolist() == [float(row["start"]) for row in rows]


def test_the_optimistic_costs_are_the_published_ones(data):
    problem = paper_example(data, "peftgraph")
    published = np.loadtxt(data / "heft_peft/peftgraph_oct.csv", delimiter=",", skiprows=1)[:, 1:]
    costs = jax.jit(lambda problem: optimistic_costs(problem, graph_of(problem)))(problem)
    np.testing.assert_array_equal(costs, published)


def test_cpop_keeps_the_critical_path_together_and_peft_looks_ahead():
    # The first task is faster on processor 0, but the second, a long transfer away, needs processor 1.
    problem = js.Problem.create([[1, 2], [50, 3], [1, 9]], [(0, 1, 20)])
    assert run(js.mct, problem).makespan == 24
    for method in js.cpop, js.peft:
        assert run(method, problem).processor.tolist() == [1, 1, 0]


@pytest.mark.parametrize("method", URGENCY)
@pytest.mark.parametrize("seed", range(3))
def test_independent_tasks_go_where_a_search_of_all_pairs_puts_them(method, seed):
    problem = js.Problem.create(distinct_times(seed, 60, 5), available=[0, 9000, 0, 50_000, 300])
    assert run(method, problem).processor.tolist() == greedy(problem, URGENCY[method])


@pytest.mark.parametrize("method", [js.min_min, js.max_min, js.sufferage])
@given(seed=st.integers(0, 1000))
def test_on_a_graph_the_rules_choose_among_ready_tasks(method, seed):
    random = np.random.default_rng(seed)
    edges = np.column_stack([js.generators.laplace(3).edges, random.integers(20_000, size=12)])
    problem = js.Problem.create(distinct_times(seed, 9, 3), edges, release=random.integers(50_000, size=9))
    assert run(method, problem).processor.tolist() == greedy(problem, URGENCY[method])


def test_chunked_min_min_is_min_min_on_each_share():
    times = distinct_times(0, 50, 4)
    merged = jax.jit(chunked_min_min, static_argnums=3)(times, np.zeros(4), np.ones(50, bool), 3)
    for chunk in range(3):
        assert merged[chunk::3].tolist() == greedy(js.Problem.create(times[chunk::3]), URGENCY[js.min_min])


@pytest.mark.parametrize("method", [js.min_min, js.max_min])
def test_brauns_matrices_give_the_reference_makespans(data, method):
    with open(data / "etc/computed.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("braun")]
    for row in rows:
        times = np.loadtxt(data / "etc" / row["file"]).reshape(512, 16)
        processor = np.asarray(method(js.Problem.create(times)).processor)
        loads = np.bincount(processor, times[np.arange(512), processor])
        assert loads.max() == pytest.approx(float(row[method.__name__]), abs=1e-3)
    assert len(rows) == 12
