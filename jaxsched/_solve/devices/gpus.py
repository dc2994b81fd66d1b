"""The GPUs that search beside the host's cores, each as an island. Without one, nothing of CUDA is imported."""

import concurrent.futures
import contextlib
import ctypes
import functools
import importlib.util
import os
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxsched._core.brood import Brood
from jaxsched._core.population import PACKING, TABU, WALK, WINDOWS, Generation, Population
from jaxsched._solve.request import Request

# A warp is far slower than a core, so a launch must last this long for each task, and in all.
_SECONDS_A_TASK = {WALK: 1e-4, WINDOWS: 1e-4, TABU: 4e-5, PACKING: 4e-5}
_LEAST_SECONDS = 0.03
# A run has at most so many launches. One that would have too few, or too long ones, is left to the host.
_FEWEST_LAUNCHES, _MOST_LAUNCHES, _MOST_SECONDS = 8, 100, 0.5
# One island's kernel runs while the host takes in another's children.
_ISLANDS_A_CARD = 2
# A first guess at what a warp does in a second.
_WORK_A_SECOND = 1e6
# Without a clock, the result must not depend on the card. A warp does this share of a host's island's work.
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


class _Island:
    """A brood, and the thread that launches it again and again for as long as its population is advanced."""

    def __init__(self, brood: Brood, seconds: float, request: Request) -> None:
        self._brood, self._seconds, self._request = brood, seconds, request
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._job: concurrent.futures.Future[None] | None = None
        self._rate, self._until, self._done, self._reported = _WORK_A_SECOND, 0.0, 0.0, 0.0

    def follow(self, generation: Generation, seed: np.random.SeedSequence, seconds: float, left: float) -> None:
        """Takes part in a generation of so many `seconds`, when so many are `left` of the run."""
        self._brood.take_share(generation.progress[0])
        now, (first, last) = time.perf_counter(), generation.progress
        ahead = min(first + (last - first) * self._seconds / seconds, 1.0)
        self._generation, self._end = generation._replace(progress=(first, ahead)), now + left
        self._until = now + 2 * seconds
        if self._job is None:
            self._job = self._thread.submit(self._keep_launching, np.random.default_rng(seed))

    def run_once(self, generation: Generation, seed: np.random.SeedSequence, run_work: float) -> None:
        """Takes part in a generation that has no clock."""

        def launch() -> None:
            own = generation._replace(work=_UNTIMED_SHARE * generation.work)
            self._done += self._brood.launch(seed.generate_state(1, np.uint64)[0], own, _UNTIMED_SHARE * run_work).work

        self._brood.take_share(generation.progress[0])
        self._job = self._thread.submit(launch)

    def report(self, waits: bool) -> float:
        """The work done since the last report. If it `waits`, the launch that is running is the last."""
        if self._job and (waits or self._job.done()):
            job, self._job, self._until = self._job, None, 0.0
            job.result()
        earlier, self._reported = self._reported, self._done
        return self._reported - earlier

    def close(self) -> None:
        self._until = 0.0
        self._thread.shutdown()

    def _keep_launching(self, random: np.random.Generator) -> None:
        taken = 0.0
        while (now := time.perf_counter()) < self._until and (left := self._end - now) > taken / 2:
            seconds = min(self._seconds, left)
            # The warps get a little more than they can do, so that all end at the same moment.
            generation = self._generation._replace(work=1.05 * self._rate * seconds)
            seed = random.integers(2**64, dtype=np.uint64)
            work, taken = self._brood.launch(seed, generation, self._rate * self._request.seconds, seconds)
            if not work:
                return
            self._done, self._rate = self._done + work, work / self._brood.warps / taken


class Gpus(contextlib.ExitStack):
    """Those of one request, which is one of `sharing` that run at once. If a GPU fails, the host goes on.

    Attributes:
        is_compiling: whether the latest population waits for its kernel.
        card: the first one's name, once it has a kernel.
    """

    def __init__(self, request: Request, sharing: int = 1) -> None:
        super().__init__()
        self._request, self.sharing, self._ordinals = request, sharing, ordinals_for(request)
        self._islands: dict[Population, list[_Island]] = {}
        self._is_first, self.is_compiling, self.card = True, False, ""

    def start(self, population: Population, generation: Generation, seed: np.uint64, seconds: float, left: float) -> None:
        """Begins a generation of so many `seconds`, when so many are `left`, if the request has a clock."""
        self.is_compiling = False
        if self._ordinals and population.name in _SECONDS_A_TASK and population not in self._islands:
            with self._or_the_host():
                self._attach(population)
        islands = self._islands.get(population, [])
        for island, own in zip(islands, np.random.SeedSequence(int(seed)).spawn(len(islands)), strict=True):
            if self._request.timed:
                island.follow(generation, own, seconds, left)
            else:
                island.run_once(generation, own, population.settings.run_work)

    def finish(self, population: Population, is_last: bool) -> float:
        """Returns the work done since the generation before. Against the clock, only the last one waits."""
        with self._or_the_host():
            return sum(one.report(is_last or not self._request.timed) for one in self._islands.get(population, []))
        return 0.0

    def close(self) -> None:
        with self._or_the_host():
            super().close()

    def _attach(self, population: Population) -> None:
        """Gives the population its islands, if they are worth it and their kernel is ready."""
        request, is_first, self._is_first = self._request, self._is_first, False
        seconds = max(_SECONDS_A_TASK[population.name] * int(population.arrays["tasks"]), _LEAST_SECONDS)
        keys = [(ordinal, population.name) for ordinal in self._ordinals]
        if seconds > min(request.seconds / _FEWEST_LAUNCHES, _MOST_SECONDS):
            return
        # The first generation solves many a problem, and those need not wake a GPU.
        if is_first and request.timed and keys[0] not in _kernels:
            return
        loading = [_loading(*key) for key in keys]
        if not all(future.done() for future in loading):
            if request.timed:
                self.is_compiling = True
                return
            with request.clock.compiling():
                concurrent.futures.wait(loading)
        if None in (kernels := [future.result() for future in loading]):
            self._ordinals = []
            return
        seconds = min(max(seconds, request.seconds / _MOST_LAUNCHES), _MOST_SECONDS)
        count = _ISLANDS_A_CARD if request.timed and self.sharing == 1 else 1
        self.card, self._islands[population] = kernels[0].card, []
        for kernel in kernels * count:
            stream = self.enter_context(_cuda().Stream(kernel))
            brood = Brood(population, stream, count * self.sharing, 0 if request.timed else _UNTIMED_WARPS)
            self._islands[population].append(island := _Island(brood, seconds, request))
            self.callback(island.close)

    @contextlib.contextmanager
    def _or_the_host(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if self._ordinals:
                warnings.warn(f"the GPU has failed ({error}), so the search goes on without it", stacklevel=2)
            self._ordinals, self._islands = [], {}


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
