"""`solve` with a deadline, a budget or due times."""

import numpy as np
import pytest
from money_reference import every_plan, front_of, priced_problem, tiny_cloud

import jaxsched as js

EFFORT = {"generations": 8}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_each_point_of_the_true_front_is_reached_from_its_deadline_and_from_its_budget(seed):
    problem = tiny_cloud(seed)
    for makespan, cost in front_of(every_plan(problem)[:, :2]):
        cheapest = js.solve(problem, deadline=makespan, **EFFORT)
        assert cheapest.makespan <= makespan
        # Brute force starts each task at once, and renting a machine later may save more.
        assert cheapest.objective == js.cost(problem, cheapest.schedule) <= cost
        fastest = js.solve(problem, budget=cost, **EFFORT)
        assert js.cost(problem, fastest.schedule) <= cost and fastest.makespan <= makespan


def test_the_least_energy_is_brute_forces():
    problem = tiny_cloud(0)
    assert js.solve(problem, objective="energy", **EFFORT).objective == every_plan(problem)[:, 2].min()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_a_limit_that_some_plan_meets_is_met_whatever_the_problem_holds(seed):
    problem = priced_problem(seed, 5, 3, missing_links=False)
    makespan, cost, _ = every_plan(problem)[0]
    plan = js.solve(problem, deadline=makespan, budget=cost, **EFFORT).schedule
    assert plan.makespan <= makespan and js.cost(problem, plan) <= cost


def test_of_equally_cheap_plans_the_shorter_wins():
    problem = js.Problem.create([[2, 2, 1], [2, 2, 1]], price=[0, 0, 5])
    solution = js.solve(problem, deadline=100, **EFFORT)
    assert (solution.objective, solution.makespan) == (0, 2)


def test_a_due_time_counts_as_a_deadline():
    problem = js.Problem.create([[4, 1], [4, 1]], price=[0, 3], due=[np.inf, 2])
    solution = js.solve(problem, deadline=100, **EFFORT)
    assert (solution.schedule.processor.tolist(), solution.objective) == ([0, 1], 3)


def test_a_machine_is_rented_no_sooner_than_it_is_needed():
    problem = js.Problem.create([[10, np.inf], [np.inf, 1], [np.inf, 1]], [(0, 2, 0)], rent=[0, 1])
    assert js.solve(problem, deadline=11, **EFFORT).objective == 2


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"deadline": 1}, "impossible, since no plan can end before 2.*1 after the deadline of 1"),
        ({"budget": 3}, "impossible, since no plan can cost less than 8.*5 over the budget of 3"),
        ({"deadline": -1}, "deadline must be a number, 0 or more"),
        ({"budget": "ten"}, "budget must be a number"),
    ],
)
def test_a_limit_that_cannot_be_met_says_how_close_the_search_came(limits, words):
    with pytest.raises(ValueError, match=words):
        js.solve(js.Problem.create([[4, 1], [4, 1]], [(0, 1, 0)], price=[1, 9]), **limits, **EFFORT)


def test_a_broken_run_ends_as_an_unbroken_one(tmp_path):
    def stop_halfway(share, best):
        if share >= 0.5:
            raise KeyboardInterrupt

    problem = js.generators.layered(30, 4).replace(price=np.arange(4.0))
    options = {"deadline": 1.5 * js.solve(problem, method="heft").makespan, "generations": 16}
    assert js.solve(problem, **options, checkpoint=tmp_path / "run", _progress=stop_halfway).interrupted
    resumed, unbroken = (
        js.solve(problem, **options, checkpoint=tmp_path / "run"),
        js.solve(problem, **options),
    )
    np.testing.assert_array_equal(resumed.schedule.start, unbroken.schedule.start)
    with pytest.raises(js.InputError, match="another search"):
        js.solve(problem, generations=1, budget=1e9, checkpoint=tmp_path / "run")


def test_the_list_schedulers_mind_the_bill():
    problem = js.Problem.create([[8, 3, 1]], price=[0, 1, 10])
    chosen = [
        js.solve(problem, method=m).schedule.processor[0] for m in ("cheapest_first", "cost_weighted", "heft")
    ]
    assert chosen == [0, 1, 2]
