"""A set of machines, and the problem of running a workflow on them."""

import dataclasses
import fnmatch
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsched._io.platforms.needs import cores_of, need_of, resource_arguments
from jaxsched._io.problems.workflow import FileRead, Workflow
from jaxsched._io.text import sizes
from jaxsched._io.text.values import counted
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.errors import InputError
from jaxsched._model.fields import Labels
from jaxsched._model.resources import CORES, MEMORY, TOLERANCE
from jaxsched._timing.links import link_delay


class TaskRule(NamedTuple):
    """What holds for the tasks that match a pattern.

    Attributes:
        allowed: `[k]`, the machines that may run them.
        speed: `[k]`, their speed there; NaN to keep it.
        cores: how many each holds, if stated.
        needs: by resource, memory among them.
    """

    pattern: str
    allowed: np.ndarray
    speed: np.ndarray
    cores: int | None
    needs: dict[str, float]
    family: str | None = None
    pauses: bool | None = None


class SetupRule(NamedTuple):
    """The time on the machines of a `[k]` mask between families that match two patterns.

    A pattern `before` of "*" stands for every other family and for none, and an empty one for none alone.
    """

    on: np.ndarray
    before: str
    after: str
    time: float


class InputRule(NamedTuple):
    """The input files that match a pattern lie on each of the machines in `at`, a `[k]` mask."""

    pattern: str
    at: np.ndarray


@dataclasses.dataclass(kw_only=True)
class Platform:
    """`k` machines. One with no cores only stores files.

    Attributes:
        cores: `[k]`; likewise `speed`, `overhead`, `port`, `rent`, `billing_period` and `idle_power`.
        price: `[k]`, of each of a machine's cores; likewise `power`.
        capacity: `[k]` for each resource, memory among them.
        pools: an amount for each.
        has_machines: if not, there are only pools, and one machine of which no task holds a core.
        storage: one amount for all machines, or one for each that has cores.
        in_bytes: the resources that were given as sizes.
        bandwidth: `[k, k]`; NaN where the file gives none. `latency` and `transfer_price` are 0 there.
    """

    names: list[str]
    cores: np.ndarray
    speed: np.ndarray
    capacity: dict[str, np.ndarray]
    pools: dict[str, float]
    has_machines: bool
    storage: float | np.ndarray | None
    in_bytes: set[str]
    start_rate: float | None
    overhead: np.ndarray
    port: np.ndarray
    price: np.ndarray
    rent: np.ndarray
    billing_period: np.ndarray
    power: np.ndarray
    idle_power: np.ndarray
    bandwidth: np.ndarray
    latency: np.ndarray
    transfer_price: np.ndarray
    task_rules: list[TaskRule]
    input_rules: list[InputRule]
    closures: list[tuple[str, tuple[float, ...]]]
    setup_rules: list[SetupRule]


def matches(pattern: str, names: Sequence[str]) -> np.ndarray:
    """Which names are the pattern itself, or fit it with `*`, `?` and `[...]` as in a shell."""
    if not re.search(r"[*?\[]", pattern) or pattern in names:
        return np.array([name == pattern for name in names], bool)
    fits = re.compile(fnmatch.translate(pattern)).match
    return np.array([fits(name) is not None for name in names], bool)


