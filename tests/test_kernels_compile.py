"""The kernels compile for the oldest and a recent card. This needs NVRTC, but no GPU."""

import functools

import jax
import jax.numpy as jnp
import pytest
from strategies import padded, random_cluster, random_problem

import jaxsched as js
from jaxsched._apps.learning import episode
from jaxsched._backend import launcher
from jaxsched._evolve.annealing import moves
from jaxsched._evolve.windows.slide import slide_kernel
from jaxsched._timing.graph import graph_of
from jaxsched._timing.paths import propagate_kernel
from jaxsched._timing.place import place_kernel

pytest.importorskip("cuda.bindings.nvrtc")
nvjitlink = pytest.importorskip("cuda.bindings.nvjitlink")


@pytest.fixture(autouse=True)
def assembling(monkeypatch):
    """Assembles all PTX as the driver would, which refuses what is newer than the stamped version."""
    compile_to_ptx = launcher.ptx

    @functools.cache
    def ptx(text):
        code, linker = compile_to_ptx(text).encode(), nvjitlink.create(1, ["-arch=sm_75"])
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel")
        nvjitlink.complete(linker)
        nvjitlink.destroy(linker)
        return code.decode()

    monkeypatch.setattr(launcher, "ptx", ptx)


@pytest.mark.parametrize("card", [launcher.Card(40, 64 * 1024), launcher.Card(132, 227 * 1024)])
@pytest.mark.parametrize(("n", "m"), [(48, 3), (384, 16), (70_000, 64)])
def test_kernels_compile_within_the_cards_shared_memory(card, n, m, monkeypatch):
    monkeypatch.setattr(launcher, "card", lambda: card)
    graph = jax.eval_shape(graph_of, padded(random_problem(0, 3, 2), n, m))
    graph = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype), graph)
    row = jax.ShapeDtypeStruct((1, 5, n), jnp.int32)
    for kernel, shared, inputs in [
        (place_kernel, graph, 4),
        (functools.partial(slide_kernel, 32, 8), graph, 5),
        (moves.move_kernel, moves.MoveTables(graph.times, graph.offsets, graph.neighbour, *[row] * 4), 4),
        (functools.partial(propagate_kernel, m), (graph.offsets, graph.neighbour, graph.neighbour), 6),
    ]:
        text = str(jax.make_jaxpr(kernel)(shared, (row,) * inputs))
        assert ".target sm_75" in text
        assert int(text.split("shared_mem_bytes = ")[1].split(",")[0]) <= card.shared_bytes


@pytest.mark.parametrize(("n", "m"), [(48, 3), (70_000, 64)])
def test_the_environments_kernels_compile(n, m):
    graph = jax.eval_shape(jax.vmap(graph_of), js.stack([padded(random_problem(0, 3, 2), n, m)]))
    own = jax.eval_shape(jax.vmap(episode.Episode.of), graph), jax.ShapeDtypeStruct((1,), jnp.int32)
    own = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, 5, *x.shape[1:]), x.dtype), own)
    assert ".entry advance(" in str(jax.make_jaxpr(episode.advance_kernel)(graph, own))
    assert ".entry finishes(" in str(jax.make_jaxpr(episode.finishes_kernel)(graph, own[0]))


@pytest.mark.parametrize("tasks", [40, 5000])
def test_kernels_for_resources_compile_within_the_cards_shared_memory(tasks, monkeypatch):
    monkeypatch.setattr(launcher, "card", lambda: launcher.Card(40, 64 * 1024))
    graph = jax.eval_shape(jax.vmap(graph_of), js.stack([random_cluster(0, tasks, 3)]))
    row = jax.ShapeDtypeStruct((1, 5, tasks), jnp.int32)
    text = str(jax.make_jaxpr(place_kernel)(graph, (row,) * 4))
    assert ".target sm_75" in text
    assert int(text.split("shared_mem_bytes = ")[1].split(",")[0]) <= 64 * 1024


@pytest.mark.parametrize(
    ("cfg", "resources", "kernel"),
    [
        (js.Config(population=8), False, "slide"),
        (js.Config(population=8), True, "moves"),
        (js.Config.paper(population=16), False, "paths"),
    ],
)
def test_a_batch_of_searches_lowers_to_the_kernels(cfg, resources, kernel, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(launcher, "available", lambda: True)
    monkeypatch.setattr(launcher, "card", lambda: launcher.Card(132, 227 * 1024))
    # No other test has this size, so JAX holds no trace of it for the CPU.
    batch = js.stack(
        [
            random_cluster(seed, 53, 3) if resources else js.generators.layered(53, 7, seed=seed)
            for seed in range(2)
        ]
    )
    search = jax.jit(jax.vmap(js.evolve, (None, 0, None))).trace(jax.random.key(0), batch, cfg)
    assert f".entry {kernel}(" in search.lower(lowering_platforms=("cuda",)).as_text()
