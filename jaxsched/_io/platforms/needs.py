"""What a file's tasks hold, matched with what the machines have."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsched._io.problems import roles
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text.sheet import heading
from jaxsched._io.text.values import counted, shown
from jaxsched._model import fields
from jaxsched._model.byte_sizes import memory_in
from jaxsched._model.errors import InputError
from jaxsched._model.resources import MEMORY


def cores_of(workflow: Workflow) -> np.ndarray:
    """`[n]` whole numbers: those that the file declares, or one each. The workflow keeps them."""
    cores = workflow.arguments.get("cores", 1) if workflow.cores is None else workflow.cores
    cores = fields.as_floats("cores", cores)
    fields.axes_of("cores", cores.shape, {"n": len(workflow.times)})
    cores = _filled(workflow, "cores", np.broadcast_to(cores, len(workflow.times)), 1)
    if parts := int((np.ceil(cores) > cores).sum()):
        workflow.assumptions.append(f"the cores of {counted(parts, 'task')} are rounded up to whole ones")
    workflow.cores = np.ceil(cores)
    return workflow.cores


def need_of(workflow: Workflow, name: str) -> np.ndarray | None:
    """`[n]`, what the file says of a resource, in a column of that name or as one of our own `needs`."""
    if name == MEMORY and workflow.memory is not None and workflow.memory.any():
        return workflow.memory
    found = [header for header in workflow.amounts if roles.resource_key(header) == roles.resource_key(name)]
    for header in sorted(found, key=lambda header: heading(header)[0] != heading(name)[0])[:1]:
        if (scale := memory_in(unit) if (unit := heading(header)[1]) else 1) is None:
            raise InputError(f"the unit of column {shown(header)} is no size, such as GB")
        workflow.reading[-1] += f"; {name} from {shown(header)}"
        return _filled(workflow, name, workflow.amounts.pop(header), 0) * scale
    own = workflow.arguments.get("needs", {}).get(name)
    return None if own is None else np.broadcast_to(own, len(workflow.times)).astype(float)


def _filled(workflow: Workflow, name: str, amounts: np.ndarray, default: float) -> np.ndarray:
    if len(missing := np.flatnonzero(np.isnan(amounts))):
        first = fields.Labels(workflow.task_names).task(missing[0])
        others = f" and {len(missing) - 1} more" * (len(missing) > 1)
        workflow.warnings.append(
            f"no amount of {name} is given for {first}{others}, so it is taken to be {default}"
        )
    return np.where(np.isnan(amounts), default, amounts)


def storage_arguments(workflow: Workflow, limit: Any) -> dict[str, Any]:
    """`keeps` and `storage`. What tasks write for their children is kept only if a limit is asked for."""
    keeps: Any = workflow.arguments.get("keeps") if workflow.keeps is None else workflow.keeps
    if limit is not None and keeps is None:
        if (keeps := workflow.outputs) is None:
            raise InputError(
                "storage is asked for, but no task says what it keeps: add a column 'keeps (GB)'"
            )
        workflow.assumptions.append(
            "a task's outputs are deleted when its last child ends, and no input counts"
        )
    is_bare = ("data" if workflow.keeps is None else "keeps") in workflow.bare_sizes
    if (
        is_bare
        and limit is not None
        and np.max(keeps) < 2**20 <= np.max(limit, where=np.isfinite(limit), initial=0)
    ):
        raise InputError(
            "what the tasks keep has no unit, but the storage is a size: write one, as in 'keeps (GB)'"
        )
    workflow.in_bytes |= (
        {"storage"} if not is_bare and (workflow.keeps is not None or workflow.counts_bytes) else set()
    )
    return {"keeps": keeps} | ({} if limit is None else {"storage": limit})


def resource_arguments(
    workflow: Workflow,
    needs: Mapping[str, np.ndarray | None],
    capacity: Mapping[str, Any],
    pools: Mapping[str, Any],
) -> dict[str, Any]:
    """The arguments of `Problem.create` for resources. One that no task needs is left out."""
    used = {name: need for name, need in needs.items() if need is not None and need.any()}
    for name in sorted(needs.keys() - used.keys() - {MEMORY}):
        workflow.warnings.append(f"no task needs the platform's {name!r}: a column of that name would say so")
    if MEMORY in used and MEMORY in workflow.bare_sizes:
        most, room = used[MEMORY].max(), np.ravel(capacity.get(MEMORY, pools.get(MEMORY)))
        if most < 2**20 <= room.max(where=np.isfinite(room), initial=0):
            raise InputError(
                f"the tasks' memory of up to {most:g} has no unit, but the machines' is a size: "
                "write one in the header, as in 'memory (GB)', or after each number"
            )
    own = workflow.arguments
    if MEMORY not in used and workflow.memory is not None and workflow.memory.any():
        # Recorded runs nearly all have measurements of memory, which few of their users mind.
        notes = workflow.assumptions if workflow.recorded_makespan is not None else workflow.warnings
        notes.append("memory is unlimited, as no machine states any: --memory or a platform file can")
    own_pools = {name: size for name, size in own.get("pools", {}).items() if name not in capacity}
    return {
        "cores": cores_of(workflow),
        "needs": own.get("needs", {}) | used,
        "capacity": {name: capacity[name] for name in used if name in capacity},
        "pools": own_pools | {name: pools[name] for name in used if name in pools},
    }
