"""Derivatives against finite differences in float64, and values against plain Python."""

import dataclasses
import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import padded, problems

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

NUMBERS = ("times", "data", "bandwidth", "latency", "release", "available")
N, M = 8, 3
SEEDS = st.integers(0, 2**32 - 1)
# Task 2 waits for the data of task 0, and task 3 for the processor of task 2.
SMALL = js.Problem.create([[2, 9], [1, np.inf], [9, 3], [9, 1]], [(0, 1, 1), (0, 2, 4)], 2, 0.5)
PLAN = replay(SMALL, Plan([0, 0, 1, 1], [0, 1, 2, 3]))


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def random_plan(problem, rng):
    """Processors that the tasks may use, whatever the links; with its padding, in the shape `N` by `M`."""
    processor = np.where(np.isfinite(problem.times), rng.random(problem.times.shape), -1).argmax(axis=1)
    order = np.int32([*problem._topology.order, *range(len(processor), N)])
    plan = replay(problem, Plan(processor, order[: len(processor)]))
    processor = np.int32([*processor, *[-1] * (N - len(processor))])
    return plan, js.Schedule(processor, None, None, order, None)


def numbers_of(problem):
    return {name: getattr(problem, name) for name in NUMBERS}


def jittered(problem, rng):
    """Without ties, and with prices. Times of 0 stay, since a task that takes any time must queue."""
    m = len(problem.available)
    changes = {name: values + rng.random(values.shape) for name, values in numbers_of(problem).items()}
    changes["times"] = np.where(problem.times == 0, 0, changes["times"])
    rates = {name: rng.random(m) for name in ("price", "rent", "power", "idle_power")}
    return problem.replace(**changes, **rates, transfer_price=rng.random((m, m)))


def assert_matches_differences(function, point, gradient, rng):
    """Along a random direction in each array; `function` gives the value, or several, at a point."""
    for name, values in point.items():
        direction = rng.normal(size=np.shape(values)) * (np.isfinite(values) & (values != 0))
        up, down = (function(point | {name: values + step * direction}) for step in (1e-6, -1e-6))
        assert np.isfinite(gradient[name]).all()
        slope = np.tensordot(gradient[name], direction, direction.ndim)
        np.testing.assert_allclose(slope, (up - down) / 2e-6, rtol=1e-5, atol=1e-6, err_msg=name)


def measures(point, problem, plan):
    point = dict(point)
    temperature = point.pop("temperature")
    problem = dataclasses.replace(problem, **point)
    end, replayed = js.makespan(problem, plan, temperature, return_schedule=True)
    return jnp.stack([end, js.cost(problem, replayed), js.energy(problem, replayed)])


MEASURES, REVERSE = jax.jit(measures), jax.jit(jax.jacrev(measures))


@given(problems(N, M), SEEDS)
def test_at_temperature_0_it_is_the_replay_and_ties_give_no_nan(problem, seed):
    plan, long_plan = random_plan(problem, np.random.default_rng(seed))
    problem = padded(problem, N, M)
    end, replayed = js.makespan(problem, long_plan, return_schedule=True)
    assert end == plan.makespan
    gradient = REVERSE(numbers_of(problem) | {"temperature": np.float64(0)}, problem, long_plan)
    assert all(np.isfinite(values).all() for values in gradient.values())
    if np.isfinite(end):
        js.check(problem, replayed)
        # Every critical path adds up to the makespan, and so does any mixture of them.
        parts = [gradient[name][0] * np.nan_to_num(getattr(problem, name), posinf=0) for name in NUMBERS]
        assert sum(part.sum() for part in parts) - parts[2].sum() == pytest.approx(float(end))
    else:
        assert not any(values.any() for values in gradient.values())


@settings(max_examples=20)
@pytest.mark.parametrize("temperature", [0.0, 0.7])
@given(problem=problems(N, M), seed=SEEDS)
def test_makespan_cost_and_energy_match_finite_differences(temperature, problem, seed):
    rng = np.random.default_rng(seed)
    problem = jittered(problem, rng)
    plan, long_plan = random_plan(problem, rng)
    assume(np.isfinite(plan.makespan))
    problem = padded(problem, N, M)
    point = numbers_of(problem) | {"temperature": np.float64(temperature)}
    function = functools.partial(MEASURES, problem=problem, plan=long_plan)
    assert_matches_differences(function, point, REVERSE(point, problem, long_plan), rng)


def test_the_gradient_marks_the_critical_path_forward_and_reverse():
    def end(point):
        return js.makespan(SMALL.replace(**point), PLAN)

    for differentiate in jax.grad, jax.jacfwd:
        gradient = jax.jit(differentiate(end))(numbers_of(SMALL))
        assert gradient["times"].tolist() == [[1, 0], [0, 0], [0, 1], [0, 1]]
        assert gradient["data"].tolist() == [0, 0.5]
        assert gradient["bandwidth"].tolist() == [[0, -1], [0, 0]]
        assert gradient["latency"].tolist() == [[0, 1], [0, 0]]


def test_above_0_it_is_the_soft_maximum_of_all_paths_with_its_second_derivative():
    def by_paths(speed):
        a, b, c, d = 2 / speed[0], 1 / speed[0], 3 / speed[1], 1 / speed[1]
        # Task 1 waits for task 0 twice: for its data and for its processor. A path may begin at any task.
        lengths = jnp.array([a + b, a + b, b, a + 2.5 + c + d, c + d, d])
        # Each beginning counts twice: as a release and as an available time.
        return 2 * jax.nn.logsumexp(lengths / 2, b=2)

    def ours(speed):
        return js.makespan(SMALL.scaled(speed), PLAN, 2.0)

    speed = jnp.array([1.0, 1.5])
    np.testing.assert_allclose(jax.jit(ours)(speed), jax.jit(by_paths)(speed))
    np.testing.assert_allclose(*(jax.jit(jax.hessian(function))(speed) for function in (ours, by_paths)))


