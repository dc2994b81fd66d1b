"""From a file and the user's choice of processors to a problem."""

import dataclasses
import os
import pathlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxsched._io import formats
from jaxsched._io.platforms import platform_file
from jaxsched._io.platforms.needs import storage_arguments
from jaxsched._io.platforms.processors import on_own_machines, on_platform, on_unlimited_machine
from jaxsched._io.problems import (
    attributed,
    factories,
    links,
    networkx_graphs,
    nextflow_edges,
    pyjobshop_data,
    roles,
    tables,
    timescales,
)
from jaxsched._io.problems.workflow import Edges, Hints, Run, Workflow
from jaxsched._io.text import sheet as tabular
from jaxsched._io.text import sizes, units
from jaxsched._io.text.source import FilePath, blamed_on, read_bytes
from jaxsched._io.text.values import counted, refuse_broken_text, shown, whole
from jaxsched._model import fields
from jaxsched._model.errors import InputError
from jaxsched._model.ports import ports_at_bandwidth
from jaxsched._model.problem import Problem
from jaxsched._model.resources import MEMORY


@dataclasses.dataclass
class Loaded:
    """A problem, with what its files say beyond it.

    Attributes:
        has_platform: whether a platform file gave the machines.
        has_processors: whether the file or the user gave any.
    """

    problem: Problem
    workflow: Workflow
    format: str
    has_platform: bool = False
    has_processors: bool = True

    @property
    def in_seconds(self) -> bool:
        """Whether the problem's times are known to be seconds."""
        return self.problem.timescale is not None and self.problem.timescale.seconds == 1


def read(
    source: Any,
    *,
    processors: int | None = None,
    platform: FilePath | None = None,
    bandwidth: Any = None,
    edges: Any = None,
    format: str | None = None,
    columns: roles.Named | None = None,
    memory: float | str | None = None,
    storage: float | str | None = None,
    shared_links: bool = False,
    pools: Mapping[str, float | str] | None = None,
    setups: Any = None,
    sheet: str | Sequence[str] | None = None,
    unit: str | None = None,
    day: float | str | None = None,
    start: Any = None,
    hours: str | None = None,
    workdays: str | None = None,
    holidays: Any = None,
) -> Problem:
    """Reads a problem from a file, a NetworkX graph or a pandas table.

    Whatever had to be changed or left out is told in a `UserWarning`.

    Args:
        source: a path, a `networkx.DiGraph`, a `pandas.DataFrame` or a `pyjobshop.ProblemData`.
        processors: this many equal processors, for a source with one run time a task.
        platform: the path of a TOML file that describes the machines instead.
        bandwidth: between any two processors: a number, text such as "1 Gbit/s", or a matrix in a CSV
            file or pandas table. Without it, 125e6 for a file that counts bytes.
        edges: more edges: a list or matrix in a CSV file or pandas table, or a graph such as a DOT file.
            For a Nextflow trace, its DAG.
        format: the name of a format, such as "dot" or "csv"; by default it is recognised.
        columns: says which column or attribute has which role, as in `{"time": "Estimate"}` or
            `{"processors": ["cpu", "gpu"]}`; `{"ignore": "Machine"}` leaves one out.
        memory: bytes, or text such as "64 GB". With it, or with a task of several cores, the `processors`
            are the cores of one machine.
        storage: likewise, the most that the outputs on disk may be at once; "inf" only shows their peak.
        shared_links: gives each machine without a port one as fast as its fastest link to another.
        pools: how much there is of what some column needs, or of a crew, as in `{"Labourers": 6}`.
        setups: a table of the setup times between the tasks' families: a matrix, or a list with the
            columns `from`, `to`, `time` and perhaps `machine`.
        sheet: the sheet of a workbook that holds the tasks. Of a list, the others add links or people.
        unit: that of times which name none, such as "min" or "days".
        day: seconds, or text such as "8h": how long a day of the file's times is. Under 24 hours, a week has
            five days. By default it is 8 hours in a project planner's table, and 24 in a trace.
        start: the date at which the plan begins, or "now". Outputs then show dates.
        hours: the working hours, as in `Timescale`; likewise `workdays`. By default people work from Monday
            to Friday, 8 hours a day, and a cluster runs round the clock.
        holidays: dates, or ranges such as "2027-12-24..2027-12-31".

    Raises:
        InputError: naming the file, the place and the cause.
    """
    return _warned(source, load(**locals()))


