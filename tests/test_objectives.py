"""`js.objectives`, a deadline in `Config`, and the search for them."""

import itertools
import json
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import given
from strategies import padded, problems, random_cluster, random_problem

import jaxsched as js
from jaxsched._evolve.annealing import moves
from jaxsched._evolve.assignments import Choices
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import place

KEY, SMALL = jax.random.key(0), js.Config(population=4, generations=12)
WEIGHTS = np.array([3.0, 0, 9, 1, 5, 2])
# The second processor is a little faster, and far less steady.
CHAIN = js.Problem.create([[10, 9.5]] * 4, [(0, 1), (1, 2), (2, 3)])
UNSTEADY = [[0.02, 0.6]]


def tiny(seed):
    due = np.random.default_rng(seed).integers(2, 15, 6)
    return (
        random_problem(seed, 6, 2, missing_links=False)
        .replace(due=due, release=np.arange(6) % 3 + 50)
        .replace(due=due + 50, available=[52, 53])
    )


def every_finish(problem):
    pairs = problem.edges.tolist()
    orders = [o for o in itertools.permutations(range(6)) if all(o.index(u) < o.index(v) for u, v in pairs)]
    # Assignments and orders that give the same queues give the same times.
    plans = {
        (processor, *(tuple(t for t in order if processor[t] == p) for p in range(2))): order
        for processor in itertools.product(range(2), repeat=6)
        for order in orders
    }
    finishes = np.array([reference.append_in_order(problem, key[0], order) for key, order in plans.items()])
    return finishes[np.isfinite(finishes).all(axis=1)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_solve_finds_the_least_weighted_sums_also_under_a_deadline(seed):
    problem = tiny(seed)
    finish = every_finish(problem)
    deadline = finish.max(axis=1).min()
    late = np.maximum(finish - problem.due, 0) @ WEIGHTS
    found = js.solve(problem, generations=4, objective=js.objectives.weighted_tardiness(WEIGHTS))
    assert found.objective == late.min()
    assert found.optimal or found.history[-2] == pytest.approx(late.min(), abs=1e-3)
    cfg = js.Config(objective=js.objectives.flow_time(WEIGHTS), deadline=deadline)
    found = js.solve(problem.replace(due=np.inf), generations=12, config=cfg)
    least = ((finish - problem.release) @ WEIGHTS)[finish.max(axis=1) <= deadline].min()
    assert (found.objective, found.makespan) == (least, deadline)
    assert found.optimal or found.history[-2] == pytest.approx(least, abs=1e-3)


@pytest.mark.slow
def test_each_problem_of_a_list_keeps_its_own_weights():
    """Shortest first is best on one processor. The two share a bucket, but not a count of tasks."""
    problems = [js.Problem.create(np.arange(n, 0, -1)[:, None]) for n in (3, 7)]
    found = js.solve(problems, generations=4, objective=js.objectives.flow_time(2), devices=jax.devices()[:1])
    assert [one.objective for one in found] == [2 * np.arange(n + 1).cumsum().sum() for n in (3, 7)]


@pytest.mark.slow
def test_weights_and_deadlines_are_swept_in_one_program():
    problem = tiny(1)
    finish = every_finish(problem)
    shortest = finish.max(axis=1).min()

    def search(weights, deadline):
        cfg = SMALL.replace(objective=js.objectives.weighted_tardiness(weights), deadline=deadline)
        return js.evolve(KEY, problem, cfg)

    weights, deadlines = (
        np.stack([WEIGHTS, WEIGHTS[::-1], WEIGHTS]),
        np.array([np.inf, shortest, shortest - 1]),
    )
    results = jax.vmap(search)(weights, deadlines)
    late = np.maximum(finish - problem.due, 0)
    expected = [
        np.min(late @ w, where=finish.max(axis=1) <= d, initial=np.inf)
        for w, d in zip(weights, deadlines, strict=True)
    ]
    np.testing.assert_array_equal(results.objective, expected)
    assert (
        results.makespan[1] == shortest
        and np.isinf(results.makespan[2])
        and np.isinf(results.history[2]).all()
    )


@pytest.mark.slow
def test_evolve_keeps_to_a_deadline_for_the_makespan_and_for_cost():
    problem = CHAIN.replace(price=[1, 2])
    assert js.evolve(KEY, problem, SMALL.replace(deadline=38)).makespan == 38
    assert np.isinf(js.evolve(KEY, problem, SMALL.replace(deadline=37)).makespan)
    assert js.evolve(KEY, problem, SMALL.replace(deadline=39, objective="cost")).objective == 2 * 10 + 2 * 19


@jax.jit
def walk(problem, seeds):
    graph = graph_of(problem)

    def step(placed, seed):
        order, pins = moves.moved(moves.MoveTables.of(graph, Choices.of(graph)), placed, seed)
        return place(graph, order, pins), (order, pins)

    return jax.lax.scan(step, place(graph, problem._topology.order, jnp.full(16, -1)), seeds)[1]


@given(problems(14, 4, missing_links=False))
def test_moves_keep_the_order_topological_and_pins_possible(problem):
    n = len(problem.times)
    orders, pins = map(np.asarray, walk(padded(problem), np.arange(200, dtype=np.uint32)))
    assert (np.sort(orders[:, :n]) == np.arange(n)).all() and (orders[:, n:] == np.arange(n, 16)).all()
    turns = np.argsort(orders)
    assert (turns[:, problem.edges[:, 0]] < turns[:, problem.edges[:, 1]]).all()
    assert (np.isfinite(problem.times[np.arange(n), pins[:, :n]]) | (pins[:, :n] == -1)).all()


def test_the_quantile_of_one_task_is_the_log_normals():
    problem = js.Problem.create([[10.0]], release=1.7e9)
    value = js.objectives.quantile(KEY, 0.5, 0.95, samples=2048)(problem, js.solve(problem, method="heft"))
    assert value - 1.7e9 == pytest.approx(10 * np.exp(0.5 * 1.644854 - 0.5**2 / 2), rel=0.01)


def test_the_quantile_agrees_with_the_simulator_on_the_host_and_traced():
    problem = random_problem(3, 14, 4, missing_links=False, whole=False)
    plan, noise = js.solve(problem, method="heft").schedule, np.random.default_rng(0).uniform(0, 0.6, (14, 4))
    objective = js.objectives.quantile(KEY, noise, 0.9, samples=256)
    runs = js.simulate(problem, plan, noise=noise, samples=4000)
    assert objective(problem, plan) == pytest.approx(np.quantile(runs.makespan, 0.9), rel=0.02)
    assert jax.jit(objective)(problem, plan) == pytest.approx(objective(problem, plan), rel=1e-5)
    assert js.objectives.quantile(KEY, 0, 0.9)(problem, plan) == pytest.approx(plan.makespan)


def test_the_quantile_of_a_concrete_plan_starts_no_backend():
    script = """
import numpy as np, jax, jaxsched as js
jax.config.update("jax_platforms", "none_such")
problem, objective = js.Problem.create([[10.0]]), js.objectives.quantile(-7, 0.5, 0.95, samples=2048)
objective.cautious(problem)
first = np.zeros(1, int)
print(objective(problem, js.Schedule(first, np.zeros(1), np.full(1, 10.0), first, 10.0)))
"""
    value = float(subprocess.check_output([sys.executable, "-c", script]))
    assert value == pytest.approx(10 * np.exp(0.5 * 1.644854 - 0.5**2 / 2), rel=0.01)


@pytest.mark.slow
def test_the_quantile_has_the_derivative_of_a_finite_difference():
    objective, plan = js.objectives.quantile(KEY, 0.4, 0.9), js.heft(CHAIN)
    slope = jax.grad(lambda scale: objective(CHAIN.replace(times=scale * CHAIN.times), plan))(1.0)
    assert slope == pytest.approx(objective(CHAIN, plan), rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("search", ["solve", "evolve"])
def test_planning_for_a_quantile_avoids_the_unsteady_processor(search):
    objective = js.objectives.quantile(KEY, UNSTEADY, 0.95)
    if search == "solve":
        found = js.solve(CHAIN, generations=8, objective=objective)
    else:
        found = js.evolve(KEY, CHAIN, SMALL.replace(objective=objective))
    assert js.heft(CHAIN).processor.tolist() == [1] * 4
    assert found.schedule.processor.tolist() == [0] * 4
    assert found.objective == pytest.approx(40 + 1.645 * 0.02 * 10 * 2, rel=0.002)


@pytest.mark.slow
def test_weighted_tardiness_with_resources_and_on_a_front():
    problem, objective = random_cluster(2, 6, 2).replace(due=3), js.objectives.weighted_tardiness(WEIGHTS)
    found = js.solve(problem, generations=4, objective=objective)
    assert found.objective == WEIGHTS @ np.maximum(found.schedule.finish - 3, 0)
    assert found.objective <= objective(problem, js.solve(problem, method="heft"))
    front = js.pareto(KEY, tiny(0), ["makespan", objective], generations=3, divisions=4)
    assert front.names == ("makespan", "weighted_tardiness")


@pytest.mark.slow
def test_a_checkpoint_is_refused_for_other_weights(tmp_path):
    options = {"generations": 1, "checkpoint": tmp_path / "search.npz"}
    problem = js.generators.layered(6, 2, ccr=3).replace(due=1.0)
    for _ in range(2):
        js.solve(problem, objective=js.objectives.weighted_tardiness(WEIGHTS), **options)
    with pytest.raises(js.InputError, match="another search"):
        js.solve(problem, objective=js.objectives.weighted_tardiness(WEIGHTS[::-1]), **options)


@pytest.mark.slow
def test_no_plan_is_under_the_bound_of_a_weighted_sum():
    for seed in range(12):
        finish, weights = every_finish(problem := tiny(seed)), np.asarray(WEIGHTS)
        for objective, each in (
            (js.objectives.weighted_tardiness(weights), np.maximum(finish - problem.due, 0)),
            (js.objectives.flow_time(weights), finish - problem.release),
        ):
            bound = js.solve(problem, method="heft", objective=objective).objective_bound
            assert bound <= (each @ weights).min() * (1 + 1e-9)


def test_a_solution_names_its_objective_and_whose_bound_it_has(run):
    solution = js.solve(CHAIN, method="heft", objective=js.objectives.flow_time(2))
    assert repr(solution).startswith(
        "Solution(flow_time=190, optimal, makespan=38, makespan_lower_bound=38, "
    )
    js.write(CHAIN, "chain.json")
    arguments = "solve", "chain.json", "--method", "heft", "--objective", "flow_time"
    assert json.loads(run(*arguments, "--json")[1])["objective"] == {"name": "flow_time", "value": 95}
    assert "95 from release to finish" in (text := run(*arguments)[1]) and "38 on the makespan" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: js.objectives.flow_time([1, -1]), "task 1 is -1"),
        (lambda: js.objectives.flow_time([[1]]), "one for each task"),
        (lambda: js.solve(CHAIN, objective=js.objectives.flow_time([1, 2])), "there are 4 tasks"),
        (lambda: js.objectives.quantile(KEY, 0.3, 95), "such as 0.95"),
        (lambda: js.objectives.quantile(KEY, 30, 0.5), "0.3 is about 30%"),
        (lambda: js.objectives.quantile("seed", 0.3, 0.5), "key must be"),
        (lambda: js.solve(CHAIN, objective=js.objectives.quantile(0, [1, 1, 1], 0.5)), "noise has shape"),
        (
            lambda: js.solve(
                CHAIN.replace(needs={"a": 1}, pools={"a": 1}), objective=js.objectives.quantile(0, 1, 0.5)
            ),
            "cannot plan for tasks",
        ),
        (lambda: js.Config(deadline=-1), "deadline must be"),
        (lambda: js.Config.paper(with_order=True), "with_order"),
        (lambda: js.memetic(KEY, 0, js.Config(initialisation=len, objective=len, deadline=1)), "no deadline"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(js.InputError, match=message):
        call()


def test_a_bad_noise_names_its_task():
    problem = js.Problem.create([[1], [2]], task_names=["trim", "align"])
    with pytest.raises(js.InputError, match="noise for task 'align' is -1"):
        js.simulate(problem, js.solve(problem, method="heft"), noise=[0.1, -1])
