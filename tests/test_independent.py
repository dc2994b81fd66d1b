import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import brute_force
from strategies import problems

import jaxsched as js
from jaxsched._bounds import load
from jaxsched._core import tables
from jaxsched._evolve.independent import gpals
from jaxsched._evolve.independent.exchanges import Bag, Exchange, assignment_of, make

KEY = jax.random.key(0)
BAG = js.generators.etc_range(192, 8, consistency="semi-consistent")


def independent(problem):
    return js.Problem.create(problem.times, available=problem.available)


@settings(max_examples=60)
@given((problems(max_tasks=6, max_processors=4) | problems(whole=False)).map(independent))
def test_small_bags_are_solved_to_the_optimum(problem):
    assert js.solve(problem, generations=10).makespan == pytest.approx(brute_force(problem), rel=1e-6)


def test_a_late_processor_is_left_empty_even_by_a_task_of_no_time():
    times = np.column_stack([BAG.times[:, :7], np.where(np.arange(192) % 9, BAG.times[:, 7], 0)])
    solution = js.solve(js.Problem.create(times, available=[0] * 7 + [1e9]), generations=30)
    assert solution.makespan < 1.02 * js.lower_bound(js.Problem.create(times[:, :7]))


@pytest.mark.parametrize("share_forbidden", [0, 0.6])
def test_the_default_nears_the_bound_and_beats_min_min(share_forbidden):
    forbidden = np.random.default_rng(0).random(BAG.times.shape) < share_forbidden
    forbidden[np.arange(192), np.arange(192) % 8] = False
    problem = js.Problem.create(np.where(forbidden, np.inf, BAG.times))
    solution = js.solve(problem, generations=40)
    assert solution.searches == ("loads",)
    assert solution.lower_bound == pytest.approx(js.lower_bound(problem), rel=1e-3)
    assert solution.makespan < 1.02 * solution.lower_bound < js.solve(problem, method="min_min").makespan
    assert len(solution.history) == 40
    assert solution.history[-1] == pytest.approx(solution.makespan, rel=1e-5)


@pytest.mark.parametrize(
    ("speeds", "available"),
    [(np.ones(16), 0), (np.linspace(1, 8, 16), 0), (np.linspace(1, 8, 16), np.linspace(0, 30, 16))],
    ids=["identical", "related", "busy"],
)
def test_the_search_closes_most_of_the_gap_that_heft_leaves(speeds, available):
    work = np.random.default_rng(0).uniform(20, 50, (100, 1))
    solution = js.solve(js.Problem.create(work / speeds[None], available=available), generations=30)
    gap, hefts = (
        makespan / solution.lower_bound - 1 for makespan in (solution.makespan, solution.heft_makespan)
    )
    assert gap < 0.004 < hefts / 3


def test_a_square_table_keeps_its_available_times_by_processor():
    problem = js.Problem.create([[1, 1, 5], [1, 1, 6], [1, 1, 4]], available=[9, 3, 0])
    assert js.solve(problem, generations=10).makespan == 5


def test_the_bound_and_the_search_share_their_prices(monkeypatch):
    calls, prices_for = [], tables.prices_for
    for module in tables, load:
        monkeypatch.setattr(module, "prices_for", lambda *given: calls.append(given) or prices_for(*given))
    js.solve(BAG, generations=1)
    assert len(calls) == 1


def test_equal_processors_are_filled_evenly():
    work = np.random.default_rng(0).integers(1000, 2000, (190, 1))
    solution = js.solve(js.Problem.create(work * np.ones(8)), generations=40)
    assert solution.makespan == np.ceil(work.sum() / 8) < solution.heft_makespan
    assert solution.optimal


def test_a_run_out_of_time_still_has_a_useful_bound():
    solution = js.solve(BAG, seconds=1e-6)
    assert solution.makespan == solution.heft_makespan
    assert solution.lower_bound > 0.7 * js.lower_bound(BAG)


