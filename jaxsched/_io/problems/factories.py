"""What the tables of factories say beyond tasks and links: stages, machines, quantities and setups."""

import numpy as np

from jaxsched._io.problems import grid, links, operations, summaries
from jaxsched._io.problems.dependencies import NOTHING, Lookup
from jaxsched._io.problems.layout import LABELS, Layout, machines_called
from jaxsched._io.problems.workflow import Hints, Numbering, Workflow
from jaxsched._io.text import decimals
from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.sheet import Row, Sheet, Table, heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

_FROM, _TO = ("from", "from family", "previous"), ("to", "to family", "next")
_SETUP_TIMES = (
    "time",
    "setup",
    "setup time",
    "changeover",
    "changeover time",
    "duration",
    "minutes",
    "hours",
)


def row_for_each_stage(layout: Layout) -> Table:
    """A table with a column for each stage, as one with a row for each. An empty cell skips the stage."""
    table, stages = layout.table, sorted(layout.of["stages"])
    if all(map(decimals.is_number, filter(None, table.cells(stages).texts))):
        totals = summaries.totals(layout, table.numbers(stages))
        table = table.with_rows([row for at, row in enumerate(table.rows) if at not in totals])
    labels = [at for role in ("job", *LABELS, "text", None) for at in layout.of[role]]
    label = next((at for at in labels if len({*table.texts(at)} - {""}) == len(table.rows)), None)
    if label is None:
        raise InputError(f"beside the stages {layout.titles(stages)}, a column must name each job once")
    others = [at for at in range(len(layout.headers)) if at not in (label, *stages)]
    rows = []
    for row in table.rows:
        for stage in (
            stage for stage in stages if row.cell(stage) == "0" or not NOTHING.fullmatch(row.cell(stage))
        ):
            name, cell = table.header.cells[stage].partition("(")[0].strip(), row.cell(stage)
            time = f"{cell} {layout.headers[stage].unit}".strip() if cell[-1].isdigit() else cell
            rows.append(Row(row.line, [row.cell(label), name, time, *map(row.cell, others)]))
    header = ["job", "stage", "duration", *(table.header.cells[at] for at in others)]
    return Table(Row(table.header.line, header), rows, table.usual_mark)


def stage_as_machine(layout: Layout, hints: Hints, step: int) -> None:
    """In a flow shop each stage is a machine, unless something else gives the machines."""
    is_stage = layout.headers[step].name.startswith("stage") and bool(layout.of["time"])
    are_known = all(machines_called(cell, hints.machines) for cell in {*layout.table.texts(step)})
    if is_stage and not layout.of["machine"] and (are_known or not (hints.processors or hints.machines)):
        layout.of["machine"] = [step]


def add_to_times(layout: Layout, workflow: Workflow) -> None:
    """Times are for one piece if the user names a quantity. A setup without families is always done."""
    for column in layout.use("quantity"):
        workflow.times = workflow.times * layout.table.numbers([column], required=True)
    for column in layout.use("setup") if not layout.of["family"] else ():
        workflow.times = workflow.times + _setup_times(layout, workflow, column)[:, None]
        workflow.assumptions.append("each task's time includes its setup, as no column gives families")


def _setup_times(layout: Layout, workflow: Workflow, column: int) -> np.ndarray:
    try:
        cells = layout.table.cells([column])
        return np.nan_to_num(links.in_own_unit(workflow, cells, layout.headers[column].unit))
    except InputError as error:
        raise InputError(f"{error}. To plan without it, say {layout.option('ignore', [column])}") from None


def placed(layout: Layout, workflow: Workflow, hints: Hints, names: list[str]) -> list[int]:
    """Turns `[rows, columns]` times into those of tasks, on their machines. Returns each row's task."""
    tasks, allowed = list(range(len(names))), None
    if not layout.of["time"]:
        _place_matrix(layout, workflow, hints)
    elif not layout.use("machine"):
        workflow.times = workflow.times[:, 0]
    else:
        workflow.expects_edges = bool(layout.of["predecessors"])
        machines, allowed = operations.machines(layout, layout.of["machine"][0], hints)
        if hints.machines and len({*names}) == len(names):
            workflow.times, workflow.allowed = workflow.times[:, 0], allowed
        else:
            tasks = _place_choices(layout, workflow, names, allowed)
            workflow.arguments["processor_names"] = machines
    for column in layout.use("setup") if layout.of["family"] else ():
        _add_setups(layout, workflow, column, allowed)
    return tasks


def _place_choices(layout: Layout, workflow: Workflow, names: list[str], allowed: np.ndarray) -> list[int]:
    """Rows of one operation on different machines are its choices."""
    task_of = {name: task for task, name in enumerate(dict.fromkeys(names))}
    tasks, own = [task_of[name] for name in names], workflow.times[:, 0]
    workflow.times = np.full((len(task_of), allowed.shape[1]), np.inf)
    for row, task in enumerate(tasks):
        if np.isfinite(workflow.times[task, allowed[row]]).any():
            raise InputError(f"line {layout.table.rows[row].line} repeats the task name {shown(names[row])}")
        workflow.times[task, allowed[row]] = own[row]
    return tasks


