"""The general walk of `evolve`, which searches with resources and for bills."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from strategies import random_cluster

import jaxsched as js
from experiments.resources_parts.instances import project
from jaxsched._evolve.annealing.justification import place_justified
from jaxsched._evolve.config import Tuning
from jaxsched._evolve.metropolis import threshold
from jaxsched._timing.graph import graph_of
from jaxsched._timing.place import schedule_of

KEY = jax.random.key(0)
FROM_HEFT_ALONE = js.Config(population=4, generations=6, _tuning=Tuning(starts=0))


def test_each_temperature_of_rise_halves_a_moves_chance():
    seeds = jnp.arange(20_000, dtype=jnp.uint32)
    allowed = np.asarray(threshold(seeds, 3.0))
    assert [(allowed > rise).mean() for rise in (3, 6, 9)] == pytest.approx([0.5, 0.25, 0.125], rel=0.06)
    assert not threshold(seeds, 0.0).any()


def test_forward_backward_improvement_closes_a_hole():
    """The first task delays the chain, though there is room for it beside the chain's long task."""
    problem = js.Problem.create(
        [[1], [1], [4], [1]], [(1, 2)], cores=0, needs={"crew": [1, 2, 1, 1]}, pools={"crew": 2}
    )

    @jax.jit
    def justified(problem):
        graph = graph_of(problem)
        placed = place_justified(graph, jnp.arange(4), jnp.zeros(4, jnp.int32), 0.0, jnp.uint32(0), 0.0)
        return schedule_of(graph, placed)

    assert js.evaluate(problem, priority=-np.arange(4)).makespan == 6
    js.check(problem, justified(problem))
    assert justified(problem).makespan == 5


@pytest.mark.slow
def test_a_search_with_resources_a_bill_and_a_deadline_never_calls_the_host():
    problem = random_cluster(0, 12, 3).replace(price=1.0)
    assert "callback" not in str(
        jax.make_jaxpr(js.evolve)(KEY, problem, js.Config(objective="cost", deadline=99))
    )


@pytest.mark.slow
def test_a_project_ends_well_before_hefts_plan():
    problem = project(60, 0)
    result = js.evolve(KEY, problem, FROM_HEFT_ALONE)
    js.check(problem, result)
    assert result.makespan < 0.95 * js.heft(problem).makespan


@pytest.mark.slow
def test_machines_are_emptied_where_no_single_move_saves_rent():
    problem = js.Problem.create(np.ones((60, 6)), rent=[5, 4, 3, 3, 4, 5], billing_period=100)
    assert js.cost(problem, js.heft(problem)) == 2400
    assert js.evolve(KEY, problem, FROM_HEFT_ALONE.replace(objective="cost")).objective <= 400
