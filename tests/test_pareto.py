"""Fronts of schedules."""

import jax
import numpy as np
import pytest
from money_reference import every_plan, front_of, tiny_cloud
from released import GRAPH

import jaxsched as js
from jaxsched._evolve.fronts.seeds import BASELINES, list_schedules
from jaxsched._objectives.objective import ENERGY, MAKESPAN

KEY = jax.random.key(0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_front_equals_brute_forces(seed):
    problem = tiny_cloud(seed)
    front = jax.device_get(js.pareto(KEY, problem, generations=200))
    points = front.objectives[front.valid]
    np.testing.assert_array_equal(points, front_of(every_plan(problem)[:, :2]))
    for row, point in enumerate(points):
        schedule = front.schedule(row)
        js.check(problem, schedule)
        assert [schedule.makespan, js.cost(problem, schedule)] == point.tolist()


def test_seeds_for_energy_pay_no_billing_periods_or_transfer_prices():
    seeds = jax.jit(lambda problem: list_schedules(KEY, problem, (MAKESPAN, ENERGY)).processor)
    free, billed = (seeds(GRAPH.replace(billing_period=x, transfer_price=x)) for x in (0, 500))
    np.testing.assert_array_equal(free[BASELINES:], billed[BASELINES:])
    assert (free[:BASELINES] != billed[:BASELINES]).any()


@pytest.mark.slow
def test_a_users_function_is_an_objective():
    def off_the_first(problem, schedule):
        return (schedule.processor > 0).sum()

    problem = js.Problem.create([[4, 1]] * 3, power=1)
    front = js.pareto(KEY, problem, ("energy", off_the_first), generations=20, divisions=7, points=8)
    assert front.names == ("energy", "off_the_first")
    np.testing.assert_array_equal(front.objectives[front.valid], [[3, 3], [6, 2], [9, 1], [12, 0]])
    with pytest.raises(js.InputError, match="no row 4"):
        front.schedule(4)


@pytest.mark.parametrize(
    ("objectives", "words"),
    [(["cost"], "2 to 15"), (["cost", "fun"], "no objective 'fun'"), (["cost", "cost"], "given twice")],
)
def test_bad_objectives_are_named(objectives, words):
    with pytest.raises(js.InputError, match=words):
        js.pareto(KEY, tiny_cloud(0), objectives)
