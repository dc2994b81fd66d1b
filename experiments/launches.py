"""One full launch of `place` and `slide` at each of two sizes, for a profiler.

export XLA_PYTHON_CLIENT_PREALLOCATE=false  # the profiler saves all allocated memory for its replays
export JAX_COMPILATION_CACHE_DIR=cache JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
python -m experiments.launches  # fills that cache, since compiling can crash under the profiler
ncu --clock-control none --set full -k regex:'^(place|slide)$' python -m experiments.launches
"""

import jax
import jax.numpy as jnp

import jaxsched as js
from jaxsched._backend import kernels, launcher
from jaxsched._evolve.windows.improve import window_size
from jaxsched._evolve.windows.slide import PassOptions, slide
from jaxsched._timing.graph import GAPS_IN_SEARCH, graph_of
from jaxsched._timing.place import place
from jaxsched._timing.step import FREE


def launch(tasks, processors, threads, multiprocessors):
    problem = js.generators.layered(tasks, processors)
    at_once, population = threads // kernels.lanes_for(processors), multiprocessors * 1024 // threads
    max_size, order = window_size(tasks, processors), jnp.asarray(problem._topology.order)

    @jax.jit
    def both(graph, biases):
        placed = jax.vmap(lambda bias: place(graph, order, jnp.full(tasks, FREE), bias))(biases)

        def improve(last, seed):
            settings = PassOptions(
                seed, max_size, rounds=4, freed=10, bias=8.0, softness=10.0, temperature=1.0
            )
            return slide(graph, last, settings, max_size=max_size, at_once=at_once).makespan

        sample = jax.tree.map(lambda values: values[:population], placed)
        return jax.vmap(improve)(sample, jnp.arange(population, dtype=jnp.uint32))

    return both(graph_of(problem, gaps=GAPS_IN_SEARCH), jnp.linspace(0, 3, 2**22 // tasks)).min()


if __name__ == "__main__":
    for size in (100, 8, 128), (1000, 16, 1024):
        print(size, launch(*size, launcher.card().multiprocessors))
