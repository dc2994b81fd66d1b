"""The core's decoder, score and searches against plain references. Nothing here needs XLA."""

import itertools
import math

import numpy as np
import pytest
import reference
import resources_reference
from strategies import random_cluster, random_plan, random_problem, random_project, with_ports, with_prices

import jaxsched as js
from jaxsched._core import library
from jaxsched._core.population import Population, Settings
from jaxsched._core.tables import Tables
from jaxsched._model.by_site import possible_times
from jaxsched._objectives.objective import objective_of
from jaxsched._solve.goal import goal_of, limits_in
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.request import Request

OBJECTIVES = "makespan", "cost", "energy", "tardiness", "flow_time"


@pytest.mark.parametrize("seed", range(40))
def test_the_decoder_fills_gaps_as_the_reference_does(seed):
    problem = random_problem(seed, 30, 1 + seed % 4, missing_links=False)
    plan = random_plan(problem, seed)
    plan.processor[np.random.default_rng(seed).random(30) < 0.4] = -1
    processor, finish = reference.insert_in_order(problem, *plan)
    placed = Tables(problem).place(plan)
    np.testing.assert_array_equal(placed.mode, processor)
    np.testing.assert_array_equal(placed.finish, finish)


def first_fits(problem, plan):
    placed = {}
    for task in plan.order.tolist():
        processor = resources_reference.leaders(problem)[problem.machine[plan.processor[task]]]
        start = resources_reference.first_fit(problem, placed, task, processor)
        placed[task] = processor, start, start + problem.times[task, processor]
    return np.array([placed[task] for task in range(len(placed))]).T


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", ["cluster", "project"])
def test_tasks_with_resources_start_where_the_reference_first_fits_them(kind, seed):
    problem = random_cluster(seed, 20, 3) if kind == "cluster" else random_project(seed, 30, 1 + seed % 4)
    plan, tables = random_plan(problem, seed), Tables(problem)
    assert kind == "cluster" or tables.arrays["grid_length"] or not tables.arrays["guard"].size
    np.testing.assert_array_equal(tables.place(plan).finish, first_fits(problem, plan)[2])
    np.testing.assert_array_equal(tables.place(plan, grid_length=0).finish, tables.place(plan).finish)


@pytest.mark.parametrize("seed", range(10))
def test_timelines_that_forget_their_past_are_never_overdrawn(seed):
    for problem in random_cluster(seed, 400, 2), random_problem(seed, 400, 2, missing_links=False):
        tables = Tables(problem)
        population = Population(tables, {"gaps": 2, "stretches": 3, "grid_length": 0}, Settings(1, 1e3))
        js.check(problem, tables.schedule(population.add(tables.given(random_plan(problem, seed)))))


