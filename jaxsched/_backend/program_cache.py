"""Whole CPU programs kept on disk. JAX's own cache spares the compiling, but not the seconds of tracing."""

import contextlib
import functools
import hashlib
import importlib
import os
import pathlib
import pickle
import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental import serialize_executable

from jaxsched._model.arrays import is_traced
from jaxsched._model.atomic import write_atomically

_TRACED = "jax", "jaxlib", "numpy", "chex", "optax"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_UNUSED_SECONDS = 30 * 24 * 3600
# A missing entry, a full disk, or a program that JAX cannot store only costs the time to compile.
_HARMLESS = OSError, ValueError, NotImplementedError, pickle.PickleError, jax.errors.JaxRuntimeError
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
            programs[signature] = _loaded(folder / name) or _built(folder / name, function, arguments)
        return programs[signature](*arguments)

    return call


def signature_of(arguments: Any) -> tuple[Any, ...]:
    """What of its arguments a compiled program depends on."""
    leaves, structure = jax.tree.flatten(arguments)
    return structure, *map(jax.typeof, leaves)


@functools.cache
def _surroundings() -> tuple[object, ...]:
    """All else that a program depends on. Hosts that share a folder may have different processors."""
    from archspec.cpu import detect

    source, cpu = hashlib.sha256(), detect.detected_info()
    for path in sorted(pathlib.Path(__file__).parents[1].rglob("*.py")):
        source.update(path.read_bytes())
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_")))
    versions = [sys.version, *(importlib.import_module(name).__version__ for name in _TRACED)]
    return source.hexdigest(), versions, flags, sys.platform, cpu.name, cpu.vendor, sorted(cpu.features)


def _loaded(path: pathlib.Path) -> Any:
    """An entry is a checksum and then a pickle. Damaged machine code would crash the process."""
    with contextlib.suppress(*_HARMLESS):
        entry = path.read_bytes()
        checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(content).digest():
            with contextlib.suppress(OSError):
                os.utime(path)
            code, inputs, outputs = pickle.loads(content)
            return serialize_executable.deserialize_and_load(
                code, inputs, outputs, execution_devices=jax.devices()[:1]
            )
    return None


def _built(path: pathlib.Path, function: Callable[..., Any], arguments: Any) -> Any:
    def renamed(*arguments: Any) -> Any:
        return function(*arguments)

    # A program out of JAX's own cache would be stored without its machine code. A new name misses there.
    renamed.__name__ = f"{function.__name__.strip('<>')}_{secrets.token_hex(8)}"
    program = jax.jit(renamed).lower(*arguments).compile()
    with contextlib.suppress(*_HARMLESS):
        _evict(path.parent, renamed.__name__)
        content = pickle.dumps(serialize_executable.serialize(program))
        write_atomically(path, hashlib.sha256(content).digest() + content)
    return program


def _evict(folder: pathlib.Path, name: str) -> None:
    """Deletes what has long been unused, and JAX's own copy of the program of this name, which none reads."""
    for path in folder.iterdir():
        # Another run may be doing the same.
        with contextlib.suppress(OSError):
            status = path.stat()
            if name in path.name or max(status.st_atime, status.st_mtime) < time.time() - _UNUSED_SECONDS:
                path.unlink()
