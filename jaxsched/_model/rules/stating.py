"""From the rules as `Problem.create` takes them to the problem's fields. Each is validated on its own."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model import fields, size_limits
from jaxsched._model.errors import InputError
from jaxsched._model.fields import LARGEST, OPTIONAL, labels_of
from jaxsched._model.records import Closures, Lags, Modes
from jaxsched._model.resources import CORES
from jaxsched._model.rules.names import Names, numbered

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

LAG_KINDS = "SS", "SF", "FS", "FF"
_CLOSURE_KEYS = "from", "until", "amount", "every"


def stated(problem: "Problem", given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields for these arguments, which are optional ones of the problem. `None` takes one away."""
    reader = _Reader(problem, given)
    for name in (name for name in fields.TABLE if name in given):
        reader.fields[name] = None if given[name] is None else reader.read(name, given[name])
    return reader.completed()


def _rows(field: str, given: Any, least: int, most: int, form: str) -> Iterator[tuple[str, list[Any]]]:
    """Each row, filled up with `None`, and the words that point to it."""
    if isinstance(given, str | Mapping) or not hasattr(given, "__iter__"):
        raise InputError(f"{field} must be a list of rows of {form}")
    for at, row in enumerate(given):
        if isinstance(row, str | Mapping) or not hasattr(row, "__len__") or not least <= len(row) <= most:
            raise InputError(f"row {at} of {field} is {row!r}, but must be {form}")
        yield f"row {at} of {field}", [*row, *[None] * (most - len(row))]


def _number(value: Any, default: float, where: str, signed: bool = False) -> float:
    number = np.nan if np.ndim(value) else fields.as_floats(where, default if value is None else value).item()
    if not (signed or number >= 0) or not (abs(number) <= LARGEST or np.isinf(number)):
        raise InputError(f"{where} is {value!r}, but must be a number{', 0 or more' * (not signed)}")
    return number


