"""Tasks that hold cores, memory and pools: the model, the checker, the decoders, the bound and the search."""

import dataclasses
import pickle

import jax
import numpy as np
import pytest
import resources_reference as reference
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import clusters, padded_cluster, random_cluster

import jaxsched as js
from experiments.resources_parts import instances
from jaxsched._model.by_site import by_site
from jaxsched._model.padding import trimmed_schedule
from jaxsched._timing.cores import cores_held
from jaxsched._timing.replay import replay

KEY = jax.random.key(0)
AWKWARD = clusters(12, 3) | clusters(12, 3, whole=False) | clusters(12, 3, inner_links=True)


def three_tasks(**resources):
    return js.Problem.create(np.ones((3, 4)), machine=[0, 0, 0, 0], **resources)


def at_once(problem):
    return js.Schedule(np.arange(3), np.zeros(3), np.ones(3), np.arange(3), 1.0)


def assert_feasible(problem, schedule):
    schedule = trimmed_schedule(jax.device_get(schedule))
    js.check(problem, schedule)
    assert reference.keeps_to_resources(problem, schedule.processor, schedule.start, schedule.finish)
    return schedule


@pytest.mark.parametrize(
    ("need", "capacity", "makespan"),
    [
        (0.1, 0.3, 1),
        (1 / 3, 1, 1),
        (2**33, 3 * 2**33, 1),
        (2**33 + 1, 3 * 2**33 + 2, 2),
        ([np.pi, 0, np.e], np.pi, 2),
        (5, np.inf, 1),
    ],
)
def test_amounts_are_exact(need, capacity, makespan):
    for where in "capacity", "pools":
        problem = three_tasks(cores=[2, 1, 1], needs={"memory": need}, **{where: {"memory": capacity}})
        assert assert_feasible(problem, js.heft(padded_cluster(problem))).makespan == makespan
        if makespan == 1:
            js.check(problem, at_once(problem))
        else:
            with pytest.raises(
                js.InvalidScheduleError, match=r"task 2 and task 0 .*hold .* memory at 0, but"
            ):
                js.check(problem, at_once(problem))


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        (
            {"cores": [1, 5, 1]},
            "task 1 fits no machine: it needs 5 cores, and the largest for it, machine 0, has 4",
        ),
        ({"needs": {"x": [0, 0, 3]}, "pools": {"x": 2}}, "task 2 .* 3 x, and the pool has 2"),
        ({"needs": {"x": 1}}, "tasks need 'x', but neither capacity .* nor pools"),
        (
            {"needs": {"x": [1, -1, 0]}, "pools": {"x": 2}},
            r"needs\['x'\] for task 1 is -1, but must not be neg",
        ),
        ({"needs": {"x": [1, None, 0]}, "pools": {"x": 2}}, r"needs\['x'\] for task 1 is missing"),
        ({"needs": {"x": [1, 1]}, "pools": {"x": 2}}, "one for each task"),
        ({"needs": {"x": 1}, "capacity": {"x": [2, 2, 2, 2]}}, "one for each machine"),
        ({"capacity": {"x": 1}, "pools": {"x": 2}}, "both in capacity"),
        ({"needs": [1, 2, 3]}, "must map names"),
        ({"cores": [1, 0.5, 1]}, "cores for task 1 is 0.5, but must be whole"),
        ({"cores": 2, "available": [0, 0, 0, 1]}, "processors of machine 0 differ in their available"),
    ],
)
def test_bad_resources_are_refused_with_the_cause(resources, message):
    with pytest.raises(js.InputError, match=message):
        three_tasks(**resources)


def test_a_task_that_fits_each_resource_on_another_machine_is_refused():
    with pytest.raises(js.InputError, match=r"2 cores, .*machine 0.*9 x, .*machine 1.*no machine has all"):
        js.Problem.create([[1, 1, 1]], machine=[0, 0, 1], cores=2, needs={"x": 9}, capacity={"x": [1, 9]})


def test_resources_that_cannot_run_short_leave_the_problem_plain():
    plain = js.generators.layered(20, 3)
    assert plain.replace(needs={"x": 2}, capacity={"x": 2})._sites is None
    assert plain.replace(needs={"x": 2}, pools={"x": 6})._sites is None
    assert plain.replace(needs={"x": 2}, pools={"x": 5.9})._sites is not None


@given(AWKWARD, st.integers(0, 99))
@settings(max_examples=150)
def test_the_checker_agrees_with_the_reference(problem, seed):
    """Edges and releases are taken out, so that only resources can be at fault."""
    random, (n, m) = np.random.default_rng(seed), problem.times.shape
    resources = {name: getattr(problem, name) for name in ("machine", "cores", "needs", "capacity", "pools")}
    problem = js.Problem.create(problem.times, **resources)
    processor = (np.isfinite(problem.times) * random.random((n, m))).argmax(axis=1)
    start = random.integers(0, 6 * n, n).astype(float)
    finish = start + problem.times[np.arange(n), processor]
    schedule = js.Schedule(processor, start, finish, np.lexsort((finish, start)), finish.max())
    if reference.keeps_to_resources(problem, processor, start, finish):
        js.check(problem, schedule)
    else:
        with pytest.raises(js.InvalidScheduleError):
            js.check(problem, schedule)


@given(clusters(12, 3))
def test_the_decoder_equals_the_reference(problem):
    found = assert_feasible(problem, js.mct(padded_cluster(problem)))
    np.testing.assert_array_equal(found.finish, reference.list_schedule(problem, problem._topology.order))


