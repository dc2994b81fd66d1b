"""A problem with modes as one without: in the modes of a schedule, or with a row for each task and mode."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.arrays import AnyArray, namespace

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem


def by_mode(problem: "Problem") -> dict[str, Any]:
    """`times`, `cores`, `holds` and `needs`, each with an axis of modes after the tasks'. It can trace."""
    xp, modes, tasks = namespace(problem), problem.modes, len(problem.times)

    def joined(own: AnyArray, others: AnyArray, *rest: int) -> AnyArray:
        own = xp.zeros((tasks, 1, *rest)) if own is None else xp.asarray(own, float)[:, None]
        if modes is None:
            return own
        others = xp.zeros(modes.cores.shape) if others is None else xp.asarray(others, float)
        return xp.concatenate([own, others], axis=1)

    more = modes.needs if modes else {}
    return {
        "times": joined(problem.times, modes and modes.times),
        "cores": joined(problem.cores, modes and modes.cores),
        "holds": joined(problem.holds, modes and modes.holds, len(problem.rent)),
        "needs": {name: joined(problem.needs.get(name), more.get(name)) for name in problem.needs | more},
    }


def in_modes(problem: "Problem", mode: AnyArray) -> "Problem":
    """The problem in which each task has the time and the needs of its `[n]` mode. It may be traced."""
    if problem.modes is None:
        return problem
    xp, tables = namespace(problem, mode), by_mode(problem)
    tasks, ways = tables["cores"].shape
    # Either may have padding that the other lacks.
    mode = xp.clip(xp.pad(xp.asarray(mode), (0, tasks))[:tasks], 0, ways - 1)
    return _changed(problem, tables, lambda table: xp.asarray(table)[xp.arange(tasks), mode])


def each_mode(problem: "Problem") -> "Problem":
    """What tasks take and hold, in row `task * ways + mode`. Its edges and other rules mean nothing."""
    tables = by_mode(problem)
    rows = _changed(problem, tables, lambda table: table.reshape(-1, *table.shape[2:]))
    return dataclasses.replace(rows, release=np.repeat(problem.release, tables["cores"].shape[1], axis=0))


def _changed(problem: "Problem", tables: dict[str, Any], change: Any) -> "Problem":
    needs = {name: change(need) for name, need in tables.pop("needs").items()}
    arrays = {name: change(table) for name, table in tables.items()}
    return dataclasses.replace(problem, modes=None, needs=needs, **arrays)
