import csv
import functools
import itertools
import math
import pathlib
import signal
import subprocess
import sys
import threading
import types

import jax
import numpy as np
import pytest
import reference
from hypothesis import given
from strategies import problems

import jaxsched as js
from experiments.resources_parts.instances import project
from experiments.shops_parts.instances import job_shop
from jaxsched._bounds.reachability import linked_assignment
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._solve.loop.pace import Pace
from jaxsched._solve.methods import core
from jaxsched._solve.request import Request

TINY = pathlib.Path(__file__).parent / "tiny"
OPTIMA = {
    row["file"]: float(row["optimum"])
    for row in csv.DictReader((TINY / "reference.csv").read_text().splitlines())
}
LAYERED = js.generators.layered(48, 4, seed=0)


@pytest.mark.parametrize("name", OPTIMA)
def test_tiny_cases_reach_their_optimum(name):
    solution = js.solve(js.read(TINY / name), generations=2)
    assert solution.makespan == pytest.approx(OPTIMA[name], rel=1e-15)
    assert solution.lower_bound <= solution.makespan
    assert solution.schedule.start.dtype == np.float64


@given(problems(5, 3))
def test_solve_equals_brute_force_or_proves_that_there_is_no_schedule(problem):
    optimum = reference.brute_force(problem)
    if math.isfinite(optimum):
        solution = js.solve(problem, generations=2)
        assert solution.lower_bound <= solution.makespan == optimum
    else:
        with pytest.raises(js.NoScheduleError, match="impossible") as caught:
            js.solve(problem, generations=16)
        assert caught.value.impossible


def phones_edges_and_clouds(seed):
    """100 tasks on 4 phones, 2 edge servers and 2 clouds, around a planted assignment. A fifth are pinned."""
    rng = np.random.default_rng(seed)
    linked = np.eye(8, dtype=bool)
    for one, other in [(0, 4), (1, 4), (2, 5), (3, 5), (4, 6), (5, 7), (6, 7), *[(4, 5), (4, 7)][: seed % 3]]:
        linked[one, other] = linked[other, one] = True
    planted = rng.integers(8, size=100)
    pairs = np.sort(rng.integers(100, size=(600, 2)), axis=1)
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & linked[tuple(planted[pairs].T)]][:250]
    times = rng.uniform(5, 50, (100, 1)) / np.array([[1, 1, 1, 1, 3, 3, 10, 10]])
    times[(rng.permutation(100) < 20)[:, None] & (np.arange(8)[None] != planted[:, None])] = np.inf
    return js.Problem.create(times, np.column_stack([pairs, rng.uniform(0, 9, len(pairs))]), linked * 2.0)


@pytest.mark.parametrize("seed", range(12))
def test_a_planted_schedule_is_found_around_missing_links(seed):
    problem = phones_edges_and_clouds(seed)
    js.check(problem, js.solve(problem, generations=2).schedule)


def test_impossibility_is_proven_where_pruning_alone_cannot():
    # Every task has some link for each of its edges, but a triangle cannot alternate between two sides.
    pairs = list(itertools.combinations(range(3), 2))
    times = np.where(np.kron(np.eye(3), np.ones((1, 2))), 1, np.inf)
    alternating = np.kron(np.ones((3, 3)), 1 - np.eye(2))
    with pytest.raises(js.NoScheduleError, match="every assignment"):
        linked_assignment(js.Problem.create(times, pairs, alternating))
    assert (np.diff(linked_assignment(js.Problem.create(times, pairs[::2], alternating)) % 2) != 0).all()


def test_it_stops_at_the_bound_without_searching():
    solution = js.solve(js.Problem.create(np.ones((5, 2)), [(0, 1), (1, 2)]), seconds=600)
    assert (solution.makespan, solution.optimal, len(solution.history)) == (3, True, 0)


def test_a_late_time_origin_costs_no_precision():
    now = 1.8e9
    late = js.solve(LAYERED.replace(release=now), generations=8)
    assert late.makespan - now == pytest.approx(js.solve(LAYERED, generations=8).makespan, rel=0.01)


def test_a_seed_fixes_the_result_and_a_list_gives_a_list():
    first, again = js.solve([LAYERED, LAYERED], generations=8, seed=1)
    np.testing.assert_array_equal(first.schedule.start, again.schedule.start)
    assert len(first.history) == 8
    assert not np.array_equal(first.schedule.start, js.solve(LAYERED, generations=8, seed=2).schedule.start)


def test_without_a_clock_the_cores_do_not_change_the_result(monkeypatch):
    usual = js.solve(LAYERED, generations=4)
    monkeypatch.setattr(core, "cpu_cores", lambda: 7)
    np.testing.assert_array_equal(js.solve(LAYERED, generations=4).schedule.start, usual.schedule.start)
    assert js.solve(LAYERED, 0.05).device == "CPU, 7 cores"


def test_a_config_without_functions_steers_the_core():
    usual, idle = (js.solve(LAYERED, generations=4, config=js.Config(sampling_rate=rate)) for rate in (1, 0))
    hot = js.solve(LAYERED, generations=4, config=js.Config(temperature=50, final_temperature=50))
    assert usual.searches == idle.searches == ("windows",)
    assert usual.makespan < min(idle.makespan, hot.makespan)


