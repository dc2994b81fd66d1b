"""The rules in JAX: the scan decoder beside the core, `evolve` under `vmap`, gradients and generators."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rules_reference as reference
from test_core_rules import problems

import jaxsched as js
from jaxsched._core.tables import Tables


@pytest.fixture(scope="module")
def mixes():
    givens, each = zip(*problems(range(10), 5), strict=True)
    return givens, each, js.stack(each)


def accepted(mixes, schedules):
    """How many of the plans are feasible, all of which the checker and the reference must accept."""
    feasible = [
        row for row in zip(*mixes[:2], js.unstack(schedules), strict=True) if row[2].makespan < np.inf
    ]
    for given, problem, plan in feasible:
        js.check(problem, plan)
        assert reference.accepts(given, plan)
    return len(feasible)


@pytest.mark.slow
def test_the_scan_decoder_keeps_to_the_rules_and_agrees_with_the_core(mixes):
    plans = jax.vmap(js.heft)(mixes[2])
    assert accepted(mixes, plans) >= 5
    for at, (problem, plan) in enumerate(zip(mixes[1], js.unstack(plans), strict=True)):
        if problem._rules and not problem._rules.rewinds and plan.makespan < np.inf:
            tables = Tables(problem)
            priority = -np.argsort(tables.given(plan).order)
            scanned = js.evaluate(mixes[2][at], plans.processor[at], priority, plans.mode[at])
            np.testing.assert_allclose(scanned.start, tables.schedule(tables.place(plan)).start)


@pytest.mark.slow
def test_evolve_plans_a_batch_of_mixes(mixes):
    search = jax.vmap(js.evolve, (None, 0, None))
    result = search(jax.random.key(0), mixes[2], js.Config(population=4, generations=1))
    assert accepted(mixes, result.schedule) >= 6
    first = jax.vmap(js.heft)(mixes[2]).makespan
    assert (result.makespan <= first).all() and (result.makespan < first).any()


def test_the_makespan_has_gradients_in_lags_and_setups():
    times = [[2.0, np.inf], [3, np.inf], [np.inf, 4]]
    rules = {
        "lags": [(1, 2, "FS", 1.5)],
        "family": [0, 1, 0],
        "setups": [[0, 2], [5, 0]],
        "first_setup": [1, 9],
    }
    problem = js.Problem.create(times, **rules)
    plan = js.solve(problem, generations=1).schedule
    # The first setup, a task, a setup, a task, the lag and a task.
    assert plan.makespan == 1 + 2 + 2 + 3 + 1.5 + 4
    slope = jax.grad(js.makespan, allow_int=True)(jax.tree.map(jnp.asarray, problem), plan)
    assert slope.lags.least.tolist() == [1]
    assert slope.setups.tolist() == [[[0, 1], [0, 0]], [[0, 0], [0, 0]]]
    assert slope.first_setup.tolist() == [[1, 0], [0, 0]]
    assert slope.times.tolist() == [[1, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda key: js.generators.random_shop(key, 4, 3, choices=2),
        lambda key: js.generators.random_project(key, 12),
    ],
    ids=["shop", "project"],
)
def test_shops_and_projects_are_drawn_and_planned_inside_jit(draw):
    def planned(key):
        return (problem := draw(key)), js.heft(problem)

    drawn, plans = jax.jit(jax.vmap(planned))(jax.random.split(jax.random.key(0), 3))
    for problem, plan in zip(js.unstack(drawn), js.unstack(plans), strict=True):
        js.check(problem, plan)
    assert len({*plans.makespan.tolist()}) > 1


def test_a_drawn_job_visits_each_machine_once():
    shop = js.generators.random_shop(jax.random.key(1), 5, 4)
    assert (np.isfinite(shop.times).reshape(5, 4, 4).sum(axis=1) == 1).all()
