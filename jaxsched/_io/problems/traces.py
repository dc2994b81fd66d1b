"""What the readers of Nextflow's and Slurm's tables share. Such a table's fields have fixed names."""

import collections
import dataclasses
import re
from collections.abc import Mapping, Sequence

from jaxsched._io.problems import layout
from jaxsched._io.problems.layout import Layout
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text.sheet import Table

_ADDED = "predecessors", "successors", "due", "deadline", "release", "keeps"


def plain(name: str) -> str:
    """A field's name without what a spreadsheet's user may have changed: `Job ID` is `JobID`."""
    return re.sub(r"[\s_-]", "", name.lower())


def fields_of(table: Table) -> list[str]:
    return list(map(plain, table.header.cells))


def field(table: Table, *names: str) -> int | None:
    """The column of the first of these fields that holds anything."""
    header = fields_of(table)
    columns = (header.index(name) for name in map(plain, names) if name in header)
    return next((at for at in columns if any(table.texts(at))), None)


def texts(table: Table, *names: str) -> list[str]:
    """The cells of that column, or empty ones."""
    return [""] * len(table.rows) if (at := field(table, *names)) is None else table.texts(at)


def named_by_user(hints: Hints) -> set[str]:
    """The fields to which the user has given a role, in lower case."""
    return {name.lower() for names in hints.columns.values() for name in names}


def laid_out(table: Table, fields: Mapping[str, Sequence[str]], hints: Hints) -> Layout:
    """Gives each role to the first of its `fields` that is there, unless the user named a column for it."""
    columns, taken = dict(hints.columns), named_by_user(hints)
    for role, names in fields.items():
        if (at := field(table, *(name for name in names if name not in taken))) is not None:
            columns.setdefault(role, [table.header.cells[at]])
    chosen = layout.of_table(table, dataclasses.replace(hints, columns=columns))
    chosen.is_trace = True
    # Other fields would be misread: Nextflow's `time` is a limit. A user may add these few.
    kept = chosen.named.union(*(chosen.of[role] for role in _ADDED))
    for listed in chosen.of.values():
        listed[:] = [at for at in listed if at in kept]
    chosen.of["ignore"] += [at for at in range(len(table.header.cells)) if at not in kept]
    return chosen


def number_repeats(table: Table, column: int) -> None:
    names = table.texts(column)
    counts, seen = collections.Counter(names), collections.Counter[str]()
    for row, name in zip(table.rows, names, strict=True):
        if name and counts[name] > 1:
            seen[name] += 1
            row.cells[column] = f"{name} #{seen[name]}"
