"""The core on mixes of lags, setups, closures, modes and windows, against a reference and brute force."""

import dataclasses
import itertools

import numpy as np
import pytest
import rules_reference as reference

import jaxsched as js
from jaxsched._model.topology import parents_first
from jaxsched._solve.portfolio import Portfolio

OBJECTIVES = "makespan", "tardiness", "flow_time", "setup_time", "late_jobs", "max_lateness"
SHORT = 13


def problems(seeds, *arguments):
    """Those that `Problem.create` can see to be impossible are left out."""
    for seed in seeds:
        given = reference.drawn(seed, *arguments)
        try:
            yield given, js.Problem.create(**given)
        except js.InputError:
            continue


def solved(problem, **options):
    try:
        return js.solve(problem, generations=3, **options)
    except js.NoScheduleError:
        return None


@pytest.mark.parametrize("seed", range(30))
def test_a_tiny_mix_gets_the_makespan_of_brute_force(seed):
    given = reference.drawn(seed)
    solution = next((solved(problem) for _, problem in problems([seed])), None)
    if solution:
        assert reference.accepts(given, solution.schedule)
    assert reference.least_makespan(given, min(solution.makespan if solution else np.inf, SHORT)) == np.inf


def test_the_checker_agrees_with_the_reference_on_plans_with_one_task_moved():
    random, verdicts = np.random.default_rng(0), []
    for given, problem in problems(range(100, 160), 6):
        if not (solution := solved(problem)):
            continue
        plan = solution.schedule
        for task, step in itertools.product(range(6), (-2, -1, 1, random.integers(2, 9))):
            moved = step * (np.arange(6) == task)
            start, finish = plan.start + moved, plan.finish + moved
            if start.min() < 0:
                continue
            order = parents_first(problem.edges, np.lexsort((finish, start)))
            other = dataclasses.replace(plan, start=start, finish=finish, order=order, makespan=finish.max())
            verdicts.append(reference.accepts(given, other))
            if verdicts[-1]:
                js.check(problem, other)
            else:
                with pytest.raises(js.InvalidScheduleError):
                    js.check(problem, other)
    assert 100 < sum(verdicts) < len(verdicts) - 100


@pytest.mark.parametrize("scale", [1, 0.1, 1e6 / 3])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_plan_is_bounded_replayed_and_repaired_by_the_rules(objective, scale):
    first, count = 200 + 10 * OBJECTIVES.index(objective), 0
    for _, problem in problems(range(first, first + 10), 9, None, scale):
        if not (solution := solved(problem, objective=objective)):
            continue
        plan, room, count = solution.schedule, solution.makespan * (1 + 1e-9), count + 1
        assert js.lower_bound(problem) <= room and solution.objective_bound <= solution.objective
        assert js.simulate(problem, plan).makespan <= room
        repaired = js.replan(problem, plan, now := 0.4 * plan.makespan, generations=1).schedule
        assert repaired.makespan <= room
        np.testing.assert_array_equal(repaired.start[plan.start < now], plan.start[plan.start < now])
    assert count >= 4


