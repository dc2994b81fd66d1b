"""What is free of one resource over time, in plain Python, for those who cannot wait for a compiler."""

import bisect
from collections.abc import Sequence


class Profile:
    """`free[i]` holds from `moments[i]` to the next moment. Amounts are whole, and time begins at 0."""

    def __init__(self, capacity: int) -> None:
        self.moments, self.free = [0.0], [capacity]

    def earliest(self, start: float, time: float, amount: int) -> float:
        """The first moment from `start` on at which the amount is free for this long. It must fit at last."""
        moments, free = self.moments, self.free
        for at in range(bisect.bisect_right(moments, start) - 1, len(moments)):
            if moments[at] >= start + time:
                break
            if free[at] < amount:
                start = moments[at + 1]
        return start

    def take(self, start: float, finish: float, amount: int) -> None:
        first, last = self._boundary(start), self._boundary(finish)
        self.free[first:last] = [free - amount for free in self.free[first:last]]
        for at in sorted({first, last} - {0}, reverse=True):
            if self.free[at] == self.free[at - 1]:
                del self.moments[at], self.free[at]

    def _boundary(self, moment: float) -> int:
        at = bisect.bisect_left(self.moments, moment)
        if self.moments[at : at + 1] != [moment]:
            self.moments.insert(at, moment)
            self.free.insert(at, self.free[at - 1])
        return at


Draws = Sequence[tuple[Profile, int]]


def earliest_start(draws: Draws, start: float, time: float) -> float:
    """The first moment from `start` on at which each profile has its amount free for this long."""
    while True:
        tried = start
        for profile, amount in draws:
            start = profile.earliest(start, time, amount)
        if start == tried or len(draws) == 1:
            return start


def occupy(draws: Draws, start: float, finish: float) -> None:
    for profile, amount in draws:
        profile.take(start, finish, amount)
