"""Reads graphs whose nodes and edges carry attributes, as in DOT, GXL, GraphML and NetworkX."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxsched._io.problems import factories, layout, links, native, roles, task_values, timescales
from jaxsched._io.problems.dependencies import Lookup
from jaxsched._io.problems.layout import option
from jaxsched._io.problems.workflow import Edges, Hints, Numbering, Workflow, equal_speeds
from jaxsched._io.text import json_text, quantities, sizes, units
from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.sheet import Row, Table
from jaxsched._io.text.values import counted, number, shown, whole
from jaxsched._model import fields
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY

Attributes = dict[str, Any]

UNDIRECTED = "the graph is undirected, so it does not say which task is first"
# The first that is present counts. Other names of a time come between the two lists.
_DURATION_KEYS, _WEIGHT_KEYS = ("time", "duration", "runtime"), ("weight", "cost", "size")
TIME_KEYS = {"times", *_DURATION_KEYS, *_WEIGHT_KEYS}
_DATA_KEYS = ("data", *_WEIGHT_KEYS, "bytes", "volume", "comm", "comm_cost", "communication")
_OWN_KEYS = {*_DATA_KEYS, "times", "label", "targetsystem", "jaxsched"}
_ROLES = (
    "time",
    "data",
    "memory",
    "cores",
    "keeps",
    "due",
    "deadline",
    "release",
    "machine",
    "family",
    "ignore",
)
_OTHER_ROLES = ("link", "start", "setup", "note", "other")
_FLOP_PER_SECOND = 1e9


@dataclasses.dataclass
class ParsedGraph:
    """When read, attributes have been through `meaningful`."""

    name: str | None = None
    attributes: Attributes = dataclasses.field(default_factory=dict)
    nodes: dict[str, Attributes] = dataclasses.field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = dataclasses.field(default_factory=list)
    assumptions: list[str] = dataclasses.field(default_factory=list)

    def add_node(self, name: str, attributes: Attributes, where: str) -> None:
        if name in self.nodes:
            raise InputError(f"{where} repeats the task name {shown(name)}")
        self.nodes[name] = attributes


def meaningful(attributes: Mapping[Any, Any], hints: Hints) -> Attributes:
    """The attributes that may say something about scheduling, under keys in lower case."""
    lowered = {str(key).lower(): value for key, value in attributes.items()}
    if not hints.columns and not hints.resources:
        return {key: value for key, value in lowered.items() if _has_meaning(key)}
    named = {name.lower(): role for role, names in hints.columns.items() for name in names}
    return {
        key: value
        for key, value in lowered.items()
        if (named[key] != "ignore" if key in named else _has_meaning(key) or _is_resource(key, hints))
    }


def _is_resource(key: str, hints: Hints) -> bool:
    return roles.resource_key(key) in map(roles.resource_key, hints.resources)


@functools.lru_cache(maxsize=2**12)
def _has_meaning(key: str) -> bool:
    return key in (*_OWN_KEYS, "type", "kind") or roles.of(key).role in (*_ROLES, *_OTHER_ROLES)


class _Items:
    """The nodes or the edges of a graph. An attribute that is empty is not set."""

    def __init__(self, attributes: Iterable[Attributes], title: Callable[[int], str], hints: Hints) -> None:
        self.attributes, self.title, self.hints = list(attributes), title, hints
        self.keys = {key: None for each in self.attributes for key, value in each.items() if _is_set(value)}
        self.used: dict[str, None] = {}

    def with_role(self, role: str, ranks: range = range(roles.HINTED + 1)) -> list[str]:
        headers = {key: roles.of(key) for key in self.keys}
        found = [key for key, header in headers.items() if header.role == role and header.rank in ranks]
        return sorted(found, key=lambda key: headers[key].rank)

    def named(self, role: str) -> list[str]:
        keys = [name.lower() for name in self.hints.columns.get(role, ())]
        for key in (key for key in keys if key not in self.keys):
            raise InputError(f"no {'edge' if role == 'data' else 'task'} has the attribute {shown(key)}")
        return keys

    def first_of(self, keys: Sequence[str]) -> list[str | None]:
        """For each item, the first of these keys that it has."""
        found: list[str | None] = [None] * len(self.attributes)
        for key in reversed([key for key in keys if key in self.keys]):
            found = [
                key if _is_set(each.get(key)) else old
                for each, old in zip(self.attributes, found, strict=True)
            ]
        self.used |= dict.fromkeys(filter(None, found))
        return found

    def cells(self, keys: list[str | None]) -> Cells:
        """The values under these keys. A key's unit, as in `time_ms`, goes after the number."""
        unit = {key: f" {roles.of(key).unit}".rstrip() for key in filter(None, {*keys})}
        texts = [
            f"{each[key]}{unit[key]}" if key else "" for each, key in zip(self.attributes, keys, strict=True)
        ]
        return Cells(texts, lambda at: f"the {keys[at]} of {self.title(at)}")

    def table(self, keys: Sequence[str], noun: str) -> Table:
        """A column for each of these keys."""
        rows = [
            Row(at, [str(each[key]).strip() if _is_set(each.get(key)) else "" for key in keys])
            for at, each in enumerate(self.attributes)
        ]
        return Table(Row(1, list(keys)), rows, ".", f"the {noun}' attribute", self.title)


