"""Rows that are no tasks, since they sum up others: totals, and the headings of an outline."""

import collections
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxsched._io.problems import dependencies
from jaxsched._io.problems.dependencies import Lookup
from jaxsched._io.problems.layout import LABELS, Layout
from jaxsched._io.problems.roles import SURE
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.sheet import heading
from jaxsched._model.errors import InputError

_SUM = re.compile(r"\b(?:(?:sub|grand)?totals?|sum|(?:zwischen)?summe|gesamt|totale|somme|suma)\b")
_STATISTICS: dict[re.Pattern[str], Callable[..., np.ndarray]] = {
    re.compile(r"\b(?:average|avg|mean|mittelwert|moyenne)\b"): np.mean,
    re.compile(r"^median$"): np.median,
    re.compile(r"^max(?:imum)?$"): np.max,
    re.compile(r"^min(?:imum)?$"): np.min,
}
_ANY = re.compile("|".join(pattern.pattern for pattern in (_SUM, *_STATISTICS)))

Pairs = list[tuple[int, int]]


def totals(layout: Layout, times: np.ndarray) -> list[int]:
    """The rows that have no name or are called a total or a mean, are one, and take no part in the graph.

    Args:
        times: `[rows, columns]`.
    """
    table, links = layout.table, layout.of["predecessors"] + layout.of["successors"]
    labels = [at for role in (*LABELS, "text") for at in layout.of[role]]
    linked, numbers = dependencies.cited(table, links) - {""}, np.nan_to_num(times)
    is_task, found, section = np.ones(len(times), bool), [], 0
    for at, row in enumerate(table.rows if labels else ()):
        names = [row.cell(column) for column in labels if row.cell(column)]
        unnamed = not names and at > 1
        if not at or not (unnamed or any(_ANY.search(name.lower()) for name in names)):
            continue
        if linked.intersection(names) or any(re.search(r"\w", row.cell(column)) for column in links):
            continue
        name = " ".join(heading(name)[0] for name in names)
        measures = [measure for pattern, measure in _STATISTICS.items() if pattern.search(name)]
        measures += [np.sum] if unnamed or _SUM.search(name) else []
        # A total is of the tasks since the last one, of all tasks, or by mistake of all rows.
        spans = [*(numbers[start:at][is_task[start:at]] for start in (section, 0)), numbers[:at]]
        # Among many tasks, one called "sum counts" may well take as long as the one before it.
        least = 1 if _ANY.fullmatch(name) or "total" in name else 2
        results = [measure(span, axis=0) for span in spans if len(span) >= least for measure in measures]
        is_blank = np.isnan(times[at]).all() and "total" in name
        if is_blank or any(np.allclose(numbers[at], result, rtol=0.015) for result in results):
            is_task[at], section = False, at + 1
            found.append(at)
    return found


def outline(layout: Layout, lookup: Lookup, times: np.ndarray, pairs: Pairs) -> tuple[int, list[int]] | None:
    """The column that nests the rows, if any, and each row's heading: -1 at the top."""
    table = layout.table
    for role in "level", "wbs", "parent":
        if (column := layout.first(role)) is None:
            continue
        cells = table.texts(column)
        sure = column in layout.named or (role != "parent" and layout.headers[column].rank == SURE)
        if role == "level":
            if not sure and not all(map(decimals.is_number, cells)):
                continue
            above = _by_level(table.numbers([column], required=True, signed=True)[:, 0].tolist())
        elif role == "wbs":
            # In Primavera, tasks share the code of a heading that has no row.
            above = _by_number(cells) if len({*cells}) == len(cells) else [-1]
        else:
            above = [found[0] if found else -1 for found in dependencies.listed(table, column, lookup)]
        if max(above) < 0:
            continue
        if sure or _sums_up(above, times, pairs):
            return column, above
        if role == "parent":
            raise InputError(
                f"column {table.title(column)} may hold more predecessors or the headings of an outline: "
                f"say {layout.option('predecessors', [column])} or {layout.option('parent', [column])}"
            )
    if not (found := _shown_by_names(layout, times, pairs)):
        _refuse_marked(layout)
    return found


