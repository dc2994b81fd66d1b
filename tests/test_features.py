"""Holds the table of fields to `Problem`, and every entry point to the table of what works with what."""

import contextlib
import dataclasses
import inspect
import pathlib
import runpy
import tempfile

import jax
import numpy as np
import pytest

import jaxsched as js
from jaxsched._apps.engines.commands import Commands
from jaxsched._model import fields
from jaxsched._model.entry_points import RULES, SUPPORT
from jaxsched._model.features import features_of, has
from jaxsched._model.fields import AVAILABLE, DUE, EDGES, FEATURES, PORTS, POWER, PRICES, RELEASE, RESOURCES
from jaxsched._model.fingerprint import fingerprint
from jaxsched._model.part import part_of
from jaxsched._model.problem import SHOWN_FIELDS

ROOT, KEY = pathlib.Path(__file__).parents[1], jax.random.key(0)
MACHINE = np.array([0, 0, 1, 1])
APART = MACHINE[:, None] != MACHINE
# One task feeds four, on two machines of two cores. Each example changes what the best plan can do.
BAG = {"times": np.repeat([[1.0], [6], [6], [6], [6]], 4, axis=1), "machine": MACHINE}
EXAMPLES = {
    EDGES: {
        "edges": [(0, child, 2) for child in range(1, 5)],
        "bandwidth": np.where(APART, 4, np.inf),
        "latency": APART * 0.5,
    },
    RELEASE: {"release": [3, 0, 6, 0, 0]},
    AVAILABLE: {"available": [2, 2, 5, 5]},
    DUE: {"due": [9, 9, 9, 5, 5]},
    RESOURCES: {
        "cores": [2, 1, 1, 1, 1],
        "needs": {"memory": [4, 3, 3, 3, 3], "licence": [0, 1, 1, 1, 1]},
        "capacity": {"memory": [4, 3]},
        "pools": {"licence": 3},
    },
    PORTS: {"port": [0.5, 0.5], "files": [(0, 3, 0, 1), (0, 4, 0, 1)]},
    PRICES: {"price": [1, 1, 2, 2], "rent": [1, 2], "billing_period": [5, 5], "transfer_price": APART * 2},
    POWER: {"power": [1, 1, 2, 2], "idle_power": [1, 2]},
    fields.JOBS: {"job": [0, 0, 1, 1, 1], "job_weight": [1, 2], "job_release": [0, 0], "job_due": [3, 5]},
    fields.DEADLINES: {"deadline": [np.inf, np.inf, np.inf, 40, 7]},
    fields.LAGS: {"lags": [(1, 2, "FS", 1, 30)]},
    fields.SETUPS: {"family": [0, 1, 1, 0, 1], "setups": [[0, 2], [3, 0]], "first_setup": [1, 1]},
    fields.CLOSURES: {"closed": {0: [(4, 6)], 1: [(3, 5, None, 30)]}, "pauses": [0, 1, 1, 1, 1]},
    fields.MODES: {"modes": [(task, 2, {"cash": 1}) for task in range(1, 5)], "stocks": {"cash": 4}},
    fields.HOLDS: {"holds": [(1, 2), (2, 2)]},
    fields.STARTS: {"fixed_start": [np.inf, 9, np.inf, np.inf, np.inf], "latest_start": [20] * 5},
    fields.STORAGE: {"keeps": [1, 2, 2, 2, 2], "storage": 5},
    fields.SAME_ORDER: {"same_order": True, "job": [0, 1, 0, 1, 0]},
}
OBJECTIVES = {DUE: "tardiness", PRICES: "cost", POWER: "energy", fields.JOBS: "tardiness"}
FIRST = EDGES, RELEASE, AVAILABLE, DUE, RESOURCES, PORTS, PRICES, POWER


def arguments_of(*features):
    given = BAG | {name: value for feature in features for name, value in EXAMPLES[feature].items()}
    return given | ({"machine": [0, 0, 1, 2]} if fields.HOLDS in features else {})


# Ports go with no rule of timing, and a machine that is held beside another has no price.
EVERYTHING = arguments_of(*FIRST), arguments_of(EDGES, fields.JOBS, *RULES) | {"deadline": [50] * 5}
PLAN = js.Schedule(np.array([0, 0, 1, 2, 3]), np.zeros(5), np.ones(5), np.arange(5), np.float64(1))


