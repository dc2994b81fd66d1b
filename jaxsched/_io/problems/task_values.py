"""From the named values of tasks to a workflow. Tables, traces and the nodes of graphs all come this way."""

import collections
from collections.abc import Sequence

import numpy as np

from jaxsched._io.problems import moments, planners, roles, unread
from jaxsched._io.problems.layout import LABELS, Layout
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import quantities, units
from jaxsched._io.text.sheet import Row
from jaxsched._model.errors import InputError


def add(layout: Layout, workflow: Workflow, hints: Hints, headings: Sequence[list[Row]] = ()) -> None:
    """Reads all but names, times, machines and links, from a table that has a row for each task.

    Args:
        headings: for each task, the rows of the outline that it is under. Their limits hold for it.
    """
    workflow.memory, workflow.keeps = (sizes_in(layout, role, workflow) for role in ("memory", "keeps"))
    for column in layout.use("cores"):
        workflow.cores = layout.table.numbers([column])[:, 0]
    for column in layout.use("family"):
        workflow.arguments["family"] = [cell or None for cell in layout.table.texts(column)]
    for column in layout.use("command"):
        workflow.commands = [row.typed(column) for row in layout.table.rows]
    _add_limits(layout, workflow, hints, headings)
    _add_jobs(layout, workflow)
    planners.add_people(layout, workflow)
    _settle_the_rest(layout, workflow, hints)


def sizes_in(layout: Layout, role: str, workflow: Workflow) -> np.ndarray | None:
    """`[n]`, from the column with this role."""
    for column in layout.use(role):
        scale_of = units.data_in if role == "data" else units.memory_in
        found, in_bytes = quantities.sizes(
            layout.table.cells([column]), layout.headers[column].unit, scale_of
        )
        workflow.counts_bytes |= in_bytes and role == "data"
        workflow.bare_sizes |= {role} if not in_bytes and not layout.is_trace else set()
        return found
    return None


def _add_limits(layout: Layout, workflow: Workflow, hints: Hints, headings: Sequence[list[Row]]) -> None:
    moments.find_start(layout, workflow, hints)
    if moments.has_dates(layout, "due") and "start" not in {**hints.calendar, **workflow.calendar}:
        # Only the objectives that need due times are then refused.
        title = layout.titles(layout.of["due"][:1])
        workflow.assumptions.append(f"the dates in {title} count only if --start says when the plan begins")
        layout.of["ignore"].append(layout.of["due"].pop(0))
    if not [at for role in (*moments.ROLES, "constraint") for at in layout.use(role)]:
        return
    if layout.of["constraint_date"] and not layout.of["constraint"]:
        layout.used.pop("constraint date")
    times = workflow.times.reshape(len(workflow.times), -1).min(axis=1)
    task = np.repeat(np.arange(len(times)), [1 + len(rows) for rows in headings] or 1)
    rows = [
        row for at, own in enumerate(layout.table.rows) for row in (own, *(headings[at] if headings else ()))
    ]
    is_own = np.diff(task, prepend=-1) > 0
    found = moments.limits_in(layout, layout.table.with_rows(rows), workflow, hints, times[task] * is_own)
    for name, (default, tighter) in moments.LIMITS.items():
        limit = tighter.reduceat(found[name], np.flatnonzero(is_own))  # type: ignore[attr-defined]
        if workflow.done is not None:
            limit[workflow.done >= 1 if name in ("due", "deadline") else workflow.done > 0] = np.nan
        if not np.isnan(limit).all():
            workflow.arguments[name] = np.where(np.isnan(limit), default, limit)
    if layout.of["deadline"] and "deadline" in workflow.arguments:
        workflow.arguments.setdefault("due", workflow.arguments["deadline"])
        soft = layout.option("due", layout.of["deadline"][:1])
        workflow.assumptions.append(f"no task may miss its deadline, unless {soft} is given")


def _add_jobs(layout: Layout, workflow: Workflow) -> None:
    """What a job says in each of its rows, or only in its first or its last, counts once."""
    table, arguments, jobs = layout.table, workflow.arguments, workflow.jobs
    weighed = layout.use("weight") if jobs or "due" in arguments else []
    rows, names = collections.defaultdict(list), workflow.task_names or [*map(str, range(len(table.rows)))]
    for row, job in enumerate(jobs or names * bool(weighed)):
        rows[job].append(row)
    rows.pop("", None)

    def once(values: np.ndarray, own: list[int]) -> float | None:
        given = [row for row in own if np.isfinite(values[row])]
        is_one = len({*values[given]}) == 1 and given in (own, own[:1], own[-1:])
        return values[given[0]] if is_one else None

    if jobs and "due" in arguments:
        due = arguments["due"] = arguments["due"].copy()
        if found := {job: time for job, own in rows.items() if (time := once(due, own)) is not None}:
            arguments["job_due"] = found
            due[[row for job in found for row in rows[job]]] = np.inf
    for column in weighed:
        weights, arguments["job_weight"] = table.numbers([column])[:, 0], {}
        for job, own in rows.items():
            if len(given := {*weights[own][~np.isnan(weights[own])].tolist()}) > 1:
                raise InputError(
                    f"{table.place(own[0], column)} is not the only weight of its job. To plan without "
                    f"weights, say {layout.option('ignore', [column])}"
                )
            arguments["job_weight"][job] = given.pop() if given else 1.0
        if not jobs:
            arguments["job_due"] = dict(zip(rows, arguments.pop("due").tolist(), strict=True))
    if arguments.keys() & {"job_due", "job_weight"} and rows:
        job_of = {row: job for job, own in rows.items() for row in own}
        arguments["job"] = [job_of.get(row) for row in range(len(table.rows))]


def _settle_the_rest(layout: Layout, workflow: Workflow, hints: Hints) -> None:
    """Accounts for every column that was not read, and says what was."""
    table = layout.table
    # The first column of a pandas table is its index, which has no header.
    index = [0] * (not table.header.cell(0) and len({*table.texts(0)}) == len(table.rows))
    done = {*index, *layout.of["time"], *layout.of["processors"], *layout.of["ignore"]}
    done |= {at for columns in layout.used.values() for at in columns}
    left = [at for at in range(len(layout.headers)) if at not in done and any(table.texts(at))]
    role_of = {at: role for role, columns in layout.of.items() for at in columns}
    others = [*layout.used.get("titles", ()), *(at for at in left if role_of.get(at) in (*LABELS, "group"))]
    workflow.kinds = [table.texts(at) for at in others]
    known = [
        table.texts(at) for role in ("time", "cores", "memory") for at in layout.of[role][:1] if at in done
    ]
    resources = {*map(roles.resource_key, hints.resources)}
    unread.refuse_what_matters(
        table.noun,
        (
            unread.Unread(name, role_of.get(at), table.texts(at))
            for at in left
            if roles.resource_key(name := table.header.cells[at]) not in resources
            and table.texts(at) not in known
        ),
        hints,
        workflow.is_project,
    )
    harmless = []
    for at in left:
        name = table.header.cells[at].lower()
        is_wanted = roles.resource_key(name) in resources
        if name and name not in workflow.amounts and (is_wanted or role_of.get(at) in (None, "other")):
            try:
                workflow.amounts[name] = table.numbers([at])[:, 0]
                continue
            except InputError:
                if is_wanted:
                    raise
        harmless.append(at)
    parts = [f"{role} from {layout.titles(columns)}" for role, columns in layout.used.items() if columns]
    workflow.reading += filter(None, ["; ".join(parts + table.unread(harmless))])
