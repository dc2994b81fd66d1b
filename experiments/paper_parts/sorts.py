"""The adaptive sort: four ways to keep the better half of sorted parents and their children."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from experiments.report import print_table, timed

POPULATIONS = 128, 512, 2048, 8192
_GENERATIONS = 100


def xla_sort(parents: Array, children: Array) -> Array:
    return jnp.argsort(jnp.concatenate([parents, children]))[: len(parents)]


def top_k(parents: Array, children: Array) -> Array:
    return lax.top_k(-jnp.concatenate([parents, children]), len(parents))[1]


def bitonic(parents: Array, children: Array) -> Array:
    """Batcher's network. The population must be a power of two."""
    fitness = jnp.concatenate([parents, children])
    position, depth = jnp.arange(len(fitness)), len(fitness).bit_length()
    stages = np.array([(1 << run, 1 << gap) for run in range(1, depth) for gap in reversed(range(run))])

    def exchange(both: tuple[Array, Array], stage: Array) -> tuple[tuple[Array, Array], None]:
        (value, index), (run, gap) = both, stage
        other_value, other_index = value[position ^ gap], index[position ^ gap]
        other_is_less = (other_value < value) | ((other_value == value) & (other_index < index))
        takes = other_is_less == ((position & gap == 0) == (position & run == 0))
        return (jnp.where(takes, other_value, value), jnp.where(takes, other_index, index)), None

    return lax.scan(exchange, (fitness, position), stages, unroll=4)[0][1][: len(parents)]


def merge(parents: Array, children: Array) -> Array:
    """Sorts the children alone, and finds each one's place among the parents by bisection."""
    size, order = len(parents), jnp.argsort(children)
    rank = jnp.arange(size)
    child_place = rank + jnp.searchsorted(parents, children[order], "right", method="scan_unrolled")
    child = jnp.full(size, -1).at[child_place].set(order)
    return jnp.where(child >= 0, size + child, jnp.cumsum(child < 0) - 1)


STRATEGIES = xla_sort, top_k, bitonic, merge


@functools.partial(jax.jit, static_argnums=0)
def _survivors(strategy, parents: Array, broods: Array) -> Array:
    """Inside a loop, as in a search, so that the cost of calling from Python is not counted."""

    def generation(parents: Array, children: Array) -> tuple[Array, Array]:
        kept = strategy(parents, children)
        return jnp.concatenate([parents, children])[kept], kept

    return lax.scan(generation, parents, broods)[1]


def report() -> None:
    rows = []
    for size in POPULATIONS:
        # Whole makespans that fall slowly: many ties, and a good share of children that survive.
        means = np.linspace(500, 400, _GENERATIONS + 1)[:, None]
        fitness = np.random.default_rng(size).poisson(means, (_GENERATIONS + 1, size)).astype(np.float32)
        parents, broods = jnp.asarray(np.sort(fitness[0])), jnp.asarray(fitness[1:])
        runs = [timed(functools.partial(_survivors, way, parents, broods), repeats=5) for way in STRATEGIES]
        for run in runs:
            np.testing.assert_array_equal(run.result, runs[0].result)
        micros = [1e6 * run.seconds / _GENERATIONS for run in runs]
        rows.append([size, *(f"{np.median(time):.1f} ± {np.ptp(time) / 2:.1f}" for time in micros)])
    title = "Survival: microseconds a generation (median of 5 runs ± half their range)"
    print_table(title, ["population", *(way.__name__ for way in STRATEGIES)], rows)
