"""Our own JSON: the arguments of `Problem.create` by name, with `null` for `inf`."""

import dataclasses
import inspect
import math
import re
from typing import Any

import numpy as np

from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import json_text, sizes, values
from jaxsched._io.text.source import as_text
from jaxsched._model import fields
from jaxsched._model.errors import InputError
from jaxsched._model.ports import files_of
from jaxsched._model.problem import NAME_FIELDS, Problem
from jaxsched._model.rules.arguments import rule_arguments
from jaxsched._model.timescale import Timescale

# The first version of the format that has each key.
_VERSIONS = {key: field.version for key, field in fields.TABLE.items()}
_VERSIONS |= dict.fromkeys(("task_titles", "task_groups", "timescale"), 5)
VERSION = max(_VERSIONS.values())
_PARAMETERS = inspect.signature(Problem.create).parameters


def parse(content: bytes) -> Workflow:
    _check_size_unparsed(content)
    arguments = to_arguments(json_text.parse(as_text(content)))
    if "times" not in arguments:
        raise InputError("there is no key 'times', the table of run times")
    times = fields.as_floats("times", arguments.pop("times"))
    if times.ndim != 2 and times.shape != (0,):
        raise InputError(f"times has shape {times.shape}, but must be a table of tasks by processors")
    return Workflow(
        times=times,
        edges=arguments.pop("edges", ()),
        name=arguments.pop("name", None),
        task_names=arguments.pop("task_names", None),
        arguments=arguments,
        expects_edges=False,
        reading=["run times on each processor from 'times'"],
    )


def _check_size_unparsed(content: bytes) -> None:
    """Counts the rows and columns of `times` by their brackets and commas."""
    first = re.search(rb'"times"\s*:\s*\[\s*(\[[^\[\]]*+\])', content)
    last = first and re.compile(rb"\]\s*+\]").search(content, first.end() - 1)
    if first and last:
        sizes.check_size(content.count(b"[", first.start(1), last.end()), first[1].count(b",") + 1)


def to_arguments(document: dict[str, Any]) -> dict[str, Any]:
    """Turns a parsed document into arguments of `Problem.create`."""
    values.check_version(document.get("version"), VERSION)
    values.refuse_unknown(document, [*_PARAMETERS, "version"], "the problem")
    arguments = {}
    for key, value in document.items():
        if key == "version" or (value is None and key not in fields.FIELDS):
            continue
        if key == "extras":
            arguments[key] = _arrays_in(value)
        elif key == "timescale":
            given = (
                {"unit": value}
                if isinstance(value, str)
                else values.member(document, key, dict, "the problem")
            )
            values.refuse_unknown(given, inspect.signature(Timescale).parameters, key)
            arguments[key] = Timescale(
                given.get("unit", ""), **{key: given[key] for key in given.keys() - {"unit"}}
            )
        elif key == "name":
            arguments[key] = values.identifier(value, key) if value != "" else None
        elif key in fields.OPTIONAL or key in fields.RECORDS:
            # Their rows and mappings may hold names, and `Problem.create` takes `None` for a default.
            is_list = key in (
                "deadline",
                "latest_start",
                "fixed_start",
                "job_due",
                "storage",
            ) and not isinstance(value, dict)
            arguments[key] = _numbers(value, key) if is_list else value
        elif key in fields.AMOUNTS:
            amounts = values.member(document, key, dict, "the problem")
            arguments[key] = {name: _numbers(given, f"{key}[{name!r}]") for name, given in amounts.items()}
        elif key in NAME_FIELDS:
            names = values.member(document, key, list, "the problem")
            arguments[key] = [
                values.identifier(name, f"{key}[{at}]", empty=True) for at, name in enumerate(names)
            ]
        else:
            arguments[key] = _numbers(value, key)
    return arguments


