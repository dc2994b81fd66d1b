"""What Pegasus's two formats share: jobs with profiles, and the files that they use."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxsched._io.problems.file_flow import FileFlow
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import decimals, units
from jaxsched._io.text.values import counted, number, shown
from jaxsched._model.errors import InputError

# Values by namespace and key, both in lower case.
Profiles = dict[tuple[str, str], Any]


class JobCollector:
    """Collects jobs one by one, each followed by its files.

    Attributes:
        programs: the profiles of each executable, which hold where a job has none of its own.
        sizes: the sizes that a catalogue gives to files.
    """

    def __init__(self) -> None:
        self.flow, self.numbering = FileFlow(), Numbering()
        self.programs: dict[str, Profiles] = {}
        self.sizes: dict[str, Any] = {}
        self.kinds: list[str] = []
        self.needs: list[tuple[float, float]] = []
        self.unsized: list[tuple[dict[str, float], str]] = []

    def add(self, name: str, kind: str, own: Profiles, place: str) -> None:
        self.numbering.add(name, place)
        where = f"job {name!r} on {place}"
        profiles = self.programs.get(kind, {}) | own
        # Converters put the run time in other namespaces too.
        elsewhere = next((value for (_, key), value in own.items() if key == "runtime"), None)
        self.flow.add_task(profiles.get(("pegasus", "runtime"), elsewhere), where)
        self.kinds.append(kind)
        cores = memory = 0.0
        # HTCondor's requests may be expressions, which only it can work out.
        with contextlib.suppress(InputError):
            cores = number(profiles.get(("condor", "request_cpus"), 0), "")
        with contextlib.suppress(InputError):
            memory = _memory(profiles.get(("condor", "request_memory"), 0), "")
        cores = number(profiles.get(("pegasus", "cores"), cores), f"cores of {where}")
        if ("pegasus", "memory") in profiles:
            memory = _memory(profiles["pegasus", "memory"], f"the memory of {where}")
        self.needs.append((cores, memory))

    def use(self, file: str, link: str, size: Any, place: str) -> None:
        if link not in ("input", "output", "inout", "none", "checkpoint"):
            raise InputError(f"{place}: the link is {shown(link)}, but must be 'input', 'output' or 'inout'")
        size = self.sizes.get(file) if size is None else size
        for used, links in (
            (self.flow.reads[-1], ("input", "inout")),
            (self.flow.writes[-1], ("output", "inout")),
        ):
            if link in links:
                used[file] = 0.0 if size is None else self.flow.size(size, f"file {file!r} on {place}")
                self.unsized += [(used, file)] * (size is None)

    def workflow(self, pairs: Iterable[tuple[int, int]], name: str | None) -> Workflow:
        # One mention of a file's size serves those that give none.
        known = {
            file: size
            for used in (*self.flow.reads, *self.flow.writes)
            for file, size in used.items()
            if size
        }
        for used, file in self.unsized:
            used[file] = known.get(file, 0.0)
        cores, memory = np.array(self.needs).reshape(-1, 2).T
        workflow = self.flow.workflow(
            pairs,
            name=name,
            task_names=self.numbering.names,
            kinds=[self.kinds],
            cores=np.maximum(cores, 1),
            memory=memory,
        )
        if empty := {file for _, file in self.unsized} - known.keys():
            workflow.assumptions.append(f"no data in {counted(len(empty), 'file')} without a size")
        return workflow


def _memory(value: Any, what: str) -> float:
    """A bare number counts megabytes."""
    return units.amount(f"{value} MB" if decimals.is_number(str(value)) else value, "size", what)
