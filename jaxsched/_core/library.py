"""Calls the core through its C interface, which frees the GIL. `platform/arguments.h` is the other side."""

import ctypes
import functools
import pathlib
from typing import Any

import numpy as np

# One name serves every system, since ctypes does not look at it.
PATH = pathlib.Path(__file__).with_name("core.lib")
_TYPES = {"f": (np.float64, b"d"), "i": (np.int32, b"i"), "b": (np.int32, b"i"), "u": (np.uint64, b"w")}


class _Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_longlong),
        ("type", ctypes.c_char),
    )


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("items", ctypes.POINTER(_Argument)),
        ("count", ctypes.c_longlong),
        ("error", ctypes.c_char * 256),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    if not PATH.exists():
        raise ImportError(f"jaxsched's core has not been built: run `pip install .` in {PATH.parents[2]}")
    return ctypes.CDLL(str(PATH))


def as_argument(values: Any) -> np.ndarray:
    """The values as the core takes them: float64, int32 or uint64, in C order. It copies only if it must."""
    array = np.asarray(values)
    return np.asarray(array, _TYPES[array.dtype.kind][0], order="C")


def call(function: str, **arguments: Any) -> None:
    """Runs `jaxsched_FUNCTION`. It writes its results into arguments, which must be `as_argument` already."""
    arrays = {name.encode(): as_argument(values) for name, values in arguments.items()}
    items = [_Argument(name, x.ctypes.data, x.size, _TYPES[x.dtype.kind][1]) for name, x in arrays.items()]
    packed = _Arguments((_Argument * len(items))(*items), len(items))
    getattr(_library(), f"jaxsched_{function}")(ctypes.byref(packed))
    if packed.error:
        reason = f"in the core's {function}: {packed.error.decode()}"
        raise MemoryError(reason) if packed.error == b"memory" else ValueError(reason)
