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
import tempfile
import time
from collections.abc import Callable
from typing import Any

import jax
import platformdirs
from jax.experimental import serialize_executable
from jax.experimental.compilation_cache import compilation_cache

from jaxsched._backend import native
from jaxsched._model.arrays import is_traced
from jaxsched._model.atomic import write_atomically
from jaxsched._model.errors import InputError

_TRACED = "jax", "jaxlib", "numpy"
# Old entries are deleted, so they get a folder in which nothing else lies.
_OURS = "jaxsched-programs"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_UNUSED_SECONDS = 30 * 24 * 3600
# A missing entry, a full disk, or a program that JAX cannot store only costs the time to compile.
_HARMLESS = OSError, ValueError, NotImplementedError, pickle.PickleError, jax.errors.JaxRuntimeError
_FOLDER_OPTION = "jax_compilation_cache_dir"
_folder: pathlib.Path | None = None


def enable_cache(folder: str | os.PathLike[str] | None = None) -> pathlib.Path:
    """Keeps compiled programs on disk, so that a later run starts sooner. Returns the folder.

    Without this call the library keeps nothing. It also turns on JAX's own cache, for `evolve` and for all
    else that this process compiles. The folder holds code that will be run, so let no one else write to it.

    Args:
        folder: where to make a folder of our own. By default that is where JAX was told to keep its cache,
            and otherwise we share the command line's.

    Raises:
        InputError: if the folder cannot be made or written to.
    """
    global _folder
    given = getattr(jax.config, _FOLDER_OPTION)
    # JAX's may be an address in a cloud.
    parent = folder or (given if given and "://" not in given else None)
    own = (
        pathlib.Path(parent).expanduser().absolute() / _OURS
        if parent
        else platformdirs.user_cache_path("jaxsched") / "programs"
    )
    # A second call finds the folder of the first.
    if parent and pathlib.Path(parent) == _folder:
        own = pathlib.Path(parent)
    try:
        own.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=own).close()
    except OSError as error:
        raise InputError(f"the cache cannot be kept in {own}: {error.strerror}") from None
    _folder = own
    if folder is not None or not given:
        jax.config.update(_FOLDER_OPTION, str(own))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
    # JAX looks for its cache only once, at the first program.
    compilation_cache.reset_cache()
    return own


def kept(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit`, which looks in the cache first."""
    jitted, programs = jax.jit(function), {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if (
            _folder is None
            or jax.default_backend() != "cpu"
            or jax.process_count() > 1
            or is_traced(arguments)
        ):
            return jitted(*arguments)
        signature = signature_of(arguments)
        if signature not in programs:
            name = hashlib.sha256(repr((function.__name__, _surroundings(), signature)).encode()).hexdigest()
            # No name could tell what a user's function will do in another run.
            programs[signature] = (
                jitted
                if _holds_functions(signature[0])
                else _loaded(_folder / name) or _built(_folder / name, function, arguments)
            )
        return programs[signature](*arguments)

    return call


def _holds_functions(structure: Any) -> bool:
    static = jax.tree.leaves((structure.node_data() or [None])[1:])
    return any(map(callable, static)) or any(map(_holds_functions, structure.children()))


def signature_of(arguments: Any) -> tuple[Any, ...]:
    """What of its arguments a compiled program depends on."""
    leaves, structure = jax.tree.flatten(arguments)
    return structure, *map(jax.typeof, leaves)


@functools.cache
def _surroundings() -> tuple[object, ...]:
    """All else that a program depends on. Hosts that share a folder may have different processors."""
    from archspec.cpu import detect

    cpu = detect.detected_info()
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_")))
    versions = [sys.version, *(importlib.import_module(name).__version__ for name in _TRACED)]
    return native.source_digest(), versions, flags, sys.platform, cpu.name, cpu.vendor, sorted(cpu.features)


def _loaded(path: pathlib.Path) -> Any:
    """An entry is a checksum and then a pickle. Damaged machine code would crash the process."""
    with contextlib.suppress(*_HARMLESS):
        entry = path.read_bytes()
        checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(content).digest():
            with contextlib.suppress(OSError):
                os.utime(path)
            (code, inputs, outputs), libraries = pickle.loads(content)
            for library in libraries.items():
                native.load(*library)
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
        whole = serialize_executable.serialize(program)
        called = {name: code for name, code in native.libraries.copy().items() if name.encode() in whole[0]}
        content = pickle.dumps((whole, called))
        write_atomically(path, hashlib.sha256(content).digest() + content)
    return program


def _evict(folder: pathlib.Path, name: str) -> None:
    """Deletes what has long been unused, and JAX's own copy of the program of this name, which none reads."""
    for path in [*folder.iterdir(), *folder.parent.glob(f"*{name}*")]:
        # Another run may be doing the same.
        with contextlib.suppress(OSError):
            status = path.stat()
            if name in path.name or max(status.st_atime, status.st_mtime) < time.time() - _UNUSED_SECONDS:
                path.unlink()