def test_release_times_go_to_the_general_search():
    # By loads alone the late task would take the fast processor first, and hold up the other.
    problem = js.Problem.create([[1, 9], [5, 9]], release=[5, 0])
    assert js.solve(problem, generations=1).makespan == 6


@pytest.mark.parametrize("method", ["auto", "gpals_mct"])
def test_a_broken_run_resumes_and_ends_as_an_unbroken_one(tmp_path, method):
    options = {"generations": 16, "method": method, "seed": 3}

    def interrupt(done, best):
        if done >= 0.5:
            raise KeyboardInterrupt

    broken = js.solve(BAG, checkpoint=tmp_path / "run", _progress=interrupt, **options)
    assert broken.interrupted
    assert len(broken.history) == 8
    shown = []
    resumed = js.solve(
        BAG, checkpoint=tmp_path / "run", _progress=lambda done, _: shown.append(done), **options
    )
    whole = js.solve(BAG, **options)
    assert shown[0] == 0.5
    np.testing.assert_array_equal(resumed.schedule.processor, whole.schedule.processor)
    np.testing.assert_array_equal(resumed.history, whole.history)


def test_float64_gives_a_checked_schedule_too():
    with jax.enable_x64(True):
        solution = js.solve(BAG, generations=20)
    assert solution.makespan < 1.03 * solution.lower_bound


def test_gpals_improves_each_of_a_stack_of_bags():
    bags = [BAG, js.generators.etc_cv(100, 5).replace(available=[0, 0, 500, 0, 0])]
    batch = jax.vmap(lambda key, bag: js.gpals(key, bag, 4))(jax.random.split(KEY, 2), js.stack(bags))
    for bag, result in zip(bags, js.unstack(batch), strict=True):
        js.check(bag, result.schedule)
        assert (np.diff(result.history) <= 0).all()
        assert result.makespan == pytest.approx(result.history[-1], rel=1e-5)
        assert result.makespan < 1.1 * js.lower_bound(bag)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: js.gpals(KEY, js.generators.laplace(2)), "edges or release times"),
        (lambda: js.solve(BAG.replace(release=1.0), method="gpals"), "edges or release times"),
        (lambda: js.solve(BAG, method="gpals", objective="tardiness"), "no objective"),
        (lambda: js.gpals(KEY, BAG, start="heft"), "start is 'heft'"),
        (lambda: js.gpals(KEY, BAG, generations=-1), "generations .* 0 or more, but is -1"),
    ],
)
def test_gpals_refuses_what_it_cannot_do(call, cause):
    with pytest.raises(js.InputError, match=cause):
        call()


@jax.jit
def one_step_of_gpals(times, processor, winners, score):
    bag = Bag(times, jnp.zeros(times.shape[1]), *times.shape)
    now = assignment_of(bag, processor)
    return make(bag, now, winners, gpals._best_first(now, winners, score))


@given(st.integers(0, 1000))
def test_a_step_of_gpals_equals_the_sequential_rule(seed):
    random, (n, m) = np.random.default_rng(seed), (300, 64)
    times, processor = random.integers(99, size=(n, m)).astype(float), random.integers(m, size=n)
    task, partner = random.integers(n, size=(2, 128))
    target = processor[partner]
    partner[::2] = n
    score = np.where(target == processor[task], np.inf, random.integers(30, size=128))
    after = one_step_of_gpals(times, processor, Exchange(*np.int32([task, partner, target])), score)

    expected, touched = np.append(processor, 0), set()
    for group in np.argsort(score, kind="stable"):
        pair = processor[task[group]], target[group]
        if score[group] < np.inf and touched.isdisjoint(pair):
            expected[partner[group]], expected[task[group]] = pair
            touched.update(pair)
    np.testing.assert_array_equal(after.processor, expected[:n])
    np.testing.assert_array_equal(after.load, np.bincount(expected[:n], times[np.arange(n), expected[:n]], m))
    np.testing.assert_array_equal(after.size, np.bincount(expected[:n], minlength=m))