def plan_for(problem):
    return dataclasses.replace(PLAN, mode=np.array([0, 1, 1, 1, 1])) if problem.modes else PLAN


def having(*features, edges=4):
    """All have one shape, so that they share their compiled programs."""
    return js.pad(js.Problem.create(**arguments_of(*features)), edges=edges)


def test_the_table_has_every_field_with_its_default_and_an_example():
    parameters, others = inspect.signature(js.Problem.create).parameters, {*SHOWN_FIELDS, "extras"}
    assert parameters.keys() - others == fields.TABLE.keys() - {"data"} == {*EVERYTHING[0], *EVERYTHING[1]}
    stored = {field.name for field in dataclasses.fields(js.Problem) if not field.name.startswith("_")}
    assert stored - others == fields.TABLE.keys() - {"files"}
    for name in fields.FIELDS.keys() - {"times", "data"}:
        assert parameters[name].default == fields.TABLE[name].default
    for feature in FEATURES:
        assert {fields.TABLE[name].feature for name in EXAMPLES[feature]} - {fields.JOBS} <= {feature}
        assert has(having(EDGES, feature), feature) and not has(having(), feature)


def test_features_of_names_what_some_entry_point_refuses():
    assert features_of(having(*FIRST)) == [EDGES, RELEASE, RESOURCES, PORTS]
    assert {*features_of(having(*RULES))} == {*RULES}
    assert features_of(having()) == []


def through_file(problem, suffix):
    with tempfile.TemporaryDirectory() as folder:
        js.write(problem, path := pathlib.Path(folder, f"problem{suffix}"))
        return js.read(path)


@pytest.mark.parametrize(
    "copy",
    [
        lambda problem: js.unstack(js.stack([problem, having()], 9, 7, 8))[0],
        lambda problem: part_of(part_of(problem, np.array([3, 0, 4, 1, 2])), np.array([1, 3, 4, 0, 2])),
        lambda problem: through_file(problem, ".json"),
        lambda problem: through_file(problem, ".dot"),
        lambda problem: js.from_networkx(js.to_networkx(problem)),
    ],
    ids=["padding", "part", "json", "dot", "networkx"],
)
@pytest.mark.parametrize("everything", EVERYTHING, ids=["workflow", "rules"])
def test_every_field_survives(copy, everything):
    problem = js.Problem.create(**everything)
    copied = copy(problem)
    for name in fields.TABLE.keys() - {"files"}:
        np.testing.assert_equal(*(jax.tree.flatten(getattr(one, name)) for one in (copied, problem)), name)
    assert fingerprint(copied) == fingerprint(problem)


@pytest.mark.parametrize("name", fields.TABLE)
def test_every_field_counts_in_the_fingerprint(name):
    problem = js.Problem.create(**EVERYTHING[fields.TABLE[name].version >= 4])
    if name == "files":
        other = js.Problem.create(**EVERYTHING[0] | {"files": None})
    else:
        other = dataclasses.replace(problem, **{name: jax.tree.map(lambda x: x + 1, getattr(problem, name))})
    assert fingerprint(other) != fingerprint(problem)


@pytest.mark.parametrize(
    ("features", "digest"),
    [
        ((), "7a5ed7d6542ae596"),
        ((EDGES, RELEASE, AVAILABLE, DUE, POWER), "ce2dd5961fbbce5e"),
        (FIRST, "005e8319045487da"),
    ],
)
def test_stored_checkpoints_keep_their_fingerprints(features, digest):
    assert fingerprint(js.unstack(js.stack([having(*features)]))[0])[:16] == digest


def test_a_new_field_counts_in_the_fingerprint_only_where_it_is_set(monkeypatch):
    problem = js.Problem.create(**EVERYTHING[0])
    before = fingerprint(problem)
    monkeypatch.setitem(fields.TABLE, "heat", fields.Field("heat", ("n",)))
    monkeypatch.setattr(js.Problem, "heat", np.zeros(5), raising=False)
    assert fingerprint(problem) == before
    monkeypatch.setattr(js.Problem, "heat", np.ones(5))
    assert fingerprint(problem) != before


def total(problem, schedule):
    """Every goal in one objective, so that a search compiles once for all of them."""
    measures = js.cost, js.energy, js.objectives.weighted_tardiness(1)
    return schedule.makespan + sum(measure(problem, schedule) for measure in measures)


