import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import padded, problems, random_problem

import jaxsched as js
from jaxsched._backend import hashing
from jaxsched._evolve.genetic.paper import ranked
from jaxsched._evolve.windows.slide import PassOptions, slide
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import by_finish, place, reverse, schedule_of

seeds = st.integers(0, 2**31 - 1)
linked_problems = problems(14, 4, missing_links=False)


def random_assignment(problem, seed):
    scores = np.random.default_rng(seed).random(problem.times.shape)
    return np.where(np.isfinite(problem.times), scores, -1).argmax(axis=1)


def to_16(values):
    return np.pad(values, (0, 16 - len(values)))


@jax.jit
def placed(problem, pins, bias):
    graph = graph_of(problem)
    return schedule_of(graph, place(graph, problem._topology.order, pins, bias))


@given(linked_problems, seeds, st.sampled_from([0.0, 0.5, 3.0]))
def test_place_equals_plain_list_scheduling(problem, seed, bias):
    tasks = len(problem.times)
    pins = np.where(np.random.default_rng(seed).random(tasks) < 0.5, -1, random_assignment(problem, seed))
    schedule = placed(padded(problem), to_16(pins), bias)
    processor, finish = reference.insert_in_order(problem, pins, problem._topology.order, bias)
    np.testing.assert_array_equal(schedule.processor[:tasks], processor)
    np.testing.assert_array_equal(schedule.finish[:tasks], finish)
    js.check(problem, jax.tree.map(lambda x: x[:tasks] if x.ndim else x, schedule))


@jax.jit
def back_and_forth(problem, pins):
    graph = graph_of(problem)
    passes = [place(graph, problem._topology.order, pins)]
    for backward in 1, 0:
        passes.append(place(graph, reverse(graph, by_finish(graph, passes[-1])), pins, 0.0, backward))
    return jnp.stack([one.makespan for one in passes]), schedule_of(graph, passes[-1])


@given(linked_problems, seeds)
def test_a_pinned_pass_in_the_other_direction_is_never_longer(problem, seed):
    makespans, schedule = back_and_forth(padded(problem), to_16(random_assignment(problem, seed)))
    assert makespans[0] >= makespans[1] >= makespans[2]
    js.check(padded(problem), schedule)


@jax.jit
def paper_decoder(problem, processor):
    return ranked(problem, graph_of(problem), processor)


@given(linked_problems, seeds)
def test_ranked_follows_the_papers_equations(problem, seed):
    processor, tasks = random_assignment(problem, seed), len(problem.times)

    @functools.cache
    def rank(u):
        edges = zip(problem.edges.tolist(), problem.data, strict=True)
        onward = [
            reference.delay(problem, d, processor[u], processor[v]) + rank(v) for (w, v), d in edges if w == u
        ]
        return problem.times[u, processor[u]] + max(onward, default=0)

    order = sorted(problem._topology.order.tolist(), key=rank, reverse=True)
    finish = paper_decoder(padded(problem), to_16(processor)).finish[:tasks]
    np.testing.assert_array_equal(finish, reference.append_in_order(problem, processor, order))


@jax.jit
def slid_twice(problem, pins, seed, rounds):
    graph = graph_of(problem)

    def once(last, number):
        last = slide(
            graph,
            last,
            PassOptions(seed + number, 2 + seed % 7, rounds, 4, 3.0, 1.0, 0.1),
            max_size=8,
            at_once=3,
        )
        return last, last.makespan

    first = place(graph, problem._topology.order, pins)
    last, makespans = jax.lax.scan(once, first, jnp.arange(2))
    return first.makespan, makespans, schedule_of(graph, last)


@given(linked_problems, seeds, st.sampled_from([0, 5]))
def test_windows_give_feasible_schedules_and_without_moves_no_longer_ones(problem, seed, rounds):
    pins = to_16(random_assignment(problem, seed))
    first, makespans, schedule = slid_twice(padded(problem), pins, seed, rounds)
    js.check(padded(problem), schedule)
    assert rounds or first >= makespans[0] >= makespans[1]


