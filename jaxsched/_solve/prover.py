"""CP-SAT beside the core. Each gets the other's best plan, and the incumbent gets CP-SAT's bounds."""

import dataclasses
import math
import warnings

import numpy as np

from jaxsched._exact import process
from jaxsched._exact.statement import Clash, Cutoff, Found
from jaxsched._exact.stating import OBJECTIVES, Translation
from jaxsched._model.schedule import Schedule
from jaxsched._model.topology import parents_first
from jaxsched._objectives import completion
from jaxsched._objectives.weighted import Weighted
from jaxsched._solve.devices.cpu import cpu_cores
from jaxsched._solve.goal import simplified, weights_of
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request

NAME = "CP-SAT"
# On more tasks than this a proof is unlikely, and the core makes better use of the time. Greatest lags and
# the lack of any plan are what CP-SAT is good at, so they have limits of their own.
MOST_TASKS, _MOST_WITH_LAGS, _MOST_WITHOUT_A_PLAN = 100, 250, 600
_MOST_OPTIONS, _MOST_LINKS = 3000, 2**19
# It takes this long to start, and less if it has run before.
_LEAST_SECONDS, _LEAST_SECONDS_WARM = 1.5, 0.2
_MOST_WORKERS = 8
# A gap of this share is taken for rounding, and ends the run without a proof.
_ROUNDING = 1e-5
# Without a plan, it starts once the core has had this share of the time.
_SHARE_FOR_A_PLAN = 0.1


def may_pay(request: Request, has_plan: bool = True) -> bool:
    """Whether CP-SAT can state the request, and it is small enough."""
    problem, tables = request.problem, request.tables.arrays
    most = _MOST_WITHOUT_A_PLAN if not has_plan else _MOST_WITH_LAGS if tables.get("patience") else MOST_TASKS
    if len(problem.times) > most or problem._begun or not request.timed or not request.in_one_process:
        return False
    is_small = (
        tables["choice_count"].sum() <= _MOST_OPTIONS
        and len(problem.edges) * tables["modes"] ** 2 <= _MOST_LINKS
    )
    return bool(is_small and weights_of(simplified(request).objective).keys() <= {*OBJECTIVES})


class Prover:
    """It starts CP-SAT when that is likely to pay, and must be closed."""

    def __init__(self, incumbent: Incumbent, is_wanted: bool) -> None:
        self._incumbent, self._request = incumbent, incumbent.request
        self._is_wanted = is_wanted and self._request.exact and process.is_installed()
        self._process: process.Process | None = None
        self._told, self._gained, self._value = math.inf, 0.0, math.inf

    @property
    def is_running(self) -> bool:
        return self._process is not None and not self._process.is_done

    @property
    def has_settled(self) -> bool:
        """Whether it has ended with a clash, or with a bound that is under the best plan only by rounding."""
        incumbent = self._incumbent
        if self._process is None or self.is_running:
            return False
        is_close = incumbent.best is not None and incumbent.objective_bound >= incumbent.value * (
            1 - _ROUNDING
        )
        return incumbent.clash is not None or (
            is_close and not incumbent.proven and not incumbent.may_be_prompter
        )

    def exchange(self, seconds: float) -> list[Schedule]:
        """Returns CP-SAT's new plans. A core that no longer gains waits so long, to leave it room."""
        incumbent, now = self._incumbent, self._request.clock.seconds
        if incumbent.value < self._value:
            self._gained, self._value = now, incumbent.value
        if self._is_wanted and self._is_due(now):
            self._start()
        if not self._process or not self.is_running:
            return []
        self._tell_best(self._process)
        is_stuck, plans = now > 2 * self._gained or incumbent.clash is not None, []
        for message in self._process.heard(min(seconds * is_stuck, max(self._request.seconds - now, 0))):
            if isinstance(message, Found):
                plans.append(message)
            elif isinstance(message, Clash):
                incumbent.clash = message._replace(give=message.give / self._translation.ticks.scale)
            elif not self._request.objective.is_priced:
                incumbent.raise_objective_bound(message / self._translation.scale)
        if self._process.is_done and self._process.has_crashed:
            warnings.warn("CP-SAT has failed, so the search goes on without it", stacklevel=2)
        return [self._offer(found) for found in plans[-1:]]

    def close(self) -> None:
        if self._process:
            # After a proof it is about to say that it is done.
            list(self._process.heard(0.01 * self._incumbent.proven))
            self._process.release()

    def _is_due(self, now: float) -> bool:
        request, has_plan = self._request, self._incumbent.best is not None
        if self._incumbent.proven or request.seconds - now < (
            _LEAST_SECONDS_WARM if process.is_warm() else _LEAST_SECONDS
        ):
            return False
        return may_pay(request, has_plan or now < _SHARE_FOR_A_PLAN * request.seconds)

    def _start(self) -> None:
        request, problem, measure = self._request, self._request.problem, self._request.objective.measure
        self._is_wanted, deadlines = False, {"{} ends by {:g}": problem.deadline}
        if request.deadline is not None:
            deadlines[f"all tasks end by {request.deadline:g}"] = np.full(len(problem.due), request.deadline)
        if request.due_counts:
            deadlines["{} is due at {:g}"] = completion.due_of_tasks(problem)
        try:
            self._process = process.Process.taken()
        except OSError as error:
            warnings.warn(f"CP-SAT cannot start ({error}), so the search goes on without it", stacklevel=2)
            return
        orders = completion.orders_of(problem, measure.weights if isinstance(measure, Weighted) else 1)
        self._translation = Translation(problem, weights_of(simplified(request).objective), orders, deadlines)
        self._process.tell((self._translation.statement, min(max(cpu_cores() // 2, 1), _MOST_WORKERS)))
        if self._incumbent.best is None:
            self._process.tell(Cutoff(None, None))
        self._incumbent.record(search=NAME)

    def _tell_best(self, solver: process.Process) -> None:
        best, translation = self._incumbent.best, self._translation
        value = (
            self._incumbent.rating.makespan if self._request.objective.is_priced else self._incumbent.value
        )
        if best is not None and value < self._told:
            self._told, under = (
                value,
                math.ceil(value * translation.scale * (1 - 1e-11)) - 1 - translation.slack,
            )
            solver.tell(Cutoff(under, translation.found(best, under + 1)))

    def _offer(self, found: Found) -> Schedule:
        problem, tables, plan = self._request.problem, self._request.tables, self._translation.schedule(found)
        plan = dataclasses.replace(plan, order=parents_first(problem.edges, plan.order))
        if not problem._rules:
            # Its processors stand for sites, whose cores the core hands out.
            plan = tables.schedule(tables.place(plan))
        self._incumbent.offer(plan)
        return plan
