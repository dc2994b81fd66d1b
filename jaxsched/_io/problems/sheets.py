"""Which sheet of a workbook holds the tasks, and what the others add to it."""

import collections

from jaxsched._io.problems import extent, factories, layout, links, roles, tables
from jaxsched._io.problems.dependencies import Lookup
from jaxsched._io.problems.layout import LABELS
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import decimals, workbook
from jaxsched._io.text.sheet import Sheet, Table, heading
from jaxsched._io.text.values import number, shown
from jaxsched._model.errors import InputError

_TASKS = ("task name", "activity id", "task", "task id", "activity", "name")
_PEOPLE = ("resource name", "resource id", "resource", "rsrc id", "resource id name")
_CREWS = ("name", "resource name", "resource id")


def parse(content: bytes, hints: Hints) -> Workflow:
    """With `hints.sheets`, the first holds the tasks, and no sheet that is not named counts."""
    sheets = workbook.parse(content)
    for name in (name for name in hints.sheets if name not in sheets):
        raise InputError(f"there is no sheet {shown(name)}; there are {', '.join(map(shown, sheets))}")
    sheets = {name: sheets[name] for name in hints.sheets} or sheets
    setups = [name for name in sheets if roles.of(name.removesuffix("s")).role == "setup"]
    main = (
        hints.sheets[0]
        if hints.sheets
        else _of_tasks({name: sheets[name] for name in sheets if name not in setups})
    )
    table, warnings = extent.find_table(sheets[main], hints)
    beside, crews, read = [], dict[str, float](), [main, *setups]
    for name, sheet in ((name, sheet) for name, sheet in sheets.items() if name not in read):
        if people := sheet.headed_by(_TASKS[:-1], _PEOPLE):
            table = _with_people(table, extent.under_titles(people, _TASKS, _PEOPLE), hints)
        elif sizes := sheet.headed_by(_CREWS, ("max units",)):
            crews |= _crews(sizes)
        elif linked := links.table_in(sheet):
            beside.append(linked)
        else:
            _refuse_if_about_tasks(name, sheet, table, hints, main)
            continue
        read.append(name)
    workflow = tables.of_table(table, hints, link_tables=beside, crews=crews)
    for name in setups:
        machines = list(workflow.arguments.get("processor_names") or hints.machines)
        factories.add_setup_table(workflow, sheets[name], machines)
    workflow.warnings[:0] = warnings
    if len(sheets) > 1:
        left = "".join(f"; not {shown(name)}" for name in sheets if name not in read)
        workflow.reading.append(f"from the sheets {', '.join(map(shown, read))}{left}")
    return workflow


def _of_tasks(sheets: dict[str, Sheet]) -> str:
    def lists_tasks(sheet: Sheet) -> bool:
        found = [{roles.of(cell).role for cell in row.cells} for row in sheet.rows[: extent.TOP_ROWS]]
        is_timed = any(row & {*LABELS} and row & {"time", "stages"} for row in found)
        return is_timed and not sheet.headed_by(
            _TASKS[:-1], ("resource name", "resource id"), ("units", "role id")
        )

    names = [name for name, sheet in sheets.items() if lists_tasks(sheet)] or list(sheets)
    # A list of links or of assignments may have a time too.
    names = [name for name in names if not sheets[name].headed_by(("source", "from", "successor"))] or names
    if len(names) != 1:
        options = " or ".join(layout.quoted("--sheet ", name) for name in names[:6])
        raise InputError(f"it is not clear which sheet holds the tasks: say {options or '--sheet NAME'}")
    return names[0]


def _labels(table: Table, hints: Hints) -> list[list[str]]:
    of = layout.of_table(table, hints).of
    return [table.texts(at) for role in LABELS for at in of[role]]


def _with_people(table: Table, assignments: Table, hints: Hints) -> Table:
    """The table with a column of each task's people, as MS Project writes it, unless it has one."""
    if any(heading(cell)[0] in ("resource names", "resources") for cell in table.header.cells):
        return table
    task, person, share = map(assignments.column, (_TASKS, _PEOPLE, ("units",)))
    assert task is not None and person is not None
    names = assignments.texts(task)
    own = max(_labels(table, hints), key=lambda labels: len({*labels} & {*names}), default=[])
    lookup, people, counts = Lookup(own), collections.defaultdict(list), collections.Counter(own)
    for at, row in enumerate(assignments.rows):
        if (found := lookup.get(row.cell(task))) is None or counts[own[found]] > 1:
            raise InputError(
                f"the assignment in {assignments.place(at, task)} is for {shown(row.cell(task))}, which is "
                "not "
                "the name of one task: export the tasks with their 'Resource Names'"
            )
        units = row.cell(share) if share is not None else ""
        people[found].append(row.cell(person).replace(",", " ") + f"[{units}]" * bool(units))
    return table.with_column("Resource Names", [",".join(people[at]) for at in range(len(table.rows))])


def _crews(table: Table) -> dict[str, float]:
    name, size = map(table.column, (_CREWS, ("max units",)))
    assert name is not None and size is not None
    return {
        row.cell(name): number(text.rstrip("% "), table.place(at, size)) / (100 if "%" in text else 1)
        for at, row in enumerate(table.rows)
        if decimals.is_number((text := row.cell(size)).rstrip("% "))
    }


def _refuse_if_about_tasks(name: str, sheet: Sheet, table: Table, hints: Hints, main: str) -> None:
    """A sheet that names several tasks says something of them, which we cannot read."""
    names = {
        cell for labels in _labels(table, hints) for cell in labels if cell and not decimals.is_number(cell)
    }
    if len(names & {cell for row in sheet.rows for cell in row.cells}) > 1:
        raise InputError(
            f"the sheet {shown(name)} names tasks too, and may bear on the plan: move its columns to "
            f"{shown(main)}, or say {layout.quoted('--sheet ', main)} to read that alone"
        )
