"""Compiles a kernel with NVRTC, and launches it from inside an XLA program.

The custom call that does so is internal to XLA, so this file alone knows of it.
"""

import concurrent.futures
import functools
import pathlib
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

_TARGET = "__gpu$xla.gpu.ptx"
_PACKAGE = pathlib.Path(__file__).parents[1]


class Card(NamedTuple):
    """What the launches need to know of the GPU."""

    multiprocessors: int
    shared_bytes: int


@functools.cache
def card() -> Card:
    from cuda.core import Device

    properties = Device(jax.local_devices(backend="cuda")[0].local_hardware_id).properties
    return Card(properties.multiprocessor_count, properties.max_shared_memory_per_block_optin)


@functools.cache
def available() -> bool:
    """Whether the kernels run here. Warns once if there is an NVIDIA GPU on which they do not."""
    if not any("cuda" in device.client.platform_version for device in jax.local_devices()):
        return False

    def probe() -> int:
        # This fails where cuda-core is old or absent.
        card()
        with jax.default_device(jax.local_devices()[0]):
            result = jax.ShapeDtypeStruct((), jnp.int32)
            return int(launch("_backend/probe.cu", {}, [jnp.int32(41)], [result], blocks=1, threads=1)[0])

    try:
        # The caller is being traced; another thread is not, so the probe runs at once.
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            if (answer := thread.submit(probe).result()) != 42:
                raise RuntimeError(f"a test kernel computed {answer} for 42")
    except Exception as error:
        warnings.warn(
            f"jaxsched's CUDA kernels do not run here ({error}), so a far slower scan stands in. "
            "The extra [cuda] installs what they need.",
            stacklevel=2,
        )
        return False
    return True


@functools.cache
def ptx(text: str) -> str:
    """PTX for any driver and any card from Turing on. The text includes files by their package path."""
    from cuda.bindings import nvrtc

    # A fused multiply-add would round differently from the scans.
    options = [
        b"-arch=compute_75",
        b"-fmad=false",
        b"-std=c++17",
        b"-default-device",
        b"-I" + bytes(_PACKAGE),
    ]
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    size, fetch = (
        (nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        if failed
        else (nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    )
    buffer = bytearray(size(program)[1])
    fetch(program, buffer)
    nvrtc.nvrtcDestroyProgram(program)
    if failed:
        raise RuntimeError(f"NVRTC failed: {buffer.decode()}")
    # NVRTC stamps its own version, which a driver older than it refuses. All that is new is this one hint.
    code = re.sub(r'\.pragma "used_bytes_mask [^"]*";', "", buffer.decode().rstrip("\0"))
    return re.sub(r"(?m)^\.version .*", ".version 8.0", code)


def launch(
    path: str,
    constants: dict[str, int],
    inputs: Sequence[Array],
    outputs: Sequence[jax.ShapeDtypeStruct],
    *,
    blocks: int,
    threads: int,
    shared_bytes: int = 0,
    in_place: dict[int, int] | None = None,
) -> Sequence[Array]:
    """Runs the kernel that is named after its file. It takes pointers to the inputs and then the outputs.

    Args:
        in_place: for each input that the kernel changes, the number of the output that it becomes.
    """
    name = pathlib.PurePath(path).stem
    source = "".join(f"constexpr int {key} = {int(value)};\n" for key, value in constants.items())
    code = ptx(f'{source}#include "{path}"').replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    written = list(range(len(inputs), len(inputs) + len(outputs)))
    config = (
        f'{{name = "{name}", kernel_type = "ptx", kernel_data = "{code}", '
        f"grid_x = {blocks}, grid_y = 1, grid_z = 1, block_x = {threads}, block_y = 1, block_z = 1, "
        f"shared_mem_bytes = {shared_bytes}, output_indices = {written}}}"
    )
    return jax.ffi.ffi_call(
        _TARGET,
        outputs,
        input_output_aliases=in_place,
        custom_call_api_version=2,
        legacy_backend_config=config,
    )(*inputs)
