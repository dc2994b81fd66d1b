"""The local search for the makespan without resources: passes of narrow and of wide windows."""

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.scalars import choose
from jaxsched._evolve.data import SearchData
from jaxsched._evolve.default.temperature import temperature_at, typical_task
from jaxsched._evolve.fitness import fitness
from jaxsched._evolve.loop import Individual
from jaxsched._evolve.operators import cooled
from jaxsched._evolve.vns import Candidate
from jaxsched._evolve.windows.slide import PassOptions, slide
from jaxsched._objectives.ranking import INFEASIBLE
from jaxsched._timing.genes import join_genes
from jaxsched._timing.place import Placement

# The first runs backward, so an even number ends in a forward placement.
_PASSES = 2


def window_size(tasks: int, processors: int) -> int:
    """The most tasks in a window."""
    return min(max(4 * processors, 32), 96, tasks + 1)


def improve_by_windows(
    search: SearchData, seed: Array, child: Candidate, progress: Array
) -> tuple[Individual, Array]:
    """Slides windows backward and then forward: narrow ones, or wide ones after a pass without a gain."""
    cfg, graph, tuning = search.cfg, search.graph, search.cfg._tuning
    max_size = window_size(*graph.times.shape)
    softness = cooled(tuning.softness, tuning.final_softness, progress) * typical_task(search, progress)
    temperature = temperature_at(search, child.fitness, progress)

    def next_pass(number: Array, carry: tuple[Placement, Array]) -> tuple[Placement, Array]:
        (last, wide), own = carry, hashing.roll(seed, number)
        spread = (tuning.widest - tuning.narrowest) * (wide + hashing.share(seed, _PASSES + number)) / 2
        width = jnp.int32(jnp.ceil((tuning.narrowest + spread) * max_size))
        options = PassOptions(own, width, tuning.rounds, tuning.freed, tuning.bias, softness, temperature)
        placed = slide(graph, last, options, max_size=max_size, at_once=cfg._at_once)
        return placed, placed.makespan >= last.makespan

    placed = lax.fori_loop(0, _PASSES, next_pass, (child.solution, jnp.bool_(False)))[0]
    # A pass has already judged each of its moves, so it is refused only if it breaks more edges.
    found = Candidate(placed, fitness(search, placed))
    placed, value = choose((found.fitness < INFEASIBLE) | (found.fitness <= child.fitness), found, child)
    # Windows overlap by half, so each move of a round is tried on every task about twice.
    evaluations = _PASSES * 2.0 * (1 + tuning.rounds * cfg._at_once)
    return Individual(join_genes(graph, placed.processor, placed.order), value), evaluations