def _place_matrix(layout: Layout, workflow: Workflow, hints: Hints) -> None:
    """A time for each processor. An empty cell means that the task cannot run there."""
    table, machines = layout.table, list(hints.machines)
    names = Numbering((table.header.cells[at] for at in layout.of["processors"]), "processor").names
    own, workflow.expects_edges = np.where(np.isnan(workflow.times), np.inf, workflow.times), False
    workflow.times, workflow.arguments["processor_names"] = own, names if table.header.line else None
    if not machines:
        return
    workflow.times, left = np.full((len(own), len(machines)), np.inf), dict(enumerate(machines))
    for column, name in enumerate(names):
        if not (found := machines_called(name, machines)):
            raise InputError(f"column {shown(name)} is none of the platform's machines")
        workflow.times[:, found] = own[:, [column]]
        left = {at: machine for at, machine in left.items() if at not in found}
    if left:
        workflow.warnings.append(
            f"no column gives times for {', '.join(map(shown, left.values()))}, so no task runs there"
        )
    workflow.arguments["processor_names"] = machines


def _add_setups(layout: Layout, workflow: Workflow, column: int, allowed: np.ndarray | None) -> None:
    """A row's setup is done when its machine begins with its family, or comes to it from another."""
    table, times = layout.table, _setup_times(layout, workflow, column).tolist()
    found: dict[tuple[int, str], float] = {}
    for row, family in enumerate(table.texts(layout.of["family"][0])):
        for machine in [-1] if allowed is None else np.flatnonzero(allowed[row]).tolist():
            if found.setdefault((machine, family), times[row]) != times[row] or (times[row] and not family):
                raise InputError(
                    f"{table.place(row, column)} is not the one setup of a family on that machine. To set "
                    f"up for every task, say {layout.option('ignore', layout.of['family'][:1])}"
                )
    workflow.setups += [(machine, "*", family, time) for (machine, family), time in found.items() if family]


def add_setup_table(workflow: Workflow, source: Sheet, machines: list[str]) -> None:
    """Setups between families: a list of `from`, `to`, a time and perhaps `machine`, or a matrix."""
    families = list(dict.fromkeys(filter(None, workflow.arguments.get("family", ()))))
    if not families:
        raise InputError(
            "there are setups, but no task has a family: --column family=NAME says where that is"
        )
    if table := source.headed_by(_FROM, _TO, _SETUP_TIMES):
        before, after, timed, on = map(table.column, (_FROM, _TO, _SETUP_TIMES, ("machine",)))
        assert before is not None and after is not None and timed is not None
        ends = list(zip(table.texts(before), table.texts(after), strict=True))
        cells, unit = table.cells([timed]), heading(table.header.cells[timed])
        places = [""] * len(ends) if on is None else table.texts(on)
        stated = unit[1] or unit[0] * (unit[0] in ("minutes", "hours"))
    else:
        matrix = grid.find(source)
        table, columns = matrix.table, matrix.columns
        if matrix.label is None or not table.header.line:
            raise InputError("a matrix of setups needs the families' names above it and to its left")
        ends = [(row.cell(matrix.label), table.header.cells[at]) for row in table.rows for at in columns]
        cells, places = table.cells(columns), [""] * len(ends)
        stated = heading(table.header.cells[matrix.label])[1]
    blank = Cells(["" if NOTHING.fullmatch(text) else text for text in cells.texts], *cells[1:])
    times, lookup = np.nan_to_num(links.in_own_unit(workflow, blank, stated)), Lookup(families)

    def family(name: str) -> str:
        if NOTHING.fullmatch(name) and lookup.get(name) is None:
            return ""
        return name if (index := lookup.get(name)) is None else families[index]

    for at, (pair, place) in enumerate(zip(ends, places, strict=True)):
        if not (found := machines_called(place, machines) if place.strip("*") else [-1]):
            raise InputError(f"{cells.place(at)} is for the unknown machine {shown(place)}")
        workflow.setups += [(machine, family(pair[0]), family(pair[1]), times[at]) for machine in found]
    for name in sorted({*families} - {family(name) for pair in ends for name in pair})[:1]:
        if not any("*" in pair for pair in ends):
            raise InputError(f"the setups lack the family {shown(name)}: add it, if need be with times of 0")


def setup_arguments(workflow: Workflow, machines: int) -> dict[str, np.ndarray]:
    """`Problem.create`'s, in the file's unit. A later row of `workflow.setups` replaces an earlier one."""
    index = {name: at for at, name in enumerate(dict.fromkeys(filter(None, workflow.arguments["family"])))}
    # The last row is for a machine's first task.
    table, every = np.zeros((machines, len(index) + 1, len(index))), np.arange(len(index) + 1)
    for machine, before, after, time in workflow.setups:
        on = slice(None) if machine < 0 else machine
        for target in index.values() if after == "*" else [index[after]] if after in index else ():
            rows = (
                every != target
                if before == "*"
                else every == (index.get(before, -1) if before else len(index))
            )
            table[on, rows & (after != "*" or every != target), target] = time
    return {"setups": table[:, :-1], "first_setup": table[:, -1]}