def test_a_warm_start_is_never_lost():
    good = js.solve(LAYERED, generations=8)
    assert js.solve(LAYERED, generations=0, initial=good).makespan <= good.makespan
    with pytest.raises(js.InputError, match="initial must be a Schedule or a Result, not a str"):
        js.solve(LAYERED, initial="")
    with pytest.raises(js.InputError, match="initial schedule"):
        js.solve(js.generators.layered(40, 4), initial=good.schedule)


def interrupt_at(share):
    def progress(done, best):
        if done >= share:
            raise KeyboardInterrupt

    return progress


def test_ctrl_c_gives_the_best_so_far():
    solution = js.solve(LAYERED, generations=32, _progress=interrupt_at(0.5))
    assert solution.interrupted
    assert len(solution.history) == 16
    assert solution.makespan < solution.heft_makespan


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (LAYERED, {}),
        (job_shop(10, 8, seed=0), {}),
        (project(60, seed=0, density=1), {}),
        (LAYERED.replace(needs={"crew": 1}, pools={"crew": 3}, port=1.0), {"deadline": 2000}),
        (LAYERED.replace(price=[1, 2, 3, 4], rent=1), {"deadline": 0.97 * heft_on_host(LAYERED).makespan}),
        (LAYERED, {"objective": js.objectives.quantile(0, 0.3, 0.9)}),
    ],
    ids=["graph", "shop", "project", "mixed", "cost", "quantile"],
)
def test_a_resumed_run_ends_as_the_unbroken_one_does(problem, options, tmp_path):
    solve, shares = functools.partial(js.solve, problem, generations=10, **options), []
    assert solve(checkpoint=tmp_path / "run.npz", _progress=interrupt_at(0.5)).interrupted
    whole, resumed = (
        solve(),
        solve(checkpoint=tmp_path / "run.npz", _progress=lambda done, _: shares.append(done)),
    )
    assert shares[0] == 0.5
    jax.tree.map(
        np.testing.assert_array_equal, (whole.schedule, whole.history), (resumed.schedule, resumed.history)
    )
    assert whole.evaluations == resumed.evaluations


def test_a_checkpoint_resumes_on_another_number_of_cores(tmp_path, monkeypatch):
    first = js.solve(LAYERED, generations=8, checkpoint=tmp_path / "run")
    monkeypatch.setattr(core, "cpu_cores", lambda: 3)
    second = js.solve(LAYERED, 600, generations=16, checkpoint=tmp_path / "run", exact=False)
    np.testing.assert_array_equal(second.history[:8], first.history)
    assert second.makespan <= first.makespan and len(second.history) == 16


def test_ctrl_c_is_heard_in_the_middle_of_a_generation(monkeypatch):
    monkeypatch.setattr(core, "_UNTIMED_WORK", 1e13)
    timer, before = (
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]),
        signal.getsignal(signal.SIGINT),
    )
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        solution = js.solve(LAYERED, generations=1, _progress=lambda *_: timer.start())
    finally:
        signal.signal(signal.SIGINT, before)
    assert solution.interrupted and not len(solution.history)


def test_a_foreign_checkpoint_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "run.npz"
    js.solve(LAYERED, generations=1, checkpoint=path)
    content = path.read_bytes()
    with pytest.raises(js.InputError, match="another problem"):
        js.solve(LAYERED.replace(latency=1), checkpoint=path)
    with pytest.raises(js.InputError, match="another search"):
        js.solve(LAYERED, checkpoint=path, method="paper")
    assert path.read_bytes() == content
    path.write_bytes(content[:200])
    with pytest.raises(js.InputError, match="damaged"):
        js.solve(LAYERED, checkpoint=path)


@pytest.mark.parametrize("round_seconds", [1e-5, 0.003, 0.1, 0.4])
def test_the_pace_ends_within_a_tenth_of_the_time(round_seconds):
    clock = types.SimpleNamespace(seconds=0.0)
    pace = Pace(Request(problem=LAYERED, clock=clock, seconds=5.0), 40, round_seconds)
    while len(progress := pace.next_run()):
        clock.seconds += (spent := len(progress) * (1 + pace.rounds) * round_seconds)
        pace.record(len(progress), spent)
    assert clock.seconds == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize(
    "options", [{"seconds": 0}, {"seconds": math.nan}, {"seed": -1}, {"method": "best"}, {"config": 3}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(js.InputError, match=next(iter(options))):
        js.solve(LAYERED, **options)


def test_importing_touches_no_device_and_loads_no_plotting():
    code = "import sys, jaxsched, jax._src.xla_bridge as b\n"
    code += "print(b.backends_are_initialized(), 'matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


@pytest.mark.parametrize("unreleased", [0, 1])
def test_epoch_releases_on_the_entry_tasks_alone_cost_nothing(unreleased):
    problem, plain = (js.read(TINY.parent / f"faults/epoch_{name}.json") for name in ("entries", "reference"))
    epoch, release = problem.release.max(), problem.release.copy()
    release[np.flatnonzero(release)[:unreleased]] = 0
    found = js.solve(problem.replace(release=release), generations=16).makespan - epoch
    assert found < 1.03 * (js.solve(plain, generations=16).makespan - plain.release.max())
