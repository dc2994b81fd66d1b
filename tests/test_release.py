"""Programs and files from release 8ffd051, recorded in `release_1`, go on working."""

import json
import pathlib
import shutil

import jax
import numpy as np
import pytest
import released

import jaxsched as js

FOLDER = pathlib.Path(__file__).parent / "release_1"


def assert_same(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)
    assert (one.task_names, one.processor_names) == (other.task_names, other.processor_names)


def test_every_released_call_is_still_valid():
    today = released.interface()
    # These two now default to the old plan's, as the changelog says.
    before = {"objective KEYWORD_ONLY None": "objective KEYWORD_ONLY 'makespan'"}
    before |= {"lost POSITIONAL_OR_KEYWORD None": "lost POSITIONAL_OR_KEYWORD ()"}
    before |= {"--objective KEYWORD_ONLY None": "--objective KEYWORD_ONLY 'makespan'"}
    for name in "jaxsched.replan", "jaxsched replan":
        today[name] = [before.get(one, one) for one in today[name]]
    for name, parameters in json.loads((FOLDER / "interface.json").read_text()).items():
        assert set(parameters) <= set(today[name]), name
        added = set(today[name]) - set(parameters)
        assert not any(new.endswith("required") for new in added), name
        old, new = ([p for p in given if "POSITIONAL" in p] for given in (parameters, today[name]))
        assert new[: len(old)] == old, name


def test_a_stored_problem_and_platform_open_whole():
    assert_same(js.read(FOLDER / "problem.json"), released.GRAPH)
    assert_same(js.read(FOLDER / "problem.dot"), released.GRAPH)
    on_platform = js.read(FOLDER.parent / "workflow.json", platform=FOLDER / "platform.toml")
    stored = js.read(FOLDER / "on_platform.json")
    links = ~np.eye(len(stored.machine), dtype=bool)
    for name in "times", "edges", "data", "machine", "rent", "billing_period", "power":
        np.testing.assert_array_equal(getattr(on_platform, name), getattr(stored, name))
    for name in "bandwidth", "latency", "transfer_price":
        np.testing.assert_array_equal(getattr(on_platform, name)[links], getattr(stored, name)[links])


@pytest.mark.parametrize("name", ["schedule.json", "schedule.csv"])
def test_a_stored_schedule_opens_whole(name):
    schedule = js.read_schedule(FOLDER / name, released.GRAPH)
    js.check(released.GRAPH, schedule)
    assert schedule.processor.tolist() == js.heft(released.GRAPH).processor.tolist()
    np.testing.assert_array_equal(schedule.finish, js.heft(released.GRAPH).finish)


def compiled(name):
    return pytest.param(name, marks=[pytest.mark.slow] * (name in ("paper", "gpals")))


@pytest.mark.parametrize("name", [compiled(name) for name in released.SEARCHES])
def test_a_checkpoint_of_version_1_keeps_its_best_plan(name, tmp_path):
    assert_resumes(FOLDER / f"{name}.npz", *released.SEARCHES[name], tmp_path)


@pytest.mark.parametrize(
    ("name", "problem", "options"),
    [("packing", "resources.json", {}), ("counters", "ports.json", {}), ("thrift", None, {"deadline": 400})],
)
def test_a_checkpoint_of_version_2_keeps_its_best_plan(name, problem, options, tmp_path):
    """62ea7e4 wrote them halfway through 16 generations, and the problems as versions 2 and 3."""
    folder = FOLDER.with_name("release_2")
    assert_resumes(
        folder / f"{name}.npz", js.read(folder / problem) if problem else released.GRAPH, options, tmp_path
    )


def assert_resumes(file, problem, options, folder):
    path, shares = shutil.copy(file, folder), []
    with np.load(path) as stored:
        history = stored["history"]
    kept = js.solve(problem, generations=8, checkpoint=path, **options)
    # With ports the file holds the best plan by an estimate, and not the one that was simulated.
    assert kept.objective <= history[-1] * (1.01 if problem._ports else 1 + 1e-6)
    solution = js.solve(
        problem, generations=16, checkpoint=path, _progress=lambda done, _: shares.append(done), **options
    )
    assert (shares[0], len(solution.history)) == (0.5, 16)
    assert solution.objective <= kept.objective
