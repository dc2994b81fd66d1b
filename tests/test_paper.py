"""`Config.paper()` against the published table, and the ways to sort for its survival."""

import jax
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import padded, problems

import jaxsched as js
from experiments.paper_parts import sorts
from jaxsched._evolve import operators


@pytest.mark.slow
def test_gj_45_reaches_the_published_speedup():
    problems = js.stack(js.generators.gauss_jordan(9, seed=seed) for seed in range(10))
    keys, cfg = jax.random.split(jax.random.key(0), 10), js.Config.paper(population=128)
    schedules = jax.vmap(js.evolve, (0, 0, None))(keys, problems, cfg).schedule
    # Weaker selection or uniform crossover would be further off than this.
    assert jax.vmap(js.metrics.speedup)(problems, schedules).mean() == pytest.approx(4.32, rel=0.02)


@pytest.mark.parametrize("strategy", [*sorts.STRATEGIES, lambda *both: operators.fittest(None, *both)])
@given(fitness=st.lists(st.sampled_from([1.0, 2.0, 3.0, np.inf]), min_size=16, max_size=16))
def test_survival_is_a_stable_sort(strategy, fitness):
    parents, children = np.sort(fitness[:8]), np.array(fitness[8:])
    expected = np.argsort(np.concatenate([parents, children]), kind="stable")[:8]
    np.testing.assert_array_equal(jax.jit(strategy)(parents, children), expected)


@given(problems(missing_links=False), st.integers(0, 99))
def test_the_public_decoder_appends_by_the_assignments_own_ranks(problem, seed):
    n, edges = len(problem.times), list(zip(problem.edges.tolist(), problem.data, strict=True))
    processor = (np.random.default_rng(seed).random(problem.times.shape) * np.isfinite(problem.times)).argmax(
        axis=1
    )

    def rank(task):
        after = [
            reference.delay(problem, data, *processor[[u, v]]) + rank(v)
            for (u, v), data in edges
            if u == task
        ]
        return problem.times[task, processor[task]] + max(after, default=0)

    order = sorted(problem._topology.order, key=lambda task: -rank(task))
    schedule = js.paper_schedule(padded(problem), np.pad(processor, (0, 16 - n), constant_values=-1))
    np.testing.assert_array_equal(schedule.finish[:n], reference.append_in_order(problem, processor, order))
