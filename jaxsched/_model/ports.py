"""Ports, which a machine's transfers share, and the files that go to a machine only once."""

import collections
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxsched._model import fields
from jaxsched._model.arrays import AnyArray, fitted, namespace
from jaxsched._model.errors import InputError

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

_ROUNDING = 1e-9


class Ports(NamedTuple):
    """A problem with ports, as the simulation needs it.

    A *parcel* is the files of one parent that the same children read, or what an edge carries beside such
    files. It goes to a machine once. Each of its edges is one of `i` items, which are in the parents' order.

    Attributes:
        offsets: `[n + 1]`. Task `t` sends the items from `offsets[t]` up to `offsets[t + 1]`.
        edge: `[i]`; the item is the `share` of that edge's data. Its `parcel` is the index of the first.
    """

    offsets: AnyArray
    edge: AnyArray
    share: AnyArray
    parcel: AnyArray

    @property
    def sizes(self) -> dict[str, int]:
        return {"i": len(self.edge)}

    def resized(self, sizes: Mapping[str, int]) -> "Ports":
        """A NumPy copy that is padded or cut to `n` tasks and, if `sizes` names it, `i` items."""
        offsets = fitted(self.offsets, [sizes["n"] + 1], np.asarray(self.offsets)[-1])
        return Ports(offsets, *(fitted(items, [sizes.get("i", len(self.edge))], 0) for items in self[1:]))


def has_ports(problem: "Problem") -> bool:
    """Whether a transfer of a concrete problem without padding can meet a port."""
    return bool(len(problem.edges) and np.ptp(problem.machine) and np.isfinite(problem.port).any())


def bandwidth_of(problem: "Problem") -> AnyArray:
    """`[m, m]`, what a transfer gets if it is alone: no more than the ports at its ends allow."""
    if not problem._ports:
        return problem.bandwidth
    xp = namespace(problem)
    machine = xp.asarray(problem.machine)
    port = xp.asarray(problem.port)[machine]
    slowest = xp.minimum(problem.bandwidth, xp.minimum(port[:, None], port[None]))
    return xp.where(machine[:, None] == machine[None], problem.bandwidth, slowest)


def without_ports(problem: "Problem") -> "Problem":
    """The problem in which each transfer has its ports to itself. No plan takes longer there."""
    if not problem._ports:
        return problem
    unlimited = np.full(np.shape(problem.port), np.inf)
    return dataclasses.replace(problem, bandwidth=bandwidth_of(problem), port=unlimited, _ports=None)


def ports_at_bandwidth(problem: "Problem") -> np.ndarray:
    """`[k]`, each machine's own port, or else the fastest of its links to others that has a limit."""
    counts = (problem.machine[:, None] != problem.machine) & np.isfinite(problem.bandwidth)
    links, fastest = np.where(counts, problem.bandwidth, 0), np.zeros(len(problem.port))
    np.maximum.at(fastest, problem.machine, np.maximum(links.max(axis=0), links.max(axis=1)))
    return np.where(np.isfinite(problem.port) | (fastest == 0), problem.port, fastest)


def as_files(files: Any, data: np.ndarray, labels: fields.Labels) -> np.ndarray | None:
    """Validates `(parent, child, file, size)` rows. Returns `(edge, file, share of the edge's data)` rows."""
    rows = fields.as_floats("files", () if files is None else files)
    if not rows.size:
        return None
    if rows.ndim != 2 or rows.shape[1] != 4 or not (np.isfinite(rows).all() and (rows >= 0).all()):
        raise InputError("files must be rows of (parent, child, file, size), in numbers that are 0 or more")
    edge_of = {(parent, child): at for at, (parent, child) in reversed([*enumerate(labels.edges.tolist())])}
    edge = np.array([edge_of.get((parent, child), -1) for parent, child in rows[:, :2].tolist()])
    for parent, child in rows[edge < 0][:1, :2]:
        raise InputError(f"files has one from task {parent:g} to task {child:g}, but there is no such edge")
    for over in np.flatnonzero(np.bincount(edge, rows[:, 3], len(data)) > data * (1 + _ROUNDING))[:1]:
        raise InputError(f"the files of {labels.edge(over)} are larger than its data, {data[over]:g}")
    return np.column_stack([edge, rows[:, 2], rows[:, 3] / np.where(data[edge] > 0, data[edge], 1)])


def files_of(problem: "Problem") -> np.ndarray:
    """The `files` of a problem without padding, as `Problem.create` takes them; none if it has no ports."""
    if not (ports := problem._ports):
        return np.zeros((0, 4))
    rows = np.column_stack([problem.edges[ports.edge], ports.parcel, ports.share * problem.data[ports.edge]])
    return rows[np.bincount(ports.parcel)[ports.parcel] > 1]


def ports_of(problem: "Problem") -> Ports:
    """The ports of a problem without padding."""
    if problem._ports:
        return problem._ports
    parents = problem.edges[:, 0]
    readers: dict[tuple[int, float], dict[int, float]] = collections.defaultdict(dict)
    for edge, file, share in () if problem._files is None else problem._files.tolist():
        readers[parents.item(int(edge)), file][int(edge)] = share
    parcels: dict[tuple[int, ...], collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for own in (own for own in readers.values() if len(own) > 1):
        parcels[tuple(sorted(own))].update(own)
    rows = [
        (edge, own[edge], number) for number, (edges, own) in enumerate(parcels.items()) for edge in edges
    ]
    shared = np.reshape(rows, (-1, 3))
    # What an edge carries beside those files is a parcel of its own.
    rest = 1 - np.bincount(shared[:, 0].astype(int), shared[:, 1], len(parents))
    alone = np.flatnonzero(rest > _ROUNDING)
    items = np.concatenate([shared, np.column_stack([alone, rest[alone], len(parcels) + alone])])
    edge, share, number = items[np.argsort(parents[items[:, 0].astype(int)], kind="stable")].T
    parcel = np.maximum.accumulate(np.arange(len(edge)) * (np.diff(number, prepend=-1) != 0))
    offsets = np.searchsorted(parents[edge.astype(int)], np.arange(len(problem.times) + 1))
    return Ports(offsets.astype(np.int32), edge.astype(np.int32), share.copy(), parcel.astype(np.int32))