def arguments_on(platform: Platform, workflow: Workflow, default_bandwidth: float) -> dict[str, Any]:
    """`Problem.create`'s arguments, `times` among them.

    The workflow is updated: it loses the columns that are now needs, and the inputs that are now fetched.
    """
    sizes.check_size(len(workflow.times), len(platform.names))
    times, held = _times_and_needs(platform, workflow)
    slots = platform.cores
    if (held["cores"] != 1).any() and not sizes.is_within_limits(len(times), int(slots.sum())):
        slots = _by_node(platform, workflow, held)
    sizes.check_size(len(times), int(slots.sum()))
    host = np.repeat(np.arange(len(platform.names)), slots)
    local = np.eye(len(platform.names), dtype=bool)
    bandwidth = np.where(
        local, np.inf, np.where(np.isnan(platform.bandwidth), default_bandwidth, platform.bandwidth)
    )
    latency = np.where(local, 0.0, platform.latency)

    arguments = held
    if platform.input_rules:
        arrival = _fetch_times(platform, workflow, bandwidth, latency)
        times[np.isinf(arrival)] = np.inf
        _refuse_homeless(
            times, platform, workflow, "has no link from its input files to a machine that can run it"
        )
        # Without input files to fetch, the workflow's own release times stand.
        if arrival.any():
            arguments["release"] = np.where(np.isinf(arrival), 0.0, arrival)[:, host]
    working, machine = np.unique(host, return_inverse=True)
    arguments |= _rules(platform, workflow, working, arguments["pools"])
    return arguments | {
        "times": times[:, host],
        "bandwidth": bandwidth[np.ix_(host, host)],
        "latency": latency[np.ix_(host, host)],
        "transfer_price": np.where(local, 0.0, platform.transfer_price)[np.ix_(host, host)],
        "price": platform.price[host],
        "power": platform.power[host],
        "port": platform.port[working],
        "rent": platform.rent[working],
        "billing_period": platform.billing_period[working],
        "idle_power": platform.idle_power[working],
        "machine": machine,
        "machine_names": [platform.names[index] for index in working],
        "processor_names": [
            name if cores == 1 else f"{name}/{core}"
            for name, cores in zip(platform.names, slots, strict=True)
            for core in range(cores)
        ],
    }


def _chosen(rule: TaskRule, workflow: Workflow) -> np.ndarray:
    """`[n]`, the tasks whose name or kind fits the rule's pattern."""
    names = workflow.task_names or [str(task) for task in range(len(workflow.times))]
    return np.any([matches(rule.pattern, own) for own in (names, *workflow.kinds)], axis=0)


def _rules(
    platform: Platform, workflow: Workflow, working: np.ndarray, pools: dict[str, Any]
) -> dict[str, Any]:
    """The arguments for closures and setups, on the machines that are `working`."""
    own, tasks = workflow.arguments, len(workflow.times)
    family = np.array(own.get("family", [None] * tasks), object)
    pauses = np.broadcast_to(own.get("pauses", False), tasks).astype(bool)
    for rule in (rule for rule in platform.task_rules if rule.family or rule.pauses is not None):
        chosen = _chosen(rule, workflow)
        family[chosen & bool(rule.family)] = rule.family
        pauses[chosen & (rule.pauses is not None)] = rule.pauses
    arguments: dict[str, Any] = {}
    for name, row in (
        pair for pair in platform.closures if pair[0] in pools or pair[0] not in platform.pools
    ):
        arguments.setdefault("closed", {}).setdefault(name, []).append(row)
        arguments["pauses"] = pauses
    if not platform.setup_rules:
        return arguments
    names = list(dict.fromkeys(str(one) for one in family if one is not None))
    if not names:
        raise InputError(
            "the platform has setups, but no task has a family: a column of that name or [[tasks]] gives one"
        )
    setups, first = (
        np.zeros((len(platform.names), len(names), len(names))),
        np.zeros((len(platform.names), len(names))),
    )
    for setup in platform.setup_rules:
        before, after = matches(setup.before, names), matches(setup.after, names)
        if not after.any() or (setup.before and not before.any()):
            workflow.warnings.append(
                f"no two families match the setup from {setup.before!r} to {setup.after!r}"
            )
        pairs = (
            before[:, None] & after & (~np.eye(len(names), dtype=bool) | (setup.before == setup.after != "*"))
        )
        setups[setup.on[:, None, None] & pairs] = setup.time
        first[setup.on[:, None] & after & (setup.before in ("", "*"))] = setup.time
    return arguments | {"family": list(family), "setups": setups[working], "first_setup": first[working]}


def _by_node(platform: Platform, workflow: Workflow, held: dict[str, Any]) -> np.ndarray:
    """`[k]` processors: one a node, whose cores become a capacity in `held`. Not if cores have rates."""
    if platform.price.any() or platform.power.any():
        return platform.cores
    held["needs"][CORES], held["cores"] = held["cores"], 0
    held["capacity"][CORES] = platform.cores[platform.cores > 0]
    workflow.assumptions.append(
        "there are too many cores to name, so each processor stands for a whole machine"
    )
    return np.minimum(platform.cores, 1)


