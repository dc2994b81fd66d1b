"""Problems in CSV: a list of tasks or a table of run times, and the edges and bandwidths beside them."""

from collections.abc import Sequence

import numpy as np

from jaxsched._io.problems import benchmarks, extent, grid, layout, nextflow, roles, sacct, task_list
from jaxsched._io.problems.dependencies import Lookup, plain_links
from jaxsched._io.problems.workflow import Edges, Hints, Workflow
from jaxsched._io.text import quantities, sheet, sizes, units
from jaxsched._io.text.sheet import Row, Sheet, Table, heading
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError

_SOURCES = ("source", "from", "src", "u", "from task", "source task", *roles.PREDECESSORS, "parent")
_TARGETS = ("target", "to", "dst", "dest", "destination", "v", "child", "successor", "task", "to task")
_LAGS = ("delay", "gap", "offset", "wait")
_DATA = ("data", "size", "bytes", "weight", "cost")


def parse(content: bytes, hints: Hints) -> Workflow:
    sizes.check_marks(rb"\n[,; \t]*+[^,;\s]", content, spare=sheet.TOP_ROWS)
    top = content[: 2**20].splitlines()[1:-1][: sheet.TOP_ROWS]
    if top and content.count(b"\n") * min(max(map(line.count, b",;\t")) for line in top) > 1.1 * sizes.CELLS:
        raise InputError(f"there are more run times than the limit of {sizes.CELLS:,}")
    return to_workflow(sheet.parse(content), hints)


def to_workflow(source: Sheet, hints: Hints) -> Workflow:
    table, warnings = extent.find_table(source, hints)
    if nextflow.is_trace(table):
        workflow = nextflow.parse(table, hints)
    elif benchmarks.is_benchmark(table):
        workflow = benchmarks.parse(table, hints)
    elif sacct.is_accounts(table):
        workflow = sacct.parse(table, hints)
    else:
        workflow = task_list.parse(layout.of_table(table, hints), hints)
    workflow.warnings[:0] = warnings
    return workflow


def edges_of(source: Sheet, names: list[str]) -> Edges:
    """The edges in a list or in a matrix."""
    lookup = Lookup(names)
    first = source.rows[0].cells
    table = source.headed_by(_SOURCES, _TARGETS)
    if not table and len(first) in (2, 3) and None not in map(lookup.get, first[:2]):
        if len(source.rows) == len(first) == len(names) and first[0].isdecimal():
            raise InputError("this may be a list or a matrix: add the header 'source,target,data', or labels")
        table = Table(Row(0, ["source", "target", "data"]), source.rows, source.usual_mark)
    if table:
        return _edge_list(table, lookup)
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
    return Edges([(u, v, data[u, v]) for u, v in np.argwhere(is_edge).tolist()], warnings)


def _edge_list(table: Table, lookup: Lookup) -> Edges:
    headers = [roles.of(cell) for cell in table.header.cells]
    typed = [at for at, header in enumerate(headers) if header.name in ("type", "kind")]
    links = [at for at, header in enumerate(headers) if header.role == "link" or header.name in _LAGS]
    plain = plain_links(table, links + [at for at in typed if not any(map(str.isdecimal, table.texts(at)))])
    ends = [column for column in map(table.column, (_SOURCES, _TARGETS)) if column is not None]
    if (sized := table.column(_DATA)) is None:
        sized = next((at for at, header in enumerate(headers) if header.role == "data"), None)
    data, counts_bytes = np.zeros(len(table.rows)), False
    if sized is not None:
        data, counts_bytes = quantities.sizes(table.cells([sized]), headers[sized].unit, units.data_in)

    def task(row: int, column: int) -> int:
        name = table.rows[row].cell(column)
        if (index := lookup.get(name)) is None:
            raise InputError(f"{table.place(row, column)} names the unknown task {shown(name)}")
        return index

    rows = [(task(row, ends[0]), task(row, ends[1]), size) for row, size in enumerate(data.tolist())]
    # pandas numbers its rows in a first column without a header.
    numbers = [0] * (not table.header.cell(0) and table.texts(0) == [*map(str, range(len(rows)))])
    return Edges(
        rows,
        table.unread([at for at in range(len(headers)) if at not in (*ends, sized, *plain, *numbers)]),
        counts_bytes,
    )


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
    table, links = found.table, {}
    if found.label is not None and heading(table.rows[-1].cell(found.label))[0] in ("startup", "latency"):
        startup = np.nan_to_num(table.numbers(found.columns)[-1], posinf=np.inf)
        table.rows.pop()
        if len(startup) == len(names):
            links["latency"] = np.tile(startup[_order(found.column_names, names), None], len(names))
    return links | {"bandwidth": np.nan_to_num(_square(found, names, "processors"), posinf=np.inf)}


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