SMALL = js.Config(population=4, generations=1, objective=total)
SMALL_PAPER = js.Config.paper(population=8, generations=1, objective=total)


def unless_refused(function, *arguments):
    """A state or a plan for the function under test, which must refuse before it looks at that."""
    with contextlib.suppress(js.InputError):
        return function(*arguments)


def outcome(result):
    return result.schedule, result.objective


def decoded(problem, state):
    return (schedule := js.decode(state, problem, SMALL)), total(problem, schedule)


def started(problem):
    return unless_refused(js.init, KEY, problem, SMALL)


def front_of(problem):
    front = js.pareto(
        KEY, problem, ("makespan", *sorted({*OBJECTIVES.values()})), generations=1, divisions=1, points=4
    )
    return jax.tree.map(lambda rows: rows[0], (front.schedules, front.objectives))


def episode(problem):
    state = unless_refused(js.env.reset, problem)
    for task in range(5):
        state = js.env.step(state, problem, task)
    return state.schedule


def is_accepted(problem):
    """The checker's verdicts on plans for the graph alone, for no graph at all, and with a second mode."""
    verdicts, starts = [], np.array([[0, 1, 1, 2, 2.0], [0, 1, 0, 0, 0], [0, 1, 1, 2, 2]])
    for start, mode in zip(starts, np.eye(3, 5, 2, int) * [[0], [0], [1]], strict=True):
        finish = start + np.where(mode, 2, BAG["times"][:, 0])
        try:
            js.check(
                problem, js.Schedule(PLAN.processor, start, finish, np.argsort(start), finish.max(), mode)
            )
        except js.InvalidScheduleError:
            verdicts.append(False)
        else:
            verdicts.append(True)
    return verdicts


def noisy_runs(problem):
    return js.simulate(problem, plan_for(problem), noise=0.3, samples=20)


def invested(problem):
    result = js.invest(problem, 1.0, rounds=2, steps=1)
    js.check(result.problem, result.schedule)
    return result.makespan


def as_commands(problem):
    tasks = len(problem.times)
    with tempfile.TemporaryDirectory() as folder:
        Commands(problem, ["true"] * tasks, pathlib.Path(folder)).written(range(tasks), np.ones(tasks))
        return pathlib.Path(folder, "tasks.json").read_text()


def sized(problem):
    (size,) = js.size(problem, [5], generations=1).sizes
    js.check(size.problem, size.solution.schedule)
    return size.makespan


def text_of(problem, suffix, schedule=None):
    with tempfile.TemporaryDirectory() as folder:
        js.write(problem, path := pathlib.Path(folder, f"file{suffix}"), schedule)
        if schedule is not None and suffix in (".json", ".csv"):
            js.check(dataclasses.replace(problem, deadline=None), js.read_schedule(path, problem))
        return path.read_text()


def on_plain_plan(measure):
    """The measure of one fixed schedule, with some price and power to be counted."""
    plain, faster = (js.simulate(one, plan_for(one)) for one in (having(EDGES), having(EDGES, fields.MODES)))
    return lambda p, _: measure(
        dataclasses.replace(p, price=p.price + 1, power=p.power + 1), faster if p.modes else plain
    )


