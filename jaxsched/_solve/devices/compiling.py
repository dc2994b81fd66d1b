"""Compiles programs off the clock."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax

from jaxsched._backend import launcher
from jaxsched._solve.loop.clock import Clock

# The programs that have run once, each with the shapes of its arguments.
_WARM: set[Any] = set()


def signature_of(arguments: Any) -> tuple[Any, ...]:
    """What of its arguments a compiled program depends on."""
    leaves, structure = jax.tree.flatten(arguments)
    return structure, *map(jax.typeof, leaves)


def run_program(clock: Clock, program: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a jitted program on the clock."""
    warm_up(clock, program, *arguments)
    return jax.block_until_ready(program(*arguments))


def probed(clock: Clock, probe: Any) -> Any:
    """The result of a cached function whose first call tries a compiler, off the clock."""
    with contextlib.nullcontext() if probe.cache_info().currsize else clock.compiling():
        return probe()


def start_accelerator(clock: Clock) -> None:
    """A GPU's first program takes a second to set it up."""
    if jax.default_backend() != "cpu":
        probed(clock, launcher.available)


def warm_up(clock: Clock, program: Callable[..., Any], *arguments: Any) -> None:
    """Runs a jitted program off the clock, unless it has already run on arguments of these shapes."""
    signature = program, *signature_of(arguments)
    if signature not in _WARM:
        with clock.compiling():
            jax.block_until_ready(program(*arguments))
        _WARM.add(signature)
