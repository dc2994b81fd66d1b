"""PyJobShop's `ProblemData` as one of our problems. Nothing of PyJobShop is imported here."""

import collections
import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxsched._io.problems.workflow import Workflow
from jaxsched._model.errors import InputError

# PyJobShop's stand-in for no limit.
_NEVER = 2**42
_POINTS = {"start": "S", "end": "F"}
_KEPT = {f"{one}_{word}_{other}" for one in _POINTS for word in ("before", "at") for other in _POINTS}
_KEPT |= {"setup_times", "same_sequence"}
_OBJECTIVES = {
    "weight_makespan": "makespan",
    "weight_tardy_jobs": "late_jobs",
    "weight_total_flow_time": "flow_time",
    "weight_total_tardiness": "tardiness",
    "weight_max_tardiness": "max_lateness",
    "weight_total_setup_time": "setup_time",
}


class Translation(NamedTuple):
    """A problem as `Problem.create` takes it.

    Attributes:
        weights: of the objectives in its sum.
        modes: for each of our `(task, processor, mode)`, the number of PyJobShop's mode.
    """

    workflow: Workflow
    weights: dict[str, float]
    modes: dict[tuple[int, int, int], int]


def translated(data: Any) -> Translation:
    """Raises if the data has a feature that our model lacks, and names it."""
    _refuse_what_we_lack(data)
    kinds = [type(resource).__name__ for resource in data.resources]
    names = _distinct(
        [one.name for one in data.resources], [f"{kind.lower()} {at}" for at, kind in enumerate(kinds)]
    )
    column = {resource: at for at, resource in enumerate(data.machine_idcs)}
    lacks_machine = [not column.keys() & {*mode.resources} for mode in data.modes]
    processors = [names[resource] for resource in column] + ["no machine"] * any(lacks_machine)
    # A task that must end late enough follows one more task, which lies at time 0.
    ends_late = [at for at, task in enumerate(data.tasks) if task.earliest_end > task.earliest_start]
    tasks = data.num_tasks + bool(ends_late)

    ways: list[dict[Any, np.ndarray]] = [{} for _ in range(tasks)]
    modes = {}
    for number, mode in enumerate(data.modes):
        own, *others = [column[one] for one in mode.resources if one in column] or [len(column)]
        needs = {
            names[one]: amount
            for one, amount in zip(mode.resources, mode.demands, strict=True)
            if one not in column
        }
        needs["cores"] = int(not lacks_machine[number])
        # The closures of a resource also stop the modes that name it and take none of it.
        for one in (one for one in mode.resources if one not in column and data.resources[one].breaks):
            needs[f"{names[one]} open"] = 1
        key = [tuple(sorted(needs.items())), tuple(others), 0]
        while ways[mode.task].setdefault(tuple(key), np.full(len(processors), np.inf))[own] < np.inf:
            key[2] += 1  # type: ignore[operator]
        ways[mode.task][tuple(key)][own] = mode.duration
        modes[mode.task, own, list(ways[mode.task]).index(tuple(key))] = number
    if ends_late:
        ways[-1][(("cores", 0),), (), 0] = np.zeros(len(processors))

    first = [next(iter(own)) for own in ways]
    needs = collections.defaultdict(lambda: np.zeros(tasks))
    for task, (amounts, _, _) in enumerate(first):
        for name, amount in amounts:
            needs[name][task] = amount
    arguments = {
        "processor_names": processors,
        "cores": needs.pop("cores"),
        "needs": dict(needs),
        "holds": [(task, machine) for task, key in enumerate(first) for machine in key[1]],
        "modes": [
            (task, times, dict(key[0]), key[1])
            for task, own in enumerate(ways)
            for key, times in list(own.items())[1:]
        ],
        "pools": {names[at]: data.resources[at].capacity for at in data.renewable_idcs},
        "stocks": {names[at]: data.resources[at].capacity for at in data.consumable_idcs},
        "closed": {},
    }
    for at, resource in (pair for pair in enumerate(data.resources) if pair[1].breaks):
        arguments["closed"][names[at] if at in column else f"{names[at]} open"] = resource.breaks
        arguments["pools"] |= {} if at in column else {f"{names[at]} open": tasks}
    edges, lags = _links(data)
    lags += [(tasks - 1, task, "SF", data.tasks[task].earliest_end) for task in ends_late]
    arguments |= _windows(data, tasks) | _setups(data, column, len(processors), tasks) | {"lags": lags}
    if data.constraints.same_sequence:
        arguments["same_order"] = [column[machine] for machine in _in_one_order(data)]
    task_names = _distinct([task.name for task in data.tasks], map(str, range(data.num_tasks)))
    workflow = Workflow(
        times=np.array([own[key] for own, key in zip(ways, first, strict=True)]),
        edges=edges,
        task_names=task_names + ["_" * (1 + max(map(len, task_names)))] * bool(ends_late),
        arguments=arguments,
        expects_edges=False,
        reading=["PyJobShop's data: each machine is a processor, and each other resource a pool or a stock"],
    )
    weights = {name: float(getattr(data.objective, key)) for key, name in _OBJECTIVES.items()}
    return Translation(workflow, {name: weight for name, weight in weights.items() if weight}, modes)


