"""cuDBEA's mating and replacement, for individuals of any kind. Objectives are `[M, individuals]`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.fronts import dominance, pairs
from jaxsched._evolve.fronts.directions import Directions

# Distance from a direction counts this many times as much as distance along it.
_PENALTY = 5.0
# The axes are stricter. They must reach the corners even while the scale, which follows them, is wrong.
_PENALTY_ON_AXIS = 100.0
# An extreme point is the nearest to an axis. Its length counts a little, or one far behind the front wins.
_LENGTH_OF_EXTREME = 1e-3
_FAR = 1e12


class Subproblems(NamedTuple):
    """One individual for each of `N` directions.

    Attributes:
        genes: `[N, length]`.
        values: `[M, N]`, their objectives, `cleaned`.
        dominators: `[N]`, how many parents and children beat each in the last generation.
        ideal: `[M, 1]`, the least of each objective so far.
        extent: `[M, 1]`, how far the recent fronts reach from the ideal point.
        extremes: `[M, M]`, the objectives of the point nearest to each axis so far.
    """

    genes: Array
    values: Array
    dominators: Array
    ideal: Array
    extent: Array
    extremes: Array


def founded(genes: Array, values: Array) -> Subproblems:
    """The first generation, in which individuals have their directions by chance."""
    unknown = jnp.full((len(values), len(values)), jnp.inf, values.dtype)
    ideal = values.min(axis=1, keepdims=True)
    return Subproblems(genes, values, dominance.dominators(values), ideal, jnp.zeros_like(ideal), unknown)


def roulette(key: Array, weight: Array, shape: tuple[int, ...]) -> Array:
    """Indices, each drawn in proportion to `[k]` weights."""
    wheel = jnp.cumsum(weight, dtype=jnp.float32)
    spins = jax.random.uniform(key, shape, jnp.float32) * wheel[-1]
    drawn = jnp.searchsorted(wheel[:-1], spins, side="right", method="scan_unrolled")
    # Or XLA repeats the search in every operation that reads a parent.
    return jax.lax.optimization_barrier(drawn)


def mating_weight(people: Subproblems) -> Array:
    """`[N]`: the fewer dominate an individual, the more often it mates."""
    return jax.lax.rsqrt(jnp.float32(1 + people.dominators))


def replaced(directions: Directions, people: Subproblems, genes: Array, values: Array) -> Subproblems:
    """The next generation, given children's `[C, length]` genes and `[M, C]` cleaned objectives.

    Each child applies to the nearest direction, by angle, whose parent it beats. Each direction then takes
    an applicant that none of the others dominates, and of several the one that fits it best.
    """
    size = len(people.genes)
    pool = jnp.concatenate([people.values, values], axis=1)
    dominators = dominance.dominators(pool)
    ideal = jnp.minimum(people.ideal, values.min(axis=1, keepdims=True))
    extent = jnp.where((dominators == 0)[None], pool, ideal).max(axis=1, keepdims=True) - ideal
    # The more objectives, the more poor children are undominated, and the longer their noise is evened out.
    extent = jnp.fmax(extent, (1 - 0.5 / len(pool) ** 2) * people.extent)
    extremes, scale = _extremes(people.extremes, pool, jnp.where(extent > 0, extent, 1), ideal)
    points = _normalised(pool, ideal, scale)
    unit, cone = jnp.asarray(directions.unit), jnp.asarray(directions.cone)

    children, undominated = points[:, size:], dominators[size:] == 0

    def closeness(post: tuple[Array, ...]) -> Array:
        """`[C]`, greater for a smaller angle to one direction; -1 for children that lose to its parent."""
        unit, cone, parent, parent_inside, parent_misfit = post
        along, inside, misfit = _fit(children, unit, cone)
        # A parent within its direction's cone is not ousted by one from elsewhere, which keeps the spread.
        ousts = dominance.covers(values, parent) & (inside | ~parent_inside)
        return jnp.where(ousts | (undominated & (misfit < parent_misfit)), along, -1)

    _, inside, misfit = _fit(points[:, :size], unit, cone)
    inside &= jnp.isfinite(people.values[0])
    target = pairs.best(closeness, (unit.T, cone, people.values.T, inside, misfit))
    _, _, child_misfit = _fit(children, unit.take(target, axis=1, mode="clip"), cone[0])
    # Whoever dominates an applicant has fewer dominators than it has.
    chosen = _least_of_each(target, size, dominators[size:], child_misfit)
    source = jnp.where(chosen < len(genes), size + chosen, jnp.arange(size))
    genes = jnp.concatenate([people.genes, genes])[source]
    return Subproblems(genes, pool[:, source], dominators[source], ideal, extent, extremes)


def _normalised(values: Array, ideal: Array, scale: Array) -> Array:
    """From 0 to `_FAR` in float32, so that squares stay finite."""
    points = (values - ideal) / scale
    return jnp.where(points < _FAR, points, _FAR).astype(jnp.float32)


def _extremes(extremes: Array, pool: Array, extent: Array, ideal: Array) -> tuple[Array, Array]:
    """The new `[M, M]` extreme points, and the `[M, 1]` scale: their intercepts if all lie on their axes."""
    # They are sought in units of the front's extent. In their own units a poor choice would confirm itself.
    candidates = jnp.concatenate([extremes, pool], axis=1)
    weights = jnp.where(jnp.eye(len(pool), dtype=bool), _LENGTH_OF_EXTREME, 1)
    off_axis = (weights[:, :, None] * _normalised(candidates, ideal, extent)[None]).sum(axis=1)
    extremes = candidates[:, off_axis.argmin(axis=1)]
    span = jnp.diagonal(extremes)[:, None] - ideal
    on_axes = (span > 0).all() & (_normalised(extremes, ideal, span).sum(axis=0) < 1.2).all()
    return extremes, jnp.where(on_axes, span, extent)


def _fit(points: Array, unit: Array, cone: Array) -> tuple[Array, Array, Array]:
    """A point's distance along a direction, whether it is in the cone, and a misfit to make small.

    The axes after the objectives' broadcast. A GPU's matrix product would be too coarse.
    """
    along = sum(p * u for p, u in zip(points, unit, strict=True))
    across = jnp.sqrt(sum((p - along * u) ** 2 for p, u in zip(points, unit, strict=True)))
    inside = along**2 >= cone**2 * sum(p * p for p in points)
    penalty = jnp.where(unit.max(axis=0) == 1, _PENALTY_ON_AXIS, _PENALTY)
    return jnp.asarray(along), inside, along + penalty * across


def _least_of_each(group: Array, groups: int, *keys: Array) -> Array:
    """`[groups]`, the index of each group's least member by the keys in turn; `len(group)` if it has none."""
    for key in keys:
        least = jax.ops.segment_min(key, group, groups + 1)
        group = jnp.where(key == least[group], group, groups)
    return jnp.full(groups, len(group)).at[group].min(jnp.arange(len(group)), mode="drop")
