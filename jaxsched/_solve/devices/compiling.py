"""Compiles programs off the clock."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax

from jaxsched._backend import native
from jaxsched._backend.program_cache import signature_of
from jaxsched._solve.loop.clock import Clock

# The programs that have run once, each with the shapes of its arguments.
_WARM: set[Any] = set()


def run_program(clock: Clock, program: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a jitted program on the clock."""
    warm_up(clock, program, *arguments)
    return jax.block_until_ready(program(*arguments))


def native_mark(clock: Clock) -> native.Mark | None:
    """`native.mark`, whose first call tries the compiler."""
    with contextlib.nullcontext() if native.mark.cache_info().currsize else clock.compiling():
        return native.mark()


def warm_up(clock: Clock, program: Callable[..., Any], *arguments: Any) -> None:
    """Runs a jitted program off the clock, unless it has already run on arguments of these shapes."""
    signature = program, *signature_of(arguments)
    if signature not in _WARM:
        with clock.compiling():
            jax.block_until_ready(program(*arguments))
        _WARM.add(signature)
