"""What would help a plan most. Each change is tried on the plan's own order, without a search."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import listed, retimed
from jaxsched._model.display import groups_of, machine_names_of, task_titles_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.rules import storage
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import Objective

_FASTER, _MORE, _TRIED = 0.1, 0.25, 4
_LEAST_GAIN = 1e-4


class Remedy(NamedTuple):
    """A change in words, and by how much it would lower the objective."""

    words: str
    gain: float


def remedies(
    problem: Problem,
    plan: Schedule,
    objective: Objective,
    by_group: dict[str, float],
    by_cause: dict[str, float],
) -> list[Remedy]:
    """The best come first. Only the groups and the causes with the largest shares are tried."""
    tables = Tables(problem) if problem._rules else None
    before, found = objective.value(problem, retimed(problem, plan, 1.0, tables)), []

    def faster(tasks: np.ndarray) -> tuple[Problem, Schedule]:
        return problem, retimed(problem, plan, 1 - _FASTER * tasks, tables)

    for words, changed in _trials(problem, plan, [*by_group][:_TRIED], [*by_cause][: 2 * _TRIED], faster):
        with contextlib.suppress(InputError):
            found.append(Remedy(words, float(before - objective.value(*changed()))))
    return sorted(
        (one for one in found if _LEAST_GAIN * before < one.gain < np.inf), key=lambda one: -one.gain
    )


def _trials(
    problem: Problem, plan: Schedule, groups: list[str], causes: list[str], faster: Callable[..., tuple]
) -> Iterator[tuple[str, Callable[[], tuple]]]:
    def replaced(**changes: object) -> tuple[Problem, Schedule]:
        return (changed := problem.replace(**changes)), listed(Tables(changed), plan)

    group = np.array(
        [
            one or title
            for one, title in zip(
                groups_of(problem) or task_titles_of(problem), task_titles_of(problem), strict=True
            )
        ]
    )
    machine = np.array(machine_names_of(problem))[plan.processor]
    for name in groups:
        yield f"{name} takes {_FASTER:.0%} less time", functools.partial(faster, group == name)
    for name in (cause.removeprefix("waiting for ") for cause in causes if cause.startswith("waiting for ")):
        if name in problem.pools:
            size = float(problem.pools[name])
            more = 1 if size < 1 / _MORE**2 else _MORE * size
            pools = problem.pools | {name: size + more}
            yield (
                f"{'one' if more == 1 else f'{_MORE:.0%}'} more of {name}",
                functools.partial(replaced, pools=pools),
            )
        elif name in problem.capacity:
            capacity = problem.capacity | {name: np.ceil((1 + _MORE) * problem.capacity[name])}
            yield f"{_MORE:.0%} more {name}", functools.partial(replaced, capacity=capacity)
        elif name == storage.NAME:
            yield (
                f"{_MORE:.0%} more storage",
                functools.partial(replaced, storage=(1 + _MORE) * problem.storage),
            )
        else:
            yield f"machine {name} is {_FASTER:.0%} faster", functools.partial(faster, machine == name)
    if any(cause.startswith("setups") for cause in causes):
        halves = {"setups": problem.setups / 2, "first_setup": problem.first_setup / 2}
        yield "setups take half as long", functools.partial(replaced, **halves)
    if any(cause.startswith("closures") for cause in causes):
        yield "nothing is ever closed", functools.partial(replaced, closed=None)
    if "transfers" in causes and not problem._ports:
        yield "links are twice as fast", functools.partial(replaced, bandwidth=2 * problem.bandwidth)
