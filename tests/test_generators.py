import functools

import numpy as np
import pytest

import jaxsched as js
from jaxsched import generators
from jaxsched._model import size_limits

FAMILIES = [getattr(generators, name) for name in generators.__all__]
SPREAD = [generators.layered, generators.fork_join, generators.tree, generators.cholesky, generators.montage]


def depths(problem):
    """Each task's count of edges on its longest path from an entry."""
    depth = np.zeros(len(problem.times), int)
    for parent, child in sorted(problem.edges.tolist(), key=lambda edge: edge[1]):
        depth[child] = max(depth[child], depth[parent] + 1)
    return depth


def parents(problem, task):
    return sorted(problem.edges[problem.edges[:, 1] == task, 0])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_fixes_the_problem(family):
    first, again, other = (family(8, 3, seed=seed) for seed in (5, 5, 6))
    assert first.times.shape[1] == 3
    for field in "times", "edges", "data":
        np.testing.assert_array_equal(getattr(first, field), getattr(again, field))
    assert not np.array_equal(first.times, other.times)
    assert len(np.unique(first.edges, axis=0)) == len(first.edges)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family is not generators.montage])
def test_the_smallest_size_works(family):
    assert len(family(1, 1).times) == (3 if family is generators.fork_join else 1)


@pytest.mark.parametrize(
    ("family", "size", "tasks", "edges", "levels"),
    [
        (generators.gauss_jordan, 6, 21, 30, 6),
        (generators.gauss_jordan, 9, 45, 72, 9),
        (generators.fft, 4, 15, 22, 5),
        (generators.fft, 16, 95, 158, 9),
        (generators.laplace, 4, 16, 24, 7),
        (generators.laplace, 6, 36, 60, 11),
        (generators.fork_join, 7, 9, 14, 3),
        (generators.tree, 15, 15, 14, 4),
        (generators.cholesky, 4, 20, 30, 10),
        (generators.montage, 4, 18, 34, 8),
    ],
)
def test_graphs_have_their_known_counts(family, size, tasks, edges, levels):
    problem = family(size)
    assert (len(problem.times), len(problem.edges), depths(problem).max() + 1) == (tasks, edges, levels)


def test_gauss_jordan_waits_for_the_pivot_and_its_own_column():
    problem = generators.gauss_jordan(3)
    assert [parents(problem, task) for task in (3, 4, 5)] == [[0, 1], [0, 2], [3, 4]]


def test_every_output_of_the_fft_depends_on_every_point():
    problem = generators.fft(8)
    reached = [{task} for task in range(len(problem.times))]
    for parent, child in problem.edges:
        reached[child] |= reached[parent]
    assert all(set(range(7, 15)) <= ancestors for ancestors in reached[-8:])


def test_the_papers_costs_are_poisson_with_equal_edges():
    problem = generators.laplace(40)
    assert (problem.times.mean(), problem.times.var()) == pytest.approx((40, 40), rel=0.04)
    assert set(problem.data) == {10.0}


@pytest.mark.parametrize("family", SPREAD)
def test_ccr_and_heterogeneity_hold(family):
    problem = family(10, 200, ccr=3.0, heterogeneity=0.5)
    assert problem.data.mean() / problem.times.mean() == pytest.approx(3.0)
    np.testing.assert_allclose(problem.times.max(axis=1) / problem.times.min(axis=1), 1.25 / 0.75, rtol=0.04)
    assert not np.ptp(family(10, heterogeneity=0).times, axis=1).any()


@pytest.mark.parametrize(("shape", "density", "layers"), [(1.0, 2.5, 30), (3.0, 6.0, 10), (0.5, 1.0, 60)])
def test_layered_has_its_shape_and_density(shape, density, layers):
    problem = generators.layered(900, shape=shape, density=density)
    depth = depths(problem)
    assert depth.max() + 1 == layers
    assert len(problem.edges) / np.count_nonzero(depth) == pytest.approx(density, rel=0.06)


def test_an_inward_tree_gathers_into_its_last_task():
    problem = generators.tree(13, degree=3, inward=True)
    assert sorted(problem.edges[:, 0]) == list(range(12))
    assert parents(problem, 12) == [9, 10, 11]


def test_stages_of_a_fork_join_share_their_joins():
    problem = generators.fork_join(2, stages=2)
    assert [parents(problem, task) for task in range(7)] == [[], [0], [0], [1, 2], [3], [3], [4, 5]]


@pytest.mark.parametrize("family", [generators.etc_range, generators.etc_cv])
@pytest.mark.parametrize(
    ("consistency", "ascending"),
    [("consistent", (True, True)), ("semi-consistent", (False, True)), ("inconsistent", (False, False))],
)
def test_consistency_sorts_the_right_columns(family, consistency, ascending):
    times = family(50, 8, consistency=consistency).times
    assert ((np.diff(times) >= 0).all(), (np.diff(times[:, ::2]) >= 0).all()) == ascending


def test_etc_matrices_have_their_moments():
    times = generators.etc_cv(3000, 200, task_cv=0.3, machine_cv=0.6).times
    means = times.mean(axis=1)
    moments = means.mean(), means.std() / means.mean(), (times.std(axis=1) / means).mean()
    assert moments == pytest.approx((100, 0.3, 0.6), rel=0.04)
    times = generators.etc_range(3000, 200, task_range=100, machine_range=10).times
    assert (times.mean(), times.max()) == pytest.approx((50.5 * 5.5, 1000), rel=0.04)


@pytest.mark.parametrize(
    ("family", "arguments", "cause"),
    [
        (generators.fft, {"size": 6}, "power of two"),
        (generators.laplace, {"size": 0}, "size must .* is 0"),
        (generators.tree, {"size": 2.5}, "size must .* is 2.5"),
        (generators.layered, {"size": 9, "processors": 0}, "processors must .* is 0"),
        (generators.layered, {"size": 9, "ccr": -1}, "ccr is -1"),
        (generators.layered, {"size": 9, "density": float("nan")}, "density is nan"),
        (generators.montage, {"size": 9, "heterogeneity": 3}, "from 0 to 2"),
        (generators.fork_join, {"size": 9, "seed": -1}, "seed must .* is -1"),
        (generators.cholesky, {"size": 10_000}, "tasks are more than the limit of 200,000"),
        (generators.montage, {"size": 10**12}, "tasks are more than the limit of 200,000"),
        (generators.etc_cv, {"size": 10**5, "processors": 4000}, "run times"),
        (generators.layered, {"size": 10, "processors": 4097}, "4,097 processors"),
        (generators.layered, {"size": 200_000, "density": 1000}, "edges are more than the limit"),
        (functools.partial(generators.random_graph, None), {"size": 9, "processors": 4097}, "4,097 proc"),
        (generators.etc_cv, {"size": 9, "consistency": "semi"}, "semi-consistent"),
    ],
)
def test_bad_arguments_are_named(family, arguments, cause):
    with pytest.raises(js.InputError, match=cause):
        family(**arguments)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_limit_on_tasks_is_exact(family, monkeypatch):
    for size in (2, 8, 16) if family is generators.fft else range(2, 12):
        tasks = len(family(size, 2).times)
        with monkeypatch.context() as patch:
            patch.setattr(size_limits, "TASKS", tasks)
            family(size, 2)
            patch.setattr(size_limits, "TASKS", tasks - 1)
            with pytest.raises(js.InputError, match=f"^{tasks} tasks"):
                family(size, 2)
