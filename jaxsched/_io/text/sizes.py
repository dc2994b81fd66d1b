"""How large a problem in a file may be."""

import itertools
import re

from jaxsched._model.errors import InputError

FILE_BYTES = 2**30
TASKS = 200_000
EDGES = 2**23
PROCESSORS = 4096
CELLS = 2**27
NESTING = 64
ALIASED = 2**22


def check_size(tasks: int = 1, processors: int = 1, edges: int = 0) -> None:
    """Raises if a problem of this size is too large. Call it before making the arrays."""
    for count, limit, what in (
        (tasks, TASKS, "tasks"),
        (processors, PROCESSORS, "processors"),
        (edges, EDGES, "edges"),
        (tasks * processors, CELLS, f"run times ({tasks:,} tasks x {processors:,} processors)"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {what} are more than the limit of {limit:,}")


def is_within_limits(tasks: int, processors: int) -> bool:
    return processors <= PROCESSORS and tasks * processors <= CELLS


def check_marks(mark: bytes, content: bytes, spare: int = 0) -> None:
    """Refuses too many tasks without parsing, by a regular expression that matches once for each.

    Args:
        spare: how many matches may be something else than a task.
    """
    if next(itertools.islice(re.finditer(mark, content), TASKS + spare, None), None):
        raise InputError(f"there are more tasks than the limit of {TASKS:,}")
