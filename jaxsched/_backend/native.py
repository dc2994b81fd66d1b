"""Builds a kernel for the CPU with the system's C++ compiler, and calls it through JAX's FFI.

That compiles faster than XLA does the kernel's scan, and is as fast on every version of JAX.
"""

import ctypes
import dataclasses
import functools
import hashlib
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from typing import Any

import jax
from jax import Array

_PACKAGE = pathlib.Path(__file__).parents[1]
# A fused multiply-add would round differently from the scans.
_OPTIONS = "-std=c++17", "-O3", "-march=native", "-ffp-contract=off", "-fPIC", "-shared", "-w"
# A full disk or a broken compiler leaves the work to the scans.
FAILURES = OSError, subprocess.CalledProcessError, jax.errors.JaxRuntimeError
# The machine code of all that is loaded, by the name under which XLA knows it.
libraries: dict[str, bytes] = {}
_locks: dict[str, threading.Lock] = {}


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Mark:
    """A decoder that finds this among its shared arguments may run natively. It has no leaves."""


def is_marked(tree: Any) -> bool:
    return any(isinstance(node, Mark) for node in jax.tree.leaves(tree, lambda node: isinstance(node, Mark)))


@functools.cache
def mark() -> Mark | None:
    """`None` unless JAX computes on the CPU of a Linux machine whose compiler works."""
    if sys.platform != "linux" or jax.default_backend() != "cpu":
        return None
    try:
        _target("_backend/probe.cu", {}, 2)
    except FAILURES:
        return None
    return Mark()


def launch(
    path: str, constants: dict[str, int], inputs: Sequence[Array], outputs: Sequence[jax.ShapeDtypeStruct]
) -> Sequence[Array]:
    """As `launcher.launch`, with a block for each individual. The first output tells how many there are."""
    return jax.ffi.ffi_call(_target(path, constants, len(inputs) + len(outputs)), outputs)(*inputs)


def load(name: str, code: bytes) -> None:
    """Makes a library known to XLA. Its file is gone again at once."""
    with _locks.setdefault(f"loading {name}", threading.Lock()):
        if name not in libraries:
            with tempfile.TemporaryDirectory() as folder:
                (path := pathlib.Path(folder, f"{name}.so")).write_bytes(code)
                handler = ctypes.CDLL(str(path)).handler
            jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform="cpu")
            libraries[name] = code


@functools.cache
def source_digest() -> str:
    """Of the whole package's code, in all its languages."""
    paths = sorted(path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".cu", ".cuh", ".h"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _target(path: str, constants: dict[str, int], buffers: int) -> str:
    kernel = pathlib.PurePath(path).stem
    call = f"{kernel}({', '.join(f'Buffer{{frame, {index}}}' for index in range(buffers))})"
    text = "".join(f"constexpr int {key} = {int(value)};\n" for key, value in constants.items())
    text += f'#include "_backend/native.h"\n#include "{path}"\n'
    text += f'extern "C" void* handler(XLA_FFI_CallFrame* frame) {{ return run(frame, [=] {{ {call}; }}); }}'
    name = f"jaxsched_{kernel}_{hashlib.sha256((source_digest() + text).encode()).hexdigest()[:16]}"
    with _locks.setdefault(name, threading.Lock()):
        if name not in libraries:
            load(name, _compiled(text))
    return name


def _compiled(text: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output, includes = pathlib.Path(folder, "kernel.so"), (f"-I{_PACKAGE}", f"-I{jax.ffi.include_dir()}")
        command = (
            *os.environ.get("CXX", "c++").split(),
            *_OPTIONS,
            *includes,
            "-x",
            "c++",
            "-",
            "-o",
            str(output),
        )
        # In a session of its own, Ctrl-C does not look like a broken compiler.
        subprocess.run(command, input=text.encode(), capture_output=True, check=True, start_new_session=True)
        return output.read_bytes()
