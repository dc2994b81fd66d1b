import dataclasses

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import problems

import jaxsched as js
from jaxsched._apps.replan.progress import past_of
from jaxsched._apps.replan.remaining import Remainder
from jaxsched._model.fields import FIELDS
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

TIMES, EDGES = [[2, 2], [4, 4], [6, 6], [1, 1]], [(0, 1, 1), (0, 2, 1), (1, 3, 1), (2, 3, 1)]
DIAMOND = js.Problem.create(TIMES, EDGES, task_names=["a", "b", "c", "d"])
# a runs from 0 to 2, b from 3 to 7, c from 2 to 8, and d from 8 to 9.
PLAN = replay(DIAMOND, Plan([0, 1, 0, 0], [0, 2, 1, 3]))


def quickly(*arguments, **options):
    return js.replan(*arguments, method="heft", move_cost=0, **options)


def some_plan(problem, rng):
    processor = np.where(np.isfinite(problem.times), rng.random(problem.times.shape), -1).argmax(axis=1)
    return replay(problem, Plan(processor, problem._topology.order))


@given(problems(12, 4), st.integers(0, 2**32 - 1), st.integers(0, 20), st.booleans())
def test_started_tasks_stay_and_the_old_plan_is_never_better(problem, seed, twentieths, lose):
    plan = some_plan(problem, np.random.default_rng(seed))
    assume(np.isfinite(plan.makespan))
    now, lost = round(plan.makespan * twentieths / 20), [0] * lose
    try:
        result = quickly(problem, plan, now, lost)
    except js.NoScheduleError:
        assert (problem.bandwidth == 0).any() or (lose and np.isinf(problem.times[:, 1:]).all(axis=1).any())
        return
    new, on_lost = result.schedule, np.isin(plan.processor, lost)
    js.check(problem, new)
    stays = (plan.start < now) & ~(on_lost & (plan.finish > now))
    for name in "processor", "start", "finish":
        np.testing.assert_array_equal(getattr(new, name)[stays], getattr(plan, name)[stays])
    assert (new.start[~stays] >= now).all() and not np.isin(new.processor[~stays], lost).any()
    assert on_lost[~stays].any() or result.makespan <= plan.makespan
    assert result.lower_bound <= result.makespan <= result.heft_makespan


@given(problems(5, 3, missing_links=False), st.integers(0, 2**32 - 1), st.integers(0, 12))
def test_the_remainder_has_the_optimum_of_the_whole_with_its_past_pinned(problem, seed, now):
    plan = some_plan(problem, np.random.default_rng(seed))
    started, (n, m) = plan.start < now, problem.times.shape
    assume(not started.all())
    rest = Remainder(problem, past_of(problem, plan, now, ()))
    elsewhere = started[:, None] & (np.arange(m) != plan.processor[:, None])
    release = np.where(started[:, None], plan.start[:, None], np.maximum(problem.release.reshape(n, -1), now))
    release = np.broadcast_to(release, (n, m)).copy()
    for task in np.flatnonzero(started & (plan.finish > now)):
        p = plan.processor[task]
        queued = ~started & (problem.times[:, p] > 0)
        release[queued, p] = np.maximum(release[queued, p], plan.finish[task])
    pinned = problem.replace(times=np.where(elsewhere, np.inf, problem.times), release=release)
    floor = plan.finish[started].max(initial=0)
    assert max(reference.brute_force(rest.problem), floor) == reference.brute_force(pinned)


def test_work_on_a_lost_processor_runs_again_and_finished_work_survives():
    new = quickly(DIAMOND, PLAN, 4, lost=[0]).schedule
    assert new.processor.tolist() == [0, 1, 1, 1]
    assert new.start.tolist() == [0, 3, 7, 13]


def test_a_running_task_ends_at_the_later_of_the_two_estimates():
    by_problem = quickly(DIAMOND.replace(times=[[2, 2], [4, 10], [6, 6], [1, 1]]), PLAN, 4)
    by_schedule = quickly(DIAMOND, dataclasses.replace(PLAN, finish=np.array([2, 13, 8, 9])), 4)
    for result in by_problem, by_schedule:
        assert (result.schedule.finish[1], result.schedule.processor[3], result.makespan) == (13, 1, 14)


def test_finished_tasks_keep_times_that_the_problem_does_not_know():
    result = quickly(DIAMOND, dataclasses.replace(PLAN, finish=np.array([0.5, 7, 8, 9])), 1)
    assert (result.schedule.finish[0], result.makespan) == (0.5, 8)


def test_tasks_behind_an_overrun_cannot_have_started():
    with pytest.warns(UserWarning, match="'c' and 1 more cannot have started"):
        result = quickly(DIAMOND, dataclasses.replace(PLAN, finish=np.array([5, 7, 8, 9])), 4)
    assert result.schedule.start.tolist() == [0, 6, 5, 11]


