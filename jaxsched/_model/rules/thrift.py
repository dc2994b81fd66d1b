"""An order of the tasks that holds few outputs at once. Snakemake's plugin uses it, so it imports no JAX."""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np


def thrifty_order(
    sizes: np.ndarray,
    reads: np.ndarray,
    earlier: np.ndarray,
    later: np.ndarray,
    order: np.ndarray,
    begun: int = 0,
) -> tuple[float, list[int]]:
    """The peak if the tasks run one by one, and the order, for the better of two depth-first ones.

    One finishes the inputs of each result before it turns to the next. The other follows the newest output.

    Args:
        sizes: `[n]`, of the outputs.
        reads: `[e, 2]` rows of a writer and a reader.
        order: topological in the `[p]` precedences from `earlier` to `later`, which include those rows.
        begun: the tasks below this number come first, and the peak counts from after them.
    """
    tasks, keeps = len(order), sizes.tolist()
    before, after = _lists(tasks, later, earlier), _lists(tasks, earlier, later)
    inputs, readers = _lists(tasks, *reads.T[::-1]), _lists(tasks, *reads.T)
    rank = _post_order(keeps, before, after, order.tolist())

    def listed(priority: Callable[[int, int], Any]) -> tuple[float, list[int]]:
        waiting, unread = [*map(len, before)], [*map(len, readers)]
        freed = [0.0 if own else size for own, size in zip(readers, keeps, strict=True)]
        heap: list[Any] = []
        done: dict[int, None] = {}
        held = peak = 0.0

        def offer(task: int) -> None:
            # A task that frees as much as it writes never makes things worse.
            heapq.heappush(
                heap,
                (
                    task >= begun,
                    freed[task] < keeps[task] or not before[task],
                    priority(task, len(done)),
                    task,
                ),
            )

        def last_read(writer: int) -> None:
            for task in (task for task in readers[writer] if task not in done):
                freed[task] += keeps[writer]
                if not waiting[task]:
                    offer(task)

        for task in (task for task in range(tasks) if not waiting[task]):
            offer(task)
        while heap:
            if (task := heapq.heappop(heap)[-1]) in done:
                continue
            done[task], peak = None, max(peak, held + keeps[task]) * (task >= begun)
            held += keeps[task] - freed[task]
            for writer in inputs[task]:
                unread[writer] -= 1
            for writer in (writer for writer in (*inputs[task], task) if unread[writer] == 1):
                last_read(writer)
            for other in after[task]:
                waiting[other] -= 1
                if not waiting[other]:
                    offer(other)
        return peak, [*done]

    return min(listed(lambda task, _: rank[task]), listed(lambda task, step: (-step, rank[task])))


def _lists(tasks: int, keys: np.ndarray, items: np.ndarray) -> list[list[int]]:
    lists: list[list[int]] = [[] for _ in range(tasks)]
    for key, item in dict.fromkeys(zip(keys.tolist(), items.tolist(), strict=True)):
        lists[key].append(item)
    return lists


def _post_order(
    keeps: list[float], before: list[list[int]], after: list[list[int]], order: list[int]
) -> list[int]:
    """Each task's turn. The input that needs most beyond its own size comes first, as is best in a tree."""
    peak = [0.0] * len(keeps)
    for task in order:
        before[task].sort(key=lambda other: keeps[other] - peak[other])
        held = 0.0
        for other in before[task]:
            peak[task], held = max(peak[task], held + peak[other]), held + keeps[other]
        peak[task] = max(peak[task], held + keeps[task])
    rank, seen, count = [0] * len(keeps), set(), 0
    stack = [(task, False) for task in sorted(order, key=lambda task: -peak[task])[::-1] if not after[task]]
    while stack:
        task, is_done = stack.pop()
        if is_done:
            rank[task], count = count, count + 1
        elif task not in seen:
            seen.add(task)
            stack += [(task, True), *((other, False) for other in reversed(before[task]))]
    return rank
