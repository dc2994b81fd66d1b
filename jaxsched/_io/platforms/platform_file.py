"""The TOML file that describes a platform."""

import collections
import re
import tomllib
from typing import Any

import numpy as np

from jaxsched._io.platforms.platform import InputRule, Platform, SetupRule, TaskRule, matches
from jaxsched._io.problems.workflow import Numbering
from jaxsched._io.text import sizes, values
from jaxsched._io.text.source import FilePath, as_text, blamed_on, read_bytes
from jaxsched._io.text.units import amount, split_currency
from jaxsched._model.errors import InputError
from jaxsched._model.resources import CORES, MEMORY

_VERSION = 5
_LARGEST_FILE = 2**24
_Entry = dict[str, Any]
# Keys that hold an amount, each with its kind.
_RUNNING = {
    "price": "price of time",
    "rent": "price of time",
    "billing_period": "time",
    "power": "power",
    "idle_power": "power",
}
_LINK = {"bandwidth": "rate", "latency": "time", "transfer_price": "price of data"}
_KEYS = {
    "machines": (
        "name",
        "count",
        "cores",
        "speed",
        "memory",
        "resources",
        "storage",
        "overhead",
        "port",
        *_RUNNING,
    ),
    "links": ("between", "from", "to", *_LINK),
    "tasks": ("name", "only", "speed", "cores", "memory", "needs", "family", "pauses"),
    "closed": ("name", "from", "until", "amount", "every"),
    "setups": ("on", "from", "to", "time"),
    "inputs": ("files", "at"),
}


def read(path: FilePath) -> Platform:
    with blamed_on(path):
        document = _parse(as_text(read_bytes(path, _LARGEST_FILE)))
        values.check_version(document.get("version"), _VERSION)
        values.refuse_unknown(
            document,
            [*_KEYS, "version", "pools", "storage", *_LINK, "overhead", "start_rate", "port"],
            "the platform",
        )
        has_machines = "machines" in document or not document.get("pools")
        document.setdefault("machines", [] if has_machines else [{"name": "site"}])
        machines = _Machines(
            _entries(document, "machines"), document.get("overhead", 0), document.get("port", "inf")
        )
        links = _links(document, machines)
        _refuse_mixed_currencies(document)
        pools = _amounts(document.get("pools", {}), "[pools]")
        stated = {name for own in machines.resources for name in own} | {MEMORY}
        for name in sorted(pools.keys() & stated):
            raise InputError(
                f"{name!r} is in [pools], but machines have their own: give the pool another name"
            )
        # A machine has none of a resource that it does not name, but no limit on memory.
        capacity = {
            name: np.array([own.get(name, np.inf if name == MEMORY else 0) for own in machines.resources])
            for name in sorted(stated)
        }
        tables = [document.get("pools", {}), *(entry.get("resources", {}) for entry in document["machines"])]
        in_bytes = {
            name for table in tables for name, value in table.items() if re.search("[a-zA-Z]$", str(value))
        }
        rules = _entries(document, "tasks")
        return Platform(
            names=machines.names,
            capacity=capacity,
            pools=pools,
            has_machines=has_machines,
            start_rate=values.number(document["start_rate"], "start_rate")
            if "start_rate" in document
            else None,
            storage=_storage(document, machines),
            in_bytes=in_bytes | {MEMORY},
            **{key: np.array(column) for key, column in machines.columns.items()},
            **links,
            task_rules=[_task_rule(entry, where, machines, [*capacity, *pools]) for where, entry in rules],
            closures=[
                row
                for where, entry in _entries(document, "closed")
                for row in _closures(entry, where, machines, pools)
            ],
            setup_rules=[
                _setup_rule(entry, where, machines) for where, entry in _entries(document, "setups")
            ],
            input_rules=[
                InputRule(
                    values.identifier(entry.get("files", "*"), f"'files' of {where}"),
                    machines.named(entry.get("at"), f"'at' of {where}"),
                )
                for where, entry in _entries(document, "inputs")
            ],
        )


def _parse(text: str) -> _Entry:
    try:
        # tomllib needs memory for the square of a dotted key's length.
        if re.search(rf"(?:\.[^.,=\n]++){{{sizes.NESTING}}}", text):
            raise RecursionError
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise InputError("the TOML is nested too deeply") from None


