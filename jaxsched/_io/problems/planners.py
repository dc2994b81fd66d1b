"""What the tables of project planners say beyond tasks and links: people and progress."""

import collections
import re

import numpy as np

from jaxsched._io.problems import links
from jaxsched._io.problems.dependencies import NOTHING, loosely
from jaxsched._io.problems.layout import Layout
from jaxsched._io.problems.roles import CANCELLED, NO, OPEN, SURE, YES
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text.values import number, shown
from jaxsched._model.errors import InputError

_NOBODY = {"unassigned", "tbd", "tba", "any", "anyone", "?"}
# A name, and in brackets a share of that person's time or an amount of some material.
_ASSIGNMENT = re.compile(r"([^,;|\[]+)(?:\[([^\]]*)\])?")


def is_project(layout: Layout) -> bool:
    """Whether the table has a planner's columns, and none of a cluster's."""
    names = [header.name for header in layout.headers]
    has_ids = any(name.split()[-1:] in (["id"], ["nr"]) for name in names)
    has_links = any(
        re.search(r"predecess[eo]\w*s$|vorganger$|^predecesor|predecessor details", name) for name in names
    )
    is_planned = has_links or bool(layout.link_tables) or "resource names" in names
    return has_ids and is_planned and not (layout.is_trace or layout.of["cores"] or layout.of["memory"])


def inactive_rows(layout: Layout) -> list[int]:
    rows, table = set(), layout.table
    for column, words in (
        *((at, {*NO, "0"}) for at in layout.use("active")),
        *((at, CANCELLED) for at in layout.of["done"][:1]),
    ):
        rows |= {row for row, cell in enumerate(table.texts(column)) if cell.casefold() in words}
        if len(rows) == len(table.rows):
            raise InputError(f"no task is active in column {table.title(column)}")
    return sorted(rows)


def mind_progress(layout: Layout, workflow: Workflow) -> None:
    """Leaves of each task the time that it still needs. If all is done, the table is the record of a run."""
    times, done = workflow.times, np.zeros(len(workflow.times))
    for column in layout.of["done"]:
        done = np.maximum(done, _shares_done(layout, column))
    for column in layout.use("remaining"):
        left = links.in_own_unit(workflow, layout.table.cells([column]), layout.headers[column].unit)
        whole = np.nanmin(times, axis=1)
        done = np.where(np.isnan(left) | (whole == 0), done, 1 - left / np.where(whole, whole, 1))
    if done.min() < 1 and done.any():
        workflow.times = np.multiply(times, 1 - done[:, None], times.copy(), where=times < np.inf)
        workflow.done, layout.used["the share that is done"] = done.clip(0), layout.of["done"]


def _shares_done(layout: Layout, column: int) -> np.ndarray:
    """`[rows]` from 0 to 1. Numbers are per cent, unless none is over 1 and no sign says so."""
    table = layout.table
    texts = [cell.casefold() for cell in table.texts(column)]
    said = ["100" if text in YES else "" if text in NO | OPEN else text.rstrip("% ") for text in texts]
    way_out = f"; to plan without it, say {layout.option('ignore', [column])}"
    try:
        done = np.nan_to_num(table.cells([column])._replace(texts=said).numbers())
    except InputError as error:
        raise InputError(f"{error}{way_out}") from None
    for row in np.flatnonzero(done > 100)[:1].tolist():
        raise InputError(f"{table.place(row, column)} is {shown(texts[row])}, which is over 100%{way_out}")
    return done if done.max() <= 1 and "%" not in "".join(texts) else done / 100


def add_people(layout: Layout, workflow: Workflow) -> None:
    """Each person is a pool. Of a crew there are as many as the file says, or its largest task asks for."""
    table, shares = layout.table, collections.defaultdict[str, dict[int, float]](dict)
    for column in layout.of["people"][:1]:
        header, spelling = layout.headers[column], dict[str, str]()
        is_sure = header.rank == SURE or (workflow.is_project and header.name.startswith("resource"))
        if column not in layout.named and not is_sure:
            return
        layout.use("people")
        for row, cell in enumerate(table.texts(column)):
            for name, amount in _ASSIGNMENT.findall(cell):
                is_nobody = NOTHING.fullmatch(name := name.strip()) or loosely(name) in _NOBODY
                # MS Project writes a crew's share in per cent, or as a bare count.
                if not is_nobody and re.fullmatch(r"[\d.,]*\s*%?", amount):
                    share = number(amount.rstrip("% ").replace(",", ".") or 1, table.place(row, column))
                    shares[spelling.setdefault(loosely(name), name)][row] = share / (
                        100 if "%" in amount else 1
                    )
    if needs := {name: np.bincount([*own], [*own.values()], len(table.rows)) for name, own in shares.items()}:
        pools = {name: max(need.max(), layout.crews.get(name, 1)) for name, need in needs.items()}
        workflow.arguments |= {"needs": needs, "pools": pools}
