"""The table of a problem's fields, and the values that they may hold.

Padding, parts, sites, fingerprints, our JSON files and refusals all read the table.
"""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import jax
import numpy as np

from jaxsched._model.arrays import is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.records import Closures, Lags, Modes, Record
from jaxsched._model.rules.names import Names

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

# Sums and products of a few such numbers stay finite in float32.
LARGEST = 1e24

# The features, as a message names them. `entry_points.py` says who can plan for which.
EDGES = "edges"
RELEASE = "release times"
AVAILABLE = "processors that start late"
DUE = "due dates"
RESOURCES = "tasks that hold several cores, or share memory or other resources"
PORTS = "transfers that share ports"
PRICES = "prices"
POWER = "power"
JOBS = "jobs"
DEADLINES = "tasks with deadlines"
LAGS = "lags"
SETUPS = "setups"
CLOSURES = "closures"
MODES = "modes"
HOLDS = "tasks that hold several machines"
STARTS = "fixed or latest starts"
SAME_ORDER = "one order of jobs on several machines"
STORAGE = "a limit on storage"


class Field(NamedTuple):
    """One field of a problem.

    Attributes:
        feature: what a problem has if it uses the field; `None` if every problem does.
        shapes: the accepted shapes, a letter an axis: `n` tasks, `m` processors, `e` edges,
            `k` machines, `j` jobs, `f` families. A scalar is broadcast to the first.
        default: the value that changes nothing, which padding holds too.
        infinite: whether `inf` has a meaning.
        kind: "numbers" are one array, and "amounts" one for each resource's name. "indices" point to tasks
            or machines, so whatever renumbers those needs code of its own for them. An "optional" array and
            a "record" are `None` unless they are given, so that `jit` can see whether they are.
        version: the first version of our JSON that has the field.
    """

    feature: str | None
    shapes: tuple[str, ...] = ()
    default: float = 0.0
    infinite: bool = False
    kind: Literal["numbers", "amounts", "indices", "optional", "record"] = "numbers"
    version: int = 1
    dtype: type = np.float64

    def axes(self, values: Any) -> str:
        """The shape that this whole array has."""
        return next(axes for axes in self.shapes if len(axes) == np.ndim(values))


def _optional(feature: str, axes: str, default: float = 0.0, dtype: type = np.float64) -> Field:
    return Field(feature, (axes,), default, default == np.inf, "optional", 4, dtype)


TABLE = {
    "times": Field(None, ("nm",), np.inf, infinite=True),
    "machine": Field(None, kind="indices"),
    "edges": Field(EDGES, kind="indices"),
    "data": Field(EDGES, ("e",)),
    "bandwidth": Field(EDGES, ("mm",), 1.0, infinite=True),
    "latency": Field(EDGES, ("mm",)),
    "release": Field(RELEASE, ("n", "nm")),
    "available": Field(AVAILABLE, ("m",)),
    "due": Field(DUE, ("n",), np.inf, infinite=True),
    "cores": Field(RESOURCES, ("n",), 1.0, version=2),
    "needs": Field(RESOURCES, ("n",), kind="amounts", version=2),
    "capacity": Field(RESOURCES, ("k",), np.inf, infinite=True, kind="amounts", version=2),
    "pools": Field(RESOURCES, ("",), np.inf, infinite=True, kind="amounts", version=2),
    "port": Field(PORTS, ("k",), np.inf, infinite=True, version=3),
    "files": Field(PORTS, kind="indices", version=3),
    "price": Field(PRICES, ("m",)),
    "rent": Field(PRICES, ("k",)),
    "billing_period": Field(PRICES, ("k",)),
    "transfer_price": Field(PRICES, ("mm",)),
    "power": Field(POWER, ("m",)),
    "idle_power": Field(POWER, ("k",)),
    "job": _optional(JOBS, "n", -1, np.int32),
    "job_weight": _optional(JOBS, "j", 1.0),
    "job_release": _optional(JOBS, "j"),
    "job_due": _optional(JOBS, "j", np.inf),
    "deadline": _optional(DEADLINES, "n", np.inf),
    "lags": Field(LAGS, kind="record", version=4, dtype=Lags),
    "setups": _optional(SETUPS, "kff"),
    "first_setup": _optional(SETUPS, "kf"),
    "family": _optional(SETUPS, "n", -1, np.int32),
    "closed": Field(CLOSURES, kind="record", version=4, dtype=Closures),
    "pauses": _optional(CLOSURES, "n", 0, np.int32),
    "modes": Field(MODES, kind="record", version=4, dtype=Modes),
    "stocks": Field(MODES, ("",), np.inf, infinite=True, kind="amounts", version=4),
    "holds": _optional(HOLDS, "nk", 0, np.int32),
    "latest_start": _optional(STARTS, "n", np.inf),
    "fixed_start": _optional(STARTS, "n", np.inf),
    "same_order": _optional(SAME_ORDER, "k", 0, np.int32),
    "keeps": Field(STORAGE, ("n",), kind="optional", version=5),
    "storage": Field(STORAGE, ("", "k"), np.inf, infinite=True, kind="optional", version=5),
}
FIELDS = {name: field for name, field in TABLE.items() if field.kind == "numbers"}
AMOUNTS = {name: field for name, field in TABLE.items() if field.kind == "amounts"}
OPTIONAL = {name: field for name, field in TABLE.items() if field.kind == "optional"}
RECORDS: dict[str, Any] = {name: field.dtype for name, field in TABLE.items() if field.kind == "record"}
FEATURES = tuple(dict.fromkeys(field.feature for field in TABLE.values() if field.feature))


