"""From a file and the user's choice of processors to a problem."""

import dataclasses
import os
import pathlib
import re
import warnings
from typing import Any

import numpy as np

from jaxsched._io import formats, limits, networkx_graphs, platform_file, sheet, tables
from jaxsched._io.platform import arguments_on
from jaxsched._io.source import FilePath, blamed_on, read_bytes
from jaxsched._io.units import amount, in_bytes
from jaxsched._io.values import counted, whole
from jaxsched._io.workflow import Workflow, equal_speeds
from jaxsched._model import fields
from jaxsched._model.errors import InputError
from jaxsched._model.problem import NAME_FIELDS, Problem

BYTES_A_SECOND = 125e6


@dataclasses.dataclass
class Loaded:
    """A problem, with what its files say beyond it.

    Attributes:
        machine_memory: the bytes of each of the problem's machines, if a platform was given.
        has_processors: whether the file or the user gave any.
    """

    problem: Problem
    workflow: Workflow
    format: str
    machine_memory: np.ndarray | None = None
    has_processors: bool = True

    @property
    def in_seconds(self) -> bool:
        """Whether the problem's times are known to be seconds."""
        return self.workflow.counts_bytes or self.machine_memory is not None


def read(
    source: Any,
    *,
    processors: int | None = None,
    platform: FilePath | None = None,
    bandwidth: Any = None,
    edges: Any = None,
    format: str | None = None,
) -> Problem:
    """Reads a problem from a file, a NetworkX graph or a pandas table.

    Whatever had to be changed or left out is told in a `UserWarning`.

    Args:
        source: a path, a `networkx.DiGraph` or a `pandas.DataFrame`.
        processors: this many equal processors, for a source with one run time a task.
        platform: the path of a TOML file that describes the machines instead.
        bandwidth: between any two processors: a number, text such as "1 Gbit/s", or a matrix in a CSV
            file or pandas table. Without it, 125e6 for a file that counts bytes.
        edges: a list or matrix of more edges, in a CSV file or pandas table.
        format: "json", "wfformat", "saga", "dax", "gxl", "dot", "stg", "etc" or "csv"; by default
            it is recognised.

    Raises:
        InputError: naming the file, the place and the cause.
    """
    loaded = load(
        source, processors=processors, platform=platform, bandwidth=bandwidth, edges=edges, format=format
    )
    for warning in loaded.workflow.warnings:
        warnings.warn(f"{source}: {warning}" if _is_path(source) else warning, stacklevel=2)
    return loaded.problem


def load(
    source: Any,
    *,
    processors: int | None = None,
    platform: FilePath | None = None,
    bandwidth: Any = None,
    edges: Any = None,
    format: str | None = None,
    processors_needed: bool = True,
) -> Loaded:
    """As `read`, but warnings and assumptions are returned in the workflow.

    Args:
        processors_needed: if not, a file without processors is put on one, just to be described.
    """
    if platform is not None and (processors is not None or bandwidth is not None):
        raise InputError("a platform file sets the processors and bandwidths: give it alone")
    if processors is not None:
        processors = whole(processors, "the processor count", 1)
        limits.check_size(processors=processors)
    with blamed_on(source):
        workflow, format = _parse(source, format, processors)
        if not len(workflow.times):
            raise InputError("there are no tasks")
        if edges is not None:
            _add_edges(workflow, edges)
        limits.check_size(*workflow.times.shape[:2])
        memory = None
        has_processors = bool(
            processors or platform or workflow.times.ndim > 1 or workflow.speeds is not None
        )
        if not has_processors and not processors_needed:
            arguments: dict[str, Any] = {"times": workflow.times[:, None]}
        elif platform is None:
            arguments = _on_processors(workflow, processors)
            arguments |= _links(workflow, arguments, bandwidth)
        else:
            arguments, memory = _on_platform(workflow, platform)
        problem = Problem.create(
            edges=workflow.edges, name=workflow.name, task_names=workflow.task_names, **arguments
        )
        limits.check_size(edges=len(problem.edges))
        _refuse_broken_text(problem)
    if workflow.expects_edges and len(problem.times) > 1 and not len(problem.edges):
        workflow.warnings.append("there are no dependencies at all, so the tasks may run in any order")
    return Loaded(problem, workflow, format, memory, has_processors)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _parse(source: Any, format: str | None, processors: int | None) -> tuple[Workflow, str]:
    if _is_path(source):
        content = read_bytes(source)
        format = (
            str(format).lower() if format else formats.recognise(content, pathlib.PurePath(source).suffix)
        )
        return formats.parse(content, format, processors), format
    if hasattr(source, "is_directed"):
        return networkx_graphs.to_workflow(source), "networkx"
    if hasattr(source, "columns"):
        return tables.to_workflow(sheet.load(source)), "pandas"
    raise InputError(
        f"cannot read a {type(source).__name__}: give a path, a NetworkX graph or a pandas table"
    )


