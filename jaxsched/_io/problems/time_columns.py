"""Which columns of a table hold run times: one for a list, or one for each processor. Doubt is refused."""

import re

from jaxsched._io.problems import grid
from jaxsched._io.problems.layout import LABELS, Layout, machines_called
from jaxsched._io.problems.roles import HINTED, SURE, Header
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import decimals, quantities, units
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError

_SUMMARIES = {"total", "sum", "mean", "average", "avg"}
# The letters of textbooks: three estimates of a time, and a job's time, due date, release and weight.
# Of each pair of sets, a table has at least the first and at most the second.
_LETTERS = (*(({*three},) * 2 for three in ("amb", "omp", ("to", "tm", "tp"))), ({"p"}, {*"pdrw"}))
_HARDWARE = re.compile(
    r"\d|\b(?:[cgtn]pu|fpga|dsp|arm|machine|processor|proc|core|node|host|server|device|worker|cloud|edge|on)\b"
)
# These name processors too, but may as well stand beside a list's time.
_SPEEDS = re.compile(
    r"[a-z]|fast(?:er)?|slow(?:er)?|big|little|large|medium|small|local|remote|laptop|cluster"
)


def choose(layout: Layout, hints: Hints) -> None:
    """Leaves one column under "time", or some under "processors". Their rivals go under "other"."""
    of = layout.of
    if of["processors"] and "time" in hints.columns:
        raise InputError("name either the column of the time or those of the processors, not both")
    time = None if of["processors"] else _sure_time(layout)
    if time is None:
        _find_label(layout)
        of["processors"] = of["processors"] or _platform_columns(layout, hints)
    if time is None and not of["processors"]:
        time = _likely_time(layout, hints)
    if time is None and not of["processors"]:
        of["processors"] = _processors(layout, hints)
    # Beside a run time, a bare "weight" says how much a job counts.
    of["weight"] += [at for at in of["cost"] if at != time and layout.headers[at][:2] == ("weight", "")]
    of["cost"] = [at for at in of["cost"] if at not in of["weight"]]
    of["other"] += [at for role in ("time", "cost", "estimate") for at in of.pop(role, ())]
    for role in {*of} - {"processors"}:
        of[role] = [at for at in of[role] if at != time and at not in of["processors"]]
    of["time"] = [] if time is None else [time]


def _sure_time(layout: Layout) -> int | None:
    headers = layout.headers
    times = [at for at in layout.of["time"] if at in layout.named or headers[at].rank < HINTED]
    if not times:
        return None
    best, *rivals = _filled(layout, times) or times
    if best not in layout.named and rivals and headers[rivals[0]].rank == headers[best].rank:
        if headers[best] == headers[rivals[0]]:
            raise InputError(f"there is more than one column named {layout.titles([best])}")
        raise _two_readings(layout, [best, rivals[0]])
    return best


def _filled(layout: Layout, columns: list[int]) -> list[int]:
    return [at for at in columns if any(layout.table.texts(at))]


def _unknown(layout: Layout) -> list[int]:
    """The columns of numbers whose names mean nothing to us. A lone "max" or "low" is one."""
    return sorted(at for at in layout.of[None] + layout.of["estimate"] if layout.table.header.cells[at])


def _find_label(layout: Layout) -> None:
    """Keeps a column that labels the rows, under whatever name, from being taken for a processor."""
    of = layout.of
    pool = sorted(of[None] + of["text"])
    if (
        pool
        and not any(of[role] for role in LABELS)
        and (label := grid.label_of(layout.table, pool)) is not None
    ):
        of[None if label in of[None] else "text"].remove(label)
        of["task"].append(label)


def _platform_columns(layout: Layout, hints: Hints) -> list[int]:
    cells = layout.table.header.cells
    columns = sorted(_unknown(layout) + layout.of["other"] + layout.of["time"])
    found = [at for at in columns if machines_called(cells[at], hints.machines)]
    if found and (stray := [at for at in _filled(layout, _unknown(layout)) if at not in found]):
        raise InputError(
            f"column {layout.titles(stray[:1])} is none of the platform's machines: add it there, "
            f"or say {layout.option('ignore', stray)}"
        )
    return found


def _is_hardware(layout: Layout, column: int) -> bool:
    return bool(_HARDWARE.search(layout.headers[column].name))


