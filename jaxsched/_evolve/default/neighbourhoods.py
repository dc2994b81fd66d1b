"""The local search over a user's own neighbourhoods."""

import jax.numpy as jnp
from jax import Array

from jaxsched._backend.keys import light_key
from jaxsched._evolve import users
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.default.temperature import temperature_at
from jaxsched._evolve.fitness import fitness_of_genes
from jaxsched._evolve.genetic.recipe import VNS_LIMIT
from jaxsched._evolve.loop import Individual
from jaxsched._evolve.vns import Candidate, vns
from jaxsched._timing.genes import decode_genes, join_genes
from jaxsched._timing.place import Placement


def improve_by_vns(
    search: SearchData, seed: Array, child: Candidate, progress: Array
) -> tuple[Individual, Array]:
    """The individual that VNS reaches from a placement, and the evaluations spent."""
    neighbourhoods = users.neighbourhoods(search)

    def move(key: Array, last: Placement, k: Array) -> Candidate:
        # All are computed, because `switch` would copy the problem under vmap.
        drawn = jnp.stack([neighbourhood(key, last) for neighbourhood in neighbourhoods])[k]
        genes = users.from_user(search, drawn, last.order)
        placed = decode_genes(search.graph, genes)
        return Candidate(placed, fitness_of_genes(search, genes, placed))

    key, temperature = light_key(jnp.stack([seed, seed])), temperature_at(search, child.fitness, progress)
    (placed, fitness), moves = vns(
        key, child, move, neighbourhoods=len(neighbourhoods), limit=VNS_LIMIT, temperature=temperature
    )
    return Individual(join_genes(search.graph, placed.processor, placed.order), fitness), moves
