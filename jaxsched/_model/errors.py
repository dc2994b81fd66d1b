"""The errors that we raise. All are `ValueError`s."""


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
    """

    def __init__(self, message: str, impossible: bool = False) -> None:
        super().__init__(message)
        self.impossible = impossible
