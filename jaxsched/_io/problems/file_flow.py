"""Workflows whose tasks read and write files: the data on each edge follows from those."""

import collections
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxsched._io.problems.workflow import FileRead, Workflow
from jaxsched._io.text.values import counted, number


class FileFlow:
    """Collects run times and files task by task. Negative ones, which published files have, become 0."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.reads: list[dict[str, float]] = []
        self.writes: list[dict[str, float]] = []
        self.negatives: collections.Counter[str] = collections.Counter()

    def add_task(self, time: Any, task: str) -> None:
        self.times.append(self._repaired(time, f"the run time of {task}", "run time"))
        self.reads.append({})
        self.writes.append({})

    def size(self, size: Any, file: str) -> float:
        return self._repaired(size, f"the size of {file}", "file size")

    def _repaired(self, value: Any, what: str, noun: str) -> float:
        result = number(value, what, signed=True)
        if result < 0:
            self.negatives[noun] += 1
        return max(result, 0.0)

    def workflow(self, pairs: Iterable[tuple[int, int]], **known: Any) -> Workflow:
        """An edge carries the files that its parent writes and its child reads, at the writer's size."""
        edges, disputed = [], 0
        delivered: set[tuple[int, str]] = set()
        for parent, child in dict.fromkeys(pairs):
            written, read = self.writes[parent], self.reads[child]
            shared = written.keys() & read.keys()
            edges.append((parent, child, math.fsum([written[file] for file in shared])))
            disputed += any(written[file] != read[file] for file in shared)
            delivered.update((child, file) for file in shared)

        workflow = Workflow(times=np.array(self.times), edges=edges, counts_bytes=True, **known)
        produced = {file for written in self.writes for file in written}
        for task, read in enumerate(self.reads):
            for file, size in read.items():
                if file not in produced:
                    workflow.inputs.append(FileRead(task, file, size))
                elif (task, file) not in delivered and file not in self.writes[task]:
                    workflow.detours.append(FileRead(task, file, size))
        if disputed:
            workflow.assumptions.append(
                f"a file's size is its writer's, where its reader gives another ({counted(disputed, 'edge')})"
            )
        if self.negatives:
            counts = " and ".join(
                counted(count, f"negative {noun}") for noun, count in self.negatives.items()
            )
            workflow.warnings.append(f"{counts} set to 0")
        return workflow
