"""The scheduling problem."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from jaxsched._model import fields, ports, resources
from jaxsched._model.arrays import AnyArray, is_traced, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.fields import labels_of, sizes_of
from jaxsched._model.padding import unpadded
from jaxsched._model.sites import ALIKE, Sites, sites_of
from jaxsched._model.topology import Topology, build_topology

NAME_FIELDS = ("name", "task_names", "processor_names", "machine_names")


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=[
        *fields.FIELDS,
        *fields.AMOUNTS,
        "edges",
        "machine",
        "extras",
        "_topology",
        "_sites",
        "_ports",
    ],
    meta_fields=[],
    drop_fields=(*NAME_FIELDS, "_files"),
)
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem:
    """`n` tasks, joined by `e` edges, to run on the `m` processors of `k` machines.

    Make one with `Problem.create`. It is a pytree whose arrays keep the user's numbering. Names are no
    part of the tree: they never cause compiling, and are gone after any tree operation.

    `task_mask`, `processor_mask` and `edge_mask` are false for padding. A stack of problems takes an index,
    as an array does, and the result keeps its padding.
    """

    times: AnyArray
    edges: AnyArray
    data: AnyArray
    bandwidth: AnyArray
    latency: AnyArray
    release: AnyArray
    available: AnyArray
    due: AnyArray
    price: AnyArray
    rent: AnyArray
    billing_period: AnyArray
    transfer_price: AnyArray
    power: AnyArray
    idle_power: AnyArray
    machine: AnyArray
    extras: Any
    _topology: Topology
    cores: AnyArray = None
    port: AnyArray = None
    needs: dict[str, AnyArray] = dataclasses.field(default_factory=dict)
    capacity: dict[str, AnyArray] = dataclasses.field(default_factory=dict)
    pools: dict[str, AnyArray] = dataclasses.field(default_factory=dict)
    # It is `None` where a processor for each task is all that can be short.
    _sites: Sites | None = None
    # It is `None` where no transfer can meet a port. The files count only through it.
    _ports: ports.Ports | None = None
    _files: np.ndarray | None = None
    name: str | None = None
    task_names: tuple[str, ...] | None = None
    processor_names: tuple[str, ...] | None = None
    machine_names: tuple[str, ...] | None = None

    @classmethod
    def create(
        cls,
        times: Any,
        edges: Any = (),
        bandwidth: Any = 1.0,
        latency: Any = 0.0,
        *,
        release: Any = 0.0,
        available: Any = 0.0,
        due: Any = np.inf,
        machine: Any = None,
        cores: Any = 1,
        needs: Mapping[str, Any] | None = None,
        capacity: Mapping[str, Any] | None = None,
        pools: Mapping[str, Any] | None = None,
        port: Any = np.inf,
        files: Any = None,
        price: Any = 0.0,
        rent: Any = 0.0,
        billing_period: Any = 0.0,
        transfer_price: Any = 0.0,
        power: Any = 0.0,
        idle_power: Any = 0.0,
        task_names: Iterable[object] | None = None,
        processor_names: Iterable[object] | None = None,
        machine_names: Iterable[object] | None = None,
        name: str | None = None,
        extras: Any = None,
    ) -> "Problem":
        """Validates a problem. Apart from `times` and `edges`, one number may stand for a whole array.

        Args:
            times: `[n, m]` run times. `inf` forbids the processor; 0 is a real time.
            edges: `(parent, child, data)` rows, or `(parent, child)` rows for no data.
            bandwidth: `[m, m]`, data per unit of time from the row's processor to the column's. 0 means
                no link, for an edge without data too. The diagonal is never read.
            latency: `[m, m]`, added to every transfer between two processors.
            release: `[n]` or `[n, m]`, the earliest start of each task.
            available: `[m]`, the earliest start on each processor.
            due: `[n]`, the time after which a task is late.
            machine: `[m]`, the machine that each processor is a core of; by default one each.
            cores: `[n]`, how many of its machine's processors each task holds while it runs; it may be 0.
                Several need a machine whose processors are alike.
            needs: for each resource's name, `[n]`, how much each task holds while it runs.
            capacity: for a resource's name, `[k]`, how much each machine has; `inf` for no limit.
            pools: for a resource's name, how much all machines have together.
            port: `[k]`, the data that a machine can send in a unit of time, and likewise receive. Its
                transfers share that fairly, and none is faster than its `bandwidth`.
            files: `(parent, child, file, size)` rows of numbers, for parts of the edges' data. With ports,
                a file goes to a machine once, however many children read it there, at its largest size.
            price: `[m]`, money per unit of time in which the processor is busy.
            rent: `[k]`, money per unit of time from a machine's first start to its last finish.
            billing_period: `[k]`, the time that a machine is rented for is rounded up to a multiple of
                this; 0 for no rounding.
            transfer_price: `[m, m]`, money per unit of data from the row's processor to the column's.
                The diagonal is never read.
            power: `[m]`, energy per unit of time in which the processor is busy.
            idle_power: `[k]`, energy per unit of the makespan, for a machine that runs anything.
            task_names: `n` different names; likewise `processor_names` and `machine_names`.
            name: the problem's own name.
            extras: any pytree, for a user's objective.

        Raises:
            InputError: naming what is wrong, and where.
        """
        numbers = {"bandwidth": bandwidth, "latency": latency, "release": release, "available": available}
        numbers |= {"due": due, "price": price, "rent": rent, "billing_period": billing_period}
        numbers |= {
            "transfer_price": transfer_price,
            "power": power,
            "idle_power": idle_power,
            "cores": cores,
            "port": port,
        }
        amounts = {"needs": needs, "capacity": capacity, "pools": pools}
        named = [value for one in amounts.values() if isinstance(one, Mapping) for value in one.values()]
        if is_traced([one for one in (times, edges, *numbers.values(), *named) if hasattr(one, "shape")]):
            raise InputError("Problem.create needs concrete values: under jit or grad, use problem.replace")
        times = fields.as_floats("times", times)
        if times.shape[:1] == (0,):
            raise InputError("times is empty: there are no tasks")
        if times.ndim != 2:
            raise InputError(f"times has shape {times.shape}, but must be a table of tasks by processors")
        tasks, processors = times.shape
        if not processors:
            raise InputError("times has empty rows: there are no processors")
        task_names = fields.as_names("task_names", task_names, tasks)
        processor_names = fields.as_names("processor_names", processor_names, processors)
        machine = fields.as_machines(machine, processors)
        ends, data = fields.split_edges(edges, tasks, fields.Labels(task_names))

        sizes = {"n": tasks, "m": processors, "e": len(ends), "k": int(machine.max()) + 1}
        machine_names = fields.as_names("machine_names", machine_names, sizes["k"])
        labels = fields.Labels(task_names, processor_names, ends, machine_names)
        fields.validate_values("times", times, "nm", labels)
        arrays = {key: _full(key, value, sizes, labels) for key, value in (numbers | amounts).items()}
        data = _full("data", data, sizes, labels)
        problem = cls(
            times=times,
            edges=ends,
            machine=machine,
            extras=extras,
            _topology=build_topology(ends, tasks, processors, task_names),
            name=None if name is None else str(name),
            task_names=task_names,
            processor_names=processor_names,
            machine_names=machine_names,
            data=data,
            _files=ports.as_files(files, data, labels),
            **arrays,
        )
        return with_ports(_with_sites(problem))

    def replace(self, **changes: Any) -> "Problem":
        """The same graph with new numbers or `extras`. Traceable; one number stands for a whole array.

        Names stay, and so do forbidden processors and missing links, whatever is given for them. `cores`,
        `needs`, `capacity` and `pools` can be replaced only outside `jit`, `vmap` and `grad`, and so can
        `port` if there are no ports yet.
        """
        known = *fields.FIELDS, *fields.AMOUNTS
        if unknown := changes.keys() - {*known, "extras"}:
            raise InputError(
                f"replace takes {', '.join(known)} and extras; for {min(unknown)} use Problem.create"
            )
        held = changes.keys() & {"cores", *fields.AMOUNTS}
        if held and is_traced(self, changes):
            raise InputError(
                f"{min(held)} cannot be replaced under jit, vmap or grad, since amounts are made whole "
                "numbers beforehand: replace it outside, and stack the problems"
            )
        if "port" in changes and not self._ports and is_traced(self, changes):
            raise InputError("under jit, vmap or grad, port can be replaced only in a problem that has ports")
        sizes, labels = sizes_of(self), labels_of(self)
        new = {
            key: value if key == "extras" else _full(key, value, sizes, labels)
            for key, value in changes.items()
        }
        if "times" in new:
            xp = namespace(self.times, new["times"])
            new["times"] = xp.where(xp.isinf(self.times), np.inf, new["times"])
        if "bandwidth" in new:
            xp = namespace(self.bandwidth, new["bandwidth"])
            new["bandwidth"] = xp.where(self.bandwidth == 0, 0.0, new["bandwidth"])
        problem = dataclasses.replace(self, **new)
        outdated = held or (self._sites and changes.keys() & {*ALIKE, "data"} and not is_traced(problem))
        problem = _with_sites(problem) if outdated else problem
        return (
            with_ports(problem) if (self._ports or "port" in changes) and not is_traced(problem) else problem
        )

    def scaled(self, speed: Any = 1.0, bandwidth: Any = 1.0) -> "Problem":
        """Divides times by `speed` (`[m]`), and multiplies bandwidths by `bandwidth` (`[m, m]`).

        Ports stay as they are. Either may be one number. Forbidden processors and infinite bandwidths give
        no NaN gradients.
        """
        xp = namespace(self, speed, bandwidth)
        speed, factor = xp.asarray(speed), xp.asarray(bandwidth)
        if speed.shape not in ((), self.available.shape):
            raise InputError(f"speed has shape {speed.shape}, but must have shape {self.available.shape}")
        if xp is np and not (speed > 0).all():
            raise InputError("speed must be above 0")
        fields.axes_of("bandwidth", factor.shape, sizes_of(self))
        unlimited = xp.isinf(self.bandwidth)
        return self.replace(
            times=xp.where(xp.isinf(self.times), 0.0, self.times) / speed.reshape(1, -1),
            bandwidth=xp.where(unlimited, np.inf, xp.where(unlimited, 1.0, self.bandwidth) * factor),
        )

    @property
    def task_mask(self) -> AnyArray:
        return _mask(self._topology.tasks, self.times.shape[-2])

    @property
    def processor_mask(self) -> AnyArray:
        return _mask(self._topology.processors, self.times.shape[-1])

    @property
    def edge_mask(self) -> AnyArray:
        return _mask(self._topology.edges, self.data.shape[-1])

    def __getitem__(self, index: Any) -> "Problem":
        if self.times.ndim == 2:
            raise InputError("only a stack of problems has an index, and this is a single one")
        return jax.tree.map(
            lambda leaf: (namespace(index).asarray(leaf) if is_traced(index) else leaf)[index], self
        )

    # JAX clips an index that is too large, so a loop by indices would never end.
    __iter__ = None

    def __repr__(self) -> str:
        if not hasattr(self.times, "shape") or not hasattr(self.data, "shape"):
            return object.__repr__(self)
        *batch, tasks, processors = self.times.shape
        title = f"{self.name!r}: " if self.name else f"{' x '.join(map(str, batch))} of " if batch else ""
        return f"Problem({title}{tasks} tasks, {self.data.shape[-1]} edges, {processors} processors)"


def _mask(real: AnyArray, size: int) -> AnyArray:
    xp = namespace(real)
    real = xp.asarray(real)[..., None]
    return xp.arange(size).reshape((1,) * (real.ndim - 1) + (size,)) < real


def _full(name: str, value: Any, sizes: dict[str, int], labels: fields.Labels) -> AnyArray:
    """A field's whole array, validated unless it is traced."""
    if name in fields.AMOUNTS:
        return resources.as_amounts(name, value, sizes, labels)
    xp = namespace(value)
    values = fields.as_floats(name, value) if xp is np else xp.asarray(value, float)
    axes = fields.axes_of(name, values.shape, sizes)
    if xp is np:
        fields.validate_values(name, values, axes, labels)
    return values if values.ndim else xp.broadcast_to(values, tuple(sizes[axis] for axis in axes))


def _with_sites(problem: Problem) -> Problem:
    """A concrete problem with its resources validated, and laid out if any can run short."""
    problem, sites = dataclasses.replace(problem, _sites=None), None
    if resources.has_resources(problem):
        resources.validate_names(problem)
        if resources.can_run_short(real := unpadded(problem)):
            sizes = sizes_of(problem)
            sites = sites_of(real, labels_of(problem)).resized({axis: sizes[axis] for axis in "nm"})
    return dataclasses.replace(problem, _sites=sites)


def with_ports(problem: Problem) -> Problem:
    """A concrete problem, laid out for its ports if a transfer can meet one."""
    laid_out = None
    if np.isfinite(problem.port).any() and ports.has_ports(real := unpadded(problem)):
        laid_out = ports.ports_of(real).resized(sizes_of(problem))
    return dataclasses.replace(problem, _ports=laid_out)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"the first argument must be a Problem, not a {type(problem).__name__}")
