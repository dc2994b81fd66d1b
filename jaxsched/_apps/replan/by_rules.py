"""The rest of a run with rules. The past stays in it, since lags, setups and stocks reach back."""

import dataclasses
from typing import Any

import numpy as np

from jaxsched._apps.replan.progress import Past
from jaxsched._core.tables import Tables
from jaxsched._heuristics.on_host import listed
from jaxsched._model.errors import ImpossibleError, NoScheduleError
from jaxsched._model.problem import Problem, laid_out
from jaxsched._model.rules.layout import Begun
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import build_topology, parents_first


class WholeRun:
    """A `Remainder` whose `problem` has all tasks, of which those that have begun cannot move."""

    def __init__(self, whole: Problem, past: Past) -> None:
        stays, self.tasks = past.stays, np.flatnonzero(~past.stays)
        begun = Begun(
            past.now, stays, np.maximum(past.processor, 0), past.mode, past.start, past.finish, past.lost
        )
        # What lies wholly in the past is taken as it stands.
        ahead, lags, modes = ~stays[whole.edges[:, 1]], whole.lags, whole.modes
        lags = lags and lags._taken("l", np.flatnonzero(~stays[lags.before] | ~stays[lags.after]))
        limits = {name: getattr(whole, name) for name in ("deadline", "latest_start", "fixed_start")}
        eased: dict[str, Any] = {
            name: np.where(stays, np.inf, one) for name, one in limits.items() if one is not None
        }
        try:
            self.problem = laid_out(
                dataclasses.replace(
                    whole,
                    times=np.where(past.lost, np.inf, whole.times),
                    modes=modes and modes.replace(times=np.where(past.lost, np.inf, modes.times)),
                    release=np.maximum(whole.release, past.now),
                    edges=whole.edges[ahead],
                    data=whole.data[ahead],
                    lags=lags if lags and len(lags.before) else None,
                    _topology=build_topology(whole.edges[ahead], len(whole.times), len(whole.machine), None),
                    _begun=begun,
                    **eased,
                )
            )
        except ImpossibleError as error:
            raise NoScheduleError(
                f"no feasible schedule was found, and one is impossible: {error}", True
            ) from None
        self._edges, tables = whole.edges, Tables(self.problem)
        old = Schedule(
            past.processor, np.nan_to_num(past.start, posinf=0), past.finish, past.order, np.inf, past.mode
        )
        self.first_plan = tables.retime(old, judges=True)
        self.unchanged = bool(np.isfinite(self.first_plan.makespan))
        if not self.unchanged:
            self.first_plan = listed(tables, old)

    def joined(self, plan: Schedule) -> Schedule:
        return dataclasses.replace(plan, order=parents_first(self._edges, plan.order))
