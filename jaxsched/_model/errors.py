"""The errors that we raise. All are `ValueError`s."""

from collections.abc import Sequence
from typing import Any


class InputError(ValueError):
    """An argument or a file that does not describe what it should."""


class ImpossibleError(InputError):
    """A problem whose rules cannot all hold, as is plain without any search."""


class InvalidScheduleError(ValueError):
    """A schedule that breaks the rules of its problem."""


class NoScheduleError(ValueError):
    """A problem for which no feasible schedule was found.

    Attributes:
        impossible: whether it is proven that there is none.
        closest: of the schedules that were found, the one that breaks the rules least; or `None`.
        clash: rules in words that cannot all hold, if CP-SAT has shown that.
    """

    def __init__(
        self, message: str, impossible: bool = False, closest: Any = None, clash: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.impossible, self.closest, self.clash = impossible, closest, tuple(clash)
