"""What the model leaves out, said only where it matters for this schedule."""

import dataclasses
import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from jaxsched._io.reading import Loaded
from jaxsched._io.text.units import in_bytes
from jaxsched._io.text.values import counted
from jaxsched._model.display import figure_text, machine_names_of, names_by_machine
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.links import link_delay
from jaxsched._timing.usage import usage_of

# Something matters if it can cost this share of the makespan.
_MATTERS = 0.01
# Measured CPU use runs a little over whole cores.
_CORE_ALLOWANCE = 1.1


def caveats(loaded: Loaded, plan: Schedule) -> Iterator[str]:
    """At most one sentence for each thing that we do not model."""
    found = (
        _unfetched(loaded, plan),
        _crowded_link(loaded.problem, plan),
        _cores(loaded, plan),
    )
    yield from filter(None, found)


def _unfetched(loaded: Loaded, plan: Schedule) -> str | None:
    """Files that no edge carries. Each machine would have to fetch those that its tasks read."""
    problem, workflow = loaded.problem, loaded.workflow
    reads = [*workflow.inputs, *workflow.detours]
    links = problem.bandwidth[problem.machine[:, None] != problem.machine]
    links = links[links > 0]
    if not reads or not len(links):
        return None
    machine = problem.machine[plan.processor].tolist()
    needed = {(machine[read.task], read.file): read.size for read in reads}
    delay = np.bincount([at for at, _ in needed], list(needed.values())).max() / np.median(links)
    if delay <= _MATTERS * plan.makespan:
        return None
    sizes = {read.file: read.size for read in reads}
    hint = "; [[inputs]] in a platform file says where input files lie" if workflow.inputs else ""
    files = f"{in_bytes(sum(sizes.values()))} in {counted(len(sizes), 'file')}"
    return (
        f"nobody fetches the {files} that tasks read and no parent writes, "
        f"which would take one machine {figure_text(delay)} s{hint}"
    )


def _crowded_link(problem: Problem, plan: Schedule) -> str | None:
    """A link is one direction between two machines."""
    parent, child = problem.edges.T
    sender, receiver = plan.processor[parent], plan.processor[child]
    duration = link_delay(0.0, problem.bandwidth[sender, receiver], problem.data, sender == receiver)
    link = problem.machine[sender] * len(problem.machine) + problem.machine[receiver]
    ready, due = plan.finish[parent], plan.start[child] - problem.latency[sender, receiver]
    used = np.flatnonzero((duration > 0) & (problem.machine[sender] != problem.machine[receiver]))
    used = used[np.lexsort((ready[used], link[used]))]
    late = {
        edges[0]: _least_lateness(np.stack([ready[edges], due[edges], duration[edges]], axis=1).tolist())
        for edges in np.split(used, np.flatnonzero(np.diff(link[used])) + 1)
        if len(edges) > 1
    }
    crowded = [edge for edge, lateness in late.items() if lateness > _MATTERS * plan.makespan]
    if not crowded:
        return None
    worst, names = max(crowded, key=late.__getitem__), machine_names_of(problem)
    others = f" (as {len(crowded)} links are in all)" if len(crowded) > 1 else ""
    return (
        f"the link from machine {names[sender[worst]]} to {names[receiver[worst]]} is asked to carry more "
        f"than it can{others}: if transfers share it, one is at least {figure_text(late[worst])} late"
    )


def _least_lateness(transfers: list[list[float]]) -> float:
    """How late the latest transfer must be on a shared link: earliest due first is the best order.

    Args:
        transfers: `(ready, due, duration)` rows, by rising `ready`.
    """
    waiting: list[list[float]] = []
    worst = 0.0
    for (now, due, duration), (following, *_) in itertools.pairwise([*transfers, [np.inf]]):
        heapq.heappush(waiting, [due, duration])
        while waiting and now + waiting[0][1] <= following:
            due, duration = heapq.heappop(waiting)
            now += duration
            worst = max(worst, now - due)
        if waiting:
            waiting[0][1] -= following - now
    return worst


def _cores(loaded: Loaded, plan: Schedule) -> str | None:
    """A recorded run may show that tasks kept more cores busy than they declared."""
    problem, busy = loaded.problem, loaded.workflow.busy_cores
    if busy is None or not busy.any() or not problem.cores.any():
        return None
    (usage,), has = (
        usage_of(dataclasses.replace(problem, cores=busy, needs={}), plan),
        np.bincount(problem.machine),
    )
    over = (usage.held[:, :-1] > _CORE_ALLOWANCE * has[:, None]) @ np.diff(usage.moments)
    excess = np.where(over > _MATTERS * plan.makespan, usage.held.max(axis=1) - has, 0)
    if not excess[machine := excess.argmax()]:
        return None
    name = names_by_machine(problem)[int(machine)]
    return (
        f"tasks that run together on machine {name} used {usage.held[machine].max():.3g} cores, and it has "
        f"{has[machine]}: the plan gives each task the cores that it declares, so they may take longer"
    )