def test_many_large_amounts_take_several_words():
    rng = np.random.default_rng(0)
    sizes = {str(number): 2**29 + number for number in range(5)}
    needs = {name: rng.integers(size // 2, size=25) for name, size in sizes.items()}
    problem = js.Problem.create(rng.uniform(1, 9, (25, 1)), cores=0, needs=needs, pools=sizes)
    plan, tables = random_plan(problem, 0), Tables(problem)
    assert len(tables.arrays["guard"]) == 3
    np.testing.assert_array_equal(tables.place(plan).finish, first_fits(problem, plan)[2])


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_score_is_that_of_the_checked_schedule(name, seed):
    plain = random_cluster(seed, 12, 3) if seed % 2 else random_problem(seed, 12, 3, missing_links=False)
    problem = with_prices(plain, seed, rent=seed % 3 > 0)
    request = Request(
        problem=problem, clock=Clock(), objective=objective_of(name), deadline=45.0, budget=200.0
    )
    tables = request.tables
    placed = tables.place(
        random_plan(problem, seed), **goal_of(request, tables, frozenset(limits_in(request)))
    )
    js.check(problem, schedule := tables.schedule(placed))
    offset = request.objective.before_origin(problem, request.origin)
    assert placed.rating.value + offset == pytest.approx(
        request.objective.value(problem, schedule), rel=1e-12
    )
    # Renting late may let a task that is overdue into a gap, which the score does not count on.
    overrated = placed.rating.excess - request.limits.excess(problem, schedule)
    assert abs(overrated) < 1e-12 or (problem.rent.any() and overrated > 0)


def all_schedules(problem):
    """Every machine for each task in every order, with each task as soon as it can start."""
    tasks, edges = len(problem.times), problem.edges.tolist()
    leaders, seen = resources_reference.leaders(problem), set()
    fits = np.isfinite(possible_times(problem))[:, leaders]
    for order in itertools.permutations(range(tasks)):
        if all(order.index(parent) < order.index(child) for parent, child in edges):
            for processor in itertools.product(*(itertools.compress(leaders, row) for row in fits)):
                plan = js.Schedule(np.array(processor), None, None, np.array(order), None)
                _, start, finish = first_fits(problem, plan)
                if (key := (processor, *start)) not in seen:
                    seen.add(key)
                    yield js.Schedule(plan.processor, start, finish, np.argsort(start), finish.max())


@pytest.mark.parametrize("seed", range(24))
def test_any_mix_of_objective_and_limits_reaches_brute_force(seed):
    plain = random_cluster(seed, 4, 2) if seed % 2 else random_problem(seed, 4, 3, missing_links=False)
    problem = with_prices(plain, seed, rent=seed % 3 == 0).replace(due=np.inf)
    everything = list(all_schedules(problem))
    known = everything[seed % len(everything)]
    problem = problem.replace(due=np.where(np.arange(4) == seed % 4, known.finish, np.inf))
    deadline, budget = known.makespan, js.cost(problem, known)
    for name in OBJECTIVES:
        objective = objective_of(name)
        due = np.minimum(problem.due if objective.due_is_limit else np.inf, deadline)
        allowed = [one for one in everything if (one.finish <= due).all() and js.cost(problem, one) <= budget]
        least = min(objective.value(problem, one) for one in allowed)
        found = js.solve(problem, generations=2, objective=name, deadline=deadline, budget=budget)
        assert (found.schedule.finish <= due * (1 + 1e-12)).all()
        assert js.cost(problem, found) <= budget * (1 + 1e-12)
        # Renting a machine late may allow a plan that brute force does not know.
        assert found.objective <= least + 1e-9 if problem.rent.any() else found.objective == least, name


@pytest.mark.parametrize("seed", range(30))
def test_every_search_gives_checked_plans_for_awkward_problems(seed):
    kinds = [
        lambda: random_problem(seed, 40, 5, whole=False),
        lambda: random_cluster(seed, 30, 3, whole=False, inner_links=seed % 2),
        lambda: random_project(seed, 40, 6),
        lambda: with_ports(seed),
        lambda: random_problem(seed, 40, 1),
    ]
    problem = with_prices(kinds[seed % 5](), seed).replace(due=np.inf)
    try:
        shortest = js.solve(problem, generations=2, seed=seed)
    except js.NoScheduleError as error:
        assert error.impossible
        return
    assert shortest.lower_bound <= shortest.makespan <= shortest.heft_makespan
    for name in OBJECTIVES[1:]:
        limits = {"deadline": shortest.makespan, "budget": js.cost(problem, shortest)}
        found = js.solve(problem, generations=2, objective=name, initial=shortest, **limits)
        js.check(problem, found)
        assert found.objective <= objective_of(name).value(problem, shortest.schedule) * (1 + 1e-12)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"times": np.ones(3)}, "times has the wrong size"),
        ({"neighbour": np.array([0, 7])}, "neighbour is out of range"),
        ({"cores": np.ones(2, int)}, "cores has the wrong type"),
        ({"order": np.array([1, 0])}, "order is not topological"),
        ({"order": np.array([0, 0])}, "order is no permutation"),
        ({"grid_length": 1}, "grid_length does not hold"),
    ],
)
def test_the_boundary_checks_what_it_is_given(changes, cause):
    tables = Tables(js.Problem.create([[1, 2], [3, math.inf]], [(0, 1)]))
    arguments = tables.arrays | tables.place()._asdict() | {"as_heft": False}
    with pytest.raises(ValueError, match=cause):
        library.call("place", **arguments | changes)
