"""How large a file may be. Readers find the limits of its problem here too."""

import itertools
import re

from jaxsched._model.errors import InputError
from jaxsched._model.size_limits import CELLS, EDGES, PROCESSORS, TASKS, check_size, is_within_limits

__all__ = ["CELLS", "EDGES", "PROCESSORS", "TASKS", "check_size", "is_within_limits"]

FILE_BYTES = 2**30
NESTING = 64
ALIASED = 2**22


def check_marks(mark: bytes, content: bytes, spare: int = 0) -> None:
    """Refuses too many tasks without parsing, by a regular expression that matches once for each.

    Args:
        spare: how many matches may be something else than a task.
    """
    if next(itertools.islice(re.finditer(mark, content), TASKS + spare, None), None):
        raise InputError(f"there are more tasks than the limit of {TASKS:,}")