def _numbers(value: Any, where: str, depth: int = 0) -> Any:
    """Nested lists with `inf` for `null`. Ranges and shapes are left to `Problem.create`."""
    if value is None:
        return math.inf
    if type(value) in (int, float):
        return value
    if not isinstance(value, list) or depth == 2:
        return values.number(value, where, signed=True)
    return [
        item if type(item) in (int, float) else _numbers(item, f"{where}[{at}]", depth + 1)
        for at, item in enumerate(value)
    ]


def _arrays_in(extras: Any, depth: int = 0) -> Any:
    if isinstance(extras, dict) and depth < sizes.NESTING:
        return {key: _arrays_in(value, depth + 1) for key, value in extras.items()}
    return None if extras is None else fields.as_floats("extras", extras)


def to_document(problem: Problem) -> dict[str, Any]:
    """The problem as plain Python values, in the lowest version that holds it. Defaults are left out."""
    document: dict[str, Any] = {}
    for key in NAME_FIELDS:
        if names := getattr(problem, key):
            document[key] = names if key == "name" else list(names)
    if scale := problem.timescale:
        usual = dataclasses.asdict(Timescale(scale.unit)) | {"unit": None}
        document["timescale"] = {
            key: own for key, own in dataclasses.asdict(scale).items() if own != usual[key]
        }
    document["times"] = _plain(problem.times)
    ends = np.asarray(problem.edges).tolist()
    document["edges"] = [[*pair, data] for pair, data in zip(ends, _plain(problem.data), strict=True)]
    for key in (key for key in fields.FIELDS if key not in ("times", "data")):
        value = _shortest(np.asarray(getattr(problem, key)), fields.FIELDS[key].shapes[0] == "mm")
        if value.ndim or value != fields.FIELDS[key].default:
            document[key] = _plain(value)
    if not np.array_equal(problem.machine, np.arange(len(problem.machine))):
        document["machine"] = _plain(problem.machine)
    for key in filter(lambda key: getattr(problem, key), fields.AMOUNTS):
        document[key] = {
            name: _plain(_shortest(given, False)) for name, given in getattr(problem, key).items()
        }
    if len(files := files_of(problem)):
        document["files"] = _plain(files)
    document |= {key: _rows_of(value) for key, value in rule_arguments(problem).items()}
    if problem.extras is not None:
        document["extras"] = _lists_in(problem.extras)
    return {"version": max(_VERSIONS.get(key, 1) for key in document)} | document


def _shortest(array: np.ndarray, links: bool) -> np.ndarray:
    """One number, if that can stand for the whole array. The diagonal of links means nothing."""
    if links and len(array) > 1:
        array = np.where(np.eye(len(array), dtype=bool), array[0, 1], array)
    return np.asarray(array.flat[0]) if (array == array.flat[0]).all() else array


def _plain(array: Any) -> Any:
    """Nested lists, with `None` for `inf` and no `.0` after whole numbers."""
    array = np.asarray(array, np.float64)
    cells = array.astype(object)
    exact = (array == np.floor(array)) & (np.abs(array) < 2**53)
    cells[exact] = array[exact].astype(np.int64).astype(object)
    cells[~np.isfinite(array)] = None
    return cells.tolist()


def _rows_of(value: Any) -> Any:
    """Plain values for nested rows and mappings, in which texts stay."""
    if isinstance(value, dict):
        return {key: _rows_of(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_rows_of(own) for own in value]
    return value if isinstance(value, str) else _plain(value)


def _lists_in(extras: Any) -> Any:
    if isinstance(extras, dict) and all(isinstance(key, str) for key in extras):
        return {key: _lists_in(value) for key, value in extras.items()}
    if not (isinstance(extras, int | float) or hasattr(extras, "shape")) or not np.isfinite(extras).all():
        raise InputError(
            "only finite arrays, and dictionaries of them, can be written as extras: "
            "leave them out with problem.replace(extras=None)"
        )
    return _plain(extras)


def dump(problem: Problem) -> str:
    return json_text.dump(to_document(problem))
