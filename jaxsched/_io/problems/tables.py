"""Problems in CSV: a list of tasks or a table of run times, and the edges and bandwidths beside them."""

from collections.abc import Sequence

import numpy as np

from jaxsched._io.problems import grid, task_list
from jaxsched._io.problems.task_list import Lookup, Tasks
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import sheet, sizes
from jaxsched._io.text.sheet import Row, Sheet, Table, heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

_SOURCES = ("source", "from", "src", "u", *task_list.PARENTS)
_TARGETS = ("target", "to", "dst", "dest", "destination", "v", "child", "successor", "task")
_DATA = ("data", "size", "bytes", "weight", "cost")
_SUMMARIES = {"total", "sum", "mean", "average", "avg"}


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"\n[,; \t]*+[^,;\s]", content, spare=sheet.TOP_ROWS)
    top = content[: 2**20].splitlines()[1:-1][: sheet.TOP_ROWS]
    if top and content.count(b"\n") * min(max(map(line.count, b",;\t")) for line in top) > 1.1 * sizes.CELLS:
        raise InputError(f"there are more run times than the limit of {sizes.CELLS:,}")
    return to_workflow(sheet.parse(content))


def to_workflow(source: Sheet) -> Workflow:
    table = task_list.find(source)
    return task_list.parse(table) if table else _time_table(grid.find(source))


def _time_table(times: grid.Grid) -> Workflow:
    """Tasks by processors; an empty cell means that the task cannot run there."""
    table, names, warnings = times.table, None, []
    sizes.check_size(len(table.rows), len(times.columns))
    for name in times.column_names or ():
        if heading(name)[0] in _SUMMARIES:
            raise InputError(
                f"column {shown(name)} may be a processor or sum up the others: rename or remove it"
            )
    Numbering(times.column_names or (), "processor")
    if times.label is not None:
        warnings += table.drop_totals(times.label, times.columns)
        tasks = Tasks(table, times.label)
        tasks.refuse_dependencies_in(times.others)
        names = tasks.names
    cells = table.numbers(times.columns)
    return Workflow(
        times=np.where(np.isnan(cells), np.inf, cells),
        task_names=names,
        arguments={"processor_names": times.column_names},
        expects_edges=False,
        warnings=warnings + table.unread(times.others),
    )


def edges_of(source: Sheet, names: list[str]) -> tuple[list[tuple[int, int, float]], list[str]]:
    """The edges in a list, or in a matrix in which 0 means none; and warnings."""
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
        data = np.nan_to_num(_square(found, names, "tasks"), posinf=np.inf)
    except InputError as error:
        raise InputError(f"{error} (a list of edges needs the header 'source,target,data')") from None
    edges = [(parent, child, data[parent, child]) for parent, child in np.argwhere(data).tolist()]
    return edges, found.table.unread(found.others)


def _edge_list(table: Table, lookup: Lookup) -> tuple[list[tuple[int, int, float]], list[str]]:
    columns = [column for column in map(table.column, (_SOURCES, _TARGETS, _DATA)) if column is not None]
    data = np.nan_to_num(table.numbers(columns[2:]), posinf=np.inf).sum(axis=1).tolist()

    def task(row: int, column: int) -> int:
        name = table.rows[row].cell(column)
        if (index := lookup.get(name)) is None:
            raise InputError(f"{table.place(row, column)} names the unknown task {shown(name)}")
        return index

    edges = [(task(row, columns[0]), task(row, columns[1]), size) for row, size in enumerate(data)]
    return edges, table.unread([at for at in range(len(table.header.cells)) if at not in columns])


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


def _square(found: grid.Grid, names: Sequence[str], noun: str) -> np.ndarray:
    """`[len(names), len(names)]`, in the order of `names`."""
    shape = len(found.table.rows), len(found.columns)
    if shape != (len(names), len(names)):
        raise InputError(f"the matrix is {shape[0]} x {shape[1]}, but there are {len(names)} {noun}")
    labels = None if found.label is None else found.table.texts(found.label)
    across, down = found.column_names, labels or found.column_names
    rows = _order(down, names)
    same_labels = across and down and sorted(across) == sorted(down)
    columns = _order(across, down or ())[rows] if same_labels else _order(across, names)
    return found.table.numbers(found.columns)[np.ix_(rows, columns)]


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