@given(AWKWARD)
def test_a_replay_is_feasible_and_no_longer_and_equals_its_traced_twin(problem):
    decoded = js.heft(padded_cluster(problem))
    replayed = assert_feasible(problem, replay(problem, assert_feasible(problem, decoded)))
    assert replayed.makespan <= decoded.makespan * (1 + 1e-6)
    assert js.makespan(padded_cluster(problem), decoded) == pytest.approx(replayed.makespan, rel=1e-6)
    # Other times must not make the same plan overdraw.
    slower = problem.replace(times=problem.times * np.linspace(3, 0.1, len(problem.times))[:, None])
    assert_feasible(slower, replay(slower, decoded))


@given(AWKWARD)
def test_tasks_that_run_together_hold_different_cores(problem):
    plan = replay(problem, js.heft(padded_cluster(problem)))
    held, tasks = cores_held(problem, plan), np.flatnonzero(problem.cores * (plan.finish - plan.start))
    for task in tasks:
        assert len(held[task]) == problem.cores[task]
        beside = tasks[(plan.start[tasks] < plan.finish[task]) & (plan.start[task] < plan.finish[tasks])]
        assert sum(np.isin(held[task], held[other]).any() for other in beside) == 1


@pytest.mark.slow
@given(clusters() | clusters(whole=False))
@settings(max_examples=60)
def test_the_search_finds_the_optimum_and_the_bound_is_under_it(problem):
    optimum = reference.brute_force(problem)
    found = js.evolve(KEY, padded_cluster(problem), js.Config(population=8, generations=10))
    assert assert_feasible(problem, found.schedule).makespan == pytest.approx(optimum, rel=1e-6)
    assert js.lower_bound(problem) <= optimum * (1 + 1e-12)


@pytest.mark.parametrize(
    ("resources", "bound"),
    [
        # The area; tasks over half of a pool; and tasks of which each pair shares another resource.
        ({"cores": [4, 2, 2]}, 2),
        ({"needs": {"x": 0.51}, "pools": {"x": 1}}, 3),
        ({"needs": {"a": [1, 1, 0], "b": [0, 1, 1], "c": [1, 0, 1]}, "capacity": dict.fromkeys("abc", 1)}, 3),
    ],
)
def test_the_bound_knows_areas_and_sets_that_cannot_run_together(resources, bound):
    assert js.lower_bound(three_tasks(**resources)) == bound


def test_a_profile_that_forgets_stays_feasible():
    problem = instances.batch(400, 4, 0)
    assert problem._sites.layout.mask.min() < 512
    sites = problem._sites
    short = sites.layout._replace(mask=np.minimum(sites.layout.mask, 15))
    forgetful = dataclasses.replace(problem, _sites=dataclasses.replace(sites, layout=short))
    plans = [assert_feasible(problem, js.heft(one)) for one in (problem, forgetful)]
    assert (plans[0].start != plans[1].start).any()


def test_the_gradient_marks_the_tasks_that_wait_for_each_other():
    problem = js.Problem.create([[3], [5], [4]], cores=0, needs={"x": [1, 1, 0]}, pools={"x": 1})
    plan = js.Schedule(
        np.zeros(3, int), np.array([0, 3, 0.0]), np.array([3, 8, 4.0]), np.array([0, 2, 1]), 8.0
    )
    gradient = jax.grad(lambda times: js.makespan(problem.replace(times=times), plan))(problem.times)
    np.testing.assert_array_equal(gradient, [[1], [1], [0]])


def test_price_and_power_count_for_each_core():
    problem = three_tasks(cores=[3, 0, 1], price=2, power=5, rent=10)
    plan = js.Schedule(np.array([0, 0, 3]), np.zeros(3), np.ones(3), np.arange(3), 1.0)
    assert (js.cost(problem, plan), js.energy(problem, plan)) == (4 * 2 + 10, 4 * 5)
    assert js.metrics.utilisation(problem, plan) == 1


def test_a_stack_mixes_problems_with_and_without_resources():
    problems = [random_cluster(1, 9, 3), js.generators.layered(7, 2), instances.project(12, 0)]
    batch = js.stack(problems)
    plans = js.unstack(jax.vmap(js.heft)(batch))
    for problem, back, plan in zip(problems, js.unstack(batch), plans, strict=True):
        assert_feasible(problem, plan)
        js.check(back, plan)
        assert js.lower_bound(back) <= plan.makespan
    assert plans[1].makespan == pytest.approx(js.heft(problems[1]).makespan)


def test_replacing_and_pickling_keep_the_resources():
    problem = pickle.loads(pickle.dumps(three_tasks(needs={"x": 2}, pools={"x": 2})))
    assert [js.lower_bound(problem.replace(pools={"x": size})) for size in (2, 4, 6)] == [3, 2, 1]
    with pytest.raises(js.InputError, match="pools cannot be replaced under jit"):
        jax.jit(lambda size: problem.replace(pools={"x": size}))(4.0)


def test_work_is_by_machine_and_not_by_core():
    assert by_site(instances.workflow(30, 4, 0, cores=64)).times.shape == (30, 4)


def test_what_cannot_plan_for_resources_says_why():
    problem = three_tasks(cores=2)
    for call in [
        lambda: js.evolve(KEY, problem, js.Config.paper()),
        lambda: js.gpals(KEY, problem),
        lambda: jax.jit(js.gpals)(KEY, problem),
        lambda: js.relaxed_makespan(problem, np.ones((3, 4)), np.arange(3)),
        lambda: js.solve(problem, config=js.Config.paper()),
        *(lambda name=name: js.solve(problem, method=name) for name in ("paper", "gpals", "gpals_mct")),
    ]:
        with pytest.raises(js.InputError, match=r"cannot plan for tasks that hold several cores.*: "):
            call()
