"""A recorded workflow for another number of samples."""

import collections
import math
from typing import Any, NamedTuple

import numpy as np

from jaxsched._model.counts import require_whole
from jaxsched._model.display import groups_of, task_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

_MOST_TASKS, _MOST_EDGES = 100_000, 2_000_000


class Scaled(NamedTuple):
    """Each of the `[k]` tasks is a copy of its `origin`. `edges` has rows of a parent, a child and data."""

    origin: np.ndarray
    edges: np.ndarray
    names: list[str]
    recorded: int
    per_sample: tuple[str, ...]


def scaled(problem: Problem, samples: Any, recorded: Any = None) -> Scaled:
    """Repeats the steps that run for each sample. The other tasks stay, and wait for all of the copies."""
    require_whole(samples=samples, **({} if recorded is None else {"recorded_samples": recorded}))
    steps, edges = groups_of(problem) or (), problem.edges.tolist()
    counts = collections.Counter(steps)
    if not (repeated := [count for count in counts.values() if count > 1]):
        raise InputError("to scale the samples, the tasks need steps that repeat: add a column 'rule'")
    recorded = recorded or max(sorted(set(repeated)), key=repeated.count)
    per_sample = _per_sample(steps, edges, recorded)
    if not per_sample:
        raise InputError(f"no step has a task for each of {recorded:,} samples")
    own = [task for task, step in enumerate(steps) if step in per_sample]
    if max(len(own) / _MOST_TASKS, len(edges) / _MOST_EDGES) * samples > recorded:
        raise InputError(f"{samples:,} samples would make more than {_MOST_TASKS:,} tasks, or too many edges")

    whole, part = divmod(samples, recorded)
    copies = [own] * whole + [_share(own, steps, edges, part / recorded)] * bool(part)
    shared = [task for task, step in enumerate(steps) if step not in per_sample]
    origin, index, rows = [*shared], {task: at for at, task in enumerate(shared)}, {}
    names = [task_names_of(problem)[task] for task in shared]
    for number, copy in enumerate(copies, 1):
        place = index | {task: at for at, task in enumerate(copy, len(origin))}
        origin += copy
        names += [f"{name} #{number}" for name in map(task_names_of(problem).__getitem__, copy)]
        for (parent, child), data in zip(edges, problem.data.tolist(), strict=True):
            if parent in place and child in place:
                rows[place[parent], place[child]] = data
    table = np.array([(*ends, data) for ends, data in rows.items()]).reshape(-1, 3)
    return Scaled(
        np.array(origin), table, names, recorded, tuple(step for step in counts if step in per_sample)
    )


def _per_sample(steps: tuple[str, ...], edges: list[list[int]], samples: int) -> set[str]:
    """The steps with a task for each sample, and those that they feed or follow sample by sample.

    A step whose every task waits for all tasks of another gathers the samples, and so does not follow it.
    """
    import networkx

    counts = collections.Counter(steps)
    joins = collections.Counter((steps[parent], steps[child]) for parent, child in {*map(tuple, edges)})
    graph = networkx.Graph(pair for pair, count in joins.items() if count < counts[pair[0]] * counts[pair[1]])
    graph.add_nodes_from(counts)
    graph.remove_nodes_from([step for step, count in counts.items() if count == 1])
    chains = networkx.connected_components(graph)
    return {step for chain in chains if any(counts[one] % samples == 0 for one in chain) for step in chain}


def _share(tasks: list[int], steps: tuple[str, ...], edges: list[list[int]], share: float) -> list[int]:
    """This share of each step's tasks. Those whose parents are among the chosen come first."""
    import networkx

    graph = networkx.DiGraph(map(tuple, edges))
    graph.add_nodes_from(tasks)
    by_step: dict[str, list[int]] = collections.defaultdict(list)
    own, chosen = set(tasks), set[int]()
    for task in filter(own.__contains__, networkx.topological_sort(graph)):
        by_step[steps[task]].append(task)
    for members in by_step.values():
        members.sort(key=lambda task: len(own.intersection(graph.pred[task]) - chosen))
        chosen.update(members[: math.ceil(share * len(members) - 1e-9)])
    return sorted(chosen)