def _times_and_needs(platform: Platform, workflow: Workflow) -> tuple[np.ndarray, dict[str, Any]]:
    """`[n, k]` times, `inf` where a rule or a lack of memory forbids; and `resource_arguments`."""
    work = workflow.times * workflow.seconds_per_unit
    # A table that gives a time for each machine has their speeds in it already.
    speed = np.tile(platform.speed if work.ndim == 1 else np.ones_like(platform.speed), (len(work), 1))
    allowed = np.ones(speed.shape, bool) if workflow.allowed is None else workflow.allowed
    stated = {name: need_of(workflow, name) for name in platform.capacity | platform.pools}
    needs = {name: np.zeros(len(work)) if need is None else need for name, need in stated.items()}
    cores, memory = cores_of(workflow), needs[MEMORY]
    workflow.memory, workflow.in_bytes = memory, {*platform.in_bytes}
    for rule in platform.task_rules:
        chosen = _chosen(rule, workflow)
        if not chosen.any():
            workflow.warnings.append(f"no task matches the platform's pattern {rule.pattern!r}")
        allowed[chosen] &= rule.allowed
        speed[chosen] = np.where(np.isnan(rule.speed), speed[chosen], rule.speed)
        if rule.cores is not None:
            cores[chosen] = rule.cores
        for name, need in rule.needs.items():
            needs[name][chosen] = need
    times = np.where(allowed, work.reshape(len(work), -1) / speed + platform.overhead, np.inf)
    _refuse_homeless(times, platform, workflow, "is allowed on no machine by the platform's rules")
    working = platform.cores > 0
    has = platform.capacity[MEMORY] * np.where(np.isfinite(times) & working, 1, np.nan)
    for task in np.flatnonzero(memory > np.nanmax(has, axis=1) * (1 + TOLERANCE))[:1]:
        name, largest = Labels(workflow.task_names).task(task), np.nanargmax(has[task])
        raise InputError(
            f"{name} needs {in_bytes(memory[task])} of memory, more than any machine for it has: "
            f"the largest, {platform.names[largest]!r}, has {in_bytes(has[task, largest])}"
        )
    times[memory[:, None] > platform.capacity[MEMORY] * (1 + TOLERANCE)] = np.inf
    capacity = {name: amounts[working] for name, amounts in platform.capacity.items()}
    if np.isinf(capacity[MEMORY]).all():
        del needs[MEMORY]
    return times, resource_arguments(workflow, needs, capacity, platform.pools)


def _refuse_homeless(times: np.ndarray, platform: Platform, workflow: Workflow, reason: str) -> None:
    homeless = np.flatnonzero(np.isinf(times[:, platform.cores > 0]).all(axis=1))
    if len(homeless):
        name = Labels(workflow.task_names).task(homeless[0])
        more = f" (and so for {counted(len(homeless) - 1, 'other task')})" if len(homeless) > 1 else ""
        raise InputError(f"{name} {reason}{more}")


def _fetch_times(
    platform: Platform, workflow: Workflow, bandwidth: np.ndarray, latency: np.ndarray
) -> np.ndarray:
    """`[n, k]`, when all of a task's input files can be on a machine, if fetching starts at time 0."""
    arrival = np.zeros((len(workflow.times), len(platform.names)))
    left: list[FileRead] = workflow.inputs
    for rule in reversed(platform.input_rules):
        chosen = matches(rule.pattern, [read.file for read in left])
        if not chosen.any():
            workflow.warnings.append(f"the platform's pattern {rule.pattern!r} places no input file")
            continue
        reads = [read for read, taken in zip(left, chosen, strict=True) if taken]
        left = [read for read, taken in zip(left, chosen, strict=True) if not taken]
        tasks, reader = np.unique([read.task for read in reads], return_inverse=True)
        sizes = np.bincount(reader, [read.size for read in reads])[:, None]
        soonest = np.full((len(tasks), len(platform.names)), np.inf)
        for store in np.flatnonzero(rule.at):
            soonest = np.minimum(soonest, link_delay(latency[store], bandwidth[store], sizes))
        arrival[tasks] = np.maximum(arrival[tasks], soonest)
    workflow.inputs = left
    return arrival
