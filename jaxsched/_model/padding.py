"""Problems of unequal sizes in one array: padding, stacking, and the way back."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, TypeVar

import jax
import numpy as np

from jaxsched._model.arrays import fitted, is_traced
from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._model.fields import FIELDS
from jaxsched._model.ports import ports_of
from jaxsched._model.problem import Problem, labels_of, require_problem, sizes_of
from jaxsched._model.resources import AMOUNTS
from jaxsched._model.schedule import Result, Schedule
from jaxsched._model.sites import sites_of

Stackable = TypeVar("Stackable", Problem, Schedule, Result)


def resize(problem: Problem, sizes: dict[str, int]) -> Problem:
    """The problem, in NumPy arrays, with axes `n`, `m`, `e` and `k` padded or cut to `sizes`.

    Without a `k` there is room for a machine for each processor, so that their number causes no compiling.
    """
    sizes = {"k": sizes["m"]} | sizes
    topology = jax.device_get(problem._topology)
    tasks, processors = int(topology.tasks), int(topology.processors)

    arrays: dict[str, Any] = {}
    for name, field in FIELDS.items():
        values = getattr(problem, name)
        axes = next(axes for axes in field.shapes if len(axes) == values.ndim)
        arrays[name] = fitted(values, [sizes[axis] for axis in axes], field.padding, np.float64)
    for name, (axes, fill) in AMOUNTS.items():
        shape, amounts = [sizes[axis] for axis in axes], getattr(problem, name)
        arrays[name] = {key: fitted(values, shape, fill, np.float64) for key, values in amounts.items()}
    # A padded task takes no time, so that whatever places it changes nothing.
    arrays["times"][tasks:, :processors] = 0.0
    n, m, e = sizes["n"], sizes["m"], sizes["e"]
    return dataclasses.replace(
        problem,
        edges=fitted(problem.edges, [e, 2], 0, np.int32),
        machine=fitted(problem.machine, [m], np.minimum(np.arange(m), sizes["k"] - 1), np.int32),
        _topology=dataclasses.replace(
            topology,
            order=fitted(topology.order, [n], np.arange(n), np.int32),
            offsets=fitted(topology.offsets, [2, n + 1], topology.edges, np.int32),
            edge_index=fitted(topology.edge_index, [2, e], 0, np.int32),
        ),
        _sites=problem._sites and problem._sites.resized(sizes),
        _ports=problem._ports and problem._ports.resized(sizes),
        **arrays,
    )


def unpadded(problem: Problem) -> Problem:
    """The problem without padding, in NumPy float64. All that runs on the host starts from this."""
    arrays = [getattr(problem, name) for name in FIELDS]
    if is_traced(arrays, problem._topology):
        raise InputError("this function runs on the host, so call it outside jit, vmap and grad")
    if problem.times.ndim > 2:
        raise InputError("this is a stack of problems: jaxsched.unstack gives them one by one")
    sizes, topology = sizes_of(problem), problem._topology
    real = {"n": int(topology.tasks), "m": int(topology.processors), "e": int(topology.edges)}
    real["k"] = int(np.asarray(problem.machine)[: real["m"]].max()) + 1
    if real == sizes and all(isinstance(array, np.ndarray) and array.dtype == np.float64 for array in arrays):
        return problem
    problem = dataclasses.replace(
        problem, extras=jax.tree.map(functools.partial(_cut, sizes["n"], real["n"]), problem.extras)
    )
    if ports := problem._ports:
        real |= {"f": int(ports.offsets[-1])}
    return resize(problem, real | ({"s": int(problem._sites.count)} if problem._sites else {}))


def _cut(padded: int, tasks: int, leaf: Any) -> Any:
    """An array of `extras` without the zeros that `stack` may have added to it."""
    has_rows = padded > tasks and hasattr(leaf, "shape") and leaf.shape[:1] == (padded,)
    return leaf[:tasks] if has_rows and not np.any(leaf[tasks:]) else leaf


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
        # Programs read resources from the sites, so their names need not cause compiling.
        needs={},
        capacity={},
        pools={},
    )
    sizes, more = sizes_of(problem), {}
    if sites := problem._sites:
        running = sites.running._replace(until=np.maximum(sites.running.until - origin, 0))
        shifted = dataclasses.replace(shifted, _sites=dataclasses.replace(sites, running=running))
        more = {axis: bucket(sites.sizes[axis], 4) for axis in "srRT"}
        more["h"] = bucket(len(running.until), 64) if running.until.any() else 1
    n = bucket(sizes["n"], 32)
    if ports := problem._ports:
        more["f"] = bucket(len(ports.edge), 4 * n)
    # Padded edges cost next to nothing, so their buckets are wide.
    e = max(4 * n, 512, 1 << max(sizes["e"] - 1, 0).bit_length())
    return resize(shifted, {"n": n, "m": bucket(sizes["m"], 4), "e": e} | more)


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
            Stacks with the same three share one compiled program, if they have no resources and no ports.
    """
    problems = list(problems)
    if not problems:
        raise InputError("there are no problems to stack")
    sizes = {axis: max(sizes_of(problem)[axis] for problem in problems) for axis in "nmek"}
    for axis, name, wanted in ("n", "tasks", tasks), ("m", "processors", processors), ("e", "edges", edges):
        require_whole(sizes[axis], **({} if wanted is None else {name: wanted}))
        sizes[axis] = wanted or sizes[axis]
    sizes["k"] = processors or sizes["k"]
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


def sited(problem: Problem) -> Problem:
    """A problem without padding, laid out for the search with resources even if none can run short."""
    return dataclasses.replace(problem, _sites=sites_of(problem, labels_of(problem)))


def _ported(problem: Problem) -> Problem:
    return dataclasses.replace(problem, _ports=ports_of(problem))


def _naming(problem: Problem, names: dict[str, set[str]]) -> Problem:
    """The problem with these resources among its own. It needs none of the new ones, and has no limit."""
    sizes, amounts = sizes_of(problem), {}
    for field, (axes, fill) in AMOUNTS.items():
        absent = np.full([sizes[axis] for axis in axes], fill)
        amounts[field] = dict.fromkeys(names[field], absent) | getattr(problem, field)
    return dataclasses.replace(problem, **amounts)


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
        return item if item.times.ndim > 2 else unpadded(item)
    if np.ndim(item.makespan):
        return item
    if isinstance(item, Schedule):
        return trimmed_schedule(item)
    return dataclasses.replace(item, schedule=trimmed_schedule(item.schedule))