def _likely_time(layout: Layout, hints: Hints) -> int | None:
    """The one column that can be the time. None if there is no sign of a list."""
    of, headers = layout.of, layout.headers
    unknown = _filled(layout, _unknown(layout))
    names = {headers[at].name for at in unknown}
    in_letters = len(names) > 1 and any(least <= names <= most for least, most in _LETTERS)
    if in_letters or len(of["estimate"]) > 1 or any(headers[at].rank == SURE for at in of["estimate"]):
        raise _two_readings(layout, sorted(unknown + of["time"]))

    with_unit = [at for at in unknown if _unit_of_processor(headers[at])]
    hinted = of["time"] + (with_unit if len(with_unit) == 1 else [])
    rest = [at for at in unknown if at not in hinted]
    if not hinted:
        if of["cost"] and rest:
            raise _two_readings(layout, sorted(rest + of["cost"]))
        return layout.first("cost")
    may_be_alone = hints.processors in (None, 1) and not hints.machines and len(headers) == 2
    if all(_is_hardware(layout, at) for at in hinted + rest) and (len(hinted + rest) > 1 or may_be_alone):
        of[None] += of.pop("time")
        return None
    if len(hinted) > 1 or any(_is_hardware(layout, at) for at in rest):
        raise _two_readings(layout, sorted(hinted + rest))
    return hinted[0]


def _processors(layout: Layout, hints: Hints) -> list[int]:
    """Columns without a known meaning are processors, unless the rest of the table speaks of a list."""
    of, table, columns = layout.of, layout.table, _unknown(layout)
    # These suit a table of times as well as a list.
    shared = any(
        of[role]
        for role in ("predecessors", "parent", "due", "deadline", "release", "memory", "cores", "data")
    )
    if (
        not _filled(layout, columns)
        and not shared
        and not any(of[role] for role in ("other", "note", "machine", "start", "finish"))
    ):
        raise grid.NoTableError(f"no column under line {table.header.line} holds numbers")
    if not columns:
        raise InputError(
            f"line {table.header.line} has no column for run times: name one with --column time=NAME"
        )
    for at in (at for at in columns if layout.headers[at].name in _SUMMARIES):
        raise InputError(
            f"column {table.title(at)} may be a processor or sum up the others: "
            f"say {layout.option('ignore', [at])}, or name the processors"
        )
    if not table.header.line:
        return columns
    if hints.machines:
        raise _two_readings(
            layout, columns, "are none of the platform's machines, so the table takes no platform"
        )
    if hints.processors not in (None, len(columns)):
        own = counted(len(columns), "processor")
        raise _two_readings(
            layout, columns, f"would be its own {own}, so it cannot be run on {hints.processors}"
        )
    look_so = all(_is_hardware(layout, at) for at in columns)
    may_be = all(_is_hardware(layout, at) or _SPEEDS.fullmatch(layout.headers[at].name) for at in columns)
    numbers = any(
        decimals.is_number(cell) for at in of["other"] + of["note"] + of["start"] for cell in table.texts(at)
    )
    if of["machine"] or not (look_so or (may_be and len(columns) > 1 and not numbers)):
        raise _two_readings(layout, columns)
    return columns


def _two_readings(layout: Layout, columns: list[int], no_processors: str = "") -> InputError:
    """`no_processors` says why the columns cannot be processors, if they cannot."""
    as_list = f"name the run time, as in {layout.option('time', columns[:1])}"
    if no_processors:
        return InputError(
            f"the table's columns of times, {layout.titles(columns)}, {no_processors}; or {as_list}"
        )
    return InputError(
        f"it is not clear what to make of {layout.titles(columns)}: {as_list}, "
        f"or the processors, as in {layout.option('processors', columns)}"
        + f". If they are stages that each job passes, say {layout.option('stages', columns)}"
        * (len(columns) > 1)
    )


def _unit_of_processor(header: Header) -> float | None:
    """A capital letter in brackets rather names a machine."""
    return None if len(header.unit) == 1 and header.unit.isupper() else units.seconds_in(header.unit)


def run_times(layout: Layout, day: float | None, unit: float | None = None) -> quantities.Times:
    """`[rows, columns]`, from the column of the time or those of the processors. `unit` is the user's."""
    table, columns = layout.table, layout.of["time"] or layout.of["processors"]
    headers = [layout.headers[at] for at in columns]
    if layout.of["time"]:
        stated = [units.seconds_in(headers[0].unit)]
        if headers[0].unit and not stated[0]:
            raise InputError(
                f"column {table.title(columns[0])} has the unknown unit {shown(headers[0].unit)}: "
                "give one such as s, min, h, days or weeks, or none"
            )
    else:
        grid.require_cells(table, max(columns))
        stated = [_unit_of_processor(header) for header in headers]
        # Only if every name ends in a unit, as `cpu_ms` and `gpu_s` do, is that no accident.
        endings = [units.seconds_in(header.name.partition(" ")[2].rpartition(" ")[2]) for header in headers]
        stated = endings if all(endings) and not any(stated) else stated
        if any(stated) and not all(stated):
            raise InputError(
                f"column {table.title(columns[stated.index(None)])} needs a unit of time, as others have"
            )
    times = quantities.times(table.cells(columns), stated if any(stated) else [unit] * len(stated), day)
    return times._replace(values=times.values.reshape(-1, len(columns)))
