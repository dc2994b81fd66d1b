"""The whole library with `jax_enable_x64` on.

A clash of dtypes shows when a program is traced, so the costly searches that differ little from one that
is run here are only traced.
"""

import jax
import numpy as np
import pytest

import jaxsched as js
from experiments.shops_parts.instances import job_shop

# No float32 holds these times. The best plan runs the chain on processor 0, and the last task beside it.
TIMES = [[1e9, 2e9], [1e-3, 2e-3], [1, 3], [2e9, 7]]
GRAPH = js.Problem.create(TIMES, [(0, 1, 5), (1, 2, 5)], price=1, rent=1, power=2, idle_power=1)
BEST = 1e9 + 1e-3 + 1
BAG = js.generators.etc_range(20, 4)


@pytest.fixture(autouse=True, scope="module")
def x64():
    """Set for all threads, as a user's flag is."""
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


def test_heft_and_every_measure_keep_float64(tmp_path):
    plan = js.heft(GRAPH)
    js.check(GRAPH, plan)
    assert plan.makespan == js.makespan(GRAPH, plan) == BEST
    assert js.lower_bound(GRAPH) == pytest.approx(BEST, rel=1e-14)
    for measure in js.cost, js.energy:
        assert jax.jit(measure)(GRAPH, plan) == pytest.approx(measure(GRAPH, plan), rel=1e-14)
    js.write(GRAPH, tmp_path / "plan.json", plan)
    assert js.read_schedule(tmp_path / "plan.json", GRAPH).makespan == BEST


@pytest.mark.slow
def test_evolve_keeps_float64():
    result = js.evolve(jax.random.key(0), GRAPH, js.Config(population=2, generations=1))
    js.check(GRAPH, result.schedule)
    assert result.makespan == BEST


@pytest.mark.slow
def test_solve_and_replan_search_on_a_graph():
    problem = js.generators.layered(30, 4, seed=0)
    problem = problem.replace(release=np.zeros(problem.times.shape))
    first = js.solve(problem, generations=5)
    assert first.makespan < first.heft_makespan
    for now in first.makespan * np.array([0.1, 0.5]):
        again = js.replan(problem, first, now, lost=[1], generations=5)
        js.check(problem, again.schedule)
        assert again.makespan < again.heft_makespan


def test_solve_searches_on_independent_tasks():
    found = js.solve(BAG, generations=2)
    assert found.lower_bound <= found.makespan < found.heft_makespan


@pytest.mark.slow
def test_solve_searches_under_a_deadline():
    problem = js.Problem.create([[2, 1]] * 3, price=[0, 1])
    assert js.solve(problem, deadline=4, generations=4).objective == 1


def own_genes(key, problem):
    cfg = js.Config.paper(
        initialisation=lambda key, _: jax.random.uniform(key, (3,)), objective=lambda _, x: x[0]
    )
    return js.memetic(key, problem, cfg).genes


def gradient_of_evolve(key, problem):
    return jax.grad(lambda times: js.evolve(key, problem.replace(times=times)).makespan)(problem.times)


PROGRAMS = {
    **{
        scheduler.__name__: lambda key, problem, scheduler=scheduler: scheduler(problem).finish
        for scheduler in (js.cpop, js.peft, js.mct, js.min_min, js.max_min, js.sufferage, js.evaluate)
    },
    **{
        name: lambda key, problem, name=name: getattr(js.metrics, name)(problem, js.heft(problem))
        for name in js.metrics.__all__
    },
    "upward_rank": lambda key, problem: js.upward_rank(problem),
    "relaxed_makespan": lambda key, problem: js.relaxed_makespan(problem, np.ones((4, 2)), np.arange(4)),
    "gpals": lambda key, problem: js.gpals(key, problem, 2).makespan,
    "memetic": own_genes,
    "dbea": lambda key, problem: js.dbea(key, js.generators.dtlz2, 0, np.ones(5)).objectives,
    "pareto": lambda key, problem: js.pareto(key, problem, ("makespan", "cost", "energy")).objectives,
    "paper": lambda key, problem: js.evolve(key, problem, js.Config.paper()).makespan,
    "shops": lambda key, problem: js.evolve(key, job_shop(3, 3, 0)).makespan,
    "gradient_of_evolve": gradient_of_evolve,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_other_programs_give_float64(name):
    assert jax.eval_shape(PROGRAMS[name], jax.random.key(0), GRAPH).dtype == np.float64
