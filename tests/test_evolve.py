import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import padded, problems, random_problem

import jaxsched as js

KEY = jax.random.key(0)
DEFAULT, PAPER = js.Config(population=8, generations=25), js.Config.paper(population=32, generations=25)
both_recipes = pytest.mark.parametrize("cfg", [DEFAULT, PAPER], ids=["default", "paper"])
SOME = padded(js.generators.layered(14, 4, density=1.5))


@both_recipes
@given(problem=problems(14, 4, whole=False))
def test_every_schedule_passes_the_checker(cfg, problem):
    result = js.evolve(KEY, padded(problem), cfg)
    if np.isfinite(result.makespan):
        js.check(padded(problem), result.schedule)
    else:
        assert (problem.bandwidth == 0).any()
    assert (result.history[1:] <= result.history[:-1]).all()
    assert result.history[-1] == pytest.approx(float(result.objective), rel=1e-6) == result.makespan
    assert cfg is PAPER or result.makespan <= js.heft(padded(problem)).makespan


@settings(max_examples=60)
@given(problems(5, 3))
def test_the_default_finds_the_optimum_of_tiny_problems(problem):
    assert js.evolve(KEY, padded(problem), DEFAULT).makespan == reference.brute_force(problem)


@both_recipes
def test_a_key_fixes_the_result(cfg):
    first, again, other = (js.evolve(jax.random.key(seed), SOME, cfg) for seed in (1, 1, 2))
    jax.tree.map(np.testing.assert_array_equal, first, again)
    assert not all(jax.tree.leaves(jax.tree.map(np.array_equal, first, other)))


@both_recipes
@settings(max_examples=5)
@given(problem=problems(14, 4), rate=st.floats(0, 1))
def test_new_numbers_of_the_same_shape_do_not_compile_again(cfg, problem, rate):
    js.evolve(KEY, SOME, cfg)
    named = dataclasses.replace(padded(problem), name="another")
    with jax.no_tracing():
        js.evolve(KEY, named, dataclasses.replace(cfg, mutation_rate=rate, temperature=rate))


@pytest.mark.slow
def test_a_batch_of_unequal_problems_equals_single_runs():
    singles = [random_problem(seed, 14 - 4 * seed, 4 - seed, missing_links=False) for seed in range(3)]
    keys = jax.random.split(KEY, 3)
    batch = jax.vmap(js.evolve, (0, 0, None))(keys, js.stack([padded(singles[0]), *singles[1:]]), DEFAULT)
    for key, problem, result in zip(keys, singles, js.unstack(batch), strict=True):
        assert result.schedule.start.shape == problem.times.shape[:1]
        js.check(problem, result.schedule)
        assert result.makespan == js.evolve(key, padded(problem), DEFAULT).makespan


def test_init_and_step_are_evolve():
    state = js.init(KEY, SOME, PAPER)
    assert state.population.shape == (32, 16)
    assert jnp.issubdtype(state.population.dtype, jnp.integer)
    for _ in range(PAPER.generations):
        state = js.step(state, SOME, PAPER)
    result = js.evolve(KEY, SOME, PAPER)
    assert (state.best_fitness, state.evaluations) == (result.makespan, result.evaluations)


def test_rates_are_swept_with_vmap_and_a_plain_ga_counts_its_work():
    def run(crossover_rate, mutation_rate):
        rates = {"crossover_rate": crossover_rate, "mutation_rate": mutation_rate}
        return js.evolve(KEY, SOME, js.Config.paper(population=10, generations=30, sampling_rate=0, **rates))

    results = jax.vmap(run)(jnp.array([0.0, 1.0]), jnp.array([0.0, 0.1]))
    assert results.evaluations.tolist() == [310, 310]
    assert results.history[0, 0] == results.history[0, -1] > results.history[1, -1]


@both_recipes
def test_a_warm_start_joins_the_first_generation(cfg):
    problem = js.generators.layered(60, 4, seed=1)
    # Only a greedy rule that has been told so would leave the first processor nearly idle.
    pins = np.arange(60, dtype=np.int32) % 3 + 1
    cfg = dataclasses.replace(cfg, generations=0, objective=lambda _, s: (s.processor != pins).sum())
    assert js.evolve(KEY, problem, cfg, js.evaluate(problem, pins)).objective == 0


def test_the_default_is_well_ahead_of_heft():
    problem = js.generators.layered(48, 4, seed=0)
    assert js.evolve(KEY, problem, DEFAULT).makespan < 0.95 * js.heft(problem).makespan


@pytest.mark.parametrize(
    "changes",
    [
        {"population": 0},
        {"generations": 1.5},
        {"mutation_rate": 2},
        {"temperature": -1},
        {"objective": "speed"},
        {"mutation": 0.1},
        {"neighbourhoods": len},
    ],
)
def test_a_bad_config_names_the_field(changes):
    with pytest.raises(js.InputError, match=next(iter(changes))):
        js.Config(**changes)
