"""Where in a sheet the table of tasks begins and ends."""

import re
from collections.abc import Collection

from jaxsched._io.problems import grid, roles
from jaxsched._io.problems.layout import LABELS
from jaxsched._io.problems.roles import HINTED
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import decimals
from jaxsched._io.text.sheet import TOP_ROWS, Row, Sheet, Table


def find_table(sheet: Sheet, hints: Hints) -> tuple[Table, list[str]]:
    """The table of tasks without what stands above and below it, and warnings."""
    top = sheet.rows[:TOP_ROWS]
    scores = [_evidence(row, hints) for row in top]
    position: int | None = scores.index(max(scores))
    if max(scores) < 2 and not (all(len(row.cells) == 1 for row in top) and scores[0]):
        position = grid.header_position(sheet)
    if position is None:
        return grid.headless(sheet), []
    header = sheet.rows[position]
    rows = [row for row in sheet.rows[position + 1 :] if row.cells != header.cells]
    warnings = []
    if (end := _second_table(header, rows)) is not None:
        warnings.append(f"another table begins on line {rows[end].line}, and was left out")
        del rows[end:]
    warnings += _join_run_on(header, rows, hints)
    return Table(header, rows, sheet.usual_mark), warnings


def under_titles(table: Table, *names: Collection[str]) -> Table:
    """Primavera has a row of codes above that of the titles, which then count."""
    return Sheet(table.rows, table.usual_mark).headed_by(*names) or table


def _evidence(row: Row, hints: Hints) -> int:
    """How much a row looks like the header of a list of tasks; from 2 on it can be one."""
    wanted = {name.casefold() for names in hints.columns.values() for name in names}
    found = {
        header.role
        for cell in row.cells
        if re.match(r"[^\W\d_]|\(\*", cell) and (header := roles.of(cell)).rank < HINTED
    }
    kinds = LABELS, ("time", "cost", "estimate", "stages", "finish"), ("predecessors", "parent")
    score = sum(not found.isdisjoint(kind) for kind in kinds)
    score += 2 * any(cell.casefold() in wanted for cell in row.cells)
    return min(score, 2) if any(map(decimals.is_number, row.cells)) else score


def _second_table(header: Row, rows: list[Row]) -> int | None:
    """Where a table of something else begins, such as the people under GanttProject's tasks."""
    for at in range(1, len(rows)):
        row = rows[at]
        apart = row.line > rows[at - 1].line + 1 or row.cells[0] == header.cells[0] != ""
        titled = sum(map(bool, row.cells)) == 1 and at + 1 < len(rows)
        cells = [cell for cell in (rows[at + 1] if titled else row).cells if cell] if apart else []
        if len(cells) > 1 and not any(cell[0].isdigit() for cell in cells):
            found = [roles.of(cell).role for cell in cells]
            if {*found} & {*LABELS, "people", "machine"} and not {*found} & {"time", "predecessors"}:
                return at
    return None


def _join_run_on(header: Row, rows: list[Row], hints: Hints) -> list[str]:
    """Without quotes, a list of predecessors runs on into the cells that have no header."""
    lines = []
    for at, cell in enumerate(header.cells):
        lists_tasks = roles.of(cell).role == "predecessors" or cell in hints.columns.get("predecessors", ())
        if not lists_tasks or header.cell(at + 1):
            continue
        end = next((later for later in range(at + 1, len(header.cells)) if header.cells[later]), None)
        for row in rows:
            if row.cell(at) and row.cell(at + 1):
                pieces = row.cells[at:end]
                row.cells[at:end] = [",".join(filter(None, pieces)), *[""] * (len(pieces) - 1)]
                lines.append(row.line)
    return [
        f"cells without a header were read as more predecessors, first on line {line}" for line in lines[:1]
    ]