def _entries(document: _Entry, key: str) -> list[tuple[str, _Entry]]:
    """The `[[key]]` tables, each with the words that point to it."""
    if isinstance(document.get(key), dict):
        raise InputError(f"write each entry under [[{key}]], with two brackets")
    entries = values.records(document, key, "the platform", optional=True)
    found = [(f"[[{key}]] number {position}", entry) for position, entry in enumerate(entries, 1)]
    for where, entry in found:
        values.refuse_unknown(entry, _KEYS[key], where)
    return found


def _storage(document: _Entry, machines: "_Machines") -> float | np.ndarray | None:
    own = np.array(machines.storage)[np.array(machines.columns["cores"]) > 0]
    if "storage" not in document:
        return own if np.isfinite(own).any() else None
    if np.isfinite(own).any():
        raise InputError(
            "storage is either shared, at the top of the file, or each machine's own, but not both"
        )
    return amount(document["storage"], "size", "the storage")


def _refuse_mixed_currencies(document: _Entry) -> None:
    entries = [document, *document["machines"], *document.get("links", [])]
    prices = (entry.get(key) for entry in entries for key in ("price", "rent", "transfer_price"))
    named = {split_currency(price)[1] for price in prices if isinstance(price, str)}
    if len(currencies := sorted(filter(None, named))) > 1:
        raise InputError(f"prices are in {' and in '.join(currencies)}: write them all in one currency")


def _amounts(table: Any, where: str) -> dict[str, float]:
    """Numbers or sizes by the names of resources."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must give an amount for each name, as in {{ gpus = 4 }}")
    if CORES in table:
        raise InputError(f"{where} names the cores, which have a key of their own")
    return {name: amount(value, "size", f"{name!r} in {where}") for name, value in table.items()}


def _held(entry: _Entry, key: str, of: str) -> dict[str, float]:
    """The amounts under a key, with the entry's memory."""
    memory = {MEMORY: amount(entry[MEMORY], "size", f"the memory {of}")} if MEMORY in entry else {}
    return _amounts(entry.get(key, {}), f"the {key} {of}") | memory


def _speed(value: Any, what: str) -> float:
    speed = values.number(value, what)
    if speed < 1e-24:
        raise InputError(f"{what} is {speed:g}, but must be above 0")
    return speed


class _Machines:
    """The machines one by one. An entry with a count gives `name-0`, `name-1` and so on."""

    def __init__(self, entries: list[tuple[str, _Entry]], overhead: Any, port: Any) -> None:
        numbering = Numbering(noun="machine")
        self.groups: list[str] = []
        self.storage: list[float] = []
        self.resources: list[dict[str, float]] = []
        self.columns: dict[str, list[float]] = collections.defaultdict(list)
        processors = 0
        for where, entry in entries:
            name = values.identifier(entry.get("name"), f"the name of {where}")
            of = f"of machine {name!r}"
            count = values.whole(entry.get("count", 1), f"the count {of}")
            cores = values.whole(entry.get("cores", 1), f"'cores' {of}")
            processors += count * cores
            sizes.check_size(processors=max(cores, len(self.groups) + count))
            row = {
                "cores": cores,
                "speed": _speed(entry.get("speed", 1), f"the speed {of}"),
                "overhead": amount(entry.get("overhead", overhead), "time", f"the overhead {of}"),
                "port": amount(entry.get("port", port), "rate", f"the port {of}"),
                **{key: amount(entry.get(key, 0), kind, f"the {key} {of}") for key, kind in _RUNNING.items()},
            }
            if row["billing_period"] and row["price"] and not row["rent"]:
                raise InputError(f"the billing_period {of} rounds up its rent, but it has only a price")
            for copy in range(count):
                numbering.add(name if count == 1 else f"{name}-{copy}", where)
            self.groups += [name] * count
            self.storage += [amount(entry.get("storage", "inf"), "size", f"the storage {of}")] * count
            self.resources += [_held(entry, "resources", of)] * count
            for key, value in row.items():
                self.columns[key] += [value] * count
        if not processors:
            raise InputError("the platform has no processors: add [[machines]] with a name")
        self.names = numbering.names
        self.declared = [str(entry["name"]) for _, entry in entries]

    def named(self, patterns: Any, what: str) -> np.ndarray:
        """`[k]`, the machines whose own name or whose entry's name fits a pattern, or one of a list."""
        chosen = np.zeros(len(self.names), bool)
        for item in patterns if isinstance(patterns, list) and patterns else [patterns]:
            pattern = values.identifier(item, what)
            found = matches(pattern, self.names) | matches(pattern, self.groups)
            if not found.any() and not matches(pattern, self.declared).any():
                raise InputError(f"{what} names the unknown machine {pattern!r}")
            chosen |= found
        return chosen