def _is_set(value: Any) -> bool:
    return value != "" if isinstance(value, str) else value is not None


def _numbers(cells: Cells) -> np.ndarray:
    """Programs write these, so a mark is always a decimal point."""
    return np.array([number(text, cells.place(at)) if text else 0.0 for at, text in enumerate(cells.texts)])


def to_workflow(graph: ParsedGraph, hints: Hints) -> Workflow:
    sizes.check_size(len(graph.nodes), edges=len(graph.edges))
    for role in hints.columns.keys() - {*_ROLES}:
        raise InputError(
            f"a graph's attribute cannot have the role {role}; the roles are {', '.join(_ROLES)}"
        )
    numbering = Numbering(graph.nodes)
    names = numbering.names
    nodes = _Items(graph.nodes.values(), lambda at: f"task {shown(names[at])}", hints)
    workflow = Workflow(times=np.zeros(0), name=graph.name, task_names=names, assumptions=graph.assumptions)
    ends = [_ends(parent, child, numbering) for parent, child, _ in graph.edges]
    if not names:
        return workflow
    if "times" in nodes.keys and not nodes.named("time"):
        _add_time_table(workflow, nodes)
    else:
        _add_times(workflow, nodes, names)
    _add_processors(workflow, graph.attributes)
    edges = _edges(graph, ends, hints, "label" in nodes.used, workflow.counts_bytes)
    links.add(workflow, edges.links, edges.data)
    workflow.counts_bytes |= edges.counts_bytes
    workflow.reading += edges.reading
    _add_values(workflow, nodes)
    return workflow


def _add_values(workflow: Workflow, nodes: _Items) -> None:
    """The nodes' other attributes are read as the columns of a table are."""
    # Beside a start, the processor belongs to somebody's schedule.
    skipped = {"machine"} if any(key.startswith("start") for key in nodes.keys) else set()
    named = {role: own for role, own in nodes.hints.columns.items() if role not in ("time", "data", "ignore")}
    wanted = {key for role in named for key in nodes.named(role)}
    keys = [
        key
        for key in nodes.keys
        if key not in {*nodes.used, *_OWN_KEYS} and roles.of(key).role not in skipped
    ]
    if not (keys := list(dict.fromkeys([*keys, *sorted(wanted)]))):
        return
    hints = dataclasses.replace(nodes.hints, columns=named)
    chosen = layout.of_table(nodes.table(keys, "tasks"), hints)
    chosen.of["ignore" if "time" in nodes.hints.columns else "other"] += chosen.of.pop("time", [])
    if chosen.of["machine"] and workflow.times.ndim == 1:
        chosen.of["time"], workflow.times, workflow.speeds = [-1], workflow.times[:, None], None
        factories.placed(chosen, workflow, hints, workflow.task_names or [])
        chosen.of["time"] = []
    task_values.add(chosen, workflow, hints)
    if workflow.cores is not None:
        workflow.cores = np.fmax(workflow.cores, 1)


