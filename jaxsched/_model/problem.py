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
from jaxsched._model.records import Closures, Lags, Modes
from jaxsched._model.rules.layout import TIMING_FIELDS, Begun, Rules, has_rules, rules_of
from jaxsched._model.rules.names import Names
from jaxsched._model.rules.stating import stated
from jaxsched._model.sites import ALIKE, Sites, sites_of
from jaxsched._model.timescale import Timescale
from jaxsched._model.topology import Topology, build_topology

NAME_FIELDS = (
    *("name", "task_names", "processor_names", "machine_names", "job_names", "family_names"),
    *("task_titles", "task_groups"),
)
# These say only how a problem is shown.
SHOWN_FIELDS = (*NAME_FIELDS, "timescale")
# Under `jit` these take new numbers, since the layout of the rules does not depend on them.
_TRACEABLE = (
    "deadline",
    "job_weight",
    "job_release",
    "job_due",
    "lags",
    "setups",
    "first_setup",
    "modes",
    "latest_start",
    "fixed_start",
)


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=[
        *fields.FIELDS,
        *fields.AMOUNTS,
        *fields.OPTIONAL,
        *fields.RECORDS,
        "edges",
        "machine",
        "extras",
        "_topology",
        "_sites",
        "_ports",
        "_rules",
    ],
    meta_fields=[],
    drop_fields=(*SHOWN_FIELDS, "_files", "_begun", "_notes"),
)
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem:
    """`n` tasks, joined by `e` edges, to run on the `m` processors of `k` machines.

    Make one with `Problem.create`. It is a pytree whose arrays keep the user's numbering. Names and the
    timescale are no part of the tree: they never cause compiling, and are gone after any tree operation.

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
    stocks: dict[str, AnyArray] = dataclasses.field(default_factory=dict)
    job: AnyArray = None
    job_weight: AnyArray = None
    job_release: AnyArray = None
    job_due: AnyArray = None
    deadline: AnyArray = None
    lags: Lags | None = None
    family: AnyArray = None
    setups: AnyArray = None
    first_setup: AnyArray = None
    closed: Closures | None = None
    pauses: AnyArray = None
    modes: Modes | None = None
    holds: AnyArray = None
    latest_start: AnyArray = None
    fixed_start: AnyArray = None
    same_order: AnyArray = None
    keeps: AnyArray = None
    storage: AnyArray = None
    # It is `None` without rules that bear on the timing. With them it takes the place of `_sites`.
    _rules: Rules | None = None
    _begun: Begun | None = None
    # It is `None` where a processor for each task is all that can be short.
    _sites: Sites | None = None
    # It is `None` where no transfer can meet a port. The files count only through it.
    _ports: ports.Ports | None = None
    _files: np.ndarray | None = None
    # How its file was read, and what was assumed.
    _notes: tuple[str, ...] = ()
    name: str | None = None
    task_names: tuple[str, ...] | None = None
    processor_names: tuple[str, ...] | None = None
    machine_names: tuple[str, ...] | None = None
    job_names: tuple[str, ...] | None = None
    family_names: tuple[str, ...] | None = None
    task_titles: tuple[str, ...] | None = None
    task_groups: tuple[str, ...] | None = None
    timescale: Timescale | None = None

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
        lags: Any = None,
        family: Any = None,
        setups: Any = None,
        first_setup: Any = None,
        closed: Any = None,
        pauses: Any = None,
        modes: Any = None,
        stocks: Mapping[str, Any] | None = None,
        holds: Any = None,
        deadline: Any = None,
        latest_start: Any = None,
        fixed_start: Any = None,
        job: Any = None,
        job_weight: Any = None,
        job_release: Any = None,
        job_due: Any = None,
        same_order: Any = None,
        keeps: Any = None,
        storage: Any = None,
        task_names: Iterable[object] | None = None,
        processor_names: Iterable[object] | None = None,
        machine_names: Iterable[object] | None = None,
        job_names: Iterable[object] | None = None,
        family_names: Iterable[object] | None = None,
        task_titles: Iterable[object] | None = None,
        task_groups: Iterable[object] | None = None,
        timescale: Timescale | str | None = None,
        name: str | None = None,
        extras: Any = None,
    ) -> "Problem":
        """Validates a problem. Apart from `times` and `edges`, one number may stand for a whole array.

        Where a row or a key stands for a task, a machine, a job or a family, it is its name or its number.

        Args:
            times: `[n, m]` run times. `inf` forbids the processor; 0 is a real time.
            edges: `(parent, child, data)` rows, or `(parent, child)` rows for no data.
            bandwidth: `[m, m]`, data per unit of time from the row's processor to the column's. 0 means
                no link, for an edge without data too. The diagonal is never read.
            latency: `[m, m]`, added to every transfer between two processors.
            release: `[n]` or `[n, m]`, the earliest start of each task.
            available: `[m]`, the earliest start on each processor.
            due: `[n]`, the time after which a task is late. It may also be `{task: time}`, as may `release`.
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
            lags: `(before, after, kind, least, most)` rows. The kind is "FS", "SS", "FF" or "SF": from the
                first task's finish or start to the second's. The defaults are "FS", 0 and `inf`.
            family: `[n]` names or numbers; `None` for a task without setups.
            setups: `{(from, to): time}` or `[f, f]`, between neighbours on a processor; or a list or a
                mapping of one such for each machine.
            first_setup: likewise `{family: time}` or `[f]`, before a processor's first task.
            closed: for a machine or a pool, `(from, until, amount, every)` rows. By default all of it is
                away, and once.
            pauses: `[n]`, whether the task stops while something that it needs is closed, and then goes on.
            modes: `(task, time, needs, machines)` rows, each one more way to do the task. The time may be
                `[m]` times. It needs only what `needs` names, which may be "cores", and `holds` the machines.
            stocks: for a resource's name, how much all tasks together may use up.
            holds: `(task, machine)` rows, for machines that a task holds beside its own processor.
            deadline: `[n]` or `{task: time}`, by which the task must end; likewise its `latest_start` and
                its `fixed_start`. `inf` is none.
            job: `[n]` names or numbers; `None` for a task that stands alone. A job ends with its last task.
            job_weight: `[j]` or `{job: number}`; likewise `job_release` and `job_due`.
            same_order: `True`, or a list of machines, if they must all take the jobs in one order.
            keeps: `[n]` or `{task: size}`, the output that each task holds on disk, from its start until it
                and its last child have ended.
            storage: the most that may be held: one number for all machines together, or `[k]` or
                `{machine: size}` if each keeps the outputs of its own tasks.
            task_names: `n` different names; likewise those of processors, machines, jobs and families.
            task_titles: `n` texts by which charts and summaries show the tasks. They may repeat.
            task_groups: `n` texts, such as each task's rule or phase, by which tasks are coloured and summed.
            timescale: the unit of the times, such as "hours", or a `Timescale` with dates.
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
        amounts = {"needs": needs, "capacity": capacity, "pools": pools, "stocks": stocks}
        rules = {"lags": lags, "family": family, "setups": setups, "first_setup": first_setup}
        rules |= {"closed": closed, "pauses": pauses, "modes": modes, "holds": holds, "deadline": deadline}
        rules |= {"latest_start": latest_start, "fixed_start": fixed_start, "same_order": same_order}
        rules |= {"job": job, "job_weight": job_weight, "job_release": job_release, "job_due": job_due}
        rules |= {"keeps": keeps, "storage": storage}
        rules = {key: value for key, value in rules.items() if value is not None}
        named = [value for one in amounts.values() if isinstance(one, Mapping) for value in one.values()]
        if is_traced(
            [
                one
                for one in (times, edges, *numbers.values(), *named, *rules.values())
                if hasattr(one, "shape")
            ]
        ):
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
        for key, default in ("release", 0), ("due", np.inf):
            if isinstance(given := numbers[key], Mapping):
                names = Names("task", tasks, task_names)
                found = {names.find(task, key): time for task, time in given.items()}
                numbers[key] = [found.get(task, default) for task in range(tasks)]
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
            job_names=fields.as_names("job_names", job_names),
            family_names=fields.as_names("family_names", family_names),
            task_titles=fields.as_names("task_titles", task_titles, tasks, unique=False),
            task_groups=fields.as_names("task_groups", task_groups, tasks, unique=False),
            timescale=_as_timescale(timescale),
            data=data,
            _files=ports.as_files(files, data, labels),
            **arrays,
        )
        if rules:
            problem = _released_with_jobs(dataclasses.replace(problem, **stated(problem, rules)))
        return with_ports(laid_out(problem))

    def replace(self, **changes: Any) -> "Problem":
        """The same graph with new numbers, `timescale` or `extras`. It is traceable.

        One number stands for a whole array. Names stay, and so do forbidden processors and missing links,
        whatever is given for them. `cores`, `needs`, `capacity` and `pools` can be replaced only outside
        `jit`, `vmap` and `grad`, and so can `port` if there are no ports yet. Rules are given as to `create`,
        and `None` takes one away. Under `jit`, the lags, setups, modes' times, windows and jobs' numbers that
        a problem has take new arrays.
        """
        known = *fields.FIELDS, *fields.AMOUNTS, *fields.OPTIONAL, *fields.RECORDS
        if unknown := changes.keys() - {*known, "extras", "timescale"}:
            raise InputError(
                f"replace takes {', '.join(known)}, timescale and extras; for {min(unknown)} use "
                "Problem.create"
            )
        if "timescale" in changes:
            return dataclasses.replace(self, timescale=_as_timescale(changes.pop("timescale"))).replace(
                **changes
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
        rules = {key: changes.pop(key) for key in (*fields.OPTIONAL, *fields.RECORDS) if key in changes}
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
        if is_traced(problem, [value for value in rules.values() if not isinstance(value, list | dict)]):
            return _released_with_jobs(dataclasses.replace(problem, **_traced_rules(problem, rules)))
        problem = _released_with_jobs(
            dataclasses.replace(problem, **stated(problem, rules)) if rules else problem
        )
        if held or rules or self._rules or (self._sites and changes.keys() & {*ALIKE, "data"}):
            problem = laid_out(problem)
        return with_ports(problem) if self._ports or "port" in changes else problem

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
        modes = {}
        if self.modes:
            exists = self.modes.times < np.inf
            times = xp.where(exists, self.modes.times, 0.0) / speed.reshape(1, 1, -1)
            modes["modes"] = self.modes.replace(times=xp.where(exists, times, np.inf))
        return self.replace(
            **modes,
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


def _as_timescale(given: Any) -> Timescale | None:
    return given if given is None or isinstance(given, Timescale) else Timescale(given)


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


def _traced_rules(problem: Problem, given: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        old = problem.due if name == "deadline" else getattr(problem, name)
        if name not in _TRACEABLE or old is None or isinstance(value, list | dict) or value is None:
            raise InputError(
                f"under jit, vmap or grad, {name} cannot be added or given in rows; new arrays can replace "
                "the "
                f"{', '.join(_TRACEABLE)} that a problem has"
            )
        if name in fields.OPTIONAL:
            given[name] = jax.numpy.broadcast_to(jax.numpy.asarray(value, float), old.shape)
    return given


def _released_with_jobs(problem: Problem) -> Problem:
    """No task starts before its job is released, and only `release` need be read to see that."""
    if problem.job is None or not problem.job_release.size:
        return problem
    xp = namespace(problem)
    own = xp.where(problem.job >= 0, xp.asarray(problem.job_release)[problem.job], 0)
    return dataclasses.replace(
        problem, release=xp.maximum(problem.release, own.reshape(-1, *[1] * (problem.release.ndim - 1)))
    )


def laid_out(problem: Problem) -> Problem:
    """A concrete problem with its resources validated, and laid out if it has rules or any can run short."""
    problem, sites = dataclasses.replace(problem, _sites=None, _rules=None), None
    if has_rules(problem):
        resources.validate_names(problem)
        return dataclasses.replace(problem, _rules=rules_of(unpadded(problem))._resized(sizes_of(problem)))
    if resources.has_resources(problem):
        resources.validate_names(problem)
        if resources.can_run_short(real := unpadded(problem)):
            sizes = sizes_of(problem)
            sites = sites_of(real, labels_of(problem)).resized({axis: sizes[axis] for axis in "nm"})
    return dataclasses.replace(problem, _sites=sites)


def with_ports(problem: Problem) -> Problem:
    """A concrete problem, laid out for its ports if a transfer can meet one."""
    if not np.isfinite(problem.port).any() or not ports.has_ports(real := unpadded(problem)):
        return dataclasses.replace(problem, _ports=None)
    if problem._rules:
        rules = (fields.TABLE[name].feature for name in TIMING_FIELDS if fields.is_set(problem, name))
        rule = next(rules, fields.STORAGE)
        raise InputError(
            f"{fields.PORTS} do not go with {rule}, since a transfer's time is known only once all are "
            "simulated"
        )
    return dataclasses.replace(problem, _ports=ports.ports_of(real).resized(sizes_of(problem)))


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"the first argument must be a Problem, not a {type(problem).__name__}")
