"""`Config.paper()` against the published table, and the ways to sort for its survival."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsched as js
from experiments.paper_parts import sorts
from jaxsched._search import operators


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
