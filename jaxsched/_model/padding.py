"""A problem at another size: padded, so that similar problems share a program, or without its padding."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxsched._model.arrays import fitted, is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.fields import FIELDS, Field, labels_of, mapped, records_in, sizes_of
from jaxsched._model.rules.layout import rules_of
from jaxsched._model.schedule import Schedule
from jaxsched._model.sites import sites_of

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem


_SHIFTED = "deadline", "job_release", "job_due"


def resize(problem: "Problem", sizes: dict[str, int]) -> "Problem":
    """The problem, in NumPy arrays, with axes `n`, `m`, `e` and `k` padded or cut to `sizes`.

    Without a `k` there is room for a machine for each processor, so that their number causes no compiling.
    """
    sizes = {"k": sizes["m"]} | sizes
    topology = jax.device_get(problem._topology)
    tasks, processors = int(topology.tasks), int(topology.processors)

    def fit(values: np.ndarray, axes: str, field: Field) -> np.ndarray:
        shape = [sizes.get(axis, size) for axis, size in zip(axes, np.shape(values), strict=True)]
        return fitted(values, shape, field.default, field.dtype)

    arrays: dict[str, Any] = mapped(problem, fit) | {
        name: one._resized(sizes) for name, one in records_in(problem).items()
    }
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


def unpadded(problem: "Problem") -> "Problem":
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
        real |= {"i": int(ports.offsets[-1])}
    problem = resize(problem, real | ({"s": int(problem._sites.count)} if problem._sites else {}))
    if not problem._rules:
        return problem
    # The closures are spelt out anew, since a device has rounded them in float32.
    return dataclasses.replace(problem, _rules=rules_of(dataclasses.replace(problem, _rules=None)))


def _cut(padded: int, tasks: int, leaf: Any) -> Any:
    """An array of `extras` without the zeros that `stack` may have added to it."""
    has_rows = padded > tasks and hasattr(leaf, "shape") and leaf.shape[:1] == (padded,)
    return leaf[:tasks] if has_rows and not np.any(leaf[tasks:]) else leaf


def bucket(size: int, least: int = 1) -> int:
    """The next size up among 1, 2, 3, 4, 6, 8, 12, 16 ..., so that similar problems share a program."""
    power = 1 << (max(size, least) - 1).bit_length()
    return power * 3 // 4 if max(size, least) <= power * 3 // 4 else power


def in_bucket(problem: "Problem", origin: float) -> "Problem":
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
        stocks={},
        **{name: getattr(problem, name) - origin for name in _SHIFTED if getattr(problem, name) is not None},
    )
    sizes, more = sizes_of(problem), {}
    if sites := problem._sites:
        running = sites.running._replace(until=np.maximum(sites.running.until - origin, 0))
        shifted = dataclasses.replace(shifted, _sites=dataclasses.replace(sites, running=running))
        more = {axis: bucket(sites.sizes[axis], 4) for axis in "srRT"}
        more["h"] = bucket(len(running.until), 64) if running.until.any() else 1
    n = bucket(sizes["n"], 32)
    if ports := problem._ports:
        more["i"] = bucket(len(ports.edge), 4 * n)
    # Padded edges cost next to nothing, so their buckets are wide.
    e = max(4 * n, 512, 1 << max(sizes["e"] - 1, 0).bit_length())
    return resize(shifted, {"n": n, "m": bucket(sizes["m"], 4), "e": e} | more)


def sited(problem: "Problem") -> "Problem":
    """A problem without padding, laid out for the search with resources even if none can run short."""
    return dataclasses.replace(problem, _sites=sites_of(problem, labels_of(problem)))


def trimmed_schedule(schedule: Schedule) -> Schedule:
    """The schedule without padding."""
    tasks = np.count_nonzero(np.asarray(schedule.processor) >= 0)
    return jax.tree.map(lambda values: values[:tasks] if np.ndim(values) else values, schedule)
