"""The peer must be right, or what is measured against it means nothing."""

import pytest
from hypothesis import given, settings
from reference import brute_force
from strategies import padded, problems

pytest.importorskip("ortools")
from experiments.peers import cp_sat


@settings(max_examples=60)
@given(problems() | problems(whole=False))
def test_cp_sat_proves_the_optimum(problem):
    answer, optimum = cp_sat.solve(padded(problem), seconds=20, workers=1), brute_force(problem)
    assert answer.proven
    assert (answer.schedule.makespan if answer.schedule else float("inf")) == pytest.approx(optimum, rel=1e-5)
    assert optimum * (1 - 1e-5) <= answer.bound <= optimum * (1 + 1e-12)
