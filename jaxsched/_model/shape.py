"""The shape of a task graph, in NumPy."""

import numpy as np

from jaxsched._model.problem import Problem


def depths(problem: Problem) -> np.ndarray:
    """`[n]`, the most edges on any path to each task. The problem must be without padding."""
    position = np.argsort(problem._topology.order)
    depth = [0] * len(position)
    for parent, child in problem.edges[np.argsort(position[problem.edges[:, 1]])].tolist():
        depth[child] = max(depth[child], depth[parent] + 1)
    return np.array(depth)
