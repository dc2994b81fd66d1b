"""Rows that are no tasks, since they sum up others: totals, and the headings of an outline."""

import collections
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxsched._io.problems import dependencies
from jaxsched._io.problems.dependencies import Link, Lookup
from jaxsched._io.problems.layout import LABELS, Layout
from jaxsched._io.problems.roles import SURE
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.sheet import Row
from jaxsched._io.text.values import TOTAL, shown
from jaxsched._model.errors import InputError

# Any other word beside that for a total may be a task's own, as in "Total station survey".
_OF_TIME = r"(?:(?:all|overall|project|of|run|time|duration|effort|hours|days|tasks?|\([^()]*\)) ?)*"
# A task may well be called so, and happen to take that long. So these count only where they end the table.
_STATISTICS: dict[str, Callable[..., np.ndarray]] = {
    r"sum|somme|suma": np.sum,
    rf"{_OF_TIME}(?:average|avg|mean|mittelwert|moyenne) ?{_OF_TIME}": np.mean,
    r"median": np.median,
    r"max(?:imum)?": np.max,
    r"min(?:imum)?": np.min,
}


def totals(layout: Layout, times: np.ndarray) -> list[int]:
    """The rows that have no name or are called a total or a mean, are one, and take no part in the graph.

    Args:
        times: `[rows, columns]`.
    """
    if layout.is_trace:
        return []
    table, links = layout.table, layout.of["predecessors"] + layout.of["successors"]
    labels = [at for role in (*LABELS, "text") for at in layout.of[role]]
    linked, numbers = dependencies.cited(table, links), np.nan_to_num(times, posinf=0)

    def name_if_apart(row: Row) -> str | None:
        names = [row.cell(column) for column in labels if row.cell(column)]
        is_linked = linked.intersection(names) or any(re.search(r"\w", row.cell(column)) for column in links)
        words = [name for name in names if not name.isdecimal()] or names
        return None if is_linked or not labels else " ".join(words).lower().strip(" :.")

    def statistic(name: str | None) -> Callable[..., np.ndarray] | None:
        return next(
            (measure for word, measure in _STATISTICS.items() if re.fullmatch(word, name or "")), None
        )

    names = [name_if_apart(row) for row in table.rows]
    end = len(names)
    while end > max(1, len(names) - len(_STATISTICS) - 1) and (
        statistic(names[end - 1]) or TOTAL.search(names[end - 1] or "")
    ):
        end -= 1
    # A total is of the rows since the last one, of all tasks, or by mistake of all rows.
    before = numbers.cumsum(axis=0) - numbers
    found: list[int] = []
    section = left_out = np.zeros(numbers.shape[1])
    for at, name in enumerate(names):
        if at and name is not None and (TOTAL.search(name) or (not name and at > 1)):
            results = [before[at] - section, before[at] - left_out, before[at]]
            # Any task may take as long as the one before it.
            if not re.fullmatch(_OF_TIME, TOTAL.sub("", name).strip()) and not name.endswith("total"):
                results = [result for result in results if not np.allclose(result, numbers[at - 1])]
            results += [numbers[at]] * bool(name and np.isnan(times[at]).all())
        elif at >= end and (measure := statistic(name)) and (at > 1 or measure is np.sum):
            results = [measure(np.delete(numbers[:at], found, axis=0), axis=0)]
        else:
            continue
        if any(np.allclose(numbers[at], result, rtol=0.015) for result in results):
            section, left_out = before[at] + numbers[at], left_out + numbers[at]
            found.append(at)
    return found


def outline(
    layout: Layout, lookup: Lookup, times: np.ndarray, links: list[Link]
) -> tuple[int, list[int]] | None:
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
            above = [found[0][0] if found else -1 for found in dependencies.listed(table, column, lookup)]
        if max(above) < 0:
            continue
        if sure or (_sums_up(above, times, links) and (role == "parent" or _branches(above))):
            return column, above
        if role == "parent":
            raise InputError(
                f"column {table.title(column)} may hold more predecessors or the headings of an outline: "
                f"say {layout.option('predecessors', [column])} or {layout.option('parent', [column])}"
            )
    if not (found := _shown_by_names(layout, times, links)):
        _refuse_marked(layout)
    return found


