"""`cost` and `energy`."""

import dataclasses

import jax
import money_reference
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from money_reference import priced_problem
from samples import plan
from strategies import padded

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

MONEY = "price", "rent", "billing_period", "transfer_price", "power", "idle_power"
SEEDS = st.integers(0, 2**32 - 1)


@jax.jit
def both(problem, schedule):
    return js.cost(problem, schedule), js.energy(problem, schedule)


def random_plan(problem, seed):
    draws = np.random.default_rng(seed).random(problem.times.shape) * np.isfinite(problem.times)
    return replay(problem, Plan(draws.argmax(axis=1), problem._topology.order))


def with_padding(schedule, tasks):
    def pad(values, fill):
        return np.pad(values, (0, tasks - len(values)), constant_values=fill)

    order = np.append(schedule.order, np.arange(len(schedule.order), tasks))
    start, finish = pad(schedule.start, 0), pad(schedule.finish, 0)
    return js.Schedule(pad(schedule.processor, -1), start, finish, order, schedule.makespan)


def expected(problem, schedule):
    if np.isinf(schedule.makespan):
        return np.inf, np.inf
    return (
        money_reference.cost(problem, schedule.processor, schedule.start, schedule.finish),
        money_reference.energy(problem, schedule.processor, schedule.finish),
    )


def test_a_bill_worked_out_by_hand():
    problem = js.Problem.create(
        [[4, 4, 4], [3, 3, 3], [2, 2, 2], [0, 0, 0]],
        [(0, 1, 10), (0, 2, 20)],
        bandwidth=10,
        machine=[0, 0, 1],
        price=[1, 2, 100],
        rent=[0.5, 1000],
        billing_period=[6, 1],
        transfer_price=0.25,
        power=[10, 20, 30],
        idle_power=[1, 1000],
    )
    schedule = plan(problem, [0, 1, 0, 2], [1, 6, 5, 0])
    assert js.cost(problem, schedule) == (4 + 6 + 2) + 0.5 * 12 + 0.25 * 10
    assert js.energy(problem, schedule) == (40 + 60 + 20) + 9
    assert js.cost(problem, schedule).dtype == np.float64


@given(SEEDS, st.integers(1, 8), st.integers(1, 4))
def test_both_agree_with_the_reference_on_the_host_and_padded_under_jit(seed, tasks, processors):
    problem = priced_problem(seed, tasks, processors)
    schedule = random_plan(problem, seed)
    wanted = expected(problem, schedule)
    assert (js.cost(problem, schedule), js.energy(problem, schedule)) == wanted
    assert (js.cost(padded(problem), schedule), js.energy(problem, with_padding(schedule, 16))) == wanted
    assert tuple(both(padded(problem), with_padding(schedule, 16))) == wanted


def test_a_stack_of_unequal_problems_keeps_its_prices():
    problems = [priced_problem(seed, 3 + seed, 1 + seed, missing_links=False) for seed in range(4)]
    plans = [random_plan(problem, 0) for problem in problems]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *(with_padding(one, 6) for one in plans))
    found = np.transpose(jax.vmap(both)(js.stack(problems), stacked))
    np.testing.assert_array_equal(found, list(map(expected, problems, plans)))
    for problem, back in zip(problems, js.unstack(js.stack(problems)), strict=True):
        for name in MONEY:
            np.testing.assert_array_equal(getattr(back, name), getattr(problem, name))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("time", [0.1, 0.3, 0.7, 1.1])
def test_rounding_adds_no_billing_period_but_a_real_overrun_does(dtype, time):
    problem = js.Problem.create(np.full((300, 1), time), rent=1, billing_period=100 * time)
    finish = 1000 * dtype(time) + np.cumsum(np.full(300, time, dtype))
    schedule = js.Schedule(np.zeros(300, int), finish - dtype(time), finish, np.arange(300), finish[-1])
    longer = dataclasses.replace(schedule, finish=finish + dtype(time / 10))
    for cost in js.cost, jax.jit(js.cost):
        assert cost(problem, schedule) == pytest.approx(300 * time)
        assert cost(problem, longer) == pytest.approx(400 * time)


def test_gradients_equal_finite_differences_despite_padding_and_forbidden_cells():
    problem = priced_problem(5, 8, 3, whole=False, missing_links=False)
    problem = problem.replace(billing_period=0, rent=1.5, idle_power=2)
    schedule, problem = with_padding(random_plan(problem, 1), 16), padded(problem)
    prices = {name: getattr(problem, name) + 1 for name in ("price", "rent", "transfer_price", "power")}
    point = prices, {name: getattr(schedule, name) for name in ("start", "finish", "makespan")}

    def total(point):
        changed = problem.replace(**point[0]), dataclasses.replace(schedule, **point[1])
        return js.cost(*changed) + js.energy(*changed)

    slopes, rng = jax.jit(jax.grad(total))(point), np.random.default_rng(0)
    step = jax.tree.map(lambda values: 1e-6 * rng.normal(size=np.shape(values)), point)
    change = sum(jax.tree.leaves(jax.tree.map(np.vdot, jax.device_get(slopes), step)))
    assert total(jax.tree.map(np.add, point, step)) - total(point) == pytest.approx(change, rel=1e-4)


def test_prices_survive_replace_and_our_json(tmp_path):
    problem = priced_problem(3, 5, 4).replace(transfer_price=0.5, rent=2)
    js.write(problem, tmp_path / "priced.json")
    back = js.read(tmp_path / "priced.json")
    for name in MONEY:
        np.testing.assert_array_equal(getattr(back, name), getattr(problem, name))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rent": [1, 2, 3]}, r"shape \(2,\), one for each machine"),
        ({"idle_power": [1, -2]}, "idle_power for machine 'b' is -2"),
        ({"price": np.inf}, "price is inf"),
        ({"transfer_price": [1, 2, 3]}, "transfer_price has shape"),
    ],
)
def test_bad_prices_are_named(fields, message):
    with pytest.raises(js.InputError, match=message):
        js.Problem.create(np.ones((2, 3)), machine=[0, 0, 1], machine_names=["a", "b"], **fields)


def test_a_schedule_of_another_problem_is_refused():
    problem = js.Problem.create(np.ones((2, 2)))
    with pytest.raises(js.InputError, match="not a schedule of 3 tasks"):
        js.cost(js.Problem.create(np.ones((3, 2))), plan(problem, [0, 1], [0, 0]))
