"""Resources through `solve`, and all that is built on it."""

import jax
import numpy as np
import pytest
import resources_reference as reference
from strategies import random_cluster

import jaxsched as js
from experiments.resources_parts import instances
from jaxsched._apps.explain.shares import explanation
from jaxsched._apps.front import survey
from jaxsched._evolve.fronts.pareto import FrontOptions
from jaxsched._solve.methods import METHODS


def priced(seed=0):
    """30 tasks on two machines, of which the faster costs more."""
    problem, rate = instances.workflow(30, 2, seed), np.array([1, 3])
    return problem.replace(
        price=rate[problem.machine], power=rate[problem.machine], rent=rate, idle_power=rate
    )


def assert_kept(problem, schedule):
    assert reference.keeps_to_resources(problem, schedule.processor, schedule.start, schedule.finish)


def test_solve_proves_or_meets_the_optimum_of_brute_force():
    for problem in (random_cluster(seed, 6, 2, whole=seed % 2) for seed in range(12)):
        solution = js.solve(problem, generations=2)
        assert_kept(problem, solution.schedule)
        assert solution.makespan == pytest.approx(reference.brute_force(problem), rel=1e-9)


def test_the_search_gains_on_heft_resumes_and_takes_a_start(tmp_path):
    problem, file = priced(), tmp_path / "search.npz"
    first = js.solve(problem, generations=8, checkpoint=file)
    assert first.lower_bound <= first.makespan < first.heft_makespan
    resumed = js.solve(problem, generations=16, checkpoint=file)
    assert resumed.makespan <= first.makespan
    np.testing.assert_array_equal(resumed.history[:7], first.history[:7])
    assert js.solve(problem, generations=0, initial=resumed).makespan <= resumed.makespan
    with pytest.raises(js.InputError, match="another problem"):
        js.solve(problem.replace(capacity=problem.capacity | {"memory": 300}), generations=1, checkpoint=file)


@pytest.mark.slow
@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"auto", "paper", "gpals", "gpals_mct"}))
def test_every_list_rule_keeps_to_resources(method):
    problem = priced()
    solution = js.solve(problem, method=method)
    assert_kept(problem, solution.schedule)
    assert solution.searches == (method,)
    assert solution.makespan < 2.5 * solution.heft_makespan or method == "cheapest_first"


def test_thousands_of_tasks():
    problem = instances.workflow(5000, 2, 0)
    solution = js.solve(problem, generations=2)
    assert solution.lower_bound < solution.makespan < solution.heft_makespan


def test_deadlines_and_budgets():
    problem = priced()
    fastest = js.solve(problem, method="heft")
    cheap = js.solve(problem, generations=10, deadline=1.5 * fastest.makespan)
    assert_kept(problem, cheap.schedule)
    assert cheap.makespan <= 1.5 * fastest.makespan
    assert cheap.objective == pytest.approx(js.cost(problem, cheap))
    assert cheap.objective < 0.9 * js.cost(problem, fastest)
    with pytest.raises(js.NoScheduleError, match="impossible, since no plan can cost less"):
        js.solve(problem, generations=1, deadline=1e9, budget=cheap.objective / 4)


@pytest.mark.parametrize(
    "objective",
    ["energy", "tardiness", pytest.param(lambda _, plan: plan.finish.sum(), marks=pytest.mark.slow)],
)
def test_other_objectives(objective):
    problem = priced().replace(due=500 if objective == "tardiness" else np.inf)
    solution = js.solve(problem, generations=6, objective=objective)
    assert_kept(problem, solution.schedule)
    assert solution.objective < js.solve(problem, method="heft", objective=objective).objective


@pytest.mark.slow
def test_a_front():
    problem = priced()
    front = survey(problem, FrontOptions.of(["makespan", "cost"]), generations=10).front
    assert front.valid.sum() > 2
    for row, (makespan, cost) in enumerate(front.objectives):
        assert_kept(problem, front.schedule(row))
        assert (makespan, cost) == (front.schedule(row).makespan, js.cost(problem, front.schedule(row)))


def test_a_list_on_several_devices():
    problems = [instances.project(20, seed) for seed in range(3)]
    for problem, solution in zip(
        problems, js.solve(problems, generations=4, devices=jax.devices()[:2]), strict=True
    ):
        assert_kept(problem, solution.schedule)
    alone = js.solve(problems[0], generations=4, devices=jax.devices()[:2])
    assert alone.makespan < alone.heft_makespan


@pytest.mark.parametrize("lost", [(), range(32, 48), (0,)], ids=["nothing", "a machine", "a core"])
def test_running_tasks_keep_what_they_hold(lost):
    problem = priced()
    old = js.solve(problem, method="heft").schedule
    for share in 0.2, 0.5:
        now = share * old.makespan
        new = js.replan(problem, old, now, lost, generations=4).schedule
        ahead = new.finish > now
        assert reference.keeps_to_resources(problem, new.processor, new.start, np.where(ahead, new.finish, 0))
        assert not np.isin(new.processor[ahead], lost).any()
        if not lost:
            np.testing.assert_array_equal(new.start[old.start < now], old.start[old.start < now])
            assert new.makespan <= old.makespan


def test_heft_goes_round_what_running_tasks_hold():
    """The first machine is short of memory until 10, and the second of cores until 6."""
    problem = js.Problem.create(
        np.tile([[10], [6], [3], [2]], 8),
        machine=np.repeat([0, 1], 4),
        cores=[1, 3, 2, 2],
        needs={"memory": [6, 1, 4, 2]},
        capacity={"memory": [8, 16]},
    )
    start, finish = np.array([[0, 0, 10, 13], [10, 6, 13, 15.0]])
    old = js.Schedule(np.array([0, 4, 0, 0]), start, finish, np.arange(4), 15.0)
    new = js.replan(problem, old, 1, method="heft").schedule
    np.testing.assert_array_equal(problem.machine[new.processor], [0, 1, 1, 0])
    np.testing.assert_array_equal(new.start, [0, 0, 6, 1])


def test_a_task_cannot_have_started_while_an_overrunning_one_holds_its_licence():
    problem = js.Problem.create([[2], [3], [1]], cores=0, needs={"x": [1, 1, 0]}, pools={"x": 1})
    late = js.Schedule(np.zeros(3, int), np.array([0, 2, 5.0]), np.array([4, 5, 6.0]), np.arange(3), 6.0)
    with pytest.warns(UserWarning, match="task 1 cannot have started"):
        new = js.replan(problem, late, 3, method="heft").schedule
    np.testing.assert_array_equal(new.start, [0, 4, 3])


def test_explain_names_the_resource():
    problem = js.Problem.create([[3], [5], [4]], cores=0, needs={"x": [1, 1, 0]}, pools={"x": 1})
    found = explanation(problem, js.solve(problem, method="heft").schedule, 0.0, 1, 0)
    assert found["critical_path"] == [{"name": "1", "waits_for": "nothing"}, {"name": "0", "waits_for": "x"}]
    assert [task["slack"] for task in found["tasks"]] == [0, 0, 4]