def is_set(problem: "Problem", name: str) -> bool:
    """Whether a field holds anything but its default. A traced array counts as not set."""
    if name in OPTIONAL or name in RECORDS:
        return getattr(problem, name) is not None
    arrays = jax.tree.leaves(getattr(problem, name))
    return any(not is_traced(values) and np.any(values != TABLE[name].default) for values in arrays)


def mapped(problem: "Problem", change: Callable[[np.ndarray, str, Field], Any]) -> dict[str, Any]:
    """All numbers and amounts of one problem by name, each array as `change(values, axes, field)`."""

    def changed(values: np.ndarray, field: Field) -> Any:
        return change(values, field.axes(values), field)

    arrays = FIELDS | {name: field for name, field in OPTIONAL.items() if is_set(problem, name)}
    return {name: changed(getattr(problem, name), field) for name, field in arrays.items()} | {
        name: {key: changed(values, field) for key, values in getattr(problem, name).items()}
        for name, field in AMOUNTS.items()
    }


def records_in(problem: "Problem") -> dict[str, Record]:
    """The records that the problem has, its layout of the rules among them."""
    return {name: getattr(problem, name) for name in (*RECORDS, "_rules") if getattr(problem, name)}


def machine_names_in(problem: "Problem") -> Sequence[str] | None:
    """`[k]`. If each machine is one processor, they may go by the processors' names."""
    if problem.machine_names or not problem.processor_names or len({*problem.machine}) < len(problem.machine):
        return problem.machine_names
    return [problem.processor_names[at] for at in np.argsort(problem.machine)]


def sizes_of(problem: "Problem") -> dict[str, int]:
    """The size of each axis of one problem, padding included."""
    if problem.times.ndim != 2:
        raise InputError("this is a stack of problems: use jax.vmap over it, or jaxsched.unstack")
    n, m = problem.times.shape
    return {"n": n, "m": m, "e": problem.data.shape[0], "k": problem.rent.shape[0]}


@dataclasses.dataclass(frozen=True)
class Labels:
    """Says in a message which task, processor or edge is meant."""

    task_names: Sequence[str] | None = None
    processor_names: Sequence[str] | None = None
    edges: Any = None
    machine_names: Sequence[str] | None = None
    task_titles: Sequence[str] | None = None

    def task(self, index: Any) -> str:
        name = f"task {self.task_names[index]!r}" if self.task_names else f"task {index}"
        return f"{name} ({self.task_titles[index]!r})" if self.task_titles else name

    def processor(self, index: Any) -> str:
        return f"processor {self.processor_names[index]!r}" if self.processor_names else f"processor {index}"

    def machine(self, index: Any) -> str:
        return f"machine {self.machine_names[index]!r}" if self.machine_names else f"machine {index}"

    def edge(self, index: Any) -> str:
        source, target = self.edges[index]
        return f"edge {index} ({self.task(source)} -> {self.task(target)})"

    def cell(self, axes: str, index: Sequence[int]) -> str:
        label = {"n": self.task, "m": self.processor, "e": self.edge, "k": self.machine}
        parts = [label[axis](at) for axis, at in zip(axes, index, strict=True)]
        return (" to " if axes == "mm" else " on ").join(parts)


def labels_of(problem: "Problem") -> Labels:
    return Labels(
        problem.task_names,
        problem.processor_names,
        problem.edges,
        machine_names_in(problem),
        problem.task_titles,
    )


def as_floats(name: str, value: Any) -> np.ndarray:
    """A float64 copy of `value`, or an error that names the row at fault."""
    try:
        return np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        rows = value if isinstance(value, list | tuple) else ()
        lengths = [len(row) if isinstance(row, list | tuple | np.ndarray) else 1 for row in rows]
        if len(set(lengths)) > 1:
            counts = collections.Counter(lengths)
            usual = max(counts, key=lambda length: (counts[length], length))
            row = next(row for row, length in enumerate(lengths) if length != usual)
            raise InputError(f"row {row} of {name} has length {lengths[row]}, but others {usual}") from None
        raise InputError(f"{name} must hold numbers: {error}") from None


def axes_of(name: str, shape: tuple[int, ...], sizes: dict[str, int]) -> str:
    """Which of the field's shapes an array has, given the size of each axis."""
    options = {tuple(sizes[axis] for axis in axes): axes for axes in FIELDS[name].shapes}
    if not shape:
        return FIELDS[name].shapes[0]
    if shape not in options:
        wanted = " or ".join(map(str, options))
        each = ", one for each machine" if FIELDS[name].shapes == ("k",) else ""
        raise InputError(f"{name} has shape {shape}, but must be one number or have shape {wanted}{each}")
    return options[shape]


