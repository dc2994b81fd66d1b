"""One task of a plan, as Dask's scheduler gets it."""

from typing import NamedTuple


class Step(NamedTuple):
    """Times are in seconds.

    Attributes:
        place: in the plan's order.
        worker: an address.
        pinned: whether the task may be sent there, or only gets the plan's priority.
        seconds: how long it runs there.
        slowest: how long it would run on the worst worker.
        finish: from the start of the run.
        size: the bytes of its result, if they are known.
        priority: the user's own, which the task goes back to if it is left to Dask.
    """

    place: int
    worker: str
    pinned: bool
    seconds: float
    slowest: float
    finish: float
    size: float | None
    priority: float
