"""How large a problem may be that is read, written or generated."""

from jaxsched._model.errors import InputError

TASKS = 200_000
EDGES = 2**23
PROCESSORS = 4096
CELLS = 2**27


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


def check_cells(count: int, what: str) -> None:
    if count > CELLS:
        raise InputError(f"{count:,} {what} are more than the limit of {CELLS:,}")


def is_within_limits(tasks: int, processors: int) -> bool:
    return processors <= PROCESSORS and tasks * processors <= CELLS
