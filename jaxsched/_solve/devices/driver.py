"""Which GPUs `solve` may use, and their kernels. Without a GPU, nothing of CUDA is imported."""

import concurrent.futures
import ctypes
import functools
import importlib.util
import os
import threading
from typing import Any

import jax

from jaxsched._solve.devices.threads import in_background
from jaxsched._solve.request import Request

# A list is cut into chunks of at most so many problems, and so many tasks in all.
# Python cannot keep more searches going.
_MOST_PROBLEMS, _MOST_TASKS = 32, 2**14

# By a GPU's ordinal and a local search's name. A forked process cannot use its parent's.
_kernels: dict[tuple[int, str], concurrent.futures.Future[Any]] = {}
_LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_kernels.clear)


def ordinals_for(request: Request) -> list[int]:
    """The GPUs that may take part. Without a clock, only those that the user names do."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    if request.mesh:
        devices = request.mesh.mesh.local_devices
    elif not request.timed:
        return []
    elif isinstance(default, jax.Device):
        devices = [default]
    else:
        platforms = set((default or jax.config.jax_platforms or "gpu").split(","))  # type: ignore[attr-defined]
        return [0] if platforms & {"gpu", "cuda"} and _is_installed() else []
    return [one.local_hardware_id for one in devices if one.platform == "gpu" and _is_installed()]


def problems_at_once(request: Request) -> int:
    """How many problems like this one the devices search at the same time."""
    if not request.timed or not request.in_one_process:
        return 1
    if ordinals_for(request) and cuda().has_gpu():
        return min(max(_MOST_TASKS // len(request.problem.times), 1), _MOST_PROBLEMS)
    return request.mesh.size if request.mesh else 1


def has_been_asked(ordinal: int, search: str) -> bool:
    return (ordinal, search) in _kernels


def kernel(ordinal: int, search: str) -> concurrent.futures.Future[Any]:
    """Starts the GPU and compiles, in the background and once. The result is `None` if there is no GPU."""
    with _LOCK:
        if (ordinal, search) not in _kernels:
            _kernels[ordinal, search] = in_background(
                lambda: cuda().load(ordinal, search) if cuda().has_gpu() else None
            )
        return _kernels[ordinal, search]


def cuda() -> Any:
    from jaxsched._solve.devices import cuda

    return cuda


@functools.cache
def _is_installed() -> bool:
    """Whether NVIDIA's driver is there, and with it the extra [cuda]."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        return importlib.util.find_spec("cuda.bindings") is not None
    except (OSError, ModuleNotFoundError):
        return False