def _shown_by_names(layout: Layout, times: np.ndarray, links: list[Link]) -> tuple[int, list[int]] | None:
    """An outline of indented names, or of numbers such as 1.2. It counts only if its times bear it out."""
    table = layout.table
    for column in layout.of["task"] + layout.of[None] + layout.of["text"]:
        cells, is_label = table.texts(column), column in layout.of["task"]
        indents = [row.indent(column) // 2 for row in table.rows] if is_label else []
        is_numbered = any("." in cell for cell in cells) and all(
            re.fullmatch(r"[\d.]+", cell) for cell in cells
        )
        if not is_numbered and not any(indents):
            continue
        above = _by_number(cells) if is_numbered else _by_level(indents)
        counts_on = is_numbered and _counts_on(cells, above)
        if not _branches(above) or not (is_label or counts_on):
            continue
        if _sums_up(above, times, links):
            return column, above
        if column not in layout.named and counts_on:
            raise InputError(
                f"column {table.title(column)} shows an outline, but its headings do not take as long as "
                f"their rows: say {layout.option('wbs', [column])} if they are no "
                f"tasks, and else {layout.option('task' if is_label else 'ignore', [column])}"
            )
    return None


def _counts_on(cells: list[str], above: list[int]) -> bool:
    """Whether the rows under each heading follow it, and are numbered from 1. Measurements are not."""
    seen = collections.Counter[int]()
    for row, head in enumerate(above):
        seen[head] += 1
        if head >= 0 and (head > row or cells[row].rstrip(".").rpartition(".")[2] != str(seen[head])):
            return False
    return True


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


def headings(row: int, above: list[int]) -> Iterator[int]:
    """The headings that a row is under, the nearest first."""
    for _ in range(sizes.NESTING + 1):
        if (row := above[row]) < 0:
            return
        yield row
    raise InputError(f"the outline goes round in a circle, or is nested more than {sizes.NESTING} deep")


def _branches(above: list[int]) -> bool:
    """Whether some heading has several rows. One row may take as long as that before it by chance."""
    heads = [head for head in above if head >= 0]
    return len({*heads}) < len(heads)


def _sums_up(above: list[int], times: np.ndarray, links: list[Link]) -> bool:
    """Whether each heading has no time, or one that its rows could take, and none of them waits for it."""
    time = np.nan_to_num(times).max(axis=1)
    under = np.flatnonzero(np.array(above) >= 0)
    heads = np.array(above)[under]
    most, whole = np.zeros(len(time)), np.bincount(heads, time[under], len(time))
    np.maximum.at(most, heads, time[under])
    fits = (time == 0) | ((most <= time) & ((time <= whole * 1.01) | (whole == 0)))
    return bool(fits[heads].all()) and not any(above[child] == parent for parent, child, *_ in links)


def without_headings(above: list[int], links: list[Link], names: list[str]) -> list[Link]:
    """A link from a heading's finish is one from its last tasks, and one to its start is to its first."""
    under = collections.defaultdict(list)
    chains = [set(headings(row, above)) for row in range(len(above))]
    for row, head in enumerate(above):
        under[head].append(row)
    # Of each heading, the rows that end before another of its rows, and those that start after one.
    inner: dict[str, set[tuple[int, int]]] = {"F": set(), "S": set()}
    for before, after, kind, _ in (link for link in links if not link[3].startswith("-")):
        for head in chains[before] & chains[after]:
            inner["F"] |= {(head, before)} if kind in ("", "FS", "FF") else set()
            inner["S"] |= {(head, after)} if kind in ("", "FS", "SS") else set()

    def ends(head: int, row: int, point: str) -> list[int]:
        if (head, row) in inner[point]:
            return []
        return [end for below in under[row] for end in ends(head, below, point)] if row in under else [row]

    found: list[Link] = []
    for before, after, kind, lag in links:
        if before in chains[after] or after in chains[before]:
            raise InputError("a row of the outline is linked to its own heading, which is a cycle")
        points = kind or "FS"
        sources, targets = ends(before, before, points[0]), ends(after, after, points[1])
        # Which of several tasks starts first, or ends last, is known only in a plan.
        is_open = (points[0] == "S" and len(sources) > 1) or (points[1] == "F" and len(targets) > 1)
        if is_open or (lag.endswith("%") and before in under):
            raise InputError(
                f"the {points} link from {shown(names[before])} to {shown(names[after])} is of a heading "
                "with several tasks: link one of those instead"
            )
        sizes.check_size(edges=len(found) + len(sources) * len(targets))
        found += [(u, v, kind, lag) for u in sources for v in targets]
    return found
