"""Which features a problem has, and the refusal of those that a function cannot plan for."""

from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from jaxsched._model.arrays import is_traced
from jaxsched._model.entry_points import ROWS, SUPPORT
from jaxsched._model.errors import InputError
from jaxsched._model.fields import (
    CLOSURES,
    EDGES,
    FEATURES,
    MODES,
    PORTS,
    RESOURCES,
    SETUPS,
    STORAGE,
    TABLE,
    is_set,
)
from jaxsched._model.problem import Problem

# Any other feature is there if one of its fields is set, which `jit` hides. So one that must be refused
# under `jit` needs a test here that reads the structure of the pytree.
_TESTS: dict[str, Callable[[Problem], bool]] = {
    EDGES: lambda problem: not is_traced(problem._topology.edges) and bool(np.any(problem._topology.edges)),
    RESOURCES: lambda problem: problem._sites is not None,
    PORTS: lambda problem: problem._ports is not None,
    # Families, pauses, stocks and outputs that fit change nothing on their own.
    SETUPS: lambda problem: problem.setups is not None,
    CLOSURES: lambda problem: problem.closed is not None,
    MODES: lambda problem: problem.modes is not None,
    STORAGE: lambda problem: problem._rules is not None and problem._rules.disk_size.shape[-1] > 0,
}


def has(problem: Problem, feature: str) -> bool:
    if feature in _TESTS:
        return _TESTS[feature](problem)
    return any(is_set(problem, name) for name, field in TABLE.items() if field.feature == feature)


def features_of(problem: Problem) -> list[str]:
    """The features of a problem that not every entry point handles, as far as they are not traced."""
    refused = (feature for feature in FEATURES if any(feature not in row.handled for row in ROWS))
    return [feature for feature in refused if has(problem, feature)]


def reasons_of(who: str) -> dict[str, str]:
    """The messages with which an entry point refuses features, as `refusal` takes them."""
    reasons = SUPPORT[who].reasons
    return {feature: f"{who} cannot plan for {feature}: {reasons[feature]}" for feature in reasons}


def require_support(who: str, problem: Problem) -> None:
    """Raises if the problem has a feature that the entry point of this name does not list."""
    handled = SUPPORT[who].handled
    found = (feature for feature in FEATURES if feature not in handled and has(problem, feature))
    if reason := refusal(who, found, handled, reasons_of(who)):
        raise InputError(reason)


def refusal(
    who: str, features: Iterable[str], handled: Collection[str], reasons: Mapping[str, str]
) -> str | None:
    """Why a scheduler refuses, if there is a feature that it does not list. `reasons` has its own words."""
    for feature in features:
        if feature not in handled:
            return reasons.get(feature, f"{who} cannot plan for {feature}")
    return None
