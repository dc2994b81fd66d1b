"""The processors and links that a workflow runs on: its file's own, equal ones, or a platform's."""

import os
import re
from typing import Any

import numpy as np

from jaxsched._io.platforms import platform_file
from jaxsched._io.platforms.needs import cores_of, need_of, resource_arguments
from jaxsched._io.platforms.platform import arguments_on
from jaxsched._io.problems import factories, tables
from jaxsched._io.problems.workflow import Workflow, equal_speeds
from jaxsched._io.text import sheet, sizes, units
from jaxsched._io.text.source import FilePath, blamed_on
from jaxsched._io.text.units import amount
from jaxsched._io.text.values import counted
from jaxsched._model import fields
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.errors import InputError
from jaxsched._model.resources import CORES, MEMORY

BYTES_A_SECOND = 125e6
_OF_MACHINES = "closed", "holds"
_OF_TASKS = "job_names", "family_names", "task_titles", "task_groups"
_TIMES = (
    "release",
    "due",
    "deadline",
    "latest_start",
    "fixed_start",
    "job_release",
    "job_due",
    "setups",
    "first_setup",
)


def on_processors(workflow: Workflow, processors: int | None) -> dict[str, Any]:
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
    if speeds is None and (workflow.is_project or arguments.get("pools")) and workflow.cores is None:
        workflow.assumptions.append("any number of tasks may run at once, if their people and pools are free")
        workflow.cores = np.zeros(len(workflow.times))
        return arguments | {"times": workflow.times[:, None]}
    if speeds is None:
        raise InputError(
            "the processor count is missing: give --processors N or --platform FILE "
            "(in Python, processors= or platform=)"
        )
    sizes.check_size(len(workflow.times), len(speeds))
    with np.errstate(over="ignore"):
        return arguments | {"times": workflow.times[:, None] / speeds}


def on_own_machines(
    workflow: Workflow, processors: int | None, bandwidth: Any, memory: Any, pools: dict[str, float]
) -> dict[str, Any]:
    """`Problem.create`'s arguments without a platform. For resources, the processors are one machine."""
    needs = {name: need_of(workflow, name) for name in pools}
    for name in (name for name, need in needs.items() if need is None):
        raise InputError(f"no column and no person is called {name!r}, so that pool would limit nothing")
    if pools:
        workflow.arguments["pools"] = workflow.arguments.get("pools", {}) | pools
    arguments, wide = on_processors(workflow, processors), cores_of(workflow).max() > 1
    count, capacity = arguments["times"].shape[1], arguments.get("capacity", {})
    if memory is not None:
        if processors is None or workflow.times.ndim > 1:
            raise InputError("--memory is that of the one machine that --processors N gives: give both")
        capacity, workflow.in_bytes = {MEMORY: amount(memory, "size", "the memory")}, {MEMORY}
        needs[MEMORY] = need_of(workflow, MEMORY)
        if needs[MEMORY] is None:
            workflow.warnings.append("no task says what memory it needs, so --memory changes nothing")
    equal = processors and workflow.times.ndim == 1
    if equal and (memory is not None or (wide and "machine" not in arguments)):
        workflow.assumptions.append(
            f"they are the {counted(count, 'core')} of one machine, so data takes no time"
        )
        if bandwidth is not None:
            workflow.warnings.append(
                "the processors are the cores of one machine, so the bandwidth is not used"
            )
        of_machines = (
            {"machine_names", "rent", "billing_period", "idle_power", "port"}
            if "machine" in arguments
            else ()
        )
        arguments = {key: value for key, value in arguments.items() if key not in of_machines}
        arguments |= {"machine": 0, "bandwidth": np.inf, "latency": 0, "transfer_price": 0}
    else:
        arguments |= links(workflow, arguments, bandwidth)
    if workflow.setups:
        arguments |= factories.setup_arguments(workflow, np.max(arguments.get("machine", count - 1)) + 1)
    if memory is None:
        return arguments | resource_arguments(workflow, needs, {}, pools) | {"capacity": capacity}
    return arguments | resource_arguments(workflow, needs, capacity, pools)


