"""CP-SAT beside the core. None of its bounds may be above a plan, and it may never cost the answer."""

import json
import queue

import numpy as np
import pytest
import rules_reference as reference
from strategies import random_cluster, random_problem
from test_core_rules import OBJECTIVES, SHORT, problems, solved

import jaxsched as js
from jaxsched._exact import process
from jaxsched._exact.statement import Clash, Cutoff, Found
from jaxsched._exact.stating import Translation
from jaxsched._objectives.completion import orders_of

worker = pytest.importorskip("jaxsched._exact.worker", exc_type=ImportError)
HARD = js.generators.layered(60, 4, ccr=2)


def bound_of(problem, objective="makespan"):
    """What CP-SAT alone proves, with no cut-off that could hide a false bound."""
    deadlines = {"{} ends by {:g}": problem.deadline}
    translation, inbox, said = (
        Translation(problem, {objective: 1.0}, orders_of(problem, 1), deadlines),
        queue.Queue(),
        [],
    )
    inbox.put(Cutoff(None, None))
    worker._prove(translation.statement, 1, inbox, said.append)
    if isinstance(said[-1], Clash):
        return np.inf
    return max(one for one in said if not isinstance(one, Found)) / translation.scale


def test_its_optimum_is_that_of_brute_force():
    exact = 0
    for given, problem in problems(range(400, 430)):
        bound = bound_of(problem)
        assert reference.least_makespan(given, min(bound, SHORT)) == np.inf
        exact += (solution := solved(problem)) is not None and solution.makespan == bound
    assert exact >= 20


@pytest.mark.parametrize("scale", [1, 0.1, np.pi * 1e-7, 1e9 / 7])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_no_plan_of_a_mix_is_under_its_bound(objective, scale):
    first, tight = 500 + 12 * OBJECTIVES.index(objective), 0
    for _, problem in problems(range(first, first + 12), 5, None, scale):
        if solution := solved(problem, objective=objective):
            bound = bound_of(problem, objective)
            assert bound <= solution.objective * (1 + 1e-9)
            tight += bound >= solution.objective * (1 - 1e-4)
    assert tight >= 5


@pytest.mark.parametrize("seed", range(24))
def test_no_plan_with_real_times_zeros_and_mixed_magnitudes_is_under_its_bound(seed):
    random = np.random.default_rng(seed)
    problem = random_problem(seed, 6, 3, missing_links=False) if seed % 2 else random_cluster(seed, 6, 2)
    factor = random.choice([0, 1e-9, 1e-3, 1, 1, 1e4], (6, 1)) * random.random((6, 1))
    problem = problem.replace(
        times=np.where(np.isfinite(problem.times), np.nan_to_num(problem.times, posinf=0) * factor, np.inf)
    )
    least = js.solve(problem, generations=8).makespan
    # Rounding loses some ticks, of which the longest conceivable plan has millions.
    longest = problem.times[np.isfinite(problem.times)].sum() + problem.data.sum()
    assert least - 1e-3 * longest <= bound_of(problem) <= least * (1 + 1e-9)


def test_a_run_ends_at_the_proof_that_the_core_lacks(data):
    problem = js.read(data / "jobshop" / "ft06.txt")
    solution = js.solve(problem, seconds=600)
    assert solution.optimal and solution.objective_bound == solution.makespan == 55 > js.lower_bound(problem)
    for options in {"seconds": 1.6, "exact": False}, {"generations": 3}:
        assert "CP-SAT" not in js.solve(problem, **options).searches


def test_with_real_times_a_run_ends_at_a_close_bound_and_claims_no_proof():
    solution = js.solve(js.generators.layered(12, 3), seconds=600)
    assert not solution.optimal and 1 - 1e-5 < solution.objective_bound / solution.makespan < 1


def test_a_clash_names_a_smallest_set_of_limits_and_what_must_give():
    deadline = {"cut": 4, "drill": 5, "pack": 40}
    problem = js.Problem.create([[3], [3], [2]], task_names=[*deadline], deadline=deadline)
    with pytest.raises(js.NoScheduleError, match=r"any fewer of them could.*give by 1") as raised:
        js.solve(problem, seconds=600)
    assert raised.value.impossible and raised.value.closest.makespan == 8
    assert sorted(raised.value.clash) == ["task 'cut' ends by 4", "task 'drill' ends by 5"]


def test_lags_that_clash_with_the_resources_are_proven_to(data):
    with pytest.raises(js.NoScheduleError, match="impossible"):
        js.solve(js.read(data / "models" / "time-lags" / "ubo50_psp1.sch"), seconds=600)


@pytest.fixture
def started(monkeypatch):
    """The processes that runs take."""
    taken, take = [], process.Process.taken
    monkeypatch.setattr(process.Process, "taken", lambda: taken.append(take()) or taken[-1])
    return taken


def test_a_crash_of_the_solver_loses_nothing(started):
    def crash(share, best):
        for one in started:
            one._child.kill()

    with pytest.warns(UserWarning, match="CP-SAT has failed"):
        solution = js.solve(HARD, seconds=3, _progress=crash)
    assert solution.makespan < solution.heft_makespan and not solution.optimal


def test_ctrl_c_ends_the_solver_and_keeps_the_plan(started):
    def interrupt(share, best):
        if started:
            raise KeyboardInterrupt

    assert js.solve(HARD, seconds=600, _progress=interrupt).interrupted
    assert started[0]._child.poll() is not None


def test_without_the_extra_the_summary_says_what_it_would_add(run, monkeypatch):
    monkeypatch.setattr(process.importlib.util, "find_spec", lambda name: None)
    js.write(HARD, "hard.json")
    text = run("solve", "hard.json", "--seconds", 0.2)[1]
    assert "not proven: it lies between" in text and text.count("jaxsched[exact]") == 1
    result = json.loads(run("solve", "hard.json", "--seconds", 0.2, "--json")[1])
    assert not result["optimal"] and 0 < result["objective_bound"] < result["makespan"]
