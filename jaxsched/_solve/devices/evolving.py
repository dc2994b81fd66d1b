"""The XLA program of `evolve` as an island beside the core.

A warp of the core tries one move at a time, which is too slow for a graph or a cluster. The program tries
many.
"""

import concurrent.futures
import contextlib
from collections.abc import Callable
from typing import Any

import jax

from jaxsched._backend import launcher
from jaxsched._core.tables import Tables
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices import driver
from jaxsched._solve.devices.compiling import signature_of
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.devices.threads import in_background
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.clock import Clock
from jaxsched._solve.request import Request

# The shapes of the problems for which the program has been compiled.
_COMPILED: set[Any] = set()


class Evolving:
    """A search for the makespan on a thread and a clock of its own. It never waits for its compiling.

    Attributes:
        card: the GPU's name, once it searches.
    """

    def __init__(
        self,
        request: Request,
        tables: Tables,
        search: Callable[[Incumbent], None],
        initial: Schedule,
        left: float,
    ) -> None:
        """It runs `search` on the tables' problem, for the seconds that are `left` of the request's."""
        default = jax.config.jax_default_device  # type: ignore[attr-defined]
        devices = (
            request.mesh.mesh.local_devices if request.mesh else [default] * isinstance(default, jax.Device)
        )
        own = Request(
            problem=tables.problem,
            clock=Clock(),
            seconds=left,
            seed=int(request.random_words(request.mesh.index if request.mesh else 0, count=1)[0]),
            initial=[initial],
            progress=self._look,
            mesh=DeviceMesh(devices) if devices else None,
        )
        self._incumbent, self._shape = Incumbent(own), (signature_of(own.padded_on_host), *devices)
        self._is_stopped, self._reported, self.card = False, 0.0, ""
        self._given: Schedule | None = None
        self._job = in_background(standard_promotion(lambda: self._run(search)))

    @property
    def is_compiling(self) -> bool:
        return self._shape not in _COMPILED and not self._job.done()

    def report(self, waits: bool) -> float:
        """The work done since the last report. If it `waits`, the search ends."""
        if waits:
            self.close()
        if self._job.done():
            self._job.result()
        work = self._incumbent.evaluations * len(self._incumbent.request.problem.times) if self.card else 0.0
        earlier, self._reported = self._reported, work
        return work - earlier

    def new_plans(self) -> list[Schedule]:
        """The best plan of `evolve`, unless that has been given out already."""
        earlier, self._given = self._given, self._incumbent.leader
        return [self._given] if self._given and self._given is not earlier else []

    def close(self) -> None:
        self._is_stopped = True
        if not self.is_compiling:
            concurrent.futures.wait([self._job])

    def _run(self, search: Callable[[Incumbent], None]) -> None:
        # JAX would hang in a process that was forked from one with a GPU.
        if not driver.cuda().has_gpu() or not launcher.available():
            return
        with self._incumbent.request.clock, contextlib.suppress(KeyboardInterrupt):
            search(self._incumbent)

    def _look(self, share: float, best: float) -> None:
        _COMPILED.add(self._shape)
        self.card = self._incumbent.device
        if self._is_stopped:
            raise KeyboardInterrupt
