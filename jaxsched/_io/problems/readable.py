"""No problem is written that `read` would refuse for its size."""

from collections.abc import Callable

import numpy as np

from jaxsched._io.text import sizes
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

Dump = Callable[[Problem], str]
# No format spends more on one run time.
_MOST_BYTES_A_TIME = 32
_SAMPLE_SIDE = 128


def readable(dump: Dump) -> Dump:
    """A `dump` that raises for a problem beyond the limits."""

    def checked(problem: Problem) -> str:
        tasks, processors = problem.times.shape
        sizes.check_size(tasks, processors, len(problem.edges))
        check_room(problem.times, processors, dump)
        text = dump(problem)
        _check_bytes(len(text.encode()))
        return text

    return checked


def may_lack_room(tasks: int, processors: int) -> bool:
    return tasks * processors * _MOST_BYTES_A_TIME > sizes.FILE_BYTES


def check_room(times: np.ndarray, processors: int, dump: Callable[[Problem], str | bytes]) -> None:
    """Raises if run times like these, on this many processors, fill more than a file. A sample tells."""
    if not may_lack_room(len(times), processors):
        return
    rows = times[:: -(-len(times) // _SAMPLE_SIDE)]
    # A task must be able to run somewhere.
    sample = np.column_stack([rows[:, :: -(-times.shape[1] // _SAMPLE_SIDE)], rows.min(axis=1)])
    once, twice = (len(dump(Problem.create(np.tile(sample, copies)))) for copies in (1, 2))
    _check_bytes((twice - once) * len(times) * processors // sample.size)


def _check_bytes(count: int) -> None:
    if count > sizes.FILE_BYTES:
        raise InputError(
            f"the file would have about {count:,} bytes, more than the limit of {sizes.FILE_BYTES:,}"
        )