def _ends(parent: str, child: str, numbering: Numbering) -> tuple[int, int]:
    try:
        return numbering.index[parent], numbering.index[child]
    except KeyError:
        where = f"the edge {shown(parent)} -> {shown(child)}"
        return numbering.find(parent, where), numbering.find(child, where)


def _no_time(task: str, wanted: str) -> InputError:
    return InputError(f"{task} is unknown or has no run time: it needs the attribute {wanted}")


def _add_time_table(workflow: Workflow, nodes: _Items) -> None:
    rows = []
    for at, key in enumerate(nodes.first_of(["times"])):
        if not key:
            raise _no_time(nodes.title(at), "times, as the others have")
        value = nodes.attributes[at][key]
        value = value.strip("[]()").replace(",", " ").split() if isinstance(value, str) else value
        rows.append(np.atleast_1d(fields.as_floats(f"times of {nodes.title(at)}", value)))
    workflow.times = fields.as_floats("times", rows)
    workflow.reading.append("run times on each processor from the attribute 'times'")


def _add_times(workflow: Workflow, nodes: _Items, names: list[str]) -> None:
    sure = [key for key in nodes.with_role("time", range(roles.HINTED)) if key != "times"]
    hinted = nodes.with_role("time", range(roles.HINTED, roles.HINTED + 1))
    keys = nodes.first_of(nodes.named("time") or [*_DURATION_KEYS, *sure, *_WEIGHT_KEYS])
    if not any(keys):
        keys = nodes.first_of(
            hinted if len(hinted) == 1 else ["label"] if _labels_are_times(nodes, names) else []
        )
    # Only daggen and SimGrid call a task's work its size. SimGrid's `root` and `end` need none.
    in_flop = "size" in nodes.used and not nodes.named("time")
    for at, key in enumerate(keys):
        if not key and not (in_flop and names[at] in ("root", "end")):
            raise _no_time(nodes.title(at), "time, weight or the like; --column time=NAME names another")
        if key and in_flop and key != "size":
            raise InputError(f"{nodes.title(at)} has a {key}, but others only a size, which counts flop")
    cells, hints = nodes.cells(keys), nodes.hints
    on_cluster = in_flop or bool(hints.machines or nodes.with_role("cores") or nodes.with_role("memory"))
    day = timescales.day_for(
        hints, False, False, on_cluster or bool(re.search(r"\d ?m?s\b", " ".join(cells.texts)))
    )
    if cells.are_bare or not any(map(units.time_terms, cells.texts)):
        workflow.times, seconds = _numbers(cells), None
    else:
        times, seconds, longest = quantities.times(cells, day=day)
        workflow.times, workflow.mixes_units, workflow.day = np.nan_to_num(times), bool(longest), day or DAY
    if hints.unit and not seconds and not in_flop:
        workflow.day = DAY if hints.unit <= 1 else day or DAY
        seconds = units.in_working_time(hints.unit, workflow.day)
    workflow.seconds_per_unit, workflow.names_unit = seconds or 1.0, bool(seconds)
    unit = "in flop" if in_flop else units.stated(seconds, workflow.day)
    workflow.reading.append(f"run times from the attribute {' or '.join(map(shown, nodes.used))}, {unit}")
    if in_flop:
        workflow.times /= _FLOP_PER_SECOND
        workflow.counts_bytes = True
        workflow.assumptions.append("speed 1 is 1e9 flop a second")


def _labels_are_times(nodes: _Items, names: list[str]) -> bool:
    """Labels that repeat the names, or count 1, 2, 3, only number the tasks."""
    labels = [str(each.get("label")) for each in nodes.attributes]
    counting = any({*labels} == {*map(str, range(first, first + len(labels)))} for first in (0, 1))
    return (
        all(map(quantities.is_time, labels))
        and not counting
        and labels != [re.sub(r"\D", "", name) for name in names]
    )