@pytest.mark.parametrize(
    "changes",
    [
        {"processor": [0, 1, 1, 1]},
        {"processor": [0, 0, 2, 1]},
        {"order": [1, 0, 2, 3]},
        {"order": [0, 1, 2, 2]},
    ],
)
def test_an_infeasible_plan_takes_for_ever(changes):
    assert js.makespan(SMALL, dataclasses.replace(PLAN, **changes)) == np.inf


def test_the_gradient_of_evolve_is_the_winners():
    rng = np.random.default_rng(0)
    problem = jittered(js.generators.layered(N, M), rng)
    cfg = js.Config.paper(population=4, generations=2, sampling_rate=0, objective="cost")

    def found(point):
        result = js.evolve(jax.random.key(0), problem.replace(**point), cfg)
        return jnp.stack([result.makespan, result.objective]), result

    gradient, result = jax.jit(jax.jacrev(found, has_aux=True))(numbers_of(problem))
    js.check(problem, result.schedule)

    def of_winner(point):
        changed = problem.replace(**point)
        plan = replay(changed, result.schedule)
        return np.array([plan.makespan, js.cost(changed, plan)])

    assert gradient["times"][0].sum() >= 1
    assert_matches_differences(of_winner, numbers_of(problem), gradient, rng)


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs an NVIDIA GPU")
def test_the_gradient_passes_through_the_kernels():
    problem, cfg = js.generators.layered(40, 4), js.Config(population=8, generations=3)

    def found(times):
        result = js.evolve(jax.random.key(0), problem.replace(times=times), cfg)
        return result.makespan, result.schedule

    with jax.enable_x64(False):
        program = jax.jit(jax.grad(found, has_aux=True)).lower(problem.times)
        assert "xla.gpu.ptx" in program.as_text()
        gradient, winner = jax.device_get(program.compile()(problem.times))
    js.check(problem, winner)
    rng = np.random.default_rng(0)

    def of_winner(point):
        return replay(problem.replace(**point), winner).makespan

    assert gradient.sum() >= 1
    assert_matches_differences(of_winner, {"times": problem.times}, {"times": gradient}, rng)


def relaxed(point, problem, order):
    point = dict(point)
    probabilities, temperature = point.pop("probabilities"), point.pop("temperature")
    return js.relaxed_makespan(dataclasses.replace(problem, **point), probabilities, order, temperature)


RELAXED = jax.jit(jax.value_and_grad(relaxed))


@given(problems(N, M), SEEDS)
def test_relaxed_is_the_true_makespan_at_one_hot_rows(problem, seed):
    plan, long_plan = random_plan(problem, np.random.default_rng(seed))
    long = padded(problem, N, M)
    point = numbers_of(long) | {"probabilities": np.eye(M)[long_plan.processor], "temperature": np.float64(0)}
    value, gradient = RELAXED(point, long, long_plan.order)
    assert value == reference.append_in_order(problem, plan.processor, plan.order).max()
    assert all(np.isfinite(values).all() for values in gradient.values())


@settings(max_examples=15)
@pytest.mark.parametrize("temperature", [0.0, 0.7])
@given(problem=problems(N, M), seed=SEEDS)
def test_relaxed_matches_finite_differences(temperature, problem, seed):
    rng = np.random.default_rng(seed)
    problem = padded(jittered(problem, rng), N, M)
    point = numbers_of(problem) | {"probabilities": 0.1 + rng.random((N, M))}
    point["temperature"] = np.float64(temperature)
    value, gradient = RELAXED(point, problem, problem._topology.order)
    assume(np.isfinite(value))
    assert_matches_differences(
        lambda at: RELAXED(at, problem, problem._topology.order)[0], point, gradient, rng
    )


def test_descending_the_relaxed_makespan_finds_the_best_assignment():
    problem, order = padded(SMALL, N, M), np.arange(N, dtype=np.int32)
    point = numbers_of(problem) | {"probabilities": np.ones((N, M)), "temperature": np.float64(0.1)}
    for _ in range(100):
        point["probabilities"] *= np.exp(-0.2 * np.array(RELAXED(point, problem, order)[1]["probabilities"]))
        point["probabilities"] /= point["probabilities"].sum(axis=1, keepdims=True)
    chosen = np.where(np.isfinite(SMALL.times), point["probabilities"][:4, :2], 0).argmax(axis=1)
    ends = [replay(SMALL, Plan(each, order[:4])).makespan for each in itertools.product(range(2), repeat=4)]
    assert replay(SMALL, Plan(chosen, order[:4])).makespan == min(ends)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: js.makespan(SMALL, PLAN, -1), "temperature"),
        (lambda: js.makespan(SMALL, PLAN, np.ones(2)), "temperature"),
        (lambda: js.makespan(SMALL, [0, 0, 1, 1]), "a Schedule or a Result"),
        (lambda: js.makespan(padded(SMALL), PLAN), "each of the 16 tasks"),
        (lambda: js.relaxed_makespan(SMALL, np.ones((2, 4)), PLAN.order), "probabilities has shape"),
        (lambda: js.relaxed_makespan(SMALL, -np.ones((4, 2)), PLAN.order), "softmax"),
        (lambda: js.relaxed_makespan(SMALL, np.ones((4, 2)), 0.5), "order"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(js.InputError, match=words):
        call()
