"""The transfers that an assignment causes."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.problem import Problem


class Transfers(NamedTuple):
    """`t` transfers through ports, each of one parcel to one machine.

    Attributes:
        parent: `[t]`, the task that sends; `child` is one that receives.
        sender: `[t]`, the machine that it leaves; it goes to the machine `receiver`.
        size: `[t]`; likewise its `latency`, and the `limit` that its link sets beside the ports.
        item_edge: `[i]`, edges that each wait for the transfer in `item_transfer`.
    """

    parent: np.ndarray
    child: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    size: np.ndarray
    latency: np.ndarray
    limit: np.ndarray
    item_edge: np.ndarray
    item_transfer: np.ndarray


NO_TRANSFERS = Transfers(*np.zeros((4, 0), np.int32), *np.zeros((3, 0)), *np.zeros((2, 0), np.int32))


def transfers_of(problem: Problem, processor: np.ndarray) -> Transfers:
    """The transfers of a problem without padding. Without ports there are none."""
    if not (ports := problem._ports):
        return NO_TRANSFERS
    parent, child = problem.edges.take(ports.edge, axis=0).T
    link, size = (processor.take(parent), processor.take(child)), ports.share * problem.data.take(ports.edge)
    sender, receiver = map(problem.machine.take, link)
    slowest = np.minimum(problem.port.take(sender), problem.port.take(receiver))
    bandwidth = problem.bandwidth[link]
    items = np.flatnonzero((sender != receiver) & (size > 0) & (slowest < np.inf) & (bandwidth > 0))
    destination = ports.parcel[items] * np.int64(len(problem.port)) + receiver[items]
    _, first, transfer = np.unique(destination, return_index=True, return_inverse=True)
    first, largest = items[first], np.zeros(len(first))
    np.maximum.at(largest, transfer, size[items])
    return Transfers(
        parent=parent[first],
        child=child[first],
        sender=sender[first],
        receiver=receiver[first],
        size=largest,
        latency=problem.latency[link][first],
        limit=np.where(bandwidth < slowest, bandwidth, np.inf)[first],
        item_edge=ports.edge[items],
        item_transfer=transfer,
    )
