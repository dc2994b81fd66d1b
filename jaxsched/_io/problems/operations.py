"""Tables of a workshop: a row for each operation of a job, and the machine that a task needs."""

import collections
import itertools
import re

import numpy as np

from jaxsched._io.problems.dependencies import loosely
from jaxsched._io.problems.layout import Layout, machines_called
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import sizes
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError

_ANYWHERE = {"", "-", "--", "*", "any", "all", "n/a", "na", "none"}


def jobs_in(layout: Layout) -> list[str] | None:
    """Each row's job, if some have several rows. A spreadsheet often names a job only in its first."""
    cells = [cell for column in layout.of["job"][:1] for cell in layout.table.texts(column)]
    jobs: list[str] = []
    for cell in cells:
        jobs.append(cell or (jobs[-1] if jobs else ""))
    return jobs if len({*jobs}) < len(jobs) else None


def find(
    layout: Layout, jobs: list[str] | None, label: int | None
) -> tuple[list[str], list[tuple[int, int]], list[int]] | None:
    """If a job's rows run in turn: each row's name, the pairs of such rows, and the columns that say so.

    Args:
        label: the column that gives each row a name of its own, if one does.
    """
    table, job, step = layout.table, layout.first("job"), layout.first("operation")
    if job is None or jobs is None:
        return None
    if step is None and label is None:
        step = layout.first("task")
    linked = any(any(table.texts(at)) for at in layout.of["predecessors"] + layout.of["successors"])
    implied = (step is not None or (label is None and layout.of["machine"])) and not (
        linked and label is not None
    )
    if not implied and not layout.named & {job, step}:
        return None
    if not jobs[0]:
        raise InputError(f"{table.place(0, job)} is empty, but must name a job")
    rows = collections.defaultdict(list)
    for row, name in enumerate(jobs):
        rows[name].append(row)
    names = [""] * len(jobs)
    pairs: list[tuple[int, int]] = []
    for name, own in rows.items():
        steps = [str(at + 1) if step is None else table.rows[row].cell(step) for at, row in enumerate(own)]
        for row, text in zip(own, steps, strict=True):
            names[row] = f"{name}/{text}"
        order = list(dict.fromkeys(steps))
        numbered = [re.fullmatch(r"(\D*)(\d{1,9})(?:\.0+)?", text) for text in order]
        if all(numbered) and len({match[1] for match in numbered if match}) == 1:
            order = [match[0] for match in sorted(filter(None, numbered), key=lambda match: int(match[2]))]
        row_of = dict(zip(steps, own, strict=True))
        pairs += itertools.pairwise(row_of[text] for text in order)
    return names, pairs, [job] if step is None else [job, step]


def machines(layout: Layout, column: int, hints: Hints) -> tuple[list[str], np.ndarray]:
    """The machines' names, and `[rows, machines]`, where each row may run. An empty cell means anywhere."""
    table = layout.table
    cells = [
        []
        if cell.casefold() in _ANYWHERE
        else [name for name in map(str.strip, re.split("[,;|]", cell)) if name]
        for cell in table.texts(column)
    ]
    spelling = {loosely(name): name for names in reversed(cells) for name in names}
    way_out = f"or leave the column out with {layout.option('ignore', [column])}"
    if hints.machines:
        names = list(hints.machines)
        indices = {key: machines_called(name, names) for key, name in spelling.items()}
        for key in (key for key in indices if not indices[key]):
            raise InputError(
                f"column {table.title(column)} names {shown(spelling[key])}, which is none of the platform's "
                f"machines: add it, {way_out}"
            )
    else:
        keys = sorted(spelling, key=lambda key: re.sub(r"\d+", lambda digits: digits[0].zfill(12), key))
        names, indices = [spelling[key] for key in keys], {key: [at] for at, key in enumerate(keys)}
        if hints.processors and hints.processors < len(names):
            raise InputError(
                f"column {table.title(column)} names {counted(len(names), 'machine')}, so the tasks "
                f"cannot run on {hints.processors}: give no processor count, {way_out}"
            )
        spare = (name for number in itertools.count(1) if (name := f"other {number}") not in spelling)
        names += itertools.islice(spare, max(hints.processors or 1, len(names)) - len(names))
    sizes.check_size(len(cells), len(names))
    allowed = np.zeros((len(cells), len(names)), bool)
    for row, own in enumerate(cells):
        allowed[row, [at for name in own for at in indices[loosely(name)]] if own else slice(None)] = True
    return names, allowed
