"""Each CUDA kernel against its scan, bit for bit."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from strategies import padded, random_cluster, random_problem

import jaxsched as js
from experiments.resources_parts import instances
from jaxsched._apps.learning.episode import Episode
from jaxsched._backend import launcher
from jaxsched._evolve.annealing import moves
from jaxsched._evolve.assignments import Choices
from jaxsched._evolve.genetic.paper import ranked
from jaxsched._evolve.windows.slide import PassOptions, slide
from jaxsched._model.problem import labels_of
from jaxsched._model.sites import Running, sites_of
from jaxsched._timing.graph import graph_of, on
from jaxsched._timing.paths import finishes_in_runs
from jaxsched._timing.place import by_time, place, reverse
from jaxsched._timing.plan import Plan

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs an NVIDIA GPU")

# From one lane to several processors a lane, and from shared memory to global.
SIZES = [(1, 1), (40, 3), (300, 16), (200, 40), (150, 1024), (20_000, 8), (70_000, 2)]


def assert_same_on_both_devices(function, *arguments):
    program = jax.jit(function)
    on_gpu, on_cpu = (jax.device_put(arguments, jax.devices(name)[0]) for name in ("gpu", "cpu"))
    assert "xla.gpu.ptx" in program.lower(*on_gpu).as_text()
    jax.tree.map(
        np.testing.assert_array_equal, jax.device_get(program(*on_gpu)), jax.device_get(program(*on_cpu))
    )


def stacked(tasks, processors, instances=2):
    """Problems of unequal sizes and their graphs, which both devices then share."""
    sizes = [(max(tasks - 3 * seed, 1), max(processors - seed, 1)) for seed in range(instances)]
    problems = [random_problem(tasks + seed, *size, whole=False) for seed, size in enumerate(sizes)]
    batch = js.stack([padded(problem, tasks, processors) for problem in problems])
    return batch, jax.jit(jax.vmap(graph_of))(batch)


def random_placement(problem, graph, key):
    pin_key, free_key, side_key = jax.random.split(key, 3)
    pins = Choices.of(graph).draw(pin_key)
    pins = jnp.where(jax.random.bernoulli(free_key, 0.3, pins.shape), -1, pins)
    backward = jax.random.randint(side_key, (), 0, 2)
    return place(graph, reverse(graph, problem._topology.order, backward), pins, 0.7, backward)


def over_instances_and_keys(function):
    return jax.vmap(jax.vmap(jax.vmap(function, (None, None, 0)), (0, 0, None)), (None, None, 0))


KEYS = np.arange(2 * 5 * 2, dtype=np.uint32).reshape(2, 5, 2)


def test_kernels_are_available():
    assert launcher.available()


def random_episode(problem, graph, key):
    """Most steps are legal. The others name a task that is not ready, or a processor that will not do."""
    n, m = problem.times.shape

    def act(state, key):
        first, second, third = jax.random.split(key, 3)
        task = (jax.random.randint(first, (n + 1,), 0, 1000) + 995 * jnp.append(state.ready, False)).argmax()
        pin = jnp.where(jax.random.bernoulli(second), -1, jax.random.randint(third, (), -2, m + 1))
        return js.env.step(state, problem, task, pin), state.finish_on

    start = js.env.State(Episode.of(graph), graph)
    state, finishes = jax.lax.scan(act, start, jax.random.split(key, min(2 * n, 150)))
    return state._episode, finishes, start._episode


@pytest.mark.parametrize("size", [(1, 1), (40, 3), (60, 16), (50, 40)], ids=str)
def test_an_episode(size):
    assert_same_on_both_devices(over_instances_and_keys(random_episode), *stacked(*size), KEYS)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_place(size):
    assert_same_on_both_devices(over_instances_and_keys(random_placement), *stacked(*size), KEYS)


@pytest.mark.parametrize("size", SIZES[:-1], ids=str)
def test_moves(size):
    def walk(problem, graph, key):
        choices = Choices.of(graph)
        placed = place(graph, problem._topology.order, choices.draw(key))
        placed = placed._replace(order=by_time(graph, placed.order, placed.start, placed.finish))

        def step(placed, seed):
            drawn = moves.moved(moves.MoveTables.of(graph, choices), placed, seed)
            return place(graph, *drawn), drawn

        seeds = jax.random.bits(key, (40 if len(graph.times) < 1000 else 2,), jnp.uint32)
        return jax.lax.scan(step, placed, seeds)[1]

    assert_same_on_both_devices(over_instances_and_keys(walk), *stacked(*size), KEYS)


@pytest.mark.parametrize("size", SIZES[:3], ids=str)
def test_runs_of_one_plan(size):
    def finishes(problem, graph, key):
        plan = Plan(Choices.of(graph).draw(key), problem._topology.order)
        stretch = jnp.float32(jax.random.randint(key, (len(plan.order), 7), 1, 4))
        times, delay = on(graph.times, plan.processor)[:, None] * stretch, jnp.float32(problem.data)
        return finishes_in_runs(problem, graph, plan, times, delay, on(graph.margin[0], plan.processor))

    assert_same_on_both_devices(over_instances_and_keys(finishes), *stacked(*size), KEYS)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_rank_and_makespan(size):
    def decode(problem, graph, key):
        return ranked(problem, graph, Choices.of(graph).draw(key))

    assert_same_on_both_devices(over_instances_and_keys(decode), *stacked(*size), KEYS)


@pytest.mark.parametrize(
    ("size", "at_once"), list(zip(SIZES, [1, 200, 32, 50, 3, 2, 1], strict=True)), ids=str
)
def test_slide(size, at_once):
    def search(problem, graph, key):
        settings = PassOptions(
            key[0], width=20 + key[1] % 16, rounds=3, freed=8, bias=5.0, softness=2.0, temperature=0.3
        )
        return slide(graph, random_placement(problem, graph, key), settings, max_size=32, at_once=at_once)

    assert_same_on_both_devices(over_instances_and_keys(search), *stacked(*size), KEYS)


def test_slide_where_dense_edges_end_windows_early():
    edges = [(u, v, 1.0) for v in range(60) for u in range(v) if (u + v) % 5]
    problem = js.Problem.create(np.random.default_rng(0).uniform(1, 9, (60, 4)), edges)

    def search(problem, graph, key):
        settings = PassOptions(key[0], width=32, rounds=3, freed=8, bias=5.0, softness=2.0, temperature=0.3)
        return slide(graph, random_placement(problem, graph, key), settings, max_size=32, at_once=8)

    assert_same_on_both_devices(search, problem, graph_of(problem), KEYS[0, 1])


def with_running(problem):
    """With tasks that hold a core each when the problem begins."""
    need = np.zeros((2, 1 + len(problem.needs))) + np.eye(1, 1 + len(problem.needs))
    running = Running(np.array([0, len(problem.machine) - 1]), np.array([400.0, 90.0]), need)
    return dataclasses.replace(problem, _sites=sites_of(problem, labels_of(problem), running))


# One word and several, one level and three, rows that forget, and from shared memory to global.
CLUSTERS = {
    "awkward": lambda seed: random_cluster(seed, 30 + 3 * seed, 3, whole=False, inner_links=seed == 1),
    "project": lambda seed: instances.project(97 + seed, seed),
    "batch": lambda seed: instances.batch(500, 4 + seed, seed),
    "running": lambda seed: with_running(instances.workflow(60, 3, seed)),
    "large": lambda seed: instances.workflow(9000, 2 + seed, seed),
}


@pytest.mark.parametrize("kind", CLUSTERS)
def test_pack(kind):
    batch = js.stack([CLUSTERS[kind](seed) for seed in range(2)])
    graph = jax.jit(jax.vmap(graph_of))(batch)
    assert_same_on_both_devices(over_instances_and_keys(random_placement), batch, graph, KEYS[:1, :3])


def test_a_failed_probe_warns_and_falls_back_on_the_scan(monkeypatch):
    problem = random_problem(1, 11, 3, missing_links=False)
    expected = js.heft(problem).finish
    monkeypatch.setattr(launcher, "_TARGET", "no_such_target")
    launcher.available.cache_clear()
    jax.clear_caches()
    try:
        with pytest.warns(UserWarning, match="kernels do not run here"):
            np.testing.assert_array_equal(js.heft(problem).finish, expected)
    finally:
        launcher.available.cache_clear()
        jax.clear_caches()