# For each entry point, one call or several of `(problem, objective)`. These may be traced.
PURE = {
    "evolve": lambda p, _: outcome(js.evolve(KEY, p, SMALL)),
    "init": lambda p, _: decoded(p, js.init(KEY, p, SMALL)),
    "step": lambda p, _: decoded(p, js.step(started(p), p, SMALL)),
    "decode": lambda p, _: decoded(p, started(p)),
    "paper_schedule": lambda p, _: js.paper_schedule(p, PLAN.processor),
    "pareto": lambda p, _: front_of(p),
    "gpals": lambda p, _: js.gpals(KEY, p, 1).schedule,
    **{
        rule.__name__: lambda p, _, rule=rule: rule(p)
        for rule in (js.heft, js.cpop, js.peft, js.mct, js.min_min, js.max_min, js.sufferage, js.evaluate)
    },
    "upward_rank": lambda p, _: js.upward_rank(p),
    "objectives.quantile": lambda p, _: js.objectives.quantile(0, 0.1, 0.9, samples=2)(p, PLAN),
    "makespan": lambda p, _: js.makespan(p, plan_for(p), return_schedule=True),
    "relaxed_makespan": lambda p, _: js.relaxed_makespan(p, np.eye(4)[PLAN.processor], PLAN.order),
    "env.reset": lambda p, _: js.env.reset(p).finish_on,
    "env.step": lambda p, _: episode(p),
    "features": lambda p, _: js.features(p),
    "regret": lambda p, _: js.regret(KEY, p, p, lambda _: PLAN, samples=2),
    "cost": on_plain_plan(js.cost),
    "energy": on_plain_plan(js.energy),
    "metrics": [on_plain_plan(getattr(js.metrics, name)) for name in js.metrics.__all__],
}
ON_HOST = {
    "solve": lambda p, goal: outcome(js.solve(p, generations=1, objective=goal)),
    "Config.paper": lambda p, _: outcome(js.solve(p, generations=1, config=SMALL_PAPER)),
    "replan": lambda p, goal: outcome(
        js.replan(p, js.simulate(p, plan_for(p)), 0, generations=1, objective=goal)
    ),
    # The bound takes the best link, so ports show in it only if there is none within a machine.
    "lower_bound": lambda p, _: js.lower_bound(p.replace(bandwidth=APART * 4)),
    "check": lambda p, _: is_accepted(p),
    "simulate": lambda p, _: js.simulate(p, plan_for(p)),
    "criticality": lambda p, _: js.criticality(p, unless_refused(noisy_runs, p) or PLAN),
    "explain": lambda p, _: [one.start for one in js.explain(p, js.simulate(p, plan_for(p))).chains[0].waits],
    "invest": lambda p, _: invested(p),
    "size": lambda p, _: sized(p),
    "write a problem": [lambda p, _, suffix=suffix: text_of(p, suffix) for suffix in (".json", ".dot")],
    "to_networkx": lambda p, _: str((graph := js.to_networkx(p)).graph) + str(graph.edges),
    "write a schedule": [
        lambda p, _, suffix=suffix: text_of(p, suffix, js.simulate(p, plan_for(p)))
        for suffix in (".json", ".csv", ".trace.json")
    ],
    "run": lambda p, _: as_commands(p),
    "write a script": lambda p, _: text_of(
        dataclasses.replace(p, machine_names=tuple("abc"[: len(p.rent)])), ".sh", js.simulate(p, plan_for(p))
    ),
}
CALLS = {name: calls if isinstance(calls, list) else [calls] for name, calls in (PURE | ON_HOST).items()}
COMPILE_NOTHING = (
    "solve",
    "replan",
    "size",
    "lower_bound",
    "check",
    "simulate",
    "criticality",
    "explain",
    "cost",
    "energy",
    "to_networkx",
    "write",
    "run",
)
# These take no `Problem`, carry all its fields along, or only show or read the times that they are given.
WITHOUT_A_ROW = {
    "dbea",
    "memetic",
    "pad",
    "fit_noise",
    "read_schedule",
    "to_pandas",
    "plot_gantt",
    "plot_graph",
    "report",
}


def test_every_public_function_of_a_problem_has_a_row_and_a_call():
    public = {name: getattr(js, name) for name in js.__all__}
    public |= {f"env.{name}": getattr(js.env, name) for name in js.env.__all__}
    of_problems = {
        name
        for name, function in public.items()
        if inspect.isroutine(function) or hasattr(function, "lower")
        if "problem" in inspect.signature(function).parameters
    }
    assert of_problems - WITHOUT_A_ROW - SUPPORT.keys() == {"write"}
    assert CALLS.keys() == SUPPORT.keys()


def assert_refuses(name, problem, feature, traced):
    for call in CALLS[name]:
        with pytest.raises(js.InputError) as refused:
            jax.eval_shape(lambda p, call=call: call(p, None), problem) if traced else call(
                problem, "makespan"
            )
        assert str(refused.value).startswith(f"{name} cannot plan for {feature}")
    return str(refused.value)


@pytest.mark.parametrize("name", SUPPORT)
def test_an_entry_point_refuses_what_its_row_does_not_list(name, monkeypatch):
    row = SUPPORT[name]
    without = row._replace(honours=tuple({*row.handled} - {RESOURCES}), unaffected=())
    for each in row.names:
        monkeypatch.setitem(SUPPORT, each, without)
    # No program has been traced for this shape, with the row as it was.
    assert_refuses(name, having(RESOURCES, edges=13), RESOURCES, traced=name in PURE)


