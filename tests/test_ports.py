"""Transfers that share ports: the simulation, the checker, and all that plans for them or refuses."""

import itertools
import json
import pickle

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st
from strategies import with_ports

import jaxsched as js
from experiments.peers import simgrid_replay
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._model.check_ports import shared_arrivals
from jaxsched._model.ports import without_ports
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay
from jaxsched._timing.sharing.simulation import traffic_under


def planned(processor, order=None):
    zeros = np.zeros(len(processor))
    return js.Schedule(np.array(processor), zeros, zeros, np.array(order or range(len(processor))), 0.0)


def fan(bandwidth=np.inf, **more):
    """One task sends 10 to each of three."""
    return js.Problem.create(np.ones((4, 4)), [(0, child, 10) for child in (1, 2, 3)], bandwidth, **more)


@pytest.mark.parametrize(
    ("more", "processor", "starts"),
    [
        ({"port": 5}, [0, 1, 2, 3], [7, 7, 7]),
        ({"port": 5, "latency": 2}, [0, 1, 0, 3], [7, 1, 7]),
        # The slow port leaves its part of the sender's to the others.
        ({"port": [5, 1, 9, 9]}, [0, 1, 2, 3], [11, 6, 6]),
        ({"port": 5, "bandwidth": 1}, [0, 1, 2, 3], [11, 11, 11]),
        ({"port": [np.inf, 2, np.inf, np.inf], "bandwidth": 10}, [0, 1, 1, 3], [11, 12, 2]),
        ({"port": 5, "files": [(0, 1, 7, 10), (0, 2, 7, 10)]}, [0, 1, 1, 3], [5, 6, 5]),
        ({"port": 5, "files": [(0, 1, 7, 10), (0, 2, 7, 10)]}, [0, 1, 2, 3], [7, 7, 7]),
        ({"port": 4, "files": [(0, 1, 7, 4), (0, 2, 7, 4)]}, [0, 1, 1, 0], [5, 6, 1]),
    ],
)
def test_worked_cases(more, processor, starts):
    run = js.simulate(problem := fan(**more), planned(processor))
    np.testing.assert_allclose(run.start[1:], starts)
    js.check(problem, run)


def small(seed):
    rng = np.random.default_rng(seed)
    edges = [(u, v, rng.integers(200)) for v in range(14) for u in range(v) if rng.random() < 0.3]
    machine, times = np.repeat(range(3), 2), np.repeat(rng.integers(0, 9, (14, 3)), 2, axis=1)
    apart = machine[:, None] != machine
    problem = js.Problem.create(
        times, edges, np.inf, 0.5 * apart * (seed % 2), machine=machine, port=[10, 20, 35]
    )
    return problem, planned(rng.integers(6, size=14))


# From SimGrid 3.32.
@pytest.mark.parametrize(("seed", "makespan"), list(enumerate([164.1, 176.2, 83.25, 88.8])))
def test_simgrids_answers(seed, makespan):
    assert js.simulate(*small(seed)).makespan == pytest.approx(makespan, rel=1e-9)


@pytest.mark.skipif(not simgrid_replay.available(), reason="needs python3-simgrid")
@pytest.mark.parametrize("seed", range(4, 8))
def test_real_simgrid(seed):
    theirs = simgrid_replay.simulate(*small(seed))["finish"]
    np.testing.assert_allclose(js.simulate(*small(seed)).finish, theirs, rtol=1e-6)