def validate_range(name: str, values: np.ndarray, axes: str, labels: Labels, infinite: bool) -> None:
    """Raises unless every value of a scalar or of a full array is from 0 to `LARGEST`, or may be `inf`."""
    # Most arrays pass this, which needs no table of their size.
    if values.min(initial=0) >= 0 and values.max(initial=0) <= LARGEST:
        return
    allowed = (values >= 0) & (values <= LARGEST)
    if infinite:
        allowed |= values == np.inf
    if axes == "mm" and values.ndim:
        np.fill_diagonal(allowed, True)
    if not allowed.all():
        index = tuple(np.argwhere(~allowed)[0].tolist()) if values.ndim else ()
        where = f" for {labels.cell(axes, index)}" if index and axes else ""
        value = values[index]
        if not np.isfinite(value) and (name == "cores" or "[" in name):
            raise InputError(f"{name}{where} is missing or infinite, but must be an amount, 0 or more")
        rule = f"be at most {LARGEST:g}" if value > LARGEST else "not be negative or NaN"
        raise InputError(f"{name}{where} is {value:g}, but must {rule}")


def validate_values(name: str, values: np.ndarray, axes: str, labels: Labels) -> None:
    """Raises unless every value of one of the `FIELDS` is allowed."""
    validate_range(name, values, axes, labels, FIELDS[name].infinite)
    for task in np.flatnonzero(values % 1)[:1] if name == "cores" else ():
        raise InputError(
            f"cores for {labels.task(task)} is {values.flat[task]:g}, but must be whole; "
            "give shares of a core as needs, with a capacity"
        )
    if name == "port" and not values.all():
        raise InputError("port is 0, but must be above 0; a bandwidth of 0 says that there is no link")
    if name == "times":
        nowhere = np.flatnonzero(np.isinf(np.atleast_2d(values)).all(axis=1))
        if len(nowhere):
            raise InputError(f"{labels.task(nowhere[0])} cannot run on any processor")


def split_edges(edges: Any, tasks: int, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Splits `(u, v, data)` or `(u, v)` rows into `[e, 2]` indices and `[e]` data."""
    if labels.task_names and isinstance(edges, list | tuple):
        names = Names("task", tasks, labels.task_names)
        edges = [
            [*(names.find(end, f"edge {at}") if isinstance(end, str) else end for end in row[:2]), *row[2:]]
            if isinstance(row, list | tuple) and str in map(type, row[:2])
            else row
            for at, row in enumerate(edges)
        ]
    rows = as_floats("edges", edges)
    rows = rows.reshape(0, 3) if rows.shape == (0,) else rows
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise InputError(f"edges has shape {rows.shape}, but must be rows of (parent, child, data)")
    ends = rows[:, :2]
    unknown = np.argwhere(~((ends >= 0) & (ends < tasks) & (ends == np.floor(ends))))
    if len(unknown):
        edge, side = unknown[0]
        raise InputError(
            f"edge {edge} ({ends[edge, 0]:g} -> {ends[edge, 1]:g}) names task {ends[edge, side]:g}, "
            f"but the tasks are 0 to {tasks - 1}"
        )
    indices = ends.astype(np.int32)
    loops = np.flatnonzero(indices[:, 0] == indices[:, 1])
    if len(loops):
        raise InputError(f"{labels.task(indices[loops[0], 0])} depends on itself (edge {loops[0]})")
    return indices, rows[:, 2].copy() if rows.shape[1] == 3 else np.zeros(len(rows))


def as_names(
    field: str, names: Iterable[object] | None, count: int | None = None, unique: bool = True
) -> tuple[str, ...] | None:
    """`count` names, or any number of them, as text."""
    if names is None:
        return None
    if isinstance(names, str | dict) or not isinstance(names, Iterable):
        raise InputError(f"{field} must be a list of names")
    texts = tuple(str(name) for name in names)
    if count not in (None, len(texts)):
        raise InputError(f"{field} has {len(texts)} names, but must have {count}")
    repeated = [name for name, times in collections.Counter(texts).items() if times > 1]
    if repeated and unique:
        raise InputError(f"{field} has the name {repeated[0]!r} more than once")
    return texts


def as_machines(machine: Any, processors: int) -> np.ndarray:
    """`[m]`, the machine of each processor; by default each has its own."""
    if machine is None:
        return np.arange(processors, dtype=np.int32)
    values = as_floats("machine", machine)
    if values.shape not in ((), (processors,)):
        raise InputError(f"machine has shape {values.shape}, but must have shape {(processors,)}")
    if not np.isin(values, np.arange(processors)).all():
        raise InputError(f"machine must hold whole numbers from 0 to {processors - 1}")
    return np.broadcast_to(values, processors).astype(np.int32)
