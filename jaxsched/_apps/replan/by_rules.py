"""The rest of a run with rules. The past stays in it, since lags, setups and stocks reach back."""

import dataclasses
from typing import Any

import numpy as np

from jaxsched._apps.replan.progress import Past
from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import listed
from jaxsched._model.errors import ImpossibleError, NoScheduleError
from jaxsched._model.problem import Problem, laid_out
from jaxsched._model.rules.layout import Begun, OldPlan
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import build_topology, parents_first


class WholeRun:
    """A `Remainder` whose `problem` has all tasks, of which those that have begun cannot move."""

    def __init__(self, whole: Problem, past: Past) -> None:
        stays, self.tasks, self._edges = past.stays, np.flatnonzero(~past.stays), whole.edges
        # What lies wholly in the past is taken as it stands.
        ahead, lags, modes = ~stays[whole.edges[:, 1]], whole.lags, whole.modes
        lags = lags and lags._taken("l", np.flatnonzero(~stays[lags.before] | ~stays[lags.after]))
        read_until, (parent, child) = np.zeros(len(stays)), whole.edges[~ahead].T
        np.maximum.at(read_until, parent, past.finish[child])
        columns = np.maximum(past.processor, 0), past.mode, past.start, past.finish
        limits = {name: getattr(whole, name) for name in ("deadline", "latest_start", "fixed_start")}
        eased: dict[str, Any] = {
            name: np.where(stays, np.inf, one) for name, one in limits.items() if one is not None
        }
        self.problem = _laid_out(
            whole,
            times=np.where(past.lost, np.inf, whole.times),
            modes=modes and modes.replace(times=np.where(past.lost, np.inf, modes.times)),
            release=np.maximum(whole.release, past.now),
            edges=whole.edges[ahead],
            data=whole.data[ahead],
            lags=lags if lags and len(lags.before) else None,
            _topology=build_topology(whole.edges[ahead], len(whole.times), len(whole.machine), None),
            _begun=Begun(past.now, stays, *columns, past.lost, read_until),
            **eased,
        )
        start, finish = (np.nan_to_num(times, posinf=0) for times in (past.start, past.finish))
        old, tables = (
            Schedule(past.processor, start, finish, past.order, np.inf, past.mode),
            Tables(self.problem),
        )
        self.first_plan = tables.retime(old, judges=True)
        self.unchanged = bool(np.isfinite(self.first_plan.makespan))
        if not self.unchanged:
            # With an old plan, the decoder keeps each machine's order, and places only the homeless anew.
            in_turn = self.steadied(OldPlan(0, past.processor, past.mode, start, finish))
            self.first_plan = listed(Tables(in_turn), old)
        if np.isinf(self.first_plan.makespan):
            self.first_plan = min(self.first_plan, listed(tables, old), key=lambda plan: plan.makespan)

    def steadied(self, old: OldPlan) -> Problem:
        """The `problem` in which each move away from the old plan has its price."""
        assert self.problem._begun
        return dataclasses.replace(self.problem, _begun=self.problem._begun._replace(old=old))

    def joined(self, plan: Schedule) -> Schedule:
        return dataclasses.replace(plan, order=parents_first(self._edges, plan.order))


def with_pins(problem: Problem, pinned: np.ndarray, plan: Schedule, start: np.ndarray) -> Problem:
    """The rest of a run, in which `[n]` pinned tasks have these starts, and the plan's machines and modes."""
    elsewhere = pinned[:, None] & (problem.machine != problem.machine[plan.processor, None])
    changes: dict[str, Any] = {
        "times": np.where(elsewhere | (pinned & (plan.mode > 0))[:, None], np.inf, problem.times),
        "fixed_start": np.where(
            pinned, start, np.inf if problem.fixed_start is None else problem.fixed_start
        ),
    }
    if modes := problem.modes:
        is_other = pinned[:, None] & (plan.mode[:, None] != 1 + np.arange(modes.cores.shape[1]))
        changes["modes"] = modes.replace(
            times=np.where(elsewhere[:, None] | is_other[..., None], np.inf, modes.times)
        )
    return _laid_out(problem, **changes)


def _laid_out(problem: Problem, **changes: Any) -> Problem:
    try:
        return laid_out(dataclasses.replace(problem, **changes))
    except ImpossibleError as error:
        raise NoScheduleError(
            f"no feasible schedule was found, and one is impossible: {error}", True
        ) from None