def test_new_tasks_and_processors_are_appended():
    grown = js.Problem.create([[*row, 0.5] for row in [*TIMES, [9, 9]]], [*EDGES, (4, 3, 1)])
    new = quickly(grown, PLAN, 4).schedule
    js.check(grown, new)
    assert (new.processor[4], new.start[4], new.makespan) == (2, 4, 9)


def test_a_run_that_is_over_is_returned_as_it_is():
    result = quickly(DIAMOND, PLAN, 100, lost=[0, 1])
    assert (result.makespan, result.lower_bound, result.heft_makespan, result.optimal) == (9, 9, 9, True)


def test_the_remainder_carries_every_field_and_the_objective_is_the_whole_plans():
    apart = "times", "release", "available", "cores"
    rates = {name: 100 + at for at, name in enumerate(FIELDS) if name not in apart}
    problem = DIAMOND.replace(**rates)
    plan = replay(problem, Plan([1, 1, 1, 1], PLAN.order))
    rest = Remainder(problem, past_of(problem, plan, 1, ())).problem
    assert {name: set(getattr(rest, name).ravel()) for name in rates} == {k: {v} for k, v in rates.items()}
    result = quickly(problem, plan, 1, objective="cost")
    assert result.objective == js.cost(problem, result.schedule) == js.cost(problem, plan)


def test_a_task_with_nowhere_to_go_is_named():
    with pytest.raises(js.NoScheduleError, match="'b' has lost every processor") as error:
        quickly(DIAMOND, PLAN, 4, lost=[0, 1])
    assert error.value.impossible
    with pytest.raises(js.NoScheduleError, match="'b' has no link from its inputs"):
        quickly(DIAMOND.replace(bandwidth=0), PLAN, 2, lost=[0])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"now": -1}, "now must be"),
        ({"now": np.nan}, "now must be"),
        ({"lost": [2]}, "0 to 1"),
        ({"lost": ["node"]}, "by their indices"),
        ({"objective": len}, "objective must be"),
        ({"seconds": 0}, "seconds must be"),
        ({"schedule": None}, "a Schedule or a Result"),
        ({"schedule": dataclasses.replace(PLAN, finish=np.zeros(4))}, "'b' starts at 3, but ends at 0"),
        ({"problem": js.Problem.create(TIMES[:3])}, "finished tasks must stay"),
        ({"problem": js.Problem.create([[1]] * 4)}, "a lost processor must stay"),
        ({"problem": js.Problem.create([*TIMES, [1, 1]], [(4, 0)])}, "task 4, is not in the schedule"),
    ],
)
def test_bad_input_is_named(changes, words):
    with pytest.raises(js.InputError, match=words):
        js.replan(**{"problem": DIAMOND, "schedule": PLAN, "now": 4} | changes)


@pytest.mark.parametrize("objective", ["cost", "energy"])
def test_a_lost_due_time_leaves_the_old_plan(objective):
    problem = js.Problem.create([[2, 3]] * 3, [(0, 1), (1, 2)], due=[100, 100, 3], price=1, power=1)
    result = quickly(problem, replay(problem, Plan([0, 0, 0], [0, 1, 2])), 1, objective=objective)
    assert (result.objective, result.schedule.finish.tolist()) == (6, [2, 4, 6])


@pytest.mark.parametrize(
    ("due", "rescued"),
    [([1, 99], False), ([1.5, 99], False), ([2, 99], True), ([2, 1], True), ([99, 0], False)],
    ids=["lost", "nearly kept", "kept", "one lost and one kept", "past"],
)
@pytest.mark.parametrize("method", ["heft", pytest.param("auto", marks=pytest.mark.slow)])
def test_money_is_spent_only_on_due_times_that_can_be_kept(due, rescued, method):
    """From time 1 on, the old plan has both tasks on the slow, cheap processor. HEFT moves both."""
    problem = js.Problem.create([[4, 1]] * 2, price=[1, 10], available=1, due=due)
    first = int(np.argmin(due))
    old = replay(problem, Plan([0, 0], [first, 1 - first]))
    result = js.replan(problem, old, 1, objective="cost", generations=4, method=method, move_cost=0)
    cost = {"heft": 20, "auto": 14}[method] if rescued else 8
    assert result.objective == js.cost(problem, result.schedule) == cost
    assert (result.schedule.finish <= np.maximum(due, old.finish)).all()


def test_a_due_time_that_is_lost_with_a_machine_leaves_a_plan():
    problem = DIAMOND.replace(price=1, due=[2, 7, 8, 9])
    assert quickly(problem, PLAN, 4, lost=[1], objective="cost").makespan == 13


def test_the_old_plan_stays_if_it_is_in_time_and_hefts_is_not():
    problem = js.Problem.create([[5], [1]], price=1, due=[99, 1])
    assert (
        quickly(problem, replay(problem, Plan([0, 0], [1, 0])), 0, objective="cost").schedule.finish[1] == 1
    )
