"""Problems in CSV: a list of tasks or a table of run times, and the edges and bandwidths beside them."""

import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsched._io.problems import (
    benchmarks,
    extent,
    factories,
    grid,
    layout,
    links,
    moments,
    nextflow,
    planners,
    roles,
    sacct,
    task_list,
)
from jaxsched._io.problems.dependencies import Lookup
from jaxsched._io.problems.workflow import Edges, Hints, Workflow
from jaxsched._io.text import dates, sheet, sizes
from jaxsched._io.text.sheet import Row, Sheet, Table, heading
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY, Timescale

_MAY_BE_TIMES = None, "time", "cost", "estimate", "processors"


def parse(content: bytes, hints: Hints) -> Workflow:
    sizes.check_marks(rb"\n[,; \t]*+[^,;\s]", content, spare=sheet.TOP_ROWS)
    top = content[: 2**20].splitlines()[1:-1][: sheet.TOP_ROWS]
    if top and content.count(b"\n") * min(max(map(line.count, b",;\t")) for line in top) > 1.1 * sizes.CELLS:
        raise InputError(f"there are more run times than the limit of {sizes.CELLS:,}")
    return to_workflow(sheet.parse(nextflow.without_scripts(content)), hints)


def to_workflow(source: Sheet, hints: Hints) -> Workflow:
    table, warnings = extent.find_table(source, hints)
    workflow = of_table(table, hints)
    workflow.warnings[:0] = warnings
    return workflow


def of_table(table: Table, hints: Hints, **beside: Any) -> Workflow:
    """`beside` is what came with the table, under the names that `Layout` has for it."""
    if nextflow.is_trace(table):
        return nextflow.parse(table, hints)
    if benchmarks.is_benchmark(table):
        return benchmarks.parse(table, hints)
    if sacct.is_accounts(table):
        return sacct.parse(table, hints)
    chosen, notes, has_times = layout.of_table(table, hints), [], True
    is_timed = any(at in chosen.named or chosen.headers[at].rank < roles.HINTED for at in chosen.of["time"])
    if len(chosen.of["stages"]) > 1 and not is_timed:
        notes = [f"each job passes the stages {chosen.titles(sorted(chosen.of['stages']))} in turn"]
        others = {role: own for role, own in hints.columns.items() if role not in ("stages", "job", "task")}
        hints = dataclasses.replace(hints, columns=others)
        chosen = layout.of_table(factories.row_for_each_stage(chosen), hints)
    elif chosen.of["start"] and chosen.of["finish"] and not (is_timed or chosen.of["processors"]):
        notes = [f"a duration is the time from {' to '.join(map(table.title, _ends(chosen)))}"]
        chosen = layout.of_table(_with_durations(chosen, hints), hints)
    elif hints.is_run and chosen.of["command"] and not any(chosen.of[role] for role in _MAY_BE_TIMES):
        notes, has_times = ["no column has run times, so a task counts as a minute until it has run"], False
        chosen = layout.of_table(table.with_column("duration (s)", ["60"] * len(table.rows)), hints)
    workflow = task_list.parse(dataclasses.replace(chosen, **beside), hints)
    workflow.reading += notes
    workflow.has_times = has_times
    return workflow


def _ends(chosen: layout.Layout) -> list[int]:
    return [chosen.of["start"][0], chosen.of["finish"][0]]


def _with_durations(chosen: layout.Layout, hints: Hints) -> Table:
    """A record of starts and ends. Bare dates are a project's, whose last day counts and weekends do not."""
    table, ends = chosen.table, _ends(chosen)
    if not moments.has_dates(chosen, "start"):
        if chosen.of[None] or chosen.of["time"]:
            return table
        spans, unit = np.diff(table.numbers(ends, required=True))[:, 0], chosen.headers[ends[1]].unit
    else:
        first, last = (moments.dates_in(chosen, table, at) for at in ends)
        for row in (row for row, pair in enumerate(zip(first, last, strict=True)) if None in pair):
            raise InputError(
                f"{table.place(row, ends[last[row] is None])} is empty, and there is no duration"
            )
        if any(dates.has_clock(cell) for at in ends for cell in table.texts(at)):
            stamps = [
                [one.replace(tzinfo=one.tzinfo or datetime.UTC).timestamp() for one in own if one]
                for own in (first, last)
            ]
            spans, unit = np.diff(stamps, axis=0)[0].round(6), "s"
        elif hints.day or hints.calendar or planners.is_project(chosen):
            usual: Any = {"workdays": "Mon-Sun" if hints.day == DAY else "Mon-Fri"} | dict(hints.calendar)
            scale, one_day = Timescale("days", **usual | {"start": first[0]}), datetime.timedelta(1)
            pairs = zip(filter(None, first), filter(None, last), strict=True)
            spans, unit = np.array([scale.time_at(b + one_day) - scale.time_at(a) for a, b in pairs]), "days"
        else:
            raise InputError(
                f"there is no duration, and from {chosen.titles(ends[:1])} to {chosen.titles(ends[1:])} "
                "weekends "
                "may count or not: say --day 24h, or --day 8h for working days"
            )
    for row in np.flatnonzero(spans < 0)[:1].tolist():
        raise InputError(f"{table.place(row, ends[1])} lies before the start")
    texts = (f"{span:.15g}".replace(".", table.usual_mark) for span in spans)
    return table.with_column("duration" + f" ({unit})" * bool(unit), texts)


