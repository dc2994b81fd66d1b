"""What the tables of project planners say beyond tasks and links: people, progress and working days."""

import collections
import re

import numpy as np

from jaxsched._io.problems.dependencies import NOTHING, loosely
from jaxsched._io.problems.layout import Layout
from jaxsched._io.problems.roles import NO, YES
from jaxsched._io.text.sheet import Table
from jaxsched._io.text.values import number, shown
from jaxsched._model.errors import InputError

WORKING_DAY = 8 * 3600.0
_NOBODY = {"unassigned", "tbd", "tba", "any", "anyone", "?"}
# A name, and in brackets a share of that person's time or an amount of some material.
_ASSIGNMENT = re.compile(r"([^,;|\[]+)(?:\[([^\]]*)\])?")


def is_project(layout: Layout) -> bool:
    """Whether the table has a planner's columns, and none of a cluster's."""
    names = {header.name for header in layout.headers}
    has_ids = any(name.split()[-1:] == ["id"] for name in names)
    has_links = any(name.endswith("predecessors") for name in names)
    return has_ids and has_links and not layout.of["cores"] and not layout.of["memory"]


def inactive_rows(table: Table, column: int) -> list[int]:
    return [row for row, cell in enumerate(table.texts(column)) if cell.casefold() in (*NO, "0")]


def shares_done(layout: Layout, column: int) -> np.ndarray:
    """`[rows]` from 0 to 1. Numbers are per cent, unless none is over 1 and no sign says so."""
    table = layout.table
    texts = [cell.casefold() for cell in table.texts(column)]
    said = ["100" if text in YES else "" if text in NO else text.rstrip("% ") for text in texts]
    way_out = f"; to plan without it, say {layout.option('ignore', [column])}"
    try:
        done = np.nan_to_num(table.cells([column])._replace(texts=said).numbers())
    except InputError as error:
        raise InputError(f"{error}{way_out}") from None
    for row in np.flatnonzero(done > 100)[:1].tolist():
        raise InputError(f"{table.place(row, column)} is {shown(texts[row])}, which is over 100%{way_out}")
    return done if done.max() <= 1 and "%" not in "".join(texts) else done / 100


def people(table: Table, column: int) -> dict[str, np.ndarray]:
    """`[rows]` for each person who has several tasks: the share of their time that each takes."""
    spelling: dict[str, str] = {}
    shares: dict[str, dict[int, float]] = collections.defaultdict(dict)
    for row, cell in enumerate(table.texts(column)):
        for name, amount in _ASSIGNMENT.findall(cell):
            is_nobody = NOTHING.fullmatch(name := name.strip()) or loosely(name) in _NOBODY
            if not is_nobody and (not amount or amount.endswith("%")):
                share = number(amount[:-1].strip(), table.place(row, column)) / 100 if amount else 1.0
                shares[spelling.setdefault(loosely(name), name)][row] = share
    return {
        name: np.bincount([*own], [*own.values()], len(table.rows))
        for name, own in shares.items()
        if len(own) > 1
    }
