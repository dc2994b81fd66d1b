"""The core's islands on GPUs. Without a GPU, the host rehearses each launch on one lane."""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import threading
import time
from typing import NamedTuple

import jax
import numpy as np
import pytest
from rules_reference import drawn
from strategies import random_cluster, random_problem
from test_storage import samples

import jaxsched as js
from jaxsched._backend import launcher
from jaxsched._core.brood import Brood
from jaxsched._core.population import (
    PACKING,
    TABU,
    WALK,
    WALK_BY_RULES,
    WINDOWS,
    Generation,
    Population,
    Settings,
)
from jaxsched._core.tables import Tables
from jaxsched._solve.devices import driver as drivers
from jaxsched._solve.devices import evolving, gpus
from jaxsched._solve.methods import core

HAS_GPU = jax.default_backend() == "gpu"
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


def shop(choices, data=0):
    random, tasks = np.random.default_rng(0), np.arange(14 * 10)
    times, own = np.full((len(tasks), 10), np.inf), random.random((14, 10)).argsort().ravel()
    for choice in range(choices):
        times[tasks, (own + choice) % 10] = random.integers(1, 99, len(tasks))
    return js.Problem.create(times, [(task, task + 1, data) for task in tasks if (task + 1) % 10])


def project(unit):
    random, edges = np.random.default_rng(0), js.generators.layered(90, 1).edges[::3]
    needs = {name: random.integers(0, 9, 90) for name in "abc"}
    times = unit * random.integers(1, 10, (90, 1))
    return js.Problem.create(times, edges, cores=0, needs=needs, pools=dict.fromkeys(needs, 19))


def factory(seed):
    """It has every rule that cannot leave it without a plan."""
    return js.Problem.create(
        **drawn(seed, 40, ["edges", "setups", "closed", "modes", "holds"]) | {"stocks": {"cash": 30}}
    )


GRAPH = js.generators.layered(70, 5, ccr=2)
FLOW_TIME = {"makespan": 0.0, "flow_time": 1.0, "job_offsets": np.arange(51), "job_tasks": np.arange(50)}
FLOW_TIME |= {"job_weight": np.ones(50), "job_flow_weight": np.ones(50), "job_due": np.full(50, np.inf)}
FLOW_TIME |= {"job_release": np.zeros(50), "due": np.zeros(50)}
# Each has a problem, what replaces parts of its goal, and the search that it gets.
CASES = {
    "graph": (GRAPH, {}, WINDOWS),
    "more processors than lanes": (js.generators.layered(90, 40, ccr=2), {}, WINDOWS),
    "job shop": (shop(1), {}, TABU),
    "flexible shop with transfers": (shop(3, data=9), {}, TABU),
    "project on a grid": (project(1), {}, PACKING),
    "project on profiles": (project(0.375), {}, PACKING),
    "cluster": (random_cluster(3, 80, 3), {}, PACKING),
    "flow time": (
        random_problem(1, 50, 4, missing_links=False),
        FLOW_TIME,
        WALK,
    ),
    "factory": (factory(1), {}, WALK_BY_RULES),
    "storage": (samples(12, storage=12), {}, WALK_BY_RULES),
}


class Rehearsal(contextlib.ExitStack):
    """A stream whose GPU is the host. Any population runs a launch of its own kind of search."""

    def __init__(self, kernel, pins=True):
        super().__init__()
        self._blocks, self._population = [], Population(*_model_for(kernel.search), Settings(1, 1.0))

    def warps(self, shared_bytes):
        return 3

    def on_host(self, size):
        self._blocks.append(np.full(size, 0xEE, np.uint8))
        return self._blocks[-1]

    def allocate(self, size):
        return self.on_host(size).ctypes.data

    def upload(self, address, values):
        ctypes.memmove(address, values.ctypes.data, values.nbytes)

    def launch(self, argument, warps, shared_bytes):
        self._population.call("rehearse", launch=argument)

    def download(self, values, address):
        ctypes.memmove(values.ctypes.data, address, values.nbytes)


class Kernel(NamedTuple):
    search: str
    card: str = "a rehearsal"


@functools.cache
def _model_for(search):
    problem, goal, _ = next(case for case in CASES.values() if case[2] == search)
    return Tables(problem), goal


class Driver:
    """It stands for the module `cuda`. A kernel has compiled once `compiled` is set."""

    CudaStream, has_gpu = Rehearsal, staticmethod(lambda: True)

    def __init__(self):
        self.compiled = threading.Event()

    def load(self, ordinal, search):
        assert self.compiled.wait(60)
        return Kernel(search)


@pytest.fixture
def driver(monkeypatch):
    driver = Driver()
    monkeypatch.setattr(drivers, "cuda", lambda: driver)
    monkeypatch.setattr(drivers, "_kernels", {})
    monkeypatch.setattr(drivers, "ordinals_for", lambda request: [0, 1])
    monkeypatch.setattr(gpus, "_UNTIMED_WARPS", 3)
    monkeypatch.setattr(gpus, "_LEAST_EVOLVING_SECONDS", np.inf)
    yield driver
    driver.compiled.set()