class _Reader:
    def __init__(self, problem: "Problem", given: Mapping[str, Any]) -> None:
        self.problem, self.labels, self.sizes = problem, labels_of(problem), fields.sizes_of(problem)
        self.fields: dict[str, Any] = {}
        self.tasks = Names("task", self.sizes["n"], problem.task_names)
        self.machines = Names("machine", self.sizes["k"], fields.machine_names_in(problem))
        self.families = self._labelled("family", given)
        self.jobs = self._labelled("job", given)

    def read(self, name: str, value: Any) -> Any:
        if name in ("family", "job"):
            return self.fields[name]
        if isinstance(value, Lags | Closures | Modes):
            return _validated(name, value, self.sizes)
        if own := getattr(self, f"_{name}", None):
            return own(value)
        names = self.jobs if name.startswith("job") else self.tasks
        values = self._array(name, names.spread(value, OPTIONAL[name].default, name), names.count)
        return values if name.startswith("job") or (values != OPTIONAL[name].default).any() else None

    def completed(self) -> dict[str, Any]:
        """The fields of jobs come together or not at all, and so do those of setups."""
        whole = {name: getattr(self.problem, name) for name in OPTIONAL} | self.fields
        for label, names, members in (
            ("job", self.jobs, ("job_weight", "job_release", "job_due")),
            ("family", self.families, ("setups", "first_setup")),
        ):
            present = [
                name for name in (*members, *["same_order"] * (label == "job")) if whole[name] is not None
            ]
            if present and whole[label] is None:
                raise InputError(f"{present[0]} needs {label}, which says to which one each task belongs")
            for name in members if present or (label == "job" and whole[label] is not None) else ():
                (axes,), default = OPTIONAL[name].shapes, OPTIONAL[name].default
                shape = [self.sizes.get(axis, names.count) for axis in axes]
                self.fields[name] = np.broadcast_to(default, shape) if whole[name] is None else whole[name]
                if list(self.fields[name].shape) != shape:
                    raise InputError(f"{name} has shape {whole[name].shape}, but must have shape {(*shape,)}")
        return self.fields

    def _labelled(self, field: str, given: Mapping[str, Any]) -> Names:
        """Reads each task's family or job. Tables may hold some that no task has."""
        names, index = getattr(self.problem, f"{field}_names"), getattr(self.problem, field)
        if given.get(field) is not None:
            index, names = numbered(field, given[field], self.sizes["n"], names)
            self.fields |= {field: index, f"{field}_names": names}
        members = ("setups", "first_setup") if field == "family" else ("job_weight", "job_release", "job_due")
        tables = [given.get(name, getattr(self.problem, name)) for name in members]
        count = max(0 if index is None else int(index.max()) + 1, *map(_width, tables))
        return Names(field, len(names) if names else count, names)

    def _array(self, name: str, value: Any, *shape: int) -> np.ndarray:
        """One number stands for all, and a table of one axis fewer for every machine."""
        values, field = fields.as_floats(name, value), OPTIONAL[name]
        if values.shape not in ((), shape, shape[1:]):
            raise InputError(f"{name} has shape {values.shape}, but must be one number or have shape {shape}")
        axes = field.shapes[0] if field.shapes[0] == "n" else ""
        fields.validate_range(name, values if axes else values.ravel(), axes, self.labels, field.infinite)
        return np.broadcast_to(values.astype(field.dtype), shape)

    def _lags(self, given: Any) -> Lags | None:
        rows = []
        for where, (before, after, kind, least, most) in _rows(
            "lags", given, 2, 5, "(before, after, kind, least, most)"
        ):
            ends = self.tasks.find(before, where), self.tasks.find(after, where)
            where = f"{where} ({self.labels.task(ends[0])} to {self.labels.task(ends[1])})"
            if (kind := "FS" if kind is None else str(kind).upper()) not in LAG_KINDS:
                raise InputError(f"{where} has the kind {kind!r}, but must have FS, SS, FF or SF")
            least = _number(least, 0, f"the least time of {where}", signed=True)
            most = _number(most, np.inf, f"the greatest time of {where}", signed=True)
            if ends[0] == ends[1]:
                raise InputError(f"{where} joins a task to itself")
            if not least <= most or least == np.inf or most == -np.inf:
                raise InputError(f"{where} cannot hold: it asks for at least {least:g} and at most {most:g}")
            rows.append((*ends, *divmod(LAG_KINDS.index(kind), 2), least, most))
        return Lags(*np.transpose(rows))._resized({}) if rows else None

    def _setups(self, given: Any) -> np.ndarray:
        count = self.families.count
        size_limits.check_cells(count**2 * self.sizes["k"], "setup times")

        def table(own: Any) -> Any:
            if not isinstance(own, Mapping):
                return 0 if own is None else own
            pairs = {key: value for key, value in own.items() if not isinstance(value, Mapping)}
            pairs |= {(one, key): time for one in own.keys() - pairs.keys() for key, time in own[one].items()}
            times = np.zeros((count, count))
            for pair, time in pairs.items():
                if not isinstance(pair, tuple) or len(pair) != 2:
                    raise InputError(f"setups has the key {pair!r}, but needs pairs of families: (from, to)")
                cell = tuple(self.families.find(family, "setups") for family in pair)
                times[cell] = _number(time, 0, f"the setup from {pair[0]!r} to {pair[1]!r}")
            return times

        return self._on_machines("setups", given, table, 2)

    def _first_setup(self, given: Any) -> np.ndarray:
        def row(own: Any) -> Any:
            return 0 if own is None else self.families.spread(own, 0, "first_setup")

        return self._on_machines("first_setup", given, row, 1)

    def _on_machines(self, name: str, given: Any, table: Any, axes: int) -> np.ndarray:
        """One `table` by family for all machines, or a list or a mapping of one for each."""
        shape = (self.families.count,) * axes
        if _depth(given) <= axes or isinstance(given, np.ndarray):
            return self._array(name, table(given), self.sizes["k"], *shape)
        each = [self._array(name, table(own), *shape) for own in self.machines.spread(given, 0, name)]
        return self._array(name, each, self.sizes["k"], *shape)

    def _closed(self, given: Any) -> Closures | None:
        if not isinstance(given, Mapping):
            raise InputError('closed must map machines and pools to lists, such as {"saw": [(16, 24)]}')
        rows, pools, names = [], self.problem.pools, fields.machine_names_in(self.problem)
        for name, spans in given.items():
            machine = self.machines.get(name)
            if machine is not None and (names[machine] if names else str(machine)) in pools:
                raise InputError(f"closed names {name!r}, which is both a machine and a pool: rename one")
            if machine is None and name not in pools:
                Names("machine or pool", 0, [*(names or map(str, range(self.sizes["k"]))), *pools]).find(
                    name, "closed"
                )
            spans = [_closure_row(one) for one in spans] if isinstance(spans, list | tuple) else spans
            for where, row in _rows(f"closed[{name!r}]", spans, 2, 4, "(from, until, amount, every)"):
                begins, ends, amount, every = (
                    _number(value, np.inf, f"a number in {where}") for value in row
                )
                if not begins <= ends or begins == np.inf:
                    raise InputError(f"{where} ends at {ends:g}, before it begins at {begins:g}")
                if every < np.inf and not ends - begins < every:
                    raise InputError(f"{where} lasts {ends - begins:g}, and so cannot come every {every:g}")
                if begins < ends and amount:
                    of = (-1, name) if machine is None else (machine, CORES)
                    rows.append((of[0], begins, ends, every, amount, of[1]))
        if not rows:
            return None
        *columns, gone, resource = map(np.array, zip(*rows, strict=True))
        amounts = {str(name): np.where(resource == name, gone, 0) for name in np.unique(resource)}
        return Closures(columns[0], columns[1], columns[2], columns[3], amounts)._resized({})

    def _storage(self, given: Any) -> np.ndarray | None:
        values = self.machines.spread(given, np.inf, "storage")
        values = self._array("storage", values, *[self.sizes["k"]] * (np.ndim(values) > 0))
        return values if np.isfinite(values).any() else None

    def _holds(self, given: Any) -> np.ndarray | None:
        holds = np.zeros((self.sizes["n"], self.sizes["k"]), np.int32)
        for where, (task, machine) in _rows("holds", given, 2, 2, "(task, machine)"):
            holds[self.tasks.find(task, where), self.machines.find(machine, where)] = 1
        return holds if holds.any() else None

    def _same_order(self, given: Any) -> np.ndarray | None:
        if isinstance(given, bool | np.bool_):
            return np.ones(self.sizes["k"], np.int32) if given else None
        if isinstance(given, str) or not hasattr(given, "__iter__"):
            raise InputError(f"same_order is {given!r}, but must be True or a list of machines")
        machines = [self.machines.find(machine, "same_order") for machine in given]
        return np.isin(np.arange(self.sizes["k"]), machines).astype(np.int32) if machines else None

    def _modes(self, given: Any) -> Modes | None:
        problem, rows = self.problem, list(_rows("modes", given, 2, 4, "(task, time, needs, machines)"))
        tasks = [self.tasks.find(row[0], where) for where, row in rows]
        if not rows:
            return None
        ways = max(collections.Counter(tasks).values())
        size_limits.check_cells(problem.times.size * ways, "run times of modes")
        modes, count = Modes._blank()._resized(self.sizes | {"w": ways}), np.zeros(self.sizes["n"], int)
        for task, (where, (_, time, needs, machines)) in zip(tasks, rows, strict=True):
            where, at = f"{where} ({self.labels.task(task)})", (task, count[task])
            count[task] += 1
            time = [np.inf if one is None else one for one in time] if isinstance(time, list) else time
            times = fields.as_floats(f"the time in {where}", time)
            if times.shape not in ((), problem.available.shape) or np.isinf(times).all():
                raise InputError(f"{where} must have one time, or one for each processor")
            fields.validate_range(f"the time in {where}", times, "m", self.labels, infinite=True)
            modes.times[at] = times if times.ndim else np.where(problem.times[task] < np.inf, times, np.inf)
            if not isinstance(needs or {}, Mapping):
                raise InputError(f'the needs in {where} must map resources to amounts, such as {{"crew": 2}}')
            modes.cores[at] = problem.cores[task]
            for name, amount in (needs or {}).items():
                if name != CORES and not any(
                    name in one for one in (problem.capacity, problem.pools, problem.stocks)
                ):
                    raise InputError(f"{where} needs {name!r}, but no capacity, pool or stock has that name")
                if np.isinf(amount := _number(amount, np.inf, f"the {name} in {where}")) or (
                    name == CORES and amount % 1
                ):
                    raise InputError(
                        f"the {name} in {where} is {amount:g}, but must be finite, and for cores whole"
                    )
                if name != CORES and name not in modes.needs:
                    modes.needs[name] = np.zeros(modes.cores.shape)
                (modes.cores if name == CORES else modes.needs[name])[at] = amount
            for machine in [machines] if isinstance(machines, str) else machines or ():
                modes.holds[*at, self.machines.find(machine, where)] = 1
        return modes


