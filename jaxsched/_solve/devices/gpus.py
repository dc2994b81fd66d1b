"""The GPUs that search beside the host's cores, as islands of the same populations."""

import concurrent.futures
import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxsched._core.brood import Brood
from jaxsched._core.population import PACKING, TABU, WALK, WINDOWS, Generation, Population
from jaxsched._core.tables import Placed
from jaxsched._solve.devices import driver
from jaxsched._solve.devices.breeding import Breeding
from jaxsched._solve.devices.evolving import Evolving
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request

# A warp is far slower than a core, so a launch must last this long for each task, and in all.
_SECONDS_A_TASK = {WALK: 1e-4, WINDOWS: 1e-4, TABU: 4e-5, PACKING: 4e-5}
_LEAST_SECONDS = 0.03
# A run has at most so many launches. One that would have too few, or too long ones, is left to the host.
_FEWEST_LAUNCHES, _MOST_LAUNCHES, _MOST_SECONDS = 8, 100, 0.5
# One island's kernel runs while the host takes in another's children.
_ISLANDS_A_CARD = 2
# The driver has this many queues, so further kernels take turns.
_KERNELS_AT_ONCE = 8
# Without a clock, the result must not depend on the card.
_UNTIMED_WARPS = 1024
# `evolve` tries many moves at once. With so many seconds it is ahead on graphs, on clusters, and on projects
# with more than so many tasks.
_LEAST_EVOLVING_SECONDS, _MOST_PACKED_TASKS = 0.25, 128


class Gpus:
    """The GPUs of one request, of which `sharing` run at once. If a GPU fails, the host goes on.

    Attributes:
        card: the name of one that has searched.
        search: "evolve" once that has, and until then empty.
    """

    def __init__(self, request: Request, sharing: int, evolve: Callable[[Incumbent], None]) -> None:
        self._request, self.sharing, self._evolve = request, sharing, evolve
        self._ordinals, self._undo = driver.ordinals_for(request), contextlib.ExitStack()
        self._breeding: dict[Population, list[Breeding]] = {}
        self._evolving: dict[Population, Evolving] = {}
        self._awaited: set[concurrent.futures.Future[Any]] = set()
        self._is_first, self.card, self.search = True, "", ""

    @property
    def is_compiling(self) -> bool:
        is_loading = not all(kernel.done() for kernel in self._awaited)
        return is_loading or any(island.is_compiling for island in self._evolving.values())

    def start(
        self, population: Population, generation: Generation, seed: np.uint64, seconds: float, left: float
    ) -> None:
        """Begins a generation. Against the clock, it takes so many `seconds` of those that are `left`."""
        is_new = population not in self._breeding and population not in self._evolving
        if self._ordinals and population.name in _SECONDS_A_TASK and is_new:
            with self._or_the_host():
                if self._evolves(population):
                    self._evolve_beside(population, left)
                else:
                    self._breed_beside(population)
        self._is_first, islands = False, self._breeding.get(population, [])
        for island, own in zip(islands, np.random.SeedSequence(int(seed)).spawn(len(islands)), strict=True):
            if self._request.timed:
                island.follow(generation, own, seconds, left)
            else:
                island.run_once(generation, own, population.settings.run_work)

    def finish(self, population: Population, is_last: bool) -> float:
        """Returns the work done since the generation before. Against the clock, only the last one waits."""
        work, evolving = 0.0, self._evolving.get(population)
        with self._or_the_host():
            for island in [evolving] if evolving else self._breeding.get(population, []):
                if done := island.report(is_last or not self._request.timed):
                    work, self.card = work + done, island.card
                    self.search = "evolve" if evolving else self.search
        return work

    def add_plans(self, population: Population) -> list[Placed]:
        """Gives the population what `evolve` has found, and returns that. The core's islands need no call."""
        plans = self._evolving[population].new_plans() if population in self._evolving else []
        return [population.add(population.tables.given(plan)) for plan in plans]

    def close(self) -> None:
        with self._or_the_host():
            self._undo.close()

    def _evolves(self, population: Population) -> bool:
        request, tasks = self._request, len(population.tables.problem.times)
        is_deep = population.arrays["modes"] > 1 or tasks > _MOST_PACKED_TASKS
        is_ahead = population.name == WINDOWS or (population.name == PACKING and bool(is_deep))
        has_time = request.timed and request.seconds >= _LEAST_EVOLVING_SECONDS
        return is_ahead and has_time and self.sharing == 1

    def _evolve_beside(self, population: Population, left: float) -> None:
        # The first generation solves many a problem, and those need not wake a GPU.
        if not self._is_first and left >= _LEAST_EVOLVING_SECONDS / 2:
            best = population.tables.schedule(population.members(1)[0])
            self._evolving[population] = Evolving(self._request, population.tables, self._evolve, best, left)
            self._undo.callback(self._evolving[population].close)

    def _breed_beside(self, population: Population) -> None:
        """Gives the population its islands, if they are worth it and their kernels are ready."""
        request, name = self._request, population.kernel
        seconds = max(_SECONDS_A_TASK[population.name] * len(population.tables.problem.times), _LEAST_SECONDS)
        if seconds > min(request.seconds / _FEWEST_LAUNCHES, _MOST_SECONDS):
            return
        if self._is_first and request.timed and not driver.has_been_asked(self._ordinals[0], name):
            return
        loading = [driver.kernel(ordinal, name) for ordinal in self._ordinals]
        self._awaited.update(loading)
        if not all(kernel.done() for kernel in loading):
            if request.timed:
                return
            with request.clock.compiling():
                concurrent.futures.wait(loading)
        if None in (kernels := [kernel.result() for kernel in loading]):
            self._ordinals = []
            return
        seconds = min(max(seconds, request.seconds / _MOST_LAUNCHES), _MOST_SECONDS)
        count = _ISLANDS_A_CARD if request.timed and self.sharing == 1 else 1
        islands = self._breeding[population] = []
        for kernel in kernels * count:
            stream = self._undo.enter_context(driver.cuda().CudaStream(kernel, pins=self.sharing == 1))
            brood = Brood(
                population,
                stream,
                min(count * self.sharing, _KERNELS_AT_ONCE),
                0 if request.timed else _UNTIMED_WARPS,
            )
            islands.append(Breeding(brood, kernel.card, seconds, request.seconds))
            self._undo.callback(islands[-1].close)

    @contextlib.contextmanager
    def _or_the_host(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if self._ordinals:
                warnings.warn(f"the GPU has failed ({error}), so the search goes on without it", stacklevel=2)
            self._ordinals, self._breeding, self._evolving = [], {}, {}
