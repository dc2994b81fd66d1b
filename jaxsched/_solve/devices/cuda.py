"""Compiles the core's kernels and launches them, through the CUDA driver and without JAX."""

import contextlib
import ctypes
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver

from jaxsched._backend import launcher
from jaxsched._core.population import PACKING, TABU, WALK, WALK_BY_RULES, WINDOWS

# The macros of `gpu.cu`: the search's class, the warps on a multiprocessor, whether registers hold it, and
# whether it knows rules.
KERNELS = {
    WALK: ("Walk", 16, 0, 0),
    WALK_BY_RULES: ("Walk", 16, 0, 1),
    WINDOWS: ("Windows", 16, 0, 0),
    TABU: ("Tabu", 12, 1, 0),
    PACKING: ("Packing", 20, 0, 0),
}
_WARP = 32


class Kernel(NamedTuple):
    """A local search, loaded on one card."""

    card: str
    multiprocessors: int
    context: Any
    function: Any


def has_gpu() -> bool:
    """Not if all are hidden, nor in a process that was forked from one that had used them."""
    return driver.cuInit(0)[0] == driver.CUresult.CUDA_SUCCESS


def ptx(search: str) -> str:
    macros = zip(("LOCAL_SEARCH", "WARPS", "IN_REGISTERS", "WITH_RULES"), KERNELS[search], strict=True)
    return launcher.ptx(
        "".join(f"#define {name} {value}\n" for name, value in macros) + '#include "_core/gpu.cu"'
    )


def load(ordinal: int, search: str) -> Kernel:
    """NVRTC and the driver keep what they compile on disk."""
    device = _call(driver.cuDeviceGet, ordinal)
    context = _call(driver.cuDevicePrimaryCtxRetain, device)
    _call(driver.cuCtxSetCurrent, context)
    module = _call(driver.cuModuleLoadData, ptx(search).encode() + b"\0")
    count = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
    return Kernel(
        _call(driver.cuDeviceGetName, 256, device).split(b"\0")[0].decode(),
        _call(driver.cuDeviceGetAttribute, count, device),
        context,
        _call(driver.cuModuleGetFunction, module, b"breed"),
    )


class CudaStream(contextlib.ExitStack):
    """The `Stream` of a `Brood`. Any one thread at a time may use it."""

    def __init__(self, kernel: Kernel, pins: bool = True) -> None:
        """Memory that it `pins` is copied faster, but getting it makes all other streams wait."""
        super().__init__()
        self._kernel, self._pins = kernel, pins
        self._stream = self._own(
            driver.cuStreamDestroy, driver.cuStreamCreate, driver.CUstream_flags.CU_STREAM_NON_BLOCKING.value
        )
        # A thread that waits for this event sleeps, and leaves its core to the host's islands.
        self._event = self._own(
            driver.cuEventDestroy, driver.cuEventCreate, driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC.value
        )

    def warps(self, shared_bytes: int) -> int:
        each = self._call(
            driver.cuOccupancyMaxActiveBlocksPerMultiprocessor, self._kernel.function, _WARP, shared_bytes
        )
        return each * self._kernel.multiprocessors

    def allocate(self, size: int) -> int:
        return int(self._own(driver.cuMemFree, driver.cuMemAlloc, size))

    def on_host(self, size: int) -> np.ndarray:
        if not self._pins:
            return np.zeros(size, np.uint8)
        address = self._own(driver.cuMemFreeHost, driver.cuMemAllocHost, size)
        return np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8)

    def upload(self, address: int, values: np.ndarray) -> None:
        self._call(driver.cuMemcpyHtoDAsync, address, values.ctypes.data, values.nbytes, self._stream)

    def launch(self, argument: np.ndarray, warps: int, shared_bytes: int) -> None:
        pointers = np.array([argument.ctypes.data], np.uint64)
        shape = warps, 1, 1, _WARP, 1, 1, shared_bytes
        self._call(
            driver.cuLaunchKernel, self._kernel.function, *shape, self._stream, pointers.ctypes.data, 0
        )

    def download(self, values: np.ndarray, address: int) -> None:
        self._wait()
        self._call(driver.cuMemcpyDtoHAsync, values.ctypes.data, address, values.nbytes, self._stream)
        self._wait()

    def _wait(self) -> None:
        self._call(driver.cuEventRecord, self._event, self._stream)
        self._call(driver.cuEventSynchronize, self._event)

    def _own(self, destroy: Any, create: Any, argument: int) -> Any:
        handle = self._call(create, argument)
        self.callback(self._call, destroy, handle)
        return handle

    def _call(self, function: Any, *arguments: Any) -> Any:
        _call(driver.cuCtxSetCurrent, self._kernel.context)
        return _call(function, *arguments)


def _call(function: Any, *arguments: Any) -> Any:
    status, *result = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} gave {status.name}")
    return result[0] if result else None
