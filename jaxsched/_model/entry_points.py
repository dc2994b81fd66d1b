"""What works with what: the features of a problem that each public function can plan for.

An entry point refuses every feature that its row does not list, and so every new one. The manual's table is
made from these rows, and `tests/test_features.py` holds the functions to them.
"""

from collections.abc import Mapping
from typing import NamedTuple

from jaxsched._model.fields import AVAILABLE, DUE, EDGES, PORTS, POWER, PRICES, RELEASE, RESOURCES


class Support(NamedTuple):
    """One row.

    Attributes:
        names: the functions that share the row.
        honours: the features that it keeps to, or that count in its result.
        unaffected: the features that cannot matter to it.
        reasons: why it refuses some others, and what to do instead.
    """

    names: tuple[str, ...]
    honours: tuple[str, ...]
    unaffected: tuple[str, ...] = ()
    reasons: Mapping[str, str] = {}

    @property
    def handled(self) -> tuple[str, ...]:
        return self.honours + self.unaffected


# A new feature belongs in one of these groups only once every row that uses the group handles it.
_WAITS = EDGES, RELEASE, AVAILABLE
_TIMING = *_WAITS, RESOURCES, PORTS
_GOALS = DUE, PRICES, POWER

_SIMULATED = "their makespan is simulated, by jaxsched.simulate"
_ON_HOST = "their schedules are simulated on the host, outside the XLA program. Use jaxsched.solve"
_ONE_QUEUE = "it queues each task on one processor"
_FIXED_WAITS = (
    "who waits for whom would change from run to run. Plan for the makespan, and see its spread with simulate"
)
_INDEPENDENT = "it is for independent tasks, without edges or release times"
_LOADS = "it only balances the processors' loads"
_SPREAD = (
    "a task that is spread over the processors holds no definite amounts. jaxsched.makespan gives the "
    "gradient of a plan with resources"
)

ROWS = (
    Support(("solve",), _TIMING + _GOALS),
    Support(("replan",), _TIMING + _GOALS),
    Support(("evolve", "init", "step", "decode"), (*_WAITS, RESOURCES, *_GOALS), reasons={PORTS: _ON_HOST}),
    Support(("Config.paper",), (*_WAITS, PORTS, *_GOALS), reasons={RESOURCES: _ONE_QUEUE}),
    Support(("paper_schedule",), (*_WAITS, PORTS), _GOALS, {RESOURCES: _ONE_QUEUE}),
    Support(
        ("pareto",),
        (*_WAITS, RESOURCES, *_GOALS),
        reasons={PORTS: "solve with each of some deadlines or budgets instead"},
    ),
    Support(
        ("gpals",),
        (AVAILABLE,),
        _GOALS,
        {EDGES: _INDEPENDENT, RELEASE: _INDEPENDENT, RESOURCES: _LOADS, PORTS: _LOADS},
    ),
    Support(("heft", "cpop", "peft", "mct", "min_min", "max_min", "sufferage", "evaluate"), _TIMING, _GOALS),
    Support(("upward_rank",), (EDGES, RESOURCES, PORTS), (RELEASE, AVAILABLE, *_GOALS)),
    Support(("lower_bound",), _TIMING, _GOALS),
    Support(("check",), _TIMING, _GOALS),
    Support(("simulate", "criticality"), _TIMING, _GOALS),
    Support(("objectives.quantile",), _WAITS, _GOALS, {RESOURCES: _FIXED_WAITS, PORTS: _FIXED_WAITS}),
    Support(("makespan",), (*_WAITS, RESOURCES), _GOALS, {PORTS: _SIMULATED}),
    Support(("relaxed_makespan",), _WAITS, _GOALS, {RESOURCES: _SPREAD, PORTS: _SIMULATED}),
    Support(
        ("invest",),
        (*_WAITS, RESOURCES),
        _GOALS,
        {PORTS: "it needs gradients; `jaxsched explain` says which port to speed up"},
    ),
    # It plans on a machine of its own, and leaves the problem's processors aside.
    Support(("size",), (EDGES, RELEASE, RESOURCES), (AVAILABLE, PORTS, *_GOALS)),
    Support(
        ("env.reset", "env.step"),
        (*_WAITS, RESOURCES),
        _GOALS,
        {PORTS: "a task's finish there depends on later choices"},
    ),
    Support(("features",), _TIMING, _GOALS),
    Support(("regret",), _TIMING, _GOALS),
    Support(("cost",), (RESOURCES, PRICES), (*_WAITS, PORTS, DUE, POWER)),
    Support(("energy",), (RESOURCES, POWER), (*_WAITS, PORTS, DUE, PRICES)),
    Support(("metrics",), (EDGES, RESOURCES, PORTS), (RELEASE, AVAILABLE, *_GOALS)),
    Support(("write a problem", "to_networkx"), _TIMING + _GOALS),
    Support(("write a schedule",), _TIMING, _GOALS),
)
SUPPORT = {name: row for row in ROWS for name in row.names}