def flow_shop(times, **rules):
    stage = np.indices(times.shape)[1].reshape(-1, 1)
    table = np.where(stage == np.arange(times.shape[1]), times.reshape(-1, 1), np.inf)
    chain = [(task - 1, task) for task in range(times.size) if task % times.shape[1]]
    if rules.pop("no_wait", False):
        rules["lags"] = [(*link, "FS", 0, 0) for link in chain]
    return js.Problem.create(table, chain, job=np.arange(times.size) // times.shape[1], **rules)


def finishes(times, order, setups, no_wait):
    """Of each job in turn, by the textbook's recurrences."""
    free, before = np.zeros(times.shape[1]), None
    for job in order:
        free, ends = free + (0 if before is None else setups[before, job]), times[job].cumsum()
        delays = free - (ends - times[job])
        free, before = ends + (delays.max() if no_wait else np.maximum.accumulate(delays)), job
        yield free[-1]


@pytest.mark.parametrize("kind", ["plain", "setups", "no wait", "no wait and setups", "tardiness"])
def test_a_flow_shop_gets_the_best_of_all_orders_of_its_jobs(kind):
    random = np.random.default_rng(len(kind))
    times, due = random.integers(1, 40, (6, 4)), random.integers(60, 150, 6)
    setups, no_wait = random.integers(0, 20, (6, 6)) * ("setups" in kind), "no wait" in kind
    rules = {"family": np.arange(24) // 4, "setups": setups} if setups.any() else {}
    rules |= {"job_due": due} if kind == "tardiness" else {}
    orders = np.array([*itertools.permutations(range(6))])
    ends = np.array([[*finishes(times, order, setups, no_wait)] for order in orders])
    values = np.maximum(ends - due[orders], 0).sum(axis=1) if kind == "tardiness" else ends[:, -1]
    problem = flow_shop(times, same_order=True, no_wait=no_wait, **rules)
    solution = js.solve(problem, generations=10, objective=kind if kind == "tardiness" else None)
    assert (solution.objective, solution.searches) == (values.min(), ("whole jobs",))


@pytest.mark.parametrize("jobs", [2, 3])
def test_a_flow_shop_without_waits_may_have_very_few_jobs(jobs):
    times = np.random.default_rng(jobs).integers(1, 40, (jobs, 5))
    ends = (
        max(finishes(times, order, np.zeros((3, 3)), True)) for order in itertools.permutations(range(jobs))
    )
    assert js.solve(flow_shop(times, no_wait=True), generations=2).makespan == min(ends)


def test_a_flow_shop_is_searched_on_if_a_generation_begins_as_the_time_ends(monkeypatch):
    advance = Portfolio.advance
    monkeypatch.setattr(Portfolio, "advance", lambda self, run, progress: advance(self, run, (1.0, 1.0)))
    problem = flow_shop(np.random.default_rng(0).integers(1, 40, (9, 5)), same_order=True)
    assert js.solve(problem, generations=2).searches == ("whole jobs",)


def test_setups_need_not_obey_the_triangle_inequality():
    setups = {("a", "c"): 50, ("c", "a"): 50, ("b", "a"): 9, ("c", "b"): 9}
    problem = js.Problem.create(np.ones((3, 1)), family=list("cab"), setups=setups, first_setup={"a": 2})
    assert js.solve(problem, generations=2).schedule.start.tolist() == [4, 2, 3]


def test_a_task_pauses_over_a_closure_or_waits_for_its_end():
    for pauses, start, finish in (True, 0, 7), (False, 5, 9):
        plan = js.solve(js.Problem.create([[4]], closed={0: [(2, 5)]}, pauses=pauses), generations=1).schedule
        assert (plan.start[0], plan.finish[0]) == (start, finish)


def test_the_bound_counts_setups_and_closures():
    assert js.lower_bound(js.Problem.create([[2], [3]], family=[0, 1], setups=[[0, 4], [6, 0]])) == 9
    assert js.lower_bound(js.Problem.create([[4]], closed={0: [(2, 5)]}, pauses=True)) == 7


def test_among_equally_short_plans_one_that_keeps_the_due_times_wins():
    time = np.arange(1.0, 9)
    due = time[order := np.random.default_rng(0).permutation(8)].cumsum()[order.argsort()]
    plan = js.solve(js.Problem.create(time[:, None], due=due), generations=10).schedule
    np.testing.assert_array_equal(plan.finish, due)


def test_a_weighted_sum_trades_its_terms():
    given = {"family": [0, 1, 0], "setups": [[0, 3], [3, 0]], "due": [1, 5, 9]}
    for weight, value in (0.1, 0.6), (10, 31):
        objective = js.objectives.weighted_sum(tardiness=1, setup_time=weight)
        found = js.solve(js.Problem.create(np.ones((3, 1)), **given), generations=3, objective=objective)
        assert found.objective == pytest.approx(value)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (
            {"lags": [("cut", "paint", "FS", 3), ("paint", "cut", "SS", -4)]},
            "'paint'.*'cut'.*cannot all hold",
        ),
        ({"closed": {"saw": [(2, 4, None, 4)]}}, "'paint', which takes 3"),
        ({"lags": [("cut", "dry")]}, "unknown task 'dry'"),
        ({"closed": {"drill": [(0, 1)]}}, "unknown machine or pool 'drill'"),
        ({"modes": [("cut", 1, {"crew": 1})]}, "needs 'crew', but no"),
        ({"lags": [("cut", "paint", "XS")]}, "FS, SS, FF or SF"),
    ],
)
def test_bad_rules_are_named(rules, words):
    with pytest.raises(js.InputError, match=words):
        js.Problem.create([[2], [3]], task_names=["cut", "paint"], processor_names=["saw"], **rules)