def _refuse_what_we_lack(data: Any) -> None:
    rules = data.constraints
    lacking = [
        one.name for one in dataclasses.fields(rules) if one.name not in _KEPT and getattr(rules, one.name)
    ]
    lacking += [
        flag for flag in ("optional", "allow_idle") if any(getattr(task, flag) for task in data.tasks)
    ]
    lacking += ["no_idle"] * any(getattr(resource, "no_idle", False) for resource in data.resources)
    lacking += [key for key, weight in vars(data.objective).items() if weight and key not in _OBJECTIVES]
    lacking += ["a negative due_date"] * any((job.due_date or 0) < 0 for job in data.jobs)
    lacking += ["no tasks"] * (not data.tasks)
    if lacking:
        raise InputError(f"jaxsched cannot plan for this of PyJobShop's model: {', '.join(lacking)}")


def _distinct(given: list[str], otherwise: Any) -> list[str]:
    """The names, if all are given, differ, and are none of our own."""
    is_usable = all(given) and len({*given} - {"cores", "no machine"}) == len(given)
    return given if is_usable and not any(name.endswith(" open") for name in given) else list(otherwise)


def _links(data: Any) -> tuple[list[tuple[int, int]], list[tuple[Any, ...]]]:
    """Plain precedences as edges, if they all run one way, and all else as lags."""
    import networkx

    lags = [
        (before, after, _POINTS[one] + _POINTS[other], delay, delay if word == "at" else np.inf)
        for one in _POINTS
        for word in ("before", "at")
        for other in _POINTS
        for before, after, delay in getattr(data.constraints, f"{one}_{word}_{other}")
    ]
    edges = [lag[:2] for lag in lags if lag[2] == "FS" and lag[3] >= 0]
    if not all(before < after for before, after in edges) and not networkx.is_directed_acyclic_graph(
        networkx.DiGraph(edges)
    ):
        return [], lags
    return edges, [lag for lag in lags if lag[2:] != ("FS", 0, np.inf)]


def _windows(data: Any, tasks: int) -> dict[str, Any]:
    """The time limits of tasks and jobs. The tasks without a job form one that does not count."""

    def column(values: Any, extra: float) -> np.ndarray:
        numbers = np.array([np.inf if value is None or value >= _NEVER else value for value in values], float)
        return np.append(numbers, [extra] * (tasks - data.num_tasks))

    job = np.array(
        [data.num_jobs if task.job is None else task.job for task in data.tasks] + [data.num_jobs]
    )[:tasks]
    release, latest = (
        column((getattr(task, key) for task in data.tasks), 0) for key in ("earliest_start", "latest_start")
    )
    deadline = np.append(column((one.deadline for one in data.jobs), np.inf)[: data.num_jobs], np.inf)[job]
    return {
        "release": release,
        "fixed_start": np.where(release == latest, latest, np.inf),
        "latest_start": np.where(release == latest, np.inf, latest),
        "deadline": np.minimum(column((task.latest_end for task in data.tasks), np.inf), deadline),
        "pauses": column((task.allow_breaks for task in data.tasks), 0),
        "job": job,
        "job_weight": [one.weight for one in data.jobs] + [0],
        "job_release": [one.release_date for one in data.jobs] + [0],
        "job_due": [np.inf if one.due_date is None else one.due_date for one in data.jobs] + [np.inf],
    }


def _setups(data: Any, column: dict[int, int], processors: int, tasks: int) -> dict[str, Any]:
    """Tasks that can meet on a machine get different families, and others may share one."""
    rows = np.array(
        [(one.machine, one.task1, one.task2, one.duration) for one in data.constraints.setup_times], int
    )
    if not rows.size:
        return {}
    taken: dict[int, set[int]] = collections.defaultdict(set)
    family = np.full(tasks, -1)
    for task in np.unique(rows[:, 1:3]).tolist():
        machines = column.keys() & {*data.task2resources(task)}
        used = set().union(*(taken[machine] for machine in machines))
        family[task] = min({*range(len(used) + 1)} - used)
        for machine in machines:
            taken[machine].add(int(family[task]))
    can_use = np.zeros((tasks, data.num_resources), bool)
    for mode in data.modes:
        can_use[mode.task, mode.resources] = True
    machine, before, after, time = rows[can_use[rows[:, 1], rows[:, 0]] & can_use[rows[:, 2], rows[:, 0]]].T
    setups = np.zeros((processors, family.max() + 1, family.max() + 1))
    setups[np.searchsorted(list(column), machine), family[before], family[after]] = time
    return {"family": family, "setups": setups}


def _in_one_order(data: Any) -> set[int]:
    """The machines of `same_sequence`, if it asks for no more and no less than one order of jobs on them."""
    import networkx

    pairs = networkx.Graph()
    for rule in data.constraints.same_sequence:
        pairs.add_edge(rule.machine1, rule.machine2)
        jobs = []
        for machine, given in (rule.machine1, rule.tasks1), (rule.machine2, rule.tasks2):
            tasks = sorted({data.modes[mode].task for mode in data.resource2modes(machine)})
            is_tied = all(
                machine in data.modes[mode].resources for task in tasks for mode in data.task2modes(task)
            )
            jobs.append([data.tasks[task].job for task in given or tasks] if is_tied else [None])
        if jobs[0] != jobs[1] or None in jobs[0] or len({*jobs[0]}) < len(jobs[0]):
            raise InputError(
                "jaxsched cannot plan for this of PyJobShop's model: same_sequence, unless it pairs the "
                "tasks of each job"
            )
    if not networkx.is_connected(pairs):
        raise InputError(
            "jaxsched cannot plan for this of PyJobShop's model: same_sequence on several sets of machines"
        )
    return set(pairs)