@pytest.mark.parametrize("on_gpu", [False, pytest.param(True, marks=needs_gpu)])
@pytest.mark.parametrize("case", CASES)
def test_an_island_alone_improves_plans_and_times_them_truly(case, on_gpu):
    problem, goal, search = CASES[case]
    tables = Tables(problem)
    population = Population(tables, goal, Settings(1, 1.0, population=8))
    assert population.kernel == search
    population.add(tables.place())
    generation = Generation((0.5, 0.5), 1.0, np.zeros(1, np.int32))
    population.advance(0, np.uint64(0), generation)
    first = population.select(np.uint64(0), 0.5).rating.value
    cuda = drivers.cuda() if on_gpu else Driver
    with cuda.CudaStream(cuda.load(0, search) if on_gpu and cuda.has_gpu() else Kernel(search)) as stream:
        brood = Brood(population, stream, fixed=256 if on_gpu else 6)
        for seed in np.arange(4, dtype=np.uint64):
            brood.take_share(0.5)
            assert brood.launch(seed, generation._replace(work=1e4), 1e6).work > 0
            # Told to stop, the host's island only hands its members on.
            population.advance(0, seed, generation._replace(signal=np.array([2], np.int32)))
            best = population.select(seed, 0.5)
    assert best.rating.value < 0.995 * first or case == "storage"
    # With storage, HEFT's plan is short only because it breaks the limit.
    for placed in best, *(one for one in population.members(8) if case != "storage" or not one.rating.excess):
        js.check(problem, plan := tables.schedule(placed))
        assert tables.place(plan, **goal).rating.value <= placed.rating.value * (1 + 1e-12)
        assert plan.makespan == pytest.approx(placed.rating.makespan)


@pytest.mark.parametrize(
    "search",
    [TABU, PACKING, *(pytest.param(one, marks=pytest.mark.slow) for one in (WINDOWS, WALK, WALK_BY_RULES))],
)
def test_the_kernels_compile_for_the_oldest_card(search):
    nvjitlink = pytest.importorskip("cuda.bindings.nvjitlink")
    code, linker = drivers.cuda().ptx(search).encode(), nvjitlink.create(2, ["-arch=sm_75", "-O0"])
    nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel")
    nvjitlink.complete(linker)
    nvjitlink.destroy(linker)
    assert b".entry breed(" in code


