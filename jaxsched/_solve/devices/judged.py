"""A search whose fitness only estimates what ports do to a plan. The host simulates some of its plans."""

import itertools

import numpy as np

from jaxsched._solve.devices.islands import Islands
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.run import Report
from jaxsched._timing.plan import Plan

# Simulating may take this share of the time, at first and at the end.
_FIRST_SHARE, _LAST_SHARE = 0.1, 0.4
# After a run there are at most this many simulations, or without a clock exactly the other number.
_MOST, _UNTIMED = 16, 2


class Judged:
    """The `Runner` of such islands. It reports no fitness, so only simulated values count."""

    best_fitness = np.float32(np.inf)

    def __init__(self, islands: Islands, incumbent: Incumbent) -> None:
        self._islands, self._incumbent, self._credit = islands, incumbent, 0.0
        self._judge(0)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        request = self._incumbent.request
        began = request.clock.seconds
        history, evaluations = self._islands.advance(generation, progress, rounds)
        share = _FIRST_SHARE + (_LAST_SHARE - _FIRST_SHARE) * min(progress[-1], 1)
        self._credit = min(self._credit, 0) + (request.clock.seconds - began) * share / (1 - share)
        count = min(_MOST if request.timed else _UNTIMED, self._islands.size)
        for rank in itertools.takewhile(lambda _: self._credit > 0 or not request.timed, range(count)):
            # The fittest are copies of a few, so later ones lie ever further apart.
            self._judge(rank * max(rank * self._islands.size // (2 * _MOST**2), 1))
        return Report(np.full_like(history, np.inf), evaluations)

    def best_plans(self) -> list[Plan]:
        """The leader's, once the fittest has had its chance."""
        self._judge(0)
        leader = self._incumbent.leader
        return [Plan.of(leader)] if leader else self._islands.best_plans()

    def snapshot(self) -> Snapshot:
        return self._islands.snapshot()

    def _judge(self, rank: int) -> None:
        clock = self._incumbent.request.clock
        began = clock.seconds
        self._incumbent.offer_sites(self._islands.present_plan(rank))
        self._credit -= clock.seconds - began
