import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import problems

import jaxsched as js
from jaxsched._model.fields import FIELDS
from jaxsched._model.padding import bucket

INF = np.inf
TWO = [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": []}, "no tasks"),
        ({"times": [[], []]}, "no processors"),
        ({"times": [1, 2]}, "table of tasks by processors"),
        ({"times": [[1, 1], [1]]}, "row 1 of times has length 1"),
        ({"times": [[1, "x"]]}, "times must hold numbers"),
        ({"times": [[1, -2]]}, "task 0 on processor 1 is -2"),
        ({"times": [[1, np.nan]]}, "NaN"),
        ({"times": [[1e40]]}, "at most"),
        ({"times": [[1, 1], [INF, INF]], "task_names": ["a", "b"]}, "task 'b' cannot run on any"),
        ({"edges": [(0, 2, 1)]}, r"edge 0 \(0 -> 2\) names task 2"),
        ({"edges": [(0, 0.5, 1)]}, "names task 0.5"),
        ({"edges": [(1, 1, 0)]}, "task 1 depends on itself"),
        ({"edges": [(0, 1, -1)]}, r"data for edge 0 \(task 0 -> task 1\)"),
        ({"edges": [(0, 1), (1, 0)], "task_names": ["x", "y"]}, "'x' -> 'y' -> 'x'"),
        ({"bandwidth": np.ones((3, 3))}, r"\(3, 3\).*\(2, 2\)"),
        ({"latency": [[0, -1], [0, 0]]}, "latency for processor 0 to processor 1"),
        ({"release": [0, INF]}, "release for task 1"),
        ({"task_names": ["a", "a"]}, "'a' more than once"),
        ({"processor_names": ["a"]}, "has 1 names"),
        ({"machine": [0, 2]}, "machine must hold"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(js.InputError, match=message):
        js.Problem.create(**{"times": TWO, **arguments})


def test_a_cycle_is_named_without_the_tasks_around_it():
    with pytest.raises(js.InputError, match=r"cycle: (2 -> 3 -> 4 -> 2|3 -> 4 -> 2 -> 3|4 -> 2 -> 3 -> 4)$"):
        js.Problem.create(np.ones((5, 1)), [(1, 2), (2, 3), (3, 4), (4, 2), (3, 0)])


def test_the_diagonal_is_never_read():
    odd = [[np.nan, 2], [2, -1]]
    problem = js.Problem.create([[1, INF], [1, INF], [INF, 1]], [(0, 1, 4), (1, 2, 4)], odd, odd)
    assert js.heft(problem).makespan == 7
    js.check(problem, js.heft(problem))


def test_create_keeps_float64_and_its_own_copy():
    times = np.array(TWO, float)
    problem = js.Problem.create(times, [(1, 0, 2**40 + 1)])
    times[0, 0] = 9
    assert (problem.times[0, 0], problem.data[0], problem.edges.tolist()) == (1, 2**40 + 1, [[1, 0]])


def test_replace_broadcasts_and_keeps_names_and_masks():
    problem = js.Problem.create([[1, INF], [3, 4]], bandwidth=[[1, 0], [1, 1]], task_names=["a", "b"])
    changed = problem.replace(times=7, bandwidth=2)
    assert changed.task_names == ("a", "b")
    for result in changed, jax.jit(lambda value: problem.replace(times=7 * value, bandwidth=2 * value))(1.0):
        assert result.times.tolist() == [[7, INF], [7, 7]]
        assert result.bandwidth.tolist() == [[2, 0], [2, 2]]
    with pytest.raises(js.InputError, match="for edges use"):
        problem.replace(edges=[])
    with pytest.raises(js.InputError, match="negative"):
        problem.replace(times=-1)


def test_scaled_has_finite_gradients_beside_forbidden_cells():
    problem = js.Problem.create([[2, INF], [4, 6]])

    def total(speed):
        times = problem.scaled(speed=speed).times
        return jnp.where(jnp.isfinite(times), times, 0).sum()

    np.testing.assert_allclose(jax.grad(total)(jnp.array([1.0, 2.0])), [-6, -1.5])


def test_create_under_jit_points_to_replace():
    with pytest.raises(js.InputError, match="replace"):
        jax.jit(js.Problem.create)(jnp.ones((2, 2)))


@given(st.lists(problems(), min_size=1, max_size=4))
def test_unstack_undoes_stack(originals):
    for original, back in zip(originals, js.unstack(js.stack(originals)), strict=True):
        for name in [*FIELDS, "edges", "machine"]:
            before, after = getattr(original, name), getattr(back, name)
            np.testing.assert_array_equal(
                after, before[:, None] + 0 * after if before.ndim < after.ndim else before
            )


def test_buckets_waste_at_most_a_third():
    assert [bucket(size) for size in (1, 2, 3, 4, 5, 7, 9, 13, 1000, 2122)] == [
        1,
        2,
        3,
        4,
        6,
        8,
        12,
        16,
        1024,
        3072,
    ]


def test_due_and_release_times_may_be_given_by_name():
    problem = js.Problem.create([[1], [1]], task_names=["a", "b"], due={"b": 5}, release={"a": 2})
    assert (problem.due.tolist(), problem.release.ravel().tolist()) == ([np.inf, 5], [2, 0])
    with pytest.raises(js.InputError, match="'c'"):
        js.Problem.create([[1], [1]], task_names=["a", "b"], due={"c": 5})
