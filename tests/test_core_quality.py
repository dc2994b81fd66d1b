"""Each search at a fixed amount of work, against optima that are known. HEFT's plan would fail them all."""

import itertools

import numpy as np
import pytest

import jaxsched as js
from experiments.resources_parts.instances import project, workflow
from experiments.shops_parts.instances import job_shop

GRAPH, SHOP, PROJECT = js.generators.layered(60, 4, seed=1), job_shop(10, 8, seed=0), project(40, seed=0)


def pieces(rng, length, count):
    """So many whole lengths that add up to this one."""
    return np.diff([0, *np.sort(rng.choice(np.arange(1, length), count - 1, replace=False)), length])


def planted_graph(seed):
    """Four processors are busy without a break until 200 in one plan, and each task is slower elsewhere."""
    rng = np.random.default_rng(seed)
    time, home = np.concatenate([pieces(rng, 200, 10) for _ in range(4)]), np.repeat(range(4), 10)
    finish = time.reshape(4, 10).cumsum(axis=1).ravel()
    slack = (finish - time)[None] - finish[:, None]
    pairs = np.argwhere((slack >= 0) & (slack < 30) & (rng.random(slack.shape) < 0.3))
    times = time[:, None] + rng.integers(1, 9, (40, 4)) * (home[:, None] != np.arange(4)[None])
    return js.Problem.create(times, np.column_stack([pairs, slack[tuple(pairs.T)]]))


def planted_project(seed):
    """Strips of the widths 2, 3 and 5 are cut into tasks, which so fill a pool of 10 until 60."""
    rng = np.random.default_rng(seed)
    time = np.concatenate([pieces(rng, 60, 8) for _ in range(3)])
    return js.Problem.create(time[:, None], cores=0, needs={"x": np.repeat([2, 3, 5], 8)}, pools={"x": 10})


@pytest.mark.parametrize(
    ("problem", "optimum", "most", "search"),
    [(planted_graph(0), 200, 207, "windows"), (planted_project(0), 60, 60, "packing")],
)
def test_a_planted_optimum_is_all_but_reached(problem, optimum, most, search):
    solution = js.solve(problem, generations=32)
    assert solution.searches == (search,)
    assert optimum <= solution.makespan <= most < solution.heft_makespan


def test_one_machine_reaches_the_least_weighted_flow_time_of_smiths_rule():
    time, weights = np.random.default_rng(0).integers(1, 50, (2, 30))
    order = np.argsort(time / weights)
    solution = js.solve(
        js.Problem.create(time[:, None]), generations=16, objective=js.objectives.flow_time(weights)
    )
    assert (solution.objective, solution.searches) == (
        weights[order] @ time[order].cumsum(),
        ("general walk",),
    )


def test_two_machines_reach_the_makespan_of_johnsons_rule():
    first, second = np.random.default_rng(3).integers(1, 50, (2, 25))
    order = np.lexsort((np.where(first < second, first, -second), first >= second))
    least = (first[order].cumsum() + second[order][::-1].cumsum()[::-1]).max()
    times = np.full((50, 2), np.inf)
    times[:25, 0], times[25:, 1] = first, second
    solution = js.solve(js.Problem.create(times, [(job, 25 + job) for job in range(25)]), generations=8)
    assert (solution.makespan, solution.searches) == (least, ("whole jobs",))
    assert solution.heft_makespan > least


def test_the_cheapest_plan_within_a_deadline_is_that_of_a_knapsack():
    """What does not fit on the free machine by the deadline must be paid for on the fast one."""
    time, deadline = np.random.default_rng(1).integers(20, 99, 14), 300
    sums = (sum(chosen) for count in range(15) for chosen in itertools.combinations(time.tolist(), count))
    least = (time.sum() - max(total for total in sums if total <= deadline)) / 4
    problem = js.Problem.create(np.column_stack([time, time / 4]), price=[0, 1])
    assert js.solve(problem, generations=8, deadline=deadline).objective == least


def test_a_budget_is_met_by_renting_a_machine_late():
    inf, machine = np.inf, np.array([0, 0, 0, 1])
    pairs = np.ix_(machine, machine)
    problem = js.Problem.create(
        np.array([[4, 5], [12, inf], [11, 14], [inf, 12], [inf, 15], [4, 12]])[:, machine],
        [(0, 2, 4), (5, 4, 0), (1, 4, 0)],
        np.array([[inf, 2], [2, inf]])[pairs],
        np.array([[0, 2], [3, 0]])[pairs],
        release=[0, 0, 11, 0, 12, 0],
        available=[14, 14, 14, 12],
        machine=machine,
        cores=[1, 2, 2, 1, 1, 1],
        needs={"memory": [3, 0, 1, 11, 3, 3], "licences": [2, 1, 1, 0, 2, 1]},
        capacity={"memory": [7, 11]},
        pools={"licences": 2},
        price=[3, 3, 3, 0],
        rent=[1, 3],
        billing_period=[12, 5],
    )
    assert js.cost(problem, js.solve(problem, generations=4, budget=290)) <= 288


def test_a_workflow_on_many_machines_ends_before_hefts_plan():
    solution = js.solve(workflow(120, 16, 12, width=8, cores=16), generations=16)
    assert solution.searches == ("general walk",)
    assert solution.makespan < 0.99 * solution.heft_makespan


def with_licence(problem, size):
    """Tasks that could overdraw the pool together, if they did not wait for each other."""
    need = np.zeros(len(problem.times))
    need[problem.edges[0]] = size
    return problem.replace(needs=problem.needs | {"licence": need}, pools=problem.pools | {"licence": size})


@pytest.mark.parametrize("problem", [GRAPH, SHOP, PROJECT], ids=["graph", "shop", "project"])
def test_a_feature_that_does_not_bind_keeps_the_search(problem):
    plain = js.solve(problem, generations=8)
    for changed, limits in [
        (problem, {"deadline": 10 * plain.makespan}),
        (problem.replace(price=1.0), {"budget": 1e9}),
        (problem.replace(port=1e12), {}),
        (with_licence(problem, 3), {}),
    ]:
        solution = js.solve(changed, generations=8, **limits)
        assert solution.searches == plain.searches
        assert solution.makespan <= 1.02 * plain.makespan < plain.heft_makespan


@pytest.mark.parametrize("problem", [GRAPH, SHOP, PROJECT], ids=["graph", "shop", "project"])
@pytest.mark.parametrize("price", [0, 1])
def test_a_deadline_just_over_the_plain_result_is_met(problem, price):
    deadline = 1.03 * js.solve(problem, generations=12).makespan
    priced = problem.replace(price=price * np.arange(1.0, len(problem.price) + 1))
    solution = js.solve(priced, generations=12, deadline=deadline)
    assert solution.makespan <= deadline < solution.heft_makespan


def test_a_pool_that_binds_brings_in_the_search_that_minds_it():
    problem = SHOP.replace(needs={"crew": 1}, pools={"crew": 4})
    solution = js.solve(problem, generations=16)
    assert "packing" in solution.searches
    assert solution.makespan <= 1.02 * problem.times.min(axis=1).sum() / 4 < solution.heft_makespan
