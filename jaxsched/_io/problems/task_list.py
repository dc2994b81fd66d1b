"""From a table with a row for each task, whose columns have their roles, to a workflow."""

import numpy as np

from jaxsched._io.problems import dependencies, operations, planners, roles, summaries, unread
from jaxsched._io.problems.dependencies import Lookup
from jaxsched._io.problems.layout import LABELS, Layout, machines_called
from jaxsched._io.problems.roles import HINTED, NAMES, SURE
from jaxsched._io.problems.summaries import Pairs
from jaxsched._io.problems.time_columns import choose, run_times
from jaxsched._io.problems.workflow import Hints, Numbering, Workflow
from jaxsched._io.text import quantities, sizes, units
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError


def parse(layout: Layout, hints: Hints) -> Workflow:
    choose(layout, hints)
    sizes.check_size(len(layout.table.rows), len(layout.of["processors"]) or 1)
    return _Reader(layout, hints).workflow()


class _Reader:
    """Reads in steps, some of which take rows out of the table.

    Attributes:
        times: `[rows, columns]`, NaN for an empty cell.
        pairs: the rows that each dependency joins.
        in_turn: the names of each two operations that follow each other in a job.
        used: the columns that have been read, by what they were taken for.
    """

    def __init__(self, layout: Layout, hints: Hints) -> None:
        self.layout, self.table, self.hints = layout, layout.table, hints
        own_day = units.DAY if layout.is_trace else planners.is_project(layout) and planners.WORKING_DAY
        self.day = hints.day or own_day or None
        self.times, self.seconds = run_times(layout, self.day)
        self.warnings: list[str] = []
        self.names = [""] * len(self.times)
        self.pairs: Pairs = []
        self.in_turn: list[tuple[str, str]] = []
        self.used: dict[str, list[int]] = {}
        if not layout.of["predecessors"] and not layout.named & {*layout.of["parent"]}:
            # Beside no other links, a task's parent is what it waits for.
            nested = any(layout.headers[at].rank == SURE for at in layout.of["level"]) or any(
                "." in cell for at in layout.of["wbs"] for cell in self.table.texts(at)
            )
            layout.of["predecessors"] = [] if nested else layout.of.pop("parent", [])

    def workflow(self) -> Workflow:
        layout = self.layout
        self._leave_out(summaries.totals(layout, self.times), "adds up the rows above it")
        is_named = self._name_and_link()
        self._mind_progress()
        workflow = Workflow(times=self.times, seconds_per_unit=self.seconds or 1.0, warnings=self.warnings)
        workflow.names_unit, workflow.day = bool(self.seconds), self.day or units.DAY
        if self.seconds and self.day and self.day < units.DAY and not self.hints.day:
            workflow.assumptions.append("a day is 8 working hours and a week 5 days, unless --day is given")
        if layout.of["time"]:
            for row in np.flatnonzero(np.isnan(self.times))[:1].tolist():
                raise InputError(f"{self.table.place(row, layout.of['time'][0])} is empty")
            self._place_list(workflow)
        else:
            self._place_matrix(workflow)
        workflow.task_names = self.names if is_named else None
        data = self._sizes("data", workflow)
        data = np.zeros(len(self.names)) if data is None else data
        workflow.edges = [(u, v, data[u]) for u, v in dict.fromkeys(self.pairs)]
        workflow.memory = self._sizes("memory", workflow)
        if columns := layout.of["cores"][:1]:
            workflow.cores, self.used["cores"] = self.table.numbers(columns)[:, 0], columns
        self._add_moments(workflow)
        self._add_people(workflow)
        self._describe(workflow)
        return workflow

    def _keep(self, rows: list[int], new_row: list[int]) -> None:
        self.table.rows = [self.table.rows[row] for row in rows]
        self.times, self.names = self.times[rows], [self.names[row] for row in rows]
        self.pairs = [(new_row[u], new_row[v]) for u, v in self.pairs]

    def _leave_out(self, rows: list[int], reason: str) -> None:
        if rows:
            more = f" with {counted(len(rows) - 1, 'more such row')}" if len(rows) > 1 else ""
            self.warnings.append(f"line {self.table.rows[rows[0]].line} {reason}, and was left out{more}")
            kept = np.isin(np.arange(len(self.times)), rows, invert=True)
            self._keep(np.flatnonzero(kept).tolist(), (kept.cumsum() - 1).tolist())
            # Those rows may have been the only ones with another unit.
            self.times, self.seconds = run_times(self.layout, self.day)

    def _mind_progress(self) -> None:
        """Strikes the inactive rows, and leaves of each task the time that it still needs."""
        if (column := self.layout.first("active")) is not None:
            struck = {*planners.inactive_rows(self.table, column)}
            self.pairs = [pair for pair in self.pairs if struck.isdisjoint(pair)]
            self.used["the active rows"] = [column]
            if len(struck) == len(self.times):
                raise InputError(f"no task is active in column {self.table.title(column)}")
            self._leave_out(sorted(struck), "is not active")
        # If all is done, the table is the record of a run, and its times are what matters.
        if (column := self.layout.first("done")) is not None:
            done = planners.shares_done(self.layout, column)
            if done.min() < 1:
                self.times = np.multiply(self.times, 1 - done[:, None], self.times, where=self.times < np.inf)
                self.used["the share that is done"] = [column]

    def _label(self) -> tuple[int | None, bool]:
        """The column that names the tasks, and whether it names each once. Links decide between several."""
        layout, table = self.layout, self.table
        if given := [at for at in layout.of["task"] if at in layout.named]:
            return given[0], len({*table.texts(given[0])}) == len(table.rows)
        known = [at for role in LABELS for at in layout.of[role]]
        unknown = layout.of["text"] + [at for at in layout.of[None] if not at and not table.header.cells[0]]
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
        best = max(unique, key=lambda at: len(cited.intersection(table.texts(at))), default=None)
        return best, best is not None

    def _name_and_link(self) -> bool:
        """Finds the names and dependencies, and resolves an outline. False if there are no names."""
        layout, table = self.layout, self.table
        label, is_unique = self._label()
        links = layout.of["predecessors"] + layout.of["successors"]
        if shop := operations.find(layout, label if is_unique else None):
            self.names, self.pairs, self.used["each job's operations in turn"] = shop
            self._stage_as_machine(shop[2][-1])
        if label is not None and (is_unique or not shop):
            self.names, self.used["names"] = dependencies.names_in(table, label), [label]
        elif not shop:
            if any(any(table.texts(at)) for at in links):
                raise InputError(
                    f"line {table.header.line} has no column of task names: say --column task=NAME"
                )
            self.names = [str(row) for row in range(len(table.rows))]
            return False
        self.in_turn = [(self.names[u], self.names[v]) for u, v in self.pairs]
        lookup = Lookup(self.names)
        # A column such as "children" may count tasks rather than list them.
        links = [
            at
            for at in links
            if at in layout.named
            or layout.headers[at].rank < HINTED
            or dependencies.lists_tasks(table, at, lookup)
        ]
        for column in links:
            found = [
                (other, row)
                for row, cell in enumerate(
                    dependencies.listed(table, column, self._cited_by(column) or lookup)
                )
                for other in cell
            ]
            self.pairs += found if column in layout.of["predecessors"] else [pair[::-1] for pair in found]
            sizes.check_size(edges=len(self.pairs))
        self.used["dependencies"] = links + dependencies.plain_links(table, layout.of["link"])
        self._look_for_more_links(lookup, label)
        if nested := summaries.outline(layout, lookup, self.times, self.pairs):
            self.used["the outline"] = [nested[0]]
            self.pairs = summaries.without_headings(nested[1], self.pairs)
            self._leave_out(
                sorted({*nested[1]} - {-1}), f"heads other rows in column {table.title(nested[0])}"
            )
        return True

    def _stage_as_machine(self, step: int) -> None:
        """In a flow shop each stage is a machine, unless something else gives the machines."""
        layout, hints = self.layout, self.hints
        is_stage = layout.headers[step].name.startswith("stage") and bool(layout.of["time"])
        if is_stage and not (layout.of["machine"] or hints.processors or hints.machines):
            layout.of["machine"] = [step]

    def _cited_by(self, links: int) -> Lookup | None:
        """A column such as "Unique ID Predecessors" cites the one that its name begins with."""
        headers = self.layout.headers
        own = (at for at in self.layout.of["task"] if headers[links].name.startswith(f"{headers[at].name} "))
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

    def _place_list(self, workflow: Workflow) -> None:
        """One time a task, and perhaps the machines on which it may run."""
        column = self.layout.first("machine")
        workflow.expects_edges = bool(self.layout.of["predecessors"]) or column is None
        if column is None:
            Numbering(self.names)
            workflow.times = self.times[:, 0]
            return
        machines, allowed = operations.machines(self.layout, column, self.hints)
        self.used["machines"] = [column]
        if self.hints.machines and len({*self.names}) == len(self.names):
            workflow.times, workflow.allowed = self.times[:, 0], allowed
            return
        # Rows of one operation on different machines are its choices.
        task_of = {name: task for task, name in enumerate(dict.fromkeys(self.names))}
        tasks = [task_of[name] for name in self.names]
        workflow.times = np.full((len(task_of), len(machines)), np.inf)
        for row, task in enumerate(tasks):
            if np.isfinite(workflow.times[task, allowed[row]]).any():
                raise InputError(
                    f"line {self.table.rows[row].line} repeats the task name {shown(self.names[row])}"
                )
            workflow.times[task, allowed[row]] = self.times[row, 0]
        workflow.arguments["processor_names"] = machines
        self._keep(np.unique(tasks, return_index=True)[1].tolist(), tasks)

    def _place_matrix(self, workflow: Workflow) -> None:
        """A time for each processor. An empty cell means that the task cannot run there."""
        table, machines = self.table, list(self.hints.machines)
        Numbering(self.names)
        names = Numbering((table.header.cells[at] for at in self.layout.of["processors"]), "processor").names
        workflow.times, workflow.expects_edges = np.where(np.isnan(self.times), np.inf, self.times), False
        workflow.arguments["processor_names"] = names if table.header.line else None
        if not machines:
            return
        own, workflow.times = workflow.times, np.full((len(self.times), len(machines)), np.inf)
        left = dict(enumerate(machines))
        for column, name in enumerate(names):
            if not (found := machines_called(name, machines)):
                raise InputError(f"column {shown(name)} is none of the platform's machines")
            workflow.times[:, found] = own[:, [column]]
            left = {at: machine for at, machine in left.items() if at not in found}
        if left:
            self.warnings.append(
                f"no column gives times for {', '.join(map(shown, left.values()))}, so no task runs there"
            )
        workflow.arguments["processor_names"] = machines

    def _sizes(self, role: str, workflow: Workflow) -> np.ndarray | None:
        if (column := self.layout.first(role)) is None:
            return None
        scale_of = units.data_in if role == "data" else units.memory_in
        found, in_bytes = quantities.sizes(
            self.table.cells([column]), self.layout.headers[column].unit, scale_of
        )
        workflow.counts_bytes |= in_bytes and role == "data"
        workflow.memory_is_bare = role == "memory" and not in_bytes and not self.layout.is_trace
        self.used[role if in_bytes or role == "data" else "memory in bytes"] = [column]
        return found

    def _add_moments(self, workflow: Workflow) -> None:
        refused: dict[int, str] = {}
        for role, empty in ("due", np.inf), ("release", 0.0):
            if (column := self.layout.first(role)) is None:
                continue
            try:
                moments = self._moments(column)
            except InputError as error:
                cause = f"{error}: it must count from the plan's start"
                # Without due times only the objectives that need them are refused.
                is_soft = self.layout.headers[column].name.startswith("due")
                if not is_soft or any(map(quantities.is_time, self.table.texts(column))):
                    refused[column] = cause
                self.warnings.append(f"{cause}, so that column was left out")
                self.layout.of["ignore"].append(column)
            else:
                moments = np.where(np.isnan(moments), empty, moments)
                workflow.arguments[role] = self._once_a_job(moments) if role == "due" else moments
                self.used[f"{role} times"] = [column]
        if refused:
            way_out = self.layout.option("ignore", [*refused])
            raise InputError(f"{'; '.join(refused.values())}. To plan without that, say {way_out}")

    def _once_a_job(self, due: np.ndarray) -> np.ndarray:
        """A due time that a job repeats in each row is that of its last operation."""
        task, own = {name: at for at, name in enumerate(self.names)}, due.copy()
        for first, second in self.in_turn:
            if first in task and second in task and due[task[first]] == due[task[second]]:
                own[task[first]] = np.inf
        return own

    def _add_people(self, workflow: Workflow) -> None:
        """Each person is a pool. Of a crew there are as many as its largest task asks for."""
        layout = self.layout
        for at in layout.of["people"][:1]:
            if at in layout.named or layout.headers[at].rank == SURE:
                needs = planners.people(self.table, at)
                pools = {name: max(need.max(), 1) for name, need in needs.items()}
                workflow.arguments |= {"needs": needs, "pools": pools}
                self.used["people"] = [at]

    def _moments(self, column: int) -> np.ndarray:
        """`[n]` times since the plan's start, in the unit of the durations."""
        cells, unit = self.table.cells([column]), self.layout.headers[column].unit
        if any(":" in text for text in cells.texts):
            cells.numbers()  # It may be the time of day, so it is refused as no number.
        moments, seconds = quantities.times(cells, [units.seconds_in(unit)], self.day)
        if not unit and not seconds:
            return moments
        if not seconds or not self.seconds:
            raise InputError(
                f"column {self.table.title(column)} has a unit, so it and the durations need one of time"
            )
        return moments * seconds / self.seconds

    def _describe(self, workflow: Workflow) -> None:
        """Says what was read, and accounts for every column that was not."""
        layout, table = self.layout, self.table
        timed = layout.of["time"] or layout.of["processors"]
        unit = units.stated(self.seconds, workflow.day)
        what = (
            f"run times from {layout.titles(timed)}"
            if layout.of["time"]
            else f"run times on the processors {layout.titles(timed)}"
        )
        parts = [f"{role} from {layout.titles(columns)}" for role, columns in self.used.items() if columns]
        # The first column of a pandas table is its index, which has no header.
        index = [0] * (not table.header.cells[0] and len({*table.texts(0)}) == len(table.rows))
        done = {
            *index,
            *timed,
            *layout.of["ignore"],
            *(at for columns in self.used.values() for at in columns),
        }
        left = [at for at in range(len(layout.headers)) if at not in done and any(table.texts(at))]
        role_of = {at: role for role, columns in layout.of.items() for at in columns}
        labels = [at for at in left if role_of.get(at) in LABELS]
        workflow.kinds = [table.texts(at) for at in labels]
        known = [
            table.texts(at)
            for role in ("time", "cores", "memory")
            for at in layout.of[role][:1]
            if at in done
        ]
        resources = {*map(roles.resource_key, self.hints.resources)}
        unread.refuse_what_matters(
            "column",
            (
                unread.Unread(name, role_of.get(at), table.texts(at))
                for at in left
                if roles.resource_key(name := table.header.cells[at]) not in resources
                and table.texts(at) not in known
            ),
            self.hints.machines,
        )
        harmless = []
        for at in left:
            name = table.header.cells[at].lower()
            if name and name not in workflow.amounts and role_of.get(at) not in (*LABELS, "note", "done"):
                try:
                    workflow.amounts[name] = table.numbers([at])[:, 0]
                    continue
                except InputError:
                    if roles.resource_key(name) in resources:
                        raise
            harmless.append(at)
        workflow.reading = [f"{what}, {unit}", *filter(None, ["; ".join(parts + table.unread(harmless))])]