def on_unlimited_machine(workflow: Workflow) -> dict[str, Any]:
    """`Problem.create`'s arguments for one processor, whose cores and memory are unlimited capacities."""
    times = workflow.times.reshape(len(workflow.times), -1)
    if (times != times[:, :1]).any():
        raise InputError("sizing needs one run time for each task, but the file gives one for each processor")
    own = workflow.arguments
    capacity = {name: np.max(amounts) for name, amounts in own.get("capacity", {}).items()}
    held = resource_arguments(workflow, {MEMORY: need_of(workflow, MEMORY)}, {MEMORY: np.inf}, {})
    if CORES not in held["needs"] and held["cores"].any():
        held["needs"][CORES] = held["cores"]
    held["capacity"] = capacity | held["capacity"] | {CORES: np.inf}
    return _without_processors(workflow) | held | {"times": times[:, :1], "cores": 0}


def _without_processors(workflow: Workflow) -> dict[str, Any]:
    """The file's arguments that still hold on other processors: those of tasks, and single numbers."""
    given = {
        key
        for key, value in workflow.arguments.items()
        if key in _OF_MACHINES and value is not None and len(value)
    }
    if given - {"closed"} or (
        "closed" in given and workflow.arguments["closed"].keys() - workflow.arguments.get("pools", {}).keys()
    ):
        raise InputError(f"the file's {min(given)} belong to its own processors, so it cannot run on others")
    kept = {
        key: value
        for key, value in workflow.arguments.items()
        if key in ("extras", "files", "stocks", *_OF_TASKS, *fields.OPTIONAL, *fields.RECORDS)
        or (
            key in fields.FIELDS
            and fields.as_floats(key, value).ndim <= (fields.FIELDS[key].shapes[0] == "n")
        )
    }
    if workflow.speeds is not None:
        workflow.assumptions.append(f"the file's own {counted(len(workflow.speeds), 'processor')} left aside")
    return kept


def links(workflow: Workflow, arguments: dict[str, Any], bandwidth: Any) -> dict[str, Any]:
    if bandwidth is None:
        unit = workflow.seconds_per_unit if workflow.counts_bytes else 1.0
        return {} if "bandwidth" in arguments else {"bandwidth": _assumed_bandwidth(workflow) * unit}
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


def on_platform(workflow: Workflow, path: FilePath) -> dict[str, Any]:
    """`Problem.create`'s arguments."""
    platform = platform_file.read(path)
    if not platform.has_machines:
        workflow.cores = np.zeros(len(workflow.times))
    if workflow.times.ndim > 1 and workflow.arguments.get("processor_names") != platform.names:
        raise InputError("the file gives run times for its own processors, so it takes no platform file")
    kept, workflow.start_rate = _without_processors(workflow), platform.start_rate
    if platform.start_rate is not None:
        workflow.assumptions.append("the platform's start_rate counts in `simulate`, and in no plan")
    if workflow.setups:
        if platform.setup_rules:
            raise InputError("both the file and the platform give setups: keep them in one place")
        setups = factories.setup_arguments(workflow, len(platform.names))
        kept |= {key: table[platform.cores > 0] for key, table in setups.items()}
    unstated = np.isnan(platform.bandwidth[~np.eye(len(platform.names), dtype=bool)]).any()
    if not workflow.counts_bytes:
        converted = workflow.seconds_per_unit != 1
        workflow.assumptions.append(
            f"times {'turned into' if converted else 'are in'} seconds, and data is in bytes"
        )
    arguments = arguments_on(platform, workflow, _assumed_bandwidth(workflow) if unstated else np.inf)
    if len(kept.get("modes") or ()):
        raise InputError(
            "the file's modes have times of their own, which a platform's speeds would not change"
        )
    if (unit := workflow.seconds_per_unit) != 1:
        kept |= {key: _scaled(kept[key], unit) for key in kept.keys() & {*_TIMES}}
        kept |= {"lags": [(*row[:3], *_scaled(row[3:], unit)) for row in kept.get("lags", ())]}
        for name, rows in kept.get("closed", {}).items():
            kept["closed"][name] = [
                [*_scaled(row[:2], unit), *row[2:3], *_scaled(row[3:], unit)] for row in rows
            ]
        workflow.shown_unit = units.name_of(unit, workflow.day) if unit > 60 else workflow.shown_unit
    if "closed" in kept and "closed" in arguments:
        arguments["closed"] |= kept["closed"]
    workflow.seconds_per_unit, workflow.names_unit = 1.0, True
    return kept | arguments


def _scaled(times: Any, unit: float) -> Any:
    """Times in lists and mappings, in which `None` stands for a default."""
    if isinstance(times, dict):
        return {key: _scaled(own, unit) for key, own in times.items()}
    if isinstance(times, list | tuple):
        return [_scaled(own, unit) for own in times]
    return None if times is None else times * unit
