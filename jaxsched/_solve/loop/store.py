"""A request's search, with its checkpoint if it has one."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Protocol

from jaxsched._model.errors import InputError
from jaxsched._model.fingerprint import fingerprint
from jaxsched._objectives.measure import Measure
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop import checkpoint
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import Pace
from jaxsched._solve.loop.run import Runner, run_search

_SECONDS_BETWEEN_CHECKPOINTS = 1.0


class Resumable(Runner, Protocol):
    def snapshot(self) -> Snapshot: ...


class Store:
    """Loads the checkpoint, whose history and work go to the incumbent, and saves it as the search runs.

    Attributes:
        saved: the arrays that the file held at the start.
        writer: the algorithm that wrote them.
        seconds: the search time at the last save.
    """

    def __init__(self, incumbent: Incumbent, algorithm: str) -> None:
        """Stored checkpoints are known by the name of their `algorithm`, so it must never change."""
        request, self._incumbent, self.seconds = incumbent.request, incumbent, 0.0
        self.saved: Snapshot | None = None
        self.writer, self._warned = algorithm, False
        if request.checkpoint is None:
            return
        limits = {"by": request.deadline, "within": request.budget}
        aim = request.objective.name
        aim += "".join(f" {word} {limit!r}" for word, limit in limits.items() if limit is not None)
        if isinstance(measure := request.objective.measure, Measure):
            aim += f" with the numbers {measure.digest}"
        self._owner = fingerprint(request.problem), f"{algorithm} for {aim}"
        if loaded := checkpoint.load(request.checkpoint, request.problem, algorithm, aim):
            self.writer, self.saved = loaded
            with self.reading() as saved:
                self.seconds = float(saved["seconds"])
                incumbent.record(saved["evaluations"], saved["history"])

    @contextlib.contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """A block that takes over the `saved` arrays. If they are damaged, the error says so."""
        assert self.saved is not None and self._incumbent.request.checkpoint is not None
        with checkpoint.reading(self._incumbent.request.checkpoint):
            yield self.saved

    def worth_searching(self) -> bool:
        """Not if the first plans are optimal, or have used up the time and no saved search may be better."""
        incumbent = self._incumbent
        hurried = incumbent.best is not None and incumbent.request.out_of_time and self.saved is None
        if incumbent.optimal or hurried:
            return False
        incumbent.request.announce(incumbent.value, incumbent.bound)
        return True

    def run(self, runner: Resumable, most_rounds: int, expected_seconds: float) -> None:
        """`run_search`, at a `Pace` of these arguments that goes on from the checkpoint."""
        incumbent = self._incumbent
        pace = Pace(incumbent.request, most_rounds, expected_seconds, self.seconds, len(incumbent.history))
        run_search(runner, [incumbent], pace, lambda last: self.save(runner.snapshot, pace.seconds, last))

    def save(self, snapshot: Callable[[], Snapshot], seconds: float, last: bool = False) -> None:
        """Writes the checkpoint if there is one, and if this is the `last` time or it is due."""
        incumbent, request = self._incumbent, self._incumbent.request
        if request.checkpoint is None or not (last or seconds >= self.seconds + _SECONDS_BETWEEN_CHECKPOINTS):
            return
        self.seconds = seconds
        spent = {"history": incumbent.history, "evaluations": incumbent.evaluations, "seconds": seconds}
        # Every process must take part in gathering the snapshot.
        arrays = snapshot() | spent
        if request.mesh is None or request.mesh.leads:
            try:
                checkpoint.save(request.checkpoint, *self._owner, arrays)
            except InputError as error:
                self._warn(error)

    def _warn(self, error: InputError) -> None:
        if not self._warned:
            warnings.warn(f"{error}. The search goes on, and keeps trying to save itself", stacklevel=2)
        self._warned = True
