"""The public functions under JAX's strict dtype promotion. Tracing shows a fault, so few are compiled."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from released import BAG, GRAPH, KEY, ONE_PASS, PAPER, SMALL
from strategies import random_cluster

import jaxsched as js
from experiments.shops_parts.instances import flexible_shop
from jaxsched import metrics, operators

FITNESS, GENES = np.arange(6, dtype=np.float32), np.arange(6, dtype=np.int32)
MEASURES = js.makespan, js.cost, js.energy, *(getattr(metrics, name) for name in metrics.__all__)
SCHEDULERS = js.heft, js.cpop, js.peft, js.mct, js.min_min, js.max_min, js.sufferage, js.evaluate
OWN_PARTS = js.Config(
    population=4,
    mutation_rate=0.1,
    selection=operators.roulette,
    crossover=operators.two_point_crossover,
    objective=lambda problem, schedule: (schedule.processor > 0).sum(),
)
BITS = js.Config(
    initialisation=lambda key, _: jax.random.randint(key, (8,), 0, 2), objective=lambda _, genes: genes.sum()
)


@pytest.fixture(autouse=True)
def strict():
    """For all threads, which JAX's context manager is not."""
    before = jax.config.jax_numpy_dtype_promotion
    jax.config.update("jax_numpy_dtype_promotion", "strict")
    yield
    jax.config.update("jax_numpy_dtype_promotion", before)


def relaxed(problem):
    return js.relaxed_makespan(problem, jnp.ones(problem.times.shape), js.heft(problem).order, 1.0)


def smooth(speed, problem):
    return js.makespan(problem.scaled(speed, 2), js.heft(problem), 1.0) + relaxed(problem.scaled(speed))


def evolved(speed, problem):
    return js.evolve(KEY, problem.scaled(speed), SMALL).objective


TRACED = {
    **{one.__name__: one for one in (*SCHEDULERS, js.upward_rank, relaxed)},
    **{one.__name__: lambda problem, one=one: one(problem, js.heft(problem)) for one in MEASURES},
    "evaluate a plan": lambda problem: js.evaluate(problem, np.zeros(30, int), np.arange(30)),
    "replace": lambda problem: js.heft(problem.replace(times=3, bandwidth=jnp.int32(2))),
    # Around a jit, JAX calls our rules after our function has returned.
    "gradients": lambda problem: jax.hessian(jax.jit(smooth))(jnp.ones(4), problem),
    "vmap": lambda problem: jax.vmap(jax.jit(lambda key: js.evolve(key, problem, SMALL)))(KEY[None]),
    "evolve": lambda problem: jax.grad(jax.jit(evolved))(1.0, problem),
    "paper": lambda problem: js.evolve(KEY, problem, PAPER, js.heft(problem)),
    "own parts": lambda problem: js.step(js.init(KEY, problem, OWN_PARTS), problem, OWN_PARTS),
    "least cost": lambda problem: js.evolve(KEY, problem, js.Config(objective="cost"), js.heft(problem)),
    "pareto": lambda problem: js.pareto(KEY, problem, ("makespan", "cost", "energy", "tardiness")),
    "pareto of two": lambda problem: js.pareto(KEY, problem),
    "resources": lambda _: js.evolve(KEY, random_cluster(0, 12, 3), SMALL),
    "shops": lambda _: js.evolve(KEY, flexible_shop(3, 3, 4, 1.5, 0.5, 0), SMALL),
    "gpals": lambda _: [js.gpals(KEY, BAG, start=start) for start in ("min_min", "mct")],
    "memetic": lambda _: js.memetic(KEY, 0, BITS),
    "dbea": lambda _: js.dbea(KEY, js.generators.dtlz1, 0, np.ones(7)),
    "dtlz": lambda _: [getattr(js.generators, f"dtlz{n}")(jnp.ones(7)) for n in range(1, 5)],
    "tournament": lambda _: operators.tournament(KEY, jnp.asarray(FITNESS), 3),
    "crossovers": lambda _: [
        cross(KEY, GENES, GENES) for cross in (operators.one_point_crossover, operators.uniform_crossover)
    ],
}


@pytest.mark.parametrize("x64", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TRACED)
def test_tracing(name, x64):
    with jax.enable_x64(x64):
        jax.eval_shape(TRACED[name], GRAPH)


def test_on_the_host(tmp_path):
    schedule = js.heft(GRAPH)
    js.check(GRAPH, schedule)
    assert all(np.isfinite(measure(GRAPH, schedule)) for measure in MEASURES)
    assert js.lower_bound(GRAPH) <= js.unstack(jax.vmap(js.heft)(js.stack([GRAPH, BAG])))[0].makespan
    js.write(GRAPH, tmp_path / "plan.csv", schedule)
    js.plot_gantt(GRAPH, schedule)


SOLVED = {
    "one pass": lambda: [js.solve(GRAPH, method=name) for name in ONE_PASS],
    "limits": lambda: js.solve(GRAPH, generations=1, deadline=300, config=SMALL),
    "cost": lambda: js.solve(GRAPH, generations=1, deadline=260),
    "independent": lambda: [js.solve(BAG, generations=1, method=name) for name in ("auto", "gpals")],
    "devices": lambda: js.solve(GRAPH, generations=1, method="paper", devices=jax.devices()[:2]),
    "replan": lambda: js.replan(GRAPH, js.heft(GRAPH), 50, lost=[3], method="heft"),
    "invest": lambda: js.invest(GRAPH, 1, rounds=2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SOLVED)
def test_searching(name):
    SOLVED[name]()