def _edges(
    graph: ParsedGraph, ends: list[tuple[int, int]], hints: Hints, by_label: bool, simgrid: bool
) -> Edges:
    """The edges between these `ends`, with their data.

    Args:
        by_label: whether the nodes' labels are their times, so that an edge's is its data.
        simgrid: whether a size of -1 marks an edge without data.
    """
    items = _Items(
        (each for *_, each in graph.edges),
        lambda at: "the edge {!r} -> {!r}".format(*graph.edges[at][:2]),
        hints,
    )
    labelled = "label" in items.keys and all(
        quantities.is_time(str(each.get("label") or 0)) for each in items.attributes
    )
    keys = items.first_of(
        items.named("data") or [*_DATA_KEYS, *items.with_role("data"), *["label"] * (labelled and by_label)]
    )
    cells = items.cells(keys)
    if simgrid:
        cells = cells._replace(texts=["" if re.fullmatch(r"-1\.?0*", text) else text for text in cells.texts])
    data, counts_bytes = (
        (_numbers(cells), False) if cells.are_bare else quantities.sizes(cells, "", units.data_in)
    )
    if labelled and not items.used:
        raise InputError(
            f"the edges' labels are numbers: say {option('data', ['label'])} if they are data, and else "
            f"{option('ignore', ['label'])}"
        )
    table = items.table([key for key in items.keys if key not in {*items.used, *_OWN_KEYS}], "edges")
    typed = links.columns_among(table, range(len(table.header.cells)))
    links.refuse_unread(table, [at for at in range(len(table.header.cells)) if at not in typed], table.noun)
    source = f"data from the attribute {' or '.join(map(shown, items.used))}" if items.used else ""
    bare = f"no data on {counted(keys.count(None), 'edge')}" if None in keys else ""
    rows = [(*pair, *said) for pair, said in zip(ends, links.said_in(table, typed), strict=True)]
    return Edges(rows, data.tolist(), counts_bytes, ["; ".join(filter(None, [source, bare]))] * bool(keys))


def edges_of(graph: ParsedGraph, namings: list[list[str]]) -> Edges:
    """The edges of a graph whose nodes are tasks that another file lists.

    Args:
        namings: lists of the tasks' names, by one of which the nodes or else their labels go.
    """
    linked = list(dict.fromkeys(end for edge in graph.edges for end in edge[:2]))
    labels = [
        re.sub(r"\\[nlr]|\s+", " ", str(graph.nodes.get(node, {}).get("label", node))).strip()
        for node in linked
    ]
    lookups = [Lookup(names) for names in namings if len({*names}) == len(names)]
    options = [[*map(lookup.get, spelling)] for spelling in (linked, labels) for lookup in lookups]
    tasks = max(options, key=lambda found: len({*found} - {None}))
    task_of = {node: task for node, task in zip(linked, tasks, strict=True) if task is not None}
    for node, label in zip(linked, labels, strict=True):
        if node not in task_of:
            raise InputError(
                f"node {shown(node)}{f' ({shown(label)})' * (label != node)} is none of the tasks"
            )
    if len({*tasks}) < len(tasks):
        raise InputError("several nodes have the label of one task: name the tasks by the nodes' ids")
    ends = [(task_of[parent], task_of[child]) for parent, child, _ in graph.edges]
    edges = _edges(graph, ends, Hints(), by_label=False, simgrid=False)
    if len(graph.nodes) > len(namings[0]):
        spare = f"the graph has {len(graph.nodes):,} nodes, but only {len(namings[0]):,} are tasks"
        return edges._replace(warnings=[spare])
    return edges


def _add_processors(workflow: Workflow, attributes: Attributes) -> None:
    """Sinnen's `TargetSystem` counts the processors; our own attribute has the rest of a problem."""
    target = re.fullmatch(r"homogeneous-(\d+)", str(attributes.get("targetsystem")).strip().lower())
    if target and workflow.times.ndim == 1:
        workflow.speeds = equal_speeds(whole(target[1], "the processor count in TargetSystem", 1))
    if attributes.get("jaxsched"):
        workflow.arguments = native.to_arguments(json_text.parse(str(attributes["jaxsched"])))
        if misplaced := workflow.arguments.keys() & {"times", "edges", "name", "task_names"}:
            raise InputError(f"the graph's attribute jaxsched must not hold {min(misplaced)!r}")
