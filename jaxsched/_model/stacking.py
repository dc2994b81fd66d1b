"""Problems of unequal sizes in one array, for `jax.vmap`, and the way back."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, TypeVar

import jax
import numpy as np

from jaxsched._model.arrays import fitted
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.fields import AMOUNTS, OPTIONAL, RECORDS, is_set, sizes_of
from jaxsched._model.padding import resize, sited, trimmed_schedule, unpadded
from jaxsched._model.ports import ports_of
from jaxsched._model.problem import Problem, laid_out, require_problem
from jaxsched._model.rules.arguments import without_filler
from jaxsched._model.rules.layout import rules_of
from jaxsched._model.schedule import Result, Schedule

Stackable = TypeVar("Stackable", Problem, Schedule, Result)


def pad(
    problem: Problem, tasks: int | None = None, processors: int | None = None, edges: int | None = None
) -> Problem:
    """The problem with padding up to these sizes, as in `stack`. Names are dropped."""
    require_problem(problem)
    return stack([problem], tasks, processors, edges)[0]


def stack(
    problems: Iterable[Problem],
    tasks: int | None = None,
    processors: int | None = None,
    edges: int | None = None,
) -> Problem:
    """Joins problems along a new first axis, for `jax.vmap`. Smaller ones are padded at the end.

    Names are dropped. An array of `extras` with a row for each task, in every problem, is padded with zeros.
    Otherwise `extras` must have one structure and shape in all.

    Args:
        tasks: pad to this many, and not to the most that a problem has; likewise `processors` and `edges`.
            Stacks with the same three share one compiled program, if they have no resources, ports or rules.
    """
    problems = list(problems)
    if not problems:
        raise InputError("there are no problems to stack")
    sizes = {axis: max(sizes_of(problem)[axis] for problem in problems) for axis in "nmek"}
    for axis, name, wanted in ("n", "tasks", tasks), ("m", "processors", processors), ("e", "edges", edges):
        require_whole(sizes[axis], **({} if wanted is None else {name: wanted}))
        sizes[axis] = wanted or sizes[axis]
    sizes["k"] = processors or sizes["k"]
    sizes |= {axis: max(_size_of(axis, one) for one in problems) for axis in "fj"}
    if any(problem._rules for problem in problems):
        problems = [_ruled(one) for one in problems]
    for name in *RECORDS, "_rules":
        if records := [getattr(one, name) for one in problems if getattr(one, name)]:
            sizes = {axis: max(one._sizes[axis] for one in records) for axis in records[0]._sizes} | sizes
            filled = ((getattr(one, name) or records[0]._blank())._naming(records) for one in problems)
            problems = [
                dataclasses.replace(one, **{name: own}) for one, own in zip(problems, filled, strict=True)
            ]
    for name, field in OPTIONAL.items():
        if forms := {np.ndim(getattr(one, name)) for one in problems if is_set(one, name)}:
            if len(forms) > 1:
                raise InputError(f"{name} must be one number in all problems of a stack, or in none")
            blank: Any = np.full([0] * forms.pop(), field.default)
            problems = [
                one if is_set(one, name) else dataclasses.replace(one, **{name: blank}) for one in problems
            ]
    if any(problem._sites for problem in problems):
        problems = [one if one._sites else sited(unpadded(one)) for one in problems]
        each = [one._sites.sizes for one in problems if one._sites]
        sizes |= {axis: max(own[axis] for own in each) for axis in each[0]}
    if any(problem._ports for problem in problems):
        problems = [one if one._ports else _ported(unpadded(one)) for one in problems]
        each = [one._ports.sizes for one in problems if one._ports]
        sizes |= {axis: max(own[axis] for own in each) for axis in each[0]}
    names = {field: {key for one in problems for key in getattr(one, field)} for field in AMOUNTS}
    padded = [resize(_naming(problem, names), sizes) for problem in problems]
    if any(problem.release.ndim == 2 for problem in padded):
        shape = sizes["n"], sizes["m"]
        tables = (np.broadcast_to(one.release.reshape(shape[0], -1), shape) for one in padded)
        padded = [dataclasses.replace(one, release=table) for one, table in zip(padded, tables, strict=True)]
    try:
        extras = jax.tree.map(
            functools.partial(_stacked, problems, sizes["n"]), *(one.extras for one in problems)
        )
        bare = (dataclasses.replace(one, extras=None) for one in padded)
        return dataclasses.replace(jax.tree.map(lambda *leaves: np.stack(leaves), *bare), extras=extras)
    except ValueError as error:
        raise InputError(f"the problems' extras differ in structure or shape: {error}") from None


def _stacked(problems: list[Problem], tasks: int, *leaves: Any) -> np.ndarray:
    if all(np.shape(leaf)[:1] == (len(one.times),) for leaf, one in zip(leaves, problems, strict=True)):
        leaves = tuple(fitted(leaf, (tasks, *np.shape(leaf)[1:]), 0) for leaf in leaves)
    return np.stack(leaves)


def _size_of(axis: str, problem: Problem) -> int:
    table = problem.job_due if axis == "j" else problem.first_setup
    return 0 if table is None else table.shape[-1]


def _ruled(problem: Problem) -> Problem:
    """The problem laid out for the rules' decoder, even if it has none."""
    if problem._ports:
        raise InputError(
            "problems with ports cannot be stacked with those that have lags, setups or such rules"
        )
    if problem._rules:
        return problem
    problem = dataclasses.replace(unpadded(problem), _sites=None)
    return dataclasses.replace(problem, _rules=rules_of(problem))


def _ported(problem: Problem) -> Problem:
    return dataclasses.replace(problem, _ports=ports_of(problem))


def _naming(problem: Problem, names: dict[str, set[str]]) -> Problem:
    """The problem with these resources among its own. It needs none of the new ones, and has no limit."""
    sizes, amounts = sizes_of(problem), {}
    for name, field in AMOUNTS.items():
        absent = np.full([sizes[axis] for axis in field.shapes[0]], field.default)
        amounts[name] = dict.fromkeys(names[name], absent) | getattr(problem, name)
    return dataclasses.replace(problem, **amounts)


def unstack(batch: Stackable) -> list[Stackable]:
    """Splits a stack of problems, schedules or results into a list, without the padding."""
    batch = jax.device_get(batch)
    stacked = batch.times.ndim > 2 if isinstance(batch, Problem) else np.ndim(batch.makespan) > 0
    if not stacked:
        raise InputError(f"unstack needs a stack, but this is a single {type(batch).__name__}")
    leaves, structure = jax.tree.flatten(batch)
    return [_trimmed(jax.tree.unflatten(structure, row)) for row in zip(*leaves, strict=True)]


def _trimmed(item: Any) -> Any:
    if isinstance(item, Problem):
        if item.times.ndim > 2:
            return item
        problem = without_filler(unpadded(item))
        return laid_out(problem) if problem._rules else problem
    if np.ndim(item.makespan):
        return item
    if isinstance(item, Schedule):
        return trimmed_schedule(item)
    return dataclasses.replace(item, schedule=trimmed_schedule(item.schedule))
