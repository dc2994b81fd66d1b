"""What a problem may have that not every scheduler can plan for."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from jaxsched._model.problem import Problem

_TESTS: dict[str, Callable[[Problem], Any]] = {
    "edges": lambda problem: problem._topology.edges,
    "release times": lambda problem: problem.release,
}


def features_of(problem: Problem) -> list[str]:
    """Those of a concrete problem, in words."""
    return [name for name, test in _TESTS.items() if np.any(test(problem))]


def refusal(
    who: str, features: Iterable[str], handled: Collection[str], reasons: Mapping[str, str]
) -> str | None:
    """Why a scheduler refuses, if there is a feature that it does not list. `reasons` has its own words."""
    for feature in features:
        if feature not in handled:
            return reasons.get(feature, f"{who} cannot plan for {feature}")
    return None
