"""An island of a population on a GPU. `search/brood.h` is the other side."""

import itertools
import time
from typing import NamedTuple, Protocol

import numpy as np

from jaxsched._core.population import Generation, Population

# Any card gives a block this much shared memory beside the kernel's own.
_MOST_NEAR_BYTES = 40 * 2**10
_MOST_ROW_BYTES, _MOST_WORKING_BYTES = 2**25, 2**30
_LAUNCH_WORDS = 512


class Stream(Protocol):
    """A local search's kernel on a GPU. Memory lasts until the stream is closed."""

    def warps(self, shared_bytes: int) -> int:
        """How many the card runs at once."""

    def allocate(self, size: int) -> int:
        """The address of so many bytes on the GPU."""

    def on_host(self, size: int) -> np.ndarray:
        """So many bytes on the host."""

    def upload(self, address: int, values: np.ndarray) -> None: ...

    def launch(self, argument: np.ndarray, warps: int, shared_bytes: int) -> None: ...

    def download(self, values: np.ndarray, address: int) -> None:
        """It waits for all that came before."""


class Outcome(NamedTuple):
    """What all warps of a launch did, and how long the GPU took."""

    work: float
    seconds: float


class Brood:
    """Each warp breeds a child for the elite, or anneals a line. `Population.select` takes in the results.

    One thread may `launch` at any time, while another runs the population's generations.
    """

    def __init__(self, population: Population, stream: Stream, sharing: int = 1, fixed: int = 0) -> None:
        """It has its part of a card that `sharing` broods use at once.

        With a `fixed` number of warps instead, a launch depends only on its arguments and on the members.
        """
        self._population, self._stream = population, stream
        sizes, (self._number, parents) = np.zeros(4, np.uint64), np.zeros((2, 1), np.int32)
        population.call("measure", near_room=_MOST_NEAR_BYTES, sizes=sizes)
        self._working, self._near, self._row, rows_a_warp = map(int, sizes)
        most = min(_MOST_ROW_BYTES // self._row, _MOST_WORKING_BYTES // self._working)
        on_card = min(fixed or stream.warps(self._near), most)
        self.warps = max(on_card // sharing, 1)
        self._call("add_brood", warps=self.warps, on_card=on_card, lines_last=not fixed, parents=parents)
        self._parents_bytes, self._children_bytes = (
            self._row * int(parents[0]),
            self._row * self.warps * rows_a_warp,
        )
        self._is_attached = False

    def take_share(self, progress: float) -> None:
        """Copies the members. It must be called between generations."""
        self._call("take_share", progress=float(progress))

    def launch(
        self, seed: np.uint64, generation: Generation, run_work: float, seconds: float = 1e9
    ) -> Outcome:
        """Each warp does the generation's `work`, for `seconds` at most, and `run_work` over the whole run.

        Nothing is done until there has been a generation to take a share of.
        """
        if not self._is_attached:
            self._attach()
        stream, deadline = self._stream, self._population.arrays["deadline"]
        if not np.array_equal(deadline, self._arrays["deadline"]):
            self._arrays["deadline"][:] = deadline
            stream.upload(self._model, self._image)
        launch, parents, work = np.zeros(_LAUNCH_WORDS, np.uint64), np.zeros(1, np.int32), np.zeros(1)
        limits = {"run_work": float(run_work), "seconds": float(seconds)}
        self._call("send", launch=launch, parents=parents, seed=seed, **limits, **generation._asdict())
        if not parents[0]:
            return Outcome(0.0, 0.0)
        began = time.perf_counter()
        stream.upload(self._parents, self._rows[: self._row * int(parents[0])])
        stream.launch(launch, self.warps, self._near)
        stream.download(self._rows[: self._children_bytes], self._children)
        taken = time.perf_counter() - began
        self._call("receive", work=work)
        return Outcome(float(work[0]), taken)

    def _attach(self) -> None:
        """Takes memory and copies the model, which takes a while."""
        stream, (self._image, self._arrays) = self._stream, _packed(self._population.arrays)
        self._rows = stream.on_host(max(self._children_bytes, self._parents_bytes))
        sizes = self._parents_bytes, self._children_bytes, self._working * self.warps, self._image.size
        *firsts, end = itertools.accumulate(sizes, initial=0)
        block = stream.allocate(end)
        self._parents, self._children, memory, self._model = (block + first for first in firsts)
        stream.upload(self._model, self._image)
        addresses = {
            "model_on_host": self._image.ctypes.data,
            "model_on_gpu": self._model,
            "rows_on_host": self._rows.ctypes.data,
            "parents": self._parents,
            "children": self._children,
            "memory": memory,
        }
        words = {name: np.uint64(address) for name, address in addresses.items()}
        self._call("attach", warps=self.warps, near_room=_MOST_NEAR_BYTES, **words, **self._arrays)
        self._is_attached = True

    def _call(self, function: str, **arguments: object) -> None:
        self._population.call(function, brood=self._number, **arguments)


def _packed(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """One block of bytes with a copy of all arrays, and views of them there."""
    image = np.zeros(sum(values.nbytes // 8 + 1 for values in arrays.values()), np.uint64).view(np.uint8)
    views, first = {}, 0
    for name, values in arrays.items():
        views[name] = image[first : first + values.nbytes].view(values.dtype)
        views[name][:] = values.ravel()
        first += 8 * (values.nbytes // 8 + 1)
    return image, views
