"""A GPU's island of a population. `search/brood.h` is the other side."""

import time
from typing import Protocol

import numpy as np

from jaxsched._core import library
from jaxsched._core.population import Generation, Population

# Any card gives a block this much shared memory beside the kernel's own.
_MOST_NEAR_BYTES = 43 * 2**10
_MOST_ROW_BYTES, _MOST_WORKING_BYTES = 2**25, 2**30
_LAUNCH_WORDS = 256
# A first guess at what one warp does in a second.
_WORK_A_SECOND = 2e6


class Stream(Protocol):
    """A local search's kernel on a GPU. Memory lasts until the stream is closed."""

    def warps(self, shared_bytes: int) -> int:
        """How many the card runs at once."""

    def allocate(self, size: int) -> int:
        """The address of so many bytes on the GPU."""

    def pinned(self, size: int) -> np.ndarray:
        """Bytes on the host, which are copied fast."""

    def upload(self, address: int, values: np.ndarray) -> None: ...
    def launch(self, argument: np.ndarray, warps: int, shared_bytes: int) -> None: ...
    def download(self, values: np.ndarray, address: int) -> None:
        """It waits for all that came before."""


class Brood:
    """Each warp breeds a child for the elite, or anneals a line. `Population.select` takes in the result."""

    def __init__(self, population: Population, stream: Stream, sharing: int = 1, warps: int = 0) -> None:
        """It has so many `warps`, or else its part of a card that `sharing` broods use at once."""
        self._population, self._stream, self._rate = population, stream, _WORK_A_SECOND
        sizes, (self._number, parents) = np.zeros(4, np.uint64), np.zeros((2, 1), np.int32)
        population.call("measure", near_room=_MOST_NEAR_BYTES, sizes=sizes)
        self._working, self._near, self._row, rows_a_warp = map(int, sizes)
        most = min(_MOST_ROW_BYTES // self._row, _MOST_WORKING_BYTES // self._working)
        self._warps = max(min(warps, most) if warps else min(stream.warps(self._near), most) // sharing, 1)
        population.call("widen", brood=self._number, warps=self._warps, parents=parents)
        self._children_bytes = self._row * self._warps * rows_a_warp
        self._parents_bytes = self._row * int(parents[0])

    def allocate(self) -> None:
        """Takes memory and copies the model, unless it has. It takes a while, in which islands may run."""
        if hasattr(self, "_host"):
            return
        stream, (self._image, self._arrays) = self._stream, _packed(self._population.arrays)
        self._host = stream.pinned(max(self._children_bytes, self._parents_bytes))
        self._model, self._parents, self._children, memory = map(
            stream.allocate, (self._image.size, self._parents_bytes, self._children_bytes, self._working * self._warps)
        )
        stream.upload(self._model, self._image)
        addresses = {
            "model_on_host": self._image.ctypes.data,
            "model_on_gpu": self._model,
            "rows_on_host": self._host.ctypes.data,
            "parents": self._parents,
            "children": self._children,
            "memory": memory,
        }
        words = {name: np.uint64(one) for name, one in addresses.items()}
        self._population.call("attach", brood=self._number, warps=self._warps, near_room=_MOST_NEAR_BYTES, **words, **self._arrays)

    def advance(self, seed: np.uint64, generation: Generation, seconds: float, run_seconds: float) -> float:
        """Launches for so many `seconds` of a run's, and returns the work done."""
        done, last, count, end = 0.0, 0.0, 0, time.perf_counter() + seconds
        self.allocate()
        while (left := end - time.perf_counter()) > last / 2 and not (count and generation.signal[0]):
            began = time.perf_counter()
            own = generation._replace(work=1.05 * self._rate * left)
            work = self._launch(int(seed) + (count << 32), own, self._rate * run_seconds, left, count == 0, False)
            if not work:
                break
            done, last, count = done + work, time.perf_counter() - began, count + 1
            self._rate = work / self._warps / self._kernel_seconds
        return done

    def advance_once(self, seed: np.uint64, generation: Generation, run_work: float) -> float:
        """Each warp does the generation's `work`. Only the members and the seed decide the result."""
        self.allocate()
        return self._launch(int(seed), generation, run_work, 1e6, True, True)

    def _launch(self, seed: int, generation: Generation, run_work: float, seconds: float, begins: bool, anew: bool) -> float:
        population, stream = self._population, self._stream
        t0 = time.perf_counter()
        if not np.array_equal(population.arrays["deadline"], self._arrays["deadline"]):
            self._arrays["deadline"][:] = population.arrays["deadline"]
            stream.upload(self._model, self._image)
        launch, parents, work = np.zeros(_LAUNCH_WORDS, np.uint64), np.zeros(1, np.int32), np.zeros(1)
        details = {"seed": np.uint64(seed % 2**64), "run_work": run_work, "seconds": seconds, "begins": begins, "anew": anew}
        population.call("send", brood=self._number, launch=launch, parents=parents, **details, **generation._asdict())
        if not parents[0]:
            return 0.0
        began = time.perf_counter()
        stream.upload(self._parents, self._host[: self._row * int(parents[0])])
        stream.launch(launch, self._warps, self._near)
        stream.download(self._host[: self._children_bytes], self._children)
        self._kernel_seconds = time.perf_counter() - began
        population.call("receive", brood=self._number, progress=generation.progress[1], work=work)
        STATS.append((began - t0, self._kernel_seconds, time.perf_counter() - began - self._kernel_seconds, work[0], self._warps))  # TEMP
        return float(work[0])


STATS = []  # TEMP


def _packed(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """One block of bytes with a copy of all arrays, and views of them there."""
    image = np.zeros(sum(values.nbytes // 8 + 1 for values in arrays.values()), np.uint64).view(np.uint8)
    views, first = {}, 0
    for name, values in arrays.items():
        views[name] = image[first : first + values.nbytes].view(values.dtype)
        views[name][:] = values.ravel()
        first += 8 * (values.nbytes // 8 + 1)
    return image, views