def _shown_by_names(layout: Layout, times: np.ndarray, pairs: Pairs) -> tuple[int, list[int]] | None:
    """An outline of indented names, or of ids such as 1.2. It counts only if its times bear it out."""
    table = layout.table
    for column in layout.of["task"]:
        cells, indents = table.texts(column), [row.indent(column) // 2 for row in table.rows]
        is_numbered = any("." in cell for cell in cells) and all(
            re.fullmatch(r"[\d.]+", cell) for cell in cells
        )
        if not is_numbered and not any(indents):
            continue
        above = _by_number(cells) if is_numbered else _by_level(indents)
        heads = [head for head in above if head >= 0]
        if len({*heads}) < len(heads) and _sums_up(above, times, pairs):
            return column, above
    return None


def _refuse_marked(layout: Layout) -> None:
    """Raises if a column says which rows are headings, and none says what is under them."""
    for column in layout.of["text"]:
        cells = [cell.casefold() for cell in layout.table.texts(column)]
        if layout.headers[column].name == "summary" and {"yes", "true"} & {*cells}:
            raise InputError(
                f"column {layout.table.title(column)} marks the headings of an outline, but no column says "
                "which rows are under them: export 'Outline Level' too"
            )


def _by_level(levels: Sequence[float]) -> list[int]:
    above: list[int] = []
    for at, level in enumerate(levels):
        head = at - 1
        while head >= 0 and levels[head] >= level:
            head = above[head]
        above.append(head)
    return above


def _by_number(cells: list[str]) -> list[int]:
    """1.2.3 is under 1.2, or under 1 if there is no 1.2. A heading may be written 1.0."""
    paths = [tuple(re.sub(r"(?:\.0)*\.?$", "", cell[:200]).split(".")) for cell in cells]
    row_of = {path: at for at, path in enumerate(paths)}
    return [
        next((row_of[path[:depth]] for depth in range(len(path) - 1, 0, -1) if path[:depth] in row_of), -1)
        for path in paths
    ]


def _headings(row: int, above: list[int]) -> Iterator[int]:
    for _ in range(sizes.NESTING + 1):
        if (row := above[row]) < 0:
            return
        yield row
    raise InputError(f"the outline goes round in a circle, or is nested more than {sizes.NESTING} deep")


def _sums_up(above: list[int], times: np.ndarray, pairs: Pairs) -> bool:
    """Whether each heading has no time, or one that its rows could take, and none of them waits for it."""
    time = np.nan_to_num(times).max(axis=1)
    under = np.flatnonzero(np.array(above) >= 0)
    heads = np.array(above)[under]
    most, whole = np.zeros(len(time)), np.bincount(heads, time[under], len(time))
    np.maximum.at(most, heads, time[under])
    fits = (time == 0) | ((most <= time) & ((time <= whole * 1.01) | (whole == 0)))
    return bool(fits[heads].all()) and not any(above[child] == parent for parent, child in pairs)


def without_headings(above: list[int], pairs: Pairs) -> Pairs:
    """A link from a heading is one from its last tasks, and a link to it is one to its first tasks."""
    under = collections.defaultdict(list)
    chains = [set(_headings(row, above)) for row in range(len(above))]
    for row, head in enumerate(above):
        under[head].append(row)
    # Of each heading, the rows that lead to another of its rows, and those that follow one.
    inner: tuple[set[tuple[int, int]], ...] = set(), set()
    for pair in pairs:
        for head in chains[pair[0]] & chains[pair[1]]:
            for side, row in zip(inner, pair, strict=True):
                side.add((head, row))

    def ends(head: int, row: int, side: int) -> list[int]:
        if (head, row) in inner[side]:
            return []
        return [end for below in under[row] for end in ends(head, below, side)] if row in under else [row]

    found: Pairs = []
    for parent, child in pairs:
        if parent in chains[child] or child in chains[parent]:
            raise InputError("a row of the outline is linked to its own heading, which is a cycle")
        last, first = ends(parent, parent, 0), ends(child, child, 1)
        sizes.check_size(edges=len(found) + len(last) * len(first))
        found += [(u, v) for u in last for v in first]
    return found
