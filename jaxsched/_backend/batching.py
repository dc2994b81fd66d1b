"""Turns a decoder of one individual into one batched call, under any nesting of `vmap`."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxsched._backend import launcher
from jaxsched._model.promotion import standard_promotion

Decoder = Callable[[Any, Any], Any]


def batched(one: Decoder, kernel: Decoder, *, side_by_side: bool = False) -> Decoder:
    """Picks the implementation by device. No gradient passes through the result.

    Never call the result inside a batched `cond` or `switch`, which copies the problem per individual.

    Args:
        one: `(shared, own) -> pytree` in plain JAX. `shared` describes the problem, `own` an individual.
        kernel: the same in CUDA for float32, with `shared` as `[instances, ...]` and both `own` and the
            result as `[instances, population, ...]`.
        side_by_side: whether `one` is so short that a CPU should `vmap` it too, and not loop over it.
    """
    mapped = jax.vmap(jax.vmap(one, (None, 0)))

    def instance(both: tuple[Any, Any]) -> Any:
        return lax.map(functools.partial(one, both[0]), both[1])

    @as_one_function
    def loops(shared: Any, own: Any) -> Any:
        return lax.map(instance, (shared, own))

    on_cpu = mapped if side_by_side else loops

    def on_device(shared: Any, own: Any) -> Any:
        if jax.default_backend() == "cpu":
            return on_cpu(shared, own)
        if all(leaf.dtype.itemsize == 4 for leaf in jax.tree.leaves((shared, own))) and launcher.available():
            return lax.platform_dependent(shared, own, cuda=kernel, default=on_cpu)
        return lax.platform_dependent(shared, own, cpu=on_cpu, default=mapped)

    return for_one(on_device)


def for_one(kernel: Decoder) -> Decoder:
    """Turns a function of `[instances, population, ...]` into one of an individual, for use under `vmap`."""
    grid = jax.custom_batching.custom_vmap(standard_promotion(kernel))

    @grid.def_vmap
    def fold_axis_in(size: int, is_batched: list[Any], shared: Any, own: Any) -> tuple[Any, Any]:
        def expand(leaf: jax.Array, has_axis: bool) -> jax.Array:
            return leaf if has_axis else jnp.broadcast_to(leaf, (size, *leaf.shape))

        own = jax.tree.map(expand, own, is_batched[1])
        _, instances, population = jax.tree.leaves(own)[0].shape[:3]
        if any(jax.tree.leaves(is_batched[0])):
            both = jax.tree.map(expand, shared, is_batched[0]), own
            result = grid(*jax.tree.map(lambda x: lax.collapse(x, 0, 2), both))
            result = jax.tree.map(lambda x: x.reshape(size, instances, *x.shape[1:]), result)
        else:
            result = grid(shared, jax.tree.map(lambda x: lax.collapse(x.swapaxes(0, 1), 1, 3), own))
            shape = instances, size, population
            result = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[2:]).swapaxes(0, 1), result)
        return result, jax.tree.map(lambda _: True, result)

    # Under jit, a decoder that is called in several places is traced once.
    @jax.jit
    def single(shared: Any, own: Any) -> Any:
        shared, own = lax.stop_gradient((shared, own))
        result = grid(jax.tree.map(lambda x: x[None], shared), jax.tree.map(lambda x: x[None, None], own))
        return jax.tree.map(lambda x: x[0, 0], result)

    return single


def as_one_function(nest: Callable[..., Any]) -> Callable[..., Any]:
    """Has XLA compile a whole loop nest into one CPU function. Before JAX 0.12 it would not by itself."""

    @functools.wraps(nest)
    def marked(*arguments: Any) -> Any:
        @jax.jit
        def call(arguments: Any) -> Any:
            touched = sum(leaf.ravel()[0].astype(jnp.float32) for leaf in jax.tree.leaves(arguments))
            return nest(*arguments), touched

        # JAX 0.10 aborts on an argument that such a function never reads. So it touches them all, and the
        # barriers keep constants from being folded in, and the touch from being dropped.
        result = call(lax.optimization_barrier(arguments))
        result = set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")
        return lax.optimization_barrier(result)[0]

    return marked