def test_without_a_gpu_nothing_of_cuda_is_imported_and_no_backend_starts():
    script = """
import sys, jax._src.xla_bridge, jaxsched as js
for tasks in 60, 200:
    assert js.solve([js.generators.layered(tasks, 4)] * 2, seconds=0.3)[1].device.startswith("CPU")
assert "cuda.bindings" not in sys.modules and not jax._src.xla_bridge.backends_are_initialized()
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"})


def test_the_cores_search_while_the_kernel_compiles_and_the_clock_stands_still(driver):
    shares = []

    def compile_for_ten_generations(share, best):
        shares.append(share)
        if len(shares) == 12:
            driver.compiled.set()
            for ordinal in 0, 1:
                drivers.kernel(ordinal, WINDOWS).result()
        if len(shares) == 14:
            raise KeyboardInterrupt

    solution = js.solve(GRAPH, seconds=4, _progress=compile_for_ten_generations)
    assert solution.history[10] < solution.history[0]
    assert 4 * (shares[11] - shares[2]) < solution.compile_seconds / 2
    assert solution.device.startswith("a rehearsal and CPU")


def test_a_long_compilation_does_not_use_up_a_short_run(driver):
    shares = []

    def compile_for_a_while(share, best):
        shares.append(share)
        # Python's work between generations is part of the wait too.
        time.sleep(0 if driver.compiled.is_set() else 0.02)
        if len(shares) == 60:
            driver.compiled.set()

    solution = js.solve(GRAPH, seconds=1, _progress=compile_for_a_while)
    assert len(shares) > 60 and solution.device.startswith("a rehearsal and CPU")


def test_an_optimal_plan_does_not_wait_for_the_kernel(driver):
    problem = js.Problem.create(np.array([[3, 3, 2, 2, 2]] * 2).T, [(0, 1)])
    solution = js.solve(problem, seconds=30)
    assert solution.optimal and solution.device.startswith("CPU")


def test_without_a_clock_the_seed_fixes_the_result_even_through_a_checkpoint(driver, tmp_path):
    def stop_halfway(share, best):
        if share >= 0.5:
            raise KeyboardInterrupt

    driver.compiled.set()
    assert js.solve(GRAPH, generations=6, checkpoint=tmp_path / "run", _progress=stop_halfway).interrupted
    resumed, unbroken = (
        js.solve(GRAPH, generations=6, checkpoint=tmp_path / "run"),
        js.solve(GRAPH, generations=6),
    )
    np.testing.assert_array_equal(resumed.schedule.start, unbroken.schedule.start)
    assert resumed.evaluations == unbroken.evaluations and "a rehearsal" in unbroken.device


@pytest.mark.parametrize("step", ["allocate", "launch"])
def test_the_host_goes_on_if_the_gpu_fails(driver, step, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("out of memory")

    driver.compiled.set()
    monkeypatch.setattr(Rehearsal, step, fail)
    with pytest.warns(UserWarning, match="out of memory"):
        solution = js.solve(GRAPH, generations=4)
    assert solution.makespan < solution.heft_makespan and solution.device.startswith("CPU")


def test_a_list_is_searched_at_once_and_ctrl_c_keeps_every_plan(driver):
    problems, searching = [js.generators.layered(60 + seed, 4, ccr=2, seed=seed) for seed in range(3)], set()

    def interrupt_once_all_search(share, best):
        searching.add(threading.get_ident())
        if len(searching) == len(problems):
            raise KeyboardInterrupt

    driver.compiled.set()
    solutions = js.solve(problems, seconds=600, _progress=interrupt_once_all_search)
    for problem, solution in zip(problems, solutions, strict=True):
        js.check(problem, solution.schedule)
        assert solution.interrupted


def test_a_graph_gets_the_plans_of_evolve(driver, monkeypatch):
    problem = js.generators.layered(150, 4, ccr=2)
    driver.compiled.set()
    better = js.solve(problem, generations=30).schedule

    def evolve(incumbent):
        incumbent.offer(better)
        incumbent.record(evaluations=1, device="evolve's card")
        incumbent.request.progress(0.0, incumbent.value)

    def stop_once_it_has_searched(share, best):
        if evolving._COMPILED and best <= better.makespan:
            raise KeyboardInterrupt

    monkeypatch.setattr(core, "MEMETIC", core.MEMETIC._replace(run=evolve))
    monkeypatch.setattr(launcher, "available", lambda: True)
    monkeypatch.setattr(evolving, "_COMPILED", set())
    monkeypatch.setattr(gpus, "_LEAST_EVOLVING_SECONDS", 0.25)
    # A search that only mutates finds nothing by itself.
    idle = js.Config(population=2, sampling_rate=1e-9, mutation_rate=0.5)
    solution = js.solve(problem, seconds=5, config=idle, _progress=stop_once_it_has_searched)
    assert solution.makespan <= better.makespan < solution.history[0]
    assert solution.device.startswith("evolve's card and CPU") and "evolve" in solution.searches


@needs_gpu
def test_a_large_graph_is_searched_on_the_gpu():
    solution = js.solve(js.generators.layered(200, 8), seconds=0.5)
    assert solution.device.startswith(jax.devices()[0].device_kind) and "evolve" in solution.searches


@needs_gpu
@pytest.mark.parametrize("case", CASES)
def test_solve_takes_the_gpu(case):
    problem, goal, search = CASES[case]
    solution = js.solve(problem, seconds=0.5, objective="flow_time" if goal else None)
    assert solution.optimal or solution.device.startswith(jax.devices()[0].device_kind)
    assert (
        solution.makespan != solution.heft_makespan
        and search.removesuffix(" with rules") in solution.searches
    )


@needs_gpu
def test_a_steady_replan_on_the_gpu_gains_more_than_its_moves_cost():
    plan = js.solve(GRAPH, seconds=0.3).schedule
    new = js.replan(GRAPH, plan, plan.makespan / 4, lost=[1], seconds=1)
    assert new.device.startswith(jax.devices()[0].device_kind) and new.objective < new.sliding


@needs_gpu
@pytest.mark.parametrize("objective", ["cost", "quantile", "ports"])
def test_the_general_walk_minds_bills_noise_and_ports_on_the_gpu(objective):
    problem, options = (
        GRAPH.replace(price=np.arange(1.0, 6), rent=np.ones(5)),
        {"deadline": 1.2 * js.heft(GRAPH).makespan},
    )
    if objective == "quantile":
        problem, options = GRAPH, {"objective": js.objectives.quantile(0, 0.3, 0.95)}
    if objective == "ports":
        problem, options = GRAPH.replace(port=np.full(5, 0.3)), {}
    on_gpu, on_host = (
        js.solve(problem, generations=12, **options, **more) for more in ({"devices": jax.devices()}, {})
    )
    assert WALK in on_gpu.searches and on_gpu.evaluations > 10 * on_host.evaluations
    assert on_gpu.objective < 1.03 * on_host.objective


@needs_gpu
def test_a_gpu_is_left_alone_where_jax_is_told_to():
    with jax.default_device(jax.devices("cpu")[0]):
        assert js.solve(GRAPH, seconds=0.5).device.startswith("CPU")