def edges_of(source: Sheet, names: list[str], hints: Hints) -> Edges:
    """The edges in a list or in a matrix."""
    lookup, first, table = Lookup(names), source.rows[0].cells, links.table_in(source)
    if not table and len(first) in (2, 3) and None not in map(lookup.get, first[:2]):
        if len(source.rows) == len(first) == len(names) and first[0].isdecimal():
            raise InputError("this may be a list or a matrix: add the header 'source,target,data', or labels")
        table = Table(Row(0, ["source", "target", "data"]), source.rows, source.usual_mark)
    if table:
        return links.listed_in(table, lookup, hints.columns.get("ignore", ()))
    try:
        found = grid.find(source)
        data = _square(found, names, "tasks", signed=True)
    except InputError as error:
        raise InputError(f"{error} (a list of edges needs the header 'source,target,data')") from None
    warnings = found.table.unread(found.others)
    if len(faults := data[(data < 0) & (data != -1)]):
        raise InputError(f"the matrix holds {faults[0]:g}, but only -1, for no edge, may be negative")
    is_edge, apart = data > 0, ~np.eye(len(data), dtype=bool)
    if (data[apart] == -1).any() and (zeros := (data == 0) & apart).any():
        is_edge |= zeros
        warnings.append(f"-1 means no edge, so 0 is an edge without data ({counted(zeros.sum(), 'edge')})")
    pairs = [(u, v, "", "") for u, v in np.argwhere(is_edge).tolist()]
    return Edges(pairs, data[is_edge].tolist(), warnings=warnings)


def amounts_of(source: Sheet, names: list[str], what: str) -> np.ndarray:
    """`[n]`, from a table with a column of tasks and one of this name. A task that it lacks has 0."""
    if not (table := source.headed_by(roles.NAMES, (what,))):
        raise InputError(f"the table needs the header 'task,{what}'")
    lookup, amounts, (label, column) = (
        Lookup(names),
        np.zeros(len(names)),
        map(table.column, (roles.NAMES, (what,))),
    )
    assert label is not None and column is not None
    for row, amount in enumerate(table.numbers([column], required=True)[:, 0]):
        if (task := lookup.get(name := table.rows[row].cell(label))) is None:
            raise InputError(f"{table.place(row, label)} names the unknown task {shown(name)}")
        amounts[task] = amount
    return amounts


def links_of(source: Sheet, names: Sequence[str]) -> dict[str, np.ndarray]:
    """`bandwidth` from a matrix, and `latency` if a last row `Startup` gives one for each sender."""
    found = grid.find(source)
    table, tables = found.table, {}
    if found.label is not None and heading(table.rows[-1].cell(found.label))[0] in ("startup", "latency"):
        startup = np.nan_to_num(table.numbers(found.columns)[-1], posinf=np.inf)
        table.rows.pop()
        if len(startup) == len(names):
            tables["latency"] = np.tile(startup[_order(found.column_names, names), None], len(names))
    return tables | {"bandwidth": np.nan_to_num(_square(found, names, "processors"), posinf=np.inf)}


def _square(found: grid.Grid, names: Sequence[str], noun: str, signed: bool = False) -> np.ndarray:
    """`[len(names), len(names)]`, in the order of `names`."""
    shape = len(found.table.rows), len(found.columns)
    if shape != (len(names), len(names)):
        raise InputError(f"the matrix is {shape[0]} x {shape[1]}, but there are {len(names)} {noun}")
    labels = None if found.label is None else found.table.texts(found.label)
    across, down = found.column_names, labels or found.column_names
    rows = _order(down, names)
    same_labels = across and down and sorted(across) == sorted(down)
    columns = _order(across, down or ())[rows] if same_labels else _order(across, names)
    return found.table.numbers(found.columns, signed=signed)[np.ix_(rows, columns)]


def _order(labels: list[str] | None, names: Sequence[str]) -> np.ndarray:
    """Where each name is among the labels. Labels that are not these names count by position."""
    lookup = Lookup(list(names))
    found = [lookup.get(label) for label in labels or ()]
    if set(found) == set(range(len(names))):
        return np.argsort(np.array(found))
    if (
        labels
        and not all(name.isdecimal() for name in names)
        and any(index not in (None, position) for position, index in enumerate(found))
    ):
        stray = labels[found.index(None)] if None in found else max(labels, key=labels.count)
        raise InputError(
            f"the label {shown(stray)} is unknown or repeated, and the others are in another order"
        )
    return np.arange(len(names))
