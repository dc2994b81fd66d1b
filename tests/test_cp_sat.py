"""The peer must be right, or what is measured against it means nothing."""

import pytest
import resources_reference
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import brute_force
from strategies import clusters, padded, padded_cluster, problems, random_cluster

import jaxsched as js
from jaxsched._model.by_site import by_site
from jaxsched._timing.replay import replay

pytest.importorskip("ortools")
from experiments.peers import cp_sat, cumulative


@settings(max_examples=60)
@given(problems() | problems(whole=False))
def test_cp_sat_proves_the_optimum(problem):
    answer, optimum = cp_sat.solve(padded(problem), seconds=20, workers=1), brute_force(problem)
    assert answer.proven
    assert (answer.schedule.makespan if answer.schedule else float("inf")) == pytest.approx(optimum, rel=1e-5)
    assert optimum * (1 - 1e-5) <= answer.bound <= optimum * (1 + 1e-12)


@settings(max_examples=30)
@given(clusters())
def test_the_cumulative_model_proves_the_optimum(problem):
    assume(by_site(problem).times.shape[1] == len(problem.rent))
    first = replay(problem, js.heft(padded_cluster(problem)))
    answer = cumulative.solve(problem, seconds=20, workers=1, ticks=4, first=first)
    assert answer.proven
    assert answer.schedule.makespan == answer.bound == resources_reference.brute_force(problem)


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(1, 3))
def test_the_search_with_resources_meets_proven_optima(seed, machines):
    problem = random_cluster(seed, 12, machines)
    assume(by_site(problem).times.shape[1] == len(problem.rent))
    found = js.solve(problem, generations=4).schedule
    answer = cumulative.solve(problem, seconds=20, workers=1, ticks=4, first=found)
    assert answer.proven
    assert js.lower_bound(problem) <= answer.bound == found.makespan
