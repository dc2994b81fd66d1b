"""The GPUs that search beside the host's cores, each as an island. Without one, nothing of CUDA is imported."""

import collections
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
    """Those of one request, which may be one of `sharing` that run at once. If one fails, the host goes on.

    Attributes:
        cards: the name of each that has searched.
    """

    def __init__(self, request: Request, sharing: int = 1) -> None:
        super().__init__()
        self._request, self._sharing, self._ordinals = request, sharing, ordinals_for(request)
        self._broods: dict[Population, list[Brood]] = {}
        self._has_waited = False
        self._threads = self.enter_context(concurrent.futures.ThreadPoolExecutor(len(self._ordinals) or 1))
        self._running: list[concurrent.futures.Future[float]] = []
        self._names: list[str] = []
        self.cards: list[str] = []

    def __str__(self) -> str:
        counts = collections.Counter(self.cards)
        return ", ".join(f"{count} x {card}" if self._request.mesh else card for card, count in counts.items())

    def seconds_for(self, population: Population) -> float:
        """How long a generation must be for the GPUs, or 0 if they take no part in it."""
        seconds = max(_SECONDS_A_TASK[population.name] * int(population.arrays["tasks"]), _LEAST_SECONDS)
        is_worth_it = seconds <= min(self._request.seconds / _FEWEST_GENERATIONS, _MOST_SECONDS)
        return seconds if self._ordinals and is_worth_it else 0.0

    def are_compiling(self, population: Population) -> bool:
        """Whether the population waits for its kernels. Once it has them, it gets its islands."""
        if population in self._broods or not self.seconds_for(population):
            return False
        keys = [(ordinal, population.name) for ordinal in self._ordinals]
        # Many problems are solved by the first generation, and those need not wake a GPU.
        is_first, self._has_waited = not self._has_waited, True
        if is_first and self._request.timed and keys[0] not in _kernels:
            return False
        loading = [_loading(*key) for key in keys]
        if self._request.timed and not all(future.done() for future in loading):
            return True
        with self._or_the_host(), self._request.clock.compiling():
            kernels = [future.result() for future in loading]
            if None in kernels:
                self._ordinals = []
                return False
            warps = 0 if self._request.timed else _UNTIMED_WARPS
            streams = [self.enter_context(_cuda().Stream(kernel)) for kernel in kernels]
            self._broods[population] = [Brood(population, one, self._sharing, warps) for one in streams]
            self._names = [kernel.card for kernel in kernels]
        return False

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
            work = sum(future.result() for future in running)
            self.cards = self._names if work else self.cards
            return work
        return 0.0

    def __exit__(self, *error: Any) -> None:
        concurrent.futures.wait(self._running)
        with self._or_the_host():
            super().__exit__(None, None, None)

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
