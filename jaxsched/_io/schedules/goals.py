"""A plan's goal as plain values for its file, and back."""

import json
import re
from typing import Any

import numpy as np

from jaxsched._io.text import json_text, values
from jaxsched._model.errors import InputError
from jaxsched._model.goal import Goal
from jaxsched._objectives.objective import OBJECTIVES
from jaxsched._objectives.weighted import Weighted, flow_time, weighted_tardiness
from jaxsched._objectives.weighted_sum import WeightedSum, weighted_sum

_WEIGHTED = {"weighted_tardiness": weighted_tardiness, "flow_time": flow_time}


def to_document(goal: Goal) -> dict[str, Any]:
    """It is empty for the makespan without limits."""
    given = goal.objective
    document = {key: own for key, own in goal._asdict().items() if own != Goal._field_defaults[key]}
    if isinstance(given, WeightedSum):
        weights = dict(zip(given.terms, np.asarray(given.weights).tolist(), strict=True))
        return document | {"objective": given.name, "weights": weights}
    if isinstance(given, Weighted):
        return document | {"objective": given.name, "weights": np.asarray(given.weights).tolist()}
    return document if isinstance(given, str) else document | {"objective": "function"}


def to_cell(goal: Goal) -> str:
    document = to_document(goal)
    return document["objective"] if [*document] == ["objective"] else json.dumps(document) * bool(document)


def from_cell(cell: str) -> Goal:
    return from_document(json_text.parse(cell) if cell.startswith("{") else {"objective": cell or "makespan"})


def from_document(document: dict[str, Any]) -> Goal:
    values.refuse_unknown(document, [*Goal._fields, "weights"], "the plan's goal")
    name, weights = str(document.get("objective", "makespan")), document.get("weights")
    objective: Any = name if name in OBJECTIVES else None
    if weights is not None and name in _WEIGHTED:
        objective = _WEIGHTED[name](weights)
    elif name == WeightedSum.name:
        objective = weighted_sum(**values.member(document, "weights", dict, "the plan's goal"))
    elif objective is None and not re.fullmatch("function|quantile", name):
        raise InputError(
            f"the plan's objective is {values.shown(name)}, but there are {', '.join(OBJECTIVES)}"
        )
    limits = (
        document.get(key) and values.number(document[key], f"the {key}") for key in ("deadline", "budget")
    )
    lost = values.member(document, "lost", list, "the plan's goal", optional=True)
    down = values.member(document, "down", dict, "the plan's goal", optional=True)
    return Goal(objective, next(limits), next(limits), tuple(lost), down or None)
