"""A digest of what a problem asks, by which checkpoints and processes tell problems apart."""

import hashlib
from collections.abc import Iterator

import jax
import numpy as np

from jaxsched._model.fields import TABLE, is_set
from jaxsched._model.problem import Problem
from jaxsched._model.resources import resources_of

# Stored checkpoints hold digests of these fields in this order, so the lists never change.
_ALWAYS = "times", "edges", "data", "bandwidth", "latency", "release", "available", "due"
_PRICED = "price", "rent", "billing_period", "transfer_price", "power", "idle_power"
_LAID_OUT = "machine", "cores", "needs", "capacity", "pools", "port", "files"


def fingerprint(problem: Problem) -> str:
    """The digest of a problem without padding. Names, `extras` and limits that cannot bind do not count."""
    digest = hashlib.sha256()
    for values in _stored_arrays(problem):
        digest.update(_as_bytes(values))
    # Any other field counts only where it is set, so that adding one disowns no checkpoint.
    for name in sorted(TABLE.keys() - {*_ALWAYS, *_PRICED, *_LAID_OUT}):
        if is_set(problem, name):
            for path, values in jax.tree.leaves_with_path(getattr(problem, name)):
                digest.update(f"{name}{jax.tree_util.keystr(path)}".encode() + _as_bytes(values))
    return digest.hexdigest()


def _stored_arrays(problem: Problem) -> Iterator[np.ndarray]:
    priced = any(is_set(problem, name) for name in _PRICED)
    yield from (getattr(problem, name) for name in _ALWAYS + ((*_PRICED, "machine") if priced else ()))
    if problem._rules:
        yield from (
            problem.machine,
            problem.cores,
            *jax.tree.leaves((problem.needs, problem.capacity, problem.pools)),
        )
    if problem._sites:
        yield from (problem.machine, problem._sites.width, problem.cores)
        yield from (array for one in resources_of(problem) for array in (one.need, one.capacity))
    if problem._ports:
        yield from (problem.machine, problem.port, problem._ports.edge, problem._ports.share)


def _as_bytes(array: np.ndarray) -> bytes:
    values = np.ascontiguousarray(array, "<f8")
    return repr(values.shape).encode() + values.tobytes()
