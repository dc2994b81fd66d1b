"""The best plans seen so far. Directions keep a search spread out, but two good points may share one."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._evolve.fronts import dominance


class Archive(NamedTuple):
    """Points of which none dominates or repeats another.

    Attributes:
        genes: `[k, length]`.
        values: `[M, k]`; `inf` in rows that are free.
        rivals: `[M, r]`, points that the archive must always have an answer to, such as HEFT's plan.
    """

    genes: Array
    values: Array
    rivals: Array

    @classmethod
    def empty(cls, size: int, genes: Array, rivals: Array) -> "Archive":
        """Free rows hold copies of the `[length]` genes."""
        return cls(jnp.tile(genes, (size, 1)), jnp.full((len(rivals), size), jnp.inf, rivals.dtype), rivals)


def added(archive: Archive, genes: Array, values: Array) -> Archive:
    """Takes new points in. When it is full, those go that an older one comes closest to matching."""
    pool = jnp.concatenate([archive.values, values], axis=1)
    pool = jnp.where(dominance.on_front(pool)[None], pool, jnp.inf)
    points, index = _scaled(pool), jnp.arange(pool.shape[1])
    lead = _lead(points[:, None], points[:, :, None])
    worth = jnp.min(lead, axis=0, where=index[:, None] < index[None], initial=2)
    worth = jnp.where(jnp.isfinite(pool[0]), worth.at[_essential(pool, archive.rivals)].set(3), -1)
    kept = jnp.sort(lax.top_k(worth, len(archive.genes))[1])
    return Archive(jnp.concatenate([archive.genes, genes])[kept], pool[:, kept], archive.rivals)


def thinned(archive: Archive, count: int, rounding: Array) -> tuple[Array, Array]:
    """`[count, length]` genes that stand for the archive, and `[count]` flags for those that are real.

    The essential points come first, and then always the one that is furthest ahead of all those chosen.

    Args:
        rounding: `[M]`, the relative difference in each objective that counts as none.
    """
    values, points = archive.values, _scaled(archive.values)
    tolerant = values + rounding[:, None] * jnp.abs(values)
    essential = _essential(values, archive.rivals)

    def choose(lead: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        open_ = lead[essential] >= 0
        wanted = jnp.where(open_.any(), essential[open_.argmax()], lead.argmax())
        as_good = dominance.covers(values, tolerant[:, wanted]) & (lead >= 0)
        chosen = jnp.where(as_good, points.sum(axis=0), jnp.inf).argmin()
        matched = dominance.covers(values[:, chosen], tolerant)
        left = jnp.where(matched, -1, jnp.minimum(lead, _lead(points, points[:, chosen])))
        return left, (archive.genes[chosen], lead[wanted] >= 0)

    return lax.scan(choose, jnp.where(jnp.isfinite(values[0]), jnp.float32(2), -1), length=count)[1]


def _scaled(values: Array) -> Array:
    """Each objective from 0 to 1, and 4 in free rows."""
    real = jnp.isfinite(values)
    least = values.min(axis=1, keepdims=True)
    span = jnp.where(real, values, least).max(axis=1, keepdims=True) - least
    return jnp.where(real, (values - least) / jnp.where(span > 0, span, 1), 4)


def _lead(point: Array, other: Array) -> Array:
    """By how much `point` is ahead of `other` in the objective in which it is furthest ahead."""
    lead = jnp.zeros((), point.dtype)
    for own, others in zip(point, other, strict=True):
        lead = jnp.maximum(lead, others - own)
    return lead


def _essential(values: Array, rivals: Array) -> Array:
    """`[M + r]` indices: the best in each objective, and for each rival a point that is no worse."""
    answers = dominance.covers(values[:, None], rivals[:, :, None])
    return jnp.concatenate([values.argmin(axis=1), jnp.where(answers, values[-1:], jnp.inf).argmin(axis=1)])
