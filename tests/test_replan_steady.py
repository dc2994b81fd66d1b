"""Replanning that people can live with: prices of moves, pins, outages, and the goal that is kept."""

import csv
import dataclasses
import itertools
import json

import numpy as np
import pytest
from resources_reference import keeps_to_resources
from samples import saved
from strategies import random_cluster
from test_core_rules import problems, solved

import jaxsched as js
from jaxsched._apps.replan.by_rules import WholeRun
from jaxsched._apps.replan.progress import past_of
from jaxsched._core.tables import Tables
from jaxsched._model.rules.layout import OldPlan
from jaxsched._timing.moved import moved_tasks
from jaxsched._timing.plan import Plan

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot have started")


def shop(seed=0, jobs=8, machines=4):
    random = np.random.default_rng(seed)
    times = np.where(random.random((3 * jobs, machines)) < 0.5, random.integers(1, 9, (3 * jobs, 1)), np.inf)
    times[np.arange(3 * jobs), random.integers(0, machines, 3 * jobs)] = random.integers(1, 9, 3 * jobs)
    edges = [(task, task + 1) for task in range(3 * jobs) if task % 3 < 2]
    rules = {"job": np.arange(3 * jobs) // 3, "job_due": random.integers(8, 25, jobs)}
    return js.Problem.create(times, edges, processor_names=[*"ABCD"], **rules)


def overrun(solution, now, by):
    plan = solution.schedule
    task = np.flatnonzero((plan.start < now) & (plan.finish > now))[0]
    return dataclasses.replace(
        solution,
        schedule=dataclasses.replace(plan, finish=plan.finish + by * (np.arange(len(plan.start)) == task)),
    )


def queues(plan):
    return [sorted(np.flatnonzero(plan.processor == one), key=plan.start.__getitem__) for one in range(4)]


@pytest.fixture(scope="module")
def planned():
    return js.solve(shop(), generations=10, objective="tardiness")


@pytest.mark.parametrize("cores", [0, 1])
@pytest.mark.parametrize("seed", range(8))
def test_moves_are_the_fewest_that_explain_the_new_order_and_the_core_counts_the_same(seed, cores):
    random = np.random.default_rng(seed)
    needs = {"needs": {"crew": random.integers(1, 3, 7)}, "pools": {"crew": 3}}
    problem = js.Problem.create(random.integers(1, 5, (7, 1)), cores=cores, **needs)
    first = js.solve(problem, method="heft").schedule
    old = OldPlan(100.0, first.processor, first.mode, first.start, first.finish)
    tables = Tables(WholeRun(problem, past_of(problem, first, 0, ())).steadied(old))
    placed = tables.place(Plan(first.processor, random.permutation(7)))
    plan = tables.schedule(placed)

    def keeps_order(tasks):
        return not any(
            old.finish[a] <= old.start[b] and plan.start[a] > plan.start[b] for a in tasks for b in tasks
        )

    most = max(size for size in range(8) if any(map(keeps_order, itertools.combinations(range(7), size))))
    moved = moved_tasks(problem, old, plan)[1]
    assert keeps_order(np.flatnonzero(~moved)) and moved.sum() == 7 - most
    assert placed.rating.value == plan.makespan + 100 * moved.sum()


def test_with_nothing_changed_nothing_changes():
    poor = js.solve(shop(), method="heft", objective="tardiness")
    again = js.replan(shop(), poor, 2.5, generations=5)
    assert (again.changes, again.objective, again.objective_name) == ((), poor.objective, "tardiness")
    assert js.replan(shop(), poor, 2.5, generations=5, move_cost=0).objective < poor.objective


def test_weights_are_kept(tmp_path, run):
    problem = js.Problem.create([[1], [5], [1]], due=[1, 6, 2])
    weighted = js.objectives.weighted_tardiness([1, 100, 1])
    solution = js.solve(problem, generations=2, objective=weighted)
    for result in (
        js.replan(problem, solution, 0.5, generations=2, move_cost=0),
        js.replan(problem, solution.schedule, 0.5, generations=2, objective=weighted),
    ):
        assert (result.objective, result.changes) == (5, ())
    js.write(problem, "p.json")
    for name in "plan.csv", "plan.json", "plan.xlsx":
        js.write(problem, name, solution)
        found = json.loads(
            run("replan", "p.json", name, "--now", 0.5, "--move-cost", 0, "--generations", 2, "--json")[1]
        )
        assert (found["objective"], found["changes"]) == ({"name": "weighted_tardiness", "value": 5}, [])


def test_a_higher_price_moves_fewer_tasks_and_the_highest_only_slides(planned):
    late = overrun(planned, 4.5, 9)
    results = [
        js.replan(shop(), late, 4.5, generations=10, move_cost=price) for price in (0, None, 1e6, np.inf)
    ]
    moves = [len(one.moves) for one in results]
    assert moves[0] >= moves[1] > moves[2] == moves[3] == 0
    assert (
        results[1].objective + results[1].move_cost * moves[1] <= results[1].sliding == results[3].objective
    )
    assert queues(results[2].schedule) == queues(results[3].schedule) == queues(planned.schedule)
    assert {change.kind for change in results[3].changes} == {"time"}


def test_frozen_and_pinned_tasks_stay(planned):
    late, old = overrun(planned, 4.5, 9), planned.schedule
    result = js.replan(shop(), late, 4.5, generations=5, move_cost=0, frozen=8)
    assert result.moves and all(change.old_start >= 12.5 for change in result.moves)
    slid = js.replan(shop(), late, 4.5, generations=1, move_cost=np.inf).schedule
    task = next(task for task in range(0, 24, 3) if slid.start[task] > old.start[task] > 14)
    kept = js.replan(shop(), late, 4.5, generations=5, pinned=[task]).schedule
    assert (kept.start[task], kept.processor[task]) == (old.start[task], old.processor[task])


def test_a_machine_that_is_down_stays_so_in_later_calls(planned):
    def uses(plan, first, last):
        return ((plan.processor == 1) & (plan.start < last) & (plan.finish > first)).any()

    assert uses(planned.schedule, 4.5, 4.5)
    first = js.replan(shop(), planned, 4.5, generations=3, down={"B": 12}, lost=[])
    second = js.replan(shop(), first, 6, generations=3, move_cost=0)
    assert (
        not uses(first.schedule, 4.5, 12)
        and not uses(second.schedule, 4.5, 12)
        and uses(second.schedule, 12, 99)
    )
    assert "again" in {change.kind for change in first.changes}


def test_a_task_that_may_pause_goes_on_after_an_outage():
    problem = js.Problem.create([[4], [1]], [(0, 1)], pauses=True)
    result = js.replan(problem, js.solve(problem, generations=1), 1, generations=1, down={0: (2, 5)})
    assert result.schedule.finish.tolist() == [7, 8]


def test_a_deadline_is_kept_for_as_long_as_it_can_be():
    problem = js.Problem.create([[4, 1]] * 2, [(0, 1)], price=[1, 10], available=[0, 3], bandwidth=np.inf)
    solution = js.solve(problem, generations=3, deadline=8)
    result = js.replan(problem, overrun(solution, 1, 2), 1, generations=3)
    assert (result.objective_name, result.makespan) == ("cost", 7)
    with pytest.warns(UserWarning, match="deadline of 8"):
        js.replan(problem, overrun(solution, 1, 9), 1, generations=3)


def test_any_mix_of_rules_is_repaired_after_an_overrun_or_a_loss():
    count = 0
    for _, problem in problems(range(300, 340), 9, ("edges", "setups", "closed", "modes", "pool")):
        if (solution := solved(problem)) and len(solution.problem.times):
            plan, now = solution.schedule, solution.makespan / 3 + 0.25
            if ((plan.start < now) & (plan.finish > now)).any():
                result, count = js.replan(problem, overrun(solution, now, 3), now, generations=2), count + 1
                assert result.objective + result.move_cost * len(result.moves) <= result.sliding + 1e-9
    assert count > 20


def test_the_command_line_takes_dates_and_names(run, tmp_path):
    saved(
        tmp_path,
        "p.csv",
        "ID,Name,Duration,Predecessors,Resource Names\n1,Dig,2 days,,Ann\n2,Pour,3 days,1,Bob\n",
    )
    dated = "p.csv", "--start", "2027-01-04"
    run("solve", *dated, "--generations", 1, "-o", "plan.csv")
    status, out, err = run(
        "replan",
        *dated,
        "plan.csv",
        "--now",
        "2027-01-05",
        "--down",
        "Bob=2027-01-06..2027-01-08",
        "-o",
        "new.csv",
    )
    assert status == 0, err
    with open("new.csv") as file:
        assert [row["finish_date"] for row in csv.DictReader(file)] == ["2027-01-05", "2027-01-13"]
    assert "1 only slid" in out
    saved(tmp_path, "plan.csv", (tmp_path / "plan.csv").read_text().replace("2027-01-05", "2027-01-07"))
    assert "only that counts" in run("replan", *dated, "plan.csv", "--now", 1)[2]


@pytest.mark.parametrize("seed", range(12))
def test_a_cluster_of_machines_with_many_cores_is_repaired(seed):
    problem, random = random_cluster(seed, 25, 3), np.random.default_rng(seed)
    solution = js.solve(problem, generations=1)
    plan, now = solution.schedule, random.uniform(0.2, 0.6) * solution.makespan
    assert not js.replan(problem, solution, now, generations=1).changes
    running = (plan.start < now) & (now < plan.finish)
    late = dataclasses.replace(plan, finish=plan.finish + 0.1 * plan.makespan * running)
    events = {}, {"frozen": now}, {"down": {0: 1.2 * now}}, {"lost": [int(plan.processor[plan.order[0]])]}
    for seen, more in zip((late, late, plan, plan), events, strict=True):
        try:
            new = js.replan(problem, seen, now, generations=2, **more)
        except js.NoScheduleError as error:
            assert "lost" in more and error.impossible
            continue
        ahead = np.where(new.schedule.finish > now, new.schedule.finish, 0)
        assert keeps_to_resources(problem, new.schedule.processor, new.schedule.start, ahead)
        assert new.objective <= new.sliding


def test_explain_knows_the_outage_that_a_plan_was_repaired_for(run, tmp_path):
    (tmp_path / "t.csv").write_text("task,duration,machine,after\na,2,saw,\nb,3,booth,a\n")
    run("solve", "t.csv", "--generations", 1, "-o", "old.csv")
    run("replan", "t.csv", "old.csv", "--now", 1, "--down", "booth=6", "--generations", 1, "-o", "new.csv")
    status, out, error = run("explain", "t.csv", "new.csv", "--task", "b")
    assert (status, error) == (0, "") and "booth is closed until 6" in out
