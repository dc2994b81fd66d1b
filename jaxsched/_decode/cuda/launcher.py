"""Compiles a kernel with NVRTC, and launches it from inside an XLA program.

The custom call that does so is internal to XLA, so this file alone knows of it.
"""

import concurrent.futures
import functools
import importlib.resources
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

_TARGET = "__gpu$xla.gpu.ptx"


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
        with jax.default_device(jax.local_devices()[0]):
            result = jax.ShapeDtypeStruct((), jnp.int32)
            return int(launch("probe", {}, [jnp.int32(41)], [result], blocks=1, threads=1)[0])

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


def source(name: str, constants: dict[str, int]) -> str:
    """The whole text of the kernel in `name.cu`, for one set of sizes."""
    folder = importlib.resources.files(__package__)
    definitions = [f"constexpr int {key} = {int(value)};" for key, value in constants.items()]
    body = (folder / f"{name}.cu").read_text("utf-8")
    whole = re.sub(r'#include "(.+)"', lambda match: (folder / match[1]).read_text("utf-8"), body)
    return "\n".join([*definitions, whole])


@functools.cache
def ptx(text: str) -> str:
    """PTX that any driver compiles for any card from Turing on."""
    from cuda.bindings import nvrtc

    # A fused multiply-add would round differently from the scans.
    options = [b"-arch=compute_75", b"-fmad=false", b"-std=c++17", b"-default-device"]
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
    # NVRTC stamps its own version, which a driver older than it refuses, though we use nothing new.
    return re.sub(r"(?m)^\.version .*", ".version 8.0", buffer.decode().rstrip("\0"))


def launch(
    name: str,
    constants: dict[str, int],
    inputs: Sequence[Array],
    outputs: Sequence[jax.ShapeDtypeStruct],
    *,
    blocks: int,
    threads: int,
    shared_bytes: int = 0,
) -> Sequence[Array]:
    """Runs the kernel `name`, whose parameters are pointers to the inputs and then the outputs."""
    code = ptx(source(name, constants)).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    written = list(range(len(inputs), len(inputs) + len(outputs)))
    config = (
        f'{{name = "{name}", kernel_type = "ptx", kernel_data = "{code}", '
        f"grid_x = {blocks}, grid_y = 1, grid_z = 1, block_x = {threads}, block_y = 1, block_z = 1, "
        f"shared_mem_bytes = {shared_bytes}, output_indices = {written}}}"
    )
    return jax.ffi.ffi_call(_TARGET, outputs, custom_call_api_version=2, legacy_backend_config=config)(
        *inputs
    )
