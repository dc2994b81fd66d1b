"""Finds the tasks, machines, families and jobs that a user gives by name or by number."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxsched._model.errors import InputError

_MOST_LISTED = 8


class Names:
    """`count` things of one kind. Those without a name go by their numbers, also as text."""

    def __init__(self, noun: str, count: int, names: Sequence[str] | None = None) -> None:
        self.noun, self.count, self._names = noun, count, names
        self._index = {name: at for at, name in enumerate(names or ())}

    def get(self, given: Any) -> int | None:
        if isinstance(given, str):
            if self._names or not given.isdecimal():
                return self._index.get(given)
            given = int(given)
        is_index = isinstance(given, numbers.Real) and 0 <= float(given) < self.count and not float(given) % 1
        return int(given) if is_index else None

    def find(self, given: Any, where: str) -> int:
        if (index := self.get(given)) is not None:
            return index
        names = self._names or ()
        known = ", ".join(map(repr, names[:_MOST_LISTED])) + " and more" * (len(names) > _MOST_LISTED)
        known = known or (f"0 to {self.count - 1}" if self.count else "none")
        raise InputError(f"{where} names the unknown {self.noun} {given!r}; there are {known}")

    def spread(self, given: Any, default: float, where: str) -> Any:
        """A mapping from names as a list with `default` for the others. Anything else stays as it is."""
        if not isinstance(given, Mapping):
            return given
        values = [default] * self.count
        for name, value in given.items():
            values[self.find(name, where)] = default if value is None else value
        return values


def numbered(
    field: str, labels: Any, tasks: int, names: Sequence[str] | None
) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """`[n]` numbers for the tasks' labels, with -1 for `None`, and the labels' names if they are text.

    Without `names`, texts are numbered in the order in which they first come.
    """
    if (
        isinstance(labels, str | Mapping)
        or not isinstance(labels, Iterable)
        or len(labels := list(labels)) != tasks
    ):
        raise InputError(f"{field} must be a list with a name or a number for each of the {tasks} tasks")
    if names is None and any(isinstance(label, str) for label in labels):
        labels = [None if label is None else str(label) for label in labels]
        names = tuple(dict.fromkeys(label for label in labels if label is not None))
    known = Names(field, len(names) if names else 2**24, names)
    index = [-1 if label is None or label == -1 else known.find(label, field) for label in labels]
    return np.array(index, np.int32), tuple(names) if names else None
