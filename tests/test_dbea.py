"""cuDBEA and the DTLZ functions."""

import functools

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest
from jax.tree_util import Partial

import jaxsched as js
from jaxsched._evolve.fronts.directions import directions_of

KEY = jax.random.key(0)
DTLZ = js.generators.dtlz1, js.generators.dtlz2, js.generators.dtlz3, js.generators.dtlz4


def points_of(front):
    return np.asarray(front.objectives, np.float64)[np.asarray(front.valid)]


def bent(scale, hole, x):
    """DTLZ2 with each objective scaled, which gives `hole` on half of its domain."""
    return scale * js.generators.dtlz2(x) + jnp.where(x[-1] > 0.6, hole, 0)


def search(scale=(1, 1, 1), hole=0.0):
    return points_of(
        js.dbea(KEY, Partial(bent, jnp.float32(scale), jnp.float32(hole)), 0, np.ones(12), 12, 400)
    )


@pytest.mark.parametrize(
    ("function", "power", "size"), list(zip(DTLZ, (1, 2, 2, 2), (0.5, 1, 1, 1), strict=True))
)
def test_dtlz_has_its_front_where_the_last_variables_are_a_half(function, power, size):
    on_front = jnp.array([0.3, 0.99, 0.5, 0.5, 0.5])
    assert (function(on_front) ** power).sum() == pytest.approx(size, rel=1e-5)
    assert (function(on_front.at[3].set(0.6)) ** power).sum() > 1.01 * size


@pytest.mark.parametrize(
    ("objectives", "layers", "count"), [(3, (12,), 91), (3, (44,), 1035), (8, (3, 2), 156), (15, (), 135)]
)
def test_there_are_as_many_directions_as_published(objectives, layers, count):
    assert directions_of(objectives, layers).unit.shape == (objectives, count)


@pytest.mark.parametrize(
    ("scale", "hole"), [((1, 1, 1), 0), ((1e-6, 1, 1e9), 0), ((1, 1, 1), np.nan), ((1, 1, 1), -np.inf)]
)
def test_dtlz2_reaches_the_papers_hypervolume_at_any_scale_and_round_holes(scale, hole):
    points = search(scale, hole) / np.array([scale])
    assert moocore.hypervolume(points, ref=1) > 0.40912
    assert moocore.is_nondominated(points).all()


def test_a_constant_objective_leaves_the_others_to_the_search():
    assert np.abs(search(scale=(1, 1, 0))).max() < 1e-3


def test_nothing_is_valid_if_nothing_is_feasible():
    assert not len(search(scale=(1, np.nan, 1)))


def test_a_degenerate_front_is_spread_along_its_curve_under_vmap():
    def curve(x):
        return jnp.stack([x[0], x[0], 1 - x[0]]) + (x[1] - 0.5) ** 2

    fronts = jax.vmap(lambda key: js.dbea(key, curve, 0, np.ones(2), 6, 100))(jax.random.split(KEY))
    for objectives, valid in zip(fronts.objectives, fronts.valid, strict=True):
        assert np.diff([0, *objectives[valid, 0], 1]).max() < 0.3
        assert np.median(objectives[valid, 1:].sum(axis=1)) < 1.001


def test_fifteen_objectives_converge():
    front = js.dbea(
        KEY, functools.partial(js.generators.dtlz2, objectives=15), 0, np.ones(24), generations=400
    )
    assert front.valid.sum() > 120
    assert np.median(np.linalg.norm(points_of(front), axis=1)) < 1.05


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"fn": jnp.sum}, "2 to 15 objectives"),
        ({"upper": [1, -1, 1]}, "variable 1"),
        ({"divisions": 0}, "divisions must"),
        ({"divisions": 500}, "directions"),
    ],
)
def test_bad_arguments_are_named(changes, words):
    with pytest.raises(js.InputError, match=words):
        js.dbea(KEY, **{"fn": DTLZ[1], "lower": 0, "upper": np.ones(3)} | changes)