def from_networkx(
    graph: Any,
    *,
    processors: int | None = None,
    platform: FilePath | None = None,
    bandwidth: Any = None,
    columns: roles.Named | None = None,
) -> Problem:
    """The problem in a `networkx.DiGraph`: the inverse of `to_networkx`. The options are those of `read`.

    A node's run time is its attribute `times`, `time`, `weight` or the like, and an edge's data its `data`
    or `weight`. `columns={"time": "hours", "data": "mb"}` names others.
    """
    if not hasattr(graph, "is_directed"):
        raise InputError(f"a {type(graph).__name__} is no NetworkX graph")
    return _warned(
        graph, load(graph, processors=processors, platform=platform, bandwidth=bandwidth, columns=columns)
    )


def _warned(source: Any, loaded: Loaded) -> Problem:
    for warning in loaded.workflow.warnings:
        warnings.warn(f"{source}: {warning}" if _is_path(source) else warning, stacklevel=3)
    return loaded.problem


def load(
    source: Any,
    *,
    processors: int | None = None,
    platform: FilePath | None = None,
    bandwidth: Any = None,
    edges: Any = None,
    format: str | None = None,
    columns: roles.Named | None = None,
    memory: float | str | None = None,
    storage: float | str | None = None,
    shared_links: bool = False,
    pools: Mapping[str, float | str] | None = None,
    setups: Any = None,
    sheet: str | Sequence[str] | None = None,
    unit: str | None = None,
    day: float | str | None = None,
    processors_needed: bool = True,
    unlimited: bool = False,
    is_run: bool = False,
    **calendar: Any,
) -> Loaded:
    """As `read`, but warnings and assumptions are returned in the workflow.

    Args:
        processors_needed: if not, a file without processors is put on one, just to be described.
        unlimited: whether to put the tasks on one machine that has room for any of them, to be sized.
        is_run: whether a table of commands may lack their times.
    """
    if platform is not None and any(
        one is not None for one in (processors, bandwidth, memory, pools or None)
    ):
        raise InputError("a platform file sets the processors, bandwidths, memory and pools: give it alone")
    if processors is not None:
        processors = whole(processors, "the processor count", 1)
        sizes.check_size(processors=processors)
    machines = None if platform is None else platform_file.read(platform)
    amounts = {
        str(name): units.amount(size, "size", f"the pool {name!r}") for name, size in (pools or {}).items()
    }
    hints = Hints(
        processors,
        roles.named(columns or {}),
        machines.names if machines and machines.has_machines else (),
        [name for name in machines.capacity | machines.pools if name != MEMORY] if machines else [*amounts],
        sheets=[sheet] if isinstance(sheet, str) else sheet or (),
        has_edges=edges is not None,
        is_run=is_run,
    )
    hints = timescales.told(hints, day, unit, **calendar)
    with blamed_on(source):
        workflow, format = _parse(source, format, hints)
        if not len(workflow.times):
            raise InputError("there are no tasks")
        timescales.complete(workflow, hints)
        if edges is not None:
            _add_edges(workflow, edges, hints)
        if setups is not None:
            with blamed_on(setups):
                own = workflow.arguments.get("processor_names") or hints.machines
                factories.add_setup_table(workflow, tabular.load(setups), list(own))
        sizes.check_size(*workflow.times.shape[:2])
        _cap_measured_cores(workflow, int(machines.cores.max()) if machines else processors)
        has_processors = bool(
            processors or platform or workflow.times.ndim > 1 or workflow.speeds is not None
        )
        has_processors |= bool(amounts or workflow.is_project or workflow.arguments.get("pools"))
        if unlimited:
            arguments = on_unlimited_machine(workflow)
        elif not has_processors and not processors_needed:
            arguments = {"times": workflow.times[:, None], "lags": workflow.arguments.get("lags")}
        elif platform is None:
            arguments = on_own_machines(workflow, processors, bandwidth, memory, amounts)
        else:
            arguments = on_platform(workflow, platform)
        limit: Any = None if storage is None else units.amount(storage, "size", "the storage")
        limit = (
            machines.storage
            if machines and machines.storage is not None and limit in (None, np.inf)
            else limit
        )
        arguments |= storage_arguments(workflow, limit)
        problem = problem_of(workflow, arguments | {"timescale": timescales.timescale_of(workflow, hints)})
        sizes.check_size(edges=len(problem.edges))
        refuse_broken_text(problem)
    if shared_links:
        problem = problem.replace(port=ports_at_bandwidth(problem))
        if not problem._ports:
            workflow.warnings.append(
                "no data crosses a link of limited bandwidth, so sharing links changes nothing"
            )
    if workflow.expects_edges and len(problem.times) > 1 and not len(problem.edges) and not problem.lags:
        workflow.warnings.append("there are no dependencies at all, so the tasks may run in any order")
    if workflow.amounts:
        unused = (
            f"{counted(len(workflow.amounts), 'column')} of numbers not used: "
            f"{', '.join(map(shown, workflow.amounts))}"
        )
        hint = "; --pool NAME=N, or a resource of that name in a platform file, makes one a need"
        is_need = any(roles.resource_key(name).endswith(("gpu", "license")) for name in workflow.amounts)
        (workflow.warnings if is_need else workflow.reading).append(unused + hint)
    if (scale := problem.timescale) and scale.start:
        workflow.assumptions.append(
            f"work goes on {scale.working_time}: see --workdays, --hours and --holidays"
        )
    problem = dataclasses.replace(
        problem, _notes=(*workflow.warnings, *workflow.reading, *workflow.assumptions)
    )
    return Loaded(problem, workflow, format, platform is not None, has_processors)


