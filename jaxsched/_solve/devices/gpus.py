"""The GPUs that search beside the host's cores, each as an island. Without one, nothing of CUDA is imported."""

import concurrent.futures
import contextlib
import ctypes
import functools
import importlib.util
import os
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxsched._core.brood import Brood
from jaxsched._core.population import PACKING, TABU, WALK, WINDOWS, Generation, Population
from jaxsched._solve.request import Request

# A warp is far slower than a core, so a generation must last this long for each task, and in all.
_SECONDS_A_TASK = {WALK: 1e-4, WINDOWS: 1e-4, TABU: 4e-5, PACKING: 4e-5}
_LEAST_SECONDS = 0.03
# A problem that would get fewer generations, or longer ones, is left to the host.
_FEWEST_GENERATIONS, _MOST_SECONDS = 10, 0.5
# Without a clock, the result must not depend on the card. A warp does this share of an island's work.
_UNTIMED_WARPS, _UNTIMED_SHARE = 1024, 1 / 16
_MOST_PROBLEMS, _MOST_TASKS = 64, 2**14

# Each GPU's kernel for each local search, or `None` if the GPU is not there. A forked process has none.
_kernels: dict[tuple[int, str], concurrent.futures.Future[Any]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_kernels.clear)


def ordinals_for(request: Request) -> list[int]:
    """The GPUs that may take part. Without a clock only those that the user names do."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    if request.mesh:
        devices = request.mesh.mesh.local_devices
    elif not request.timed:
        return []
    elif isinstance(default, jax.Device):
        devices = [default]
    else:
        platforms = set((default or jax.config.jax_platforms or "gpu").split(","))  # type: ignore[attr-defined]
        return [0] if platforms & {"gpu", "cuda"} and _has_driver() else []
    return [one.local_hardware_id for one in devices if one.platform == "gpu" and _has_driver()]


def problems_at_once(request: Request) -> int:
    """How many problems like this one the devices search at the same time."""
    if not request.timed or not request.in_one_process:
        return 1
    if ordinals_for(request) and _cuda().has_gpu():
        return min(max(_MOST_TASKS // len(request.problem.times), 1), _MOST_PROBLEMS)
    return request.mesh.size if request.mesh else 1


class Gpus(contextlib.ExitStack):
    """Those of one request, which is one of `sharing` that run at once. If a GPU fails, the host goes on.

    Attributes:
        is_compiling: whether the latest population waits for its kernel.
        card: the first one's name, once it has a kernel.
    """

    def __init__(self, request: Request, sharing: int = 1) -> None:
        super().__init__()
        self._request, self.sharing, self._ordinals = request, sharing, ordinals_for(request)
        self._broods: dict[Population, list[Brood]] = {}
        self._threads = self.enter_context(concurrent.futures.ThreadPoolExecutor(len(self._ordinals) or 1))
        self._running: list[concurrent.futures.Future[float]] = []
        self._is_first, self.is_compiling, self.card = True, False, ""

    def prepare(self, population: Population) -> float:
        """Gives a population its islands if it can. Returns the least seconds of a generation with them."""
        request, is_first, self._is_first, self.is_compiling = self._request, self._is_first, False, False
        seconds = max(_SECONDS_A_TASK[population.name] * int(population.arrays["tasks"]), _LEAST_SECONDS)
        keys = [(ordinal, population.name) for ordinal in self._ordinals]
        if not keys or seconds > min(request.seconds / _FEWEST_GENERATIONS, _MOST_SECONDS):
            return 0.0
        # The first generation solves many a problem, and those need not wake a GPU.
        if is_first and request.timed and keys[0] not in _kernels:
            return 0.0
        if not all(_loading(*key).done() for key in keys):
            if request.timed:
                self.is_compiling = True
                return 0.0
            with request.clock.compiling():
                concurrent.futures.wait([_kernels[key] for key in keys])
        if population not in self._broods:
            with self._or_the_host():
                self._attach(population, [_kernels[key].result() for key in keys])
        return seconds if self._ordinals else 0.0

    def start(self, population: Population, generation: Generation, seed: np.uint64, seconds: float) -> None:
        """Begins a generation of so many `seconds`, if the request has a clock."""
        broods = self._broods.get(population, [])
        for brood, own in zip(broods, np.random.SeedSequence(int(seed)).generate_state(len(broods), np.uint64), strict=True):
            if self._request.timed:
                job = functools.partial(brood.advance, own, generation, seconds, self._request.seconds)
            else:
                slow = generation._replace(work=_UNTIMED_SHARE * generation.work)
                job = functools.partial(brood.advance_once, own, slow, _UNTIMED_SHARE * population.settings.run_work)
            self._running.append(self._threads.submit(job))

    def finish(self) -> float:
        """Waits for the generation's end, and returns the work done."""
        running, self._running = self._running, []
        concurrent.futures.wait(running)
        with self._or_the_host():
            return sum(future.result() for future in running)
        return 0.0

    def __exit__(self, *error: Any) -> None:
        concurrent.futures.wait(self._running)
        with self._or_the_host():
            super().__exit__(None, None, None)

    def _attach(self, population: Population, kernels: list[Any]) -> None:
        if None in kernels:
            self._ordinals = []
            return
        warps, self.card = 0 if self._request.timed else _UNTIMED_WARPS, kernels[0].card
        streams = [self.enter_context(_cuda().Stream(kernel)) for kernel in kernels]
        self._broods[population] = [Brood(population, one, self.sharing, warps) for one in streams]

    @contextlib.contextmanager
    def _or_the_host(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if self._ordinals:
                warnings.warn(f"the GPU has failed ({error}), so the search goes on without it", stacklevel=2)
            self._ordinals, self._broods = [], {}


@functools.cache
def _has_driver() -> bool:
    """Whether NVIDIA's driver is installed, and with it the extra [cuda]."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        return importlib.util.find_spec("cuda.bindings") is not None
    except (OSError, ModuleNotFoundError):
        return False


def _cuda() -> Any:
    from jaxsched._solve.devices import cuda

    return cuda


def _loading(ordinal: int, search: str) -> concurrent.futures.Future[Any]:
    """Starts the GPU and compiles in the background, once in a process."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def load() -> None:
        try:
            future.set_result(_cuda().load(ordinal, search) if _cuda().has_gpu() else None)
        except Exception as error:
            future.set_exception(RuntimeError(error))

    if _kernels.setdefault((ordinal, search), future) is future:
        # The process waits for it at its end, since NVRTC must not be unloaded while it runs.
        threading.Thread(target=load, daemon=False).start()
    return _kernels[ordinal, search]
