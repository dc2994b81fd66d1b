"""cuDBEA (Asafuddoula, Singh and Ray, 2016) for any function of real variables."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxsched._backend.keys import light_key, words_of
from jaxsched._evolve.advance import advanced
from jaxsched._evolve.fronts import dominance, selection, variation
from jaxsched._evolve.fronts.directions import MOST_OBJECTIVES, as_layers, directions_of
from jaxsched._model.arrays import is_traced
from jaxsched._model.counts import require_count
from jaxsched._model.errors import InputError
from jaxsched._model.front import Front
from jaxsched._model.promotion import standard_promotion


@standard_promotion
def dbea(
    key: Array,
    fn: Callable[[Array], Any],
    lower: Any,
    upper: Any,
    divisions: int | Sequence[int] | None = None,
    generations: int = 1000,
) -> Front:
    """Makes all of a function's objectives small, as one compiled program. `jit` and `vmap` apply.

    Args:
        fn: `[D] -> [M]`, with `M` from 2 to 15. A point with a NaN or infinite objective is infeasible.
        lower: `[D]`, the least of each variable.
        upper: `[D]`, the most of each variable. One of the two bounds may be a single number.
        divisions: of each objective's axis, or a pair for an outer and an inner layer. Each direction
            that follows has one individual. By default 91 to 275 directions: 12 for three objectives.

    Returns:
        A front with one row for each direction. No row is valid if no feasible point was found.
    """
    if not callable(fn):
        raise InputError(f"fn must be a function, but is {fn!r}")
    require_count("generations", generations, 0)
    lower, upper = _bounds(lower, upper)
    function = fn if isinstance(fn, Partial) else Partial(fn)
    return _search(key, function, lower, upper, generations, as_layers(divisions))


def _bounds(lower: Any, upper: Any) -> tuple[Array, Array]:
    traced = is_traced(lower, upper)
    xp = jnp if traced else np
    try:
        lower, upper = xp.broadcast_arrays(xp.asarray(lower, float), xp.asarray(upper, float))
    except (TypeError, ValueError):
        raise InputError("lower and upper must be numbers, as many of each as there are variables") from None
    if lower.ndim != 1 or not len(lower):
        raise InputError(f"lower and upper have shape {lower.shape}, but must have one entry a variable")
    if not traced and (wrong := ~(np.isfinite(lower) & np.isfinite(upper) & (lower <= upper))).any():
        at = wrong.argmax()
        raise InputError(f"variable {at} lies from {lower[at]} to {upper[at]}, which is no finite range")
    return lower, upper


@functools.partial(jax.jit, static_argnames="layers")
def _search(key: Array, fn: Partial, lower: Array, upper: Array, generations: Array, layers: Any) -> Front:
    def variables(genes: Array) -> Array:
        return jnp.clip(lower * (1 - genes) + upper * genes, lower, upper)

    def objectives(genes: Array) -> Array:
        return jnp.asarray(fn(variables(genes)), lower.dtype)

    def evaluate(genes: Array) -> Array:
        return dominance.cleaned(jax.vmap(objectives, out_axes=1)(genes))

    returned = jax.eval_shape(objectives, lower).shape
    if len(returned) != 1 or not 2 <= returned[0] <= MOST_OBJECTIVES:
        raise InputError(f"fn returned shape {returned}, but must return 2 to {MOST_OBJECTIVES} objectives")
    directions = directions_of(returned[0], layers)
    shape = len(directions.cone), len(lower)
    start_key, search_key = jax.random.split(light_key(words_of(key)))

    def generation(number: Array, people: selection.Subproblems) -> selection.Subproblems:
        mate_key, cross_key, mutate_key, new_key = jax.random.split(jax.random.fold_in(search_key, number), 4)
        first, second = people.genes[
            selection.roulette(mate_key, selection.mating_weight(people), (2, shape[0]))
        ]
        genes = variation.simulated_binary(cross_key, first, second)
        genes = variation.polynomial(mutate_key, genes, 1 / shape[1])
        # Infeasible parents give no hint of where to look.
        anew = jax.random.uniform(new_key, shape, lower.dtype)
        genes = jnp.where(jnp.isfinite(people.ideal[0, 0]), genes, anew)
        return selection.replaced(directions, people, genes, evaluate(genes))

    genes = jax.random.uniform(start_key, shape, lower.dtype)
    people = advanced(generation, selection.founded(genes, evaluate(genes)), generations)[0]
    valid = dominance.on_front(people.values)
    rows = dominance.front_first(people.values, valid)
    return Front(
        objectives=people.values.T[rows],
        valid=valid[rows],
        x=jax.vmap(variables)(people.genes[rows]),
        names=tuple(f"objective {number}" for number in range(returned[0])),
    )
