"""The rules in files: our own, platforms, the benchmarks' formats, and PyJobShop's data."""

import csv

import numpy as np
import pytest
from test_core_rules import problems, solved

import jaxsched as js
from jaxsched._model.fingerprint import fingerprint


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_a_problem_and_its_plan_come_back_from_their_files(suffix, tmp_path):
    for _, problem in problems(range(300, 320), 7, None, 0.1):
        js.write(problem, tmp_path / "problem.json")
        again = js.read(tmp_path / "problem.json")
        assert fingerprint(again) == fingerprint(problem)
        if solution := solved(problem):
            js.write(problem, path := tmp_path / f"plan{suffix}", solution.schedule)
            js.check(again, plan := js.read_schedule(path, again))
            np.testing.assert_array_equal(plan.mode, solution.schedule.mode)


def test_a_platform_states_closures_and_setups(tmp_path):
    (tmp_path / "tasks.csv").write_text("task,duration (h),after\nred,3,\nblue,3,red\n")
    (tmp_path / "site.toml").write_text("""
        machines = [{name = "booth"}]
        tasks = [{name = "red", family = "warm"}, {name = "blue", family = "cold"}]
        closed = [{name = "booth", from = "6 h", until = "8 h", every = "24 h"}]
        setups = [{from = "", time = "30 min"}, {from = "warm", to = "cold", time = "1 h"}]
    """)
    problem = js.read(tmp_path / "tasks.csv", platform=tmp_path / "site.toml")
    assert (js.solve(problem, generations=1).schedule.start / 3600).tolist() == [0.5, 8]


@pytest.mark.parametrize(
    ("file", "format"),
    [
        ("multi-mode/j3010_1.mm", None),
        ("time-lags/ubo50_psp21.sch", None),
        ("permutation-flow-shop/ta001.txt", "permutation-flowshop"),
        ("open-shop/tai_4x4_1.txt", "openshop"),
    ],
)
def test_a_benchmark_reaches_its_published_optimum(file, format, data):
    path = data / "models" / file
    with (path.parent / "best.csv").open() as table:
        best = next(row["best_known"] for row in csv.DictReader(table) if row["instance"] == path.name)
    assert js.solve(js.read(path, format=format), generations=40).makespan == int(best)


def test_taillards_layout_has_a_row_for_each_machine_and_one_order(tmp_path):
    title = "number of jobs, number of machines, initial seed, upper bound and lower bound :"
    (path := tmp_path / "ta.txt").write_text(f"{title}\n 3 2 1 0 0\nprocessing times :\n 3 1 4\n 2 5 1\n")
    problem = js.read(path)
    assert problem.times.min(axis=1).tolist() == [3, 2, 1, 5, 4, 1] and problem.same_order.all()


def small_model(pyjobshop, seed):
    random, model = np.random.default_rng(seed), pyjobshop.Model()
    machines = [model.add_machine(breaks=[(4, 7)] * at) for at in range(2)]
    crew, cash, tasks = model.add_renewable(3), model.add_consumable(9), []
    for _ in range(3):
        job = model.add_job(
            int(random.integers(1, 4)), int(random.integers(3)), due_date=int(random.integers(12))
        )
        tasks += [model.add_task(job, allow_breaks=bool(random.integers(2))) for _ in range(2)]
        link = random.choice(["end_before_start", "start_before_start", "end_before_end", "end_at_start"])
        getattr(model, f"add_{link}")(*tasks[-2:], int(random.integers(3)))
    for task in tasks:
        for at, machine in enumerate(machines):
            needs = [0, int(random.integers(1, 3)), 2 - at]
            model.add_mode(task, [machine, crew, cash], int(random.integers(1, 5)) + at, needs)
        model.add_setup_time(machines[0], task, tasks[tasks.index(task) - 1], int(random.integers(4)))
    model.set_objective(*random.integers(0, 3, 4).tolist(), weight_total_setup_time=1)
    return model


@pytest.mark.parametrize("seed", range(8))
def test_pyjobshops_data_gets_the_optimum_that_pyjobshop_proves(seed):
    pyjobshop = pytest.importorskip("pyjobshop")
    from jaxsched.pyjobshop import solve

    data = small_model(pyjobshop, seed).data()
    theirs, ours = pyjobshop.solve(data, display=False, num_workers=2), solve(data, time_limit=20)
    assert (ours.objective, ours.status) == (theirs.objective, theirs.status)
    assert ours.best.objective == ours.objective


def test_what_our_model_lacks_is_refused_by_name():
    model = small_model(pytest.importorskip("pyjobshop"), 0)
    model.add_mode(model.add_task(optional=True), model.resources[0], 1)
    model.set_objective(weight_total_earliness=1)
    with pytest.raises(js.InputError, match=r"optional.*earliness"):
        js.read(model.data())
