"""What each task asks of Slurm: cores, memory, GPUs, licences, time and nodes."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from jaxsched._model.display import names_by_machine, task_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.resources import CORES, MEMORY, TOLERANCE, Resource, least_on_machines, resources_of
from jaxsched._model.schedule import Schedule

GPUS, LICENSE = ("gpus", "gpu"), "license/"
_MIB = 2**20
# Slurm kills a job at its limits, so they leave room beyond an estimate.
_TIME_FACTOR, _SPARE_MINUTES, _MEMORY_FACTOR = 2, 10, 1.25


@dataclasses.dataclass(frozen=True)
class Submission:
    """What a script needs to know beyond the problem and its schedule.

    Attributes:
        pin: whether every job keeps its planned node and turn.
        seconds_per_unit: the unit of the problem's times, if it is known.
        needs: `[n]` for each resource that the file asks for, even if no machine counts it.
        measured: whether memory is a measured peak, and so has no margin in it.
        names_nodes: whether the file says where its tasks run. A problem of one machine does not show that.
        now: for a new plan of a run, the time before which tasks have started.
        lost: the processors that are gone.
    """

    pin: bool = False
    seconds_per_unit: float | None = None
    needs: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    measured: bool = False
    names_nodes: bool = False
    now: float | None = None
    lost: tuple[int, ...] = ()


class JobRequest(NamedTuple):
    """What one job asks for. All but `options` depend on the cluster, so the script words them.

    Attributes:
        planned: minutes of run time; like the `limit`, 0 if the unit is unknown.
        release: seconds from the plan's start.
        nodes: those that it may run on, if they are several but not all.
    """

    options: list[str]
    planned: int = 0
    limit: int = 0
    release: int = 0
    nodes: tuple[str, ...] = ()


def slurm_counts(name: str, need: np.ndarray) -> bool:
    """A problem has no units, and memory in amounts under a MiB is not in bytes."""
    return name in (CORES, *GPUS) or name.startswith(LICENSE) or (name == MEMORY and need.max() >= _MIB)


def uncounted(problem: Problem) -> list[Resource]:
    """The resources that can run short, and that Slurm knows nothing of."""
    return [
        one
        for one in resources_of(problem)
        if not slurm_counts(one.name, one.need)
        and one.need.sum() > one.capacity.min(where=one.capacity > 0, initial=np.inf) * (1 + TOLERANCE)
    ]


def node_names(problem: Problem) -> dict[int, str]:
    """By the machines' indices. It is empty if they have no names."""
    single_cores = len(np.unique(problem.machine)) == len(problem.machine)
    named = problem.machine_names or (problem.processor_names and single_cores)
    return names_by_machine(problem) if named else {}


def lost_nodes(problem: Problem, submission: Submission) -> list[str]:
    left = set(np.delete(problem.machine, list(submission.lost)).tolist())
    return [name for machine, name in node_names(problem).items() if machine not in left]


def check_names(problem: Problem, submission: Submission) -> None:
    """Raises if Slurm must be told a node that has no name, or a name that no script can pass on."""
    nodes, advice = node_names(problem), "give them Slurm's names in a platform file"
    if "\0" in "".join(task_names_of(problem)):
        raise InputError("a name holds a NUL character, which no shell can pass on")
    for name in *nodes.values(), *(name for name in problem.needs if name.startswith(LICENSE)):
        if "\0" in name or "\n" in name:
            raise InputError(f"{name!r} can be no name of a node or a licence in Slurm")
    if submission.pin and not nodes:
        raise InputError(f"the jobs cannot be pinned, since the machines have no names: {advice}")
    for task in () if nodes else np.flatnonzero(_where(problem)[1])[:1]:
        raise InputError(
            f"{labels_of(problem).task(task)} cannot run on every machine, but they have no names: {advice}"
        )


def requests_of(problem: Problem, schedule: Schedule, submission: Submission) -> Iterator[JobRequest]:
    """A request for each task. The problem has no padding."""
    nodes, home = node_names(problem), problem.machine[schedule.processor]
    allowed, restricted = _where(problem)
    pinned = submission.pin | _tied(problem) | (restricted & (allowed.sum(axis=1) == 1))
    if len(nodes) == 1 and (submission.names_nodes or not problem.machine_names):
        pinned[:] = True
    stated = {**submission.needs, **problem.needs}
    needs = {name: need for name, need in stated.items() if slurm_counts(name, need)}
    if submission.measured and MEMORY in needs:
        room = problem.capacity[MEMORY][home] if MEMORY in problem.capacity else np.inf
        needs[MEMORY] = np.minimum(needs[MEMORY] * _MEMORY_FACTOR, room)
    unit = submission.seconds_per_unit or 0
    for task, times in enumerate(problem.times):
        options = list(_amounts(problem.cores[task], {name: need[task] for name, need in needs.items()}))
        may, among = allowed[task].copy(), tuple[str, ...]()
        may[home[task]] = True
        if pinned[task] and nodes:
            options.append(f"--nodelist={nodes[home[task]]}")
            may = np.arange(len(may)) == home[task]
        elif restricted[task]:
            among = tuple(name for machine, name in nodes.items() if may[machine])
        usable = may[problem.machine] & np.isfinite(times)
        slowest = times[usable].max() * unit / 60
        release = np.maximum(problem.release[task], problem.available)[usable].min()
        yield JobRequest(
            options,
            math.ceil(times[schedule.processor[task]] * unit / 60),
            math.ceil(max(slowest * _TIME_FACTOR, slowest + _SPARE_MINUTES)) if unit else 0,
            math.ceil(max(release - (submission.now or 0), 0) * unit),
            among,
        )


def _amounts(cores: float, needs: dict[str, float]) -> Iterator[str]:
    yield from ("--nodes=1", f"--cpus-per-task={max(math.ceil(needs.get(CORES, cores)), 1)}")
    if needs.get(MEMORY):
        yield f"--mem={math.ceil(needs[MEMORY] / _MIB)}M"
    if gpus := max(needs.get(name, 0) for name in GPUS):
        yield f"--gres=gpu:{math.ceil(gpus)}"
    if held := [name for name, need in needs.items() if need and name.startswith(LICENSE)]:
        yield "--licenses=" + ",".join(
            f"{name.removeprefix(LICENSE)}:{math.ceil(needs[name])}" for name in held
        )


def _where(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """`[n, k]`, where each task can run, and `[n]`, whether Slurm would put it elsewhere unless told."""
    allowed = np.isfinite(least_on_machines(problem, problem.times))
    offered = np.tile(np.isin(np.arange(allowed.shape[1]), problem.machine), (len(allowed), 1))
    cores, *others = resources_of(problem)
    # The model counts no core that can run no task, but Slurm does.
    for one in cores._replace(capacity=np.bincount(problem.machine, minlength=allowed.shape[1])), *others:
        if not one.is_pool:
            fits = one.need[:, None] <= one.capacity * (1 + TOLERANCE)
            allowed &= fits
            offered &= fits if slurm_counts(one.name, one.need) else True
    return allowed, (offered & ~allowed).any(axis=1)


def _tied(problem: Problem) -> np.ndarray:
    """`[n]`, the tasks for which only the planned machine is known to be safe.

    They share something of a machine that Slurm does not count, or have an edge where links are missing.
    """
    tied = np.zeros(len(problem.times), bool)
    for one in uncounted(problem):
        tied |= (one.need > 0) & (not one.is_pool)
    if ((problem.bandwidth == 0) & (problem.machine[:, None] != problem.machine)).any():
        tied[problem.edges.ravel()] = True
    return tied
