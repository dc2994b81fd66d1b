"""A user's own parts in a search for a schedule: the genes that they see, and how they are called."""

import functools

import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.data import SearchData
from jaxsched._evolve.parts import Part, guarded
from jaxsched._timing.genes import join_genes, split_genes
from jaxsched._timing.paths import by_rank, inherited
from jaxsched._timing.place import Placement, schedule_of


def genes_in_order(search: SearchData, processor: Array, turn: Array) -> Array:
    """`[2n]` genes in which a lower `[n]` turn comes first. A task pulls its ancestors forward."""
    rank = inherited(search.problem, search.graph, -turn.astype(jnp.float32))
    return join_genes(search.graph, processor, by_rank(search.problem, search.graph, rank))


def to_user(search: SearchData, genes: Array) -> Array:
    """`[2n]` genes as a user's parts get them."""
    processor, order = split_genes(genes)
    return jnp.stack([processor, jnp.int32(jnp.argsort(order))]) if search.cfg.with_order else processor


def from_user(search: SearchData, given: Array, order: Array) -> Array:
    """`[2n]` genes from a user's, in this `[n]` order if they have none."""
    return genes_in_order(search, *given) if search.cfg.with_order else join_genes(search.graph, given, order)


def part(search: SearchData, role: str, function: Part) -> Part:
    """A user's function of `(key, problem, ...)` as one of `(key, ...)`, whose genes are checked."""
    real = jnp.stack([search.graph.real] * 2) if search.cfg.with_order else search.graph.real
    call = guarded(role, function, real.shape)
    return lambda key, *rest: jnp.where(real, call(key, search.problem, *rest), 0)


def neighbourhoods(search: SearchData) -> list[Part]:
    """Each of the config's neighbourhoods as `(key, placement) ->` a user's genes."""

    def neighbour(function: Part, key: Array, placed: Placement) -> Array:
        return part(search, "neighbourhood", function)(key, schedule_of(search.graph, placed))

    return [functools.partial(neighbour, function) for function in search.cfg.neighbourhoods or ()]
