"""What the model leaves out, said only where it matters for this schedule."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from jaxsched._io.reading import Loaded
from jaxsched._io.text.values import counted
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.display import figure_text, names_by_machine, time_text
from jaxsched._model.ports import ports_at_bandwidth
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.replay import replay
from jaxsched._timing.usage import usage_of

# Something matters if it can cost this share of the makespan.
_MATTERS, _SHARING_MATTERS = 0.01, 0.1
# Transfers times pairs of machines: about a second of simulating.
_MOST_SIMULATED = 1_000_000
# Measured CPU use runs a little over whole cores.
_CORE_ALLOWANCE = 1.1


def caveats(loaded: Loaded, plan: Schedule) -> Iterator[str]:
    """At most one sentence for each thing that we do not model."""
    found = (
        _unfetched(loaded, plan),
        _shared_links(loaded.problem, plan),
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


def _shared_links(problem: Problem, plan: Schedule) -> str | None:
    """Without ports. The work of a simulation grows with the transfers and with the pairs of machines."""
    sender, receiver = problem.machine[plan.processor[problem.edges.T]]
    sent = (sender != receiver) & (problem.data > 0)
    pairs = len(np.unique(sender[sent] * len(problem.port) + receiver[sent]))
    if problem._ports or problem._rules or not 0 < sent.sum() * (pairs + 20) <= _MOST_SIMULATED:
        return None
    shared = replay(problem.replace(port=ports_at_bandwidth(problem)), plan).makespan
    if shared <= (1 + _SHARING_MATTERS) * plan.makespan:
        return None
    return (
        f"if each machine's transfers share its link, this plan takes {time_text(problem, shared)}, which is "
        f"{shared / plan.makespan - 1:.0%} longer: --shared-links plans for that"
    )


def _cores(loaded: Loaded, plan: Schedule) -> str | None:
    """A recorded run may show that tasks kept more cores busy than they declared."""
    problem, busy = loaded.problem, loaded.workflow.busy_cores
    if busy is None or not busy.any() or not problem.cores.any() or problem._rules:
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
