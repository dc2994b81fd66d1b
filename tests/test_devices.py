"""Islands and lists of problems on several devices of one process: four CPU devices, or the GPUs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsched as js
from jaxsched._solve.devices import sharded
from jaxsched._solve.devices.mesh import SPLIT, DeviceMesh

PROBLEM = js.generators.layered(30, 4, ccr=2)
CFG = js.Config(population=4)


def solve(problem=PROBLEM, **options):
    return js.solve(problem, **{"config": CFG, "devices": jax.devices()} | options)


def test_islands_do_the_work_of_all_devices_and_beat_heft():
    solution = solve(generations=16)
    js.check(PROBLEM, solution.schedule)
    assert solution.makespan < 0.95 * solution.heft_makespan
    assert solution.device.startswith(f"{jax.device_count()} x ")
    # Each of an island's sampled individuals has at least two passes of 66 evaluations a generation.
    assert solution.evaluations > jax.device_count() * 16 * 2 * 2 * 66
    assert (np.diff(solution.history) <= 0).all() and len(solution.history) == 16


def test_the_best_of_each_island_moves_to_the_next():
    mesh = DeviceMesh(jax.devices("cpu"))
    fitness = jnp.array([5.0, 1, 2, 6, 7, 3, 4, 8])
    migrate = jax.shard_map(sharded._migrate, mesh=mesh.mesh, in_specs=SPLIT, out_specs=SPLIT)
    population, after = jax.jit(migrate)(*mesh.put((10 * fitness[:, None], fitness), SPLIT))
    np.testing.assert_array_equal(after, [5, 4, 1, 6, 7, 2, 3, 8])
    np.testing.assert_array_equal(np.asarray(population)[:, 0], 10 * np.asarray(after))


def test_a_broken_run_ends_as_an_unbroken_one(tmp_path):
    def stop_halfway(share, best):
        if share >= 0.5:
            raise KeyboardInterrupt

    assert solve(generations=16, checkpoint=tmp_path / "run", _progress=stop_halfway).interrupted
    resumed, unbroken = solve(generations=16, checkpoint=tmp_path / "run"), solve(generations=16)
    np.testing.assert_array_equal(resumed.schedule.start, unbroken.schedule.start)
    assert resumed.evaluations == unbroken.evaluations


@pytest.mark.slow
def test_a_list_of_any_length_is_solved_in_order_and_each_as_if_alone():
    problems = [js.generators.layered(20 + seed, 3 + seed % 2, ccr=2, seed=seed) for seed in range(6)]
    problems.insert(2, js.Problem.create([[3, 4], [5, 2]]))
    solutions = solve(problems, generations=8, config=None)
    for problem, solution in zip(problems, solutions, strict=True):
        js.check(problem, solution.schedule)
        assert solution.makespan <= solution.heft_makespan
    assert solutions[2].makespan == 3 and solutions[2].optimal
    assert np.mean([s.makespan / s.heft_makespan for s in solutions]) < 0.95
    backwards = solve(problems[::-1], generations=8, config=None)[::-1]
    assert [s.makespan for s in backwards] == [s.makespan for s in solutions]


@pytest.mark.parametrize("devices", [2, [], "gpu", "twice"])
def test_bad_devices_are_named(devices):
    with pytest.raises(js.InputError, match="devices must"):
        solve(devices=jax.devices() * 2 if devices == "twice" else devices)
