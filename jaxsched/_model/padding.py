"""Problems of unequal sizes in one array: padding, stacking, and the way back."""

import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar

import jax
import numpy as np

from jaxsched._model.errors import InputError
from jaxsched._model.fields import FIELDS
from jaxsched._model.problem import Problem, sizes_of
from jaxsched._model.schedule import Result, Schedule

Stackable = TypeVar("Stackable", Problem, Schedule, Result)


def resize(problem: Problem, sizes: dict[str, int]) -> Problem:
    """The problem, in NumPy arrays, with axes `n`, `m`, `e` and `k` padded or cut to `sizes`.

    Without a `k` there is room for a machine for each processor, so that their number causes no compiling.
    """
    sizes = {"k": sizes["m"]} | sizes
    topology = jax.device_get(problem._topology)
    tasks, processors = int(topology.tasks), int(topology.processors)

    def fit(values: Any, shape: list[int], fill: Any, dtype: type) -> np.ndarray:
        kept = tuple(slice(min(old, new)) for old, new in zip(values.shape, shape, strict=True))
        resized: np.ndarray = np.full(shape, fill, dtype)
        resized[kept] = np.asarray(values)[kept]
        return resized

    arrays: dict[str, Any] = {}
    for name, field in FIELDS.items():
        values = getattr(problem, name)
        axes = next(axes for axes in field.shapes if len(axes) == values.ndim)
        arrays[name] = fit(values, [sizes[axis] for axis in axes], field.padding, np.float64)
    # A padded task takes no time, so that whatever places it changes nothing.
    arrays["times"][tasks:, :processors] = 0.0
    n, m, e = sizes["n"], sizes["m"], sizes["e"]
    return dataclasses.replace(
        problem,
        edges=fit(problem.edges, [e, 2], 0, np.int32),
        machine=fit(problem.machine, [m], np.minimum(np.arange(m), sizes["k"] - 1), np.int32),
        _topology=dataclasses.replace(
            topology,
            order=fit(topology.order, [n], np.arange(n), np.int32),
            offsets=fit(topology.offsets, [2, n + 1], topology.edges, np.int32),
            edge_index=fit(topology.edge_index, [2, e], 0, np.int32),
        ),
        **arrays,
    )


def unpadded(problem: Problem) -> Problem:
    """The problem without padding, in NumPy float64."""
    sizes, topology = sizes_of(problem), problem._topology
    real = {"n": int(topology.tasks), "m": int(topology.processors), "e": int(topology.edges)}
    real["k"] = int(np.asarray(problem.machine)[: real["m"]].max()) + 1
    arrays = [getattr(problem, name) for name in FIELDS]
    if real == sizes and all(isinstance(array, np.ndarray) and array.dtype == np.float64 for array in arrays):
        return problem
    return resize(problem, real)


def bucket(size: int, least: int = 1) -> int:
    """The next size up among 1, 2, 3, 4, 6, 8, 12, 16 ..., so that similar problems share a program."""
    power = 1 << (max(size, least) - 1).bit_length()
    return power * 3 // 4 if max(size, least) <= power * 3 // 4 else power


def in_bucket(problem: Problem, origin: float) -> Problem:
    """An unpadded problem as programs get it: of a bucket's size, and with time counted from `origin`."""
    shifted = dataclasses.replace(
        problem,
        release=np.maximum(problem.release - origin, 0),
        available=np.maximum(problem.available - origin, 0),
        due=problem.due - origin,
        extras=None,
    )
    sizes = sizes_of(problem)
    n = bucket(sizes["n"], 32)
    # Padded edges cost next to nothing, so their buckets are wide.
    e = max(4 * n, 512, 1 << max(sizes["e"] - 1, 0).bit_length())
    return resize(shifted, {"n": n, "m": bucket(sizes["m"], 4), "e": e})


def stack(problems: Iterable[Problem]) -> Problem:
    """Joins problems along a new first axis, for `jax.vmap`. Smaller ones are padded at the end.

    Names are dropped. `extras` must have one structure and shape in all.
    """
    problems = list(problems)
    if not problems:
        raise InputError("there are no problems to stack")
    sizes = {axis: max(sizes_of(problem)[axis] for problem in problems) for axis in "nmek"}
    padded = [resize(problem, sizes) for problem in problems]
    if any(problem.release.ndim == 2 for problem in padded):
        shape = sizes["n"], sizes["m"]
        padded = [p.replace(release=np.broadcast_to(p.release.reshape(shape[0], -1), shape)) for p in padded]
    try:
        return jax.tree.map(lambda *leaves: np.stack(leaves), *padded)
    except ValueError as error:
        raise InputError(f"the problems' extras differ in structure or shape: {error}") from None


def unstack(batch: Stackable) -> list[Stackable]:
    """Splits a stack of problems, schedules or results into a list, without the padding."""
    batch = jax.device_get(batch)
    stacked = batch.times.ndim > 2 if isinstance(batch, Problem) else np.ndim(batch.makespan) > 0
    if not stacked:
        raise InputError(f"unstack needs a stack, but this is a single {type(batch).__name__}")
    leaves, structure = jax.tree.flatten(batch)
    return [_trimmed(jax.tree.unflatten(structure, row)) for row in zip(*leaves, strict=True)]


def trimmed_schedule(schedule: Schedule) -> Schedule:
    """The schedule without padding."""
    tasks = np.count_nonzero(np.asarray(schedule.processor) >= 0)
    return jax.tree.map(lambda values: values[:tasks] if np.ndim(values) else values, schedule)


def _trimmed(item: Any) -> Any:
    if isinstance(item, Problem):
        return unpadded(item) if item.times.ndim == 2 else item
    if np.ndim(item.makespan):
        return item
    if isinstance(item, Schedule):
        return trimmed_schedule(item)
    return dataclasses.replace(item, schedule=trimmed_schedule(item.schedule))