def test_windows_end_early_where_edges_are_dense():
    problem = js.Problem.create(
        np.arange(1.0, 13).reshape(6, 2), [(0, 1, 1)] * 70 + [(1, 2, 3), (3, 4, 1)] * 40
    )
    js.check(problem, slid_twice(problem, np.zeros(6, np.int32), 6, 5)[2])


def test_rough_powers_and_logarithms_are_close():
    x = np.linspace(0, 8, 1001, dtype=np.float32)
    np.testing.assert_allclose(hashing.half_power(x), 2 ** (hashing.ONE_BITS - x), rtol=0.004)
    counts = np.geomspace(1, 2**32 - 1, 1001).astype(np.uint32)
    np.testing.assert_allclose(hashing.log2(counts), np.log2(counts), atol=0.01)


@given(problems(14, 4, whole=False))
def test_heft_is_feasible_or_says_that_it_is_not(problem):
    schedule = js.heft(padded(problem))
    if np.isfinite(schedule.makespan):
        js.check(padded(problem), schedule)
    else:
        with pytest.raises(js.InvalidScheduleError, match="no link"):
            js.check(padded(problem), schedule)


@pytest.mark.parametrize(("graph", "makespan"), [("canonical", 80), ("peft", 133), ("random", 184.1294)])
def test_heft_gives_the_published_makespans(data, graph, makespan):
    def table(name):
        return np.genfromtxt(data / "heft_peft" / f"{graph}graph_{name}.csv", delimiter=",")[1:, 1:]

    sent = table("task_connectivity")
    edges = [(u, v, sent[u, v]) for u, v in np.argwhere(sent)]
    problem = js.Problem.create(table("task_exe_time"), edges, table("resource_BW"))
    assert js.heft(problem).makespan == pytest.approx(makespan, abs=1e-4)
    if graph == "canonical":
        np.testing.assert_allclose(js.upward_rank(problem)[:4], [108, 77, 80, 80], rtol=1e-6)


@given(linked_problems, seeds)
def test_evaluate_takes_any_priorities_and_reproduces_a_schedule(problem, seed):
    problem, pins = padded(problem), to_16(random_assignment(problem, seed))
    priority = np.random.default_rng(seed).choice([-np.inf, -3.5, 0, 0, 2, 1e30, np.inf, 7], 16)
    schedule = js.evaluate(problem, pins, priority)
    js.check(problem, schedule)
    np.testing.assert_array_equal(np.maximum(schedule.processor, 0), pins)
    assert js.evaluate(problem, pins, -np.float64(schedule.start)).makespan <= schedule.makespan


def test_evaluate_marks_impossible_assignments_with_an_infinite_makespan():
    problem = js.Problem.create([[1, np.inf], [1, 1]], [(0, 1)], bandwidth=0)
    found = [
        float(js.evaluate(problem, np.array(pins)).makespan) for pins in ([0, -1], [1, 1], [0, 1], [0, 2])
    ]
    assert found == [2, np.inf, np.inf, np.inf]
    with pytest.raises(js.InputError, match="shape"):
        js.evaluate(problem, np.zeros(3, int))


def test_nested_vmaps_equal_single_calls():
    singles = [padded(random_problem(seed, 5 + seed, 2 + seed, missing_links=False)) for seed in range(3)]
    pins, biases = np.full(16, -1), np.array([0.0, 4.0])
    inner = jax.vmap(jax.vmap(placed, (0, None, None)), (None, None, 0))(js.stack(singles), pins, biases)
    outer = jax.vmap(jax.vmap(placed, (None, None, 0)), (0, None, None))(js.stack(singles), pins, biases)
    expected = np.array(
        [[placed(problem, pins, float(bias)).finish for bias in biases] for problem in singles]
    )
    np.testing.assert_array_equal(outer.finish, expected)
    np.testing.assert_array_equal(inner.finish.swapaxes(0, 1), expected)
