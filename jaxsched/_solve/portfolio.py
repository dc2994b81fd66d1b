"""Which of the core's searches runs next. This is the one place where `solve` chooses among them.

The first search leaves out every constraint that its objective's fastest search can do without. If some
of them spoil its plans, a second search is made that minds those, and so on. A search gets the time for as
long as its own plans are no better than the best that keeps to everything, since only then can it gain.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from jaxsched._core.population import Population, Settings
from jaxsched._core.tables import Placed, Score, Tables
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._model.by_site import possible_times
from jaxsched._model.padding import sited
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem
from jaxsched._model.rules.plain import relaxed
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.money import cost
from jaxsched._objectives.objective import MAKESPAN, TARDINESS
from jaxsched._objectives.quantile import Quantile
from jaxsched._solve.goal import BUDGET, DEADLINES, goal_of, limits_in, simplified, with_tardiness
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.checkpoint import Snapshot, part, prefixed
from jaxsched._solve.starts import first_plans, heft_plan
from jaxsched._timing.replay import replay

RESOURCES, PORTS, RULES = "resources", "ports", "rules"
_CONSTRAINTS = DEADLINES, BUDGET, RESOURCES, PORTS, RULES
# Rules that lengthen HEFT's plan by more than this share are minded from the start.
_BINDING = 0.02
# In a flow shop, whole jobs move for a share of the time that grows with the tasks, between these two.
_LEAST_LINE, _MOST_LINE, _LINE_A_TASK = 0.2, 0.95, 0.001
# So much of the time may go to finding an equally good plan that is less late.
_SHARE_FOR_DUE_TIMES = 0.1
# A constraint that costs a plan less than this share has not spoilt it.
_HARMLESS = 0.002
# A search whose own best is this much under the true best gets half of the time that reaches it.
_EVEN_GAP = 0.02
_LEAST_SHARE, _SHARE_BEYOND_LIMITS = 0.02, 0.1
# From this progress on, the time goes to plans that keep to everything.
_LAST_STRETCH = 0.85
# With cores that are many and alike, choosing among machines is faster than any search on processors.
_MOST_PROCESSORS = 128
# Where the core only estimates the score, judging plans truly may take about this share of the time. It
# costs so much work for each task, with ports and for a quantile.
_JUDGING_SHARE, _PORTS_WORK, _QUANTILE_WORK = 0.2, 150, 1000
_FEWEST_JUDGED, _MOST_JUDGED_AT_ONCE = 4, 5
# For a quantile, the share of the time for length grows with the tasks, between these two.
_LEAST_SPRINT, _MOST_SPRINT, _SPRINT_A_TASK = 0.3, 0.7, 0.005

# It runs a population for one generation, between two degrees of cooling, and returns the best plan.
Run = Callable[[Population, tuple[float, float], Incumbent], Placed]


class Search:
    """A population that minds some of the request's constraints.

    Attributes:
        promised: its best score, which holds unless another constraint spoils that plan.
        stricter: the search that also minds the constraints that have done so.
    """

    def __init__(
        self, incumbent: Incumbent, minded: frozenset[str], settings: Settings, by_jobs: bool = False
    ) -> None:
        self.incumbent, self.minded, request = incumbent, minded, incumbent.request
        problem = _relaxed(request.problem, minded)
        self.tables = request.tables if problem is request.problem else Tables(problem, request.origin)
        self.population = Population(
            self.tables, goal_of(request, self.tables, minded & {DEADLINES, BUDGET}), settings, by_jobs
        )
        self.promised, self.credit = Score(math.inf, math.inf, math.inf), 0.5
        self.stricter: Search | None = None
        self._is_estimate = PORTS in minded or isinstance(request.objective.measure, Quantile)
        # With ports, this is the estimated makespan over the simulated one. Deadlines are scaled by it.
        self._calibration = 1.0

    def add(self, plan: Schedule) -> None:
        self.report(self.population.add(self.tables.given(plan)))

    def report(self, placed: Placed) -> None:
        """Offers a plan to the incumbent, and to the stricter search if some constraint spoils it."""
        if placed.rating >= self.promised and not self._is_estimate:
            return
        self.promised, plan = min(placed.rating, self.promised), self.tables.schedule(placed)
        run = self.incumbent.offer_placed(placed) if RULES in self.minded else self.incumbent.offer(plan)
        if PORTS in self.minded:
            run = min(run, self.incumbent.offer_sites(plan), key=lambda one: one.makespan)
            self._calibrate(placed, run)
        if spoilers := self._spoilers(plan, run):
            self.stricter = self.stricter or Search(
                self.incumbent, self.minded | spoilers, self.population.settings
            )
            self.stricter.add(plan)

    def advance(self, run: Run, progress: tuple[float, float]) -> None:
        plans = [run(self.population, progress, self.incumbent)]
        if self._is_estimate:
            work = len(self.tables.problem.times) * (_PORTS_WORK if PORTS in self.minded else _QUANTILE_WORK)
            in_all = max(int(_JUDGING_SHARE * self.population.settings.run_work / work), _FEWEST_JUDGED)
            before, after = (int(share * in_all) for share in progress)
            count = min(after - before, _MOST_JUDGED_AT_ONCE)
            plans = [*plans, *self.population.members(max(count - 1, 0))][:count]
        for placed in plans:
            self.report(placed)

    def takes_turn(self, progress: float) -> bool:
        """Whether this search runs the next generation, and not a stricter one."""
        self.credit += self._share(progress)
        is_due = self.credit >= 1
        self.credit -= is_due
        return is_due

    def snapshot(self) -> Snapshot:
        numbers = {
            "promised": np.array(self.promised),
            "credit": self.credit,
            "calibration": self._calibration,
        }
        state = numbers | prefixed("members", self.population.state())
        if self.stricter:
            minded = [name in self.stricter.minded for name in _CONSTRAINTS]
            state |= prefixed("stricter", self.stricter.snapshot() | {"minded": np.array(minded)})
        return state

    def restore(self, state: Snapshot) -> None:
        self.promised, self.credit = Score(*state["promised"].tolist()), float(state["credit"])
        self._scale_deadlines(float(state["calibration"]))
        self.population.restore(part("members", state))
        if stricter := part("stricter", state):
            minded = frozenset(np.array(_CONSTRAINTS)[stricter["minded"]].tolist())
            self.stricter = Search(self.incumbent, minded, self.population.settings)
            self.stricter.restore(stricter)

    def _share(self, progress: float) -> float:
        incumbent, request = self.incumbent, self.incumbent.request
        if self.stricter is None:
            return 1.0
        if incumbent.best is None:
            # No limit helps a search to a plan that is short enough.
            is_too_long = self.promised.makespan + request.origin > request.limits.due.max()
            return 1.0 if is_too_long and simplified(request).objective.is_makespan else _SHARE_BEYOND_LIMITS
        true = incumbent.rating.value - incumbent.offset
        if simplified(request).objective.is_makespan:
            true = incumbent.rating.makespan - request.origin
        gap = (
            (true - self.promised.value) / max(self.promised.value, 1e-300)
            if true > self.promised.value
            else 0
        )
        if gap > _HARMLESS and progress > _LAST_STRETCH:
            return 0.0
        return max(1 / (1 + min(gap / _EVEN_GAP, 1e3) ** 2), _LEAST_SHARE)

    def _spoilers(self, plan: Schedule, run: Schedule) -> set[str]:
        """The constraints left out here that make the true `run` of a plan worse than it was promised."""
        request, problem = self.incumbent.request, self.incumbent.request.problem
        left_out = (limits_in(request) | _timelines_in(problem)) - self.minded
        if not left_out or math.isinf(run.makespan):
            return left_out & {RULES}
        unshared = (
            replay(without_ports(problem), plan) if problem._ports and left_out & {RESOURCES, PORTS} else run
        )

        def is_later(one: Schedule, other: Schedule) -> bool:
            return bool((one.finish - other.finish).max() > _HARMLESS * (other.makespan - request.origin))

        tests = {
            DEADLINES: lambda: (run.finish > request.limits.due).any(),
            BUDGET: lambda: cost(problem, run) > request.limits.budget,
            RESOURCES: lambda: is_later(unshared, plan),
            PORTS: lambda: is_later(run, unshared),
            RULES: lambda: is_later(run, plan),
        }
        return {name for name in left_out if tests[name]()}

    def _calibrate(self, placed: Placed, run: Schedule) -> None:
        if DEADLINES in self.minded and self.tables.origin < run.makespan < math.inf:
            ratio = placed.rating.makespan / (run.makespan - self.tables.origin)
            self._scale_deadlines(self._calibration**0.8 * ratio**0.2)

    def _scale_deadlines(self, calibration: float) -> None:
        self._calibration = calibration
        if DEADLINES in self.minded:
            due = self.incumbent.request.limits.due - self.tables.origin
            self.population.arrays["deadline"][:] = calibration * due


class Portfolio:
    """All searches for one request.

    Where a short plan is what is lacking, a search for the makespan alone runs first, as a sprint.
    """

    def __init__(self, incumbent: Incumbent, settings: Settings) -> None:
        self._incumbent, self._settings, request = incumbent, settings, incumbent.request
        problem, minded = request.problem, set()
        if simplified(request).objective.is_priced:
            minded |= limits_in(request)
        if problem._sites and not _can_relax_resources(problem):
            minded.add(RESOURCES)
        if problem._rules and _rules_bind(incumbent):
            # Only the general walk knows the rules, so leaving the limits out would gain nothing.
            minded |= {RULES} | limits_in(request)
        self._first = Search(incumbent, frozenset(minded), settings)
        self._line: Search | None = None
        self._line_share = 0.0
        if self._first.population.has_line:
            self._line = Search(incumbent, frozenset(minded), settings, by_jobs=True)
            arrays = self._line.population.arrays
            is_all = problem.same_order is not None and problem.same_order.all()
            is_all = is_all or arrays["never_waits"] or arrays["line_stages"] == 1
            # A search that leaves some constraint out may need a stricter one after it.
            is_all = is_all and (limits_in(request) | _timelines_in(problem)) <= minded
            self._line_share = (
                1.0 if is_all else float(np.clip(_LINE_A_TASK * len(problem.times), _LEAST_LINE, _MOST_LINE))
            )
        self._prompt: Portfolio | None = None
        self._prompt_since = 0.0
        self._sprint: Portfolio | None = None
        self._sprint_share = 0.0
        if isinstance(request.objective.measure, Quantile):
            self._sprint_share = float(
                np.clip(_SPRINT_A_TASK * len(problem.times), _LEAST_SPRINT, _MOST_SPRINT)
            )

    def begin(self, plans: list[Schedule]) -> None:
        first = self._first
        for plan in plans:
            for search in filter(None, (first if self._line_share < 1 else None, self._line)):
                search.add(plan)
        # HEFT's plan without the resources shows at once whether they bind.
        if self._incumbent.request.problem._sites and RESOURCES not in first.minded:
            first.report(first.population.add(first.tables.place()))

    def add(self, plan: Schedule) -> None:
        for search in [*self._searches(), *filter(None, [self._line])]:
            search.add(plan)

    def advance(self, run: Run, progress: tuple[float, float]) -> None:
        """Runs one generation of the search whose turn it is."""
        begins, share, incumbent = progress[0], self._sprint_share, self._incumbent
        if incumbent.may_be_prompter and (incumbent.proven or begins >= 1 - _SHARE_FOR_DUE_TIMES):
            self._advance_prompt(run, progress)
        elif self._line and (
            self._line_share == 1 or (begins < self._line_share and not self._line.stricter)
        ):
            self._advance_line(run, (begins / self._line_share, min(progress[1] / self._line_share, 1)))
        elif begins < share:
            self._advance_sprint(run, (begins / share, min(progress[1] / share, 1)))
        elif self._misses_deadline():
            self._advance_sprint(run, progress)
        else:
            search, share = self._first, share or (self._line_share if begins >= self._line_share else 0)
            while search.stricter and not search.takes_turn(begins):
                search = search.stricter
            search.advance(run, ((begins - share) / (1 - share), (progress[1] - share) / (1 - share)))

    def snapshot(self) -> Snapshot:
        state = prefixed("first", self._first.snapshot()) | prefixed("leader", self._incumbent.snapshot())
        state |= prefixed("line", self._line.snapshot()) if self._line else {}
        return state | (prefixed("sprint", self._sprint.snapshot()) if self._sprint else {})

    def restore(self, state: Snapshot) -> None:
        self._incumbent.restore(part("leader", state))
        self._first.restore(part("first", state))
        if self._line:
            self._line.restore(part("line", state))
        if sprint := part("sprint", state):
            self._sprint = self._new_sprint()
            heft_plan(self._sprint._incumbent)
            self._sprint.restore(sprint)

    def _advance_line(self, run: Run, progress: tuple[float, float]) -> None:
        """One order of jobs is also the best start where the order is free."""
        assert self._line
        before = self._incumbent.leader
        self._line.advance(run, progress)
        if (plan := self._incumbent.leader) and plan is not before and self._line_share < 1:
            self._first.add(plan)

    def _advance_prompt(self, run: Run, progress: tuple[float, float]) -> None:
        """Searches for the least tardiness among plans that end no later than the best."""
        incumbent = self._incumbent
        assert incumbent.best
        if self._prompt is None:
            request, self._prompt_since = incumbent.request, progress[0]
            if request.objective.is_makespan:
                ends = np.full(len(request.problem.times), incumbent.best.makespan)
                ends = (
                    ends if request.problem.deadline is None else np.minimum(ends, request.problem.deadline)
                )
                request = dataclasses.replace(
                    request, problem=dataclasses.replace(request.problem, deadline=ends), objective=TARDINESS
                )
            else:
                request = dataclasses.replace(request, objective=with_tardiness(request, incumbent.best))
            settings = self._settings._replace(run_work=self._settings.run_work * _SHARE_FOR_DUE_TIMES)
            prompt = Incumbent(dataclasses.replace(request, initial=[incumbent.best]))
            prompt.is_settled = True
            self._prompt = Portfolio(prompt, settings)
            self._prompt.begin(first_plans(prompt))
        first, last = (min((share - self._prompt_since) / _SHARE_FOR_DUE_TIMES, 1) for share in progress)
        self._prompt.advance(run, (first, last))
        if plan := self._prompt._incumbent.best:
            incumbent.offer_replayed(plan)
        incumbent.is_settled = last >= 1

    def _searches(self) -> Iterator[Search]:
        search: Search | None = self._first
        while search:
            yield search
            search = search.stricter

    def _misses_deadline(self) -> bool:
        request, sprint = self._incumbent.request, self._sprint
        if request.deadline is None or self._incumbent.best or simplified(request).objective.is_makespan:
            return False
        incumbent = sprint._incumbent if sprint else self._incumbent
        return incumbent.rating.makespan > request.limits.due.max() and not (sprint and incumbent.optimal)

    def _new_sprint(self) -> "Portfolio":
        request, measure = self._incumbent.request, self._incumbent.request.objective.measure
        problem = measure.cautious(request.problem) if isinstance(measure, Quantile) else request.problem
        short = Incumbent(
            dataclasses.replace(request, problem=problem, objective=MAKESPAN, deadline=None, budget=None)
        )
        if problem is request.problem:
            short.raise_bound(self._incumbent.bound)
        return Portfolio(short, self._settings)

    def _advance_sprint(self, run: Run, progress: tuple[float, float]) -> None:
        before = self._sprint._incumbent.leader if self._sprint else None
        if self._sprint is None:
            self._sprint = self._new_sprint()
            self._sprint.begin(first_plans(self._sprint._incumbent))
        self._sprint.advance(run, progress)
        if (plan := self._sprint._incumbent.leader) and plan is not before:
            self._incumbent.offer(plan)
            self.add(plan)


def _timelines_in(problem: Problem) -> set[str]:
    kinds = (RESOURCES, problem._sites), (PORTS, problem._ports), (RULES, problem._rules)
    return {name for name, present in kinds if present}


def _rules_bind(incumbent: Incumbent) -> bool:
    """Whether they are part of what is to be chosen, or spoil a plan that is made without them."""
    request, problem = incumbent.request, incumbent.request.problem
    if any(one is not None for one in (problem.modes, problem.holds, problem.same_order, problem._begun)) or (
        problem.lags and (problem.lags.most == 0).all()
    ):
        return True
    plan = heft_on_host(relaxed(problem))
    run = incumbent.offer(plan)
    return bool(
        run.makespan > plan.makespan * (1 + _BINDING)
        or goal_of(request, request.tables, frozenset()).get("setup_time")
    )


def _can_relax_resources(problem: Problem) -> bool:
    """Whether what is left is a problem in which each task has a processor to itself."""
    return bool((problem.cores == 1).all()) and len(problem.machine) <= _MOST_PROCESSORS


def _relaxed(problem: Problem, minded: frozenset[str]) -> Problem:
    if problem._rules:
        return problem if RULES in minded else relaxed(problem)
    if problem._sites and RESOURCES not in minded:
        problem = dataclasses.replace(problem, times=possible_times(problem), _sites=None)
    if PORTS not in minded:
        return without_ports(problem)
    # Data moves between machines, so the search chooses those, and leaves the cores to the simulation.
    return problem if problem._sites else sited(dataclasses.replace(problem, needs={}))