def _add_edges(workflow: Workflow, source: Any) -> None:
    names = workflow.task_names or [str(task) for task in range(len(workflow.times))]
    ends, data = fields.split_edges(workflow.edges, len(names), fields.Labels(workflow.task_names))
    with blamed_on(source):
        edges, unread = tables.edges_of(sheet.load(source), names)
    workflow.edges = [*np.column_stack([ends, data]).tolist(), *edges]
    workflow.warnings += unread
    workflow.expects_edges = True


def _on_processors(workflow: Workflow, processors: int | None) -> dict[str, Any]:
    """The file's own processors, or as many equal ones as were asked for."""
    if workflow.times.ndim > 1:
        if processors not in (None, workflow.times.shape[1]):
            raise InputError(
                f"the file gives run times for its own {counted(workflow.times.shape[1], 'processor')}, "
                f"so it cannot be run on {processors}"
            )
        return workflow.arguments | {"times": workflow.times}
    speeds, arguments = workflow.speeds, workflow.arguments
    if processors and (speeds is None or len(speeds) != processors or (speeds != 1).any()):
        speeds, arguments = equal_speeds(processors), _without_processors(workflow)
        workflow.assumptions.append(f"{counted(processors, 'equal processor')} of speed 1")
    if speeds is None:
        raise InputError(
            "the processor count is missing: give --processors N or --platform FILE "
            "(in Python, processors= or platform=)"
        )
    limits.check_size(len(workflow.times), len(speeds))
    with np.errstate(over="ignore"):
        return arguments | {"times": workflow.times[:, None] / speeds}


def _without_processors(workflow: Workflow) -> dict[str, Any]:
    """The file's arguments that still hold on other processors: those of tasks, and single numbers."""
    kept = {
        key: value
        for key, value in workflow.arguments.items()
        if key == "extras"
        or (
            key in fields.FIELDS
            and fields.as_floats(key, value).ndim <= (fields.FIELDS[key].shapes[0] == "n")
        )
    }
    if workflow.speeds is not None:
        workflow.assumptions.append(f"the file's own {counted(len(workflow.speeds), 'processor')} left aside")
    return kept


def _links(workflow: Workflow, arguments: dict[str, Any], bandwidth: Any) -> dict[str, Any]:
    if bandwidth is None:
        return {} if "bandwidth" in arguments else {"bandwidth": _assumed_bandwidth(workflow)}
    is_matrix = hasattr(bandwidth, "to_csv") or isinstance(bandwidth, os.PathLike)
    if isinstance(bandwidth, str):
        is_matrix = os.path.exists(bandwidth) or bool(re.search(r"\.[a-zA-Z]+$", bandwidth))
    if is_matrix:
        names = arguments.get("processor_names") or [str(at) for at in range(arguments["times"].shape[1])]
        with blamed_on(bandwidth):
            return tables.links_of(sheet.load(bandwidth), names)
    if isinstance(bandwidth, list | tuple) or np.ndim(bandwidth):
        return {"bandwidth": bandwidth}
    rate = amount(bandwidth, "rate", "the bandwidth")
    if isinstance(bandwidth, str) and bandwidth.strip().lower().endswith(("s", "sec")):
        rate *= workflow.seconds_per_unit
    # One number changes the speed of the file's links. It adds none, and slows none within a machine.
    own = fields.as_floats("bandwidth", arguments.get("bandwidth", 1.0))
    return {"bandwidth": np.where((own == 0) | np.isinf(own), own, rate) if own.ndim else rate}


def _assumed_bandwidth(workflow: Workflow) -> float:
    rate = BYTES_A_SECOND if workflow.counts_bytes else 1.0
    if workflow.counts_bytes:
        workflow.assumptions.append(f"{in_bytes(rate)}/s (1 Gbit/s) between machines")
    elif fields.split_edges(workflow.edges, len(workflow.times), fields.Labels(workflow.task_names))[1].any():
        workflow.assumptions.append("bandwidth 1, so an edge's data is its delay")
    return rate


def _on_platform(workflow: Workflow, path: FilePath) -> tuple[dict[str, Any], np.ndarray]:
    """`Problem.create`'s arguments, and the memory of each machine."""
    if workflow.times.ndim > 1:
        raise InputError("the file gives run times for its own processors, so it takes no platform file")
    platform = platform_file.read(path)
    kept = _without_processors(workflow)
    unstated = np.isnan(platform.bandwidth[~np.eye(len(platform.names), dtype=bool)]).any()
    if not workflow.counts_bytes:
        converted = workflow.seconds_per_unit != 1
        workflow.assumptions.append(
            f"times {'turned into' if converted else 'are in'} seconds, and data is in bytes"
        )
    arguments = arguments_on(platform, workflow, _assumed_bandwidth(workflow) if unstated else np.inf)
    workflow.seconds_per_unit = 1.0
    return kept | arguments, platform.memory[platform.cores > 0]


def _refuse_broken_text(problem: Problem) -> None:
    """JSON can spell half a character, which no output could hold."""
    for field in NAME_FIELDS:
        if half := re.search("[\ud800-\udfff]", "".join(getattr(problem, field) or ())):
            raise InputError(f"{field} holds {half[0]!a}, which is only half of a character")
