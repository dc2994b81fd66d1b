"""The checker's own account of transfers that share ports, unlike the simulation's."""

import numpy as np

from jaxsched._core import library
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
    first, size_of = items[first], np.zeros(len(first))
    np.maximum.at(size_of, flow, size[items])
    leaves = finish[problem.edges[edge[first], 0]] + problem.latency[sender[first], receiver[first]]
    ends, arrival = np.zeros(len(first)), np.zeros(len(problem.edges))
    flows = {"up": up[first], "down": len(problem.port) + down[first], "limit": limit[first], "size": size_of}
    library.call("flow_ends", **flows, leaves=leaves, ports=np.tile(problem.port, 2), ends=ends)
    np.maximum.at(arrival, edge[items], ends[flow])
    return arrival
