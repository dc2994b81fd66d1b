"""Workflows whose tasks read and write files: the data on each edge follows from those."""

import collections
import graphlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxsched._io.problems.workflow import FileRead, Workflow
from jaxsched._io.text.values import counted, number

_BATCH = 2**13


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

    def implied(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """The edges from a file's only writer to those of its readers that no path of `pairs` orders."""
        writers = collections.defaultdict(list)
        for task, written in enumerate(self.writes):
            for file in written:
                writers[file].append(task)
        stated = set(pairs)
        wanted = {
            pair: None
            for task, read in enumerate(self.reads)
            for file in read
            if len(writers[file]) == 1
            and writers[file] != [task]
            and (pair := (writers[file][0], task)) not in stated
        }
        ordered = _joined(pairs, [*wanted, *(pair[::-1] for pair in wanted)])
        return [pair for pair in wanted if pair not in ordered and pair[::-1] not in ordered]

    def workflow(self, pairs: Iterable[tuple[int, int]], **known: Any) -> Workflow:
        """An edge carries the files that its parent writes and its child reads, at the writer's size."""
        pairs = list(pairs)
        added = self.implied(pairs)
        edges: list[tuple[int, int, float]] = []
        files: list[tuple[int, int, int, float]] = []
        numbers: dict[str, int] = {}
        disputed = 0
        delivered: set[tuple[int, str]] = set()
        for parent, child in dict.fromkeys(pairs + added):
            written, read = self.writes[parent], self.reads[child]
            shared = written.keys() & read.keys()
            files += [
                (parent, child, numbers.setdefault(file, len(numbers)), written[file])
                for file in sorted(shared)
            ]
            edges.append((parent, child, math.fsum([written[file] for file in shared])))
            disputed += any(written[file] != read[file] for file in shared)
            delivered.update((child, file) for file in shared)

        workflow = Workflow(times=np.array(self.times), edges=edges, counts_bytes=True, **known)
        workflow.arguments["files"] = files
        workflow.outputs = np.array([math.fsum(written.values()) for written in self.writes])
        workflow.reading.append(
            "run times in seconds; data from the files that a parent writes and its child reads"
        )
        produced = {file for written in self.writes for file in written}
        for task, read in enumerate(self.reads):
            for file, size in read.items():
                if file not in produced:
                    workflow.inputs.append(FileRead(task, file, size))
                elif (task, file) not in delivered and file not in self.writes[task]:
                    workflow.detours.append(FileRead(task, file, size))
        if added:
            workflow.assumptions.append(
                f"a job waits for its input's writer, as in Pegasus ({counted(len(added), 'edge')} added)"
            )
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


def _joined(pairs: list[tuple[int, int]], asked: list[tuple[int, int]]) -> set[tuple[int, int]]:
    """The asked pairs that have a path from the first task to the second."""
    parents, targets = collections.defaultdict(list), collections.defaultdict(list)
    for parent, child in pairs if asked else ():
        parents[child].append(parent)
    for source, target in asked:
        targets[source].append(target)
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError:
        return set()  # The problem names the cycle when it is made.
    found, sources = set(), list(targets)
    # Each task has a bit for each source above it. Taking the sources in batches bounds the memory.
    for start in range(0, len(sources), _BATCH):
        bit = {source: 1 << at for at, source in enumerate(sources[start : start + _BATCH])}
        above = collections.defaultdict(int, bit)
        for task in order:
            for parent in parents[task]:
                above[task] |= above[parent]
        found |= {
            (source, target) for source in bit for target in targets[source] if above[target] & bit[source]
        }
    return found
