"""The checker's own account of transfers that share ports: flow by flow, and unlike the simulation's."""

import numpy as np

from jaxsched._model.problem import Problem


def shared_arrivals(problem: Problem, processor: np.ndarray, finish: np.ndarray) -> np.ndarray:
    """`[e]`, when each edge's last transfer through a port ends, given `[n]` finishes; 0 without any."""
    assert problem._ports
    edge, parcel = problem._ports.edge, problem._ports.parcel
    size, (sender, receiver) = problem._ports.share * problem.data[edge], processor[problem.edges[edge].T]
    up, down, limit = problem.machine[sender], problem.machine[receiver], problem.bandwidth[sender, receiver]
    limited = np.isfinite(problem.port[up]) | np.isfinite(problem.port[down])
    items = np.flatnonzero((up != down) & (size > 0) & (limit > 0) & limited)
    _, first, flow = np.unique(parcel[items].astype(int) * len(problem.port) + down[items], True, True)
    first, left = items[first], np.zeros(len(first))
    np.maximum.at(left, flow, size[items])
    leaves = finish[problem.edges[edge[first], 0]] + problem.latency[sender[first], receiver[first]]
    links = np.stack([up[first], len(problem.port) + down[first]])
    arrival = np.zeros(len(problem.edges))
    np.maximum.at(
        arrival, edge[items], _ends(leaves, left, links, limit[first], np.tile(problem.port, 2))[flow]
    )
    return arrival


def _ends(
    leaves: np.ndarray, left: np.ndarray, links: np.ndarray, limit: np.ndarray, ports: np.ndarray
) -> np.ndarray:
    """`[flows]`, for `[2, flows]` indices into the ports."""
    queue, ends = np.argsort(leaves), np.zeros(len(leaves))
    coming, flowing, begun, now = np.append(leaves[queue], np.inf), queue[:0], 0, 0.0
    while begun < len(queue) or len(flowing):
        rate = _max_min(links[:, flowing], limit[flowing], ports)
        ends[flowing] = now + left[flowing] / rate
        then = min(ends[flowing].min(initial=np.inf), coming[begun])
        left[flowing] = np.maximum(left[flowing] - rate * (then - now), 0)
        due = int(coming.searchsorted(then, "right"))
        flowing, begun, now = np.append(flowing[ends[flowing] > then], queue[begun:due]), due, then
    return ends


def _max_min(links: np.ndarray, limit: np.ndarray, ports: np.ndarray) -> np.ndarray:
    """A flow's rate is settled once no flow at the port that holds it back is held back more elsewhere."""
    rate, rising, spare = np.zeros(len(limit)), np.arange(len(limit)), ports.copy()
    while len(rising):
        own = links[:, rising]
        share = spare / np.maximum(np.bincount(own.ravel(), minlength=len(ports)), 1)
        offered = np.minimum(share[own].min(axis=0), limit[rising])
        is_bottleneck = np.bincount(own[share[own] > offered], minlength=len(ports)) == 0
        settled = is_bottleneck[own].any(axis=0) | (offered == offered.min())
        rate[rising[settled]] = offered[settled]
        spare -= np.bincount(own[:, settled].ravel(), np.tile(offered[settled], 2), len(ports))
        rising = rising[~settled]
    return rate
