"""Whole CPU programs kept on disk. JAX's own cache spares the compiling, but not the seconds of tracing."""

import contextlib
import functools
import hashlib
import os
import pathlib
import pickle
import platform
import threading
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental import serialize_executable

from jaxsched._model.arrays import is_traced
from jaxsched._model.atomic import write_atomically

COMPILED_ANEW = "/jax/compilation_cache/cache_misses"
# Only the command line sets it, so no user's function is ever part of a kept program.
folder: pathlib.Path | None = None


def kept(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit`, which looks in `folder` first."""
    jitted, programs = jax.jit(function), {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if (
            folder is None
            or jax.default_backend() != "cpu"
            or jax.process_count() > 1
            or is_traced(arguments)
        ):
            return jitted(*arguments)
        signature = signature_of(arguments)
        if signature not in programs:
            name = hashlib.sha256(repr((function.__name__, _surroundings(), signature)).encode()).hexdigest()
            programs[signature] = _fetched(folder / name, lambda: jitted.lower(*arguments).compile())
        return programs[signature](*arguments)

    return call


def signature_of(arguments: Any) -> tuple[Any, ...]:
    """What of its arguments a compiled program depends on."""
    leaves, structure = jax.tree.flatten(arguments)
    return structure, *map(jax.typeof, leaves)


@functools.cache
def _surroundings() -> tuple[object, ...]:
    """All else that a program depends on. Hosts that share a folder may have different processors."""
    source = hashlib.sha256()
    for path in sorted(pathlib.Path(__file__).parents[1].rglob("*.py")):
        source.update(path.read_bytes())
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_")))
    return source.hexdigest(), jax.__version__, jax.lib.__version__, platform.uname(), flags


def _fetched(path: pathlib.Path, build: Callable[[], Any]) -> Any:
    # A missing or damaged entry, or a full disk, only costs the time to build.
    with contextlib.suppress(Exception):
        code, inputs, outputs = pickle.loads(path.read_bytes())
        return serialize_executable.deserialize_and_load(
            code, inputs, outputs, execution_devices=jax.devices()[:1]
        )
    events = []

    def hear(event: str, **details: Any) -> None:
        events.append((event, threading.get_ident()))

    jax.monitoring.register_event_listener(hear)
    try:
        program = build()
    finally:
        jax.monitoring.unregister_event_listener(hear)
    # A program that came out of JAX's own cache would be stored without its machine code.
    if (COMPILED_ANEW, threading.get_ident()) in events:
        with contextlib.suppress(Exception):
            write_atomically(path, pickle.dumps(serialize_executable.serialize(program)))
    return program
