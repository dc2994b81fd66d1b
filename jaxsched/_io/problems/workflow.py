"""What every reader returns: the content of a file, before processors are chosen."""

import dataclasses
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsched._io.text import sizes, units
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError


class FileRead(NamedTuple):
    """One task's reading of one file."""

    task: int
    file: str
    size: float


class Edges(NamedTuple):
    """`(before, after, kind, lag)` links with their data, and what `Workflow` says under the same names."""

    links: list[tuple[int, int, str, str]]
    data: list[float]
    counts_bytes: bool = False
    reading: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Run(NamedTuple):
    """What a trace says of its `n` tasks. `began` and `ended` are `[n]` seconds, and NaN where unknown."""

    process: list[str]
    tags: list[str]
    began: np.ndarray
    ended: np.ndarray


@dataclasses.dataclass(frozen=True)
class Hints:
    """What the user said that bears on how a file is read.

    Attributes:
        columns: for a role, the headers of the columns that have it.
        machines: the names of the platform's machines; likewise its `resources`, and its pools among them.
        day: the seconds in a day of the file's times; likewise the `unit` of those that name none.
        calendar: the keys of a `Timescale` that the user gave.
        sheets: the sheets of a workbook to read.
        names_format: whether the user or the suffix names the format, which settles a doubt about it.
        has_edges: whether a second file gives edges, so that a column to ignore may be one of that.
        is_run: whether the tasks' commands will be run, so that their times can be measured instead.
    """

    processors: int | None = None
    columns: Mapping[str, list[str]] = dataclasses.field(default_factory=dict)
    machines: Sequence[str] = ()
    resources: Sequence[str] = ()
    day: float | None = None
    unit: float | None = None
    calendar: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    sheets: Sequence[str] = ()
    names_format: bool = False
    has_edges: bool = False
    is_run: bool = False


@dataclasses.dataclass(kw_only=True)
class Workflow:
    """Tasks and edges, and whatever else the file knows.

    Attributes:
        times: `[n]` on a processor of speed 1, or `[n, m]` if the file fixes the processors.
        edges: `(parent, child, data)` rows.
        speeds: `[m]`, the processors that the file suggests for `[n]` times.
        arguments: more of `Problem.create`'s arguments. They hold for the file's own processors.
        kinds: lists of `[n]` other names of the tasks, such as that of the program that each runs.
        titles: `[n]`, what people call the tasks; likewise their `groups`, `jobs` and shell `commands`.
        done: `[n]`, the share of each task that is done, if some but not all work is.
        setups: `(machine, from, to, time)` rows. Machine -1 is every one, "*" any family and "" none.
        outputs: `[n]`, the size of what each task writes for its children; `keeps` is what it holds on disk.
        allowed: `[n, k]`, the platform's machines to which the file ties `[n]` times.
        memory: `[n]` bytes that each task needs; 0 where unknown. `used_memory` was measured beside it.
        cores: `[n]`, those that each declares; NaN for an empty cell. `busy_cores` are those measured.
        cores_measured: whether `cores` are only what the tasks used, so that fewer would do.
        memory_measured: whether any `memory` is only what a task used at most, and no request.
        bare_sizes: the roles whose sizes were written without a unit.
        in_bytes: the resources whose amounts are bytes.
        amounts: `[n]` for each other numeric column of a table, by its header in lower case; NaN where empty.
            Those that are still here when the problem is made are reported as not read.
        inputs: reads of files that no task writes.
        detours: reads of files that a task writes, but no parent of the reader.
        start_rate: the most tasks that the platform's engine starts in a second.
        recorded_machines: the cores of each machine of a recorded run.
        counts_bytes: whether data is in bytes. Time is then in `seconds_per_unit`.
        seconds_per_unit: the unit of `times`, where the file names another than seconds.
        day: the seconds in one of its days, which are fewer in working time.
        names_unit: whether the file says what unit its times have.
        mixes_units: whether it has several, which have become seconds.
        shown_unit: the file's own, if the times have been turned into another.
        calendar: the keys of a `Timescale` that the file gives.
        has_times: whether the `times` come from the file, and do not merely stand in until a first run.
        is_project: whether it is a project planner's, and so needs no machines.
        expects_edges: whether a file of this format without edges is suspect.
        reading: which part of the file was taken for what, a line each.
        assumptions: what the reader had to take as given, a phrase each.
        warnings: what it changed or left out.
    """

    times: np.ndarray
    edges: Any = ()
    name: str | None = None
    task_names: list[str] | None = None
    speeds: np.ndarray | None = None
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    kinds: list[list[str]] = dataclasses.field(default_factory=list)
    titles: list[str] | None = None
    groups: list[str] | None = None
    jobs: list[str] | None = None
    commands: list[str] | None = None
    done: np.ndarray | None = None
    setups: list[tuple[int, str, str, float]] = dataclasses.field(default_factory=list)
    outputs: np.ndarray | None = None
    keeps: np.ndarray | None = None
    allowed: np.ndarray | None = None
    memory: np.ndarray | None = None
    used_memory: np.ndarray | None = None
    cores: np.ndarray | None = None
    busy_cores: np.ndarray | None = None
    cores_measured: bool = False
    memory_measured: bool = False
    bare_sizes: set[str] = dataclasses.field(default_factory=set)
    run: Run | None = None
    in_bytes: set[str] = dataclasses.field(default_factory=set)
    amounts: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    inputs: list[FileRead] = dataclasses.field(default_factory=list)
    detours: list[FileRead] = dataclasses.field(default_factory=list)
    recorded_makespan: float | None = None
    start_rate: float | None = None
    recorded_machines: list[int] = dataclasses.field(default_factory=list)
    counts_bytes: bool = False
    seconds_per_unit: float = 1.0
    day: float = units.DAY
    names_unit: bool = False
    mixes_units: bool = False
    shown_unit: str | None = None
    calendar: dict[str, Any] = dataclasses.field(default_factory=dict)
    has_times: bool = True
    is_project: bool = False
    expects_edges: bool = True
    reading: list[str] = dataclasses.field(default_factory=list)
    assumptions: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)


class Numbering:
    """Numbers names in the order given, and refuses repeated and unknown ones."""

    def __init__(self, names: Iterable[str] = (), noun: str = "task") -> None:
        self.noun = noun
        self.index: dict[str, int] = {}
        for position, name in enumerate(names, 1):
            self.add(name, f"{noun} {position} of the list")

    def add(self, name: str, where: str) -> None:
        if name in self.index:
            raise InputError(f"{where} repeats the {self.noun} name {shown(name)}")
        self.index[name] = len(self.index)

    def find(self, name: Any, where: str) -> int:
        try:
            return self.index[str(name)]
        except KeyError:
            # An accent can be stored in two ways that look the same.
            for form in "NFC", "NFD":
                if (other := unicodedata.normalize(form, str(name))) in self.index:  # type: ignore[arg-type]
                    return self.index[other]
            raise InputError(f"{where} names the unknown {self.noun} {shown(name)}") from None

    @property
    def names(self) -> list[str]:
        return list(self.index)


def equal_speeds(processors: int) -> np.ndarray:
    sizes.check_size(processors=processors)
    return np.ones(processors)