@hypothesis.given(st.integers(0, 10**6))
def test_the_simulation_agrees_with_the_checker_and_is_never_under_the_bound(seed):
    problem = with_ports(seed)
    hypothesis.assume(problem._ports)
    run, free = heft_on_host(problem), without_ports(problem)
    hypothesis.assume(np.isfinite(run.makespan))
    js.check(problem, run)
    traffic, theirs = traffic_under(problem, run), shared_arrivals(problem, run.processor, run.finish)
    ours = np.zeros(len(problem.edges))
    np.maximum.at(ours, traffic.transfers.item_edge, traffic.ends[traffic.transfers.item_transfer])
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    np.testing.assert_array_equal(js.simulate(problem, run).finish, run.finish)
    assert run.makespan >= max(js.lower_bound(problem), replay(free, run).makespan) * (1 - 1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_the_simulation_agrees_with_the_checker_in_heavy_traffic(seed):
    """Whole sizes and few kinds of port and link make many rates tie."""
    rng, graph = np.random.default_rng(seed), js.generators.layered(300, 12, shape=3, seed=seed)
    problem = js.Problem.create(
        np.ceil(graph.times / 20),
        np.column_stack([graph.edges, rng.integers(1, 9, len(graph.edges))]),
        rng.choice([0.1, 0.25, np.inf], (12, 12)) if seed % 2 else np.inf,
        port=rng.choice([1, 1, 3, np.inf], 12) if seed % 4 > 1 else 1,
    )
    run = replay(problem, planned(rng.integers(12, size=300)))
    traffic, ours = traffic_under(problem, run, with_loads=True), np.zeros(len(problem.edges))
    ours[traffic.transfers.item_edge] = traffic.ends[traffic.transfers.item_transfer]
    np.testing.assert_allclose(ours, shared_arrivals(problem, run.processor, run.finish), rtol=1e-11)
    moments, loads = map(np.array, zip(*traffic.loads, strict=True))
    assert (loads <= np.tile(problem.port, 2) * (1 + 1e-12)).all()
    assert (np.diff(moments) @ loads[:-1]).sum() == pytest.approx(2 * traffic.transfers.size.sum())


@hypothesis.given(st.integers(0, 10**6))
def test_with_ports_that_never_limit_it_equals_the_replay(seed):
    problem = with_ports(seed, has_files=False).replace(port=1e24)
    hypothesis.assume(problem._ports)
    free = problem.replace(port=np.inf)
    plan = heft_on_host(free)
    np.testing.assert_array_equal(js.simulate(free, plan).start, plan.start)
    np.testing.assert_allclose(js.simulate(problem, plan).start, plan.start, rtol=1e-12, atol=1e-15)


def test_the_checker_refuses_a_schedule_that_ignores_sharing():
    blind = js.simulate(fan(5), planned(range(4)))
    with pytest.raises(js.InvalidScheduleError, match="starts at 3, before its input from task 0"):
        js.check(fan(5, port=5), blind)


def test_noise_has_mean_one_and_says_what_is_critical():
    problem = js.Problem.create([[10, 10], [10, 10]])
    runs = js.simulate(problem, planned([0, 1]), key=jax.random.key(1), noise=[0, 0.5], samples=2000)
    assert runs.start.shape == (2000, 2) and (runs.finish[:, 0] == 10).all()
    assert (runs.finish[:, 1].mean(), np.log(runs.finish[:, 1]).std()) == pytest.approx((10, 0.5), rel=0.05)
    # The factor is over 1 if a normal draw is over half the noise.
    assert js.criticality(problem, runs) == pytest.approx([0.599, 0.401], abs=0.03)


def test_noise_is_fitted_by_name():
    runs = [js.Problem.create([[t], [5]], task_names=["a", "b"]) for t in np.exp([1, 2, 3])]
    problem = js.Problem.create(np.ones((3, 1)), task_names=["b", "new", "a"])
    assert js.fit_noise(problem, runs) == pytest.approx([0, 0.5**0.5, 1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fan(port=0), "above 0"),
        (lambda: fan(port=[1, 2]), "one for each machine"),
        (lambda: fan(files=[(0, 1, 0, 11)]), "larger than its data"),
        (lambda: fan(files=[(1, 2, 0, 1)]), "no such edge"),
        (lambda: js.simulate(fan(), planned(range(4)), noise=[1, 2]), "shape"),
        (lambda: js.simulate(fan(), planned(range(4)), noise=30), "at most"),
        (lambda: js.makespan(fan(port=1), planned(range(4))), "share ports"),
        (lambda: js.relaxed_makespan(fan(port=1), np.eye(4), np.arange(4)), "share ports"),
        (lambda: js.evolve(jax.random.key(0), fan(port=1)), "evolve cannot .* share ports.* jaxsched.solve"),
        (lambda: js.init(jax.random.key(0), fan(port=1)), "init cannot .* share ports"),
        (lambda: js.step(None, fan(port=1)), "step cannot .* share ports"),
        (lambda: js.decode(None, fan(port=1)), "decode cannot .* share ports"),
        (lambda: js.invest(fan(port=1), 1), "share ports"),
        (lambda: js.pareto(jax.random.key(0), fan(port=1)), "share ports"),
        (lambda: jax.jit(lambda port: fan().replace(port=port))(1.0), "only in a problem that has ports"),
        (lambda: jax.grad(lambda t: js.heft(fan(port=1).replace(times=t)).makespan)(1.0), "no gradient"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(js.InputError, match=cause):
        call()


def test_a_plan_that_cannot_run_is_refused():
    with pytest.raises(js.InvalidScheduleError, match="before its parent"):
        js.simulate(fan(port=1), planned(range(4), [1, 0, 2, 3]))


def test_list_schedulers_are_simulated_in_a_stack_too():
    wide = js.Problem.create(np.full((4, 3), 9), [(0, child, 4) for child in (1, 2, 3)], 2, port=2)
    problems = [wide, fan(), js.Problem.create([[1]])]
    plans = js.unstack(jax.vmap(js.heft)(js.stack(problems)))
    assert [plan.makespan for plan in plans] == [22, 2, 1]
    js.check(js.unstack(js.stack(problems))[0], plans[0])


@pytest.mark.parametrize("suffix", ["json", "dot"])
def test_ports_and_files_are_stored(tmp_path, suffix):
    problem = fan(port=[5, 4, np.inf, 1], files=[(0, 1, 7, 4), (0, 2, 7, 4)])
    js.write(problem, tmp_path / f"p.{suffix}")
    for again in (
        js.read(tmp_path / f"p.{suffix}"),
        pickle.loads(pickle.dumps(problem)),
        js.from_networkx(js.to_networkx(problem)),
    ):
        assert js.simulate(again, planned([0, 1, 1, 0])).start.tolist() == [0, 5, 6, 1]
    js.write(fan(files=[(0, 1, 7, 4), (0, 2, 7, 4)]), tmp_path / "plain.json")
    assert json.loads((tmp_path / "plain.json").read_text())["version"] == 1


def tiny(**more):
    edges = [(0, 1, 6), (0, 2, 6), (0, 3, 2), (1, 4, 5), (2, 4, 1), (3, 4, 6)]
    return js.Problem.create(
        [[2, 3, 3], [6, 7, 6], [7, 5, 6], [6, 6, 4], [2, 1, 3]], edges, 2, port=2, **more
    )


def every_run(problem):
    for processor, middle in itertools.product(
        itertools.product(range(3), repeat=5), itertools.permutations([1, 2, 3])
    ):
        yield replay(problem, Plan(np.array(processor), np.array([0, *middle, 4])))


@pytest.mark.slow
def test_solve_finds_the_optimum_under_sharing():
    problem = tiny()
    best, found = min(run.makespan for run in every_run(problem)), js.solve(problem, generations=16)
    assert found.makespan == best < found.heft_makespan == js.solve(problem, method="heft").makespan
    assert found.lower_bound <= best <= found.history.min()
    np.testing.assert_array_equal(js.simulate(problem, found).finish, found.schedule.finish)


@pytest.mark.slow
def test_a_deadline_and_a_budget_hold_under_sharing():
    problem = tiny(price=[3, 2, 1])
    runs = [(run.makespan, js.cost(problem, run)) for run in every_run(problem)]
    deadline = min(runs)[0] + 1
    cheap = js.solve(problem, generations=24, deadline=deadline)
    assert cheap.makespan <= deadline
    assert cheap.objective <= 1.15 * min(cost for makespan, cost in runs if makespan <= deadline)
    assert js.cost(problem, js.solve(problem, generations=24, budget=25)) <= 25


@pytest.mark.slow
def test_resources_replanning_and_a_checkpoint(tmp_path):
    problem = with_ports(5)
    plan = js.solve(problem, generations=4, checkpoint=tmp_path / "run.npz")
    assert len(js.solve(problem, generations=6, checkpoint=tmp_path / "run.npz").history) == 6
    with pytest.raises(js.InputError, match="another problem"):
        js.solve(problem.replace(port=0.4), generations=6, checkpoint=tmp_path / "run.npz")
    now = plan.makespan / 3
    again = js.replan(problem, plan, now, generations=4)
    js.check(problem, again)
    begun = plan.schedule.start < now
    assert again.makespan <= plan.makespan * (1 + 1e-9)
    np.testing.assert_array_equal(again.schedule.finish[begun], plan.schedule.finish[begun])


def test_an_engine_starts_tasks_no_faster_than_its_rate():
    problem = js.Problem.create(np.full((4, 3), 10.0), [(0, 3)])
    assert js.simulate(problem, planned([0, 1, 2, 0]), start_rate=0.25).start.tolist() == [0, 4, 8, 12]
    assert js.simulate(problem, planned([0, 1, 2, 0]), start_rate=1).start.tolist() == [0, 1, 2, 10]
    with pytest.raises(js.InputError, match="timing rules"):
        js.simulate(problem.replace(lags=[(1, 2, "SS", 0, 1)]), planned([0, 1, 2, 0]), start_rate=1)
