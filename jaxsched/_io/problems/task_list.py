"""From a table with a row for each task, whose columns have their roles, to a workflow."""

import numpy as np

from jaxsched._io.problems import (
    dependencies,
    factories,
    links,
    moments,
    operations,
    planners,
    summaries,
    task_values,
    timescales,
)
from jaxsched._io.problems.dependencies import Link, Lookup
from jaxsched._io.problems.layout import LABELS, Layout
from jaxsched._io.problems.roles import HINTED, NAMES, SURE
from jaxsched._io.problems.time_columns import choose, run_times
from jaxsched._io.problems.workflow import Hints, Numbering, Workflow
from jaxsched._io.text import decimals, sizes, units
from jaxsched._io.text.sheet import Row
from jaxsched._io.text.values import counted
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY


def parse(layout: Layout, hints: Hints) -> Workflow:
    choose(layout, hints)
    sizes.check_size(len(layout.table.rows), len(layout.of["processors"]) or 1)
    return _Reader(layout, hints).read()


class _Reader:
    """Reads in steps, some of which take rows out of the table.

    Attributes:
        links: between rows.
        headings: by a row's line, the rows of the outline that it is under, the nearest first.
    """

    def __init__(self, layout: Layout, hints: Hints) -> None:
        self.layout, self.table, self.hints = layout, layout.table, hints
        is_project, is_dated = planners.is_project(layout), moments.has_dates(layout, *moments.ROLES)
        on_cluster = layout.is_of_cluster or (bool(hints.machines) and not is_dated)
        self.day = (
            timescales.day_for(hints, is_project, is_dated, on_cluster) or (layout.is_trace and DAY) or None
        )
        self.workflow = Workflow(times=np.zeros(0), is_project=is_project, day=self.day or DAY)
        self.workflow.calendar = dict(layout.calendar)
        self._read_times()
        self.names = [""] * len(self.table.rows)
        self.links: list[Link] = []
        self.headings: dict[int, list[Row]] = {}
        if not layout.of["predecessors"] and not layout.named & {*layout.of["parent"]}:
            # Beside no other links, a task's parent is what it waits for.
            nested = any(layout.headers[at].rank == SURE for at in layout.of["level"]) or any(
                "." in cell for at in layout.of["wbs"] for cell in self.table.texts(at)
            )
            layout.of["predecessors"] = [] if nested else layout.of.pop("parent", [])

    def read(self) -> Workflow:
        layout, workflow, hints = self.layout, self.workflow, self.hints
        self._leave_out(summaries.totals(layout, workflow.times), "adds up the rows above it")
        is_named = self._name_and_link()
        if struck := {*planners.inactive_rows(layout)}:
            self.links = [link for link in self.links if struck.isdisjoint(link[:2])]
            self._leave_out(sorted(struck), "is not active")
        for row in np.flatnonzero(np.isnan(workflow.times))[:1].tolist() if layout.of["time"] else ():
            raise InputError(f"{self.table.place(row, layout.of['time'][0])} is empty")
        timed = layout.titles(layout.of["time"] or layout.of["processors"])
        unit = units.stated(workflow.names_unit and workflow.seconds_per_unit, workflow.day)
        workflow.reading = [
            f"run times {'from' if layout.of['time'] else 'on the processors'} {timed}, {unit}"
        ]
        planners.mind_progress(layout, workflow)
        factories.add_to_times(layout, workflow)
        task_of_row = factories.placed(layout, workflow, hints, self.names)
        self._keep(np.unique(task_of_row, return_index=True)[1].tolist(), task_of_row)
        workflow.task_names = self.names if is_named else None
        self._add_links()
        headings = [self.headings.get(row.line, []) for row in self.table.rows] * bool(self.headings)
        self._add_titles(headings)
        task_values.add(layout, workflow, hints, headings)
        if workflow.names_unit and workflow.day < DAY and not hints.day and "hours" not in layout.calendar:
            workflow.assumptions.append("a day is 8 working hours and a week 5 days, unless --day is given")
        return workflow

    def _read_times(self) -> None:
        workflow = self.workflow
        workflow.times, seconds, longest = run_times(self.layout, self.day, self.hints.unit)
        workflow.seconds_per_unit, workflow.names_unit = seconds or 1.0, bool(seconds)
        workflow.mixes_units = longest is not None
        workflow.shown_unit = "days" if (longest or 0) >= DAY else None

    def _keep(self, rows: list[int], new_row: list[int]) -> None:
        if len(rows) == len(self.table.rows):
            return
        workflow = self.workflow
        self.table.rows = [self.table.rows[row] for row in rows]
        self.names = [self.names[row] for row in rows]
        workflow.jobs = workflow.jobs and [workflow.jobs[row] for row in rows]
        workflow.done = None if workflow.done is None else workflow.done[rows]
        self.links = [(new_row[u], new_row[v], kind, lag) for u, v, kind, lag in self.links]

    def _leave_out(self, rows: list[int], reason: str) -> None:
        if rows:
            more = f" with {counted(len(rows) - 1, 'more such row')}" if len(rows) > 1 else ""
            line = self.table.rows[rows[0]].line
            self.workflow.warnings.append(f"line {line} {reason}, and was left out{more}")
            kept = np.isin(np.arange(len(self.names)), rows, invert=True)
            self._keep(np.flatnonzero(kept).tolist(), (kept.cumsum() - 1).tolist())
            # Those rows may have been the only ones with another unit.
            self._read_times()

    def _label(self) -> tuple[int | None, bool]:
        """The column that names the tasks, and whether it names each once. Links decide between several."""
        layout, table = self.layout, self.table
        if given := [at for at in layout.of["task"] if at in layout.named]:
            return given[0], len({*table.texts(given[0])}) == len(table.rows)
        known = [at for role in LABELS for at in layout.of[role]]
        unknown = layout.of["text"] + layout.of["group"]
        unknown += [at for at in layout.of[None] if not at and not table.header.cells[0]]
        names = [layout.headers[at].name for at in range(len(layout.headers))]
        options = sorted(
            known + sorted(unknown)[: 1 if layout.of["time"] or known else 0],
            key=lambda at: (NAMES.index(names[at]) if names[at] in NAMES else len(NAMES), at),
        )
        unique = [at for at in options if len({*table.texts(at)} - {""}) == len(table.rows)]
        # A repeated name is a fault or a job's operations, whatever other column happens to be unique.
        is_indexed = 0 in unique and not table.header.cells[0] and not {*names} & {*NAMES}
        if known and not {*unique} & {*known} and not is_indexed:
            return next(at for at in options if at in known), False
        cited = dependencies.cited(table, layout.of["predecessors"] + layout.of["successors"])
        cited |= {cell for other in layout.link_tables for row in other.rows for cell in row.cells}
        best = max(unique, key=lambda at: len(cited.intersection(table.texts(at))), default=None)
        return best, best is not None

    def _name_and_link(self) -> bool:
        """Finds the names and dependencies, and resolves an outline. False if there are no names."""
        layout, table = self.layout, self.table
        label, is_unique = self._label()
        self.workflow.jobs = operations.jobs_in(layout)
        if shop := operations.find(layout, self.workflow.jobs, label if is_unique else None):
            self.names, pairs, layout.used["each job's operations in turn"] = shop
            self.links = [(*pair, "", "") for pair in pairs]
            factories.stage_as_machine(layout, self.hints, shop[2][-1])
        if label is not None and (is_unique or not shop):
            self.names, layout.used["names"] = dependencies.names_in(table, label), [label]
        elif not shop:
            if any(any(table.texts(at)) for at in layout.of["predecessors"] + layout.of["successors"]):
                raise InputError(
                    f"line {table.header.line} has no column of task names: say --column task=NAME"
                )
            self.names = [str(row) for row in range(len(table.rows))]
            return False
        lookup = Lookup(self.names)
        self._read_links(lookup)
        self._look_for_more_links(lookup, label)
        if nested := summaries.outline(layout, lookup, self.workflow.times, self.links):
            column, above = nested
            layout.used["the outline"] = [column]
            self.links = summaries.without_headings(above, self.links, self.names)
            self.headings = {
                row.line: [table.rows[head] for head in summaries.headings(at, above)]
                for at, row in enumerate(table.rows)
            }
            self._leave_out(sorted({*above} - {-1}), f"heads other rows in column {table.title(column)}")
        return True

    def _read_links(self, lookup: Lookup) -> None:
        layout, table = self.layout, self.table
        # A column such as "children" may count tasks rather than list them.
        columns = [
            at
            for at in layout.of["predecessors"] + layout.of["successors"]
            if at in layout.named
            or layout.headers[at].rank < HINTED
            or dependencies.lists_tasks(table, at, lookup)
        ]
        # Columns of kinds and lags speak of the links in the first column that has any.
        typed = links.columns_among(table, layout.of["link"]) if columns else []
        said, plain = links.said_in(table, typed), [("", "")] * len(table.rows)
        for column in columns:
            cells = dependencies.listed(table, column, self._cited_by(column) or lookup)
            is_forward = column in layout.of["predecessors"]
            self.links += [
                (*((other, row) if is_forward else (row, other)), kind or usual[0], lag or usual[1])
                for row, (cell, usual) in enumerate(
                    zip(cells, said if column == columns[0] else plain, strict=True)
                )
                for other, kind, lag in cell
            ]
            sizes.check_size(edges=len(self.links))
        for other in layout.link_tables:
            self.links += links.listed_in(other, lookup).links
        layout.used["dependencies"] = columns + typed

    def _cited_by(self, column: int) -> Lookup | None:
        """A column such as "Unique ID Predecessors" cites the one that its name begins with."""
        headers = self.layout.headers
        own = (at for at in self.layout.of["task"] if headers[column].name.startswith(f"{headers[at].name} "))
        return next((Lookup(self.table.texts(at)) for at in own if headers[at].name.endswith(" id")), None)

    def _look_for_more_links(self, lookup: Lookup, label: int | None) -> None:
        """An unread column that lists other tasks holds dependencies, in a direction that we cannot know."""
        layout = self.layout
        names = (self.table.texts(at) for at in layout.of["task"] if at != label)
        lookups = [lookup, *(Lookup(own) for own in names if len({*own}) == len(own))]
        for at in sorted(layout.of[None] + layout.of["text"]):
            if at != label and any(dependencies.lists_tasks(self.table, at, one) for one in lookups):
                raise InputError(
                    f"column {self.table.title(at)} lists tasks: if each row waits for them, say "
                    f"{layout.option('predecessors', [at])}; else {layout.option('ignore', [at])}"
                )

    def _add_links(self) -> None:
        """A link to a task that has begun has done its work, and so has one from a start that is past."""
        workflow, found = self.workflow, list(dict.fromkeys(self.links))
        if (done := workflow.done) is not None:
            found = [
                (u, v, kind, "" if done[v] else lag)
                for u, v, kind, lag in found
                if kind in ("", "FS") or not (done[v] >= 1 or (done[v] and kind == "SS"))
            ]
        data = task_values.sizes_in(self.layout, "data", workflow)
        workflow.outputs, sent = data, [0.0] * len(self.names) if data is None else data.tolist()
        links.add(workflow, found, [sent[link[0]] for link in found], self.table.usual_mark)
        Numbering(self.names)

    def _add_titles(self, headings: list[list[Row]]) -> None:
        """Tasks that are linked by an id are shown by their name, and grouped by their heading or job."""
        layout, workflow = self.layout, self.workflow
        label = layout.used.get("names", [])
        is_id = any(layout.headers[at].name.endswith(("id", "key", "code")) for at in label)
        is_id |= all(map(decimals.is_number, self.names))
        worded = [
            at
            for at in sorted(layout.of["task"], key=lambda at: not layout.headers[at].name.endswith("name"))
            + [at for at in layout.of["text"] if layout.headers[at].name in ("summary", "nome", "naam")]
            if at not in label and not all(map(decimals.is_number, self.table.texts(at)))
        ]
        for column in worded[:1] if is_id and label and not layout.is_trace else ():
            cells = zip(self.table.texts(column), self.names, strict=True)
            workflow.titles, layout.used["titles"] = [title or name for title, name in cells], [column]
        for column in [*worded[:1], *label][:1] if headings else ():
            workflow.groups = [rows[0].cell(column) if rows else "" for rows in headings]
        workflow.groups = workflow.groups or workflow.jobs
