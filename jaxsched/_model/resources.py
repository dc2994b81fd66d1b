"""What tasks hold while they run, as users state it: cores, machines' capacities, and pools."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxsched._model import fields
from jaxsched._model.arrays import AnyArray
from jaxsched._model.errors import ImpossibleError, InputError

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

CORES, MEMORY = "cores", "memory"
# In float64, three tasks of 0.1 must fit into 0.3, and a byte too many must not fit into a terabyte.
TOLERANCE = 2e-13


class Resource(NamedTuple):
    """Each task's `[n]` `need`, and the `[k]` `capacity` of the machines, or the `[1]` of a pool."""

    name: str
    need: np.ndarray
    capacity: np.ndarray
    is_pool: bool = False

    def holder(self, machine: np.ndarray) -> np.ndarray:
        """The index into `capacity` on which tasks draw that run on these machines."""
        return machine * (not self.is_pool)


def resources_of(problem: "Problem") -> Iterator[Resource]:
    """The resources of a problem without padding, cores first. A core that can run no task is left out."""
    usable = np.isfinite(problem.times.min(axis=0)) * cores_in_each(problem)
    yield Resource(CORES, problem.cores, np.bincount(problem.machine, usable, len(problem.rent)))
    for name, need in sorted(problem.needs.items()):
        if is_stock(problem, name):
            continue
        is_pool = name in problem.pools and (name not in problem.capacity or np.isfinite(problem.pools[name]))
        yield Resource(name, need, np.ravel((problem.pools if is_pool else problem.capacity)[name]), is_pool)


def is_stock(problem: "Problem", name: str) -> bool:
    """Stacking may have named it as every kind of resource, without a limit in the others."""
    return name in problem.stocks and (
        problem.stocks[name] < np.inf or name not in problem.pools | problem.capacity
    )


def cores_in_each(problem: "Problem") -> np.ndarray:
    """`[m]`, the cores that each processor stands for: one, unless the problem is `by_site`."""
    sites = problem._sites
    return sites.width[sites.site] if sites and not sites.merged else np.ones(len(problem.machine), int)


def for_each_core(problem: "Problem", values: AnyArray) -> AnyArray:
    """Values of the first tasks, along the first axis, times the cores that each holds. It may be traced."""
    if not problem._sites and not problem._rules:
        return values
    return (values.T * problem.cores[: len(values)].reshape((1,) * (values.ndim - 1) + (-1,))).T


def has_resources(problem: "Problem") -> bool:
    """Whether a concrete problem states any, even if they can never be short."""
    return bool(problem.needs or problem.capacity or problem.pools or (problem.cores != 1).any())


def as_amounts(field: str, given: Any, sizes: dict[str, int], labels: fields.Labels) -> dict[str, np.ndarray]:
    """One of the `AMOUNTS`, validated, with whole arrays."""
    (axes,), infinite = fields.AMOUNTS[field].shapes, fields.AMOUNTS[field].infinite
    shape, amounts = tuple(sizes[axis] for axis in axes), {}
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
        raise InputError(f'{field} must map names of resources to amounts, such as {{"memory": ...}}')
    for name, value in sorted((given or {}).items()):
        what = f"{field}[{name!r}]"
        values = fields.as_floats(what, value)
        if values.shape not in ((), shape):
            each = {"n": f" or {shape}, one for each task", "k": f" or {shape}, one for each machine"}
            raise InputError(f"{what} has shape {values.shape}, but must be one number{each.get(axes, '')}")
        fields.validate_range(what, values, axes, labels, infinite)
        amounts[name] = np.broadcast_to(values, shape)
    return amounts


