"""Tasks of time 0, or too short for float32 beside the others, never put a child before its parent."""

import pathlib

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsched as js
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.default.starts import random_start
from jaxsched._model.padding import in_bucket
from jaxsched._solve.methods import METHODS
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

FAULTS = pathlib.Path(__file__).parent / "faults"
CRASHES = sorted(FAULTS.glob("crash_*.json"))
SEEDS = st.integers(0, 2**32 - 1)


def mixture(seed, edges=True):
    """Hours beside milliseconds and zeros, in shuffled numbering, with prices and due times."""
    rng = np.random.default_rng(seed)
    tasks = rng.integers(5, 30)
    scale = rng.choice([0, 1e-3, 1, 2e4], (tasks, 1), p=rng.dirichlet(np.ones(4)))
    pairs = np.sort(rng.integers(tasks, size=(3 * tasks * edges, 2)), axis=1)
    pairs = rng.permutation(tasks)[pairs[pairs[:, 0] < pairs[:, 1]]]
    return js.Problem.create(
        scale * rng.uniform(0.5, 2, (tasks, 3)),
        np.column_stack([pairs, rng.choice([0, 0, 1e-3, 50], len(pairs))]),
        price=[1, 2, 0],
        rent=[0, 0, 3],
        power=[3, 1, 2],
        idle_power=[1, 0, 1],
    )


@jax.jit
def random_starts(problem):
    search = SearchData.of(problem, js.Config())
    return jax.vmap(random_start, (None, None, 0))(
        search, problem._topology.order, jax.random.split(jax.random.key(0), 300)
    ).genes


@pytest.mark.parametrize("path", CRASHES, ids=lambda path: path.stem)
def test_random_starts_are_topological_even_with_fused_arithmetic(path):
    problem = js.read(path)
    padded = in_bucket(problem, 0.0)
    # Only optimised code fuses a product into a sum.
    program = random_starts.lower(padded).compile({"xla_backend_optimization_level": 3})
    position = np.argsort(np.split(np.asarray(program(padded)), 2, axis=1)[1], axis=1)
    assert (position[:, problem.edges[:, 0]] < position[:, problem.edges[:, 1]]).all()


def test_a_plan_with_a_child_before_its_parent_is_never_taken():
    problem = js.Problem.create([[0.0], [0.0], [1.0]], [(0, 1)])
    ends = [replay(problem, Plan([0, 0, 0], order)).makespan for order in ([0, 1, 2], [1, 0, 2])]
    assert ends == [1, np.inf]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(SEEDS)
def test_every_method_gives_a_checked_plan(method, seed):
    problem = mixture(seed, edges="gpals" not in method)
    config = js.Config.paper(population=16) if method == "paper" else None
    solution = js.solve(problem, method=method, config=config, generations=3, seed=seed)
    js.check(problem, solution)
    assert solution.lower_bound <= solution.makespan


@pytest.mark.parametrize("objective", ["makespan", "cost", "energy", "tardiness"])
def test_every_objective_gives_a_checked_plan_and_gains_on_heft(objective):
    gains = []
    for seed in range(12):
        problem = mixture(seed, edges=seed % 3 > 0)
        problem = problem.replace(due=1e4) if objective == "tardiness" else problem
        heft = js.solve(problem, method="heft", objective=objective)
        solution = js.solve(problem, objective=objective, generations=2, seed=seed)
        js.check(problem, solution)
        assert solution.objective <= heft.objective * (1 + 1e-9)
        gains.append(solution.objective < 0.99 * heft.objective)
    assert sum(gains) >= 3
