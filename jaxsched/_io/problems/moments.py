"""The columns that say when a task may start or must end, as times from the plan's start or as dates."""

import datetime
import re
from collections.abc import Callable

import numpy as np

from jaxsched._io.problems import links, timescales
from jaxsched._io.problems.layout import Layout
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import dates
from jaxsched._io.text.sheet import Table, heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY

ROLES = "release", "due", "deadline", "constraint_date"
# What each limit is without a cell, and how two of them for one task combine.
LIMITS: dict[str, tuple[float, Callable[..., np.ndarray]]] = {"release": (0.0, np.fmax)}
LIMITS |= dict.fromkeys(("due", "deadline", "latest_start", "fixed_start"), (np.inf, np.fmin))
# The constraints of MS Project and of Primavera: which limit each sets, and whether its date is a finish.
_CONSTRAINTS = {
    r"start no earlier than|start on or after|snet|cs msoa": ("release", False),
    r"finish no earlier than|finish on or after|fnet|cs meoa": ("release", True),
    r"start no later than|start on or before|snlt|cs msob": ("latest_start", False),
    r"finish no later than|finish on or before|fnlt|cs meob": ("deadline", True),
    r"must start on|start on|mandatory start|mso|cs mso|cs mandstart": ("fixed_start", False),
    r"must finish on|finish on|mandatory finish|mfo|cs meo|cs mandfin": ("fixed_start", True),
    r"as (?:soon|late) as possible|asap|alap|cs alap|none|na|": ("", False),
}


def has_dates(layout: Layout, *roles: str) -> bool:
    columns = (at for role in roles for at in layout.of[role][:1])
    return any(dates.is_date(cell) for at in columns for cell in layout.table.texts(at))


def dates_in(layout: Layout, table: Table, column: int) -> dates.Moments:
    dated = [at for role in (*ROLES, "start", "finish") for at in layout.of[role]]
    return dates.parse_all(table.cells([column]), [cell for at in dated for cell in layout.table.texts(at)])


def find_start(layout: Layout, workflow: Workflow, hints: Hints) -> None:
    """A plan begins with the first start or release that the file gives, unless some work is done."""
    is_needed = has_dates(layout, "release", "deadline", "constraint_date")
    is_wanted = is_needed or workflow.is_project or (workflow.names_unit and has_dates(layout, "due"))
    role = next((role for role in ("start", "release") if has_dates(layout, role)), None)
    if (
        "start" in {**hints.calendar, **workflow.calendar}
        or not is_wanted
        or not role
        or workflow.done is not None
    ):
        return
    try:
        start = min(filter(None, dates_in(layout, layout.table, layout.of[role][0])))
    except InputError:
        return  # Whatever needs the start then asks for it.
    if is_needed or workflow.names_unit or not hints.machines:
        timescales.require_unit(workflow, f"column {layout.titles(layout.of[role][:1])} holds dates")
        workflow.calendar["start"], layout.used[role] = start, layout.of[role][:1]
        workflow.assumptions.append(f"the plan begins with the file's first {role}, unless --start is given")


def limits_in(
    layout: Layout, table: Table, workflow: Workflow, hints: Hints, times: np.ndarray
) -> dict[str, np.ndarray]:
    """Each of the `LIMITS` for the rows of `table`, whose tasks take these times. NaN is none."""
    found = {name: np.full(len(table.rows), np.nan) for name in LIMITS}

    def moments(column: int, ends: bool | np.ndarray) -> np.ndarray:
        try:
            return _moments(layout, table, column, np.broadcast_to(ends, len(table.rows)), workflow, hints)
        except InputError as error:
            raise InputError(
                f"{error}. To plan without it, say {layout.option('ignore', [column])}"
            ) from None

    for role in "release", "due", "deadline":
        for column in layout.of[role][:1]:
            found[role] = moments(column, role != "release")
    if (kinds := layout.first("constraint")) is not None:
        limit, ends = np.array(
            [_constraint(layout, table, row, kinds) for row in range(len(times))], object
        ).T
        dated, ends = layout.first("constraint_date"), ends.astype(bool)
        when = np.full(len(times), np.nan) if dated is None else moments(dated, ends)
        for row in np.flatnonzero((limit != "") & np.isnan(when))[:1].tolist():
            raise InputError(
                f"{table.place(row, kinds)} needs a 'Constraint Date'. To plan without it, say "
                f"{layout.option('ignore', [kinds])}"
            )
        when = np.maximum(when - np.where(ends & (limit != "deadline"), times, 0), 0)
        for name, (_, tighter) in LIMITS.items():
            found[name] = tighter(found[name], np.where(limit == name, when, np.nan))
    return found


def _constraint(layout: Layout, table: Table, row: int, column: int) -> tuple[str, bool]:
    cell = table.rows[row].cell(column)
    for pattern, meaning in _CONSTRAINTS.items():
        if re.fullmatch(pattern, heading(cell)[0]):
            return meaning
    way_out = layout.option("ignore", [column, *layout.of["constraint_date"]])
    raise InputError(
        f"{table.place(row, column)} is {shown(cell)}, but must read like 'Start No Earlier Than'. "
        f"To plan without it, say {way_out}"
    )


def _moments(
    layout: Layout, table: Table, column: int, ends: np.ndarray, workflow: Workflow, hints: Hints
) -> np.ndarray:
    """Times from the plan's start. A bare date is the beginning of its day, or where it `ends`, the end."""
    cells = table.cells([column])
    if not any(map(dates.is_date, cells.texts)):
        cells = cells._replace(texts=["" if dates.is_none(text) else text for text in cells.texts])
        for at in (at for at, text in enumerate(cells.texts) if ":" in text):
            raise InputError(
                f"{cells.place(at)} may be a time of day: give a date, or the time from the start"
            )
        header = layout.headers[column]
        for at in (at for at, text in enumerate(cells.texts) if re.fullmatch(r"[45]\d{4}([.,]\d+)?", text)):
            if not header.unit and ("date" in header.name or workflow.is_project):
                raise InputError(
                    f"{cells.place(at)} may be a spreadsheet's number for a date: write it as 2027-01-04"
                )
        return links.in_own_unit(workflow, cells, layout.headers[column].unit)
    found = dates_in(layout, table, column)
    timescales.require_unit(workflow, f"column {table.title(column)} holds dates")
    scale = timescales.timescale_of(workflow, hints)
    if not scale or not scale.start:
        first = min(filter(None, found)).date()
        raise InputError(
            f"column {table.title(column)} holds dates: say when the plan begins, as in --start {first}"
        )

    def time(moment: datetime.datetime, text: str, is_end: bool) -> float:
        rest = datetime.timedelta(seconds=DAY * (is_end and not dates.has_clock(text) and moment.year < 9999))
        return max(scale.time_at(moment.replace(tzinfo=None) + rest), 0)

    rows = zip(found, cells.texts, ends.tolist(), strict=True)
    return np.array([time(moment, text, end) if moment else np.nan for moment, text, end in rows])