def _closure_row(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    if not {"from"} <= given.keys() <= {*_CLOSURE_KEYS}:
        raise InputError(f"a closure is {given!r}, but takes from, and may take until, amount and every")
    return [given.get(key) for key in _CLOSURE_KEYS]


def _depth(given: Any) -> int:
    """How many names or indices lead to a number. A pair of names counts as two."""
    if isinstance(given, Mapping):
        return max((_depth(own) + 1 + isinstance(key, tuple) for key, own in given.items()), default=1)
    if isinstance(given, Sequence) and not isinstance(given, str):
        return 1 + max(map(_depth, given), default=0)
    return np.ndim(given)


def _width(given: Any) -> int:
    """The length of a table's last axis, or 0 if it is a mapping or one number."""
    if isinstance(given, list | tuple):
        return max(map(_width, given)) if _depth(given) > 1 else len(given)
    return given.shape[-1] if getattr(given, "ndim", 0) else 0


def _validated(name: str, given: Any, sizes: Mapping[str, int]) -> Any:
    """A record that was taken from a problem, and may have been given new numbers."""
    if any(sizes.get(axis, size) != size for axis, size in given._sizes.items()):
        raise InputError(f"{name} belongs to a problem of another size")
    given = given._resized({})
    if isinstance(given, Lags):
        if not (given.least <= given.most).all() or max(given.before.max(), given.after.max()) >= sizes["n"]:
            raise InputError(
                "lags must join tasks of this problem, each with a least time that is at most its greatest"
            )
    elif not (given.times >= 0 if isinstance(given, Modes) else given.begins <= given.ends).all():
        raise InputError(f"{name} has a length of time that is negative or NaN")
    return given