def validate_names(problem: "Problem") -> None:
    """Raises unless each need is met by either a capacity or a pool."""
    for name in sorted(problem.capacity.keys() & problem.pools.keys()):
        if np.isfinite(problem.pools[name]) and np.isfinite(problem.capacity[name]).any():
            raise InputError(
                f"{name!r} is both in capacity, of each machine, and in pools, for all: keep one"
            )
    for name, stock in sorted(problem.stocks.items()):
        if stock < np.inf and any(
            np.isfinite(one.get(name, np.inf)).any() for one in (problem.capacity, problem.pools)
        ):
            raise InputError(
                f"{name!r} is both a stock, which is used up, and a capacity or a pool: keep one"
            )
        need = problem.needs.get(name, 0)
        if modes := problem.modes:
            others = np.where((modes.times < np.inf).any(axis=2), modes.needs.get(name, 0), np.inf)
            need = np.minimum(need, others.min(axis=1, initial=np.inf))
        if (least := np.sum(need)) > stock * (1 + 4 * TOLERANCE):
            raise ImpossibleError(
                f"the tasks use at least {least:,.15g} {name}, but the stock is {stock:,.15g}"
            )
    stated = problem.capacity.keys() | problem.pools.keys() | problem.stocks.keys()
    for name in sorted(problem.needs.keys() - stated):
        known = f"; they state {', '.join(map(repr, sorted(stated)))}" if stated else ""
        raise InputError(
            f"tasks need {name!r}, but neither capacity (of each machine) nor pools (for all) says how much "
            f"there is{known}"
        )


def room_for(problem: "Problem") -> list[np.ndarray]:
    """For each resource, `[n, k]`: the machines on which there is enough of it for each task alone."""
    machines = np.arange(len(problem.rent))
    return [
        one.need[:, None] <= one.capacity[one.holder(machines)] * (1 + TOLERANCE)
        for one in resources_of(problem)
    ]


def fitting(problem: "Problem", labels: fields.Labels) -> np.ndarray:
    """`[n, k]`, the machines that each task fits on alone. Raises if a task is left with none."""
    machines, resources = np.arange(len(problem.rent)), list(resources_of(problem))
    time = least_on_machines(problem, problem.times)
    each = room_for(problem)
    fits = np.all(each, axis=0)
    homeless = np.flatnonzero(~((fits & np.isfinite(time)) | (time == 0)).any(axis=1))
    if not len(homeless):
        return fits
    task, allowed, causes = homeless[0], np.isfinite(time[homeless[0]]), []
    alone = [not enough[task, allowed].any() for enough in each]
    for one, enough, decides in zip(resources, each, alone, strict=True):
        if decides or not (any(alone) or enough[task, allowed].all()):
            has = np.where(allowed, one.capacity[one.holder(machines)], -1)
            where = "the pool" if one.is_pool else f"the largest for it, {labels.machine(has.argmax())},"
            causes.append(f"{one.need[task]:,.15g} {one.name}, and {where} has {has.max():,.15g}")
    together = "" if any(alone) else "; but no machine has all of that"
    more = f" ({len(homeless):,} tasks fit none in all)" if len(homeless) > 1 else ""
    raise ImpossibleError(
        f"{labels.task(task)} fits no machine: it needs {'; '.join(causes)}{together}{more}"
    )


def least_on_machines(problem: "Problem", times: np.ndarray) -> np.ndarray:
    """`[n, k]`, each task's least of `[n, m]` times on each machine."""
    least = np.full((len(problem.rent), len(times)), np.inf)
    for machine in np.unique(problem.machine):
        least[machine] = times[:, problem.machine == machine].min(axis=1)
    return least.T


def can_run_short(problem: "Problem") -> bool:
    """Whether a plan that gives each task a processor to itself could still overdraw something."""
    (cores, *others), allowed = resources_of(problem), np.isfinite(least_on_machines(problem, problem.times))
    if (cores.need != 1).any():
        return True
    for one in others:
        needs = one.need[:, None] * (allowed.any(axis=1, keepdims=True) if one.is_pool else allowed)
        at_once = cores.capacity.sum(keepdims=True) if one.is_pool else cores.capacity
        most = (-np.sort(-needs, axis=0)).sum(axis=0, where=np.arange(len(needs))[:, None] < at_once)
        if (most > one.capacity * (1 + TOLERANCE)).any():
            return True
    return False
