"""A request's search, with its checkpoint if it has one."""

import warnings
from collections.abc import Sequence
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
        saved: the search's arrays that the file held at the start.
        seconds: the search time at the last save.
    """

    def __init__(self, incumbent: Incumbent, algorithm: str, arrays: Sequence[str]) -> None:
        """Stored checkpoints are known by the name of their `algorithm`, so it must never change."""
        request, self._incumbent, self.seconds = incumbent.request, incumbent, 0.0
        self.saved: Snapshot | None = None
        self._warned = False
        if request.checkpoint is None:
            return
        limits = {"by": request.deadline, "within": request.budget}
        aim = "".join(f" {word} {limit!r}" for word, limit in limits.items() if limit is not None)
        if isinstance(measure := request.objective.measure, Measure):
            aim += f" with the numbers {measure.digest}"
        self._owner = (
            fingerprint(request.problem),
            f"{algorithm} for {request.objective.name}{aim}",
        )
        if saved := checkpoint.load(
            request.checkpoint, *self._owner, (*arrays, "history", "evaluations", "seconds")
        ):
            self.saved, self.seconds = saved, float(saved["seconds"])
            incumbent.record(saved["evaluations"], saved["history"])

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
        incumbent, request = self._incumbent, self._incumbent.request
        pace = Pace(request, most_rounds, expected_seconds, self.seconds, len(incumbent.history))

        def save(last: bool) -> None:
            if request.checkpoint is not None and (
                last or pace.seconds >= self.seconds + _SECONDS_BETWEEN_CHECKPOINTS
            ):
                self.seconds = pace.seconds
                spent = {
                    "history": incumbent.history,
                    "evaluations": incumbent.evaluations,
                    "seconds": self.seconds,
                }
                # Every process must take part in gathering the snapshot.
                arrays = runner.snapshot() | spent
                if request.mesh is None or request.mesh.leads:
                    try:
                        checkpoint.save(request.checkpoint, *self._owner, arrays)
                    except InputError as error:
                        self._warn(error)

        run_search(runner, [incumbent], pace, save)

    def _warn(self, error: InputError) -> None:
        if not self._warned:
            warnings.warn(f"{error}. The search goes on, and keeps trying to save itself", stacklevel=2)
        self._warned = True