def problem_of(workflow: Workflow, arguments: dict[str, Any] | None = None) -> Problem:
    """The workflow with these arguments for its processors, and by default on its own."""
    arguments = arguments or workflow.arguments | {"times": workflow.times}
    # Of the tasks' other names, such as those of their rules, the fewest different ones make the groups.
    kinds = [own for own in workflow.kinds if 1 < len({*own}) < len(own) and own != workflow.titles]
    groups = workflow.groups or min(kinds, key=lambda own: len({*own}), default=None)
    arguments = {"task_titles": workflow.titles, "task_groups": groups} | arguments
    return Problem.create(
        edges=workflow.edges, name=workflow.name, task_names=workflow.task_names, **arguments
    )


def _cap_measured_cores(workflow: Workflow, most: int | None) -> None:
    if (
        most
        and workflow.cores is not None
        and workflow.cores_measured
        and (over := int((workflow.cores > most).sum()))
    ):
        workflow.times = (workflow.times.T * np.maximum(workflow.cores / most, 1)).T
        workflow.cores = np.minimum(workflow.cores, most)
        workflow.assumptions.append(
            f"{counted(over, 'task')} used more than the {counted(most, 'core')} of the largest machine, "
            "and take longer there in proportion"
        )


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _parse(source: Any, format: str | None, hints: Hints) -> tuple[Workflow, str]:
    if _is_path(source):
        content = read_bytes(source)
        return formats.parse(content, pathlib.PurePath(source).suffix, format and str(format).lower(), hints)
    if hasattr(source, "is_directed"):
        return attributed.to_workflow(networkx_graphs.parsed(source, hints), hints), "networkx"
    if hasattr(source, "task2modes"):
        return pyjobshop_data.translated(source).workflow, "pyjobshop"
    if hasattr(source, "columns"):
        return tables.to_workflow(tabular.load(source), hints), "pandas"
    raise InputError(
        f"cannot read a {type(source).__name__}: give a path, a NetworkX graph, a pandas table or "
        "PyJobShop's data"
    )


def _add_edges(workflow: Workflow, source: Any, hints: Hints) -> None:
    names = workflow.task_names or [str(task) for task in range(len(workflow.times))]
    ends, data = fields.split_edges(workflow.edges, len(names), fields.Labels(workflow.task_names))
    workflow.edges = np.column_stack([ends, data]).tolist()
    with blamed_on(source):
        edges = _edges_in(source, [names, *workflow.kinds], workflow.run, hints)
        links.add(workflow, edges.links, edges.data)
    workflow.warnings += edges.warnings
    workflow.counts_bytes |= edges.counts_bytes
    workflow.reading += edges.reading
    workflow.expects_edges = True


def _edges_in(source: Any, namings: list[list[str]], run: Run | None, hints: Hints) -> Edges:
    if hasattr(source, "is_directed"):
        return attributed.edges_of(networkx_graphs.parsed(source, Hints()), namings)
    if hasattr(source, "to_csv"):
        return tables.edges_of(tabular.load(source), namings[0], hints)
    content = read_bytes(source)
    graph = formats.graph_in(content, pathlib.PurePath(source).suffix, hints)
    dag = (graph or nextflow_edges.from_mermaid(content)) if run else None
    if run and dag and (not graph or nextflow_edges.joins_processes(dag, namings[0])):
        return nextflow_edges.inferred(dag, run)
    if graph:
        return attributed.edges_of(graph, namings)
    return tables.edges_of(tabular.of_file(content), namings[0], hints)
