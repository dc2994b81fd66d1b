"""Links between tasks, with their kinds and lags, from the cells of a table or the edges of a graph."""

import re
from collections.abc import Sequence

import numpy as np

from jaxsched._io.problems import extent, roles, timescales, unread
from jaxsched._io.problems.dependencies import NOTHING, Link, Lookup, kind_in
from jaxsched._io.problems.workflow import Edges, Workflow
from jaxsched._io.text import quantities, units
from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.sheet import Sheet, Table
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

SOURCES = (
    *("source", "from", "src", "u", "from task", "source task", *roles.PREDECESSORS, "parent"),
    *("pred task id", "predecessor id", "before"),
)
TARGETS = (
    *("target", "to", "dst", "dest", "destination", "v", "child", "successor", "task", "to task"),
    *("task id", "successor id", "activity id"),
)
_LAGS, _KINDS = ("delay", "gap", "offset", "wait", "lag hr cnt"), ("type", "kind", "pred type")
_DATA = ("data", "size", "bytes", "weight", "cost")


def table_in(source: Sheet) -> Table | None:
    """A list of links, if the sheet is one."""
    table = source.headed_by(SOURCES, TARGETS)
    return table and extent.under_titles(table, SOURCES, TARGETS)


def listed_in(table: Table, lookup: Lookup, ignored: Sequence[str] = ()) -> Edges:
    """The rows of a list of links."""
    headers = [roles.of(cell) for cell in table.header.cells]
    ends = [column for column in map(table.column, (SOURCES, TARGETS)) if column is not None]
    others = [at for at, cell in enumerate(table.header.cells) if at not in ends and cell not in ignored]
    if (sized := table.column(_DATA)) is None:
        sized = next((at for at in others if headers[at].role == "data"), None)
    data, counts_bytes = np.zeros(len(table.rows)), False
    if sized is not None:
        data, counts_bytes = quantities.sizes(table.cells([sized]), headers[sized].unit, units.data_in)

    def task(row: int, column: int) -> int:
        name = table.rows[row].cell(column)
        if (index := lookup.get(name)) is None:
            raise InputError(f"{table.place(row, column)} names the unknown task {shown(name)}")
        return index

    typed = columns_among(table, others)
    links = [
        (task(row, ends[0]), task(row, ends[1]), *said) for row, said in enumerate(said_in(table, typed))
    ]
    left = [at for at in others if at not in (sized, *typed)]
    refuse_unread(table, left, "column")
    return Edges(
        links, data.tolist(), counts_bytes, table.unread([at for at in left if table.header.cell(at)])
    )


def refuse_unread(table: Table, columns: list[int], noun: str) -> None:
    """Beside a link, a time may be its lag or its data."""
    found = ((table.header.cells[at], table.texts(at)) for at in columns)
    of_links = {"time": "link", "link": "link", "other": "other"}
    unread.refuse_what_matters(
        noun, (unread.Unread(name, of_links.get(roles.of(name).role or ""), cells) for name, cells in found)
    )


def columns_among(table: Table, columns: Sequence[int]) -> list[int]:
    """The columns that hold the kinds or the lags of links. A `type` may hold anything else."""
    found = []
    for at in columns:
        header, cells = roles.of(table.header.cells[at]), {*table.texts(at)}
        has_lags = (header.role == "link" or header.name in _LAGS) and any(map(_is_lag, cells))
        has_kinds = (header.role == "link" or header.name in _KINDS) and any(map(kind_in, cells))
        found += [at] * (has_lags or has_kinds)
    return found


def _is_lag(cell: str) -> bool:
    return bool(re.match(r"[+-]?\s?[.,]?\d", cell))


def said_in(table: Table, columns: list[int]) -> list[tuple[str, str]]:
    """Each row's kind and lag, which are empty if it gives none. A bare lag gets its header's unit."""
    kinds, lags = [""] * len(table.rows), [""] * len(table.rows)
    for column in columns:
        unit = roles.of(table.header.cells[column]).unit
        for row, cell in enumerate(table.texts(column)):
            if kind := kind_in(cell):
                kinds[row] = kind
            elif _is_lag(cell) and not lags[row]:
                lags[row] = f"{cell} {unit}" if unit and cell[-1].isdigit() else cell
            elif not NOTHING.fullmatch(cell):
                raise InputError(
                    f"{table.place(row, column)} is {shown(cell)}, but must be FS, SS, FF, SF or one lag"
                )
    return list(zip(kinds, lags, strict=True))


def add(workflow: Workflow, links: Sequence[Link], data: Sequence[float], usual_mark: str = ".") -> None:
    """Makes edges of the links in which one task waits for another's end, and lags of all but the plain."""
    typed = [link for link in links if link[2] or link[3]]
    lags = dict(zip(typed, _lags(workflow, typed, usual_mark).tolist(), strict=True))
    # A column that only lists the predecessors may stand beside one with their details.
    detailed = {link[:2] for link in typed}
    rows, rules = [], []
    for link, size in zip(links, data, strict=True):
        before, after, kind, _ = link
        if lags and link not in lags and (before, after) in detailed:
            continue
        lag = lags.get(link, 0.0) if lags else 0.0
        is_edge = kind in ("", "FS") and lag >= 0
        if is_edge:
            rows.append((before, after, size))
        if lag or not is_edge:
            rules.append((before, after, kind or "FS", lag))
        if size and not is_edge:
            raise InputError(
                f"{_title(workflow, link)} carries data, so it must run from a finish to a start"
            )
    workflow.edges = [*workflow.edges, *rows]
    if rules:
        workflow.arguments["lags"] = [*workflow.arguments.get("lags", ()), *dict.fromkeys(rules)]


def _title(workflow: Workflow, link: Link) -> str:
    ends = (workflow.task_names[task] if workflow.task_names else task for task in link[:2])
    return f"the link from {' to '.join(map(shown, ends))}"


def _lags(workflow: Workflow, links: list[Link], usual_mark: str) -> np.ndarray:
    """In the unit of the run times. A percentage is of the first task's time."""
    texts = [link[3].lstrip("+- ") if re.search("[1-9]", link[3]) else "" for link in links]
    is_share = np.array([text.endswith("%") for text in texts], bool)

    def cells(chosen: np.ndarray) -> Cells:
        own = [text.rstrip("% ") * bool(wanted) for text, wanted in zip(texts, chosen, strict=True)]
        return Cells(own, lambda at: f"the lag of {_title(workflow, links[at])}", usual_mark)

    lags, work = in_own_unit(workflow, cells(~is_share)), workflow.times.reshape(len(workflow.times), -1)
    shares = cells(is_share).numbers() / 100 * work[[link[0] for link in links]].min(axis=1)
    return np.nan_to_num(np.where(is_share, shares, lags)) * [
        1 - 2 * link[3].startswith("-") for link in links
    ]


def in_own_unit(workflow: Workflow, cells: Cells, unit: str = "") -> np.ndarray:
    """Lengths of time, in the unit of the run times. `unit` is the header's, and an empty cell is NaN."""
    if unit and not units.seconds_in(unit):
        raise InputError(f"{cells.place(0)} is under the unknown unit {shown(unit)}")
    values, seconds, _ = quantities.times(cells, [units.seconds_in(unit)], workflow.day)
    for at in np.flatnonzero(values > 0)[:1].tolist():
        if seconds:
            timescales.require_unit(workflow, f"{cells.place(at)} has a unit of time")
        elif workflow.mixes_units:
            raise InputError(f"{cells.place(at)} needs a unit, since the run times have several")
    return values * (seconds / workflow.seconds_per_unit if seconds else 1)