def _links(document: _Entry, machines: _Machines) -> dict[str, np.ndarray]:
    """A `[k, k]` table for each key of a link: the file's defaults, then each link over those before it."""
    shape = (len(machines.names),) * 2
    tables = {key: np.full(shape, np.nan if key == "bandwidth" else 0.0) for key in _LINK}

    def apply(entry: _Entry, where: str, pairs: Any) -> None:
        for key, kind in _LINK.items():
            if key in entry:
                tables[key][pairs] = amount(entry[key], kind, f"the {key} of {where}")

    apply(document, "the platform", ...)
    for where, entry in _entries(document, "links"):
        ends = entry.get("between", [entry.get("from"), entry.get("to")])
        ways = entry.keys() & {"between", "from", "to"}
        if ways not in ({"between"}, {"from", "to"}) or not isinstance(ends, list) or len(ends) != 2:
            raise InputError(f'{where} needs either between = ["one", "other"], or both from and to')
        if not entry.keys() & _LINK.keys():
            raise InputError(f"{where} gives neither a bandwidth nor a latency nor a transfer_price")
        senders, receivers = (machines.named(end, f"an end of {where}") for end in ends)
        apply(entry, where, np.ix_(senders, receivers))
        if "between" in entry:
            apply(entry, where, np.ix_(receivers, senders))
    return tables


def _task_rule(entry: _Entry, where: str, machines: _Machines, resources: list[str]) -> TaskRule:
    needs = _held(entry, "needs", f"of {where}")
    for name in sorted(needs.keys() - resources):
        raise InputError(f"{where} needs {name!r}, but no machine's resources and no pool has that name")
    speed = np.full(len(machines.names), np.nan)
    given = entry.get("speed", {})
    for pattern, value in (given if isinstance(given, dict) else {"*": given}).items():
        speed[machines.named(pattern, f"the speed of {where}")] = _speed(value, f"the speed of {where}")
    return TaskRule(
        pattern=values.identifier(entry.get("name"), f"the name of {where}"),
        allowed=machines.named(entry.get("only", "*"), f"'only' of {where}"),
        speed=speed,
        cores=values.whole(entry["cores"], f"'cores' of {where}") if "cores" in entry else None,
        needs=needs,
        family=values.identifier(entry["family"], f"the family of {where}") if "family" in entry else None,
        pauses=values.member(entry, "pauses", bool, where) if "pauses" in entry else None,
    )


def _closures(
    entry: _Entry, where: str, machines: _Machines, pools: dict[str, float]
) -> list[tuple[str, tuple[float, ...]]]:
    """Each machine or pool that the entry names, with a row of `Problem.create`'s `closed`."""
    name = entry.get("name", "*")
    if "from" not in entry:
        raise InputError(f"{where} needs from, the time at which it begins")
    row = tuple(
        amount(entry[key], "size" if key == "amount" else "time", f"'{key}' of {where}")
        if key in entry
        else np.inf
        for key in ("from", "until", "amount", "every")
    )
    if isinstance(name, str) and name in pools:
        return [(name, row)]
    chosen = machines.named(name, f"the name of {where}") & (np.array(machines.columns["cores"]) > 0)
    return [(machines.names[at], row) for at in np.flatnonzero(chosen)]


def _setup_rule(entry: _Entry, where: str, machines: _Machines) -> SetupRule:
    before, after = (
        values.identifier(entry.get(key, "*"), f"'{key}' of {where}", empty=True) for key in ("from", "to")
    )
    time = amount(entry.get("time"), "time", f"the time of {where}")
    return SetupRule(machines.named(entry.get("on", "*"), f"'on' of {where}"), before, after, time)