@pytest.mark.parametrize(
    ("name", "feature"),
    [(name, one) for name in SUPPORT for one in FEATURES if one not in SUPPORT[name].handled],
)
def test_a_refusal_has_a_reason_and_holds_under_jit(name, feature):
    problem = having(feature, *[EDGES] * (feature == PORTS))
    # No transfer meets a port without an edge, and that is refused first.
    named = EDGES if feature == PORTS and EDGES not in SUPPORT[name].handled else feature
    assert assert_refuses(name, problem, named, traced=False).endswith(SUPPORT[name].reasons[named])
    if (name, feature) not in HIDDEN_BY_JIT and name in PURE:
        assert_refuses(name, problem, feature, traced=True)


HIDDEN_BY_JIT = ("gpals", EDGES), ("gpals", RELEASE)


@pytest.mark.slow
def test_gpals_keeps_to_what_it_cannot_refuse_under_jit():
    traced = jax.jit(js.gpals, static_argnums=2)
    for _, feature in HIDDEN_BY_JIT:
        js.check(having(feature), traced(KEY, having(feature), 1).schedule)


@pytest.mark.parametrize(("method", "feature"), [("paper", RESOURCES), ("gpals", EDGES), ("gpals", RELEASE)])
def test_a_method_of_solve_refuses_as_its_function_does(method, feature):
    with pytest.raises(js.InputError, match=f"cannot plan for {feature}: "):
        js.solve(having(feature), method=method)


def test_the_paper_refuses_resources_under_jit():
    with pytest.raises(js.InputError, match=f"Config.paper cannot plan for {RESOURCES}: "):
        jax.eval_shape(js.evolve, KEY, having(RESOURCES), SMALL_PAPER)


# These compile for long, so their examples are stacked, which gives all of them one shape and one program.
STACKED = {*SUPPORT["evolve"].names, "pareto", "regret", *SUPPORT["heft"].names} - {"heft"}


def pair_for(name, feature):
    """A problem without the feature, and one with it."""
    handled = SUPPORT[name].handled
    others = [EDGES] * (feature != EDGES and EDGES in handled)
    pair = having(*others), having(*others, feature)
    if name not in STACKED:
        return pair
    alike = (one for one in handled if (one in RULES) == (feature in RULES) or one in (EDGES, fields.JOBS))
    stack = js.stack([*pair, having(*alike)])
    return stack[0], stack[1]


# The examples of these rules change nothing here. `test_core_rules.py` has ones that do.
NOT_BINDING = {
    "lower_bound": (fields.SETUPS, fields.CLOSURES),
    "criticality": (fields.CLOSURES, fields.MODES),
    "explain": (fields.CLOSURES, fields.MODES),
    "makespan": (fields.SAME_ORDER,),
    "check": (fields.SAME_ORDER,),
    "replan": (fields.SAME_ORDER,),
}


def result_of(name, problem, objective):
    """The numbers and texts that the entry point gives, once the checker has accepted its schedules."""
    results = [call(problem, objective) for call in CALLS[name]]
    if fields.DEADLINES in SUPPORT[name].unaffected:
        problem = dataclasses.replace(problem, deadline=None)
    for schedule in jax.tree.leaves(results, lambda node: isinstance(node, js.Schedule)):
        # A plan that misses a deadline is marked as infeasible.
        if isinstance(schedule, js.Schedule) and (problem.deadline is None or schedule.makespan < np.inf):
            js.check(problem, schedule)
    return [np.asarray(leaf).tolist() for leaf in jax.tree.leaves(results)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (not name.startswith(COMPILE_NOTHING)))
        for name in SUPPORT
    ],
)
def test_a_result_is_valid_and_changes_with_just_the_features_that_are_honoured(name):
    row, changes = SUPPORT[name], set()
    # These are the parts of `evolve`, and each would compile the rules' decoder again.
    left_out = {*RULES} if name in ("init", "step", "decode") else set()
    for feature in {*row.handled} - left_out:
        without, present = (
            result_of(name, problem, OBJECTIVES.get(feature, "makespan"))
            for problem in pair_for(name, feature)
        )
        if without != present:
            changes.add(feature)
    assert changes | left_out | {*NOT_BINDING.get(name, ())} == {*row.honours}


def test_the_manuals_table_is_that_of_the_code():
    tables = runpy.run_path(str(ROOT / ".ci" / "support.py"))["tables"]()
    assert tables in (ROOT / "docs" / "model.md").read_text(), "run python .ci/support.py"
