"""Resources as the decoders need them: by site, and in whole numbers.

A site is the processors of one machine that are alike. A search puts a task on a site, and its cores are
handed out afterwards, so that the work grows with machines and not with cores.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from jaxsched._model import resources
from jaxsched._model.amounts import WordLayout, in_units, layout_of
from jaxsched._model.arrays import AnyArray, fitted
from jaxsched._model.errors import InputError
from jaxsched._model.fields import FIELDS, Labels

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

# The fields in which the processors of a site must agree.
ALIKE = tuple(name for name, field in FIELDS.items() if "m" in "".join(field.shapes))


class Running(NamedTuple):
    """`h` tasks that began before the problem does: each `[h]`, and `need` as the problem's `[h, r]`."""

    processor: AnyArray
    until: AnyArray
    need: AnyArray


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["site", "leader", "width", "count", "fits", "need", "capacity", "running", "layout"],
    meta_fields=["merged", "stretches"],
)
@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Sites:
    """`s` sites with `r` resources, of which the cores are one.

    Attributes:
        site: `[m]`, each processor's.
        leader: `[s]`, each site's first processor.
        width: `[s]`, its cores.
        count: how many sites are real.
        fits: `[n, s]`, where each task has room if it is alone.
        need: `[n, r]`. On a site a task holds this or the site's `[s, r]` `capacity`, whichever is less.
        running: with one spare row, since no array may be empty.
        merged: whether a site has several of the problem's processors, so that cores must be handed out.
        stretches: the room of all rows of a profile, and two spare for padded rows.
    """

    site: AnyArray
    leader: AnyArray
    width: AnyArray
    count: AnyArray
    fits: AnyArray
    need: AnyArray
    capacity: AnyArray
    running: Running
    layout: WordLayout
    merged: bool
    stretches: int

    @property
    def sizes(self) -> dict[str, int]:
        (r, levels, words), rows = self.layout.unit.shape, len(self.layout.base)
        counts = {"s": len(self.leader), "h": len(self.running.until), "r": r, "L": levels, "W": words}
        return counts | {"R": rows, "T": self.stretches, "merged": self.merged}

    def resized(self, sizes: Mapping[str, int]) -> "Sites":
        """In NumPy, with the axes that `sizes` names padded or cut. It must name `n` and `m`."""
        sizes = self.sizes | dict(sizes)

        def fit(owner: object, **axes: str) -> dict[str, np.ndarray]:
            return {name: fitted(getattr(owner, name), [sizes[a] for a in axes[name]], 0) for name in axes}

        layout = fit(self.layout, level="r", unit="rLW", guard="LW", rows="sL", full="RW", mask="R")
        base = np.where(layout["mask"], fitted(self.layout.base, [sizes["R"]], 0), sizes["T"] - 2)
        return Sites(
            **fit(self, site="m", leader="s", width="s", count="", fits="ns", need="nr", capacity="sr"),
            running=Running(**fit(self.running, processor="h", until="h", need="hr")),
            layout=WordLayout(**layout, base=base),
            merged=bool(sizes["merged"]),
            stretches=sizes["T"],
        )


def sites_of(problem: "Problem", labels: Labels, running: Running | None = None) -> Sites:
    """The sites of a problem without padding. `running` has real amounts, ordered as `resources_of`."""
    fits, stated = resources.fitting(problem, labels), list(resources.resources_of(problem))
    spare = Running(np.zeros(1), np.zeros(1), np.zeros((1, len(stated))))
    running = Running(*map(np.concatenate, zip(running, spare, strict=True))) if running else spare
    wide = (
        np.isfinite(resources.least_on_machines(problem, problem.times)) & fits & (problem.cores > 1)[:, None]
    )
    busy = problem.machine[running.processor[running.need[:, 0] > 1].astype(int)]
    leader, site, width = np.unique(
        leaders(problem, labels, wide, busy), return_inverse=True, return_counts=True
    )
    machine, columns = problem.machine[leader], []
    for at, one in enumerate(stated):
        holder = one.holder(machine) if at else np.arange(len(leader))
        need = np.append(one.need, running.need[:, at])
        columns.append((*in_units(need, one.capacity[holder] if at else width), holder))
    columns = [column for column in columns if column[0].any()] or columns[:1]
    need, capacity, holder = (np.stack(table, axis=1) for table in zip(*columns, strict=True))
    layout, tasks = layout_of(need, capacity, holder), len(problem.times)
    return Sites(
        site=site.astype(np.int32),
        leader=leader.astype(np.int32),
        width=width.astype(np.int32),
        count=np.array(len(leader), np.int32),
        fits=fits[:, machine],
        need=need[:tasks],
        capacity=capacity,
        running=Running(running.processor.astype(np.int32), running.until, need[tasks:]),
        layout=layout,
        merged=len(leader) < len(site),
        stretches=int((layout.mask + 1).sum()) + 2,
    )


def leaders(problem: "Problem", labels: Labels, wide: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """`[m]`, the first processor of each one's site.

    Args:
        wide: `[n, k]`, where a task may hold several cores.
        busy: the machines on which one already does.
    """
    leader, usable = np.arange(len(problem.machine)), np.isfinite(problem.times.min(axis=0))
    for machine in np.flatnonzero(np.bincount(problem.machine) > 1):
        cores, idle = (np.flatnonzero((problem.machine == machine) & (usable == flag)) for flag in (1, 0))
        leader[idle] = idle[:1]
        unlike = len(cores) > 1 and next((name for name in ALIKE if _differ(problem, name, cores)), None)
        if unlike and wide[:, machine].any():
            task = wide[:, machine].argmax()
            raise InputError(
                f"{labels.task(task)} holds {problem.cores[task]:g} cores, which must be alike, but the "
                f"processors of {labels.machine(machine)} differ in their {unlike}"
            )
        # Where data takes time between two cores, it matters which core a task has.
        if not unlike and (wide[:, machine].any() or machine in busy or is_free_within(problem, cores)):
            leader[cores] = cores[:1]
    return leader


def _differ(problem: "Problem", name: str, cores: np.ndarray) -> bool:
    values = getattr(problem, name)
    if (axes := FIELDS[name].axes(values)) != "mm":
        return axes.endswith("m") and (values[..., cores] != values[..., cores[:1]]).any()
    if not len(problem.edges):
        return False
    outside = ~np.isin(np.arange(len(values)), cores)
    between = values[np.ix_(cores, cores)][~np.eye(len(cores), dtype=bool)]
    tables = values[cores][:, outside], values[:, cores][outside].T, between
    return any((table != table[:1]).any() for table in tables)


def is_free_within(problem: "Problem", cores: np.ndarray) -> bool:
    """Whether no edge takes time or money between these processors, which are alike."""
    if len(cores) < 2 or not len(problem.edges):
        return True
    link = cores[0], cores[1]
    bandwidth, latency, price = problem.bandwidth[link], problem.latency[link], problem.transfer_price[link]
    return not latency and (bandwidth == np.inf and not price if problem.data.any() else bandwidth > 0)
