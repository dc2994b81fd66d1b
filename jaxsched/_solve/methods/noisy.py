"""Planning for a quantile of the makespan, as a method of `solve`."""

import functools
import os
from collections.abc import Sequence

import numpy as np

from jaxsched._objectives.objective import MAKESPAN
from jaxsched._objectives.quantile import Quantile
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.methods.memetic import MEMETIC
from jaxsched._solve.methods.method import Method
from jaxsched._solve.methods.turns import take_turn
from jaxsched._solve.request import INITIAL, LIMITS, Request, named_feature
from jaxsched._solve.starts import heft_plan

# The share of the time for length grows with the tasks, between these two.
_LEAST_SHARE, _MOST_SHARE, _SHARE_A_TASK = 0.3, 0.7, 0.005


def noisy_method(for_length: Sequence[Method]) -> Method:
    """Anneals from the plans of `for_length`, the methods that mind the makespan alone and are far faster."""

    def suits(request: Request) -> bool:
        resumes = request.checkpoint is not None and os.path.exists(request.checkpoint)
        return isinstance(request.objective.measure, Quantile) and not resumes and request.in_one_process

    features = "edges", "release times", named_feature(Quantile.name), LIMITS, INITIAL
    return Method("auto", functools.partial(_search, for_length), features, suits=suits)


def _search(for_length: Sequence[Method], incumbent: Incumbent) -> None:
    request, problem = incumbent.request, incumbent.request.problem
    assert isinstance(request.objective.measure, Quantile)
    for plan in (*request.initial, heft_plan(incumbent)):
        incumbent.offer(plan)
    cautious = request.objective.measure.cautious(problem)
    problems = [problem] if np.array_equal(cautious.times, problem.times) else [problem, cautious]
    share = float(np.clip(_SHARE_A_TASK * len(problem.times), _LEAST_SHARE, _MOST_SHARE))
    for one in problems:
        plain = {"objective": MAKESPAN, "deadline": None, "budget": None, "checkpoint": None}
        take_turn(incumbent, for_length, 1 - (1 - share) ** (1 / len(problems)), problem=one, **plain)
    MEMETIC.run(incumbent)
