"""Runs any search against the clock: pace, progress, and the stop at the bound."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.pace import Pace
from jaxsched._timing.plan import Plan

# Whoever runs this search as an island takes its plans from the incumbent as it goes.
_SECONDS_BETWEEN_OFFERS = 0.25


class Report(NamedTuple):
    """The best fitness after each generation of a run, and the work done; a row for each request."""

    history: AnyArray
    evaluations: AnyArray


class Runner(Protocol):
    """A search on the padded problems of one request or of several, which has its first generation."""

    @property
    def best_fitness(self) -> AnyArray: ...

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        """Runs one generation for each entry of `progress`."""

    def best_plans(self) -> list[Plan]: ...


def run_search(
    runner: Runner,
    incumbents: Sequence[Incumbent],
    pace: Pace,
    save: Callable[[bool], None] = lambda last: None,
) -> None:
    """Advances until the time or the generations are used up, or Ctrl-C, and offers the best plans.

    Args:
        save: called after each run, and with true at the end.
    """

    def offer() -> None:
        for incumbent, plan in zip(incumbents, runner.best_plans(), strict=True):
            incumbent.offer(plan)

    # After any other error the devices may be gone, and a last save would wait for them.
    try:
        _advance_to_the_end(runner, incumbents, pace, offer, save)
    except KeyboardInterrupt:
        offer()
        save(True)
        raise
    offer()
    save(True)


def _advance_to_the_end(
    runner: Runner,
    incumbents: Sequence[Incumbent],
    pace: Pace,
    offer: Callable[[], None],
    save: Callable[[bool], None],
) -> None:
    request, offered, offered_at = pace.request, np.inf, pace.seconds
    while True:
        fitness = np.atleast_1d(runner.best_fitness)
        is_due = request.timed and pace.seconds >= offered_at + _SECONDS_BETWEEN_OFFERS
        if (fitness < offered).any() and (is_due or all(map(Incumbent.may_be_optimal, incumbents, fitness))):
            offer()
            offered, offered_at = fitness, pace.seconds
        values = (
            min(float(one.in_user_units(own)), one.value)
            for one, own in zip(incumbents, fitness, strict=False)
        )
        request.progress(pace.progress, next(values, np.inf))
        progress, began = pace.next_run(), pace.seconds
        if not len(progress) or (incumbents and all(one.optimal for one in incumbents)):
            return
        if request.mesh and request.mesh.interrupted:
            raise KeyboardInterrupt
        history, work = runner.advance(pace.done, progress, pace.rounds)
        for one, own, spent in zip(incumbents, np.atleast_2d(history), np.atleast_1d(work), strict=False):
            one.record(spent, np.minimum(one.in_user_units(own[: len(progress)]), one.value))
        pace.record(len(progress), pace.seconds - began)
        save(False)
