"""What a problem may have that not every scheduler can plan for."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

RESOURCES = "tasks that hold several cores, or share memory or other resources"
PORTS = "transfers that share ports"
_TESTS: dict[str, Callable[[Problem], Any]] = {
    "edges": lambda problem: problem._topology.edges,
    "release times": lambda problem: problem.release,
    RESOURCES: lambda problem: problem._sites is not None,
    PORTS: lambda problem: problem._ports is not None,
}


def features_of(problem: Problem) -> list[str]:
    """Those of a problem, in words, as far as they are not traced."""
    found = {name: test(problem) for name, test in _TESTS.items()}
    return [name for name, values in found.items() if not is_traced(values) and np.any(values)]


def refuse_ports(problem: Problem, who: str, advice: str) -> None:
    if problem._ports:
        raise InputError(f"{who} cannot plan for {PORTS}: {advice}")


def refusal(
    who: str, features: Iterable[str], handled: Collection[str], reasons: Mapping[str, str]
) -> str | None:
    """Why a scheduler refuses, if there is a feature that it does not list. `reasons` has its own words."""
    for feature in features:
        if feature not in handled:
            return reasons.get(feature, f"{who} cannot plan for {feature}")
    return None
