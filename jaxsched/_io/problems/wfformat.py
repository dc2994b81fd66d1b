"""WfFormat 1.0 to 1.6, the JSON in which WfCommons records real runs."""

import collections
import posixpath
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxsched._io.problems.file_flow import FileFlow
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import json_text, sizes
from jaxsched._io.text.source import as_text
from jaxsched._io.text.values import identifier, member, number, records, shown
from jaxsched._model.errors import InputError

_Record = dict[str, Any]
_NEWEST = (1, 6)


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb'"parents"\s*:', content)
    document = json_text.parse(as_text(content))
    version = re.fullmatch(r"(\d{1,6})\.(\d{1,6})", str(document.get("schemaVersion")))
    if version and (int(version[1]), int(version[2])) > _NEWEST:
        raise InputError(f"this is WfFormat {version[0]}, and this jaxsched reads up to 1.6")
    body = member(document, "workflow", dict, "the file")
    flow = FileFlow()
    if "specification" in body:
        execution = member(body, "execution", dict, "the workflow, which needs run times,")
        numbering, tasks, runs = _split_layout(
            member(body, "specification", dict, "workflow"), execution, flow
        )
    else:
        execution = body
        tasks = runs = records(body, "jobs" if "jobs" in body else "tasks", "workflow")
        numbering = _flat_layout(tasks, flow)

    names = numbering.names
    makespan = execution.get("makespanInSeconds", execution.get("makespan"))
    return flow.workflow(
        _dependencies(tasks, numbering),
        name=str(document.get("name") or "") or None,
        task_names=names,
        kinds=_kinds(tasks, runs),
        memory=_largest(runs, names, memoryInBytes=1, memory=1000),
        memory_measured=True,
        cores=np.maximum(_largest(runs, names, coreCount=1, cores=1), 1),
        busy_cores=_largest(runs, names, avgCPU=0.01),
        recorded_makespan=None if makespan is None else number(makespan, "the recorded makespan"),
        recorded_machines=_recorded_machines(execution),
    )


def _split_layout(
    specification: _Record, execution: _Record, flow: FileFlow
) -> tuple[Numbering, list[_Record], list[_Record]]:
    """From 1.5: the graph and the run are apart, and joined by `id`."""
    tasks = records(specification, "tasks", "the specification")
    numbering = Numbering(
        identifier(task.get("id"), f"the id of task {at}") for at, task in enumerate(tasks, 1)
    )
    runs: list[_Record] = [{}] * len(tasks)
    for run in records(execution, "tasks", "the execution"):
        index = numbering.find(run.get("id"), "the execution")
        if runs[index]:
            raise InputError(f"the execution has task {shown(run['id'])} twice")
        runs[index] = run

    sizes: dict[str, float] = {}
    for file in records(specification, "files", "the specification", optional=True):
        name = identifier(file.get("id"), "the id of a file")
        size = flow.size(file.get("sizeInBytes"), f"file {name!r}")
        if sizes.setdefault(name, size) != size:
            raise InputError(f"file {name!r} is listed twice, with different sizes")

    for name, task, run in zip(numbering.index, tasks, runs, strict=True):
        where = f"task {name!r}"
        flow.add_task(run.get("runtimeInSeconds"), where)
        for key, used in ("inputFiles", flow.reads[-1]), ("outputFiles", flow.writes[-1]):
            for file_id in map(str, member(task, key, list, where, optional=True)):
                if file_id not in sizes:
                    raise InputError(f"{where} names the file {shown(file_id)}, which 'files' does not list")
                used[file_id] = sizes[file_id]
    return numbering, tasks, runs


def _flat_layout(tasks: list[_Record], flow: FileFlow) -> Numbering:
    """Up to 1.4: one list, keyed by `name` or else `id`. Sizes are bytes, though older schemas say KB."""
    names = [identifier(task.get("name"), f"the name of task {at}") for at, task in enumerate(tasks, 1)]
    if len({*names}) < len({str(task.get("id")) for task in tasks}) == len(tasks):
        names = [identifier(task.get("id"), f"the id of task {at}") for at, task in enumerate(tasks, 1)]
    numbering = Numbering(names)
    files = [
        records(task, "files", f"task {name!r}", optional=True)
        for name, task in zip(names, tasks, strict=True)
    ]
    namesakes = _namesakes(files)
    for name, task, own in zip(names, tasks, files, strict=True):
        where = f"task {name!r}"
        flow.add_task(task.get("runtimeInSeconds", task.get("runtime")), where)
        for file in own:
            file_id = identifier(file.get("name"), f"the name of a file of {where}")
            if file_id in namesakes:
                file_id = posixpath.join(_folder(file), file_id)
            link = str(file.get("link")).lower()
            if link not in ("input", "output"):
                raise InputError(f"the link of file {file_id!r} of {where} must be 'input' or 'output'")
            used = flow.reads[-1] if link == "input" else flow.writes[-1]
            used[file_id] = flow.size(
                file.get("sizeInBytes", file.get("size")), f"file {file_id!r} of {where}"
            )
    return numbering


def _folder(file: _Record) -> str:
    return str(file.get("path") or "").rstrip("/")


def _namesakes(files: list[list[_Record]]) -> set[str]:
    """The names that several files have, so that their paths must tell them apart.

    A file that one task writes and another reads under a different path was only moved.
    """
    folders = collections.defaultdict(set)
    for task, own in enumerate(files):
        for file in (file for file in own if file.get("path")):
            is_read = str(file.get("link")).lower() == "input"
            folders[str(file.get("name")), task if is_read else None].add(_folder(file))
    return {name for (name, _), found in folders.items() if len(found) > 1}


def _kinds(tasks: list[_Record], runs: list[_Record]) -> list[list[str]]:
    """A task's type stands in any of these, by the version and by who wrote the file."""
    commands: list[_Record] = [run["command"] if isinstance(run.get("command"), dict) else {} for run in runs]
    places = (tasks, "category"), (tasks, "name"), (runs, "category"), (commands, "program")
    return [[str(record.get(key) or "") for record in listed] for listed, key in places]


def _dependencies(tasks: list[_Record], numbering: Numbering) -> Iterator[tuple[int, int]]:
    """An edge counts if either of its ends lists it, by name or by id."""
    by_id = {str(task["id"]): index for index, task in enumerate(tasks) if "id" in task}
    for key in "parents", "children":
        for (name, index), task in zip(numbering.index.items(), tasks, strict=True):
            where = f"task {name!r}"
            for other in member(task, key, list, where, optional=True):
                is_id = str(other) in by_id and str(other) not in numbering.index
                found = by_id[str(other)] if is_id else numbering.find(other, f"{where}, among its {key},")
                yield (found, index) if key == "parents" else (index, found)


def _largest(runs: list[_Record], names: list[str], **scales: float) -> np.ndarray:
    """`[n]`, the largest of each task's measurements under these keys, each times its scale."""
    result = np.zeros(len(runs))
    for key, scale in scales.items():
        for index, run in enumerate(runs):
            if run.get(key) is not None:
                measured = number(run[key], f"{key} of task {names[index]!r}", signed=True)
                result[index] = max(result[index], scale * measured)
    return result


def _recorded_machines(execution: _Record) -> list[int]:
    machines = records(execution, "machines", "the execution", optional=True)
    cpus = [member(machine, "cpu", dict, "a machine", optional=True) for machine in machines]
    counts = [cpu.get("coreCount", cpu.get("count")) for cpu in cpus]
    if not counts or None in counts:
        return []
    return [int(number(count, "the core count of a machine")) for count in counts]
