"""What works with what: the features of a problem that each public function can plan for.

An entry point refuses every feature that its row does not list, and so every new one. The manual's table is
made from these rows, and `tests/test_features.py` holds the functions to them.
"""

from collections.abc import Mapping
from typing import NamedTuple

from jaxsched._model import fields
from jaxsched._model.fields import (
    AVAILABLE,
    DEADLINES,
    DUE,
    EDGES,
    JOBS,
    MODES,
    PORTS,
    POWER,
    PRICES,
    RELEASE,
    RESOURCES,
    STORAGE,
)


class Support(NamedTuple):
    """The features that some public functions support.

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
_GOALS = DUE, PRICES, POWER, JOBS
_RULES = (
    fields.LAGS,
    fields.SETUPS,
    fields.CLOSURES,
    MODES,
    fields.HOLDS,
    fields.STARTS,
    STORAGE,
    fields.SAME_ORDER,
)
RULES = DEADLINES, *_RULES
_BUT_MODES = tuple(rule for rule in RULES if rule != MODES)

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


def _no_rules(reason: str) -> dict[str, str]:
    return dict.fromkeys(RULES, reason)


_USE_SOLVE = _no_rules("its decoder knows only edges, processors and resources. Use jaxsched.solve or evolve")

ROWS = (
    Support(("solve",), _TIMING + _GOALS + RULES),
    Support(("replan",), _TIMING + _GOALS + RULES),
    Support(
        ("evolve", "init", "step", "decode"), (*_WAITS, RESOURCES, *_GOALS, *RULES), reasons={PORTS: _ON_HOST}
    ),
    Support(
        ("Config.paper",), (*_WAITS, PORTS, *_GOALS), reasons=_no_rules(_ONE_QUEUE) | {RESOURCES: _ONE_QUEUE}
    ),
    Support(("paper_schedule",), (*_WAITS, PORTS), _GOALS, _no_rules(_ONE_QUEUE) | {RESOURCES: _ONE_QUEUE}),
    Support(
        ("pareto",),
        (*_WAITS, RESOURCES, *_GOALS),
        reasons=dict.fromkeys((PORTS, *RULES), "solve with each of some deadlines or budgets instead")
        | {STORAGE: "leave the limit out, and give the objectives makespan and storage"},
    ),
    Support(
        ("gpals",),
        (AVAILABLE,),
        _GOALS,
        {EDGES: _INDEPENDENT, RELEASE: _INDEPENDENT, RESOURCES: _LOADS, PORTS: _LOADS} | _no_rules(_LOADS),
    ),
    Support(
        ("heft", "cpop", "peft", "mct", "min_min", "max_min", "sufferage", "evaluate"),
        _TIMING + RULES,
        _GOALS,
    ),
    Support(
        ("upward_rank",),
        (EDGES, RESOURCES, PORTS, DEADLINES, fields.LAGS, fields.CLOSURES, MODES, fields.STARTS, STORAGE),
        (RELEASE, AVAILABLE, *_GOALS, fields.SETUPS, fields.HOLDS, fields.SAME_ORDER),
    ),
    Support(("lower_bound",), _TIMING + _RULES[:-1], (*_GOALS, DEADLINES, fields.SAME_ORDER)),
    Support(("check",), _TIMING + RULES, _GOALS),
    Support(("explain",), _TIMING + _RULES[:-1], (*_GOALS, DEADLINES, fields.SAME_ORDER)),
    Support(("simulate", "criticality"), _TIMING + _RULES[:-1], (*_GOALS, DEADLINES, fields.SAME_ORDER)),
    Support(
        ("objectives.quantile",),
        _WAITS,
        (*_GOALS, DEADLINES),
        dict.fromkeys((RESOURCES, PORTS, *_RULES), _FIXED_WAITS),
    ),
    Support(
        ("makespan",),
        (*_WAITS, RESOURCES, *(rule for rule in RULES if rule != STORAGE)),
        _GOALS,
        {
            PORTS: _SIMULATED,
            STORAGE: "a wait for room has no gradient here; `jaxsched explain` has the shares",
        },
    ),
    Support(
        ("relaxed_makespan",), _WAITS, _GOALS, {RESOURCES: _SPREAD, PORTS: _SIMULATED} | _no_rules(_SPREAD)
    ),
    Support(
        ("invest",),
        (*_WAITS, RESOURCES),
        _GOALS,
        {PORTS: "it needs gradients; `jaxsched explain` says which port to speed up"}
        | _no_rules("it needs a smooth makespan; `jaxsched explain` says what to speed up"),
    ),
    # It plans on a machine of its own, and leaves the problem's processors aside.
    Support(
        ("size",),
        (EDGES, RELEASE, RESOURCES),
        (AVAILABLE, PORTS, *_GOALS),
        _no_rules("it sizes one machine for a workflow. Solve the problem on each size instead"),
    ),
    Support(
        ("env.reset", "env.step"),
        (*_WAITS, RESOURCES),
        _GOALS,
        {PORTS: "a task's finish there depends on later choices"} | _USE_SOLVE,
    ),
    Support(("features",), _TIMING, _GOALS, _no_rules("they describe only times, edges and resources")),
    Support(
        ("regret",), _TIMING, _GOALS, _no_rules("a plan for predicted times may break them in the true ones")
    ),
    Support(("cost",), (RESOURCES, PRICES, MODES), (*_WAITS, PORTS, DUE, POWER, JOBS, *_BUT_MODES)),
    Support(("energy",), (RESOURCES, POWER, MODES), (*_WAITS, PORTS, DUE, PRICES, JOBS, *_BUT_MODES)),
    Support(
        ("metrics",),
        (EDGES, RESOURCES, PORTS),
        (RELEASE, AVAILABLE, *_GOALS, *_BUT_MODES),
        {MODES: "each is defined for one time on each processor"},
    ),
    Support(("write a problem", "to_networkx"), _TIMING + _GOALS + RULES),
    Support(("write a schedule",), _TIMING + _RULES[:-1], (*_GOALS, DEADLINES, fields.SAME_ORDER)),
    Support(
        ("write a script",),
        (EDGES, RELEASE, RESOURCES),
        (AVAILABLE, PORTS, *_GOALS, DEADLINES),
        dict.fromkeys(_RULES, "Slurm starts a job when it can, and would not keep to them"),
    ),
    Support(
        ("run",),
        (EDGES, RESOURCES, STORAGE),
        (AVAILABLE, PORTS, *_GOALS),
        dict.fromkeys(
            (RELEASE, *(rule for rule in RULES if rule != STORAGE)),
            "Snakemake starts a task when it can, and would not keep to them",
        ),
    ),
)
SUPPORT = {name: row for row in ROWS for name in row.names}
