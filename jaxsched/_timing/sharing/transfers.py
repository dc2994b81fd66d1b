"""The transfers that an assignment causes."""

from typing import Any, NamedTuple

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._timing.sharing.network import Path


class Transfers(NamedTuple):
    """`t` transfers through ports, each of one parcel to one machine.

    Attributes:
        parent: `[t]`, the task that sends; `child` is one that receives.
        size: `[t]`; likewise `latency` and `path`. Machine `i` of `k` sends through port `i`, and receives
            through `k + i`.
        edges: for each, those that wait for it.
    """

    parent: list[int]
    child: list[int]
    size: list[float]
    latency: list[float]
    path: list[Path]
    edges: list[list[int]]


def transfers_of(problem: Problem, processor: np.ndarray) -> Transfers:
    """For a problem with ports and without padding."""
    assert problem._ports
    ports, machines = problem._ports, len(problem.port)
    parent, child = problem.edges[ports.edge].T
    link, size = (processor[parent], processor[child]), ports.share * problem.data[ports.edge]
    up, down = (problem.machine[end] for end in link)
    slowest, bandwidth = np.minimum(problem.port[up], problem.port[down]), problem.bandwidth[link]
    sent = (up != down) & (size > 0) & np.isfinite(slowest) & (bandwidth > 0)
    columns = ports.parcel, ports.edge, parent, child, size, problem.latency[link], up, machines + down
    limit = np.where(bandwidth < slowest, bandwidth, np.inf)
    found: Any = Transfers([], [], [], [], [], [])
    number_of: dict[tuple[int, int], int] = {}
    for parcel, edge, *row, out, into, most in zip(
        *(x[sent].tolist() for x in (*columns, limit)), strict=True
    ):
        number = number_of.setdefault((parcel, into), len(number_of))
        if number == len(found.edges):
            first: tuple[Any, ...] = *row, (out, into, most), []
            for column, value in zip(found, first, strict=True):
                column.append(value)
        found.size[number] = max(found.size[number], row[2])
        found.edges[number].append(edge)
    return found
