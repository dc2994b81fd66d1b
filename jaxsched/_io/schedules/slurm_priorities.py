"""The order of priority for jobs that Slurm places itself.

A plan may leave a node idle for a wide task, but Slurm starts whatever fits, and small jobs can then keep
that task from every node. So the plan's order is tried beside some others on a model of that.
"""

import bisect
import heapq

import numpy as np

from jaxsched._io.schedules.slurm_requests import slurm_counts
from jaxsched._model.problem import Problem
from jaxsched._model.resources import TOLERANCE, least_on_machines, resources_of
from jaxsched._model.topology import parents_first

# With more tasks the model takes seconds, and a few jobs out of turn matter little.
_MOST_TASKS = 500
# Slurm looks this far into its queue when a job ends.
_DEPTH = 100
# The model is rough, so another order must gain this share to replace the plan's.
_LEAST_GAIN = 0.02


def priority_order(problem: Problem, planned: np.ndarray, arcs: np.ndarray, left: np.ndarray) -> np.ndarray:
    """`[n]` tasks, the most urgent first, and none before one that it waits for.

    Args:
        planned: `[n]`, the tasks by their planned starts.
        arcs: `[a, 2]`, a task and one that waits for it.
        left: `[n]`, the share of each task that is still to run. Those that have started stay in front.
    """
    if len(planned) > _MOST_TASKS:
        return planned
    model = _Model(problem, arcs, left)
    tail = np.zeros(len(planned))
    for task in planned[::-1]:
        tail[task] = model.times[task].min() + tail[model.children[task]].max(initial=0)
    turn = np.argsort(planned)
    keys = -tail, -problem.cores, np.arange(len(planned))
    orders = [planned, *(parents_first(arcs, np.lexsort((turn, key, left == 1))) for key in keys)]
    # On a shared cluster a node is often busy or drained.
    ends = np.array([model.makespan(order, 0) + model.makespan(order, 1) for order in orders])
    ends[0] *= 1 - _LEAST_GAIN
    return orders[ends.argmin()]


class _Model:
    """Each job starts, by priority, on the first node with room. One that finds none reserves a node."""

    def __init__(self, problem: Problem, arcs: np.ndarray, left: np.ndarray) -> None:
        counted = [one for one in resources_of(problem) if slurm_counts(one.name, one.need)]
        times = least_on_machines(problem, problem.times)
        machines = np.arange(times.shape[1])
        self.need = np.column_stack([one.need for one in counted])
        self.capacity = np.column_stack([one.capacity[one.holder(machines)] for one in counted])
        self.capacity = self.capacity * (1 + TOLERANCE)
        self.is_pool = np.array([one.is_pool for one in counted])
        self.allowed = np.isfinite(times) & (self.need[:, None] <= self.capacity).all(axis=2)
        self.times = np.where(self.allowed, np.where(self.allowed, times, 0) * left[:, None], np.inf)
        self.waits = np.bincount(arcs[:, 1], minlength=len(times))
        self.children = [arcs[arcs[:, 0] == task, 1] for task in range(len(times))]

    def makespan(self, order: np.ndarray, taken: int) -> float:
        """Without the first `taken` nodes, but for the jobs that can run on no other."""
        allowed, free, waits = self.allowed.copy(), self.capacity.copy(), self.waits.copy()
        allowed[allowed[:, taken:].any(axis=1), :taken] = False
        rank, now = np.argsort(order), 0.0
        queue = sorted(rank[waits == 0].tolist())
        running: list[tuple[float, int, int]] = []

        def draw(task: int, node: int, sign: int) -> None:
            free[:, self.is_pool] -= sign * self.need[task, self.is_pool]
            free[node, ~self.is_pool] -= sign * self.need[task, ~self.is_pool]

        while True:
            unreserved = np.ones(len(free), bool)
            for place in queue[:_DEPTH]:
                task = int(order[place])
                nodes = allowed[task] & unreserved
                fits = nodes & (self.need[task] <= free).all(axis=1)
                if fits[node := int(fits.argmax())]:
                    queue.remove(place)
                    draw(task, node, 1)
                    heapq.heappush(running, (now + self.times[task, node], task, node))
                elif nodes[node := int(nodes.argmax())]:
                    unreserved[node] = False
                    if not unreserved.any():
                        break
            if not running:
                return now
            now = running[0][0]
            while running and running[0][0] == now:
                _, task, node = heapq.heappop(running)
                draw(task, node, -1)
                for child in self.children[task]:
                    waits[child] -= 1
                    if not waits[child]:
                        bisect.insort(queue, int(rank[child]))
