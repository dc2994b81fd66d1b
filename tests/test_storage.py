"""Outputs on disk, against brute force and a reference that counts them moment by moment."""

import dataclasses
import json

import jax
import numpy as np
import pytest
import rules_reference as reference
from samples import saved
from test_core_rules import problems, solved

import jaxsched as js
from jaxsched._core.tables import Tables
from jaxsched._model.topology import parents_first

MIXES = [
    ("edges",),
    ("edges", "pool"),
    ("edges", "lags"),
    ("edges", "setups", "closed"),
    ("edges", "windows", "modes"),
]


def mixes(seeds, tasks):
    for seed in seeds:
        yield from problems([seed], tasks, (*MIXES[seed % len(MIXES)], "storage"))


def samples(count, **more):
    """Each is a chain of three steps, of which the first two keep their output."""
    times = np.random.default_rng(0).uniform(1, 4, (3 * count, 1)).repeat(4, axis=1)
    edges = [(task, task + 1) for task in range(3 * count) if task % 3 < 2]
    return js.Problem.create(times, edges, keeps=np.tile([2, 3, 0], count), **more)


@pytest.mark.parametrize("seed", range(25))
def test_a_tiny_problem_gets_the_makespan_of_brute_force(seed):
    given = reference.drawn(seed, 4, (*MIXES[seed % len(MIXES)], "storage"))
    solution = next((solved(problem) for _, problem in mixes([seed], 4)), None)
    assert not solution or reference.accepts(given, solution.schedule)
    assert reference.least_makespan(given, min(solution.makespan if solution else np.inf, 12)) == np.inf


def test_the_checker_agrees_with_the_reference_on_plans_that_ignore_the_limit():
    verdicts = []
    for given, problem in mixes(range(100, 160), 6):
        if solution := solved(problem.replace(storage=None)):
            verdicts.append(reference.accepts(given, solution.schedule))
            if verdicts[-1]:
                js.check(problem, solution)
            else:
                with pytest.raises(js.InvalidScheduleError, match="is held, but the storage"):
                    js.check(problem, solution)
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_a_plan_is_bounded_replayed_and_repaired_within_the_limit():
    count = 0
    for _, problem in mixes(range(200, 240), 9):
        if solution := solved(problem):
            plan, count = solution.schedule, count + 1
            assert max(js.lower_bound(problem), js.simulate(problem, plan).makespan) <= plan.makespan
            for price in 0, None:
                assert (
                    js.replan(problem, plan, 0.4 * plan.makespan, generations=1, move_cost=price).makespan
                    <= plan.makespan
                )
    assert count > 15


def test_a_running_reader_keeps_its_input_on_disk():
    problem = js.Problem.create(np.ones((3, 2)) * [[1], [9], [1]], [(0, 1)], keeps=[4, 0, 4], storage=5)
    plan = js.Schedule(
        np.array([0, 0, 1]), np.array([0.0, 1, 10]), np.array([1.0, 10, 11]), np.arange(3), 11.0
    )
    assert js.replan(problem, plan, 2, generations=2, move_cost=0).schedule.start[2] == 10


def test_thirty_samples_with_room_for_six_come_near_the_load_bound():
    problem = samples(30, storage=30)
    assert js.solve(problem, generations=20).makespan <= 1.03 * problem.times[:, 0].sum() / 4


def test_a_limit_that_cannot_bind_is_no_rule():
    assert samples(5, storage=25)._rules is None and samples(5, storage=24)._rules is not None


def test_what_cannot_fit_is_refused_at_once():
    with pytest.raises(js.InputError, match="task 1 needs 5 of storage for its inputs and its output"):
        samples(1, storage=4.5)
    with pytest.raises(js.InputError, match=r"task 1, which takes .* keeps more than any machine"):
        samples(1, storage=[2.5] * 4)


def test_cp_sat_proves_what_the_limit_costs():
    pytest.importorskip("ortools")
    solution = js.solve(js.Problem.create(np.full((3, 3), 2), keeps=[2, 2, 2], storage=[3, 1, 3]), seconds=20)
    assert (solution.makespan, solution.optimal) == (4, True)
    shared = js.solve(js.Problem.create(np.full((3, 3), 2), keeps=[2, 2, 2], storage=3), seconds=20)
    assert (shared.makespan, shared.optimal) == (6, True)


def test_the_command_line_reads_shows_and_trades_it(run, tmp_path):
    rows = "".join(f"a{at},1,,2\nb{at},1,a{at},1\n" for at in range(4))
    saved(tmp_path, "t.csv", "task,time,after,keeps (GB)\n" + rows)
    assert (
        "peak 6 GB of 6 GB"
        in run("solve", "t.csv", "--processors", 4, "--storage", "6GB", "--generations", 3)[1]
    )
    saved(tmp_path, "p.toml", '[[machines]]\nname = "node"\ncount = 2\ncores = 2\nstorage = "3 GB"')
    assert js.read(tmp_path / "t.csv", platform=tmp_path / "p.toml").storage.tolist() == [3e9, 3e9]
    out = run(
        "pareto", "t.csv", "--processors", 4, "--objectives", "makespan,storage", "--generations", 3, "--json"
    )[1]
    points = {(point["makespan"], point["storage"] / 1e9) for point in json.loads(out)["points"]}
    assert {(2, 12), (8, 3)} < points


def test_a_recorded_workflow_gives_the_sizes(tmp_path):
    problem = js.read("tests/workflow.json", processors=2, storage="inf")
    assert (
        problem.keeps.sum() >= problem.data.max() > 0
        and js.read("tests/workflow.json", processors=2).keeps is None
    )


@pytest.mark.slow
def test_the_scan_decoder_agrees_with_the_core_and_evolve_keeps_to_the_limit():
    each = [
        js.Problem.create(**given)
        for given, problem in mixes(range(0, 60, 5), 6)
        if np.ndim(problem.storage) == 0
    ]
    batch = js.stack(each)
    result = jax.vmap(js.evolve, (None, 0, None))(
        jax.random.key(0), batch, js.Config(population=4, generations=1)
    )
    plans = js.unstack(result.schedule)
    assert sum(plan.makespan < np.inf for plan in plans) > len(plans) / 2
    for at, (problem, plan) in enumerate(zip(each, plans, strict=True)):
        if plan.makespan < np.inf and problem._rules:
            js.check(problem, plan)
            plan, tables = (
                dataclasses.replace(plan, order=parents_first(problem.edges, plan.order)),
                Tables(problem),
            )
            scanned = js.evaluate(batch[at], plan.processor, -np.argsort(tables.given(plan).order))
            np.testing.assert_allclose(scanned.start, tables.schedule(tables.place(plan)).start)


@pytest.mark.slow
def test_a_traced_front_has_the_peaks_that_the_checker_allows():
    problem = samples(3)
    front = js.pareto(jax.random.key(0), problem, ("makespan", "storage"), generations=5, points=8)
    for row in range(int(front.valid.sum())):
        js.check(problem.replace(storage=float(front.objectives[row, 1])), front.schedule(row))
        with pytest.raises(ValueError, match="storage"):
            js.check(problem.replace(storage=float(front.objectives[row, 1]) - 0.5), front.schedule(row))
