"""The kernels as the system's C++ compiler builds them, against their scans, bit for bit."""

import shutil
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from strategies import padded, random_problem

import jaxsched as js
from jaxsched._backend import native
from jaxsched._search.annealing import moves
from jaxsched._search.assignments import Choices
from jaxsched._search.windows.slide import PassOptions, slide
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import place, reverse

pytestmark = pytest.mark.skipif(
    jax.default_backend() != "cpu" or sys.platform != "linux" or not shutil.which("c++"),
    reason="needs a C++ compiler, on a Linux CPU",
)


def natively(graph):
    return graph._replace(native=native.mark())


def decode(problem, graph, key):
    seed, backward = key[1], jnp.int32(key[1] % 2)
    choices, order = Choices.of(graph), problem._topology.order
    pins = jnp.where(jax.random.bernoulli(key, 0.3, order.shape), -1, choices.draw(key))
    placed = place(graph, reverse(graph, order, backward), pins, 0.7, backward)
    options = PassOptions(
        seed, width=20 + seed % 16, rounds=3, freed=8, bias=5.0, softness=2.0, temperature=0.3
    )
    moved = moves.moved(moves.Tables.of(graph, choices), place(graph, order, pins), seed)
    return placed, slide(graph, placed, options, seats=32, at_once=2), moved


@pytest.mark.parametrize(
    "size",
    [(40, 3), pytest.param((1, 1), marks=pytest.mark.slow), pytest.param((200, 40), marks=pytest.mark.slow)],
    ids=str,
)
def test_native_kernels_equal_the_scans(size):
    (n, m), keys = size, np.arange(120, dtype=np.uint32).reshape(60, 2) // 2
    problems = [
        random_problem(seed, max(n - seed, 1), max(m - seed % 3, 1), whole=seed % 2) for seed in range(12)
    ]
    batch = js.stack([padded(problem, n, m) for problem in problems])
    graph, program = (
        jax.jit(jax.vmap(graph_of))(batch),
        jax.jit(jax.vmap(jax.vmap(decode, (None, None, 0)), (0, 0, None))),
    )
    text = program.lower(batch, natively(graph), keys).as_text()
    assert all(f"jaxsched_{kernel}_" in text for kernel in ("place", "slide", "moves"))
    jax.tree.map(
        np.testing.assert_array_equal, program(batch, natively(graph), keys), program(batch, graph, keys)
    )


def test_an_order_that_is_not_topological_reads_no_stray_memory():
    graph = jax.jit(graph_of)(padded(random_problem(3, 40, 3), 40, 3))
    program, own = jax.jit(place), (np.arange(40), np.full(40, -1))
    jax.tree.map(np.testing.assert_array_equal, program(natively(graph), *own), program(graph, *own))


@pytest.mark.parametrize("compiler", ["false", "no-such-compiler"])
def test_without_a_working_compiler_the_scans_stand_in(compiler, monkeypatch):
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setattr(native, "libraries", {})
    assert native.mark.__wrapped__() is None


def test_a_users_own_program_stays_plain_jax():
    text = js.evolve.lower(jax.random.key(0), js.generators.layered(9, 2), js.Config(population=2)).as_text()
    assert "jaxsched_" not in text
